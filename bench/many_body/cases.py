"""Noisy data from those models."""

from dataclasses import dataclass

import numpy as np

import adsdl
from adsdl import kernels
from adsdl.engine.quadrature import trapezoid_weights
from bench.accuracy.physics.tools import log_uniform, support
from bench.many_body import models
from bench.many_body.models import OMEGA

SEEDS = {"tuning": 6000, "report": 7000}


@dataclass(frozen=True)
class Case:
    family: str
    data: adsdl.Correlator
    kernel: kernels.Kernel
    omega: np.ndarray  # the true support
    truth: np.ndarray
    offset: float = 0.0

    def on_support(self, omega, rho):
        flat = rho.reshape(len(omega), -1).T
        return np.transpose([np.interp(self.omega, omega, r, 0, 0) for r in flat]).reshape(
            self.truth.shape
        )

    def error(self, rho):
        """Relative L2, over all elements."""
        return np.linalg.norm(rho - self.truth) / np.linalg.norm(self.truth)

    def held(self, spectrum, level):
        """The share of the points above 5% of their element's maximum that the band holds."""
        low, high = (self.on_support(spectrum.omega, edge) for edge in spectrum.band(level))
        hits = []
        for part in (np.real, np.imag):
            truth, least = part(self.truth), 1e-3 * np.abs(self.truth).max()
            counts = np.abs(truth) > np.maximum(0.05 * np.abs(truth).max(axis=0), least)
            hits.append(((part(low) <= truth) & (truth <= part(high)))[counts])
        return np.concatenate(hits).mean()


def make_case(rng, family, rho, kernel=None, offset=0.0):
    """With noise of 1e-3 to 1e-5 of the largest value, alike in every element."""
    beta, count = log_uniform(rng, 15, 60), int(log_uniform(rng, 60, 200))
    x = (2 * np.arange(count) + 1) * np.pi / beta
    if kernel is None and rng.random() < 0.4:
        kernel, x = kernels.FermionTime(beta), np.linspace(0, beta, count)
    kernel = kernel or kernels.FermionMatsubara()
    inside = support(OMEGA, np.abs(rho).reshape(len(OMEGA), -1).sum(axis=1))
    omega, rho = OMEGA[inside], rho[inside]
    exact = np.tensordot(kernel(x[:, None], omega) * trapezoid_weights(omega), rho, 1)
    error = 10.0 ** rng.choice([-3, -4, -5]) * np.abs(exact).max()
    real, imaginary = rng.normal(0, error, (2, *exact.shape))
    noise = real + 1j * imaginary if np.iscomplexobj(exact) else real
    data = adsdl.Correlator(x, exact + noise + offset, error)
    return Case(family, data, kernel, omega[::2], rho[::2], offset)


def _streams(suite, kind, repeats, families):
    for repeat in range(repeats):
        for index, family in enumerate(families):
            yield np.random.default_rng([SEEDS[suite], kind, repeat, index]), family


def matrices(suite, repeats):
    for rng, (model, size) in _streams(suite, 0, repeats, models.MATRICES[suite]):
        yield make_case(rng, f"{model.__name__} {size} × {size}", model(rng, size))


def self_energies(suite, repeats):
    for rng, model in _streams(suite, 1, repeats, models.SELF_ENERGIES):
        yield make_case(
            rng, model.__name__, model(rng), kernels.FermionMatsubara(), rng.uniform(0.5, 4)
        )


def signed(suite, repeats):
    for rng, model in _streams(suite, 2, repeats, models.SIGNED):
        kernel = kernels.KallenLehmann() if model is models.gluon else None
        yield make_case(rng, model.__name__, model(rng), kernel)
