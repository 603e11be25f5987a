import numpy as np
import pytest
from scipy.special import ndtr

from adsdl.spectral.results.curve import Curve
from adsdl.spectral.results.peaks import find_peaks
from tests.spectral.problems import gaussian

OMEGA = 8 * np.sinh(np.linspace(-1, 1, 601)) / np.sinh(1)
FACTORS = 1 + 0.1 * np.random.default_rng(0).normal(size=(2000, 1))
CURVE = Curve(OMEGA, gaussian(OMEGA, 1, 0.4), FACTORS * gaussian(OMEGA, 1, 0.4))


def test_bands_and_integrals_carry_the_spread_of_the_draws():
    low, high = CURVE.band(0.95)
    np.testing.assert_allclose((high - low)[300:380], 2 * 0.196 * CURVE.rho[300:380], rtol=0.05)
    second = CURVE.integral(lambda omega: omega**2)
    assert second.value == pytest.approx(1.16, rel=1e-4)
    assert second.error == pytest.approx(0.116, rel=0.05)
    with pytest.raises(ValueError, match="probability"):
        CURVE.band(68)


def test_an_integral_takes_the_limit_at_zero():
    omega = np.linspace(0, 20, 2001)
    rho = omega * np.exp(-omega)
    assert Curve(omega, rho, rho[None]).integral(lambda w: 1 / w).value == pytest.approx(
        1, rel=1e-3
    )


@pytest.mark.parametrize("width", [0.003, 0.05, 0.3, 30])
def test_smearing_adds_variances(width):
    expected = gaussian(OMEGA, 1, np.hypot(0.4, width))
    np.testing.assert_allclose(CURVE.smeared(width).rho, expected, atol=1e-3 * expected.max())


def test_smearing_loses_what_falls_off_the_grid():
    flat = Curve(OMEGA, np.ones(601), np.ones((1, 601))).smeared(1)
    np.testing.assert_allclose(flat.rho, ndtr(8 - OMEGA) - ndtr(-8 - OMEGA), atol=1e-4)


def test_only_peaks_that_nearly_every_draw_has_are_listed():
    rng = np.random.default_rng(1)
    sure = gaussian(OMEGA, rng.normal(2, 0.03, (400, 1)), 0.3)
    doubtful = 0.5 * gaussian(OMEGA, -3, 0.3) * (rng.random((400, 1)) < 0.7)
    (peak,) = find_peaks(Curve(OMEGA, (sure + doubtful).mean(axis=0), sure + doubtful))
    assert peak.position == pytest.approx(2, abs=0.005)
    assert peak.position_error == pytest.approx(0.03, rel=0.15)
    assert peak.weight == pytest.approx(1, rel=1e-3)
    assert peak.width == pytest.approx(0.3 * 2.355, rel=0.01)
