"""From a user's data and prior knowledge to an `Inversion`, with a note on each decision."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from adsdl.engine.arrays import Array, as_array, as_count, as_positive, first_entry
from adsdl.spectral.correlator import Correlator, real_parts
from adsdl.spectral.equations import Equations, whitening_of
from adsdl.spectral.grid import chosen_grid, needed_reach
from adsdl.spectral.inversion import Inversion
from adsdl.spectral.kernels import Custom, Kernel, Laplace
from adsdl.spectral.scatter import is_misfit, noise_scale
from adsdl.spectral.survey import Survey, survey
from adsdl.spectral.table import KernelTable, column_norms, tabulate

_MAX_SIGNAL = 3e7  # signal over noise; past this, rounding in the normal equations takes over
_EXACT = 1e-5  # relative error given to a moment that is stated without one


@dataclass(frozen=True)
class Prepared:
    """An inversion, and what was done to the data on the way."""

    inversion: Inversion
    sign: float
    error_scale: float  # on the stated errors, from their scatter
    misfit: float  # a further factor on them, above 1 if no positive spectrum fits
    notes: tuple[str, ...]


def prepare(
    data: Correlator,
    kernel: Kernel,
    omega: Array | None = None,
    *,
    omega_min: float | None = None,
    moments: Mapping[int, Any] | None = None,
    default_model: Any = None,
    rescale_errors: bool = True,
) -> Prepared:
    """Whiten the data, settle their sign and noise level, and choose a grid if none is given."""
    kernel.check(data.x)
    if not data.values.any() or np.ptp(data.x) == 0:
        raise ValueError("values are all zero or x are all equal, so there is nothing to fit.")
    default = None if default_model is None else _default_shape(default_model, omega)
    whitening = whitening_of(data)
    notes = [whitening.note] if whitening.note else []
    values = real_parts(data.values)
    equations = Equations(data.x, values, np.iscomplexobj(data.values), kernel, whitening, {})
    low, high = _widest_support(equations, omega, omega_min)

    sign = _sign(equations, low, high)
    if sign < 0:
        equations = replace(equations, values=-values)
        notes.append("The values are negative, so −G was fitted.")

    least_scale = float(np.linalg.norm(equations.target)) / _MAX_SIGNAL
    error_scale = max(1.0, least_scale)
    table, found = _examine(equations.with_errors_scaled(error_scale), low, high)
    scatter = noise_scale(found, equations, data.samples is not None) if rescale_errors else 1.0
    if scatter != 1 and scatter * error_scale > least_scale:
        error_scale *= scatter
        notes.append(
            f"The data scatter by {error_scale:.3g} times their stated errors, so the errors were "
            "scaled by that factor."
        )
    elif error_scale > 1:
        notes.append(f"The errors were scaled by {error_scale:.3g}, to what a fit can resolve.")
    equations = equations.with_errors_scaled(error_scale)
    if moments:
        equations = replace(equations, moments=_checked_moments(moments, found))
    if moments or scatter != 1:
        table, found = _examine(equations, low, high)

    # If nothing fits, bands from the stated errors would claim a precision that is not there.
    misfit = 1.0
    if is_misfit(found.chi2, equations.points):
        misfit = float(np.sqrt(found.chi2 / equations.points))
        equations = equations.with_errors_scaled(misfit)
        table, found = _examine(equations, low, high)

    if omega is None:
        reach = needed_reach(table, kernel.frequency_range(data.x)[0])
        if isinstance(kernel, Laplace):  # Leave room for excited states too weak to be needed.
            reach = max(reach, 4 * found.positions[np.argmax(found.weights * column_norms(table(found.positions)))])
        inversion = with_reach(
            Inversion(equations, table, found, table.edges, default), reach, omega_min
        )
    else:
        grid = omega[omega >= low]
        inversion = Inversion(equations, table.truncated(found.total), found, grid, default)
    return Prepared(inversion, sign, error_scale, misfit, tuple(notes))


def with_reach(inversion: Inversion, reach: float, omega_min: float | None) -> Inversion:
    """The same problem on a grid of our choosing, out to |ω| = `reach`."""
    equations = inversion.equations
    low = omega_min if omega_min is not None else -reach if equations.kernel.two_sided else 0.0
    table, found = _examine(equations, low, reach)
    required = found.weights > 0.01 * found.total
    detail = max(float(np.median(np.abs(found.positions[required]))), reach / 100)
    grid = chosen_grid(low, reach, detail)
    return replace(inversion, table=table.truncated(found.total), survey=found, omega=grid)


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


def _checked_moments(moments: Mapping[int, Any], found: Survey) -> dict[int, tuple[float, float]]:
    checked = {}
    for power, stated in moments.items():
        name = f"moments[{power!r}]"
        power = as_count("each power in moments", power, least=0, most=8)
        numbers = as_array(name, stated, ndim=None).ravel()
        if len(numbers) not in (1, 2) or (power % 2 == 0 and numbers[0] <= 0):
            raise ValueError(
                f"{name} must be a value or (value, error), above zero for an even power, "
                f"not {stated!r}."
            )
        size = abs(numbers[0]) or found.total * np.hypot(found.centre, found.spread) ** power
        error = as_positive(f"the error of {name}", numbers[1]) if len(numbers) == 2 else 0.0
        checked[power] = (float(numbers[0]), max(error, _EXACT * size))
    return checked


def _default_shape(default_model: Any, omega: Array | None) -> Callable[[Array], Array]:
    if not callable(default_model):
        values = as_array("default_model", default_model)
        if omega is None or values.shape != omega.shape:
            raise ValueError("default_model must be a function of ω, or its values on omega.")
        default_model = partial(np.interp, xp=omega, fp=values)
    return partial(_positive_values, default_model)


def _positive_values(function: Callable[[Array], Any], omega: Array) -> Array:
    values = as_array("default_model", np.broadcast_to(function(omega), omega.shape))
    if (values < 0).any() or not values.any():
        entry = first_entry("default_model(omega)", values, values <= 0)
        raise ValueError(f"default_model must be positive, but {entry}.")
    return np.maximum(values, 1e-12 * values.max())
