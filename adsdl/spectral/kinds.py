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
    ripple: float = 0.0  # spread of each coefficient of the ripple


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
    "rippled peak": Kind(shapes.STUDENT, 0.7, a=(0.0, 0.25), b=(-2.0, 1.2), ripple=0.1),
    "rippled band": Kind(shapes.BAND, 0.7, a=(0.3, 0.7), b=(0.0, 0.25), ripple=0.15),
    "edge": Kind(shapes.GAMMA, 0.25, a=(0.5, 0.6)),
    "upper edge": Kind(shapes.GAMMA, 0.1, a=(0.5, 0.6), side=-1.0),
    "threshold": Kind(shapes.THRESHOLD, 0.5, a=(0.25, 0.3), b=(-0.5, 1.2), ripple=0.1),
    "continuum": Kind(shapes.STEP, 0.5, a=(-1.0, 0.8), b=(0.0, 0.7), ripple=0.1),
    "lower threshold": Kind(shapes.THRESHOLD, 0.15, a=(0.25, 0.3), b=(-0.5, 1.2), ripple=0.1, side=-1.0),
    "lower continuum": Kind(shapes.STEP, 0.15, a=(-1.0, 0.8), b=(0.0, 0.7), ripple=0.1, side=-1.0),
}
ENDLESS = tuple(name for name, kind in KINDS.items() if kind.shape >= shapes.THRESHOLD)

_NOVELTY = 1.0  # the smaller, the more a model's units are expected to be of one kind
_UNIT_COST = 0.5  # prior probability of a model relative to one with a unit fewer


def log_prior(names: tuple[str, ...], odds: dict[str, float]) -> float:
    """ln P of a model with units of these kinds. The kinds of its peaks follow Pólya's urn."""
    peaks = Counter(name for name in names if name not in ENDLESS)
    _NOVELTY = T('nov',0.7)
    total = -len(names) * T('uc',1.0) - max(0, len(names) - 3) * T('uc2',0.7)
    total += sum(math.log(T('cp',0.4) * odds[name]) for name in names if name in ENDLESS)
    scale = _NOVELTY / sum(value for name, value in odds.items() if name not in ENDLESS)
    for name, count in peaks.items():
        total += math.lgamma(scale * odds[name] + count) - math.lgamma(scale * odds[name])
    return total + math.lgamma(_NOVELTY) - math.lgamma(_NOVELTY + peaks.total())
