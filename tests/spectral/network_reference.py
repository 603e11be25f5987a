"""The networks, losses and Adam in slow, obvious NumPy, and small problems to try them on."""

from itertools import pairwise

import numpy as np

from adsdl.spectral.mocks import breit_wigner_mock
from adsdl.spectral.models.networks.adam_fit import AdamTraining
from adsdl.spectral.models.networks.training import Training
from adsdl.spectral.problem.prepare import prepare

FUNCTIONS = {
    "linear": lambda z: z,
    "elu": lambda z: np.where(z > 0, z, np.expm1(np.minimum(z, 0))),
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "softplus": lambda z: np.logaddexp(0, z),
    "exp": np.exp,
}


def network_outputs(weights, inputs, widths, activation, biases):
    """The last layer's z, as (units, points)."""
    units = inputs
    for layer, (fan_in, fan_out) in enumerate(pairwise([len(inputs), *widths])):
        matrix, weights = np.split(weights, [(fan_in + biases) * fan_out])
        matrix = matrix.reshape(-1, fan_out)
        units = FUNCTIONS[activation](units) if layer else units
        units = matrix[:fan_in].T @ units + (matrix[-1:].T if biases else 0)
    return units


def adam(gradient_at, parameters, steps, rate, decay, trained=slice(None)):
    """Kingma and Ba's algorithm 1, on the `trained` parameters."""
    parameters, mean, square = parameters.copy(), 0.0, 0.0
    for step in range(1, steps + 1):
        gradient = (gradient_at(parameters) + decay * parameters)[trained]
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        root = np.sqrt(square / (1 - 0.999**step))
        parameters[trained] -= rate * mean / (1 - 0.9**step) / (root + 1e-8)
    return parameters


def small_mock(points=31):
    """Two peaks, on an uneven grid that starts at zero."""
    omega = 12 * np.linspace(0, 1, points) ** 1.2
    return breit_wigner_mock(noise=1e-3, omega=omega, momenta=np.linspace(0.5, 10, 20))


def training_for(model, optimizer, mock=None):
    """A mock, rescaled for Adam."""
    mock = mock or small_mock()
    problem = prepare(mock.data, mock.kernel, mock.omega)
    return AdamTraining.rescaled(Training.of(model, problem, 0, 8), optimizer, problem)
