"""The classifier's whole loss, eq. (23), and its gradient, one sample at a time.

This is the version to read. Training runs the same formulas through `euler_batch.py`.
"""

import numpy as np

from adsdl.engine.arrays import Array, as_array, as_positive
from adsdl.engine.jit import kernel
from adsdl.holography.classifier.box import (
    box_backward,
    box_forward,
    depth_in_box,
    l1_backward,
    l1_forward,
)
from adsdl.holography.classifier.euler import (
    envelope_backward,
    envelope_forward,
    propagate_backward,
    propagate_forward,
)
from adsdl.holography.classifier.penalties import penalties_backward, penalties_forward
from adsdl.holography.classifier.task import Task


def loss_and_gradient(task: Task, b_prime: Array, width: float) -> tuple[float, Array]:
    """The mean of |t(F) − label| over the task's samples plus the penalties, and its gradient."""
    b_prime = as_array("b_prime", b_prime)
    if b_prime.size != len(task.penalties):
        raise ValueError(f"b_prime has {b_prime.size} weights; give {len(task.penalties)}.")
    settings, gradient = task.settings, np.zeros(b_prime.size)
    width = as_positive("width", width)
    loss = mean_l1_loss(
        task.samples, b_prime, settings.spin, settings.spacing, settings.threshold, width, gradient
    )
    penalties_backward(b_prime, task.penalties, settings.margin, gradient)
    return loss + penalties_forward(b_prime, task.penalties, settings.margin), gradient


@kernel
def mean_l1_loss(
    samples: Array,
    b_prime: Array,
    spin: int,
    spacing: float,
    threshold: float,
    width: float,
    gradient: Array,
) -> float:
    """The mean of |t(F) − label| over rows of (μ, label). Its gradient is added to `gradient`."""
    envelope, tape = envelope_forward(b_prime, spin, spacing), np.empty(b_prime.size)
    share, loss, through_envelope = 1.0 / len(samples), 0.0, 0.0
    for i in range(len(samples)):
        mu, label = samples[i, 0], samples[i, 1]

        output = envelope * propagate_forward(b_prime, mu, spin, spacing, tape)
        u = depth_in_box(output, threshold, width)
        loss += share * l1_forward(box_forward(u, threshold, width), label)

        output_bar = box_backward(l1_backward(share, label), output, u, threshold, width)
        through_envelope += envelope_backward(output_bar, output, spacing)
        propagate_backward(output_bar * envelope, b_prime, mu, spacing, tape, gradient)
    for layer in range(1, b_prime.size):
        gradient[layer] += through_envelope
    return loss
