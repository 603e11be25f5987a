import numpy as np
import pytest

from adsdl import check_gradient


def test_passes_right_derivatives_and_catches_wrong_ones():
    point = [0.3, -2, 50]
    assert check_gradient(lambda p: (np.sin(p).sum(), np.cos(p)), point) < 1e-8
    assert check_gradient(lambda p: (np.sin(p), np.diag(np.cos(p))), point) < 1e-8
    assert check_gradient(lambda p: (np.sin(p).sum(), 1.001 * np.cos(p)), point) > 9e-4
    assert check_gradient(lambda p: (np.nan, p), point) == np.inf


def test_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="shape"):
        check_gradient(lambda p: (p.sum(), p[:1]), [1, 2])
