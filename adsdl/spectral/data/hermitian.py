"""A Hermitian matrix as real components ρ_μ = tr(B_μ ρ), and the correlator of each."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from adsdl.engine.arrays import Array
from adsdl.spectral.data.correlator import Correlator

Matrices = NDArray[Any]


def hermitian_basis(size: int, is_complex: bool) -> Matrices:
    """Orthonormal B_μ: the diagonal, the real parts above it, and then any imaginary parts."""
    units = np.eye(size * size).reshape(size, size, size, size)
    above = units[np.triu_indices(size, 1)] / np.sqrt(2)
    parts = [units[np.diag_indices(size)], above + above.mT]
    return np.concatenate([*parts, 1j * (above - above.mT)] if is_complex else parts)


def components(matrices: Matrices, basis: Matrices) -> NDArray[Any]:
    """tr(B_μ M), with μ as the last axis."""
    return matrices.reshape(*matrices.shape[:-2], -1) @ basis.reshape(len(basis), -1).T.conj()


def part_map(data: Correlator, matrix: Matrices, is_complex: bool) -> Array:
    """The real matrix from the parts of G's elements to those of tr(matrix G), at one x."""
    weights = matrix.T.ravel()
    whole = np.array([[weights.real, -weights.imag], [weights.imag, weights.real]])
    return whole[: 1 + is_complex, : 1 + np.iscomplexobj(data.values)]


def covariance_between(data: Correlator, first: Array, second: Array) -> Array:
    """Of the parts of two combinations with these `part_map`s."""
    shape = first.shape[1], len(data), first.shape[2]
    whole = block_diag(*[data.covariance] * (int(np.prod(shape)) // len(data.covariance)))
    mixed = np.einsum(
        "apc,pxcqyd,bqd->axby", first, whole.reshape(2 * shape), second, optimize=True
    )
    return mixed.reshape(len(first) * len(data), -1)


def combination(data: Correlator, matrix: Matrices, is_complex: bool) -> Correlator:
    """The correlator tr(matrix G), for a Hermitian matrix. Under a real kernel it is real."""

    def traced(values: Matrices) -> NDArray[Any]:
        own = components(values, matrix[None])[..., 0]
        return own + 0j if is_complex else own.real

    mapping = part_map(data, matrix, is_complex)
    if data.samples is not None:
        return Correlator.from_samples(data.x, traced(data.samples), data.kind)
    if data.covariance is not None:
        return Correlator(
            data.x, traced(data.values), None, covariance_between(data, mapping, mapping)
        )
    errors = data.errors.reshape(len(data), -1)
    parts = np.array([errors.real, errors.imag if np.iscomplexobj(errors) else errors])
    own = np.sqrt(np.einsum("apc,pxc->ax", mapping**2, parts[: mapping.shape[1]] ** 2))
    return Correlator(data.x, traced(data.values), own[0] + 1j * own[1] if is_complex else own[0])


def common_axes(matrices: Matrices, order: Matrices) -> Matrices:
    """The unitary U that makes every U† M U as diagonal as one U can, by Jacobi's rotations.

    Its columns rise in the diagonal of `order`, and their phases follow the matrices. So it turns
    with them under a change of basis.
    """
    axes = np.linalg.eigh(order).eigenvectors
    turned = axes.conj().T @ matrices @ axes
    for _ in range(30):
        largest = 0.0
        for a, b in combinations(range(len(axes)), 2):
            pair, between = [a, b], 2 * turned[:, a, b]
            vectors = np.array(
                [(turned[:, a, a] - turned[:, b, b]).real, between.real, between.imag]
            )
            best = np.linalg.eigh(vectors @ vectors.T).eigenvectors[:, -1]
            best *= 1 if best[0] >= 0 else -1
            cosine = np.sqrt((1 + best[0]) / 2)
            sine = (best[1] - 1j * best[2] if np.iscomplexobj(axes) else best[1]) / (2 * cosine)
            rotation = np.array([[cosine, -np.conj(sine)], [sine, cosine]])
            axes[:, pair], turned[:, :, pair] = (
                axes[:, pair] @ rotation,
                turned[:, :, pair] @ rotation,
            )
            turned[:, pair], largest = rotation.conj().T @ turned[:, pair], max(largest, abs(sine))
        if largest < 1e-10:
            break
    axes = axes[:, np.argsort(np.diag(axes.conj().T @ order @ axes).real)]
    couplings = (axes.conj().T @ matrices @ axes)[:, 0]
    strongest = couplings[np.abs(couplings).argmax(axis=0), np.arange(len(axes))]
    return axes * np.where(strongest == 0, 1, np.sign(strongest)).conj()
