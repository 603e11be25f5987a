"""The tables for sums of analytic shapes."""

import numpy as np

from bench.accuracy.cases import SEEN
from bench.accuracy.scores import chi2kink_errors, score
from bench.accuracy.tables import by_family, columns, geometric_mean, print_honesty, print_table


def run(case):
    return score(case, case.omega), score(case), chi2kink_errors(case)


def print_tables(cases, results):
    given, chosen, settings = map(columns, zip(*results, strict=True))
    best = min(settings, key=lambda key: geometric_mean(settings[key] / given["error"]))
    solved = np.isfinite(settings[best])
    seen = [shape.__name__ for shape in SEEN]
    groups = {
        "**All**": np.ones(len(cases), bool),
        "**Unseen families**": np.array([case.family not in seen for case in cases]),
    }
    rows = []
    for name, mask in (groups | by_family(cases)).items():
        mask = mask & solved
        theirs = geometric_mean(settings[best][mask])
        rows.append([name, mask.sum(), f"{theirs:.3f}"])
        for fits in (given, chosen):
            ours = geometric_mean(fits["error"][mask])
            rows[-1] += [f"{ours:.3f}", f"{theirs / ours:.2f}×"]
    header = ["Cases", "Count", "chi2kink", "adsdl, grid given", "Gain", "adsdl, no grid", "Gain"]
    print_table(header, rows)
    print_honesty({"Grid given": given, "No grid": chosen})
    print(f"chi2kink takes the entropy of {best}. Its {np.sum(~solved)} failures are left out.\n")
