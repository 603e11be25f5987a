"""The `device=` option. Modules of CUDA kernels are imported only after this check has passed."""

from concurrent.futures import Executor
from importlib.util import find_spec

DEVICES = ("cpu", "cuda")


def as_device(device: str, executor: Executor | None = None) -> str:
    """`device`, once it is known to work here. Nothing falls back to the CPU."""
    if not isinstance(device, str) or device not in DEVICES:
        raise ValueError(f"device must be 'cpu' or 'cuda', not {device!r}.")
    if device == "cuda":
        if executor is not None:
            raise ValueError("device='cuda' uses this machine's GPU; leave out executor.")
        _require_gpu()
    return device


def _require_gpu() -> None:
    if find_spec("numba_cuda") is None:
        raise RuntimeError(
            "device='cuda' needs an NVIDIA GPU and the package numba-cuda, which is missing; "
            "run pip install 'numba-cuda[cu13]', or use device='cpu'."
        )
    from numba import cuda

    if not cuda.is_available():
        raise RuntimeError(
            "device='cuda' found no NVIDIA GPU with a working CUDA driver; "
            "check nvidia-smi and CUDA_VISIBLE_DEVICES, or use device='cpu'."
        )
