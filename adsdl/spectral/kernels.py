"""Integral kernels: values(x) = ∫ K(x, ω) ρ(ω) dω.

Each is called as `kernel(x, omega)` and broadcasts like a NumPy function.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.engine.arrays import Array, as_positive, first_entry
from adsdl.io.archive import storable

_MOST_SAVED_VALUES = 2_000_000


class Kernel:
    """What a fit knows about a kernel besides its values."""

    two_sided: ClassVar[bool] = False  # ρ lives on negative ω too
    odd: ClassVar[bool] = False  # ρ vanishes like ω at ω = 0, where K may diverge like 1/ω
    x_name: ClassVar[str] = "x"

    def __call__(self, x: ArrayLike, omega: ArrayLike) -> NDArray[Any]:
        return self.formula(np.asarray(x, dtype=float), np.asarray(omega, dtype=float))

    def formula(self, x: Array, omega: Array) -> NDArray[Any]:
        """K(x, ω) for arrays of floats."""
        raise NotImplementedError

    def check(self, x: Array) -> None:
        """Raise ValueError if the kernel is not defined at some x."""

    def frequency_range(self, x: Array) -> tuple[float, float]:
        """The finest structure in ω that data at x can see, and an ω past which they see none."""
        sizes = np.abs(x[x != 0])
        return sizes.min(), 30 * sizes.max()


class _TimeKernel(Kernel):
    x_name = "τ"

    @property
    def extent(self) -> float:
        """The largest allowed time."""
        raise NotImplementedError

    def check(self, x: Array) -> None:
        slack = 1e-5 * np.abs(x).max()  # Times in a file are rounded.
        outside = (x < -slack) | (x > self.extent + slack)
        if outside.any():
            raise ValueError(
                f"{self} needs times between 0 and {self.extent:g}, but "
                f"{first_entry('x', x, outside)}. Check the kernel's setting and the units of x."
            )

    def frequency_range(self, x: Array) -> tuple[float, float]:
        longest = x.max() if np.isinf(self.extent) else self.extent
        distances = np.minimum(x, self.extent - x)
        return 1 / longest, 30 / np.min(distances[distances > 1e-5 * longest], initial=longest)

    def _inside(self, x: Array) -> Array:
        return np.clip(x, 0, self.extent)


@storable
@dataclass(frozen=True)
class KallenLehmann(Kernel):
    """ω / (π (ω² + p²)): a propagator at Euclidean momentum p."""

    odd = True
    x_name = "p"

    def formula(self, x: Array, omega: Array) -> Array:
        return omega / (np.pi * (omega**2 + x**2))


@storable
@dataclass(frozen=True)
class BosonMatsubara(Kernel):
    """2ω / (ω² + ωₙ²), at bosonic Matsubara frequencies ωₙ."""

    odd = True
    x_name = "ωₙ"

    def formula(self, x: Array, omega: Array) -> Array:
        return 2 * omega / (omega**2 + x**2)


@storable
@dataclass(frozen=True)
class FermionMatsubara(Kernel):
    """1 / (iωₙ − ω), at fermionic Matsubara frequencies ωₙ."""

    two_sided = True
    x_name = "ωₙ"

    def formula(self, x: Array, omega: Array) -> NDArray[Any]:
        return 1 / (1j * x - omega)

    def check(self, x: Array) -> None:
        if (x == 0).any():
            raise ValueError(
                f"{self} needs frequencies (2n+1)π/β, but {first_entry('x', x, x == 0)}. "
                "If x holds the index n, convert it."
            )


@storable
@dataclass(frozen=True)
class Laplace(_TimeKernel):
    """e^(−ωt), plus e^(−ω(T−t)) with a period T: a lattice correlator at zero temperature."""

    period: float | None = None
    x_name = "t"

    def __post_init__(self) -> None:
        if self.period is not None:
            object.__setattr__(self, "period", as_positive("period", self.period))

    @property
    def extent(self) -> float:
        return self.period or np.inf

    def formula(self, x: Array, omega: Array) -> Array:
        x = self._inside(x)
        return np.exp(-omega * x) + (np.exp(-omega * (self.period - x)) if self.period else 0)


@dataclass(frozen=True)
class _ThermalKernel(_TimeKernel):
    beta: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta", as_positive("beta", self.beta))

    @property
    def extent(self) -> float:
        return self.beta


@storable
@dataclass(frozen=True)
class BosonTime(_ThermalKernel):
    """cosh(ω(τ − β/2)) / sinh(ωβ/2), written so that no exponential overflows."""

    odd = True

    def formula(self, x: Array, omega: Array) -> Array:
        return Laplace(self.beta).formula(x, omega) / -np.expm1(-self.beta * omega)


@storable
@dataclass(frozen=True)
class FermionTime(_ThermalKernel):
    """e^(−ωτ) / (1 + e^(−βω)), written so that no exponential overflows."""

    two_sided = True

    def formula(self, x: Array, omega: Array) -> Array:
        return np.exp(-omega * self._inside(x) - np.logaddexp(0, -self.beta * omega))


@dataclass(frozen=True, repr=False)
class Custom(Kernel):
    """A user's function K(x, omega). `reconstruct` wraps any callable in this."""

    function: Callable[[Any, Any], Any]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def formula(self, x: Array, omega: Array) -> NDArray[Any]:
        shape = np.broadcast_shapes(x.shape, omega.shape)
        try:
            return np.broadcast_to(self.function(x, omega), shape)
        except (TypeError, ValueError):  # It was written for one number at a time.
            return np.vectorize(self.function)(x, omega)

    def tabulated(self, x: Array, omega: Array) -> "KernelValues":
        """What is saved in the function's place. A large table keeps every few ω."""
        omega = omega[:: 1 + len(x) * len(omega) // _MOST_SAVED_VALUES]
        with np.errstate(all="ignore"):
            return KernelValues(self.name, x, omega, np.array(self(x[:, None], omega)))

    def __repr__(self) -> str:
        return f"the kernel {self.name}"


@storable
@dataclass(frozen=True, repr=False, eq=False)
class KernelValues(Kernel):
    """A user's kernel in a loaded result: `values[i, j]` is K(x[i], omega[j])."""

    name: str
    x: Array
    omega: Array
    values: NDArray[Any]

    def __repr__(self) -> str:
        return f"the kernel {self.name}"


def as_kernel(kernel: Any) -> Kernel:
    """One of this module's kernels as it is; any other callable as a `Custom`."""
    if isinstance(kernel, type) or not callable(kernel):
        raise ValueError(
            f"kernel must be an object such as kernels.FermionTime(beta=10), or a function "
            f"K(x, omega), not {kernel!r}."
        )
    if isinstance(kernel, KernelValues):
        raise ValueError(f"Only a table of {kernel} was saved; pass its function again.")
    if type(kernel).__module__ == __name__:
        return kernel
    return Custom(kernel)
