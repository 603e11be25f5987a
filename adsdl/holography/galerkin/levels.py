"""Masses, decay constants and modes on a mesh, each with its derivative."""

from typing import Any, NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.holography.galerkin.eigenpairs import lowest_eigenpairs
from adsdl.holography.galerkin.forms import Forms
from adsdl.holography.galerkin.mesh import Exponents, Mesh

G5 = 2 * np.pi  # the five-dimensional gauge coupling, for three colours


class Levels(NamedTuple):
    """The lowest levels on a mesh, with what the backward pass needs. Rows are as in `Forms`."""

    squares: Array  # m²
    masses: Array  # −√|m²| for a tachyon
    decay_constants: Array  # NaN unless the spin is 1
    fluxes: Array  # F, with the eigenvector's arbitrary sign
    vectors: Array  # coefficients x of every eigenvector found
    inverses: Array  # xᵀ M x = 1 / (m² + a shift) for each of those
    forms: Forms
    modes: tuple[Array, Array]  # φ and Dφ
    probe: tuple[Array, Array]  # g and Dg

    @property
    def coefficients(self) -> Array:
        """Of the normalised modes, as (levels, elements, shapes)."""
        count = len(self.masses)
        lowest = self.vectors[:count] / np.sqrt(self.inverses[:count, None])
        return self.forms.mesh.by_element(lowest)


def levels_forward(
    mesh: Mesh, b: Array, count: int, ceiling: float = np.inf, potential: Array | None = None
) -> Levels:
    """The lowest `count` levels of K x = m² M x, or as many as lie below the mass `ceiling`.

    The decay constant is f = F / (g₅ m), with F = e^(−B) u′ at z = 0. Multiplying the equation of
    motion by a taper that falls from 1 to 0 turns that limit into an integral, which converges as
    fast as the masses do. With g the taper's row,

        F = ∫ e^(s−b) [(m² − U) φ g − Dφ Dg] dz.
    """
    forms = Forms.of(mesh, b, potential)
    inverses, vectors, count = lowest_eigenpairs(forms, count, ceiling)
    lowest = vectors[:count] / np.sqrt(inverses[:count, None])
    phi, slope = lowest @ forms.values, lowest @ forms.slopes
    # The quotient again, as sums of squares: its error is the square of the vector's.
    energies = np.vecdot(slope, slope) + (0.0 if potential is None else phi**2 @ potential)
    squares = energies / np.vecdot(phi, phi)
    masses = np.copysign(np.sqrt(np.abs(squares)), squares)

    if mesh.exponents == Exponents(1, 1) and count:
        probe = forms.taper(float(mesh.edges[mesh.edges[:-1].searchsorted(1 / masses[-1])]))
        fluxes = -(forms.plus_potential(-squares) * phi) @ probe[0] - slope @ probe[1]
    else:
        probe, fluxes = (b[:0], b[:0]), masses * np.nan
    constants = np.abs(fluxes) / (G5 * masses)
    return Levels(squares, masses, constants, fluxes, vectors, inverses, forms, (phi, slope), probe)


def masses_backward(levels: Levels) -> Array:
    """The masses' gradient. A stationary quotient does not feel the change of its vector:

    δm² = ∫ e^(s−b) {[(m² − U) φ² − (Dφ)²] δb + φ² δU} dz.
    """
    (phi, slope), forms = levels.modes, levels.forms
    density = phi**2
    d_squares = forms.gradient(-forms.plus_potential(-levels.squares) * density - slope**2, density)
    return d_squares / (2 * np.abs(levels.masses[:, None]))


def modes_backward(levels: Levels, chosen: Any, d_phi: Array, d_slope: Array) -> Array:
    """The gradient of Σ (a φ + c Dφ), for rows a = `d_phi` and c = `d_slope` of `chosen` levels.

    It needs every eigenvector: a dense mesh, and no ceiling. First-order perturbation theory gives
    δφ as a sum over all other levels j, which is taken once, in the adjoint
    y = Σ φⱼ Σ (a φⱼ + c Dφⱼ) / (m² − mⱼ²). With G = Σ (a φ + c Dφ),

        δG = Σ [G φ²/2 − (a φ + c Dφ)/2 − Dy Dφ − (U − m²) y φ] δb + Σ y φ δU.
    """
    forms, vectors, inverses = levels.forms, levels.vectors, levels.inverses
    phi, slope = (rows[chosen] for rows in levels.modes)
    gaps = inverses / inverses[chosen, None] - 1  # xⱼᵀ (m² M − K) xⱼ
    gaps[np.arange(len(gaps)), chosen] = np.inf  # leaves out the level itself
    adjoint = ((d_phi @ forms.values.T + d_slope @ forms.slopes.T) @ vectors.T / gaps) @ vectors
    terms, crossed = d_phi * phi + d_slope * slope, adjoint @ forms.values * phi
    d_b = (terms.sum(axis=1, keepdims=True) * phi**2 - terms) / 2 - adjoint @ forms.slopes * slope
    return forms.gradient(d_b - forms.plus_potential(-levels.squares[chosen]) * crossed, crossed)


def decay_constants_backward(levels: Levels) -> Array:
    """The decay constants' gradient: F moves with its mode, with the row g, with U and with m²."""
    (phi, slope), (g, dg), forms = levels.modes, levels.probe, levels.forms
    masses, constants = levels.masses, levels.decay_constants
    d_phi, d_slope = -forms.plus_potential(-levels.squares) * g, -dg[None]
    d_flux = modes_backward(levels, np.arange(len(masses)), d_phi, d_slope)
    d_flux -= forms.gradient((d_phi * phi + d_slope * slope) / 2, phi * g)
    # δf/f = δF/F − δm/m, whichever sign the eigenvector came with.
    scale = constants / levels.fluxes
    through_mass = 2 * scale * masses * (phi @ g) - constants / masses
    return scale[:, None] * d_flux + through_mass[:, None] * masses_backward(levels)
