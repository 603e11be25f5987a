"""These benchmarks need a real GPU. Without one they fail, and none is skipped."""

import os

import pytest

os.environ["JAX_PLATFORMS"] = "cuda"
os.environ.pop("PJRT_NPROC", None)
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX shares the card with Numba


@pytest.fixture(autouse=True, scope="session")
def gpu_name():
    """The card that both Numba and JAX run on."""
    from adsdl.engine.cuda import as_device

    as_device("cuda")
    import jax
    from numba import cuda

    assert not cuda.config.ENABLE_CUDASIM, "unset NUMBA_ENABLE_CUDASIM"
    return jax.devices("gpu")[0].device_kind
