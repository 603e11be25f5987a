"""Keeps compiled kernels on disk. A stale, damaged or full cache costs only a recompile."""

import contextlib
import functools
import pickle
import zlib
from pathlib import Path
from typing import Any

from numba.core import caching, serialize


@functools.cache
def sources_digest() -> str:
    """A fingerprint of the whole package, since a kernel may freeze any file's constants."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sources)):08x}"


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would load without complaint. zlib's checksum stops it."""

    def reduce(self, compiled: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(compiled)), 1)

    def rebuild(self, context: Any, payload: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(payload)))


class _Cache(caching.FunctionCache):
    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk, or a damaged index that is read-only
            super().save_overload(signature, compiled)


def keep_on_disk(dispatcher: Any) -> None:
    """In place of `cache=True`. With no writable folder, each process compiles afresh."""
    # Numba names its files after the function, and misses a change in any other source file.
    dispatcher.py_func.__qualname__ += f"_{sources_digest()}"
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(dispatcher.py_func)
