"""Smeared densities of mock towers: `bounds` beside lsdensities and `reconstruct`'s own band."""

import contextlib
import io
import itertools
import tempfile
import time

import numpy as np

import adsdl
from bench.accuracy.tables import print_table
from bench.lattice.mocks import mock

COUNT, WITH_PEER = 60, 6
RISES = np.array([0.0, 0.4, 0.8])  # of the centres above the ground state
WIDTH = 0.25


def gaussian(centre):
    return lambda omega: np.exp(-0.5 * ((omega - centre) / WIDTH) ** 2) / WIDTH / np.sqrt(2 * np.pi)


def by_bounds(case, centres):
    return adsdl.bounds(case.data, adsdl.kernels.Laplace(case.period), list(map(gaussian, centres)))


def by_band(case, centres):
    spectrum = adsdl.reconstruct(case.data, adsdl.kernels.Laplace(case.period), threads=1)
    values, errors = np.transpose([spectrum.integral(gaussian(centre)) for centre in centres])
    return values - 1.96 * errors, values + 1.96 * errors


def by_lsdensities(case, centres):
    """Hansen, Lupo and Tantalo's method: 1.96 times its statistical and systematic error."""
    from lsdensities.InverseProblemWrapper import AlgorithmParameters, InverseProblemWrapper
    from lsdensities.utils.rhoUtils import Inputs, MatrixBundle, Obs, init_precision

    rng, samples = np.random.default_rng(0), case.samples[:, :, 0, 0]
    resamples = samples[rng.integers(len(samples), size=(200, len(samples)))].mean(axis=1)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        init_precision(60)
        inputs = Inputs()
        vars(inputs).update(
            time_extent=int(case.period or len(case.t) + 1),
            periodicity="COSH" if case.period else "EXP",
            num_boot=len(resamples),
            sigma=WIDTH,
            A0cut=0.1,
            emin=centres[0],
            emax=centres[-1],
            logpath=folder,
            plotpath=folder,
        )
        inputs.assign_values()
        correlator = Obs(len(case.t) + 1, inputs.tmax, len(resamples), is_resampled=True)
        correlator.sample = np.column_stack([resamples[:, 0], resamples])  # t = 0 is not used.
        correlator.evaluate()
        correlator.evaluate_covmatrix()
        correlator.fill_mp_sample()
        bundle = MatrixBundle(correlator.mpcov, correlator.mpcentral[0] ** 2)
        scan = AlgorithmParameters(
            lambdaMax=1e4, lambdaStep=2.5e3, lambdaMin=1e-4, comparisonRatio=0.4
        )
        solver = InverseProblemWrapper(inputs, scan, bundle, correlator, centres)
        solver.prepareHLT()
        solver.run(savePlots=False)
    errors = 1.96 * solver.rho_quadrature_err_HLT
    return solver.rhoResultHLT - errors, solver.rhoResultHLT + errors


def report(first_seed):
    """On the mocks that start at t = 1, as lsdensities needs."""
    cases = (case for case in map(mock, itertools.count(first_seed)) if case.t[0] == 1)
    methods = {"`bounds`": by_bounds, "`reconstruct`": by_band, "lsdensities": by_lsdensities}
    found = {name: [] for name in methods}
    for index, case in enumerate(itertools.islice(cases, COUNT)):
        centres = case.energies[0] + RISES
        truth = np.array([gaussian(c)(case.energies) @ case.overlaps[:, 0] ** 2 for c in centres])
        for name, method in list(methods.items())[: 2 + (index < WITH_PEER)]:
            start = time.process_time()
            low, high = method(case, centres)
            seconds = np.full(len(truth), time.process_time() - start)
            found[name].append(
                [(low <= truth) & (truth <= high), (high - low) / truth / 2, seconds]
            )
    rows = []
    for name, own in found.items():
        for count in sorted({WITH_PEER, len(own)}):
            held, widths, seconds = np.moveaxis(own[:count], 1, 0)
            cells = [f"{width:.1%}" for width in np.median(widths, axis=0)]
            rows.append([name, count, f"{held.mean():.0%}", *cells, f"{np.median(seconds):.2g} s"])
    print_table(
        ["95% interval of", "Mocks", "Holds", *(f"± at E₀ + {r:g}" for r in RISES), "Time"], rows
    )
