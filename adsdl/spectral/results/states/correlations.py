"""Splits an error into the response to the data's noise, and the rest, which the prior causes."""

import zlib

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.draws import with_errors
from adsdl.spectral.data import observables
from adsdl.spectral.data.samples import variance_of_mean


def completed(noise: Array, whole: Array) -> tuple[Array, Array]:
    """Factors that keep the `noise` within the whole error, and the covariance that fills it up."""
    errors, own = np.sqrt(np.diag(whole)), np.sqrt(np.diag(noise))
    factors = np.minimum(1, errors / np.maximum(own, 1e-300))
    units = np.where(errors > 0, errors, 1)
    sizes, axes = np.linalg.eigh(
        (whole - noise * factors * factors[:, None]) / units / units[:, None]
    )
    rest = axes * np.maximum(sizes, 1e-9) @ axes.T
    return factors, with_errors(rest, np.sqrt(np.maximum(errors**2 - own**2, 1e-12 * errors**2)))


def shifts_of(samples: Array, kind: str, response: Array, whole: Array) -> Array:
    """The two parts of the error in each sample, as (2, samples, values)."""
    count = len(samples)
    moves = (samples - samples.mean(axis=0)) @ response.T
    if kind == "raw":
        moves, kind = -moves / (count - 1), "jackknife"
    scale = variance_of_mean(kind, count) / (count - 1)
    factors, rest = completed(scale * moves.T @ moves, whole)
    # Seeded by the data, so that two fits on one ensemble do not share this noise.
    rng = np.random.default_rng(zlib.crc32(samples[0].tobytes()))
    errors = np.sqrt(np.diag(rest))
    sizes, axes = np.linalg.eigh(with_errors(rest, np.ones(len(rest))))
    others = rng.standard_normal(moves.shape) @ (axes * np.sqrt(np.abs(sizes))).T
    others -= others.mean(axis=0)
    others -= moves * np.sum(moves * others, axis=0) / (np.sum(moves**2, axis=0) + 1e-300)
    others *= errors / np.sqrt(scale * np.sum(others**2, axis=0) + 1e-300)
    return np.array([moves * factors, others])


def as_objects(
    package: str, values: Array, whole: Array, link: tuple[observables.Objects, Array] | None
) -> observables.Objects:
    """gvars or pyerrors observables. `link` is the data's own objects, and the response to them."""
    if link is None or observables.package_of(link[0]) != package:
        return observables.correlated(package, values, whole)
    moves = observables.responding(*link)
    factors, rest = completed(observables.covariance_of(moves), whole)
    return observables.correlated(package, values, rest) + factors * moves
