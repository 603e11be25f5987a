"""Set-up shared by tests/ and bench/."""

import hashlib
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent

# Numba's cache misses a changed callee in another file, so key it on all the compiled sources.
_sources = [path.read_bytes() for path in sorted(ROOT.glob("adsdl/**/*.py"))]
_digest = hashlib.sha256(b"".join(text for text in _sources if b"numba" in text or b".jit" in text))
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache" / _digest.hexdigest()[:16]))
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public correlators, which are not part of the project."""
    if "ADSDL_REAL_DATA" not in os.environ:
        pytest.skip("ADSDL_REAL_DATA is not set")
    return Path(os.environ["ADSDL_REAL_DATA"])
