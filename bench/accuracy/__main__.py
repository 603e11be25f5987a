"""The accuracy benchmark: `python -m bench.accuracy [SUITE]` prints its Markdown tables."""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from tqdm import tqdm

import adsdl
from adsdl.engine.blas import single_threaded_blas
from bench.accuracy import peer
from bench.accuracy.cases import CLASSIC, suite
from bench.accuracy.scores import score

REPEATS = 3


def peer_error(case, rule, over_omega):
    solved = peer.attempt(case, rule, over_omega=over_omega)
    return case.error(solved[0]) if solved else np.nan


def run(case):
    with single_threaded_blas(), warnings.catch_warnings(action="ignore"):
        figures = score(case, adsdl.reconstruct(case.data, case.kernel, case.omega, threads=1))
        for rule in peer.RULES:
            figures[rule] = peer_error(case, rule, False)
            figures[f"{rule}, ρ/ω"] = (
                peer_error(case, rule, True) if case.kernel.odd else figures[rule]
            )
    return figures


def geometric_mean(values):
    return float(np.exp(np.nanmean(np.log(values))))


def main(name="report"):
    cases = suite(name, REPEATS)
    with ProcessPoolExecutor() as pool:
        rows = list(tqdm(pool.map(run, cases), total=len(cases), disable=None))
    column = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    settings = [key for key in column if key.startswith(peer.RULES)]
    gains = {key: column[key] / column["error"] for key in settings}
    best = min(settings, key=lambda key: geometric_mean(gains[key]))

    print("| ana_cont setting | Its failed runs, left out | Its error ÷ ours |\n|---|---|---|")
    for key in settings:
        print(f"| {key} | {np.isnan(gains[key]).sum()} | {geometric_mean(gains[key]):.2f} |")

    classic = [shape.__name__ for shape in CLASSIC]
    groups = {
        "All": np.ones(len(cases), bool),
        "Unseen families": np.array([case.family not in classic for case in cases]),
    }
    for label in (
        lambda case: case.family.replace("_", " "),
        lambda case: type(case.kernel).__name__,
        lambda case: f"{case.features} feature(s)",
        lambda case: f"noise {case.noise:.0e}",
        lambda case: "correlated noise" if case.correlated else "independent noise",
    ):
        labels = np.array([label(case) for case in cases])
        groups |= {key: labels == key for key in sorted(set(labels))}
    print(f"\n| Cases | Count | adsdl | {best} | Gain | Cases lost |\n|---|---|---|---|---|---|")
    for key, chosen in groups.items():
        chosen = chosen & np.isfinite(gains[best])
        ours, theirs = (geometric_mean(column[who][chosen]) for who in ("error", best))
        lost = np.sum(gains[best][chosen] < 1)
        print(
            f"| {key} | {sum(chosen)} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.2f}× | {lost} |"
        )

    print("\n| Band | Holds the truth |\n|---|---|")
    for key in column:
        if key.endswith(("68", "95")):
            print(f"| {key}% | {column[key].mean():.0%} |")
    totals = {key: int(column[key].sum()) for key in ("peaks", "false peaks", "warnings")}
    print(f"\n{len(cases)} runs of adsdl: {totals}")


if __name__ == "__main__":
    main(*sys.argv[1:])
