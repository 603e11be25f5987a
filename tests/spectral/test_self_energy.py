"""Constants, the real axis, symmetry, the further kernels, signed spectra and series."""

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.integrate import quad
from scipy.special import eval_legendre, wofz

import adsdl
from adsdl import Correlator, FitWarning, kernels, reconstruct
from adsdl.engine.quadrature import hilbert_transform
from tests.spectral.problems import l2_error

pytestmark = pytest.mark.filterwarnings("error")
FERMION, X = kernels.FermionMatsubara(), (2 * np.arange(120) + 1) * np.pi / 30
W = np.linspace(-9, 9, 3600)
PEAKS = [(1.2, -1.8, 0.6), (0.9, 1.5, 0.5)]


def density(omega, peaks=PEAKS):
    return sum(
        w * np.exp(-0.5 * ((omega - c) / s) ** 2) / s / np.sqrt(2 * np.pi) for w, c, s in peaks
    )


def causal(z, peaks=PEAKS):
    """∫ ρ / (z − ω) dω of those Gaussians."""
    return sum(-1j * w * np.sqrt(np.pi / 2) / s * wofz((z - c) / s / 2**0.5) for w, c, s in peaks)


def noisy(x, exact, error=1e-4, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(0, error, (2, len(x)))
    return Correlator(x, exact + (real + 1j * imaginary if np.iscomplexobj(exact) else real), error)


def transformed(kernel, x, rho, omega=W):
    return np.trapezoid(kernel(x[:, None], omega) * rho, omega)


def assert_holds(spectrum, truth, most_error):
    rho, (low, high) = truth(spectrum.omega), spectrum.band(0.95)
    assert l2_error(spectrum.rho, rho) < most_error and spectrum.chi2 < 1.4 * spectrum.points
    assert np.mean(((low <= rho) & (rho <= high))[np.abs(rho) > 0.05 * rho.max()]) > 0.75


def test_a_constant_changes_only_the_offset():
    fits = [reconstruct(noisy(X, causal(1j * X) + c), FERMION) for c in (0.003, 0.03, -3)]
    for fit, constant in zip(fits, (0.003, 0.03, -3), strict=True):
        assert fit.offset - constant == pytest.approx(fits[0].offset - 0.003, abs=1e-9)
        assert abs(fit.offset - constant) < 3 * fit.offset_error < 1e-4 and "constant" in str(fit)
        np.testing.assert_allclose(fit.rho, fits[0].rho, atol=1e-9)
    assert_holds(fits[0], density, 0.1)
    plain = reconstruct(noisy(X, causal(1j * X)), FERMION)
    assert plain.offset == plain.offset_error == 0 and "constant" not in str(plain)
    assert reconstruct(plain.data, FERMION, constant=True).offset_error > 0


def test_pulls_of_the_constant_and_of_z():
    slope = (causal(1e-4) - causal(-1e-4)).real / 2e-4
    fits = [
        reconstruct(noisy(X, causal(1j * X) + 2, seed=s), FERMION, members=60) for s in range(16)
    ]
    assert 0.6 < np.std([(fit.offset - 2) / fit.offset_error for fit in fits]) < 1.5
    values, errors = np.transpose([fit.quasiparticle_weight() for fit in fits])
    assert np.mean(((values - 1 / (1 - slope)) / errors) ** 2) < 2 and errors.max() < 0.02


@pytest.mark.parametrize(
    "options", [{"model": "maxent"}, {"omega": np.linspace(-6, 6, 301)}, {"positive": False}]
)
def test_a_constant_with_other_options(options):
    fit = reconstruct(noisy(X, causal(1j * X) + 0.02), FERMION, **options)
    assert abs(fit.offset - 0.02) < 4 * fit.offset_error < 4e-4 and fit.chi2 < 1.4 * fit.points


def test_a_constant_beside_a_symmetric_spectrum_and_a_bosonic_one():
    even = [(1, -1.5, 0.5), (1, 1.5, 0.5)]
    fit = reconstruct(
        Correlator(X, 1j * noisy(X, causal(1j * X, even).imag).values + 2, 1e-4), FERMION
    )
    assert fit.offset == 2 and fit.chi2 < 1.4 * fit.points
    boson, x, half = kernels.BosonMatsubara(), X - X[0], W[W > 0]
    exact = transformed(boson, x, density(half, PEAKS[1:]) - density(-half, PEAKS[1:]), half)
    fit = reconstruct(noisy(x, exact - 5), boson)
    assert abs(fit.offset + 5) < 4 * fit.offset_error < 1e-3
    expected = 5 + causal(0.7 + 0.3j, PEAKS[1:]) - causal(0.7 + 0.3j, [(0.9, -1.5, 0.5)])
    assert fit.retarded(0.7, 0.3).values[0] == pytest.approx(expected, abs=0.01)


def test_the_hilbert_transform_on_an_uneven_grid_beside_a_narrow_peak():
    peaks, grid = [(1, 0.3, 1e-4), (2, -1, 0.7)], 0.3 + 1e-5 * np.sinh(np.linspace(-14, 14, 6001))
    z = np.append(grid[::40], [1e6, 0.3001, 0.5 + 0.2j]) + 0j
    found = hilbert_transform(grid, density(grid, peaks)[None], z)[0]
    np.testing.assert_allclose(found, causal(z, peaks), rtol=2e-4)


def test_the_real_axis_has_honest_errors(tmp_path):
    fit = reconstruct(noisy(X, causal(1j * X) + 1), FERMION)
    np.testing.assert_allclose(fit.retarded().values.imag, -np.pi * fit.rho, atol=1e-4)
    real = fit.retarded(np.linspace(-3, 3, 61), broadening=0.1)
    misses = real.values - 1 - causal(real.omega + 0.1j)
    assert np.mean(np.abs(misses.real) < 2 * real.errors.real) > 0.85 and np.abs(misses).max() < 0.2
    real.save(tmp_path / "real.npz")
    assert adsdl.load(tmp_path / "real.npz").plot().lines and "imag_error" in real.to_table()
    pyplot.close("all")
    with pytest.raises(ValueError, match="broadening"):
        fit.retarded(broadening=-1)


@pytest.mark.parametrize("kernel", [FERMION, kernels.FermionTime(30)], ids=repr)
def test_symmetry_is_kept_and_checked(kernel):
    x, even = X if kernel is FERMION else np.linspace(0, 30, 81), [(1, -1.5, 0.5), (1, 1.5, 0.5)]
    fit = reconstruct(noisy(x, transformed(kernel, x, density(W, even))), kernel, symmetric=True)
    np.testing.assert_allclose(fit.draws, fit.draws[:, ::-1], atol=1e-3)
    assert_holds(fit, lambda omega: density(omega, even), 0.1)
    with pytest.warns(FitWarning, match="without symmetric=True"):
        reconstruct(
            noisy(x, transformed(kernel, x, density(W))), kernel, model="maxent", symmetric=True
        )


def test_legendre_coefficients_are_those_of_the_time_kernel():
    time, kernel = kernels.FermionTime(12), kernels.FermionLegendre(12)
    for order, omega in [(0, 0.0), (1, 0.4), (4, -1.3), (7, -0.9), (12, 40.0)]:
        integral = quad(
            lambda t, n=order, w=omega: eval_legendre(n, t / 6 - 1) * time(t, w),
            0,
            12,
            points=[0.1],
        )
        assert kernel(order, omega) == pytest.approx((2 * order + 1) ** 0.5 * integral[0], abs=1e-9)
    orders = np.arange(30.0)
    assert_holds(
        reconstruct(noisy(orders, -transformed(kernel, orders, density(W))), kernel), density, 0.1
    )
    with pytest.raises(ValueError, match="orders"):
        reconstruct(Correlator(X, X, 1.0), kernel)


def test_bosonic_kernels_over_both_signs():
    time, frequency, nu = (
        kernels.TwoSidedBosonTime(8),
        kernels.TwoSidedBosonMatsubara(),
        np.arange(60) * np.pi / 4,
    )
    tau = np.linspace(0, 8, 4001)
    for omega in (-1.5, 0.0, 2.0):
        fourier = np.trapezoid(np.exp(1j * nu[:3, None] * tau) * time(tau, omega), tau)
        np.testing.assert_allclose(fourier, frequency(nu[:3], omega), atol=1e-5)
    for kernel, x in ((time, tau[::50]), (frequency, nu)):
        fit = reconstruct(noisy(x, transformed(kernel, x, density(W))), kernel)
        assert_holds(fit, density, 0.15)
    assert -fit.retarded(0.0).values[0].real == pytest.approx(fit.data.values[0].real, abs=1e-3)
    with pytest.warns(FitWarning, match="TwoSidedBosonMatsubara"):
        reconstruct(fit.data, kernels.BosonMatsubara(), model="maxent")


@pytest.mark.parametrize("model", ["auto", "maxent"])
def test_a_signed_spectrum(model):
    peaks = [(-0.6, -1.0, 0.4), (0.9, 1.2, 0.5)]
    data = noisy(X, causal(1j * X, peaks))
    fit = reconstruct(data, FERMION, model=model, positive=False)
    assert_holds(fit, lambda omega: density(omega, peaks), 0.25)
    assert fit.band()[1].min() < 0 and fit.smeared(0.2).band()[1].min() < 0 and fit.offset == 0
    assert [p.weight for p in fit.peaks if abs(p.weight) > 0.3] == pytest.approx(
        [-0.6, 0.9], abs=0.2
    )
    with pytest.warns(FitWarning, match="positive=False"):
        reconstruct(data, FERMION, model="maxent")


def test_a_series_has_one_grid_and_a_map(tmp_path):
    centres = [-1.0, 0.2, 1.4]
    batch = [noisy(X, causal(1j * X, [(1, centre, 0.3)])) for centre in centres]
    with pytest.warns(FitWarning, match="It failed"):
        series = adsdl.reconstruct_many([*batch, Correlator(X, 0 * X, 1.0)], FERMION, members=40)
    assert series.rho.shape == series.band()[0].shape == (4, len(series.omega))
    np.testing.assert_allclose(
        np.trapezoid(series.rho[:3] * series.omega, series.omega), centres, atol=0.01
    )
    assert np.isnan(series.rho[3]).all() and series.plot(at=[0, 1, 2, 3], label="k").collections
    pyplot.close("all")
    series.save(tmp_path / "series.npz")
    again = adsdl.load(tmp_path / "series.npz")
    np.testing.assert_array_equal(again.rho, series.rho)
    assert "all zero" in str(again[3])


@pytest.mark.parametrize("error", [1e-10, None])
def test_a_precise_self_energy_with_its_constant(error):
    exact = 2.5 + 1.2 / (1j * X + 1.5 + 0.4j) + 0.7 / (1j * X - 1 + 0.3j)
    fit = reconstruct(Correlator(X, noisy(X, exact, 1e-10).values, error), FERMION)
    assert abs(fit.offset - 2.5) < 4 * fit.offset_error < 1e-5
    expected = 2.5 + 1.2 / (2 + 0.4j) + 0.7 / (-0.5 + 0.3j)
    assert fit.retarded(0.5).values[0] == pytest.approx(expected, abs=1e-3)
    assert np.ptp(fit.plot().get_xlim()) < 100 and np.ptp(fit.retarded().plot().get_xlim()) < 100
    pyplot.close("all")
