"""What the cluster tests run. Under mpiexec, this script checks an MPI pool against local runs."""

import numpy as np

import adsdl
from tests.spectral.problems import FERMION, grid_for, mock


def results(executor=None):
    options = {"omega": grid_for(FERMION), "seed": 4, "executor": executor}
    quick = adsdl.Auto(max_units=2, rounds=1)
    many = adsdl.reconstruct_many([mock(seed=seed) for seed in range(3)], FERMION, **options)
    tower = adsdl.Tower([0.77, 1.45])
    return [
        adsdl.reconstruct(mock(), FERMION, model=quick, members=32, **options).draws,
        adsdl.reconstruct(mock(), FERMION, model="list", members=2, **options).rho,
        np.array([spectrum.rho for spectrum in many]),
        adsdl.learn_background(tower, adsdl.recipes.RHO, members=3, executor=executor).b_prime,
    ]


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other)


if __name__ == "__main__":
    from mpi4py.futures import MPIPoolExecutor

    with MPIPoolExecutor() as pool:
        assert_same(results(pool), results())
        print(f"the same on {pool.num_workers} workers")
