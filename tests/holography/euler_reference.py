"""The classifier in plain NumPy, in the paper's own variables, sharing no code with adsdl."""

import numpy as np


def output(b_prime, m2, spin, dz):
    """Eqs. (12), (14) and (15). Complex weights pass through, for `complex_step`."""
    v, pi = dz ** (2 * spin) + 0 * m2, 2 * spin * dz ** (2 * spin - 1) + 0 * m2
    for weight in b_prime[:-1]:
        v, pi = v + dz * pi, pi + dz * (weight * pi - m2 * v)
    return v * np.exp(-((2 * spin - 1) * np.log(dz) + dz * b_prime[1:].sum(axis=0)) / 2)


def box(f, threshold, width):
    return 1 + (np.tanh((f - threshold) / width) - np.tanh((f + threshold) / width)) / 2


def relu(x):
    return np.where(x.real > 0, x, 0)


def penalties(b_prime, table, margin):
    ads, c1, c2, c3, c4 = table.T
    rise, bend = np.diff(b_prime), np.diff(b_prime, 2)
    smoothness = c2[1:] @ rise**2 + c3[2:] @ bend**2
    return c1 @ (ads - b_prime) ** 2 + smoothness + c4[1:] @ relu(margin - rise)


def loss(task, samples, b_prime, width):
    s = task.settings
    f = output(b_prime, samples[:, 0] / s.spacing**2, s.spin, s.spacing)
    miss = box(f, s.threshold, width) - samples[:, 1]
    return np.mean(relu(miss) + relu(-miss)) + penalties(b_prime, task.penalties, s.margin)


def complex_step(function, x):
    """The gradient of a real analytic function, to rounding."""
    return np.array([function(x + 1e-30j * unit).imag / 1e-30 for unit in np.eye(x.size)])


def train(task, start):
    """Textbook Adam on shuffled batches of 100."""
    s, count = task.settings, len(task.samples)
    b_prime, mean, square, t = start.b_prime, 0.0, 0.0, 0
    rates = np.geomspace(s.first_rate, s.last_rate, s.epochs)
    widths = np.geomspace(s.first_width, s.last_width, s.epochs)
    for (first, stride), rate, width in zip(start.orders, rates, widths, strict=True):
        shuffled = task.samples[(first + stride * np.arange(count)) % count]
        for batch in shuffled[: count // 100 * 100].reshape(-1, 100, 2):
            g = complex_step(lambda b, x=batch, w=width: loss(task, x, b, w), b_prime)
            mean, square, t = 0.9 * mean + 0.1 * g, 0.999 * square + 0.001 * g * g, t + 1
            step = mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
            b_prime = b_prime - rate * step
    return b_prime
