"""The tables for spectra solved from physical models."""

import numpy as np

import adsdl
from bench.accuracy.scores import LEVELS, chi2kink_errors, score
from bench.accuracy.tables import by_family, columns, geometric_mean, print_honesty, print_table

_HEADER = (
    *("Cases", "Count", "adsdl", "chi2kink", '`"maxent"`', "Gain", "68% band", "95% band"),
    *("Gain, class left out", "95% band, class left out"),
)


def run(case):
    """The default with no grid, the same without the case's classes, and the anchors."""
    ours = score(case)
    left_out = score(case, model=adsdl.Auto(without=case.classes)) if case.classes else ours
    maxent = adsdl.reconstruct(case.data, case.kernel, case.omega, "maxent", threads=1)
    return ours, left_out, chi2kink_errors(case) | {"maxent": case.error(maxent.rho)}


def print_tables(cases, results):
    ours, left_out, anchors = map(columns, zip(*results, strict=True))
    families, maxent = by_family(cases), anchors.pop("maxent")
    chi2kink, failures = _best_chi2kink(anchors.values(), maxent, families.values())
    in_atlas = np.array([bool(case.classes) for case in cases])

    def row(name, mask):
        errors = [geometric_mean(column[mask]) for column in (ours["error"], chi2kink, maxent)]
        anchor = min(errors[1:])
        cells = [name, mask.sum(), *(f"{error:.3f}" for error in errors)]
        cells.append(f"{anchor / errors[0]:.2f}×")
        cells += [f"{ours[f'pointwise {level}'][mask].mean():.0%}" for level in LEVELS]
        if not in_atlas[mask].all():
            return [*cells, "", ""]
        gain = anchor / geometric_mean(left_out["error"][mask])
        return [*cells, f"{gain:.2f}×", f"{left_out['pointwise 95'][mask].mean():.0%}"]

    rows = []
    for title, group in (("**Classes in the atlas**", in_atlas), ("**Other physics**", ~in_atlas)):
        rows.append(row(title, group))
        rows += [row(name, mask) for name, mask in families.items() if group[mask].all()]
    print_table(_HEADER, rows)
    print_honesty(
        {
            "Classes in the atlas": {key: ours[key][in_atlas] for key in ours},
            "Class left out": {key: left_out[key][in_atlas] for key in ours},
            "Other physics": {key: ours[key][~in_atlas] for key in ours},
        }
    )
    print(f'chi2kink failed in {failures} cases, where it is given the error of `"maxent"`.\n')


def _best_chi2kink(settings, maxent, families):
    """ana_cont's errors in the setting that suits each family, and how often that failed.

    `maxent` stands in for a failure, so that every mean is over the same cases.
    """
    chosen = np.empty(len(maxent))

    def filled(errors):
        return np.where(np.isnan(errors), maxent, errors)

    for mask in families:
        chosen[mask] = min(settings, key=lambda errors: geometric_mean(filled(errors)[mask]))[mask]
    return filled(chosen), np.isnan(chosen).sum()
