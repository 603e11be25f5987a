from adsdl.engine.gradient_check import check_gradient as check_gradient
from adsdl.engine.warnings import FitWarning as FitWarning
from adsdl.holography.mesons import meson_tower as meson_tower
from adsdl.holography.tower import Tower as Tower
from adsdl.loading import load as load

__version__: str
