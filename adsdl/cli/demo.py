"""both papers' studies, with their figures"""

import argparse
from pathlib import Path

EXAMPLE = "adsdl demo --output demo_output"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, default=Path("demo_output"), metavar="FOLDER")


def run(options: argparse.Namespace) -> None:
    from adsdl.papers import holography, spectral

    options.output.mkdir(parents=True, exist_ok=True)
    for study in (holography, spectral):
        print(study.run_study(options.output, seed=options.seed), end="\n\n", flush=True)
    print(f"The figures are in {options.output}.")
