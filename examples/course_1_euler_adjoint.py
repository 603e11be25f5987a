"""Chapter 1: backpropagation through Euler steps is the adjoint equation."""

import numpy as np

import adsdl
from adsdl.holography.classifier import euler

spin, layers, dz, m2 = 1, 20, 0.2, 5.0
z = dz * np.arange(1, layers + 1)
b_prime = 1 / z + 2 * z  # the soft wall
mu = dz**2 * m2

# One step is a 2×2 matrix, and its backward is the transpose.
gain, state, state_bar = 1.3, np.array([0.4, -0.7]), np.array([2.0, 0.5])
step = np.array([[1, 1], [-mu, gain]])
assert np.allclose(euler.step_forward(*state, gain, mu), step @ state)
assert np.allclose(euler.step_backward(*state_bar, state[1], gain, mu)[:2], step.T @ state_bar)


def last_v_and_gradient(b_prime):
    gains = 1 + dz * b_prime[:-1]
    v, p, tape = 1.0, 2.0 * spin, []
    for gain in gains:
        tape.append(p)
        v, p = v + p, gain * p - mu * v

    v_bar, p_bar, gradient = 1.0, 0.0, np.zeros(layers)
    for layer in reversed(range(layers - 1)):
        gradient[layer] = dz * p_bar * tape[layer]
        v_bar, p_bar = v_bar - mu * p_bar, v_bar + gains[layer] * p_bar
    return v, gradient


v, gradient = last_v_and_gradient(b_prime)
error = adsdl.check_gradient(last_v_and_gradient, b_prime)
print(f"NumPy against central differences: {error:.1e}")
assert error < 1e-6

tape, library_gradient = np.empty(layers), np.zeros(layers)
library_v = euler.propagate_forward(b_prime, mu, spin, dz, tape)
euler.propagate_backward(1.0, b_prime, mu, dz, tape, library_gradient)
print(
    f"NumPy against the library:         {np.abs(library_gradient - gradient).max() / abs(v):.1e}"
)
assert np.isclose(library_v, v) and np.allclose(library_gradient, gradient)

# The adjoint keeps v̄ v + p̄ p the same at every layer: it says what each state is worth at the end.
gains = 1 + dz * b_prime[:-1]
states, adjoints = [euler.first_layer(spin)], [(1.0, 0.0)]
for gain in gains:
    states.append(euler.step_forward(*states[-1], gain, mu))
for gain in gains[::-1]:
    adjoints.insert(0, euler.step_backward(*adjoints[0], 0.0, gain, mu)[:2])
products = np.sum(np.array(states) * adjoints, axis=1)
print(f"v̄ v + p̄ p varies over the layers by {np.ptp(products) / abs(v):.1e}")
assert np.allclose(products, v)
