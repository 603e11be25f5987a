import numpy as np

from adsdl.engine.adam import adam_step, geometric_schedule


def test_follows_the_published_algorithm():
    rng = np.random.default_rng(0)
    parameters = rng.normal(size=37)
    expected, m, v = parameters.copy(), 0.0, 0.0
    mean, square = np.zeros((2, 37))
    for t in range(1, 200):
        gradient = rng.normal(size=37) * 10.0 ** rng.integers(-10, 2, 37)
        adam_step(parameters, gradient, mean, square, t, 0.01, 1e-9)
        gradient = gradient + 1e-9 * expected
        m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2
        expected -= 0.01 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(parameters, expected, atol=1e-12)


def test_schedule_is_geometric():
    values = [geometric_schedule(0.3, 0.003, step, 7) for step in range(7)]
    np.testing.assert_allclose(values, np.geomspace(0.3, 0.003, 7))
