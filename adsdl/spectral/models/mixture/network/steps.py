"""A template as the vector z of a unit, and the steps in z from which priors are built."""

import functools

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.spectral.atlas.templates import Template


def z_of(template: Template, centre: float) -> Array:
    return np.concatenate([template.log_values, template.log_gaps, [centre, 0, 0]])


def step(knots: int, values: Array | float = 0.0, gaps: Array | float = 0.0) -> Array:
    """Adds to ln values, and to ln gaps while each knot keeps its weight."""
    gaps = np.broadcast_to(gaps, knots)
    return z_of(Template(values - gaps, (gaps[1:] + gaps[:-1]) / 2, 0), 0.0)


def matern_waves(points: int, waves: int, length: float, smoothness: float = 1.5) -> Array:
    """Cosines whose sum, with unit Gaussian weights, is a Matérn curve of unit variance."""
    amplitudes = (1 + (np.pi * np.arange(waves)[:, None] * length) ** 2 / (2 * smoothness)) ** (
        -smoothness / 2 - 0.25
    )
    return amplitudes * np.sqrt(2 / np.sum(amplitudes**2)) * _cosines(points, waves)


@functools.lru_cache(maxsize=32)
def _cosines(points: int, waves: int) -> Array:
    return np.cos(np.pi * np.arange(waves)[:, None] * np.linspace(0, 1, points))
