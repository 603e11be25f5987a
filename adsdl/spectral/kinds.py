"""The kinds of unit that a peaks model chooses from, and the prior over whole models."""

import math
from collections import Counter
from typing import NamedTuple

from adsdl.spectral import shapes
from adsdl.spectral._tune import T


class Kind(NamedTuple):
    """A shape with a Gaussian prior (mean, spread) on each of its numbers a and b."""

    shape: int
    odds: float  # prior odds against the other kinds
    a: tuple[float, float] = (0.0, 0.0)
    b: tuple[float, float] = (0.0, 0.0)
    side: float = 1.0


LINE = "line"  # a state too narrow for the data to see its width
KINDS = {
    LINE: Kind(shapes.GAUSSIAN, 0.05),
    "Gaussian": Kind(shapes.GAUSSIAN, 1.5),
    "Lorentzian": Kind(shapes.STUDENT, 1.0),
    "Breit-Wigner": Kind(shapes.RESONANCE, 1.0),
    "semicircle": Kind(shapes.BAND, 0.7, a=(math.log(1.2), 0.0)),
    "skewed peak": Kind(shapes.LOGNORMAL, 1.0, a=(0.0, 0.3)),
    "tailed peak": Kind(shapes.STUDENT, 1.0, a=(0.0, 0.25), b=(-1.5, 1.0)),
    "Voigt peak": Kind(shapes.VOIGT, 0.5, a=(-0.7, 1.0), b=(-0.3, 0.4)),
    "cusp": Kind(shapes.CUSP, 1.0, a=(0.0, 0.3), b=(0.0, 0.35)),
    "band": Kind(shapes.BAND, 1.0, a=(0.5, 0.7), b=(0.0, 0.25)),
    "plateau": Kind(shapes.PLATEAU, 0.5, a=(-1.6, 0.9)),
    "edge": Kind(shapes.GAMMA, 0.25, a=(0.5, 0.6)),
    "upper edge": Kind(shapes.GAMMA, 0.1, a=(0.5, 0.6), side=-1.0),
    "threshold": Kind(shapes.THRESHOLD, 0.5, a=(0.25, 0.3), b=(-0.5, 1.2)),
    "continuum": Kind(shapes.STEP, 0.5, a=(-1.0, 0.5), b=(0.0, 0.7)),
    "lower threshold": Kind(shapes.THRESHOLD, 0.15, a=(0.25, 0.3), b=(-0.5, 1.2), side=-1.0),
    "lower continuum": Kind(shapes.STEP, 0.15, a=(-1.0, 0.5), b=(0.0, 0.7), side=-1.0),
}
ENDLESS = tuple(name for name, kind in KINDS.items() if kind.shape >= shapes.THRESHOLD)

_NOVELTY = 1.0  # the smaller, the more a model's units are expected to be of one kind
_UNIT_COST = 0.5  # prior probability of a model relative to one with a unit fewer


def log_prior(names: tuple[str, ...], odds: dict[str, float]) -> float:
    """ln P of a model with units of these kinds, in any order. The kinds follow Pólya's urn."""
    total = -len(names) * T('uc',1.0)
    _NOVELTY = T('nov',0.7)
    scale = _NOVELTY / sum(odds.values())
    for name, count in Counter(names).items():
        fresh = scale * odds[name]
        # A second continuum is no likelier for there being a first.
        total += math.lgamma(fresh + count) - math.lgamma(fresh) if name not in ENDLESS else count * math.log(fresh)
    return total + math.lgamma(_NOVELTY) - math.lgamma(_NOVELTY + len(names))
