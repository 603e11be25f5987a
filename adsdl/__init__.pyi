from adsdl.engine.gradient_check import check_gradient as check_gradient
from adsdl.engine.warnings import FitWarning as FitWarning
from adsdl.holography import recipes as recipes
from adsdl.holography.background import Background as Background
from adsdl.holography.combining import CombinedBackground as CombinedBackground
from adsdl.holography.combining import combine_backgrounds as combine_backgrounds
from adsdl.holography.geometry import Geometry as Geometry
from adsdl.holography.geometry import hard_wall as hard_wall
from adsdl.holography.geometry import soft_wall as soft_wall
from adsdl.holography.learning import learn_background as learn_background
from adsdl.holography.mesons import meson_tower as meson_tower
from adsdl.holography.modes import Modes as Modes
from adsdl.holography.tower import Tower as Tower
from adsdl.loading import load as load

__version__: str
from adsdl.spectral import kernels as kernels
from adsdl.spectral.auto import Auto as Auto
from adsdl.spectral.auto import Peaks as Peaks
from adsdl.spectral.correlator import Correlator as Correlator
from adsdl.spectral.maxent import MaxEnt as MaxEnt
from adsdl.spectral.reading import read_correlator as read_correlator
from adsdl.spectral.reconstruction import reconstruct as reconstruct
from adsdl.spectral.reconstruction import reconstruct_many as reconstruct_many
from adsdl.spectral.spectrum import Spectrum as Spectrum
