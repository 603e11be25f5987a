"""Posterior draws of a tower, and what they say of each level.

A draw is a refit of one minimum, with fresh noise on the data and on the prior's centre.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from adsdl.engine.arrays import Array
from adsdl.engine.ensemble import member_stream
from adsdl.spectral.models.states.prior import K
from adsdl.spectral.models.states.search import Mode

_LIMITS = 60, K.get("dtol", 0.5), math.inf
# An error is the least that puts these shares of the draws within these multiples of it. With the
# first two alone, 1.8% of pulls on mock towers pass 4σ, against 0.4%.
_SHARES, _MULTIPLES = np.array([0.683, 0.925, 0.985]), np.array([1, 2, 5])
# Blurred levels may hide others, which moves all above them. Without this share of their errors,
# 2σ holds the fourth to sixth level of a 3 × 3 matrix in 85% of fits, against 94%.
_INHERITED = K.get("inh", 1.3)
# A level is listed if half its draws lie within this share of the gap below it, and its error is
# under this one. That lists 97% of the levels that corrfitter gets to a third of their gap.
_LISTED, _MOST_ERROR = K.get("list", 0.5), K.get("cap", 1.5)


def drawn(modes: Sequence[Mode], count: int, seed: int) -> list[tuple[Mode, Array]]:
    """The θ of about `count` draws, shared among the minima by their evidence."""
    weights = softmax(np.array([mode.log_evidence for mode in modes]) / K.get("temp", 1.0))
    shares = np.bincount(np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count))
    draws = [
        (modes[index], _refits(modes[index], shares[index], member_stream(seed, 3, index)))
        for index in np.flatnonzero(shares).tolist()
    ]
    if sum(len(thetas) for _, thetas in draws) < count / 4:
        raise RuntimeError("Too few refits converged for an error estimate. Try a later t_min.")
    return [(mode, thetas) for mode, thetas in draws if len(thetas)]


def _refits(mode: Mode, count: int, rng: np.random.Generator) -> Array:
    """In opposite pairs, whose median has little noise. A refit that got stuck is left out."""
    design, rows = mode.design, len(mode.design.target)
    random = rng.standard_normal(((count + 1) // 2, rows + design.size))
    noise, centres = np.split(np.vstack([random, -random])[:count], [rows], axis=1)
    centres = design.turned_to(centres, mode.theta) + mode.marks
    jobs = design.fit(np.tile(mode.theta, (count, 1)), centres, _LIMITS, noise)
    most = mode.chi2 + np.sum(noise**2, axis=1) + 30 + 6 * mode.chi2**0.5
    return jobs.thetas[jobs.ends[:, 0] < most]


def centre_and_error(draws: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The median along the first axis, and an error that allows for heavy tails."""
    if np.iscomplexobj(draws):
        real, imaginary = centre_and_error(draws.real), centre_and_error(draws.imag)
        return real[0] + 1j * imaginary[0], real[1] + 1j * imaginary[1]
    centre = np.median(draws, axis=0)
    return centre, (np.quantile(np.abs(draws - centre), _SHARES, axis=0).T / _MULTIPLES).T.max(
        axis=0
    )


def resolved_energies(draws: Array) -> tuple[Array, Array]:
    """The levels that the data resolve, and their errors, from a row of energies for each draw."""
    centre, errors = centre_and_error(draws)
    half, core = np.quantile(np.abs(draws - centre), [0.5, _SHARES[0]], axis=0)
    errors = np.hypot(errors, _INHERITED * (np.cumsum(core) - core))
    gaps = np.diff(centre, prepend=0)
    is_resolved = (half < _LISTED * gaps) & (errors < _MOST_ERROR * gaps)
    count = int(np.argmin(np.append(is_resolved[:-3], False)))  # The top ones stand for many.
    return centre[:count], errors[:count]
