"""Takes out of samples what neighbouring times predict of each other.

With few samples, most eigenvalues of a covariance cannot be measured, and share one value. That
is far off for lattice noise, which is smooth in time, and nearly right for what this leaves. On
25 samples of a real 4 × 4 matrix, held-out samples get a ninth of the error in each direction.
"""

import numpy as np

from adsdl.engine.arrays import Array

_LAGS = 2
_ROWS = 20  # for each coefficient; from 16 to 40, held-out samples are about as likely
_RIDGE = 1e-7
_FOLDS = 8


def innovations(rows: Array) -> tuple[Array, Array]:
    """P that makes standardised `rows`, as (samples, elements, times), about white when raveled.

    Also each sample's innovations, under the P of samples that it had no part in.
    """
    count, elements, times = rows.shape
    padded = np.pad(rows.transpose(2, 1, 0), ((_LAGS, 0), (0, 0), (0, 0)))
    windows = np.concatenate([padded[lag : lag + times] for lag in range(_LAGS + 1)], axis=1)
    products, held = windows @ windows.mT, np.empty((times, elements, count))
    for part in np.array_split(np.arange(count), min(_FOLDS, count)):
        own = windows[..., part]
        held[..., part] = _regressions(products - own @ own.mT, count - len(part)) @ own
    mapping = np.zeros((elements, times, _LAGS + times, elements))
    for t, weights in enumerate(_regressions(products, count)):
        mapping[:, t, t : t + _LAGS + 1] = weights.reshape(elements, -1, elements)
    mapping = mapping[:, :, _LAGS:].transpose(0, 1, 3, 2).reshape(elements * times, -1)
    return mapping, held.T.reshape(count, -1)


def _regressions(products: Array, count: int) -> Array:
    """At each time, the weights on its window that leave unit noise in each element.

    They are the last rows of the inverse Cholesky factor, pooled over as many times as it needs.
    """
    times, size, _ = products.shape
    width = min(times, 1 + 2 * int(_ROWS * size / count / 2))
    first = np.clip(np.arange(times) - width // 2, 0, times - width)
    sums = np.cumsum(np.pad(products, ((1, 0), (0, 0), (0, 0))), axis=0)
    pooled = (sums[width:] - sums[:-width]) / (width * count) + _RIDGE * np.eye(size)
    last = np.eye(size)[:, -size // (_LAGS + 1) :]
    return np.linalg.solve(np.linalg.cholesky(pooled).mT, last).mT[first]
