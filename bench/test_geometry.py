"""The direct fit and its solver, beside SciPy over a finite-difference solver.

The peer gets the prior that our evidence chose for free, only the parameters that this prior leaves
free, and the coarsest extrapolated grid that is good to a fiftieth of the errors, as our fit is.
"""

import numpy as np
import pytest
from scipy.optimize import least_squares

import adsdl
from adsdl.holography.fit.misfit import Measurements, quick_mesh
from adsdl.holography.fit.search import Search
from adsdl.holography.fit.smooth_model import SmoothModel
from adsdl.holography.galerkin import decay_constants_backward, levels_forward, masses_backward
from tests.holography.mode_reference import extrapolated_levels

GRIDS = (25, 35, 50, 70, 100, 140, 200, 280, 400, 560, 800)


class Peer:
    """Residuals by finite differences, for `background(parameters, spin)`, a function of z."""

    def __init__(self, fit, background, best):
        self.data, self.background = fit.measured, background
        self.boxes = {
            spin: quick_mesh(fit.geometry, spin, count).edges[-1]
            for spin, count in self.data.counts().items()
        }
        for self.points in GRIDS:
            if np.abs(self.residuals(best) - fit.residuals).max() < 0.02:
                return
        raise AssertionError("no grid is accurate enough")

    def residuals(self, parameters):
        data, fitted = self.data, np.empty(len(self.data.values))
        for spin, count in data.counts().items():
            here, at = data.picks(spin)
            background, decays = self.background(parameters, spin), data.is_decay[here].any()
            levels = extrapolated_levels(background, self.boxes[spin], count, self.points, decays)
            fitted[here] = levels.ravel()[at]
        return (fitted - data.values) / data.errors

    def fit(self, centre, directions):
        def with_prior(scaled):
            return np.append(self.residuals(centre + directions @ scaled), scaled)

        start = np.zeros(directions.shape[1])
        return least_squares(with_prior, start, ftol=1e-3)


@pytest.mark.parametrize("names", ["rho", "psi", "upsilon", "rho a2 rho3 a4"])
def test_free_geometry(race, names):
    towers = [adsdl.meson_tower(name) for name in names.split()]
    fit, model = adsdl.fit_geometry(*towers), SmoothModel.for_towers(towers)
    search = Search(model, Measurements.of(towers, fit.mass_floor))
    prior = search.run(0 * fit.coordinates).evidence.equivalent_prior()
    free = prior.widths > 1e-3
    free[model.waves.size :] &= model.several_spins
    bases = {}

    def background(parameters, spin):
        def at(z):
            if (key := (spin, z.size)) not in bases:
                bases[key] = model.waves(z), (2 * spin - 1) * np.log(z)
            return bases[key][0] @ model.coefficients(parameters, spin) + bases[key][1]

        return at

    peer = Peer(fit, background, fit.coordinates)
    arguments = prior.centre, np.diag(prior.widths)[:, free]
    ours = fit.chi2 + np.sum(prior.scaled(fit.coordinates) ** 2)
    assert 2 * peer.fit(*arguments).cost == pytest.approx(ours, abs=1.0)
    race(
        f"`fit_geometry`: {', '.join(names.split())} ({fit.points} values)",
        lambda: adsdl.fit_geometry(*towers),
        {"SciPy `least_squares`, finite differences": lambda: peer.fit(*arguments)},
    )


def test_formula(race):
    def dilaton(z, kappa, height, rate):
        return (kappa * z) ** 2 + height * np.tanh(rate * z)

    modes = adsdl.Geometry(lambda z: dilaton(z, 0.55, -1.5, 0.6)).modes(1, 4)
    tower = adsdl.Tower(modes.masses, decay_constants=modes.decay_constants)
    priors = {"kappa": (0.5, 0.2), "height": (-1.0, 2.0), "rate": (0.5, 0.3)}
    model, (means, widths) = adsdl.GeometryModel(dilaton, priors), np.transpose([*priors.values()])
    fit = adsdl.fit_geometry(tower, model=model)
    best = list(fit.parameters.values())
    peer = Peer(fit, lambda values, spin: lambda z: dilaton(z, *values) + np.log(z), best)
    assert means + widths * peer.fit(means, np.diag(widths)).x == pytest.approx(best, abs=1e-3)
    race(
        "`fit_geometry`: a formula with 3 parameters (8 values)",
        lambda: adsdl.fit_geometry(tower, model=model),
        {"SciPy `least_squares`, finite differences": lambda: peer.fit(means, np.diag(widths))},
    )


def test_levels_with_their_jacobian(race):
    geometry = adsdl.Geometry(lambda z: z**2 + 0.5 * np.tanh(z))
    mesh, modes = quick_mesh(geometry, 1, 6), geometry.modes(1, 6)
    b = geometry.dilaton(mesh.z)

    def hundred_solves():
        for _ in range(100):
            levels = levels_forward(mesh, b, 6)
            masses_backward(levels), decay_constants_backward(levels)
        return levels

    assert hundred_solves().masses == pytest.approx(modes.masses, rel=1e-7)
    assert hundred_solves().decay_constants == pytest.approx(modes.decay_constants, rel=1e-5)
    race("Six masses and decay constants, with their Jacobian", (hundred_solves, 100), rounds=10)


def test_modes(race):
    geometry = adsdl.Geometry(lambda z: z**2 + 0.5 * np.tanh(z))
    masses = geometry.modes(1, 10).masses

    def peer(points):
        return extrapolated_levels(geometry.background, 9.0, 10, points)[0]

    points = next(
        n for n in (*GRIDS, 1100, 1600, 2200) if np.abs(peer(n) / masses - 1).max() < 1e-8
    )
    race(
        "`Geometry.modes`: ten levels, with the box found and convergence checked",
        lambda: geometry.modes(1, 10),
        {"SciPy finite differences to 1e-8, given box and grid": lambda: peer(points)},
        rounds=10,
    )
