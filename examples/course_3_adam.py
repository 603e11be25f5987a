"""Chapter 3: Adam in NumPy and in the library, and the valley that it cannot follow."""

import numpy as np

from adsdl.engine.adam import adam_step

curvature = np.array([1.0, 1e-4])  # L = ½ Σ curvature × θ²: a narrow valley


def adam(theta, steps, rate, decay):
    m = v = 0.0
    for t in range(1, steps + 1):
        g = curvature * theta + decay * theta
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        theta = theta - rate * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
    return theta


assert np.allclose(adam(np.ones(2), 1, 0.01, 0.0), 0.99)
assert np.abs(adam(np.ones(2), 500, 0.01, 0.0)).max() < 1e-6


theta, mean, square = np.ones(2), np.zeros(2), np.zeros(2)
for t in range(1, 51):
    adam_step(theta, curvature * theta, mean, square, t, 0.01, 1e-3)

assert np.allclose(theta, adam(np.ones(2), 50, 0.01, 1e-3))

print(f"NumPy against the library: {np.abs(theta - adam(np.ones(2), 50, 0.01, 1e-3)).max():.1e}")

# The same valley and the same start, along the axes and then turned.
for degrees in (0, 45):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin], [sin, cos]])
    hessian = turn @ np.diag(curvature) @ turn.T
    theta, mean, square = turn @ np.ones(2), np.zeros(2), np.zeros(2)
    for t in range(1, 501):
        adam_step(theta, hessian @ theta, mean, square, t, 0.01, 0.0)
    distance = np.linalg.norm(theta)
    print(f"Valley at {degrees:2}°: 500 steps end {distance:.1e} from the minimum")
    assert (distance > 0.1) == (degrees == 45)
