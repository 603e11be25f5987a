"""Chapter 2: the Δ recursion, from a network's weights down to the spectral loss."""

import numpy as np

import adsdl
from adsdl.spectral.mocks import breit_wigner_mock

omega = 0.5 * np.arange(1, 21)
mock = breit_wigner_mock(omega=omega)
integral = mock.kernel(mock.data.x[:, None], omega) * 0.5  # K Δω
shapes = [(1, 4), (4, 4), (4, 20)]


def loss_and_gradient(parameters):
    ends = np.cumsum([inputs * outputs for inputs, outputs in shapes])
    weights = [w.reshape(s) for w, s in zip(np.split(parameters, ends[:-1]), shapes, strict=True)]

    units = [np.ones(1)]
    for w in weights[:-1]:
        units.append(np.tanh(w.T @ units[-1]))
    z = weights[-1].T @ units[-1]
    miss = integral @ (omega * np.logaddexp(0, z)) - mock.data.values

    delta, gradients = integral.T @ (2 * miss) * omega / (1 + np.exp(-z)), []
    for w, a in zip(weights[::-1], units[::-1], strict=True):
        gradients.insert(0, np.outer(a, delta).ravel())
        delta = (w @ delta) * (1 - a**2)
    return miss @ miss, np.concatenate(gradients)


parameters = np.random.default_rng(0).normal(0, 0.5, 100)
assert adsdl.check_gradient(loss_and_gradient, parameters) < 1e-6


model = adsdl.NN(width=4, depth=2, activation="tanh")
grid = adsdl.Grid(omega, position=omega, envelope=omega)
miss = integral @ model.forward(parameters, grid) - mock.data.values
gradient = model.backward(parameters, grid, integral.T @ (2 * miss))

expected_loss, expected_gradient = loss_and_gradient(parameters)
assert np.isclose(miss @ miss, expected_loss) and np.allclose(gradient, expected_gradient)

print(f"NN against central differences: {adsdl.check_gradient(loss_and_gradient, parameters):.1e}")
print(f"NN against the library:         {np.abs(gradient - expected_gradient).max():.1e}")

# NN-P2P: a column for each ω, and a row of ones whose weights are the biases.
first, last = parameters[:8].reshape(2, 4), parameters[8:13].reshape(5, 1)
inputs = np.vstack([omega, np.ones(20)])
hidden = np.vstack([np.tanh(first.T @ inputs), np.ones(20)])
z = last.T @ hidden
rho_gradient = integral.T @ (2 * (integral @ (omega * np.logaddexp(0, z[0])) - mock.data.values))
last_delta = rho_gradient * omega / (1 + np.exp(-z))
hidden_delta = ((last @ last_delta) * (1 - hidden**2))[:-1]
expected_gradient = np.append(inputs @ hidden_delta.T, hidden @ last_delta.T)

gradient = adsdl.P2P(width=4, depth=1, activation="tanh").backward(
    parameters[:13], grid, rho_gradient
)
print(f"NN-P2P against the library:     {np.abs(gradient - expected_gradient).max():.1e}")
assert np.allclose(gradient, expected_gradient)
