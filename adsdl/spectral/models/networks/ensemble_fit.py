"""Fits an ensemble of one representation of ρ, and pools its members into a posterior."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from adsdl.engine.cuda import as_device
from adsdl.engine.ensemble import member_stream, run_members
from adsdl.engine.gauss_newton import NOT_FINITE, STATUS_NAMES
from adsdl.spectral.models.networks.adam_fit import Training, fit_by_adam
from adsdl.spectral.models.networks.gauss_newton_fit import fit_by_gauss_newton
from adsdl.spectral.models.networks.member_fit import MemberFit, Task
from adsdl.spectral.models.networks.models import is_built_in
from adsdl.spectral.models.networks.optimizers import Adam, GaussNewton
from adsdl.spectral.models.networks.representation import Grid, Representation
from adsdl.spectral.problem.problem import Inversion, Member, Posterior, Settings

_MEMBERS = {GaussNewton: 12, Adam: 1}
_DRAW_PAIRS = 200
_TEMPERING = 4.0  # Laplace's evidence is rough, so members are weighted by its fourth root.


def fit_representation(representation: Any, inversion: Inversion, settings: Settings) -> Posterior:
    """Fit each member with `settings.optimizer`, and average them."""
    optimizer = GaussNewton() if settings.optimizer is None else settings.optimizer
    _check(representation, optimizer, settings)
    members = range(settings.members or _MEMBERS[type(optimizer)])
    data = inversion.on_grid()
    deviations = int(np.clip(4096 // len(members), 8, 48))
    grid = Grid.of(data, inversion.survey)
    task = Task(representation, data, grid, settings.seed, deviations)
    run = partial(run_members, threads=settings.threads, executor=settings.executor)
    if isinstance(optimizer, GaussNewton):
        least_chi2 = inversion.survey.chi2 - data.leftover
        fits = run(partial(fit_by_gauss_newton, task, optimizer, least_chi2), members)
    elif settings.device == "cpu":
        fits = run(partial(fit_by_adam, Training.of(task, optimizer, inversion)), members)
    else:
        from adsdl.spectral.models.networks.adam_cuda import fit_on_gpu

        fits = fit_on_gpu(Training.of(task, optimizer, inversion), members, settings.threads)
    return _pooled(task, fits)


def _check(representation: Any, optimizer: Any, settings: Settings) -> None:
    if not isinstance(representation, Representation):
        raise ValueError(
            "model must be a name, or an object with the methods start, forward and backward, "
            f"not {representation!r}."
        )
    if type(optimizer) not in _MEMBERS:
        raise ValueError(
            "optimizer must be 'gauss-newton', 'adam', or a GaussNewton or Adam object, "
            f"not {optimizer!r}."
        )
    if settings.device == "cuda" and not (
        isinstance(optimizer, Adam) and is_built_in(representation)
    ):
        raise ValueError(
            "device='cuda' trains 'list', 'nn' and 'p2p' with optimizer='adam'. Gauss-Newton and "
            "your own representations run with device='cpu'."
        )
    as_device(settings.device, settings.executor)


def _pooled(task: Task, fits: Sequence[MemberFit]) -> Posterior:
    data, name = task.data, task.name
    values = np.array([fit.values for fit in fits])
    costs = np.array([fit.cost for fit in fits])
    with np.errstate(all="ignore"):
        chi2 = np.sum((values @ data.matrix.T - data.target) ** 2, axis=1) + data.leftover
    good = np.isfinite(chi2 + costs) & [np.isfinite(fit.deviations).all() for fit in fits]
    if not good.any():
        raise RuntimeError(
            f"Every member of {name} met a NaN or an overflow, the last after "
            f"{max(fit.steps for fit in fits)} steps. With Adam, lower the learning rate; for your "
            "own representation, check that start, forward and backward give finite numbers."
        )
    weights = np.zeros(len(fits))
    weights[good] = np.exp((costs[good].min() - costs[good]) / (2 * _TEMPERING))
    weights /= weights.sum()
    mean = weights[good] @ values[good]

    # A random mixture of a member's few deviations is one more draw from its Gaussian.
    rng, draws = member_stream(task.seed), []
    for fit, count in zip(fits, rng.multinomial(_DRAW_PAIRS, weights), strict=True):
        if count:
            mixing = rng.standard_normal((count, task.deviations)) / np.sqrt(task.deviations)
            spread = mixing @ fit.deviations
            draws += [fit.values + spread, fit.values - spread]
    members = tuple(
        Member(
            name,
            float(weight),
            float(miss),
            fit.steps,
            fit.status if is_good else STATUS_NAMES[NOT_FINITE],
        )
        for fit, weight, miss, is_good in zip(fits, weights, chi2, good, strict=True)
    )
    return Posterior(
        data.envelope * mean, data.envelope * np.vstack(draws), data.matrix @ mean, members
    )
