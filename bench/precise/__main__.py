"""`reconstruct` from noise 1e-3 to 1e-13, beside mini_pole. Prints Markdown tables.

python -m bench.precise [--suite tuning] [--cases 3] [--kernel FermionTime] [--no-peer]
"""

import argparse
import contextlib
import time
import warnings

import numpy as np
from scipy.stats import gmean

import adsdl
from adsdl.engine.blas import single_threaded_blas
from bench.precise.cases import FAMILIES, KERNELS, case

NOISES = (1e-3, 1e-5, 1e-6, 1e-8, 1e-10, 1e-13)
WITH_PEER = (1e-8, 1e-13)
# mini_pole's tolerance over the noise, and its options. In each case it gets the one that comes
# nearest to the truth. Four others, its default among them, gained little on "tuning".
SETTINGS = ((30, {}), (10, {}), (100, {"n0": 0}), (30, {"symmetry": True}))


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def peer(problem, data, omega):
    """mini_pole's least error, the time of that setting, and that of its quickest one."""
    from mini_pole import MiniPole

    runs = []
    for factor, options in SETTINGS:
        with contextlib.suppress(Exception):  # It raises a plain one if it finds no poles.
            tolerance = factor * data.errors[0].real
            fit, seconds = timed(MiniPole, data.values, data.x, err=tolerance, **options)
            poles = fit.pole_location, fit.pole_weight[:, 0, 0]
            runs.append((problem.error_of_poles(*poles, omega), seconds))
    return *min(runs), min(seconds for _, seconds in runs)


def measured(problem, noise, model, has_peer):
    """Our error, coverage, time and warnings, and then the figures of `peer`."""
    data = problem.data(noise)
    ours, seconds = timed(adsdl.reconstruct, data, problem.kernel, model=model, threads=1)
    theirs = peer(problem, data, ours.omega) if has_peer and noise in WITH_PEER else [np.nan] * 3
    return *problem.scores(ours), seconds, bool(ours.warnings), *theirs


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--suite", choices=FAMILIES, default="report")
    parser.add_argument("--kernel", choices=KERNELS, default=KERNELS[0])
    parser.add_argument("--model", default="auto")
    parser.add_argument("--cases", type=int, default=3, help="of each family")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    has_peer = options.kernel == KERNELS[0] and not options.no_peer
    families = FAMILIES[options.suite]
    for noise in (1e-3, 1e-10):  # compiles
        measured(case("tuning", families[3], 0, options.kernel), noise, options.model, False)

    row("Truth", *(f"{noise:.0e}" for noise in NOISES))
    row(*["---"] * (1 + len(NOISES)))
    results = {}
    for family in families:
        problems = [case(options.suite, family, i, options.kernel) for i in range(options.cases)]
        results[family.__name__] = found = np.array(
            [[measured(p, noise, options.model, has_peer) for p in problems] for noise in NOISES]
        )
        row(family.__name__, *(f"{gmean(at[:, 0]):.1e}, {at[:, 1].mean():.0%}" for at in found))
    every = np.concatenate(list(results.values()), axis=1)
    growth = every[1:, :, 0] / every[:-1, :, 0]
    print(
        f"\nOf {growth.size} steps to less noise, the error grew by over 1.2 in "
        f"{np.sum(growth > 1.2)} and by over 2 in {np.sum(growth > 2)}; at most by "
        f"{growth.max():.2g}. {every[..., 3].sum():.0f} fits warned.\n"
    )
    if has_peer:
        row("Truth", *(f"Error at {n:.0e}" for n in WITH_PEER), "Least", "Time", "Its quickest")
        row(*["---"] * (4 + len(WITH_PEER)))
        for name, found in results.items():
            found = found[[NOISES.index(noise) for noise in WITH_PEER]]
            errors, times = found[..., 4] / found[..., 0], found[..., 5:] / found[..., 2:3]
            ratios = *gmean(errors, axis=1), errors.min(), *gmean(times, axis=(0, 1))
            row(name, *(f"{ratio:.2g}×" for ratio in ratios))


if __name__ == "__main__":
    with single_threaded_blas(), warnings.catch_warnings(action="ignore"):
        main()
