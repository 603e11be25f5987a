"""Chapter 6: the gradient of one batch, five ways, each checked and timed."""

import math
import timeit

import numba
import numpy as np

from adsdl.holography.classifier.box import box_backward, depth_in_box, l1_backward
from adsdl.holography.classifier.euler import (
    envelope_backward,
    envelope_forward,
    first_layer,
    propagate_backward,
    propagate_forward,
)
from adsdl.holography.classifier.euler_batch import (
    BATCH,
    DEPTH,
    LABEL,
    MU,
    OUTPUT,
    P_BAR,
    TAPE,
    V_BAR,
    V,
    batch_gradient,
    one_layer_backward,
    one_layer_forward,
)

SPIN, LAYERS, DZ, EPSILON, WIDTH = 1, 20, 0.2, 0.25, 0.2
compiled = numba.njit(
    fastmath={"reassoc", "contract", "nsz", "arcp", "afn"}, error_model="numpy", forceinline=True
)


def with_numpy(mu, labels, b_prime):
    """The equations, on whole batches."""
    gains = 1 + DZ * b_prime[:-1]
    v, p, tape = np.ones(BATCH), np.full(BATCH, 2.0 * SPIN), []
    for gain in gains:
        tape.append(p)
        v, p = v + p, gain * p - mu * v
    envelope = DZ ** (SPIN + 0.5) * np.exp(-DZ * b_prime[1:].sum() / 2)
    f = envelope * v
    slope = np.tanh((f + EPSILON) / WIDTH) ** 2 - np.tanh((f - EPSILON) / WIDTH) ** 2
    f_bar = (1 - 2 * labels) / BATCH * slope / (2 * WIDTH)

    gradient = np.zeros(LAYERS)
    gradient[1:] = -DZ / 2 * (f @ f_bar)
    v_bar, p_bar = envelope * f_bar, np.zeros(BATCH)
    for layer in reversed(range(LAYERS - 1)):
        gradient[layer] += DZ * (p_bar @ tape[layer])
        v_bar, p_bar = v_bar - mu * p_bar, v_bar + gains[layer] * p_bar
    return gradient


@compiled
def output_bar_by_tanh(f, label):
    slope = math.tanh((f + EPSILON) / WIDTH) ** 2 - math.tanh((f - EPSILON) / WIDTH) ** 2
    return l1_backward(1 / BATCH, label) * slope / (2 * WIDTH)


@compiled
def plain_loop(work, b_prime, gradient):
    """One sample at a time, through all layers and back."""
    envelope, direct = envelope_forward(b_prime, SPIN, DZ), 0.0
    for layer in range(LAYERS):
        gradient[layer] = 0.0
    for i in range(BATCH):
        f = envelope * propagate_forward(b_prime, work[MU, i], SPIN, DZ, work[TAPE])
        f_bar = output_bar_by_tanh(f, work[LABEL, i])
        direct += envelope_backward(f_bar, f, DZ)
        propagate_backward(envelope * f_bar, b_prime, work[MU, i], DZ, work[TAPE], gradient)
    for layer in range(1, LAYERS):
        gradient[layer] += direct


@compiled
def samples_inside(work, b_prime, gradient, use_tanh):
    """One layer at a time, for all samples."""
    for i in range(BATCH):
        work[V, i], work[TAPE, i] = first_layer(SPIN)
    for layer in range(len(b_prime) - 1):
        one_layer_forward(work, b_prime, DZ, layer)

    envelope, direct = envelope_forward(b_prime, SPIN, DZ), 0.0
    if use_tanh:
        for i in range(BATCH):
            work[OUTPUT, i] = output_bar_by_tanh(envelope * work[V, i], work[LABEL, i])
    else:
        for i in range(BATCH):
            work[DEPTH, i] = depth_in_box(envelope * work[V, i], EPSILON, WIDTH)
        for i in range(BATCH):
            box_bar = l1_backward(1 / BATCH, work[LABEL, i])
            work[OUTPUT, i] = box_backward(box_bar, work[V, i], work[DEPTH, i], EPSILON, WIDTH)
    for i in range(BATCH):
        direct += envelope_backward(work[OUTPUT, i], envelope * work[V, i], DZ)
        work[V_BAR, i], work[P_BAR, i] = envelope * work[OUTPUT, i], 0.0

    for layer in range(len(b_prime)):
        gradient[layer] = direct if layer > 0 else 0.0
    for layer in range(len(b_prime) - 2, -1, -1):
        one_layer_backward(work, b_prime, DZ, layer, gradient)


@compiled
def repeat(version, times, mu, labels, b_prime):
    """Repeats inside compiled code, since one call from Python costs about as much as a batch."""
    work, gradient = np.empty((TAPE + LAYERS, BATCH)), np.empty(LAYERS)
    for i in range(BATCH):
        work[MU, i], work[LABEL, i] = mu[i], labels[i]
    for _ in range(times):
        if version == 0:
            plain_loop(work, b_prime, gradient)
        elif version < 3:
            samples_inside(work, b_prime, gradient, version == 1)
        else:
            batch_gradient(work, b_prime, SPIN, DZ, EPSILON, WIDTH, gradient)
    return gradient


z = DZ * np.arange(1, LAYERS + 1)
m2 = np.random.default_rng(0).uniform(0, 10, BATCH)
batch = DZ**2 * m2, 1.0 * (np.minimum(abs(m2 - 4), abs(m2 - 8)) > 1), 1 / z + 2 * z
expected = with_numpy(*batch)

previous = min(timeit.repeat(lambda: with_numpy(*batch), number=50, repeat=7)) / 50
print(f"{'NumPy':32}{previous * 1e6:7.2f} µs")
changes = ["compiled plain loop", "samples in the inner loop", "one polynomial exp in the box"]
for version, change in enumerate([*changes, "three layers a pass (library)"]):
    np.testing.assert_allclose(repeat(version, 1, *batch), expected, rtol=1e-9, atol=1e-13)
    timings = timeit.repeat(lambda v=version: repeat(v, 1000, *batch), number=1, repeat=7)
    seconds = min(timings) / 1000
    print(f"{change:32}{seconds * 1e6:7.2f} µs  {previous / seconds:5.1f}× faster")
    previous = seconds
