"""Set-up shared by tests/ and bench/."""

import os
import signal
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
# A shell starts background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public correlators, which are not part of the project."""
    if "ADSDL_REAL_DATA" not in os.environ:
        pytest.skip("ADSDL_REAL_DATA is not set")
    return Path(os.environ["ADSDL_REAL_DATA"])
