"""`fit_states`: lattice correlators in, their levels and overlaps out."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from adsdl.engine.arrays import as_count, as_positive
from adsdl.engine.ensemble import MAX_MEMBERS, thread_count
from adsdl.engine.warnings import FitWarning
from adsdl.spectral.data.correlator import Correlator, checked_data
from adsdl.spectral.data.symmetries import Channel
from adsdl.spectral.kernels import Laplace
from adsdl.spectral.results.states.states import States

MAX_OPERATORS = 32


def fit_states(
    data: Correlator | Sequence[Correlator],
    period: float | Sequence[float | None] | None = None,
    staggered: bool | Sequence[bool] = False,
    seed: int = 0,
    *,
    hermitian: bool | Sequence[bool | None] | None = None,
    antiperiodic: bool | Sequence[bool | None] | None = None,
    t_min: float | None = None,
    draws: int | None = None,
    threads: int | None = None,
) -> States:
    """The levels and overlaps of C_ab(t) = Σ_n z_an z_bn* e^(−E_n t) that the data resolve.

    Parameters
    ----------
    data
        A correlator, a matrix of them, or a list of either that share their energies. Those made
        from samples are taken to come from the same ones.
    period
        The lattice's extent T in time. It adds e^(−E(T−t)), and a constant if one is needed.
    staggered
        Whether there is a second tower of levels that come with (−1)^t.
    seed
        The same seed gives the same result on any number of threads.
    hermitian
        False if sources and sinks differ. By default a square matrix must be Hermitian, and a
        lone correlator may have amplitudes of both signs if it calls for them.
    antiperiodic
        Whether e^(−E(T−t)) comes with a minus sign. By default the data say.
    t_min
        The first time to fit. By default it is the first above zero, unless that spoils the fit.
    draws, threads
        How many refits give the errors (by default 80 to 240), and on how many threads.

    For a list, `period`, `staggered`, `hermitian` and `antiperiodic` may each be a list too.

    Warns
    -----
    FitWarning
        If the result does not describe the data. Its printed report says the same.
    """
    correlators = list(data) if isinstance(data, list | tuple) else [data]
    settings = {
        "period": period,
        "staggered": staggered,
        "hermitian": hermitian,
        "antiperiodic": antiperiodic,
    }
    columns = [_for_each(name, value, len(correlators)) for name, value in settings.items()]
    channels = [_channel(*row) for row in zip(correlators, *columns, strict=True)]
    _check_together(channels)
    states = States.of(
        channels,
        None if t_min is None else as_positive("t_min", t_min or 1e-300),
        as_count("seed", seed, least=0),
        None if draws is None else as_count("draws", draws, least=40, most=MAX_MEMBERS),
        thread_count(threads),
    )
    for text in states.warnings:
        warnings.warn(text, FitWarning, stacklevel=2)
    return states


def _for_each(name: str, value: Any, count: int) -> list[Any]:
    values = list(value) if np.ndim(value) else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} lists {len(values)} values for {count} correlators.")
    if name != "period" and not all(isinstance(v, bool | np.bool_ | None) for v in values):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return values


def _channel(data: Any, period: Any, staggered: Any, hermitian: Any, antiperiodic: Any) -> Channel:
    kernel = Laplace(period)
    kernel.check(checked_data(data).x)
    if data.errors is None:
        raise ValueError("data has no errors. Give samples, a covariance or errors.")
    if antiperiodic and period is None:
        raise ValueError("antiperiodic needs a period.")
    if staggered and ((data.x != np.round(data.x)).any() or (period or 0) % 2):
        raise ValueError("staggered needs t in lattice units, as integers, and an even period.")
    choices = (None if choice is None else bool(choice) for choice in (hermitian, antiperiodic))
    channel = Channel(data, kernel.period, bool(staggered), *choices)
    if hermitian and not channel.is_hermitian:
        raise ValueError(f"A matrix of shape {channel.shape} cannot be Hermitian.")
    return channel


def _check_together(channels: Sequence[Channel]) -> None:
    as_count("the number of correlators in data", len(channels))
    operators = sum(c.shape[0] + c.shape[1] * (not c.is_hermitian) for c in channels)
    as_count("the number of operators", operators, most=MAX_OPERATORS)
    kinds = {f"{len(c.data.samples)} {c.data.kind}" for c in channels if c.data.samples is not None}
    if len(kinds) > 1:
        raise ValueError(
            f"The correlators have different samples ({', '.join(sorted(kinds))}), so their "
            "correlations are unknown. Cut them to the configurations that they share. If one is "
            "independent, give it as Correlator(x, values, covariance=...)."
        )
