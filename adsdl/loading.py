"""Opens a saved result of any type."""

import os
from typing import Any

import adsdl
from adsdl.io.archive import read_archive


def load(path: str | os.PathLike[str]) -> Any:
    """The result that `result.save(path)` wrote. Loading runs no code from the file."""
    for name in dir(adsdl):  # Importing a class is what lets the archive build it.
        getattr(adsdl, name)
    content = read_archive(path)
    return adsdl.Series.of_saved(content) if isinstance(content, tuple) else content
