"""Averages fitted models by their evidence, into one estimate and a set of posterior draws.

A draw is a refit with fresh noise added to the data and the prior's centre moved by a draw from the
prior. That is exact for a linear model, and follows the curved valleys of a nonlinear one.
"""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from scipy.special import softmax

from adsdl.engine.arrays import Array
from adsdl.engine.ensemble import checkpoint, member_stream
from adsdl.engine.gauss_newton import STATUS_NAMES, Minimum
from adsdl.engine.quadrature import trapezoid_weights
from adsdl.spectral.models.posterior import Member, Posterior
from adsdl.spectral.problem.problem import Problem

Sampler = Callable[[Array, Array], Array]  # ρ on a grid, given its trapezoid weights
REFIT_TOLERANCE = 0.2  # in χ²; a draw need not be polished

_PAIRS_A_JOB = 5
_RUNNERS_UP = 0.45  # share of the draws that hedges
_TEMPERATURE = 3.0  # divides ln evidence within a hedge
# Share of the draws for other families, and how far in ln evidence they may lag. A smooth model
# leads when no set of units is found that fits well, which says little for its own wiggles.
_RIVALS_OF_PEAKS, _RIVALS_OF_OTHERS = (0.1, 18.0), (0.3, 60.0)
_RIVALS_OF_LINES = 0.35, 20.0


class Fitted(Protocol):
    """A model at its best parameters, which have a unit Gaussian prior."""

    @property
    def name(self) -> str: ...
    @property
    def lines(self) -> int:
        """How many of its lowest states are lines that stand apart."""

    @property
    def parameters(self) -> Array: ...
    @property
    def minimum(self) -> Minimum: ...
    @property
    def log_evidence(self) -> float: ...

    def refit(self, noise: Array, offset: Array) -> tuple[Sampler, Array, Minimum] | None:
        """ρ and ∫kρ, fitted again with `noise` on the data and the prior moved by `offset`.

        None if the prior rules that draw out.
        """


def average(
    fits: Sequence[Fitted],
    problem: Problem,
    draws: int,
    seed: int,
    run: Callable[..., list[Any]],
) -> Posterior:
    """`run(work, jobs)` does the refits, of which there are about `draws`."""
    evidence = np.array([fit.log_evidence for fit in fits])
    if not np.isfinite(evidence).any():
        raise RuntimeError("Every fit met a NaN. Check the kernel and the range of omega.")
    weights = softmax(evidence)
    hedged = _hedged(fits, evidence, weights)
    places = (np.arange((draws + 1) // 2) + 0.5) / ((draws + 1) // 2)
    order = np.argsort(-hedged, kind="stable")
    pairs = np.bincount(
        order[np.searchsorted(np.cumsum(hedged[order]), places)], minlength=len(fits)
    )

    rows = len(problem.table.target)
    jobs = [
        (
            index,
            (
                fits[index],
                rows,
                min(_PAIRS_A_JOB, pairs[index] - first),
                (seed, 2, index, first),
            ),
        )
        for index in np.flatnonzero(pairs).tolist()
        for first in range(0, pairs[index], _PAIRS_A_JOB)
    ]
    results = run(_refit_pairs, [job for _, job in jobs])
    kept = [
        (index, *draw) for (index, _), result in zip(jobs, results, strict=True) for draw in result
    ]
    if not kept:
        raise RuntimeError("No refit converged, so there is no error estimate. Try model='maxent'.")
    owners, samplers, fitted = (np.array(column) for column in zip(*kept, strict=True))

    def sampled(omega: Array) -> Array:
        weights = trapezoid_weights(omega)
        return np.nan_to_num([sampler(omega, weights) for sampler in samplers])

    spectra = sampled(problem.omega)

    shares = _consensus(
        spectra, (weights.clip(1e-200) / hedged.clip(1e-200))[owners], problem.omega
    )
    carried = np.bincount(owners, shares, len(fits))
    members = tuple(
        Member(
            fit.name,
            float(share),
            fit.minimum.chi2 + problem.table.leftover,
            fit.minimum.steps,
            STATUS_NAMES[fit.minimum.status],
        )
        for fit, share in zip(fits, carried, strict=True)
    )

    def with_mean(draws: Array) -> Array:
        return np.vstack([shares @ draws, draws])

    note = "A line above the lowest may absorb unresolved states; its errors leave that out."
    notes = (note,) if fits[int(np.argmax(carried))].lines > 1 else ()
    curves = with_mean(spectra)[:, None]
    return Posterior(
        problem.omega,
        curves,
        with_mean(fitted),
        members,
        notes,
        lambda omega: with_mean(sampled(omega))[:, None],
    )


def _hedged(fits: Sequence[Fitted], evidence: Array, weights: Array) -> Array:
    """The weights for the bands. No line shape is exactly right, so evidence overstates its case.

    A part goes to the runners-up, and a part to other families of model that fit as well. Discrete
    states have no shape to get wrong, but stand in for those above them: their rivals have more.
    """
    lines = np.array([fit.lines for fit in fits])
    doubt = weights @ (lines == 0)
    runners_up = softmax(evidence / _TEMPERATURE) * np.where(lines > 0, 1, doubt)
    hedged = weights + _RUNNERS_UP * (runners_up / runners_up.sum() - weights)

    families, leader = np.array([fit.name.partition(":")[0] for fit in fits]), evidence.argmax()
    share, gap = _RIVALS_OF_PEAKS if families[leader] == "peaks" else _RIVALS_OF_OTHERS
    is_rival = families != families[leader]
    if doubt < 0.5:
        (share, gap), is_rival = _RIVALS_OF_LINES, lines > lines[leader]
    chi2 = np.nan_to_num([fit.minimum.chi2 for fit in fits], nan=1e300, posinf=1e300)
    is_rival &= (chi2 < weights @ chi2 + 15) & (evidence > evidence.max() - gap)
    if is_rival.any():
        hedged += share * (softmax(np.where(is_rival, evidence / _TEMPERATURE, -np.inf)) - hedged)
    return hedged


def _refit_pairs(job: tuple[Fitted, int, int, tuple[int, ...]]) -> list[tuple[Sampler, Array]]:
    """Draws in opposite pairs, whose mean has little noise. A refit that got stuck is left out."""
    fit, rows, pairs, stream = job
    rng = member_stream(*stream)
    draws = []
    for _ in range(pairs):
        checkpoint()
        noise, offset = rng.standard_normal(rows), rng.standard_normal(len(fit.parameters))
        for sign in (1, -1):
            if (draw := fit.refit(sign * noise, sign * offset)) is None:
                continue
            rho, fitted, minimum = draw
            if minimum.chi2 < 2 * (fit.minimum.chi2 + noise @ noise) + 10:
                draws.append((rho, fitted))
    return draws


def _consensus(spectra: Array, weights: Array, omega: Array) -> Array:
    """The mixture of spectra with the least weighted mean ln(distance² + floor) to them.

    Unlike the mean it ignores a rare spike. Like the mean it is positive and fits the data.
    """
    scaled = spectra * np.sqrt(np.gradient(omega))
    shares = weights / weights.sum()
    scaled = (scaled - shares @ scaled) / np.abs(scaled).max()
    sizes = np.einsum("ij,ij->i", scaled, scaled)
    for _ in range(12):
        mixture = shares @ scaled
        squares = np.maximum(sizes - 2 * scaled @ mixture + mixture @ mixture, 0)
        # The floor keeps the mixture from settling on a single draw, with all its noise.
        shares = weights / (squares + 0.3 * (shares @ squares) + 1e-30)
        shares /= shares.sum()
    return shares
