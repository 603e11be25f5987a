"""Fits an ensemble of one representation of ρ, and pools its members into a posterior."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.cuda import as_device
from adsdl.engine.ensemble import member_stream, run_members
from adsdl.engine.gauss_newton import NOT_FINITE, STATUS_NAMES
from adsdl.spectral.models.networks.adam_fit import AdamTraining, fit_by_adam
from adsdl.spectral.models.networks.gauss_newton_fit import fit_by_gauss_newton
from adsdl.spectral.models.networks.models import is_built_in
from adsdl.spectral.models.networks.optimizers import Adam, GaussNewton
from adsdl.spectral.models.networks.representation import Representation
from adsdl.spectral.models.networks.training import MemberFit, Training
from adsdl.spectral.models.posterior import Member, Posterior, Settings
from adsdl.spectral.problem.problem import Problem

_MEMBERS = {GaussNewton: 12, Adam: 1}
_DRAW_PAIRS = 200
_TEMPERING = 10.0  # Laplace's evidence is rough, so members are weighted by its tenth root.


def fit_representation(representation: Any, problem: Problem, settings: Settings) -> Posterior:
    """Fit each member with `settings.optimizer`, and average them."""
    optimizer = GaussNewton() if settings.optimizer is None else settings.optimizer
    _check(representation, optimizer, settings)
    members = range(settings.members or _MEMBERS[type(optimizer)])
    deviations = int(np.clip(4096 // len(members), 8, 48))
    training, table = Training.of(representation, problem, settings.seed, deviations), problem.table
    run = partial(run_members, threads=settings.threads, executor=settings.executor)
    if isinstance(optimizer, GaussNewton):
        least_chi2 = problem.lines.chi2 - table.leftover
        fits = run(partial(fit_by_gauss_newton, training, optimizer, least_chi2), members)
    elif settings.device == "cpu":
        fits = run(
            partial(fit_by_adam, AdamTraining.rescaled(training, optimizer, problem)), members
        )
    else:
        from adsdl.spectral.models.networks.adam_cuda import fit_on_gpu

        fits = fit_on_gpu(
            AdamTraining.rescaled(training, optimizer, problem), members, settings.threads
        )
    return Posterior.of_values(problem.on_grid, *_pooled(training, fits, table.leftover))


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


def _pooled(
    training: Training, fits: Sequence[MemberFit], leftover: float
) -> tuple[Array, tuple[Member, ...], tuple[str, ...]]:
    """The mean f and its draws, the members, and notes."""
    name = training.name
    values = np.array([fit.values for fit in fits])
    costs = np.array([fit.cost for fit in fits])
    with np.errstate(all="ignore"):
        chi2 = np.sum((values @ training.matrix.T - training.target) ** 2, axis=1) + leftover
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
    rng, draws = member_stream(training.seed), []
    for fit, count in zip(fits, rng.multinomial(_DRAW_PAIRS, weights), strict=True):
        if count:
            mixing = rng.standard_normal((count, training.deviations)) / np.sqrt(
                training.deviations
            )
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
    note = f"{np.sum(~good)} of {len(fits)} members met a NaN and were left out."
    return np.vstack([mean, *draws]), members, () if good.all() else (note,)
