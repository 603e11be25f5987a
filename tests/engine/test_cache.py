"""A stale, damaged or full cache costs only a recompile."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adsdl

PROBE = """
from adsdl.constant import FACTOR
from adsdl.engine.jit import kernel

@kernel
def scaled(x):
    return FACTOR * x
"""
CALL = "from adsdl.probe import scaled; print(scaled(2.0), sum(scaled.stats.cache_hits.values()))"


@pytest.fixture
def run(tmp_path):
    """Runs a kernel, in a copy of the engine, that freezes a constant from a plain file."""
    package = tmp_path / "adsdl"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(adsdl.__file__).parent / "engine", package / "engine", ignore=ignored)
    for name, text in {"__init__": "", "constant": "FACTOR = 3", "probe": PROBE}.items():
        (package / f"{name}.py").write_text(text)

    def call(before=""):
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-B", "-c", f"{before}\n{CALL}"]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | cache).split()

    return call


def test_a_constant_in_another_file_is_noticed(run, tmp_path):
    assert [run(), run()] == [[b"6.0", b"0"], [b"6.0", b"1"]]
    (tmp_path / "adsdl/constant.py").write_text("FACTOR = 5")
    assert run() == [b"10.0", b"0"]


def test_damaged_files_are_replaced(run, tmp_path):
    run()
    for suffix in ("nbi", "nbc"):
        (path,) = tmp_path.rglob(f"*.{suffix}")
        content = np.frombuffer(path.read_bytes(), np.uint8).copy()
        content[len(content) // 2] ^= 1
        path.write_bytes(content[: len(content) // 3 if suffix == "nbi" else None])
        assert [run(), run()] == [[b"6.0", b"0"], [b"6.0", b"1"]]


def test_a_full_disk(run):
    full = "import os\ndef refuse(*_): raise OSError(28, 'No space left')\nos.replace = refuse"
    assert run(full) == [b"6.0", b"0"]


def test_a_users_namedtuple_compiles_as_before():
    from collections import namedtuple

    import numba

    import adsdl.engine.gauss_newton  # noqa: F401

    step = namedtuple("Step", "move evaluate")(1.0, 2.0)
    assert numba.njit(lambda s: s.move + s.evaluate)(step) == 3
