"""Autocorrelation in a Monte Carlo history: how strong it is, and in which directions."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from adsdl.engine.arrays import Array

_LEAST_BLOCKS = 10
_TRACY_WIDOM = 2.5  # chance passes this once in 250 tries, and about six block sizes are tried


def variance_factor(history: Array) -> float:
    """2τ_int = 1 + 2 Σ Γ(lag)/Γ(0), pooled over the columns; 1 if chance explains the sum.

    The sum ends where Γ of two neighbouring lags turns negative (Geyer's rule), which follows a
    weak, slow tail further than a window of a few τ_int does.
    """
    count, columns = history.shape
    length = next_fast_len(2 * count)
    power = np.sum(np.abs(rfft(history - history.mean(axis=0), length, axis=0)) ** 2, axis=1)
    gamma = irfft(power, length)[: 2 * (count // 4)]
    pairs = gamma.reshape(-1, 2).sum(axis=1)
    kept = int(np.argmax(np.append(pairs, 0) <= 0))
    if count < 2 * _LEAST_BLOCKS or 2 * pairs[:kept].sum() <= gamma[0]:
        return 1.0
    factor, share = 2 * pairs[:kept].sum() / gamma[0] - 1, (4 * kept - 1) / count
    if factor < 1 + 3 * np.sqrt(2 * share / columns):
        return 1.0
    # One share undoes the subtraction of the mean; two more allow for the factor's own error.
    return float(factor * (1 + share + 2 * share / columns))


def slow_directions(history: Array) -> tuple[Array, Array]:
    """Orthonormal directions that are slower than the rest, and a basis of the rest, as columns.

    `history` has a unit covariance. A slow direction stands out in the covariance of block means.
    """
    count, size = history.shape
    slow, rest = np.empty((size, 0)), np.eye(size)
    blocks = [2**k for k in range(1, 30) if count // 2**k >= _LEAST_BLOCKS]
    while blocks and rest.shape[1] > 1:
        excess, axes = max((_standing_out(history @ rest, b) for b in blocks), key=lambda p: p[0])
        if excess < _TRACY_WIDOM:
            break
        slow, rest = np.column_stack([slow, rest @ axes[:, -1]]), rest @ axes[:, :-1]
    return slow, rest


def _standing_out(history: Array, block: int) -> tuple[float, Array]:
    """The top eigenvalue for means of `block` samples, on Tracy and Widom's scale, and the axes."""
    count, size = len(history) // block, history.shape[1]
    means = history[: count * block].reshape(count, block, size).mean(axis=1)
    variances, axes = np.linalg.eigh(np.cov(means.T))
    edge = np.sqrt(count - 1.5) + np.sqrt(size - 0.5)
    # Under chance the others average less than the true variance, by the top one's excess.
    typical = variances[:-1].sum() / max(size - edge**2 / count, size / 3)
    spread = edge * (count**-0.5 + size**-0.5) ** (1 / 3)
    return float((count * variances[-1] / typical - edge**2) / spread), axes
