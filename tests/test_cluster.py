"""Real Dask and MPI pools on loopback give the local results."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import adsdl
from tests.cluster_jobs import assert_same, results
from tests.spectral.problems import FERMION, grid_for, mock


@pytest.fixture(scope="module")
def local():
    return results()


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def test_dask(local, client):
    assert_same(results(client.get_executor()), local)


def test_a_dask_worker_killed_in_mid_run_loses_nothing(client):
    def fit(executor):
        batch = [mock(seed=seed) for seed in range(10, 18)]
        fits = adsdl.reconstruct_many(batch, FERMION, grid_for(FERMION), executor=executor)
        return [spectrum.rho for spectrum in fits]

    pids = client.run(os.getpid)
    with ThreadPoolExecutor(1) as background:
        running = background.submit(fit, client.get_executor())
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert not running.done()
            time.sleep(0.01)
        os.kill(pids[busy[0]], signal.SIGKILL)
        assert_same(running.result(timeout=120), fit(None))


def test_mpi(local):
    launch = [Path(sys.executable).with_name("mpiexec"), "-host", "127.0.0.1", "-n", "3"]
    command = [*launch, sys.executable, "-m", "mpi4py.futures", "-m", "tests.cluster_jobs"]
    done = subprocess.run(
        command, cwd=Path(__file__).parent.parent, capture_output=True, text=True, timeout=240
    )
    assert "the same on 2 workers" in done.stdout, done.stderr
