import os
import signal
import threading
import time

import pytest
from threadpoolctl import threadpool_info

from adsdl.engine.ensemble import checkpoint, member_stream, run_members


def draw(member):
    return member_stream(7, member).random()


def spin(member):
    if member == "broken":
        raise ArithmeticError("broken")
    for _ in range(3000):
        checkpoint()
        time.sleep(0.01)


def test_streams_differ_by_member_and_not_by_thread():
    alone = run_members(draw, range(9), threads=1)
    assert run_members(draw, range(9), threads=3) == alone
    assert len(set(alone)) == 9


def test_ctrl_c_stops_every_member():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        run_members(spin, range(8), threads=2)
    assert time.monotonic() - start < 10  # a member left alone would take 30 s


def test_an_exception_reaches_the_caller():
    with pytest.raises(ArithmeticError, match="broken"):
        run_members(spin, [0, "broken"], threads=2)


def test_blas_has_one_thread_inside_and_is_restored():
    def blas_threads(_):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    before = blas_threads(0)
    assert run_members(blas_threads, [0, 1]) == [{1}, {1}]
    assert blas_threads(0) == before
