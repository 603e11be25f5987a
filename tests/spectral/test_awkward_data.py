"""Ordinary data that are hard before any model runs, and mistakes that a spectrum can absorb."""

import re
import warnings

import numpy as np
import pytest

import adsdl
from adsdl import Correlator, kernels, reconstruct
from tests.spectral.problems import FERMION, POINTS, gaussian, grid_for, l2_error, mock, two_bumps

pytestmark = pytest.mark.filterwarnings("error")
LAPLACE = kernels.Laplace()


def pull(peak, position):
    return abs(peak.position - position) / peak.position_error


def decay(t, exact, noise, seed=0):
    values = exact * np.random.default_rng(seed).normal(1, noise, len(t))
    return Correlator(t, values, noise * exact)


def test_ends_that_symmetry_fixes():
    def rho(omega):
        return (gaussian(omega, 1.2, 0.4) + gaussian(omega, -1.2, 0.4)) / 2

    exact = mock(rho=rho, noise=1e-14)
    samples = exact.values + np.random.default_rng(0).normal(0, 2e-3, (1500, len(exact)))
    samples[:, [0, -1]] = 0.5
    result = reconstruct(Correlator.from_samples(exact.x, samples), FERMION)
    assert [
        pull(peak, 1.2 * side) < 3 for peak, side in zip(result.peaks, (-1, 1), strict=True)
    ] == [1, 1]
    assert result.integral().value == pytest.approx(1, abs=1e-5) and "2 exact" in str(result)


@pytest.mark.parametrize(
    ("kernel", "energy", "first", "last"),
    [
        (LAPLACE, 2.5, 16, 24),
        (LAPLACE, 0.9, 60, 75),
        (LAPLACE, 6.0, 1, 100),
        (kernels.Laplace(96), 4.0, 1, 95),
        (kernels.BosonTime(64), 3.5, 12, 32),
    ],
)
def test_a_late_window_or_a_steep_decay(kernel, energy, first, last):
    t = np.arange(first, last + 1.0)
    result = reconstruct(decay(t, 0.2 * kernel(t, energy), 0.005), kernel)
    assert pull(result.peaks[0], energy) < 3 and result.peaks[0].position_error < 0.03
    assert result.chi2 < 1.7 * result.points and result.omega[0] == 0


def test_samples_whose_variance_underflows():
    t = np.arange(1.0, 40)
    samples = np.exp(-12 * t) * np.random.default_rng(1).normal(1, 0.05, (200, len(t)))
    assert pull(reconstruct(Correlator.from_samples(t, samples), LAPLACE).peaks[0], 12) < 3


@pytest.mark.parametrize("kernel", POINTS, ids=repr)
@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_extreme_units(kernel, unit):
    data = mock(kernel, lambda omega: gaussian(omega, 2.2, 0.45))
    is_time = hasattr(kernel, "extent")
    scaled = type(kernel)(kernel.extent / unit) if is_time and kernel.extent < np.inf else kernel
    x = data.x / unit if is_time else data.x * unit
    result = reconstruct(Correlator(x, data.values * 1e-100, data.errors * 1e-100), scaled)
    assert result.peaks[0].position / unit == pytest.approx(2.2, abs=0.15)
    assert result.chi2 < 1.6 * result.points and "nan" not in str(result)


def test_a_sharp_peak_at_zero_gets_its_points():
    x = (2 * np.arange(500) + 1) * np.pi / 600
    exact = 0.02 / (1j * x + 0.01j) + 0.5 / (1j * x - 1.5 + 0.4j) + 0.48 / (1j * x + 1.2 + 0.5j)
    noise = np.random.default_rng(0).normal(0, 1e-4, (2, 500))
    data = Correlator(x, exact + noise[0] + 1j * noise[1], 1e-4)
    result = reconstruct(data, kernels.FermionMatsubara())
    height = (2 + 0.5 * 0.4 / 2.41 + 0.48 * 0.5 / 1.69) / np.pi
    assert np.interp(0, result.omega, result.rho) == pytest.approx(height, rel=0.01)
    assert result.chi2 < 1.15 * result.points


def test_a_coarse_grid_is_named_and_the_peaks_are_right():
    t = np.arange(1, 30.0)
    data = decay(t, 0.3 * np.exp(-0.4321 * t) + 0.7 * np.exp(-0.9876 * t), 1e-6)
    with pytest.warns(adsdl.FitWarning, match="grid omega is too coarse"):
        result = reconstruct(data, LAPLACE, np.linspace(0, 3, 7))
    assert np.trapezoid(result.rho, result.omega) == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose([p.position for p in result.peaks], [0.4321, 0.9876], atol=1e-4)
    np.testing.assert_allclose([p.weight for p in result.peaks], [0.3, 0.7], atol=1e-4)


@pytest.mark.parametrize("model", ["auto", "maxent"])
@pytest.mark.parametrize("ends", [(-1.6, 5), (-5, 2.2), (-1, 1)])
def test_a_short_grid_is_named(model, ends):
    with pytest.warns(adsdl.FitWarning, match="grid.* is too short"):
        reconstruct(mock(), FERMION, np.linspace(*ends, 200), model)


@pytest.mark.parametrize(
    ("kernel", "given", "message"),
    [
        (FERMION, kernels.FermionTime(10.7), "Check beta"),
        (FERMION, kernels.FermionTime(20), "Check beta"),
        (kernels.BosonTime(5), kernels.BosonTime(6), r"They fit BosonTime\(beta=5.0\)"),
        (kernels.Laplace(period=8), LAPLACE, r"They fit Laplace\(period=8.0\)"),
    ],
)
def test_a_wrong_period_is_named(kernel, given, message):
    data = mock(kernel, two_bumps if kernel.two_sided else lambda w: gaussian(w, 2, 0.4))
    with pytest.warns(adsdl.FitWarning) as caught:
        reconstruct(data, given, model="maxent")
    assert re.search(message, str(caught[0].message))


@pytest.mark.parametrize(("low", "high"), [(0, 9.8), (0.5, 9.5), (0, 5), (0, 8), (1, 10)])
def test_part_of_the_times_is_no_mistake(low, high):
    assert not reconstruct(mock().select(low, high), FERMION, model="maxent").warnings


@pytest.mark.parametrize(
    ("kernel", "first", "step"),
    [
        (kernels.FermionMatsubara(), 1, 1),
        (kernels.FermionMatsubara(), 1, 2),
        (kernels.BosonMatsubara(), 0, 1),
    ],
)
def test_indices_in_place_of_frequencies(kernel, first, step):
    data = mock(kernel, lambda w: gaussian(w, 2, 0.4), 1e-2)
    with pytest.warns(adsdl.FitWarning) as caught:
        reconstruct(Correlator(first + step * np.arange(40), data.values, data.errors), kernel)
    assert "Matsubara indices" in str(caught[0].message)


@pytest.mark.parametrize("points", [[0], [-1], [17], [5, 60]])
@pytest.mark.parametrize("size", [0.02, 3, -3])
def test_wild_points_are_named_and_left_out(points, size):
    data = mock(x=np.linspace(0, 10, 101))
    data.values[points] += size
    with pytest.warns(adsdl.FitWarning, match="outlier") as caught:
        result = reconstruct(data, FERMION)
    assert len(caught) == len(points) and f"x = {data.x[points[0]]:g} is" in str(result)
    assert l2_error(result.rho, two_bumps(result.omega)) < 0.1


def test_an_imaginary_part_under_a_real_kernel_is_not_dropped_in_silence():
    data = mock()
    with pytest.warns(adsdl.FitWarning, match="imaginary parts are not zero"):
        reconstruct(
            Correlator(data.x, data.values * (1 + 0.1j), data.errors), FERMION, model="maxent"
        )


def test_sound_data_seldom_warn():
    warned = []
    for seed in range(140):
        rng, kernel = np.random.default_rng(seed), list(POINTS)[seed % len(POINTS)]
        centre, width = rng.uniform(1, 3), rng.uniform(0.1, 0.8)

        def rho(omega, centre=centre, width=width):
            return np.abs(np.tanh(omega)) / (1 + ((omega - centre) / width) ** 2)

        data = mock(kernel, rho, 10 ** rng.uniform(-5, -2), seed)
        omega = grid_for(kernel) if seed % 2 else None
        with warnings.catch_warnings(action="ignore", category=adsdl.FitWarning):
            warned += reconstruct(data, kernel, omega, "maxent").warnings
    assert len(warned) <= 2, warned


def test_a_subclass_may_measure_omega_in_its_own_unit():
    class Scaled(kernels.Laplace):
        def formula(self, x, omega):
            return super().formula(x, 10 * omega)

    t = np.arange(1.0, 40)
    result = reconstruct(decay(t, np.exp(-2 * t), 0.02), Scaled(), np.linspace(0, 2, 2001))
    assert pull(result.peaks[0], 0.2) < 3
