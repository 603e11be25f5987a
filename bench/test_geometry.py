"""The direct fit and its solver, beside SciPy over a finite-difference solver.

The peer gets the prior that our evidence chose for free, only the parameters that this prior leaves
free, and the coarsest extrapolated grid that is good to a fiftieth of the errors, as our fit is.
"""

import warnings

import numpy as np
import pytest
from scipy.optimize import least_squares

import adsdl
from adsdl.holography.data.fields import VECTOR, Field
from adsdl.holography.fit.models.family import Family
from adsdl.holography.fit.models.guesses import guesses
from adsdl.holography.fit.search import Search
from adsdl.holography.galerkin import (
    Mesh,
    decay_constants_backward,
    levels_forward,
    masses_backward,
)
from adsdl.holography.observables.correlators import PionDecayConstant
from adsdl.holography.observables.spectrum import LowestLevels
from adsdl.holography.solver.meshing import quick_mesh
from tests.holography.mode_reference import (
    G5,
    extrapolated,
    extrapolated_levels,
    pion_constant_on_grid,
    pion_on_grid,
)

GRIDS = (25, 35, 50, 70, 100, 140, 200, 280, 400, 560, 800)
SCIPY = "SciPy `least_squares`, finite differences"


class Peer:
    """Residuals by finite differences. `functions(parameters)` gives B(z, spin) and β(z)."""

    def __init__(self, fit, functions, best):
        self.data, self.functions = fit.measured, functions
        self.boxes = {
            field: quick_mesh(fit.geometry.equation(field), count).edges[-1]
            for field, count in self.data.counts().items()
        }
        for self.points in GRIDS:
            if np.abs(self.residuals(best) - fit.residuals).max() < 0.02:
                return
        raise AssertionError("no grid is accurate enough")

    def values(self, observable, background, beta):
        if isinstance(observable, PionDecayConstant):
            box = self.boxes[Field.of("axial")]
            return extrapolated(
                lambda n: [pion_constant_on_grid(background, beta, box, n)], self.points
            )
        if not isinstance(observable, LowestLevels):  # g_ρππ came with the pion's masses
            return self.pion[-1:]
        field, count, box = observable.field, observable.count, self.boxes[observable.field]
        if field.name == "pseudoscalar":
            box = max(box, self.boxes[VECTOR])
            self.pion = extrapolated(
                lambda n: pion_on_grid(background, beta, box, count, n), self.points
            )
            return self.pion
        options = self.points, observable.decays, beta if field.name == "axial" else None
        return extrapolated_levels(
            lambda z: background(z, field.spin), box, count, *options
        ).ravel()

    def residuals(self, parameters):
        data, functions = self.data, self.functions(parameters)
        fitted = np.empty(len(data.values))
        for observable, entries, places in data.groups:
            fitted[entries] = self.values(observable, *functions)[places]
        return (fitted - data.values) / data.errors

    def fit(self, centre, directions):
        def with_prior(scaled):
            return np.append(self.residuals(centre + directions @ scaled), scaled)

        start = np.zeros(directions.shape[1])
        return least_squares(with_prior, start, ftol=1e-3)


JOINT = adsdl.pion_couplings()


@pytest.mark.parametrize(
    ("names", "options"),
    [
        *((names, {}) for names in ("rho", "psi", "upsilon", "rho a2 rho3 a4")),
        ("rho a1 a2 pi", JOINT),
        ("rho a1 a2 pi", JOINT | {"model_error": 0.05}),
    ],
)
def test_free_geometry(race, names, options):
    towers = [adsdl.meson_tower(name) for name in names.split()]

    def ours():
        with warnings.catch_warnings(action="ignore", category=adsdl.FitWarning):  # on g_ρππ
            return adsdl.fit_geometry(*towers, **options)

    fit, bases = ours(), {}
    family = Family.for_data(None, fit.measured, *guesses(fit.measured))
    prior = Search(family, fit.measured).run(0 * fit.coordinates).evidence.equivalent_prior()
    model, free = family.parts[0], prior.widths > 1e-3
    free[model.waves.size : model.size] &= model.several_spins
    free[-family.parts[-1].size :] = False  # the scalar's bulk mass

    def functions(parameters):
        geometry = family.geometry(parameters)

        def background(z, spin=1):
            if (key := (z[-1], z.size)) not in bases:
                bases[key] = model.waves(z), np.log(z)
            dilaton, warp = geometry.dilaton.coefficients, geometry.warp.deformation.coefficients
            return (
                bases[key][0] @ (dilaton - (2 * spin - 1) * warp) + (2 * spin - 1) * bases[key][1]
            )

        return background, lambda z: (G5 * geometry.condensate.warped(z)) ** 2

    peer = Peer(fit, functions, fit.coordinates)
    arguments = prior.centre, np.diag(prior.widths)[:, free]
    cost = fit.chi2 + np.sum(prior.scaled(fit.coordinates) ** 2)
    assert 2 * peer.fit(*arguments).cost == pytest.approx(cost, abs=1.0)
    title = ", ".join(names.split() + ["f_π", "g_ρππ"] * bool(options))
    title += ", model error 5%" * ("model_error" in options)
    race(
        f"`fit_geometry`: {title} ({fit.points} values)",
        ours,
        {SCIPY: lambda: peer.fit(*arguments)},
        rounds=2 if options else 3,
        cpu=True,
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
    peer = Peer(fit, lambda values: (lambda z, spin: dilaton(z, *values) + np.log(z), None), best)
    assert means + widths * peer.fit(means, np.diag(widths)).x == pytest.approx(best, abs=1e-3)
    race(
        "`fit_geometry`: a formula with 3 parameters (8 values)",
        lambda: adsdl.fit_geometry(tower, model=model),
        {SCIPY: lambda: peer.fit(means, np.diag(widths))},
        rounds=20,
        cpu=True,
    )


def test_levels_with_their_jacobian(race):
    geometry = adsdl.Geometry(lambda z: z**2 + 0.5 * np.tanh(z))
    reach, modes = quick_mesh(geometry.equation(VECTOR), 6).edges[-1], geometry.modes(1, 6)
    mesh = Mesh(np.array([0.0, reach]), degree=33, spin=1)
    b = geometry.dilaton(mesh.z)

    def hundred_solves():
        for _ in range(100):
            levels = levels_forward(mesh, b, 6)
            masses_backward(levels), decay_constants_backward(levels)
        return levels

    assert hundred_solves().masses == pytest.approx(modes.masses, rel=1e-7)
    assert hundred_solves().decay_constants == pytest.approx(modes.decay_constants, rel=1e-5)
    race(
        "Six masses and decay constants, with their Jacobian",
        (hundred_solves, 100),
        rounds=10,
        cpu=True,
    )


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
        cpu=True,
    )
