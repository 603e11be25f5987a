import numpy as np
import pytest
from scipy.special import expit

from adsdl.engine import elementwise

WIDE = np.random.default_rng(0).uniform(-700, 700, 2000)


@pytest.mark.parametrize(
    ("function", "reference", "points"),
    [
        (elementwise.exp, np.exp, np.r_[WIDE, WIDE / 1000]),
        (elementwise.log, np.log, np.exp(np.r_[WIDE, WIDE / 1000])),
        (elementwise.log1p, np.log1p, np.exp(WIDE / 10)),
        (elementwise.sigmoid, expit, WIDE / 10),
        (elementwise.softplus, lambda x: np.logaddexp(0, x), np.r_[WIDE, WIDE / 100]),
    ],
)
def test_agrees_with_numpy_and_passes_nan(function, reference, points):
    np.testing.assert_allclose([function(x) for x in points], reference(points), rtol=1e-15)
    assert np.isnan(function(np.nan))


def test_tanh():
    points = WIDE / 100
    np.testing.assert_allclose([elementwise.tanh(x) for x in points], np.tanh(points), atol=5e-16)


@pytest.mark.parametrize("far", [800.0, 1e20, np.inf])
def test_limits(far):
    assert (elementwise.exp(-far), elementwise.exp(far)) == (0, np.inf)
    assert (elementwise.tanh(-far), elementwise.tanh(far)) == (-1, 1)
    assert (elementwise.softplus(-far), elementwise.softplus(far)) == (0, far)
