"""`reconstruct` and `reconstruct_many`: a correlator in, a spectrum out."""

import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError, Executor
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from adsdl.engine.arrays import as_count
from adsdl.engine.blas import single_threaded_blas
from adsdl.engine.ensemble import MAX_MEMBERS, run_members, thread_count
from adsdl.engine.warnings import FitWarning
from adsdl.spectral.data.correlator import Correlator, checked_data
from adsdl.spectral.kernels import as_kernel
from adsdl.spectral.matrices import reconstruct_matrix
from adsdl.spectral.models.maxent import MaxEnt
from adsdl.spectral.models.mixture.models import Auto, Peaks
from adsdl.spectral.models.networks.ensemble_fit import fit_representation
from adsdl.spectral.models.networks.models import NN, P2P, List
from adsdl.spectral.models.networks.optimizers import Adam, GaussNewton
from adsdl.spectral.models.poles.model import Poles, contest, is_precise
from adsdl.spectral.models.posterior import Model, Posterior, Settings
from adsdl.spectral.models.signed import Signed
from adsdl.spectral.problem.grid import checked_grid
from adsdl.spectral.problem.noise_level import with_errors_from_scatter
from adsdl.spectral.problem.prepare import prepare
from adsdl.spectral.problem.problem import Problem
from adsdl.spectral.results.assessment import assess
from adsdl.spectral.results.regridding import followed
from adsdl.spectral.results.series import Series
from adsdl.spectral.results.spectrum import Spectrum

MODELS = {
    "auto": Auto,
    "peaks": Peaks,
    "maxent": MaxEnt,
    "list": List,
    "nn": NN,
    "p2p": P2P,
    "poles": Poles,
}
OPTIMIZERS = {"gauss-newton": GaussNewton, "adam": Adam}

_WIDENINGS = 3
_MAX_MEMBER_VALUES = 100_000_000


def reconstruct(
    data: Correlator,
    kernel: Any,
    omega: ArrayLike | None = None,
    model: Any = "auto",
    seed: int = 0,
    *,
    positive: bool = True,
    symmetric: bool = False,
    constant: bool | None = None,
    optimizer: Any = "gauss-newton",
    norm: float | tuple[float, float] | None = None,
    moments: Mapping[int, float | tuple[float, float]] | None = None,
    omega_min: float | None = None,
    default_model: Any = None,
    examples: Iterable[Any] | None = None,
    rescale_errors: bool = True,
    members: int | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    device: str = "cpu",
) -> Spectrum:
    """The spectral function ρ ≥ 0 for which `data.values` = ∫ K(x, ω) ρ(ω) dω.

    Parameters
    ----------
    data
        A number or a matrix at each x. If numbers have no errors, their own scatter gives them.
    kernel
        One of `adsdl.kernels`, or any function `K(x, omega)`.
    omega
        An increasing grid, which is the whole support of ρ. By default it is chosen from the data.
    model
        "auto", "peaks", "poles", "maxent", "list", "nn", "p2p", or an object with other settings.
    seed
        The same seed gives the same result on any number of threads, and on any executor.
    positive
        False lets ρ take either sign. For a matrix, True means positive semidefinite.
    symmetric
        Whether ρ(−ω) = ρ(ω), as with particle-hole symmetry.
    constant
        Whether to fit a constant too, such as a Hartree term. By default the Matsubara kernels do
        if the data call for one.
    optimizer
        "gauss-newton", "adam" (for "list", "nn" and "p2p"), or an object with other settings.
    norm, moments
        A known ∫ρ dω, and known ∫ωⁿρ dω by power n. Each is a value or (value, error).
    omega_min
        A frequency below which ρ is zero.
    default_model
        The expected shape of ρ, such as `lambda omega: omega**2`, or its values on `omega`.
    examples
        Spectra that ρ may resemble, as pairs `(omega, rho)` or results, for the model "auto".
    rescale_errors
        Whether to scale the errors where the scatter of the data clearly contradicts them.
    members
        The size of the ensemble. By default the model chooses.
    threads, executor, device
        Where the members run: on this many threads (by default, one a core), on any
        `concurrent.futures` executor, or, for Adam, on "cuda".

    Warns
    -----
    FitWarning
        If the result does not describe the data. Its printed report says the same.
    """
    spectrum = _reconstruct(**locals())
    for text in spectrum.warnings:
        warnings.warn(text, FitWarning, stacklevel=2)
    return spectrum


def reconstruct_many(
    correlators: Iterable[Correlator],
    kernel: Any,
    omega: ArrayLike | None = None,
    model: Any = "auto",
    seed: int = 0,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Series:
    """`reconstruct` for each correlator, spread over threads or an executor.

    `kernel` is one for all, or a list with one each. A fit that fails leaves its exception in its
    place in the list and gives a FitWarning; the others are kept. The list is a `Series`, which
    also puts all on one grid and draws their colour map.
    """
    datasets = list(correlators)
    kernels = kernel if isinstance(kernel, list | tuple) else [as_kernel(kernel)] * len(datasets)
    if len(kernels) != len(datasets):
        raise ValueError(f"kernel lists {len(kernels)} kernels for {len(datasets)} correlators.")
    defaults = dict(reconstruct.__kwdefaults__ or {})
    if unknown := options.keys() - defaults.keys():
        raise TypeError(f"reconstruct_many() got an unexpected keyword argument {min(unknown)!r}")
    shared = defaults | options | {"omega": omega, "model": model, "seed": seed}
    jobs = list(zip(datasets, kernels, strict=True))
    results = run_members(partial(_attempt, shared), jobs, threads=threads, executor=executor)
    for index, result in enumerate(results):
        for text in result.warnings if isinstance(result, Spectrum) else [f"It failed: {result}"]:
            warnings.warn(f"Correlator {index}: {text}", FitWarning, stacklevel=2)
    return Series(results)


def _attempt(options: Mapping[str, Any], job: tuple[Correlator, Any]) -> Spectrum | Exception:
    try:
        return _reconstruct(*job, **options)
    except CancelledError:
        raise
    except Exception as error:
        return error


def _reconstruct(
    data: Correlator,
    kernel: Any,
    omega: ArrayLike | None,
    model: Any,
    optimizer: Any,
    seed: int,
    members: int | None,
    threads: int | None,
    executor: Executor | None,
    device: str,
    **knowledge: Any,
) -> Spectrum:
    call = {name: value for name, value in locals().items() if name != "data"}
    checked_data(data)
    kernel = as_kernel(kernel)
    if knowledge["symmetric"] and not kernel.two_sided:
        raise ValueError(f"symmetric=True needs a kernel with both signs of ω, not {kernel}.")
    grid = None if omega is None else checked_grid(omega, kernel)
    model = _named("model", model, MODELS)
    if not knowledge["positive"]:
        model = _signed(model, knowledge)
    optimizer = _named("optimizer", optimizer, OPTIMIZERS)
    if members is not None:
        members = as_count("members", members, most=MAX_MEMBERS)
        if grid is not None:
            as_count("members × points in omega", members * len(grid), most=_MAX_MEMBER_VALUES)
    seed = as_count("seed", seed, least=0)
    settings = Settings(seed, members, optimizer, thread_count(threads), executor, device)
    described = {
        "model": type(model).__name__ if type(model).__repr__ is object.__repr__ else repr(model)
    }
    if not isinstance(model, Model | Poles):
        described["optimizer"] = repr(optimizer)
    elif optimizer != GaussNewton() or device != "cpu":
        raise ValueError(
            f"{model} runs by its own Gauss-Newton on the CPU. Another optimizer or device needs "
            "the model 'list', 'nn' or 'p2p'."
        )
    if knowledge["examples"] is not None and not isinstance(model, Auto):
        raise ValueError(f"examples need the model 'auto'. Give {model} one as its default_model.")
    for name, value in knowledge.items():
        if value is not (reconstruct.__kwdefaults__ or {})[name] and name != "rescale_errors":
            described[name] = "given" if name in ("default_model", "examples") else str(value)
    with single_threaded_blas():
        if data.values.ndim > 1:
            if isinstance(model, Poles):
                raise ValueError("The model 'poles' takes no matrix; give it data.element(a, a).")
            if isinstance(model, Peaks):  # The joint fit has knots, which follow no lines.
                call["model"] = replace(model, discrete=False)
            scalar = partial(_reconstruct, **call.pop("knowledge"), **call)
            return reconstruct_matrix(data, kernel, grid, scalar, settings, knowledge)
        if data.errors is None and getattr(optimizer, "needs_errors", True):
            data = with_errors_from_scatter(data, kernel, grid)
        problem = prepare(data, kernel, grid, **knowledge)
        if isinstance(model, Poles):
            problem, posterior = model.solve(problem, settings)
        elif isinstance(model, Auto) and model.discrete is None and is_precise(problem):
            problem, posterior = contest(problem, settings, partial(_followed, model, settings))
        else:
            problem, posterior = _fitted(model, settings, problem)
        return assess(data, grid, problem, posterior, seed, described)


def _named(argument: str, choice: Any, known: Mapping[str, type]) -> Any:
    """The object that a name stands for; any other object as it is."""
    if isinstance(choice, type) or (isinstance(choice, str) and choice.lower() not in known):
        raise ValueError(f"{argument} must be one of {list(known)} or an object, not {choice!r}.")
    return known[choice.lower()]() if isinstance(choice, str) else choice


def _signed(model: Any, knowledge: Mapping[str, Any]) -> Any:
    """The model that stands for this one where ρ has either sign."""
    if not isinstance(model, Auto | MaxEnt) or knowledge["examples"] is not None:
        raise ValueError(
            "positive=False needs the model 'auto' or 'maxent', and takes no examples."
        )
    return Signed() if isinstance(model, Auto) else model


def _fitted(model: Any, settings: Settings, problem: Problem) -> tuple[Problem, Posterior]:
    """Fit, and fit again on a wider range while weight piles up at the end of a chosen one."""
    fit = model.fit if isinstance(model, Model) else partial(fit_representation, model)
    if problem.given is None:
        problem = problem.reaching(getattr(model, "reach", Problem.reach)(problem))
    posterior = fit(problem, settings)
    for _ in range(_WIDENINGS):
        if not problem.is_too_narrow_for(posterior.omega, posterior.curves[0]):
            break
        problem = problem.reaching(2 * problem.equations.high)
        posterior = fit(problem, settings)
    return problem, posterior


def _followed(model: Any, settings: Settings, problem: Problem) -> tuple[Problem, Posterior]:
    """`_fitted`, on a grid that resolves the answer."""
    problem, posterior = _fitted(model, settings, problem)
    return problem, followed(posterior, problem.table)
