import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import chi2

from adsdl import Correlator, FitWarning, bounds, kernels

LAPLACE, T = kernels.Laplace(), np.arange(1.0, 21)
LINES, WEIGHTS = np.array([0.4, 0.9, 1.0, 2.2]), np.array([0.3, 0.2, 0.5, 1.0])


def smearing(centre, width=0.3):
    return lambda omega: np.exp(-0.5 * ((omega - centre) / width) ** 2)


def noisy(kernel, x, noise=1e-3, seed=0, lines=LINES):
    exact, rng = kernel(x[:, None], lines) @ WEIGHTS, np.random.default_rng(seed)
    scatter = rng.normal(size=len(x)) + np.iscomplexobj(exact) * 1j * rng.normal(size=len(x))
    scatter = scatter if np.iscomplexobj(exact) else scatter.real
    return Correlator(x, exact + noise * np.abs(exact) * scatter, noise * np.abs(exact))


@pytest.mark.parametrize(
    ("kernel", "x", "lines"),
    [
        (LAPLACE, T, LINES),
        (kernels.BosonTime(10), np.linspace(0, 5, 20), LINES),
        (kernels.FermionMatsubara(), (2 * T - 1) * np.pi / 10, LINES - 1),
    ],
)
@pytest.mark.parametrize("noise", [1e-2, 1e-6])
def test_the_truth_is_held(kernel, x, lines, noise):
    functions = [smearing(0.3), smearing(1), lambda omega: 1.0 * (np.abs(omega) < 0.7)]
    truths = np.array([f(lines) @ WEIGHTS for f in functions])
    held = []
    for seed in range(6):
        low, high = bounds(noisy(kernel, x, noise, seed, lines), kernel, functions, 0.9)
        held.append(((low <= truths) & (truths <= high)).all())
        assert (high - low < (3 if noise > 1e-3 else 0.3)).all()
    assert sum(held) >= 5


def test_against_a_general_optimiser():
    t, omega, f = T[:3], np.linspace(0.2, 3, 141), smearing(1, 0.5)
    data = noisy(LAPLACE, t, 0.02)
    matrix, target = LAPLACE(t[:, None], omega) / data.errors[:, None], data.values / data.errors
    room = {"type": "ineq", "fun": lambda w: chi2.ppf(0.95, 3) - np.sum((matrix @ w - target) ** 2)}
    options = {
        "bounds": [(0, None)] * 141,
        "constraints": room,
        "options": {"maxiter": 2000, "ftol": 1e-10},
    }
    expected = [
        s * minimize(lambda w, s=s: s * f(omega) @ w, np.full(141, 0.03), **options).fun
        for s in (1, -1)
    ]
    assert bounds(data, LAPLACE, f, support=(0.2, 3)) == pytest.approx(expected, rel=5e-3)


def test_what_the_data_cannot_bound_is_infinite():
    data = noisy(LAPLACE, T)
    low, high = bounds(data, LAPLACE, [lambda w: 1, lambda w: -w, lambda w: np.exp(-w * 2) / w])
    assert np.isinf([high[0], low[1], high[2]]).all() and 1 < low[0] < WEIGHTS.sum()
    assert np.isfinite(bounds(data, LAPLACE, lambda w: np.exp(-w * 2) / w, omega_min=0.2)).all()
    assert bounds(data, LAPLACE, lambda w: 1, norm=2) == pytest.approx((2, 2), rel=1e-3)
    assert bounds(data, LAPLACE, smearing(0.1, 0.01))[0] == pytest.approx(0, abs=1e-12)


def test_a_narrow_function_is_not_missed():
    low, high = bounds(noisy(LAPLACE, T), LAPLACE, smearing(2.2, 3e-4))
    assert low < 1e-9 and high > 1


def test_a_misfit_warns_and_bad_input_is_named():
    data = noisy(LAPLACE, T)
    with pytest.warns(FitWarning, match="No positive spectrum"):
        bounds(Correlator(T, data.values * (1 + 0.2 * np.sin(T)), data.errors), LAPLACE, np.exp)
    for arguments, text in [
        ((LAPLACE, 1), "function"),
        ((LAPLACE, np.exp, 95), "level"),
        ((lambda x, w: x, np.exp), "support"),
    ]:
        with pytest.raises(ValueError, match=text):
            bounds(data, *arguments)
