"""Lets the data choose how many peaks a sum has, and of which kinds.

Plain sums come first, and then the best of them in each other kind. Each later round changes the
best sums so far: a peak's kind, or a peak added, split or merged.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.spectral.models.mixture.network.layer import Fit
from adsdl.spectral.models.mixture.peaks.kinds import ENDLESS, KINDS, LINE, Guess
from adsdl.spectral.models.mixture.peaks.sums import PeakFit, Sums

_SIZE, _PLACE, _BREADTH = range(3)  # the columns of a guess
_FINER = {1: 400, 2: 200}  # knots, by the number of peaks: 4% less error on simple shapes
_BATCH = 12
_HOPELESS = 8.0  # a fit gives up this far below the best ln evidence
_FAR_BEHIND = 4.0  # in ln evidence; sums that lag a rival by more get only one round


def search(
    sums: Sums,
    max_units: int,
    rounds: int,
    rivals: Sequence[Fit],
    rng: np.random.Generator,
    run: Callable[..., list[PeakFit]],
) -> list[PeakFit]:
    """The distinct sums that were fitted. Less is spent where `rivals` lead by far."""
    rival = max((fit.log_evidence for fit in rivals), default=-math.inf)

    def extended(fits: list[PeakFit], guesses: list[Guess]) -> list[PeakFit]:
        least = max(fits[0].log_evidence, rival) - _HOPELESS if fits else -math.inf
        return _distinct(fits + run(partial(sums.fit, least_evidence=least), guesses))

    guesses = [g for count in range(1, min(max_units, 3) + 1) for g in _plain_guesses(sums, count)]
    fits = extended([], guesses + _line_guesses(sums, max_units))
    if not fits:
        return fits
    for count in range(4, min(max_units, 5) + 1):
        if len(fits[0].found.names) >= count - 1:
            fits = extended(fits, _plain_guesses(sums, count))
    fits = extended(fits, _recast(fits, sums))

    tried = {(fit.found.names, fit.found.units.tobytes()) for fit in fits}
    for done in range(rounds):
        if done and fits[0].log_evidence < rival - _FAR_BEHIND:
            break
        guesses, simpler = [], _simpler_rivals(fits)
        for _ in range(10 * _BATCH):
            pool, steepness = (simpler, 0.4) if rng.random() < 0.4 else (fits, 0.3)
            guess = _changed(pool[min(rng.geometric(steepness), len(pool)) - 1].found, sums, rng)
            key = guess.names, guess.units.tobytes()
            if len(guess.names) <= max_units and key not in tried:
                tried.add(key)
                guesses.append(guess)
            if len(guesses) == _BATCH:
                break
        fits = extended(fits, guesses)
    return _polished(fits, sums, rival, run)


def _polished(
    fits: list[PeakFit], sums: Sums, rival: float, run: Callable[..., list[PeakFit]]
) -> list[PeakFit]:
    """With more knots for the simplest sums, where the data can tell their corners from a curve."""
    for count, knots in _FINER.items():
        small = [f for f in fits if len(f.found.names) == count and LINE not in f.found.names]
        rough = small[:2] + [f for f in small[2:] if set(f.found.names) == {"Lorentzian"}][:1]
        least = max(rival, *(fit.log_evidence for fit in fits)) - _FAR_BEHIND
        fine = run(partial(sums.fit, least_evidence=least, knots=knots), [f.found for f in rough])
        for old, new in zip(rough, fine, strict=True):
            if new.log_evidence > least and abs(new.minimum.chi2 - old.minimum.chi2) > 0.3:
                fits = [new if fit is old else fit for fit in fits]
    return fits


def _recast(fits: list[PeakFit], sums: Sums) -> list[Guess]:
    """The best plain sum of each size, with all its peaks turned into each other kind."""
    plain = [fit for fit in fits if not {LINE, *ENDLESS} & set(fit.found.names)]
    return [
        parent.found._replace(names=(name,) * len(parent.found.names))
        for parent in _simpler_rivals(plain)
        for name in sums.prior.odds
        if name not in (LINE, *ENDLESS, *parent.found.names)
    ]


def _simpler_rivals(fits: list[PeakFit]) -> list[PeakFit]:
    """The best sum of each size up to the leader's, with and without a continuum.

    Many plain units can mimic anything, and would otherwise crowd out a few of the right kinds.
    """
    best: dict[tuple[int, bool], PeakFit] = {}
    for fit in fits:
        names = fit.found.names
        if len(names) <= min(len(fits[0].found.names), 3):
            best.setdefault((len(names), any(name in ENDLESS for name in names)), fit)
    return list(best.values()) or fits


def _distinct(fits: list[PeakFit]) -> list[PeakFit]:
    """Best first, without failures, and with one of each set that reached the same minimum."""
    kept: dict[tuple[str, ...], list[PeakFit]] = {}
    result = []
    for fit in sorted(fits, key=lambda fit: -fit.log_evidence):
        alike = kept.setdefault(fit.found.names, [])
        is_new = all(_distance(fit.found.units, other.found.units) > 0.5 for other in alike)
        if is_new and math.isfinite(fit.log_evidence):
            alike.append(fit)
            result.append(fit)
    return result


def _distance(first: Array, second: Array) -> float:
    difference = np.abs(first - second)
    difference[:, _PLACE] /= np.exp(np.maximum(first[:, _BREADTH], second[:, _BREADTH]))
    return float(difference.max())


def _plain_guesses(sums: Sums, count: int) -> list[Guess]:
    """Equal peaks at the quantiles of the line fit; also with a continuum for the last."""
    found = sums.lines
    shares = (np.cumsum(found.weights) - found.weights / 2) / found.total
    centres = np.interp((np.arange(count) + 0.5) / count, shares, found.positions)
    size, breadth = math.log(found.total / count), math.log(sums.typical_width(count))
    units = np.column_stack(np.broadcast_arrays(size, centres, breadth))
    guesses = [Guess((name,) * count, units) for name in ("Gaussian", "Lorentzian")]
    endless = ("threshold", "continuum") if count <= 3 else ()
    return guesses + [_with_continuum(guesses[0], count - 1, name, sums) for name in endless]


def _line_guesses(sums: Sums, max_units: int) -> list[Guess]:
    """The line fit's own lines, merged pair by pair: the start that suits discrete states."""
    found, guesses = sums.lines, []
    lines = np.column_stack(
        [
            np.log(found.weights),
            found.positions,
            np.full(len(found.weights), math.log(sums.typical_width(8))),
        ]
    )
    lines = lines[found.weights > 1e-4 * found.total]
    while True:
        if len(lines) <= max_units:
            guesses.append(Guess((LINE,) * len(lines), lines))
        if len(lines) == 1:
            return guesses
        smaller = np.minimum(lines[1:, _SIZE], lines[:-1, _SIZE])
        lines = _merged(lines, int(np.argmin(np.diff(lines[:, _PLACE]) * np.exp(smaller / 4))))


def _merged(units: Array, index: int) -> Array:
    """With units `index` and `index + 1` replaced by one of the same weight, mean and variance."""
    (w1, c1, s1), (w2, c2, s2) = units[index : index + 2].tolist()
    share = 1 / (1 + math.exp(min(w2 - w1, 50)))
    variance = share * math.exp(2 * s1) + (1 - share) * (math.exp(2 * s2) + share * (c2 - c1) ** 2)
    merged = np.delete(units, index, axis=0)
    merged[index] = np.logaddexp(w1, w2), c2 + share * (c1 - c2), math.log(variance) / 2
    return merged


def _with_continuum(parent: Guess, index: int, name: str, sums: Sums) -> Guess:
    """With all units from `index` outward replaced by one with no end."""
    side = int(KINDS[name].side)
    names, units = parent.names[::side], parent.units[::side]
    index = index if side > 0 else len(names) - 1 - index
    width = math.log(0.3 * sums.scale)
    onset = units[index, _PLACE] - side * math.exp(units[index, _BREADTH])
    merged = [np.logaddexp.reduce(units[index:, _SIZE]), onset + side * math.exp(width), width]
    return Guess((*names[:index], name), np.vstack([units[:index], merged]), parent.onset)


def _changed(parent: Guess, sums: Sums, rng: np.random.Generator) -> Guess:
    """A random neighbour of `parent`."""
    names, units, found = list(parent.names), parent.units, sums.lines
    index, move, odds = int(rng.integers(len(names))), rng.random(), sums.prior.odds
    kind = str(rng.choice(list(odds), p=np.array(list(odds.values())) / sum(odds.values())))
    if rng.random() < 0.3:
        kind = names[rng.integers(len(names))]
    if kind in ENDLESS:
        return _with_continuum(parent, index, kind, sums)
    if move < 0.35:  # one peak's kind
        names[index] = kind
    elif move < 0.55:  # every peak's kind
        names = [name if name in ENDLESS else kind for name in names]
    elif move < 0.7:  # a new peak at one of the line fit's lines
        site = int(rng.integers(len(found.positions)))
        weight = math.log(min(found.weights[site], 0.1 * found.total))
        names.append(kind if rng.random() < 0.5 else names[index])
        units = np.vstack([units, [weight, found.positions[site], units[:, _BREADTH].mean()]])
    elif move < 0.85 or index == len(names) - 1:  # a split
        step = 0.7 * math.exp(units[index, _BREADTH])
        names.insert(index, "Gaussian" if names[index] in ENDLESS else names[index])
        units = np.insert(units, index, units[index], axis=0)
        units[index : index + 2] += [[-0.7, -step, -0.35], [-0.7, step, -0.35]]
    else:  # a merger
        del names[index]
        units = _merged(units, index)
    return Guess(tuple(names), units, parent.onset)
