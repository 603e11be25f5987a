"""The mocks, and the paper's study on them."""

import re

import numpy as np
import pytest
from scipy.integrate import quad

from adsdl.papers import spectral as paper
from adsdl.spectral.mocks import TWO_PEAKS, breit_wigner, breit_wigner_mock


def test_breit_wigner_has_its_known_propagator():
    """Eq. (3) is the spectral function of A / ((p + Γ)² + M²)."""
    a, m, g, p = 0.8, 2.0, 0.5, 1.3
    value = quad(lambda w: breit_wigner(w, a, m, g) * w / (w**2 + p**2) / np.pi, 0, np.inf)[0]
    assert value == pytest.approx(a / ((p + g) ** 2 + m**2))


def test_noise_has_the_stated_size():
    exact = breit_wigner_mock(noise=0).data
    noisy = breit_wigner_mock(noise=1e-3, seed=4).data
    assert exact.errors is None
    np.testing.assert_allclose(noisy.errors, 1e-3 * exact.values * np.arange(1, 101))
    assert np.std((noisy.values - exact.values) / noisy.errors) == pytest.approx(1, abs=0.2)


def test_default_mock_is_the_authors(real_data):
    mock = breit_wigner_mock(TWO_PEAKS, 0)
    theirs = np.loadtxt(real_data / "two_peaks/D_exact.txt")
    # They sum with equal weights, so each end of the grid counts half a step more.
    ends = 0.02 * mock.kernel(mock.data.x[:, None], mock.omega[[0, -1]]) @ mock.rho[[0, -1]]
    np.testing.assert_allclose(mock.data.values + ends, theirs[:, 1], atol=2e-6)
    assert mock.error(np.loadtxt(real_data / "two_peaks/rho_true.txt")[:, 1]) < 1e-4


@pytest.mark.parametrize(
    ("name", "value"),
    [("peaks", [(1, 2)]), ("noise", -1), ("momenta", [0, 1]), ("omega", [2, 1, 3])],
)
def test_bad_mocks_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        breit_wigner_mock(**{name: value})


def test_study(tmp_path):
    text = paper.run_study(tmp_path / "new")
    assert len(list(tmp_path.glob("new/spectral_*.png"))) == 3
    rows = [line for line in text.splitlines() if re.match(r"  \w+ peaks?,", line)]
    errors = [list(map(float, re.findall(r" (\d\.\d{3})(?: |$)", row))) for row in rows]
    by_noise, (by_depth, by_schedule) = np.array(errors[:6]), errors[6:]
    assert (by_noise[2] < by_noise[0]).all() and (by_noise[5] < by_noise[3]).all()
    assert max(by_depth[1:]) < by_depth[0]
    assert by_schedule[0] < by_schedule[1]
