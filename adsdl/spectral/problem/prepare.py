"""From a user's data and prior knowledge to an `Inversion`, with a note on each decision."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from adsdl.engine.arrays import Array, as_array
from adsdl.spectral.data.correlator import Correlator, real_parts
from adsdl.spectral.kernels import Custom, Kernel, Laplace
from adsdl.spectral.problem.equations import Equations, whitening_of
from adsdl.spectral.problem.grid import chosen_grid, needed_reach, piles_up
from adsdl.spectral.problem.knowledge import checked_moments, default_shape
from adsdl.spectral.problem.line_fit import Survey, survey
from adsdl.spectral.problem.problem import Inversion
from adsdl.spectral.problem.scatter import is_misfit, noise_scale
from adsdl.spectral.problem.table import KernelTable, tabulate

_MAX_SIGNAL = 3e7  # signal over noise; past this, rounding in the normal equations takes over
_NOMINAL_NOISE = 1e-4  # stands in for missing errors while the grid and the scales are chosen


@dataclass(frozen=True)
class Prepared:
    """An inversion, and what was done to the data on the way."""

    inversion: Inversion
    sign: float
    error_scale: float  # on the stated errors, from their scatter
    misfit: float  # a further factor on them, above 1 if no positive spectrum fits
    notes: tuple[str, ...]
    is_chosen: bool  # whether the grid is ours, and may be widened
    omega_min: float | None

    def reaching(self, reach: float) -> Self:
        """The same problem on a grid of our choosing, out to |ω| = `reach`."""
        equations = self.inversion.equations
        low = -reach if equations.kernel.two_sided else 0.0
        low = low if self.omega_min is None else self.omega_min
        table, found = _examine(equations, low, reach)
        main_lines = np.abs(found.positions[found.weights >= 0.03 * found.weights.max()])
        grid = chosen_grid(low, reach, max(float(np.median(main_lines)), reach / 100))
        table = table.truncated(found.total)
        return replace(
            self, inversion=replace(self.inversion, table=table, survey=found, omega=grid)
        )

    def is_too_narrow_for(self, rho: Array) -> bool:
        """Whether ρ piles up at an end that we chose."""
        inversion = self.inversion
        both_ends = inversion.equations.kernel.two_sided and self.omega_min is None
        return self.is_chosen and piles_up(inversion.table, inversion.omega, rho, both_ends)


def prepare(
    data: Correlator,
    kernel: Kernel,
    omega: Array | None = None,
    *,
    norm: Any = None,
    moments: Mapping[int, Any] | None = None,
    omega_min: float | None = None,
    default_model: Any = None,
    rescale_errors: bool = True,
) -> Prepared:
    """Whiten the data, settle their sign and noise level, and choose a grid if none is given."""
    kernel.check(data.x)
    if not data.values.any() or np.ptp(data.x) == 0:
        raise ValueError("values are all zero or x are all equal, so there is nothing to fit.")
    default = None if default_model is None else default_shape(default_model, omega)
    if data.errors is None:
        data, rescale_errors = (
            replace(data, errors=_NOMINAL_NOISE * np.abs(data.values).max()),
            False,
        )
    whitening, values = whitening_of(data), real_parts(data.values)
    notes = [whitening.note] if whitening.note else []
    equations = Equations(data.x, values, np.iscomplexobj(data.values), kernel, whitening, {})
    low, high = _widest_support(equations, omega, omega_min)

    sign = _sign(equations, low, high)
    if sign < 0:
        equations = replace(equations, values=-values)
        notes.append("The values are negative, so −G was fitted.")

    least_scale = float(np.linalg.norm(equations.target)) / _MAX_SIGNAL
    first_scale = error_scale = max(1.0, least_scale)
    table, found = _examine(equations.with_errors_scaled(first_scale), low, high)
    # Errors measured from samples cannot be far off, so with them a large χ² is a misfit.
    scatter = noise_scale(found, equations) if rescale_errors and data.samples is None else 1.0
    if scatter != 1 and scatter * first_scale > least_scale:
        error_scale *= scatter
        notes.append(
            f"The data scatter by {error_scale:.3g} times their stated errors, so the errors were "
            "scaled by that factor."
        )
    elif first_scale > 1:
        notes.append(f"The errors were scaled by {first_scale:.3g}, to what a fit can resolve.")
    known = checked_moments(norm, moments, found)
    equations = replace(equations.with_errors_scaled(error_scale), moments=known)
    if known or error_scale != first_scale:
        table, found = _examine(equations, low, high)

    # If nothing fits, bands from the stated errors would claim a precision that is not there.
    misfit = 1.0
    if is_misfit(found.chi2, equations.points):
        misfit = float(np.sqrt(found.chi2 / equations.points))
        equations = equations.with_errors_scaled(misfit)
        table, found = _examine(equations, low, high)

    grid = table.edges if omega is None else omega[omega >= low]
    inversion = Inversion(equations, table.truncated(found.total), found, grid, default)
    prepared = Prepared(
        inversion, sign, error_scale, misfit, tuple(notes), omega is None, omega_min
    )
    if omega is not None:
        return prepared
    reach = needed_reach(table, max(kernel.frequency_range(data.x)[0], low))
    if isinstance(kernel, Laplace):  # Leave room for excited states too weak to be needed.
        reach = max(reach, 4 * found.loudest(table))
    return prepared.reaching(reach)


def _examine(equations: Equations, low: float, high: float) -> tuple[KernelTable, Survey]:
    kernel = equations.kernel
    if isinstance(kernel, Custom):
        finest = (high - low) / 100
        odd = low == 0 and not np.isfinite(equations.kernel_rows(np.zeros(1))).all()
    else:
        finest, odd = kernel.frequency_range(equations.x)[0], kernel.odd
    table = tabulate(equations, low, high, finest, odd)
    return table, survey(table, equations)


def _widest_support(
    equations: Equations, omega: Array | None, omega_min: float | None
) -> tuple[float, float]:
    kernel = equations.kernel
    lowest = -np.inf if omega_min is None else float(as_array("omega_min", omega_min, ndim=0))
    if omega is not None:
        if np.count_nonzero(omega >= lowest) < 3:
            raise ValueError(f"omega_min = {omega_min} leaves fewer than 3 points of omega.")
        return omega[omega >= lowest][0], omega[-1]
    if isinstance(kernel, Custom):
        raise ValueError("omega is needed with your own kernel: give a grid that spans ρ.")
    high = kernel.frequency_range(equations.x)[1]
    low = -high if kernel.two_sided else 0.0
    if omega_min is not None and not (lowest < high and (kernel.two_sided or lowest >= 0)):
        raise ValueError(f"omega_min must lie between {low:g} and {high:g}, not at {omega_min}.")
    return max(low, lowest), high


def _sign(equations: Equations, low: float, high: float) -> float:
    """−1 for negative data under a kernel that is nowhere negative."""
    if equations.is_complex or np.sum(equations.values / equations.whitening.errors) > 0:
        return 1.0
    probes = equations.kernel_rows(np.linspace(low, high, 34)[1:-1])
    return -1.0 if (probes >= 0).all() else 1.0
