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
from adsdl.spectral.data.correlator import real_parts
from adsdl.spectral.models.states.design import Design
from adsdl.spectral.models.states.search import Mode

_LIMITS = 60, 0.5, math.inf
# An error is the least that puts these shares of the draws within these multiples of it. With the
# first two alone, 1.8% of pulls on mock towers pass 4σ, against 0.4%.
_SHARES, _MULTIPLES = np.array([0.683, 0.925, 0.985]), np.array([1, 2, 5])
_MOST_TAIL = 4.0  # times the first; no error bar can describe a rare and far alternative
# Blurred levels may hide others, which moves all above them. Without this share of their errors,
# 2σ holds the fourth to sixth level of a 3 × 3 matrix in 85% of fits, against 94%.
_INHERITED = 1.6
# A level is listed if half its draws lie within this share of the gap below it, the level below
# is within this one, and its error under this one. That lists 99% of the levels that corrfitter
# gets to a third of their gap in one correlator, and 93% in a matrix.
_LISTED, _FOOTING, _MOST_ERROR = 0.55, 0.3, 1.7


def drawn(modes: Sequence[Mode], count: int, seed: int) -> list[tuple[Mode, Array]]:
    """The θ of about `count` draws, shared among the minima by their evidence."""
    # Laplace's evidence gets rougher as the parameters grow in number.
    temperature = max(1, modes[0].design.size / 25) ** 0.28
    weights = softmax(np.array([mode.log_evidence for mode in modes]) / temperature)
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
    core, wide, tail = (np.quantile(np.abs(draws - centre), _SHARES, axis=0).T / _MULTIPLES).T
    return centre, np.maximum(np.maximum(core, wide), np.minimum(tail, _MOST_TAIL * core))


def resolved_energies(draws: NDArray[Any], design: Design) -> tuple[Array, Array]:
    """The levels that the data resolve, and their errors, from draws as `levels_of` gives them."""
    energies, overlaps = draws[..., 0].real, real_parts(draws[..., 1:], -1)
    centre, errors = centre_and_error(energies)
    half, core = np.quantile(np.abs(energies - centre), [0.5, _SHARES[0]], axis=0)
    errors = np.hypot(errors, _INHERITED * (np.cumsum(core) - core))
    gaps = np.diff(centre, prepend=0)
    is_resolved = (half < _LISTED * gaps) & (errors < _MOST_ERROR * gaps)
    is_seen = (np.abs(np.sign(overlaps).mean(axis=0)) > _SHARES[0]).any(axis=-1)
    sizes = (
        np.log(np.median(np.sum(overlaps**2, axis=-1), axis=0) + 1e-300)
        - centre * design.second_time
    )
    is_seen &= softmax(sizes) * np.linalg.norm(design.target) > 1
    is_resolved[1:] &= (half < _FOOTING * gaps)[:-1] & is_seen[1:]
    count = int(np.argmin(np.append(is_resolved[:-3], False)))  # The top ones stand for many.
    return centre[:count], errors[:count]
