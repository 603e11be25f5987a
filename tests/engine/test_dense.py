import numpy as np
import pytest

from adsdl import check_gradient
from adsdl.engine import dense
from adsdl.engine.activations import ACTIVATIONS, activation_with_slopes
from adsdl.engine.adam import adam_rates, adam_step
from tests.spectral.network_reference import FUNCTIONS, network_outputs


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_and_their_slopes(name):
    z = np.concatenate([np.linspace(-12, 12, 400), [-300, -40, 40, 300]])
    values, slopes = z.copy(), np.empty_like(z)
    activation_with_slopes(ACTIVATIONS.index(name), values, slopes)
    is_small = name in ("softplus", "exp")  # These must keep their relative precision.
    np.testing.assert_allclose(values, FUNCTIONS[name](z), 2e-14, 0 if is_small else 1e-15)
    differences = (FUNCTIONS[name](z + 1e-5) - FUNCTIONS[name](z - 1e-5)) / 2e-5
    np.testing.assert_allclose(slopes, differences, 1e-7, 0 if is_small else 1e-9)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_nan_passes_through(name):
    values = np.full(37, np.nan)
    activation_with_slopes(ACTIVATIONS.index(name), values, np.empty(37))
    assert np.isnan(values).all()


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("biases", [False, True])
@pytest.mark.parametrize(("shape", "widths"), [((1, 1), [4, 3, 6]), ((2, 7), [3, 1, 4, 1])])
def test_forward_and_backward(activation, biases, shape, widths):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=shape)
    network = dense.dense_network(inputs, widths, activation, biases)
    seed = rng.normal(size=network.outputs.size)

    def value_and_gradient(weights):
        dense.dense_forward(network, weights, 0)
        network.output_deltas[:] = seed
        gradient = np.empty_like(weights)
        dense.dense_backward(network, weights, gradient, 0)
        return seed @ network.outputs, gradient

    weights = 0.5 * dense.xavier_weights(network, rng)
    expected = network_outputs(weights, inputs, widths, activation, biases)
    assert value_and_gradient(weights)[0] == pytest.approx(seed @ expected.ravel(), rel=1e-12)
    assert check_gradient(value_and_gradient, weights) < 1e-6


@pytest.mark.parametrize("widths", [[1], [5, 3], [37, 41, 1003]])
def test_fused_update_equals_backward_then_adam(widths):
    rng = np.random.default_rng(1)
    network = dense.dense_network(np.ones((1, 1)), widths, "elu", biases=False)
    weights = dense.xavier_weights(network, rng)
    fused = np.array([weights, *rng.uniform(size=(2, len(weights)))])
    plain, gradient = fused.copy(), np.empty_like(weights)
    dense.dense_forward(network, weights, 0)
    network.output_deltas[:] = rng.normal(size=widths[-1])

    dense.dense_backward(network, weights, gradient, 0)
    adam_step(plain[0], gradient, plain[1], plain[2], 3, 0.1, 0.01)
    dense.dense_backward_and_update(network, *fused, gradient, 0, *adam_rates(0.1, 3), 0.01)
    np.testing.assert_allclose(fused, plain, rtol=1e-12, atol=1e-14)


def test_xavier_weights_have_the_stated_variance():
    network = dense.dense_network(np.ones((100, 1)), [300], "elu", biases=True)
    weights = dense.xavier_weights(network, np.random.default_rng(2)).reshape(101, 300)
    assert weights[:-1].var() == pytest.approx(2 / 400, rel=0.03)
    assert 0.09 < np.abs(weights[-1]).max() <= 0.1
