"""The noise of a mean from few, resampled or autocorrelated samples, judged by linear fits."""

import numpy as np
import pytest
from scipy.signal import lfilter

from adsdl import Correlator, kernels
from adsdl.spectral.data.autocorrelation import variance_factor
from adsdl.spectral.data.samples import Samples
from adsdl.spectral.problem.prepare import prepare

T = np.arange(1.0, 21)
EXACT = 0.3 * np.exp(-0.4 * T) + 0.7 * np.exp(-1.1 * T)
SLOPES = np.column_stack([T**k * np.exp(-energy * T) for energy in (0.4, 1.1) for k in (0, 1)])
ROOT = np.linalg.cholesky(0.8 ** np.abs(T[:, None] - T))


def history(rng, factor, *shape):
    """Unit noise with 2τ_int = `factor`."""
    memory = (factor - 1) / (factor + 1)
    white = rng.normal(size=(shape[0] + 400, *shape[1:]))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], white, axis=0)[400:]


def whitening_for(samples, kind="raw"):
    data = Correlator.from_samples(T, samples, kind)
    return data, prepare(data, kernels.Laplace(), np.linspace(0, 4, 9)).equations.whitening


def pulls(samples, kind):
    data, whiten = whitening_for(samples, kind)
    inverse = np.linalg.pinv(whiten(SLOPES))
    return inverse @ whiten(data.values - EXACT) / np.linalg.norm(inverse, axis=1)


def few(rng):
    return EXACT * (1 + 0.01 * rng.normal(size=(25, 20)) @ ROOT.T)


def slow_under_fast(rng):
    fast = 0.03 * rng.normal(size=(3000, 1)) + 0.003 * rng.normal(size=(3000, 20))
    return EXACT * (1 + fast - 2e-4 * T * history(rng, 30, 3000, 1))


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (few, "raw"),
        (lambda rng: few(rng)[rng.integers(25, size=(600, 25))].mean(axis=1), "bootstrap"),
        (slow_under_fast, "raw"),
        (lambda rng: EXACT * (1 + 0.01 * history(rng, 6, 800, 20) @ ROOT.T), "raw"),
    ],
    ids=["few", "bootstrap of few", "slow mode under fast noise", "all slow"],
)
def test_pulls_are_of_order_one(make, kind):
    found = [pulls(make(np.random.default_rng(seed)), kind) for seed in range(60)]
    assert (np.abs(np.sqrt(np.mean(np.square(found), axis=0)) - 1.02) < 0.3).all()


@pytest.mark.parametrize(("count", "points"), [(25, 20), (40, 100), (50, 25)])
def test_resamples_show_how_many_configurations_they_came_from(count, points):
    rng = np.random.default_rng(count)
    means = rng.normal(size=(count, points))[rng.integers(count, size=(1000, count))].mean(axis=1)
    assert len(Samples.of(means, "bootstrap").rows) == pytest.approx(count, rel=0.2)


def test_autocorrelation_agrees_with_the_gamma_method():
    import pyerrors

    samples = slow_under_fast(np.random.default_rng(0))
    mass = np.log(pyerrors.Obs([samples[:, 0]], ["e"]) / pyerrors.Obs([samples[:, -1]], ["e"]))
    mass.gamma_method(S=3)
    _, whitening = whitening_for(samples)
    gradient = (np.eye(20)[0] - np.eye(20)[-1]) / EXACT
    error = np.linalg.norm(gradient @ whitening.undo(np.eye(20)))
    assert error == pytest.approx(mass.dvalue, rel=0.25) and mass.e_tauint["e"] > 3
    assert "slow modes" in " ".join(whitening.notes)


@pytest.mark.parametrize("factor", [1, 3, 25])
def test_variance_factor_of_a_known_history(factor):
    found = variance_factor(history(np.random.default_rng(factor), factor, 20_000, 4))
    assert found == pytest.approx(factor, rel=0.12)


@pytest.mark.parametrize("count", [15, 40, 120])
def test_few_samples_still_give_chi2_near_the_number_of_points(count):
    rng = np.random.default_rng(count)
    root = np.linalg.cholesky(0.9 ** np.abs(np.subtract.outer(*[np.arange(40)] * 2)))
    chi2 = []
    for _ in range(20):
        data = Correlator.from_samples(np.arange(40), rng.normal(size=(count, 40)) @ root.T)
        chi2.append(
            np.mean(Samples.of(data.samples, "raw").whitening(data.errors)(data.values) ** 2)
        )
    assert 0.8 < np.mean(chi2) < 1.35
