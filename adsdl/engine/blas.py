"""Keeps BLAS on one thread during a fit.

Its own threads would fight the members' threads, and would make sums depend on the core count.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator

import scipy.linalg  # noqa: F401  Loads the BLAS that kernels call, so that it is found below.
from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)
_lock = threading.Lock()
_limit = contextlib.ExitStack()
_fits_running = 0


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is process-wide, so the first fit to start sets it and the last one lifts it."""
    global _fits_running
    with _lock:
        if _fits_running == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _fits_running += 1
    try:
        yield
    finally:
        with _lock:
            _fits_running -= 1
            if _fits_running == 0:
                _limit.close()
