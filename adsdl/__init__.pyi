from adsdl.engine.gradient_check import check_gradient as check_gradient
from adsdl.engine.warnings import FitWarning as FitWarning
from adsdl.loading import load as load

__version__: str
