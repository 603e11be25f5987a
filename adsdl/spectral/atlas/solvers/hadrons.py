"""Channels of QCD, in the vacuum and in a plasma, in units of their lowest scale."""

import numpy as np
from numpy.random import Generator

from adsdl.engine.arrays import Array
from adsdl.spectral.atlas.solvers.responses import oscillator
from adsdl.spectral.atlas.solvers.tools import (
    UP,
    Solved,
    between,
    fermi,
    one_of,
    sometimes,
)


def _velocity(threshold: float) -> Array:
    """Of each of two particles, whose masses add up to `threshold`."""
    return np.sqrt(np.maximum(1 - (threshold / UP) ** 2, 0))


def _cutoff(rng: Generator, least: float) -> Array:
    """1 in the continuum. On a lattice, or in a mock, the spectrum ends somewhere."""
    end = least * between(rng, 1.3, 5)
    return one_of(rng, [np.ones(len(UP)), fermi(UP - end, end * between(rng, 0.005, 0.15))])


def _onset(rng: Generator, start: float) -> Array:
    """A continuum that rises to 1: by phase space, or by a soft step."""
    phase_space = _velocity(start) ** one_of(rng, [1, 1, 3])
    step = fermi(start - UP, start * between(rng, 0.02, 0.2)) * np.tanh(2 * UP / start) ** 2
    return one_of(rng, [phase_space, step, step])


def hadronic(rng: Generator) -> Solved:
    """Resonances whose widths follow their phase space, under a perturbative continuum."""
    threshold, wave = sometimes(rng, rng.uniform(0.15, 0.8), 0.8), one_of(rng, [1, 3, 3])
    phase_space = _velocity(threshold) ** wave / (1 - threshold**2) ** (wave / 2)
    ratio, masses = np.zeros(len(UP)), [1.0, rng.uniform(1.2, 2.2), rng.uniform(2.2, 2.8)]
    running = phase_space * UP ** one_of(rng, [0, 1, 1, 2]) * np.tanh(4 * UP)
    for level, mass in enumerate(masses[: one_of(rng, [1, 1, 2, 2, 3])]):
        width = between(rng, 0.03, 0.4) * mass
        peak = running * width**2 / ((UP**2 - mass**2) ** 2 + (width * running) ** 2)
        ratio += peak * mass**2 * (between(rng, 0.03, 0.6) if level else 1)
    if rng.random() < 0.85:
        ratio += between(rng, 0.02, 0.7) * _onset(rng, rng.uniform(1.2, 3)) * (threshold < UP)
    return UP, ratio * UP ** one_of(rng, [2, 2, 2, 0, 0, 1]) * _cutoff(rng, 3)


def thermal(rng: Generator) -> Solved:
    """A vector or shear channel: a transport peak, melting states and free quarks of any mass."""
    mass, power = sometimes(rng, rng.uniform(1, 3), 0.7), one_of(rng, [2, 2, 2, 2, 4, 0])
    temperature = mass / between(rng, 2.5, 40) if mass else between(rng, 0.06, 0.2)
    width, slope = temperature * between(rng, 0.05, 8), (4 * temperature) ** (power - 2)
    boltzmann = min(1, (mass / temperature) ** 1.5 * np.exp(-mass / temperature / 2)) if mass else 1
    area = between(rng, 0.1, 5) * temperature**2 * slope * boltzmann
    transport = area * width * UP / (UP**2 + width**2) / (1 + (UP / between(rng, 1, 5)) ** 2)
    # The attraction between slow quarks makes up for their phase space.
    attracted = fermi(mass - UP, 0.03 * mass + 1e-9) * (
        1 + rng.uniform(0, 1.5) * (mass / (UP + 1e-9)).clip(0, 1) ** 3
    )
    onset = one_of(rng, [_onset(rng, mass), attracted]) if mass else 1
    rho = 0.24 * UP**power * np.tanh(UP / (4 * temperature)) * onset
    for level in range(one_of(rng, [0, 1, 1, 2]) if mass else 0):
        state = mass * (rng.uniform(0.92, 1) if level else rng.uniform(0.6, 0.95))
        peak = oscillator(UP, state, state * between(rng, 0.03, 0.5))
        confined = one_of(rng, [1, np.exp(-((4 * UP / state - 4) ** 2))])
        rho += between(rng, 0.01, 0.4) * state ** (power + 2) * peak * confined / (1 + 2 * level)
    return UP, (rho + sometimes(rng, 1, 0.9) * transport) * _cutoff(rng, 2 * max(mass, 1))
