"""Turns data with errors or a covariance into independent numbers of unit variance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from adsdl.engine.arrays import Array

_CONDITION = 1e9  # largest ratio of eigenvalues of a correlation matrix that is trusted
_FOLDS = 12
_AMPLE_SAMPLES = 30  # per point: with this many, a sample covariance is used as it is


@dataclass(frozen=True)
class Whitening:
    """r = R^(−1/2) (d / σ), for errors σ and a correlation matrix R.

    The root is the symmetric one, so each whitened number still belongs to one datum.
    """

    errors: Array
    inverse_root: Array | None = None  # None for independent errors
    empty_modes: int = 0  # directions in which the data have no noise at all
    note: str = ""

    def __call__(self, values: Array) -> Array:
        """Whiten a vector, or each column of a matrix."""
        scaled = (values.T / self.errors).T
        return scaled if self.inverse_root is None else self.inverse_root @ scaled

    def undo(self, whitened: Array) -> Array:
        """The vector that whitens to `whitened`."""
        if self.inverse_root is not None:
            return np.linalg.solve(self.inverse_root, whitened) * self.errors
        return whitened * self.errors

    @classmethod
    def from_covariance(cls, covariance: Array, samples: Array | None = None) -> Self:
        """Regularise `covariance` relative to its diagonal. `samples` are those it came from."""
        errors = np.sqrt(np.diag(covariance))
        variances, modes = np.linalg.eigh(covariance / np.outer(errors, errors))
        if variances[0] < -1e-3 * variances[-1]:
            raise ValueError(
                "covariance must be positive semi-definite, but its correlation matrix has the "
                f"eigenvalue {variances[0]:.3g}."
            )
        notes = []
        if samples is not None and len(samples) < _AMPLE_SAMPLES * len(errors):
            variances = _held_out_variances(samples)
            notes.append(
                f"{len(samples)} samples are few for a covariance of {len(errors)} points, so its "
                "eigenvalues were measured on held-out samples."
            )
        # A negative eigenvalue shows how much of the small positive ones is rounding.
        empty = variances < max(variances[-1] / _CONDITION, -3 * variances[0])
        if empty.any():
            floor = variances[~empty].min()
            variances = np.where(empty, floor, variances)
            notes.append(
                f"The covariance is singular: {empty.sum()} eigenvalues of its correlation matrix "
                f"were raised to {floor / variances[-1]:.1e} of the largest."
            )
        return cls(errors, modes / np.sqrt(variances) @ modes.T, int(empty.sum()), " ".join(notes))


def _held_out_variances(samples: Array) -> Array:
    """The variance along each eigenvector of the correlation matrix, in ascending order.

    Sample eigenvalues are biased apart: the small ones are too small, which inflates χ² and
    shrinks errors. Variances of samples that had no part in choosing the vectors are not biased.
    """
    standard = (samples - samples.mean(axis=0)) / samples.std(axis=0, ddof=1)
    total = np.zeros(standard.shape[1])
    for held in np.array_split(np.arange(len(standard)), min(_FOLDS, len(standard))):
        rest = np.delete(standard, held, axis=0)
        centre = rest.mean(axis=0)
        modes, others = _principal_axes(rest - centre), standard[held] - centre
        seen = others @ modes
        # Any basis of the null space would do, so its directions share what is left alike.
        unseen = len(total) - modes.shape[1]
        left = np.sum((others - seen @ modes.T) ** 2) / max(unseen, 1)
        spread = np.append(np.full(unseen, left), np.sum(seen**2, axis=0))
        total += spread * len(rest) / (len(rest) + 1)
    return isotonic_regression(total / len(standard)).x


def _principal_axes(rows: Array) -> Array:
    """The directions in which `rows` vary, the weakest first, from the smaller Gram matrix."""
    is_wide = len(rows) < rows.shape[1]
    variances, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    kept = variances > variances[-1] / _CONDITION
    return rows.T @ vectors[:, kept] / np.sqrt(variances[kept]) if is_wide else vectors[:, kept]
