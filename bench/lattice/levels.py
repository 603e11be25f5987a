"""Pulls, misses and times of `fit_states` beside corrfitter and a GEVP."""

import time
from collections import defaultdict

import gvar
import numpy as np
from tqdm import trange

import adsdl
from bench.accuracy.tables import print_table
from bench.lattice.mocks import SPACINGS, mock
from bench.lattice.peers import by_corrfitter, by_gevp

# Operators: how many mocks, and on how many of them the slower peers run.
SIZES = {1: (400, 400), 3: (100, 30)}


def by_adsdl(case):
    states = adsdl.fit_states(case.data, case.period, threads=1)
    return states.energies, states.energy_errors


def by_reconstruct(case):
    peaks = adsdl.reconstruct(case.data, adsdl.kernels.Laplace(case.period), threads=1).peaks
    return np.reshape([(peak.position, peak.position_error) for peak in peaks], (-1, 2)).T


def timed(method, case):
    """Misses and errors of the first ten levels, NaN where none is listed; and the seconds."""
    gvar.switch_gvar()  # Old gvars slow the new ones down.
    start = time.process_time()
    energies, errors = method(case)
    seconds, table = time.process_time() - start, np.full((2, 10), np.nan)
    count = min(len(energies), 10)
    table[:, :count] = energies[:count] - case.energies[:count], errors[:count]
    return table, seconds


def coverage(misses, errors):
    pulls = np.abs(misses / errors)[np.isfinite(misses)]
    return len(pulls), f"{np.mean(pulls < 1):.0%}", f"{np.mean(pulls < 2):.0%}", np.sum(pulls > 4)


def report(first_seed):
    for operators, (count, with_peers) in SIZES.items():
        methods = {"adsdl": (by_adsdl, count), "corrfitter": (by_corrfitter, with_peers)}
        methods["hasty corrfitter"] = (lambda case: by_corrfitter(case, hasty=True), with_peers)
        other = (
            ("reconstruct", by_reconstruct, 100)
            if operators == 1
            else ("GEVP", by_gevp, with_peers)
        )
        methods[other[0]] = other[1:]
        by_adsdl(mock(0, operators))
        tables, times, gaps = defaultdict(list), defaultdict(list), []
        for index in trange(count, disable=None):
            case = mock(first_seed + index, operators)
            gaps.append(np.diff(case.energies)[[0, *range(9)]])
            for name, (method, most) in methods.items():
                table, seconds = (
                    timed(method, case) if index < most else (np.full((2, 10), np.nan), np.nan)
                )
                tables[name].append(table)
                times[name].append(seconds)
        print(f"### {operators} × {operators}, {count} mocks\n")
        _print({name: np.moveaxis(own, 1, 0) for name, own in tables.items()}, np.array(gaps))
        for name, seconds in times.items():
            ratio = np.nanmedian(np.divide(seconds, times["adsdl"]))
            print(f"- {name}: {np.nanmedian(seconds):.3g} s, {ratio:.2f}× ours")


def _print(tables, gaps):
    """A corrfitter level counts if its error, like those below it, is under a third of its gap."""
    for name in ("corrfitter", "hasty corrfitter"):
        tables[name][:, ~np.cumprod(tables[name][1] < gaps / 3, axis=1, dtype=bool)] = np.nan
    ours, rows = tables["adsdl"], []
    parts = {f"E{n}": np.s_[:, n] for n in range(6)} | {"all": np.s_[:, :]}
    for name, table in tables.items():
        for part, where in parts.items():
            both = np.isfinite(ours[0][where] * table[0][where])
            if both.sum() >= 10:
                ratio = np.exp(np.mean(np.log(np.abs(table[0][where] / ours[0][where])[both])))
                rows.append(
                    [name, part, *coverage(*(t[where] for t in table)), both.sum(), f"{ratio:.2f}"]
                )
    for index, spacing in enumerate(SPACINGS):
        rows.append(["adsdl", spacing, *coverage(*ours[:, index :: len(SPACINGS)]), "", ""])
    print_table(
        ["Method", "Levels", "Listed", "1σ", "2σ", "Past 4σ", "Also ours", "Its miss ÷ ours"], rows
    )


def report_large(first_seed):
    case = mock(first_seed, 12)
    by_adsdl(mock(0, 2))
    for name, method in {"adsdl": by_adsdl, "GEVP": by_gevp}.items():
        (misses, errors), seconds = timed(method, case)
        print(f"- 12 × 12, {name}: {seconds:.3g} s; misses {misses.round(4)}")
        print(f"  pulls {(misses / errors).round(1)}")
