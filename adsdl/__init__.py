"""Inverse problems in physics, solved with hand-written backpropagation.

Each name is imported on first use from the module that `__init__.pyi` gives for it, so that
`import adsdl` and `adsdl --help` do not wait for Numba.
"""

import ast
import importlib
from importlib.resources import files
from typing import Any

__version__ = "0.1.0"

_MODULE_OF = {
    alias.name: str(statement.module)
    for statement in ast.parse(files(__name__).joinpath("__init__.pyi").read_text()).body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'adsdl' has no attribute {name!r}")
    return getattr(importlib.__import__(_MODULE_OF[name], fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
