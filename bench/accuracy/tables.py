"""What the reports share: means over cases, and Markdown tables."""

import numpy as np

from bench.accuracy.scores import LEVELS, SMEARING


def geometric_mean(values):
    return float(np.exp(np.nanmean(np.log(values))))


def columns(rows):
    """An array for each key of the rows."""
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def by_family(cases):
    """A mask on the cases for each family."""
    names = np.array([case.family.replace("_", " ") for case in cases])
    return {name: names == name for name in dict.fromkeys(names)}


def print_table(header, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    print(lines[0], "|---" * len(header) + "|", *lines[1:], "", sep="\n")


def print_honesty(runs):
    """How often the bands hold, and the counts of warnings and false peaks, for each named run."""
    bands = ["pointwise", *(f"smeared {share:.0%}" for share in SMEARING)]
    print_table(
        ["Fits", *(f"68% / 95% band, {band}" for band in bands), "With warnings", "False peaks"],
        [
            [
                name,
                *(" / ".join(f"{run[f'{band} {n}'].mean():.0%}" for n in LEVELS) for band in bands),
                f"{run['warned'].sum()} of {len(run['warned'])}",
                f"{run['false peaks'].sum()} of {run['peaks'].sum()}",
            ]
            for name, run in runs.items()
        ],
    )
