"""Two checks of a CUDA kernel that need no GPU: simulate it, and compile it."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numba

ROOT = Path(__file__).parents[1]
H100 = (9, 0)

_CALL = """
import pathlib, pickle, sys
file = pathlib.Path(sys.argv[1])
function, arguments, options = pickle.loads(file.read_bytes())
file.write_bytes(pickle.dumps(function(*arguments, **options)))
"""


def in_simulator(function, *arguments, **options):
    """The result of a call in Numba's CUDA simulator, which only a new process can switch on."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "call"
        file.write_bytes(pickle.dumps((function, arguments, options)))
        environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
        subprocess.run([sys.executable, "-c", _CALL, file], env=environment, cwd=ROOT, check=True)
        return pickle.loads(file.read_bytes())


def compile_to_ptx(kernel, *arguments):
    """The PTX of a `cuda.jit` kernel for an H100, given host values of its arguments' types."""
    from numba import cuda

    # Numba asks the current GPU for its compute capability when it compiles a callee.
    card = SimpleNamespace(compute_capability=H100)
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=card):
        types = tuple(numba.typeof(argument) for argument in arguments)
        return cuda.compile_ptx(kernel.py_func, types, cc=H100)[0]
