"""The default's forward against plain sums, and its hand-written backward against differences."""

import numpy as np
import pytest
from scipy.special import voigt_profile

from adsdl import check_gradient, kernels
from adsdl.spectral.models.mixture.averaging import sampled_at_best
from adsdl.spectral.models.mixture.network.layer import Tables
from adsdl.spectral.models.mixture.network.unit import add_masses, sharpened
from adsdl.spectral.models.mixture.peaks.kinds import KINDS, LINE, RESONANCE, Guess, shape_of
from adsdl.spectral.models.mixture.peaks.sums import Sums
from adsdl.spectral.models.mixture.screening import screen
from adsdl.spectral.models.mixture.smooth import smooth_fits
from adsdl.spectral.models.mixture.warping import atlas_fits
from adsdl.spectral.problem.prepare import prepare
from tests.spectral.problems import FERMION, POINTS, gaussian, grid_for, l2_error, mock

BOSON = kernels.BosonTime(5)


def problem_of(kernel, noise=1e-3):
    data = mock(kernel, lambda omega: np.abs(omega) * gaussian(omega, 2.5, 0.7), noise)
    problem = prepare(data, kernel, grid_for(kernel))
    return problem, Tables.of(problem)


def sum_of(problem, tables, names):
    sums = Sums(problem, tables)
    centres = sums.centre + sums.scale * np.arange(len(names))
    return sums.fit(Guess(names, np.array([[0, c, np.log(sums.scale)] for c in centres])))


def gradient_error(fit):
    def at(parameters):
        layer = fit.blueprint.evaluated(parameters)
        return layer.rows, layer.jacobian

    moved = np.random.default_rng(0).normal(0, 0.1, fit.blueprint.size)
    return check_gradient(at, fit.parameters + moved, step=1e-5)


def assert_rows_are_the_sum_on_a_fine_grid(problem, fit):
    omega = np.linspace(*problem.table.edges[[0, -1]], 20_001)
    rows = fit.blueprint.evaluated(fit.parameters).rows
    rho, omega = sampled_at_best(fit, omega), omega + 1e-12 * (omega == 0)
    if problem.table.odd:
        rho[0] = rho[1] / omega[1] * omega[0]
    expected = np.trapezoid(problem.equations.columns(omega)[:, 0] * rho, omega)
    assert l2_error(problem.table.basis @ rows, expected) < 2e-5


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_peak(name):
    for kernel in [BOSON] * (not name.startswith("lower")) + [FERMION] * (name != RESONANCE):
        problem, tables = problem_of(kernel)
        fit = sum_of(problem, tables, ("Gaussian", name))
        assert gradient_error(fit) < 1e-6
        assert_rows_are_the_sum_on_a_fine_grid(problem, fit)


@pytest.mark.parametrize("kernel", POINTS, ids=repr)
def test_templates_and_smooth_curves(kernel):
    problem, tables = problem_of(kernel)
    smooth = smooth_fits(problem, tables)
    matches = screen(problem, tables, smooth[0], ())[:2]
    for fit in smooth + atlas_fits(tables, matches, lambda work, jobs: list(map(work, jobs))):
        assert gradient_error(fit) < 1e-6
        assert_rows_are_the_sum_on_a_fine_grid(problem, fit)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("Gaussian", lambda u: gaussian(u, 0, 1)),
        ("Lorentzian", lambda u: 1 / (1 + u**2) / np.pi),
        ("Voigt peak", lambda u: voigt_profile(u, 0.8, 0.4)),
        ("semicircle", lambda u: np.sqrt(np.maximum(4 - u**2, 0)) / (2 * np.pi)),
    ],
)
def test_named_shapes_are_what_they_say(name, formula):
    template, u = shape_of(name, 72)[0], np.linspace(-20, 20, 4001)
    assert l2_error(np.interp(u, template.knots, np.exp(template.log_values)), formula(u)) < 0.005


def test_a_resonance_is_breit_and_wigners():
    def rho(omega):
        return omega / ((omega**2 - 4) ** 2 + omega**2)

    problem = prepare(mock(BOSON, rho, 1e-5), BOSON, grid_for(BOSON))
    fit, units = sum_of(problem, Tables.of(problem), (RESONANCE,)), problem.equations
    found = sampled_at_best(fit, problem.omega) * units.density
    assert l2_error(found, rho(problem.omega * units.frequency)) < 0.005


def test_a_line_keeps_its_weight_and_position_on_a_coarse_grid():
    problem, tables = problem_of(BOSON)
    fit, omega = sum_of(problem, tables, (LINE,)), 5 * np.array([0, 1, 2.2, 4, 6])
    rho, (log_weight, position, _) = sampled_at_best(fit, omega), fit.found.units[0]
    assert np.trapezoid(rho, omega) == pytest.approx(np.exp(log_weight))
    assert np.trapezoid(omega * rho, omega) == pytest.approx(np.exp(log_weight) * position)


@pytest.mark.parametrize("width", [0.003, 0.1, 0.5])
def test_sampling_keeps_the_weight_of_any_peak_and_the_values_of_a_resolved_one(width):
    grid, knots = np.linspace(-4, 4, 81), 0.123 + width * np.linspace(-7, 7, 2001)
    masses = np.zeros((1, len(grid)))
    add_masses(knots, gaussian(knots, 0.123, width), grid, masses[0])
    (masses,) = sharpened(masses, grid)
    assert masses.min() >= 0 and masses.sum() == pytest.approx(1, abs=1e-9)
    assert masses @ grid == pytest.approx(0.123, abs=1e-3)
    assert width < 0.5 or l2_error(masses / 0.1, gaussian(grid, 0.123, width)) < 1e-4
