"""Whole processes: importing, the first fit with and without compiling, and each command."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.spectral.problems import mock

COMMANDS = {
    "`adsdl reconstruct`": ["reconstruct", "G.dat", "--kernel", "fermion-time", "--beta", "10"],
    "`adsdl geometry rho a2`": ["geometry", "rho", "a2"],
    "`adsdl demo`": ["demo"],
}


def seconds(arguments, folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start


@pytest.mark.parametrize("arguments", [["-c", "import adsdl"], ["-m", "adsdl", "--help"]])
def test_instant(remark, tmp_path, arguments):
    best = min(seconds(arguments, tmp_path) for _ in range(3))
    remark(f"`python {' '.join(arguments)}`", f"{best:.2f} s")


@pytest.mark.parametrize("title", COMMANDS)
def test_first_and_later_run(remark, tmp_path, title):
    data = mock()
    np.savetxt(tmp_path / "G.dat", np.c_[data.x, data.values, data.errors])
    first, later = (seconds(["-m", "adsdl", *COMMANDS[title]], tmp_path) for _ in range(2))
    remark(
        f"{title}, whole process, two cores",
        f"{later:.1f} s",
        f"first run, compiling: {first:.1f} s",
    )
