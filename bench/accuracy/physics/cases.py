"""Seeded problems whose truths come from the solvers. Design never uses "report"."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from adsdl import kernels
from bench.accuracy.cases import Case, measure
from bench.accuracy.physics import (
    electrons,
    hadrons,
    non_crossing,
    other_electrons,
    other_responses,
    responses,
)
from bench.accuracy.physics.tools import log_uniform, support

_GRID_POINTS = 401


# Each setting gives a kernel and its points, for a spectrum that reaches |ω| = top, in a unit
# of frequency in which the solver's own is `unit`.
def fermions(rng, top, unit):
    beta, count = log_uniform(rng, 30, 300) / top, int(log_uniform(rng, 32, 201))
    if rng.random() < 0.5:
        return kernels.FermionTime(beta), np.linspace(0, beta, count)
    return kernels.FermionMatsubara(), (2 * np.arange(count) + 1) * np.pi / beta


def bosons(rng, top, unit):
    beta, count = log_uniform(rng, 20, 200) / top, int(log_uniform(rng, 24, 129))
    if rng.random() < 0.5:
        return kernels.BosonTime(beta), np.linspace(0, beta, count)
    return kernels.BosonMatsubara(), 2 * np.pi * np.arange(count) / beta


def cold_lattice(rng, top, unit):
    return kernels.Laplace(), np.arange(1, rng.integers(24, 65) + 1) * rng.uniform(0.8, 2) / top


def hot_lattice(rng, top, unit):
    """Half of the period, at the solver's own temperature."""
    count = rng.integers(24, 49)
    return kernels.BosonTime(1 / unit), np.arange(1, count + 1) / (2 * count * unit)


def momenta(rng, top, unit):
    count = rng.integers(32, 101)
    return kernels.KallenLehmann(), np.arange(1, count + 1) * top / count


@dataclass(frozen=True)
class Family:
    solver: Callable
    setting: Callable
    classes: tuple[str, ...] = ()  # what must leave the atlas for this family to be new to it
    scored_share: float = 1.0


_SELF_ENERGIES = ("hubbard_self_energy", "impurity_self_energy", "liquid_self_energy")
_QUASIPARTICLES = ("hubbard_at_momentum", "liquid", "phonon_kink")
_ATLAS = (
    Family(non_crossing.nca_impurity, fermions, ("impurity",)),
    Family(non_crossing.nca_hubbard, fermions, ("hubbard", "cluster")),
    Family(non_crossing.nca_self_energy, fermions, _SELF_ENERGIES),
    Family(electrons.second_order_lattice, fermions, _QUASIPARTICLES),
    Family(electrons.momentum_average_polaron, fermions, ("polaron", "satellites")),
    Family(electrons.abrikosov_gorkov, fermions, ("superconductor",)),
    Family(electrons.disordered_lattice, fermions, ("bands", "alloy")),
    Family(responses.cubic_mermin, bosons, ("electron_gas", "lattice_response")),
    Family(responses.two_spinons, bosons, ("spinons", "magnons")),
    Family(responses.allen_optics, bosons, ("optics", "hubbard_optics")),
    Family(hadrons.r_ratio, momenta, ("hadronic",), scored_share=0.6),
    Family(hadrons.vector_current, cold_lattice, ("hadronic",), scored_share=0.45),
    Family(hadrons.hot_quarkonium, hot_lattice, ("thermal",), scored_share=0.35),
)
_TUNING = (
    Family(other_electrons.syk, fermions),
    Family(other_electrons.luttinger, fermions),
    Family(other_electrons.landau_levels, fermions),
    Family(other_responses.phonon_states, bosons),
    Family(other_responses.elliott_excitons, bosons),
    Family(other_responses.havriliak_negami, bosons),
)
_REPORT = (
    Family(other_electrons.hofstadter, fermions),
    Family(other_electrons.yu_shiba_rusinov, fermions),
    Family(other_electrons.x_ray_edge, fermions),
    Family(other_responses.fano_phonon, bosons),
    Family(other_responses.kitaev_raman, bosons),
    Family(other_responses.mode_coupling_liquid, bosons),
)
SUITES = {"tuning": (4000, _ATLAS + _TUNING), "report": (5000, _ATLAS + _REPORT)}


def suite(name, repeats):
    """Each family `repeats` times."""
    seed, families = SUITES[name]
    return [
        make_case(np.random.default_rng([seed, r, f]), family)
        for r in range(repeats)
        for f, family in enumerate(families)
    ]


def make_case(rng, family):
    """The truth ends where its weight does, so the case's grid is its exact support."""
    nodes, rho = family.solver(rng)
    inside, unit = support(nodes, rho), log_uniform(rng, 0.1, 10)
    nodes, rho = unit * nodes[inside], rho[inside]
    rho = rho / np.trapezoid(rho, nodes)
    kernel, x = family.setting(rng, np.abs(nodes).max(), unit)
    exact = transform(kernel, x, nodes, rho)
    if family.setting in (cold_lattice, hot_lattice):
        relative = True
    else:  # No method keeps its relative precision deep inside a gap.
        relative = None if np.abs(exact).min() > 1e-3 * np.abs(exact).max() else False
    omega = np.linspace(nodes[0], nodes[-1], _GRID_POINTS)
    return Case(
        family.solver.__name__,
        *measure(rng, x, exact, relative),
        kernel,
        omega,
        np.interp(omega, nodes, rho),
        family.scored_share,
        family.classes,
    )


def transform(kernel, x, nodes, rho, order=4):
    """∫ K ρ dω for straight lines between the nodes, by Gauss's rule on every cell."""
    points, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(nodes)[:, None] / 2
    omega = (nodes[:-1, None] + half * (1 + points)).ravel()
    return kernel(x[:, None], omega) @ (np.interp(omega, nodes, rho) * (half * weights).ravel())
