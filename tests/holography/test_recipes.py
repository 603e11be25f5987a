"""Recipes, and the samples and starting points made from them, against the paper's appendix."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adsdl import Tower, recipes
from adsdl.holography.classifier.task import ads_radius, draw_samples, draw_start, make_task

RHO, A2 = Tower([0.77, 1.45]), Tower([1.32, 1.70], spin=2)


def test_penalty_coefficients_are_the_papers():
    c1, c2, c3, c4 = recipes.RHO.penalty_coefficients().T.tolist()
    assert c1 == [1e-3, 1e-4, 1e-4] + [0] * 17
    assert c2 == [0] * 3 + [1e-5] * 3 + [1e-4] * 14
    assert (c3, c4) == ([0] * 6 + [1e-4] * 14, [0] * 6 + [0.01] * 14)
    c1, c2, c3, c4 = recipes.A2.penalty_coefficients().T.tolist()
    assert (c1, c2) == ([0.01] + [0.001] * 7 + [0] * 72, [0] * 80)
    assert c3 == [0] * 8 + [0.01] * 4 + [0.005] * 9 + [0.001] * 59
    assert c4 == [0] * 60 + [10] * 20


@pytest.mark.parametrize(
    ("tower", "recipe", "each", "half_width", "heaviest", "crowded"),
    [
        (RHO, recipes.RHO, 4000, 0.1, 1.65, (1.6, 1.65, 1500 + 1000 * 0.05 / 1.25)),
        (A2, recipes.A2, 3000, 0.05, 2.0, (1.4, 1.6, 1750 + 500 * 0.2 / 1.8)),
    ],
)
def test_samples_follow_the_papers_listing(tower, recipe, each, half_width, heaviest, crowded):
    masses, labels = draw_samples(tower, recipe, seed=3)
    assert np.bincount(labels.astype(int)).tolist() == [each, each]
    distance = np.abs(masses[:, None] - tower.masses).min(axis=1)
    assert distance[labels == 0].max() == pytest.approx(half_width, abs=5e-4)
    assert distance[labels == 1].min() > half_width - 1e-4
    assert 0 <= masses.min() < 0.01 and masses.max() == pytest.approx(heaviest, abs=1e-3)
    low, high, count = crowded
    assert np.count_nonzero((low < masses) & (masses < high)) == pytest.approx(count, abs=3)
    assert ads_radius(tower, recipe) == pytest.approx(2 / 0.77)


def test_soft_wall_samples_are_uniform_in_mass_squared():
    masses, labels = draw_samples(Tower([2, 8**0.5]), recipes.SOFT_WALL, seed=0)
    counts, _ = np.histogram(masses[labels == 0] ** 2, np.arange(11))
    np.testing.assert_allclose(counts, [0, 0, 0, 250, 250, 0, 0, 250, 250, 0], atol=1)


@pytest.mark.parametrize(
    ("tower", "recipe", "mean", "spread"),
    [
        (RHO, recipes.RHO, lambda n: 1 + 0.5 * n, lambda n: 0.3 * n),
        (A2, recipes.A2, lambda n: 3 / (0.05 * n + 0.05) + 0.5 * n - 7, lambda n: 10 + 0 * n),
    ],
)
def test_initial_weights_have_the_stated_distribution(tower, recipe, mean, spread):
    recipe, layer = replace(recipe, epochs=1), np.arange(recipe.layers)
    task = make_task(tower, recipe, 0)
    drawn = np.array([draw_start(task, recipe, 0, run).b_prime for run in range(900)])
    assert (np.abs(drawn.mean(axis=0) - mean(layer)) <= 4.5 * spread(layer) / 30).all()
    np.testing.assert_allclose(drawn.std(axis=0), spread(layer), rtol=0.1)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(50, 700), st.integers(0, 2**70), st.floats(1.01, 12), st.floats(1e-3, 1e3))
def test_each_epoch_visits_each_sample_once_in_any_unit(each, seed, ratio, unit):
    recipe = replace(recipes.RHO, samples_a_label=each, extra_samples=(), epochs=5)
    task = make_task(Tower([1, ratio]), recipe, seed)
    scaled = make_task(Tower([unit, unit * ratio]), recipe, seed)
    np.testing.assert_allclose(scaled.samples, task.samples, rtol=1e-9, atol=1e-12)
    for first, stride in draw_start(task, recipe, seed, 0).orders:
        assert len(set((first + stride * np.arange(2 * each)) % (2 * each))) == 2 * each


def test_lists_and_integers_make_the_same_recipe():
    loose = replace(recipes.A2, box_width=[1, 0.01], wall_penalty=np.array([[61, 10]]))
    assert loose == recipes.A2 and repr(loose) == repr(recipes.A2)


@pytest.mark.parametrize(
    "change",
    [
        {"layers": 2},
        {"layers": 10**9},
        {"layers": 20.5},
        {"spacing": 0},
        {"spacing": np.nan},
        {"epochs": 0},
        {"window": 0.5},
        {"reach": 1.0},
        {"samples_a_label": 10**9},
        {"extra_samples": ((10, 0.5, 0.4),)},
        {"extra_samples": ((10, 0.5, 9.0),)},
        {"extra_samples": ((0.5, 0.1, 0.4),)},
        {"learning_rate": 0.01},
        {"box_width": (0.2, 0.0)},
        {"second_level": (4, 3)},
        {"initial_spread": (-1, 0)},
        {"initial_mean": (1, 2)},
        {"ads_penalty": (0.1, 0.2)},
        {"wall_penalty": ((7, -1),)},
        {"slope_penalty": ((7, 1), (3, 1))},
        {"wall_margin": np.inf},
        {"accuracy": 1},
        {"patience": 0},
    ],
    ids=str,
)
def test_impossible_recipe_is_refused_by_name(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        replace(recipes.RHO, **change)
