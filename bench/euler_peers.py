"""The classifier's training loop in JAX and in PyTorch, with their own autodiff.

Their members share one order of the samples, gathered before the clock starts, while adsdl
shuffles for each member as it goes.
"""

import numpy as np

from adsdl import Tower, recipes
from adsdl.holography.classifier.task import draw_start, make_task

PAPER = {20: (Tower([0.77, 1.45]), recipes.RHO), 80: (Tower([1.32, 1.70], spin=2), recipes.A2)}


def problem(tower, recipe, members):
    """A task, and starts that differ in their weights alone."""
    task = make_task(tower, recipe, seed=0)
    starts = [draw_start(task, recipe, 0, run) for run in range(members)]
    return task, [start._replace(orders=starts[0].orders) for start in starts]


def schedule(task, orders):
    """For each step: μ and the labels of its batch, the rate, the box's width, and its number."""
    s, count = task.settings, len(task.samples)
    shuffled = task.samples[(orders[:, :1] + orders[:, 1:] * np.arange(count)) % count]
    mu, labels = shuffled.reshape(-1, 100, 2).transpose(2, 0, 1).copy()
    rates = np.geomspace(s.first_rate, s.last_rate, s.epochs).repeat(count // 100)
    widths = np.geomspace(s.first_width, s.last_width, s.epochs).repeat(count // 100)
    return mu, labels, rates, widths, np.arange(1.0, len(mu) + 1)


def loss(xp, s, table, v, b, labels, width):
    """The loss from the last layer's v on, for `xp` = jax.numpy or torch."""
    f = v * s.spacing ** (s.spin + 0.5) * xp.exp(-s.spacing * b[1:].sum() / 2)
    box = 1 + (xp.tanh((f - s.threshold) / width) - xp.tanh((f + s.threshold) / width)) / 2
    rise = xp.diff(b)
    penalties = (
        (table[:, 1] * (b - table[:, 0]) ** 2).sum()
        + (table[1:, 2] * rise**2 + table[1:, 4] * xp.clip(s.margin - rise, 0, None)).sum()
        + (table[2:, 3] * xp.diff(rise) ** 2).sum()
    )
    return xp.abs(box - labels).mean() + penalties


def jax_trainer(task, starts, unroll=2):
    """A function that trains all starts: the whole loop jitted, and the members under vmap.

    On a CPU, unrolling 2 layers was the fastest of 1, 2, 3, 4 and 6.
    """
    import jax
    import jax.numpy as jnp

    s = task.settings

    def batch_loss(b, mu, labels, width):
        def layer(state, gain):
            v, p = state
            return (v + p, gain * p - mu * v), None

        first = jnp.ones_like(mu), jnp.full_like(mu, 2 * s.spin)
        (v, _), _ = jax.lax.scan(layer, first, 1 + s.spacing * b[:-1], unroll=unroll)
        return loss(jnp, s, task.penalties, v, b, labels, width)

    def adam(state, step):
        (b, mean, square), (mu, labels, rate, width, t) = state, step
        g = jax.grad(batch_loss)(b, mu, labels, width)
        mean, square = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g
        b -= rate * mean / (1 - 0.9**t) / (jnp.sqrt(square / (1 - 0.999**t)) + 1e-8)
        return (b, mean, square), None

    def train(b, steps):
        return jax.lax.scan(adam, (b, 0 * b, 0 * b), steps)[0][0]

    compiled = jax.jit(jax.vmap(train, (0, None)))
    initial = np.stack([start.b_prime for start in starts])
    arguments = jax.device_put((initial, schedule(task, starts[0].orders)))
    compiled = compiled.lower(*arguments).compile()
    return lambda: np.asarray(compiled(*arguments))


def torch_trainer(task, start):
    """A function that trains one start in eager mode."""
    import torch

    torch.set_num_threads(1)
    s, table = task.settings, torch.tensor(task.penalties)
    mus, all_labels, rates, widths, _ = schedule(task, start.orders)
    steps = list(zip(torch.tensor(mus), torch.tensor(all_labels), rates, widths, strict=True))

    def train():
        b = torch.tensor(start.b_prime, requires_grad=True)
        adam = torch.optim.Adam([b], fused=True)
        for mu, labels, rate, width in steps:
            v, p = torch.ones_like(mu), torch.full_like(mu, 2 * s.spin)
            for gain in 1 + s.spacing * b[:-1]:
                v, p = v + p, gain * p - mu * v
            adam.zero_grad()
            loss(torch, s, table, v, b, labels, width).backward()
            adam.param_groups[0]["lr"] = rate
            adam.step()
        return b.detach().numpy()

    return train
