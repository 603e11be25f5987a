"""Trains one Euler network with Adam."""

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.adam import adam_step, geometric_schedule
from adsdl.engine.arrays import Array
from adsdl.engine.ensemble import checkpoint
from adsdl.engine.jit import kernel, scalar
from adsdl.holography.classifier.euler_batch import LABEL, MU, TAPE, batch_gradient
from adsdl.holography.classifier.penalties import penalties_backward
from adsdl.holography.classifier.recipes import BATCH
from adsdl.holography.classifier.task import Settings, Start, Task

_WORK_A_CALL = 1_000_000  # steps × layers between checks for Ctrl-C, some 50 ms


@scalar
def annealed(settings: Settings, epoch: int) -> tuple[float, float]:
    """The learning rate and the width of the box's edges in this epoch."""
    return (
        geometric_schedule(settings.first_rate, settings.last_rate, epoch, settings.epochs),
        geometric_schedule(settings.first_width, settings.last_width, epoch, settings.epochs),
    )


def epochs_a_call(task: Task, work: int) -> int:
    """How many epochs come to `work` steps × layers."""
    return max(1, work // (len(task.samples) // BATCH * len(task.penalties)))


def train(task: Task, start: Start) -> Array:
    """The weights B′ after all the epochs."""
    b_prime = start.b_prime.copy()
    mean, square = np.zeros_like(b_prime), np.zeros_like(b_prime)
    chunk = epochs_a_call(task, _WORK_A_CALL)
    for first in range(0, task.settings.epochs, chunk):
        checkpoint()
        _train_epochs(*task, start.orders[first : first + chunk], first, b_prime, mean, square)
    return b_prime


@kernel
def _train_epochs(
    settings: Settings,
    samples: Array,
    penalties: Array,
    orders: NDArray[np.int64],
    first_epoch: int,
    b_prime: Array,
    mean: Array,
    square: Array,
) -> None:
    work, gradient = np.empty((TAPE + b_prime.size, BATCH)), np.empty(b_prime.size)
    count = len(samples)
    steps = count // BATCH
    for k in range(len(orders)):
        epoch, index, stride = first_epoch + k, orders[k, 0], orders[k, 1]
        rate, width = annealed(settings, epoch)
        for step in range(epoch * steps + 1, (epoch + 1) * steps + 1):
            for i in range(BATCH):
                work[MU, i], work[LABEL, i] = samples[index, 0], samples[index, 1]
                index += stride if index < count - stride else stride - count
            batch_gradient(
                work, b_prime, settings.spin, settings.spacing, settings.threshold, width, gradient
            )
            penalties_backward(b_prime, penalties, settings.margin, gradient)
            adam_step(b_prime, gradient, mean, square, step, rate, 0.0)
