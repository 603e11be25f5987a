import itertools
import math
import pickle

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.integrate import solve_ivp
from scipy.special import eval_genlaguerre, gammaln, jn_zeros, jv

import adsdl
from adsdl.holography.galerkin import (
    Mesh,
    decay_constants_backward,
    levels_forward,
    masses_backward,
)
from tests.holography.mode_reference import reference_levels

SOFT_WALL_F = 1 / (np.sqrt(2) * np.pi)


def soft_wall_masses(spin, count):
    return 2 * np.sqrt(np.arange(count) + spin)


def close(found, expected, tolerance=1e-10):
    np.testing.assert_allclose(found, expected, rtol=tolerance)


@pytest.mark.parametrize("spin", [1, 2, 3, 4, 30])
def test_ten_levels_of_the_soft_and_hard_wall(spin):
    close(adsdl.soft_wall(0.4).modes(spin, 10).masses, 0.4 * soft_wall_masses(spin, 10))
    close(adsdl.hard_wall(3.0).modes(spin, 10).masses, jn_zeros(spin - 1, 10) / 3)
    close(adsdl.hard_wall(3.0, "dirichlet").modes(spin, 10).masses, jn_zeros(spin, 10) / 3)


def test_decay_constants_of_the_soft_and_hard_wall():
    close(adsdl.soft_wall(0.4).modes(1, 10).decay_constants, 0.4 * SOFT_WALL_F)
    expected = SOFT_WALL_F / (3 * np.abs(jv(1, jn_zeros(0, 10))))
    close(adsdl.hard_wall(3.0).modes(1, 10).decay_constants, expected)


@pytest.mark.parametrize("spin", [1, 2, 4])
def test_profiles_are_the_laguerre_modes(spin):
    z, n = np.linspace(0, 4, 81), np.arange(6)[:, None]
    norm = np.sqrt(2) * np.exp((gammaln(n + 1) - gammaln(n + spin + 1)) / 2)
    expected = norm * z ** (2 * spin) * eval_genlaguerre(n, spin, z**2)
    modes = adsdl.soft_wall().modes(spin, 6)
    envelope = np.maximum(np.abs(expected).max(axis=0), 1.0)  # v grows by decades, through zeros
    np.testing.assert_allclose(modes.profiles(z) / envelope, expected / envelope, atol=1e-7)
    weight = np.exp(-(z**2) / 2)[1:] * z[1:] ** (0.5 - spin)
    np.testing.assert_allclose(modes.wavefunctions(z[1:]), weight * expected[:, 1:], atol=1e-8)
    assert modes.profiles(1.0).shape == (6,)
    assert not modes.profiles(100.0).any()


@pytest.mark.parametrize("boundary", ["neumann", "dirichlet"])
def test_profiles_reach_a_wall(boundary):
    modes, z = adsdl.hard_wall(1.0, boundary).modes(1, 3), np.linspace(0, 1, 41)
    m = modes.masses[:, None]
    expected = np.sqrt(2) * z * jv(1, m * z) / np.abs(jv(int(boundary == "neumann"), m))
    np.testing.assert_allclose(modes.profiles(z), expected, atol=1e-8)


@pytest.mark.parametrize("weight", [0.2, 3.0])
def test_an_isospectral_dilaton_changes_one_decay_constant(weight):
    def dilaton(z):
        gauss = np.exp(-(z**2))
        return z**2 - 2 * np.log(1 + z**2 * gauss / (1 - (1 + z**2) * gauss + weight))

    modes = adsdl.Geometry(dilaton).modes(1, 6)
    close(modes.masses, soft_wall_masses(1, 6))
    close(modes.decay_constants, SOFT_WALL_F * np.sqrt([1 + 1 / weight, 1, 1, 1, 1, 1]))


@pytest.mark.parametrize("kappa", [1e-9, 1e-2, 1e3, 1e9])
def test_any_scale_of_z(kappa):
    modes = adsdl.Geometry(lambda z: (kappa * z) ** 2).modes(1, 4)
    close(modes.masses, kappa * soft_wall_masses(1, 4))
    close(modes.decay_constants, kappa * SOFT_WALL_F)


def test_many_levels():
    modes = adsdl.soft_wall().modes(1, 100)
    close(modes.masses, soft_wall_masses(1, 100))
    close(modes.decay_constants, SOFT_WALL_F, 1e-9)


def test_functions_that_take_only_scalars():
    geometry = adsdl.Geometry(lambda z: math.pow(z, 2) if z > 0 else 0, lambda z: -math.log(z))
    close(geometry.modes(2, 4).masses, soft_wall_masses(2, 4))
    assert geometry.dilaton([[1, 2]]).tolist() == [[1, 4]]
    close(adsdl.Geometry(lambda z: 0, z_max=1).modes(1, 3).masses, jn_zeros(0, 3))


def test_a_warp_alone_can_confine():
    geometry = adsdl.Geometry(warp=lambda z: -np.log(z) - z**2)
    close(geometry.modes(2, 4).masses, np.sqrt(3) * soft_wall_masses(2, 4))


def test_negative_dilatons():
    geometry = adsdl.Geometry(lambda z: -(z**2))
    close(geometry.modes(3, 5).masses, soft_wall_masses(1, 5))
    close(geometry.modes(1, 5).decay_constants, SOFT_WALL_F, 1e-9)
    coulomb = adsdl.Geometry(lambda z: -2 * z).modes(1, 25)
    close(coulomb.masses, np.sqrt(1 - 0.25 / (np.arange(25) + 1.5) ** 2))


@pytest.mark.parametrize(
    ("dilaton", "z_max"),
    [
        (lambda z: z**1.5, 25),
        (lambda z: z**2 + np.sqrt(z), 9),
        (lambda z: z**30, 1.17),
        (lambda z: np.expm1(z**2), 2.1),
        (lambda z: z**2 * (z - 3) ** 2, 4.8),
        (lambda z: 6 * z**2 + 6 * z + np.tanh(1 / (6 * z) - 1.6), 3.5),
        (lambda z: z**2 + np.abs(z - 2.25), 9),
    ],
)
def test_awkward_dilatons_against_finite_volumes(dilaton, z_max):
    geometry = adsdl.Geometry(dilaton)
    modes = geometry.modes(1, 4)
    close([modes.masses, modes.decay_constants], reference_levels(geometry, 1, 4, z_max), 1e-6)
    assert modes.accuracy < 1e-8


@pytest.mark.parametrize(("place", "width"), [(1, 1e-3), (0.37, 1e-4), (2.113, 2e-4)])
def test_a_narrow_bump_is_found_and_saved(place, width):
    geometry = adsdl.Geometry(lambda z: z**2 + 5 * np.exp(-(((z - place) / width) ** 2)))
    stops = [1e-6, place - 8 * width, place, place + 8 * width, 6.0]

    def far_flux(mass):
        def slopes(z, state):
            weight = np.exp(-geometry.background(z))
            return state[1] / weight, -(mass**2) * weight * state[0]

        state = [stops[0] ** 2, 2.0]
        for span in itertools.pairwise(stops):
            state = solve_ivp(slopes, span, state, "DOP853", rtol=1e-10, atol=1e-20).y[:, -1]
        return state[1]

    (mass,) = geometry.modes(1, 1).masses
    assert mass < 1.999 and far_flux(mass * (1 - 1e-7)) * far_flux(mass * (1 + 1e-7)) < 0
    close(pickle.loads(pickle.dumps(geometry)).modes(1, 1).masses, mass, 1e-8)


def test_a_narrower_bump_needs_a_knot_and_is_not_vouched_for():
    def bump(width):
        """Its ∫ e^Φ dz, which is all that a narrow bump does, is the same for any width."""
        return lambda z: z**2 + np.log1p(0.1 / width * np.exp(-(((z - 1) / width) ** 2)))

    modes = adsdl.Geometry(bump(1e-6), knots=[1.0]).modes(1, 2)
    close(modes.masses, adsdl.Geometry(bump(1e-4)).modes(1, 2).masses, 1e-3)
    assert modes.masses[0] < 1.95 and "features wider than 0.02% of z" in str(modes)


def test_a_steep_wall_is_a_neumann_wall():
    modes = adsdl.Geometry(lambda z: 1e12 * max(0, z - 1) ** 2).modes(1, 3)
    close(modes.masses, jn_zeros(0, 3), 2e-6)


def test_a_far_wall_changes_nothing():
    close(adsdl.Geometry(lambda z: z**2, z_max=1e4).modes().masses, soft_wall_masses(1, 6))


def test_a_level_above_the_threshold_is_no_mass():
    geometry = adsdl.Geometry(lambda z: 20 * (np.logaddexp(z, -z) - np.log(2)))
    modes = geometry.modes(1, 8)
    bound = reference_levels(geometry, 1, 8, 15)[0]
    bound = bound[bound < 10]
    assert modes.bound.sum() == len(bound) == 4
    close(modes.masses[:4], bound, 1e-6)
    assert np.isnan(modes.masses[4:]).all() and np.isnan(modes.decay_constants[4:]).all()
    assert np.isnan(modes.profiles([1.0])[4:]).all()
    assert modes.threshold == pytest.approx(10, rel=1e-4)
    assert "not bound" in str(modes)


@pytest.mark.parametrize(("dilaton", "threshold"), [(lambda z: 3 * z, 1.5), (None, 0.0)])
def test_a_background_may_bind_nothing(dilaton, threshold):
    geometry = adsdl.Geometry(dilaton)
    modes = geometry.modes()
    assert not modes.bound.any() and np.isfinite(geometry.z_max)
    assert modes.threshold == pytest.approx(threshold, abs=1e-4)
    pyplot.close(modes.plot().figure)


def test_the_potential_of_the_soft_wall():
    z = np.linspace(0.1, 4, 9)
    close(adsdl.soft_wall().potential(z, 2), z**2 + 2 + 3.75 / z**2, 1e-6)


@pytest.mark.parametrize("edges", [[0, 7], [0, 1, 2.5, 4, 7]])
def test_backward_passes_against_central_differences(edges):
    mesh = Mesh(np.array(edges, dtype=float), 48 if len(edges) == 2 else 16, spin=1)
    directions = np.array([mesh.z**2, np.tanh(mesh.z), np.sin(2 * mesh.z), 1 + 0 * mesh.z])

    def forward_and_backward(parameters, name, backward):
        levels = levels_forward(mesh, parameters @ directions, 4)
        return getattr(levels, name), backward(levels) @ directions.T

    for pair in (("masses", masses_backward), ("decay_constants", decay_constants_backward)):
        error = adsdl.check_gradient(
            lambda p, pair=pair: forward_and_backward(p, *pair), [1, 0.5, 0.2, 0.3], step=1e-5
        )
        assert error < 1e-7


def test_saved_functions_serve_any_level_and_spin(tmp_path):
    geometry = adsdl.Geometry(lambda z: z**1.7 + np.sin(z), lambda z: -np.log(z + z**3 / 9))
    geometry.save(tmp_path / "geometry.npz")
    expected = geometry.modes(3, 30).masses
    for copy in (adsdl.load(tmp_path / "geometry.npz"), pickle.loads(pickle.dumps(geometry))):
        close(copy.modes(3, 30).masses, expected)
        assert (copy.z_max, copy.boundary) == (geometry.z_max, "open")
        pyplot.close(copy.plot().figure)


@pytest.mark.parametrize(
    "geometry", [adsdl.hard_wall(2.0), adsdl.Geometry(lambda z: 10 * np.log(np.cosh(z)))]
)
def test_modes_are_saved(geometry, tmp_path):
    modes = geometry.modes(1, 3)
    modes.save(tmp_path / "modes.npz")
    copy = adsdl.load(tmp_path / "modes.npz")
    assert str(copy) == str(modes) and str(copy.geometry).startswith("Geometry with")
    close(copy.wavefunctions([0.5, 1.0]), modes.wavefunctions([0.5, 1.0]))
    close(copy.geometry.modes(1, 3).masses, modes.masses)
    pyplot.close(copy.plot().figure)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: adsdl.soft_wall(-1), "kappa"),
        (lambda: adsdl.hard_wall(np.nan), "z_max"),
        (lambda: adsdl.hard_wall(1, "robin"), "boundary"),
        (lambda: adsdl.Geometry(boundary="dirichlet"), "needs a wall"),
        (lambda: adsdl.Geometry(2.0), "function of z"),
        (lambda: adsdl.Geometry(warp=lambda z: 0 * z), "pass A itself"),
        (lambda: adsdl.Geometry(np.log), "finite value"),
        (lambda: adsdl.Geometry(lambda z: np.nan), "not finite"),
        (lambda: adsdl.Geometry(lambda z: 1 - math.sqrt(1 - z * z)).modes(), "not finite at z = 1"),
        (lambda: adsdl.soft_wall().modes(spin=0), "spin"),
        (lambda: adsdl.soft_wall().modes(count=10**6), "limit"),
        (lambda: adsdl.soft_wall().modes().profiles([-1]), "negative"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
