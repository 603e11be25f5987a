"""List, NN and NN-P2P by Gauss-Newton, as a user calls them."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import adsdl
from adsdl import kernels
from adsdl.spectral.models.networks.models import NN, P2P
from adsdl.spectral.models.networks.optimizers import GaussNewton
from tests.spectral.network_reference import small_mock
from tests.spectral.problems import FERMION, POINTS, gaussian, grid_for, l2_error, mock, two_bumps

MODELS = ["list", "nn", "p2p"]
pytestmark = pytest.mark.filterwarnings("error::adsdl.FitWarning")


def bump(omega):
    return gaussian(omega, 2, 0.6) * omega**2 / 4


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kernel", POINTS, ids=repr)
def test_every_kernel_on_a_chosen_grid(model, kernel):
    fit = adsdl.reconstruct(mock(kernel, bump), kernel, model=model)
    assert fit.chi2 / fit.points < 1.3 and fit.rho.min() >= 0
    truth = bump(fit.omega)
    low, high = fit.band(0.95)
    assert np.mean(((low <= truth) & (truth <= high))[truth > 0.05]) > 0.8
    # Noise can sharpen or split the bump, so it is smeared, by half of its own width.
    blur = gaussian(fit.omega[:, None], fit.omega, 0.3)
    assert l2_error(fit.smeared(0.3).rho, np.trapezoid(blur * truth, fit.omega)) < 0.12


@pytest.mark.parametrize("model", MODELS)
def test_units_do_not_matter(model):
    data, omega = mock(), grid_for(FERMION)
    expected = adsdl.reconstruct(data, FERMION, omega, model, members=2).rho
    other = adsdl.Correlator(data.x / 1e3, 1e-12 * data.values, 1e-12 * data.errors)
    fit = adsdl.reconstruct(other, kernels.FermionTime(0.01), 1e3 * omega, model, members=2)
    assert l2_error(1e15 * fit.rho, expected) < 1e-3


@pytest.mark.parametrize("model", ["list", NN(16, 2), "p2p"], ids=str)
def test_bands_cover_the_truth_and_follow_the_noise(model):
    omega, covered, widths = grid_for(FERMION)[::2], [], []
    truth = two_bumps(omega)
    for seed, noise in enumerate([1e-3, 1e-4] * 3 + [1e-6]):
        fit = adsdl.reconstruct(mock(noise=noise, seed=seed), FERMION, omega, model, members=1)
        low, high = fit.band(0.95)
        covered.append(np.mean(((low <= truth) & (truth <= high))[truth > 0.02]))
        widths.append(fit.integral().error / noise)
    assert np.mean(covered) > 0.85
    assert max(widths) < 3 * min(widths)


@pytest.mark.parametrize(
    "model",
    [NN(8, 2), NN(16, 1), NN(16, 2, "tanh"), NN(16, 2, output="softplus"), P2P(8, 2), P2P(depth=2)],
    ids=repr,
)
def test_every_setting_has_an_effect(model):
    usual = NN(16, 2) if isinstance(model, NN) else P2P()
    fits = [adsdl.reconstruct(*small_mock()[:3], m, members=1) for m in (model, usual)]
    assert 1e-4 < l2_error(fits[0].rho, fits[1].rho) < 1


def test_running_out_of_steps_is_reported():
    with pytest.warns(adsdl.FitWarning, match="does not describe"):
        fit = adsdl.reconstruct(*small_mock()[:3], "list", optimizer=GaussNewton(max_steps=2))
    assert {(member.status, member.steps) for member in fit.members} == {("out of steps", 2)}


def test_threads_and_processes_give_the_same_answer():
    problem = (*small_mock()[:3], "nn")
    expected = adsdl.reconstruct(*problem, threads=1).draws
    np.testing.assert_array_equal(adsdl.reconstruct(*problem, threads=3).draws, expected)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_allclose(adsdl.reconstruct(*problem, executor=pool).draws, expected)


@pytest.mark.parametrize("model", MODELS)
def test_weight_stays_finite_where_the_data_are_blind(model):
    t = np.arange(6.0, 30)
    exact = np.exp(-0.5 * t) + 2 * np.exp(-1.1 * t)
    data = adsdl.Correlator(
        t, exact * np.random.default_rng(0).normal(1, 3e-3, len(t)), 3e-3 * exact
    )
    fit = adsdl.reconstruct(data, kernels.Laplace(), np.linspace(0, 8, 801), model, members=3)
    assert 1.5 < fit.integral().value < 10


@pytest.mark.parametrize("model", MODELS)
def test_the_authors_data(real_data, model):
    data = adsdl.Correlator(*np.loadtxt(real_data / "two_peaks/D_noisy.txt").T)
    omega, rho = np.loadtxt(real_data / "two_peaks/rho_true.txt").T
    fit = adsdl.reconstruct(data, kernels.KallenLehmann(), omega, model)
    assert fit.chi2 / fit.points < 1.3
    assert l2_error(fit.rho, rho) <= 0.28


@pytest.mark.parametrize("model", MODELS)
def test_srvo3(real_data, model):
    data = adsdl.Correlator(*np.loadtxt(real_data / "srvo3/srvo3_G_tau.dat").T)
    fit = adsdl.reconstruct(data, kernels.FermionTime(37.5), model=model)
    assert fit.integral().value == pytest.approx(1, abs=0.01)
    assert [peak.position for peak in fit.peaks] == pytest.approx([-2.06, 0.41, 2.47], abs=0.3)
