"""The kinds of unit that a layer chooses from, and the prior over layers."""

import math
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from adsdl.engine.arrays import Array
from adsdl.spectral.models.auto import shapes
from adsdl.spectral.problem.problem import Problem


class Kind(NamedTuple):
    """A shape with a Gaussian prior (mean, spread) on each of its numbers a and b."""

    shape: int
    odds: float  # prior odds against the other kinds
    a: tuple[float, float] = (0.0, 0.0)
    b: tuple[float, float] = (0.0, 0.0)
    ripple: float = 0.0  # spread of each coefficient of the ripple
    side: float = 1.0  # −1 for the mirror image


LINE = "line"  # a state too narrow for the data to see its width
_EDGE = Kind(shapes.GAMMA, 0.15, a=(0.5, 0.6))
_THRESHOLD = Kind(shapes.THRESHOLD, 0.5, a=(0.25, 0.3), b=(-0.5, 1.2), ripple=0.1)
_CONTINUUM = Kind(shapes.STEP, 0.5, a=(-1.0, 0.8), b=(0.0, 0.7), ripple=0.1)
KINDS = {
    LINE: Kind(shapes.GAUSSIAN, 0.05),
    "Gaussian": Kind(shapes.GAUSSIAN, 1.8),
    "Lorentzian": Kind(shapes.STUDENT, 1.2),
    "Breit-Wigner": Kind(shapes.RESONANCE, 1.2),
    "skewed peak": Kind(shapes.LOGNORMAL, 1.3, a=(0.0, 0.3)),
    "tailed peak": Kind(shapes.STUDENT, 1.0, a=(0.0, 0.25), b=(-1.5, 1.0)),
    "rippled peak": Kind(shapes.STUDENT, 0.7, a=(0.0, 0.25), b=(-2.0, 1.2), ripple=0.1),
    "Voigt peak": Kind(shapes.VOIGT, 0.7, a=(-0.8, 0.8)),
    "cusp": Kind(shapes.CUSP, 0.8, a=(0.0, 0.3), b=(0.0, 0.35)),
    "semicircle": Kind(shapes.BAND, 0.7, a=(math.log(1.2), 0.0)),
    "band": Kind(shapes.BAND, 0.7, a=(0.5, 0.7), b=(0.0, 0.25)),
    "rippled band": Kind(shapes.BAND, 0.5, a=(0.3, 0.7), b=(0.0, 0.25), ripple=0.15),
    "van Hove band": Kind(shapes.VAN_HOVE, 0.25, a=(0.0, 0.2), b=(1.8, 0.5), ripple=0.04),
    "plateau": Kind(shapes.PLATEAU, 0.35, a=(-1.6, 0.9)),
    "edge": _EDGE,
    "upper edge": _EDGE._replace(odds=0.1, side=-1.0),
    "threshold": _THRESHOLD,
    "lower threshold": _THRESHOLD._replace(odds=0.15, side=-1.0),
    "continuum": _CONTINUUM,
    "lower continuum": _CONTINUUM._replace(odds=0.15, side=-1.0),
}
ENDLESS = tuple(name for name, kind in KINDS.items() if kind.shape >= shapes.THRESHOLD)

_NOVELTY = 0.7  # the smaller, the more a layer's peaks are expected to be of one kind
_UNIT_COST = 1.0  # in ln prior, for each unit
_CROWD_COST = 0.7  # more, for each unit past the third: many plain units can mimic anything
_ENDLESS_CHANCE = 0.4  # times its odds, the prior of a unit with no end


class Guess(NamedTuple):
    """Where a fit starts or ends: units by kind, each with its ln weight, centre and ln width."""

    names: tuple[str, ...]
    units: Array
    onset: float = 0.0  # the parameter that sets it

    def in_order(self) -> "Guess":
        """From the lowest unit up."""
        order = self.units[:, 1].argsort()
        return Guess(tuple(self.names[i] for i in order), self.units[order], self.onset)


class LayerPrior(NamedTuple):
    """The odds of the kinds on offer, and a bonus in ln prior if the lowest unit is a line."""

    odds: dict[str, float]
    line_first: float

    @classmethod
    def of(cls, problem: Problem) -> "LayerPrior":
        odds = {name: kind.odds for name, kind in KINDS.items()}
        if problem.omega[0] < 0:
            del odds["Breit-Wigner"]
        else:
            del odds["lower threshold"], odds["lower continuum"]
        if problem.table.odd:  # There a Lorentzian with its mirror image is the usual resonance.
            odds["Breit-Wigner"], odds["Lorentzian"] = 2.4, 0.8
        if problem.default_model is not None:
            odds["continuum"] = 5.0
        kernel, line_first = problem.equations.kernel, 0.0
        if kernel.has_states:  # At zero temperature the lowest state is usually stable.
            odds[LINE], line_first = (
                (0.5, 3.0) if getattr(kernel, "period", None) is None else (5.0, 7.0)
            )
        return cls(odds, line_first)

    def of_kinds(self, names: tuple[str, ...]) -> float:
        """ln P of units of these kinds. The kinds of the peaks follow Pólya's urn."""
        odds = self.odds
        # Where lines are expected they come in towers, so one more is no surprise.
        count = len(names) - (max(0, names.count(LINE) - 1) if self.line_first else 0)
        total = -_UNIT_COST * count - _CROWD_COST * max(0, count - 3)
        total += sum(math.log(_ENDLESS_CHANCE * odds[name]) for name in names if name in ENDLESS)
        peaks = Counter(name for name in names if name not in ENDLESS)
        scale = _NOVELTY / sum(value for name, value in odds.items() if name not in ENDLESS)
        for name, times in peaks.items():
            total += math.lgamma(scale * odds[name] + times) - math.lgamma(scale * odds[name])
        return total + math.lgamma(_NOVELTY) - math.lgamma(_NOVELTY + peaks.total())

    def of_arrangement(self, found: Guess) -> float:
        """The bonus, less a charge for neighbours so alike that they are one unit counted twice."""
        total = self.line_first if found.names[0] == LINE else 0.0
        units = pairwise(zip(found.names, found.units.tolist(), strict=True))
        for (name, (_, centre, width)), (other, (_, next_centre, next_width)) in units:
            if name == LINE and (other == LINE or self.line_first):
                apart = (next_centre - centre) / (0.2 * (abs(centre) + abs(next_centre)) + 1e-300)
            else:
                size = math.exp(min(max(width, next_width, -700), 700))
                apart = math.hypot((next_centre - centre) / size, next_width - width)
            total += math.log(min(1.0, apart * apart + 0.01))
        return total
