"""`python -m bench.lattice [levels|bounds|large] [tuning]` prints Markdown."""

import sys
import warnings

from adsdl.engine.blas import single_threaded_blas
from bench.lattice import levels, smeared

PARTS = {"levels": levels.report, "large": levels.report_large, "bounds": smeared.report}
first_seed = 0 if "tuning" in sys.argv else 10_000
with single_threaded_blas(), warnings.catch_warnings(action="ignore"):
    for name in [name for name in PARTS if name in sys.argv] or PARTS:
        PARTS[name](first_seed)
