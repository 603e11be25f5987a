"""The files that a command can write."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_OUTPUTS = {
    "figure": "a figure (.png, .pdf or .svg)",
    "table": "a plain table (with commas if it ends in .csv)",
    "json": "the report as JSON",
    "save": "the whole result, for adsdl.load (.npz)",
}


def add_outputs(parser: argparse.ArgumentParser) -> None:
    """Give a command an option for each."""
    add = parser.add_argument_group("files to write").add_argument
    for name, text in _OUTPUTS.items():
        add(f"--{name}", type=Path, metavar="FILE", help=text)


def check_outputs(options: argparse.Namespace, inputs: Sequence[str | None]) -> None:
    """Refuse before the fit what could not be written after it, or would destroy a file in use."""
    taken = [Path(name).resolve() for name in inputs if name]
    for name in _OUTPUTS:
        if path := getattr(options, name):
            if path.resolve() in taken:
                raise ValueError(f"--{name} {path} would overwrite another file of this command.")
            if path.is_dir() or not path.resolve().parent.is_dir():
                raise ValueError(f"--{name} {path} must be a file in a folder that exists.")
            taken.append(path.resolve())


def report(result: Any, options: argparse.Namespace, **style: Any) -> None:
    """Print the result, and write the files that were asked for."""
    from adsdl.io.figures import save_figure
    from adsdl.io.report import write_json
    from adsdl.io.tables import write_table

    if options.save:
        result.save(options.save)
    if options.table:
        write_table(options.table, result.to_table())
    if options.json:
        write_json(options.json, result.summary())
    print(result)
    if options.figure:
        save_figure(result.plot(**style), options.figure)
