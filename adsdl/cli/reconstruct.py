"""a correlator's spectral function"""

import argparse
from typing import Any

import adsdl
from adsdl.cli.outputs import add_outputs, check_outputs, report

EXAMPLE = """adsdl reconstruct G_tau.dat --kernel fermion-time --beta 10 --figure rho.png
  adsdl reconstruct pion.txt --kernel laplace --period 64 --range 5 59"""
# Name on the command line: the class in `adsdl.kernels`, and the option that sets it.
KERNELS = {
    "kallen-lehmann": ("KallenLehmann", None),
    "laplace": ("Laplace", "period"),
    "boson-time": ("BosonTime", "beta"),
    "boson-matsubara": ("BosonMatsubara", None),
    "fermion-time": ("FermionTime", "beta"),
    "fermion-matsubara": ("FermionMatsubara", None),
}


def _kernel_name(text: str) -> str:
    """FermionTime and fermion_time both mean fermion-time."""
    plain = text.lower().replace("-", "").replace("_", "")
    return next((name for name in KERNELS if name.replace("-", "") == plain), text)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="x, value, error in columns, or one sample a row")
    add = parser.add_argument_group("kernel").add_argument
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
    add = parser.add_argument_group("reading").add_argument
    add("--columns", help="in order, from x, value, error, imag, imag_error and - (skip)")
    add("--x-scale", type=float, default=1.0, metavar="FACTOR", help="multiplies x")
    add("--noise", type=float, metavar="SIGMA", help="the error of every point, if none is given")
    add("--covariance", metavar="FILE")
    add("--samples", choices=("raw", "jackknife", "bootstrap"), help="each row is such a sample")
    add("--tag", help="use the rows that start with this text")
    add("--bin", type=int, metavar="SIZE", help="average this many consecutive samples")
    add("--fold", action="store_true", help="average G(t) with G(T − t)")
    add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="keep these x")
    add = parser.add_argument_group("fit").add_argument
    add("--omega", type=float, nargs=3, metavar=("LOW", "HIGH", "POINTS"), help="default: chosen")
    add("--model", default="auto", help="auto (default), peaks, poles, maxent, list, nn or p2p")
    add("--optimizer", default="gauss-newton", help="gauss-newton (default) or adam")
    add("--norm", type=float, help="a known total weight")
    add("--omega-min", type=float, help="a frequency below which ρ is zero")
    add(
        "--example",
        action="append",
        metavar="FILE",
        help="ω and ρ of a similar spectrum, in columns",
    )
    add("--threads", type=int, help="default: one a core")
    add("--unit", default="", help="of ω, for the figure's axis")
    add_outputs(parser)


def run(options: argparse.Namespace) -> None:
    import numpy as np

    check_outputs(options, [options.file, options.covariance, *(options.example or [])])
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
    if options.example:
        spectra = [adsdl.read_correlator(path) for path in options.example]
        settings["examples"] = [(spectrum.x, spectrum.values) for spectrum in spectra]
    report(adsdl.reconstruct(data, kernel, omega, **settings), options, unit=options.unit)
