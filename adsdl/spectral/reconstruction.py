"""`reconstruct` and `reconstruct_many`: a correlator in, a spectrum out."""

import importlib
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adsdl.engine.arrays import as_count, as_positive
from adsdl.engine.blas import single_threaded_blas
from adsdl.engine.ensemble import MAX_MEMBERS, run_members, thread_count
from adsdl.engine.warnings import FitWarning
from adsdl.spectral.correlator import Correlator
from adsdl.spectral.grid import checked_grid, piles_up
from adsdl.spectral.inversion import Inversion, Model, Posterior, Settings
from adsdl.spectral.kernels import Kernel, as_kernel
from adsdl.spectral.preparation import Prepared, prepare, with_reach
from adsdl.spectral.scatter import is_misfit
from adsdl.spectral.spectrum import Spectrum

MODELS = {
    "auto": "auto.Auto",
    "peaks": "auto.Peaks",
    "maxent": "maxent.MaxEnt",
    "list": "networks.List",
    "nn": "networks.NN",
    "p2p": "networks.P2P",
}
OPTIMIZERS = {"gauss-newton": "optimizers.GaussNewton", "adam": "optimizers.Adam"}

_WIDENINGS = 3
_NOMINAL_NOISE = 1e-4  # stands in for missing errors while the grid and the scales are chosen


def reconstruct(
    data: Correlator,
    kernel: Any,
    omega: ArrayLike | None = None,
    model: Any = "auto",
    seed: int = 0,
    *,
    optimizer: Any = "gauss-newton",
    norm: float | tuple[float, float] | None = None,
    moments: Mapping[int, float | tuple[float, float]] | None = None,
    omega_min: float | None = None,
    default_model: Any = None,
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
        The correlator, with errors or a covariance.
    kernel
        One of `adsdl.kernels`, or any function `K(x, omega)`.
    omega
        An increasing grid, which is the whole support of ρ. By default it is chosen from the data.
    model
        "auto", "peaks", "maxent", "list", "nn", "p2p", or a model object with other settings.
    seed
        The same seed gives the same result on any number of threads, and on any executor.
    optimizer
        "gauss-newton", "adam" (for "list", "nn" and "p2p"), or an object with other settings.
    norm, moments
        A known ∫ρ dω, and known ∫ωⁿρ dω by power n. Each is a value or (value, error).
    omega_min
        A frequency below which ρ is zero.
    default_model
        The expected shape of ρ, such as `lambda omega: omega**2`, or its values on `omega`.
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
) -> list[Spectrum | Exception]:
    """`reconstruct` for each correlator, spread over threads or an executor.

    `kernel` is one for all, or a list with one each. A fit that fails leaves its exception in its
    place in the list and gives a FitWarning; the others are kept.
    """
    datasets = list(correlators)
    kernels = kernel if isinstance(kernel, Sequence) else [kernel] * len(datasets)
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
    return results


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
    if not isinstance(data, Correlator):
        raise ValueError(f"data must be an adsdl.Correlator, not a {type(data).__name__}.")
    kernel = as_kernel(kernel)
    grid = None if omega is None else checked_grid(omega, kernel)
    model = _named("model", model, MODELS)
    optimizer = _named("optimizer", optimizer, OPTIMIZERS)
    if members is not None:
        members = as_count("members", members, most=MAX_MEMBERS)
    seed = as_count("seed", seed, least=0)
    settings = Settings(seed, members, optimizer, thread_count(threads), executor, device)
    described = {"model": repr(model)}
    if not isinstance(model, Model):
        described["optimizer"] = repr(optimizer)
    elif type(optimizer).__name__ != "GaussNewton" or device != "cpu":
        raise ValueError(
            f"{model} runs by Gauss-Newton on the CPU. Another optimizer or device needs the model "
            "'list', 'nn' or 'p2p'."
        )
    for name in ("norm", "moments", "omega_min", "default_model"):
        if knowledge[name] is not None:
            described[name] = "given" if name == "default_model" else str(knowledge[name])
    if (norm := knowledge.pop("norm")) is not None:
        if 0 in (knowledge["moments"] or {}):
            raise ValueError("norm and moments[0] are the same thing; give only one.")
        knowledge["moments"] = {0: norm, **(knowledge["moments"] or {})}

    weighted = data
    if data.errors is None:
        if getattr(optimizer, "needs_errors", True):
            raise ValueError(
                "data has no errors. State a noise level, as in Correlator(x, values, errors=1e-4), "
                "or use the paper's loss with model='nn', optimizer='adam'."
            )
        weighted = replace(
            data,
            errors=_NOMINAL_NOISE * as_positive("the largest value", np.abs(data.values).max()),
        )

    with single_threaded_blas():
        prepared = prepare(weighted, kernel, grid, **knowledge)
        posterior = _fit(model, prepared.inversion, settings)
        for _ in range(_WIDENINGS if grid is None else 0):
            inversion = prepared.inversion
            if not piles_up(inversion.table, inversion.omega, posterior.rho, kernel.two_sided and knowledge["omega_min"] is None
            ):
                break
            wider = with_reach(inversion, 2 * inversion.omega[-1], knowledge["omega_min"])
            prepared = replace(prepared, inversion=wider)
            posterior = _fit(model, wider, settings)
        return _assembled(data, kernel, grid, prepared, posterior, seed, described)


def _named(argument: str, choice: Any, known: Mapping[str, str]) -> Any:
    """The object that a name stands for. Only its own module is imported."""
    if isinstance(choice, type) or (isinstance(choice, str) and choice.lower() not in known):
        raise ValueError(f"{argument} must be one of {list(known)} or an object, not {choice!r}.")
    if not isinstance(choice, str):
        return choice
    module, name = known[choice.lower()].split(".")
    return getattr(importlib.import_module(f"adsdl.spectral.{module}"), name)()


def _fit(model: Any, inversion: Inversion, settings: Settings) -> Posterior:
    if isinstance(model, Model):
        return model.fit(inversion, settings)
    from adsdl.spectral.representation_fit import fit_representation

    return fit_representation(model, inversion, settings)


def _assembled(
    data: Correlator,
    kernel: Kernel,
    grid: Any,
    prepared: Prepared,
    posterior: Posterior,
    seed: int,
    described: Mapping[str, str],
) -> Spectrum:
    inversion = prepared.inversion
    equations = inversion.equations
    whitened = inversion.table.basis @ posterior.fitted
    misses = equations.target - whitened
    residuals = prepared.sign * prepared.misfit * misses[: equations.points]
    fitted = prepared.sign * equations.whitening.undo(whitened[: equations.points])
    if equations.is_complex:
        fitted = fitted[: len(data)] + 1j * fitted[len(data) :]
    if data.errors is None:
        residuals = np.full_like(residuals, np.nan)

    notes = [*data.notes, *(prepared.notes if data.errors is not None else ()), *posterior.notes]
    problems = []
    per_point = float(np.mean(residuals**2))
    if prepared.misfit > 1 and data.errors is not None:
        problems.append(
            f"No positive spectrum fits these data: the best has χ²/N = {prepared.misfit**2:.3g}. "
            "Check the kernel, the units and range of x, the range of omega and any stated moments. "
            f"The bands assume errors {prepared.misfit:.3g} times larger."
        )
    elif is_misfit(per_point * equations.points, equations.points):
        problems.append(
            f"This fit does not describe the data (χ²/N = {per_point:.3g}), though a positive "
            "spectrum can. Try another model or a finer grid."
        )
    elif per_point < 0.1 and equations.points >= 20:
        notes.append(
            "The errors look too large, but the residuals are not plain scatter, so the errors were kept."
        )
    for power, miss in zip(equations.moments, misses[equations.points :], strict=True):
        if abs(miss) > 5:
            problems.append(f"The fit misses the stated moment {power} by {abs(miss):.3g} errors.")
    if failed := [member for member in posterior.members if member.status == "not finite"]:
        notes.append(
            f"{len(failed)} of {len(posterior.members)} members met a NaN and were left out."
        )
    if grid is None and piles_up(inversion.table, inversion.omega, posterior.rho, kernel.two_sided):
        notes.append(
            "ρ is still large at the end of the chosen grid; the data do not fix it there."
        )

    omega = inversion.omega if grid is None else grid
    below = len(omega) - len(inversion.omega)  # points under omega_min
    curves = np.pad(np.vstack([posterior.rho, posterior.draws]), ((0, 0), (below, 0)))
    if below:  # The ramp up to the first point must add no weight.
        curves[:, below] *= (omega[below + 1] - omega[below]) / (omega[below + 1] - omega[below - 1])
    return Spectrum(
        omega=omega,
        rho=curves[0],
        draws=curves[1:],
        data=data,
        kernel=kernel,
        fitted=fitted,
        residuals=residuals,
        error_scale=prepared.error_scale,
        members=posterior.members,
        seed=seed,
        settings=described,
        notes=tuple(notes),
        warnings=tuple(problems),
    )
