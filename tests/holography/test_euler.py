import numpy as np
import pytest

from adsdl import check_gradient
from adsdl.holography.classifier import box, euler, euler_batch, penalties
from adsdl.holography.classifier.loss import loss_and_gradient
from adsdl.holography.classifier.training import train
from tests.holography import euler_reference as reference
from tests.holography.euler_cases import small_problem

# Every remainder of the three-layer pass, and the paper's two depths.
SHAPES = [(3, 1), (4, 2), (5, 1), (6, 3), (19, 4), (20, 1), (21, 2), (80, 2)]


@pytest.mark.parametrize(("layers", "spin"), SHAPES)
def test_output_matches_the_papers_equations(layers, spin):
    task, (start,) = small_problem(layers, spin)
    dz, m2 = task.settings.spacing, np.linspace(0, 20, 50)
    expected = reference.output(start.b_prime, m2, spin, dz)
    found = euler.network_output(start.b_prime, dz**2 * m2, spin, dz)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * np.abs(expected).max())


@pytest.mark.parametrize("spin", [1, 2])
def test_euler_solution_converges_to_the_analytic_mode_at_first_order(spin):
    def error(layers):
        dz = 1.5 / layers
        z = dz * np.arange(1, layers + 1)
        # On the soft wall the ground state is v = z^(2S), with m² = 4S.
        b_prime, tape = (2 * spin - 1) / z + 2 * z, np.empty(layers)
        v = euler.propagate_forward(b_prime, 4.0 * spin * dz**2, spin, dz, tape)
        p_last = tape[layers - 2]
        # The logarithmic slope is free of the normalisation, which the first steps get wrong.
        return abs(p_last / dz / (v - p_last) - 2 * spin / z[-2])

    errors = np.array([error(layers) for layers in (400, 800, 1600, 3200)])
    np.testing.assert_allclose(errors[:-1] / errors[1:], 2.0, rtol=0.03)


def test_euler_levels_of_the_soft_wall_converge_at_first_order():
    from scipy.optimize import brentq

    def bias(dz):
        z = dz * np.arange(1, round(4 / dz) + 1)
        output = lambda m2: euler.network_output(1 / z + 2 * z, np.array([m2 * dz**2]), 1, dz)[0]  # noqa: E731
        return brentq(output, 3, 6) - 4

    assert bias(0.2) == pytest.approx(0.63, abs=0.01)
    assert bias(0.01) / bias(0.005) == pytest.approx(2, rel=0.02)


def test_step_backward_is_the_transpose():
    v_bar, p_bar, mu = 0.7, -1.3, 0.4

    def value_and_gradient(x):
        v, p = euler.step_forward(*x, mu)
        return v_bar * v + p_bar * p, euler.step_backward(v_bar, p_bar, x[1], x[2], mu)

    assert check_gradient(value_and_gradient, [0.3, 1.1, 1.2]) < 1e-8


@pytest.mark.parametrize(("layers", "spin"), SHAPES)
def test_adjoint_agrees_with_central_differences(layers, spin):
    task, (start,) = small_problem(layers, spin)
    dz = task.settings.spacing

    def value_and_gradient(b_prime):
        tape, gradient = np.empty(layers), np.zeros(layers)
        v = euler.propagate_forward(b_prime, 5 * dz**2, spin, dz, tape)
        euler.propagate_backward(1.0, b_prime, 5 * dz**2, dz, tape, gradient)
        return v, gradient

    assert check_gradient(value_and_gradient, start.b_prime) < 1e-6


@pytest.mark.parametrize("width", [1.0, 0.2, 0.01, 1e-4])
def test_box_matches_the_two_tanh(width):
    outputs = np.r_[np.linspace(-1, 1, 201), 0.25 + width * np.arange(-3, 4), 1e6, -1e300]
    depths = [box.depth_in_box(f, 0.25, width) for f in outputs]
    values = [box.box_forward(u, 0.25, width) for u in depths]
    slopes = [box.box_backward(1.0, *x, 0.25, width) for x in zip(outputs, depths, strict=True)]
    near, far = np.tanh((outputs - 0.25) / width), np.tanh((outputs + 0.25) / width)
    np.testing.assert_allclose(values, reference.box(outputs, 0.25, width), rtol=0, atol=1e-14)
    np.testing.assert_allclose(np.array(slopes) * width, (far**2 - near**2) / 2, rtol=0, atol=1e-14)


def test_box_keeps_nan():
    assert np.isnan(box.box_forward(box.depth_in_box(np.nan, 0.25, 0.1), 0.25, 0.1))


def test_penalties_match_numpy_and_central_differences():
    task, (start,) = small_problem(20)

    def value_and_gradient(b_prime):
        gradient = np.zeros(20)
        penalties.penalties_backward(b_prime, task.penalties, 0.1, gradient)
        return penalties.penalties_forward(b_prime, task.penalties, 0.1), gradient

    expected = reference.penalties(start.b_prime, task.penalties, 0.1)
    assert value_and_gradient(start.b_prime)[0] == pytest.approx(expected, rel=1e-13)
    assert check_gradient(value_and_gradient, start.b_prime) < 1e-6


@pytest.mark.parametrize(("layers", "spin"), SHAPES)
def test_loss_matches_numpy_and_central_differences(layers, spin):
    task, (start,) = small_problem(layers, spin)
    expected = reference.loss(task, task.samples, start.b_prime, 0.3)
    assert loss_and_gradient(task, start.b_prime, 0.3)[0] == pytest.approx(expected, rel=1e-12)
    assert check_gradient(lambda b: loss_and_gradient(task, b, 0.3), start.b_prime) < 1e-6


def test_loss_refuses_weights_of_another_depth():
    with pytest.raises(ValueError, match="b_prime has 3 weights; give 20"):
        loss_and_gradient(small_problem(20)[0], [1, 2, 3], 0.1)


@pytest.mark.parametrize(("layers", "spin"), SHAPES)
def test_tuned_gradient_equals_the_plain_one(layers, spin):
    task, (start,) = small_problem(layers, spin)
    task = task._replace(penalties=np.zeros((layers, 5)))
    work, gradient = np.full((euler_batch.TAPE + layers, 100), np.nan), np.full(layers, np.nan)
    work[[euler_batch.MU, euler_batch.LABEL]] = task.samples.T
    euler_batch.batch_gradient(
        work, start.b_prime, spin, task.settings.spacing, 0.25, 0.3, gradient
    )
    expected = loss_and_gradient(task, start.b_prime, 0.3)[1]
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=1e-12 * np.abs(expected).max())


@pytest.mark.parametrize(("layers", "spin", "samples"), [(20, 1, 300), (22, 2, 250)])
def test_training_matches_textbook_adam(layers, spin, samples):
    task, (start,) = small_problem(layers, spin, samples, epochs=4)
    trained = train(task, start)
    assert np.abs(trained - start.b_prime).max() > 0.05
    np.testing.assert_allclose(trained, reference.train(task, start), rtol=0, atol=1e-10)


def test_training_in_chunks_changes_nothing(monkeypatch):
    task, (start,) = small_problem(20, samples=300, epochs=7)
    whole = train(task, start)
    monkeypatch.setattr("adsdl.holography.classifier.training._WORK_A_CALL", 120)
    np.testing.assert_array_equal(train(task, start), whole)
