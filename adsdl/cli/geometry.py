"""the geometry that gives measured meson masses"""

import argparse
import os
from pathlib import Path

import adsdl
from adsdl.cli.outputs import add_outputs, check_outputs, report

EXAMPLE = "adsdl geometry rho a2 --figure geometry.png"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "towers",
        nargs="+",
        metavar="TOWER",
        help="a meson such as rho, a2, phi, psi or upsilon, or a file of masses",
    )
    parser.add_argument("--unit", help="of a file's masses, GeV or MeV, if its header has none")
    parser.add_argument("--spin", type=int, help="of a file's masses, if no column gives it")
    parser.add_argument("--mass-floor", type=float, default=1e-3, help="least relative error")
    add_outputs(parser)


def run(options: argparse.Namespace) -> None:
    check_outputs(options, options.towers)
    towers: list[adsdl.Tower] = []
    for name in options.towers:
        if Path(name).is_file() or Path(name).suffix or os.sep in name:
            towers += adsdl.read_towers(name, unit=options.unit, spin=options.spin)
        else:
            towers.append(adsdl.meson_tower(name))
    report(adsdl.fit_geometry(*towers, mass_floor=options.mass_floor, seed=options.seed), options)
