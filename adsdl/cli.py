"""The `adsdl` command. It parses arguments, calls the library and prints."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import adsdl

# Name on the command line: the class in `adsdl.kernels`, and the option that sets it.
KERNELS = {
    "kallen-lehmann": ("KallenLehmann", None),
    "laplace": ("Laplace", "period"),
    "boson-time": ("BosonTime", "beta"),
    "boson-matsubara": ("BosonMatsubara", None),
    "fermion-time": ("FermionTime", "beta"),
    "fermion-matsubara": ("FermionMatsubara", None),
}
_OUTPUTS = {
    "figure": "a figure (.png, .pdf or .svg)",
    "table": "a plain table (with commas if it ends in .csv)",
    "json": "the report as JSON",
    "save": "the whole result, for adsdl.load (.npz)",
}
_EXAMPLES = {
    "reconstruct": "adsdl reconstruct G_tau.dat --kernel fermion-time --beta 10 --figure rho.png\n"
    "  adsdl reconstruct pion.txt --kernel laplace --period 64 --range 5 59",
    "geometry": "adsdl geometry rho a2 --figure geometry.png",
    "demo": "adsdl demo --output demo_output",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _kernel_name(text: str) -> str:
    """FermionTime and fermion_time both mean fermion-time."""
    plain = text.lower().replace("-", "").replace("_", "")
    return next((name for name in KERNELS if name.replace("-", "") == plain), text)


def _parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="adsdl",
        description="Spectral functions from correlators, and geometries from meson masses.",
        epilog="examples:\n  " + "\n  ".join(_EXAMPLES.values()),
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"adsdl {adsdl.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, run: Any, text: str) -> argparse.ArgumentParser:
        example = f"example:\n  {_EXAMPLES[name]}"
        sub = commands.add_parser(
            name, help=text, description=text, epilog=example, formatter_class=layout
        )
        sub.set_defaults(run=run)
        sub.add_argument("--seed", type=int, default=0)
        return sub

    spectral = command("reconstruct", _reconstruct, "a correlator's spectral function")
    spectral.add_argument("file", help="x, value, error in columns, or one sample a row")
    add = spectral.add_argument_group("kernel").add_argument
    add(
        "--kernel",
        required=True,
        type=_kernel_name,
        choices=KERNELS,
        metavar="NAME",
        help=", ".join(KERNELS),
    )
    add("--beta", type=float, help="inverse temperature, for boson-time and fermion-time")
    add("--period", type=float, help="the lattice's extent in time, for laplace")
    add = spectral.add_argument_group("reading").add_argument
    add("--columns", help="in order, from x, value, error, imag, imag_error and - (skip)")
    add("--x-scale", type=float, default=1.0, metavar="FACTOR", help="multiplies x")
    add("--noise", type=float, metavar="SIGMA", help="the error of every point, if none is given")
    add("--covariance", metavar="FILE")
    add("--samples", choices=("raw", "jackknife", "bootstrap"), help="each row is such a sample")
    add("--tag", help="use the rows that start with this text")
    add("--bin", type=int, metavar="SIZE", help="average this many consecutive samples")
    add("--fold", action="store_true", help="average G(t) with G(T − t)")
    add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="keep these x")
    add = spectral.add_argument_group("fit").add_argument
    add("--omega", type=float, nargs=3, metavar=("LOW", "HIGH", "POINTS"), help="default: chosen")
    add("--model", default="auto", help="auto (default), peaks, maxent, list, nn or p2p")
    add("--optimizer", default="gauss-newton", help="gauss-newton (default) or adam")
    add("--norm", type=float, help="a known total weight")
    add("--omega-min", type=float, help="a frequency below which ρ is zero")
    add("--threads", type=int, help="default: one a core")
    add("--unit", default="", help="of ω, for the figure's axis")

    holographic = command("geometry", _geometry, "the geometry that gives measured meson masses")
    holographic.add_argument(
        "towers",
        nargs="+",
        metavar="TOWER",
        help="a meson such as rho, a2, phi, psi or upsilon, or a file of masses",
    )
    holographic.add_argument(
        "--unit", help="of a file's masses, GeV or MeV, if its header has none"
    )
    holographic.add_argument("--spin", type=int, help="of a file's masses, if no column gives it")
    holographic.add_argument("--mass-floor", type=float, default=1e-3, help="least relative error")
    for sub in (spectral, holographic):
        add = sub.add_argument_group("files to write").add_argument
        for name, text in _OUTPUTS.items():
            add(f"--{name}", type=Path, metavar="FILE", help=text)

    demo = command("demo", _demo, "both papers' studies, with their figures")
    demo.add_argument("--output", type=Path, default=Path("demo_output"), metavar="FOLDER")
    return parser


def _reconstruct(options: argparse.Namespace) -> None:
    import numpy as np

    _check_outputs(options, [options.file, options.covariance])
    name, setting = KERNELS[options.kernel]
    for other in {"beta", "period"} - {setting}:
        if getattr(options, other) is not None:
            raise ValueError(f"--kernel {options.kernel} takes no --{other}.")
    if setting == "beta" and options.beta is None:
        raise ValueError(f"--kernel {options.kernel} needs --beta.")
    kernel = getattr(adsdl.kernels, name)(*[getattr(options, setting)] if setting else [])

    def chosen(*names: str) -> dict[str, Any]:
        return {name: getattr(options, name) for name in names}

    data = adsdl.read_correlator(
        options.file, **chosen("columns", "x_scale", "noise", "covariance", "samples", "tag")
    )
    if options.bin is not None:
        data = data.binned(options.bin)
    if options.fold:
        if options.kernel not in ("laplace", "boson-time") or not (options.period or options.beta):
            raise ValueError(
                "--fold needs a symmetric kernel: laplace with --period, or boson-time."
            )
        data = data.folded(options.period or options.beta)
    if options.range:
        data = data.select(*options.range)
    omega = None
    if options.omega:
        from adsdl.spectral.problem.grid import MAX_GRID_POINTS

        low, high, points = options.omega
        if not (3 <= points <= MAX_GRID_POINTS and points.is_integer()):
            raise ValueError(f"--omega needs 3 to {MAX_GRID_POINTS} points, not {points:g}.")
        omega = np.linspace(low, high, int(points))
    settings = chosen("model", "seed", "optimizer", "norm", "omega_min", "threads")
    _report(adsdl.reconstruct(data, kernel, omega, **settings), options, unit=options.unit)


def _geometry(options: argparse.Namespace) -> None:
    _check_outputs(options, options.towers)
    towers: list[adsdl.Tower] = []
    for name in options.towers:
        if Path(name).is_file() or Path(name).suffix or os.sep in name:
            towers += adsdl.read_towers(name, unit=options.unit, spin=options.spin)
        else:
            towers.append(adsdl.meson_tower(name))
    _report(adsdl.fit_geometry(*towers, mass_floor=options.mass_floor, seed=options.seed), options)


def _demo(options: argparse.Namespace) -> None:
    from adsdl.papers import holography, spectral

    options.output.mkdir(parents=True, exist_ok=True)
    for study in (holography, spectral):
        print(study.run_study(options.output, seed=options.seed), end="\n\n", flush=True)
    print(f"The figures are in {options.output}.")


def _check_outputs(options: argparse.Namespace, inputs: Sequence[str | None]) -> None:
    """Refuse before the fit what could not be written after it, or would destroy a file in use."""
    taken = [Path(name).resolve() for name in inputs if name]
    for name in _OUTPUTS:
        if path := getattr(options, name):
            if path.resolve() in taken:
                raise ValueError(f"--{name} {path} would overwrite another file of this command.")
            if path.is_dir() or not path.resolve().parent.is_dir():
                raise ValueError(f"--{name} {path} must be a file in a folder that exists.")
            taken.append(path.resolve())


def _report(result: Any, options: argparse.Namespace, **style: Any) -> None:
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


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Returns the exit status."""
    for stream in (sys.stdout, sys.stderr):  # Reports hold Greek letters; some consoles do not.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    options = _parser().parse_args(arguments)
    os.environ.setdefault("MPLBACKEND", "Agg")
    try:
        from adsdl.engine.jit import on_first_compilation

        notice = "adsdl: compiling, which takes up to half a minute on the first run only."
        with (
            on_first_compilation(lambda: print(notice, file=sys.stderr)),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore", adsdl.FitWarning)  # The report repeats each one.
            options.run(options)
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        print("adsdl: error:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("adsdl: interrupted", file=sys.stderr, flush=True)
        os._exit(130)  # A normal exit would wait for any thread that is still compiling.
    return 0
