"""Turns a tower and a recipe into what training needs: samples, penalties and starting points."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.engine.arrays import Array
from adsdl.engine.ensemble import member_stream
from adsdl.holography.classifier.recipes import Recipe
from adsdl.holography.data.tower import Tower


class Settings(NamedTuple):
    """The numbers that a kernel needs, on either device."""

    spin: int
    spacing: float
    threshold: float
    margin: float
    epochs: int
    first_rate: float
    last_rate: float
    first_width: float
    last_width: float


class Task(NamedTuple):
    """What all the runs of an ensemble share."""

    settings: Settings
    samples: Array  # a row each, in random order: μ = (Δz m L)² and the label
    penalties: Array  # the table of `penalties.py`


class Start(NamedTuple):
    """What sets one run apart from the others."""

    b_prime: Array
    orders: NDArray[np.int64]  # (first, stride) for each epoch; see `draw_start`


def ads_radius(tower: Tower, recipe: Recipe) -> float:
    """L in 1/GeV. It puts the tower's levels where the recipe's network can learn them."""
    least, most = np.array(recipe.second_level) / tower.masses[1]
    return float(np.clip(recipe.lowest_level / tower.masses[0], least, most))


def mass_at(position: ArrayLike, tower: Tower, recipe: Recipe) -> Array:
    """The mass in GeV at a recipe's position, which is 0 and 1 at the two lowest levels."""
    gap = (tower.masses[1] / tower.masses[0]) ** recipe.power - 1.0
    return tower.masses[0] * np.maximum(1.0 + np.asarray(position) * gap, 0.0) ** (1 / recipe.power)


def draw_samples(tower: Tower, recipe: Recipe, seed: int) -> tuple[Array, Array]:
    """The masses in GeV and their labels (0 near a level, 1 elsewhere), in random order."""
    stream, half = member_stream(seed), recipe.window
    massless = -1.0 / ((tower.masses[1] / tower.masses[0]) ** recipe.power - 1.0)
    groups = [
        (recipe.samples_a_label, [(-half, half), (1 - half, 1 + half)]),
        (recipe.samples_a_label, [(massless, -half), (half, 1 - half), (1 + half, recipe.reach)]),
        *((count, [(low, high)]) for count, low, high in recipe.extra_samples),
    ]
    positions = np.concatenate(
        [_spread_over(np.maximum(ranges, massless), count, stream) for count, ranges in groups]
    )
    stream.shuffle(positions)
    labels = np.minimum(np.abs(positions), np.abs(positions - 1)) >= half
    return mass_at(positions, tower, recipe), labels.astype(float)


def _spread_over(ranges: Array, count: int, stream: np.random.Generator) -> Array:
    """One uniform sample in each of `count` equal shares of the (low, high) ranges.

    All runs train on the same samples, so with independent draws one unlucky seed could fail all.
    """
    ends = np.cumsum(ranges[:, 1] - ranges[:, 0])
    along = (np.arange(count) + stream.random(count)) / count * ends[-1]
    chosen = np.searchsorted(ends, along)
    return ranges[chosen, 1] - (ends[chosen] - along)


def ads_slope(spin: int, z: Array) -> Array:
    """B′ = (2S−1)/z of pure AdS."""
    return (2 * spin - 1) / z


def make_task(tower: Tower, recipe: Recipe, seed: int) -> Task:
    """The training problem for the two lowest levels of `tower`."""
    masses, labels = draw_samples(tower, recipe, seed)
    mu = (recipe.spacing * ads_radius(tower, recipe) * masses) ** 2
    settings = Settings(
        tower.spin,
        recipe.spacing,
        recipe.threshold,
        recipe.wall_margin,
        recipe.epochs,
        *recipe.learning_rate,
        *recipe.box_width,
    )
    penalties = np.column_stack([ads_slope(tower.spin, recipe.z), recipe.penalty_coefficients()])
    return Task(settings, np.column_stack([mu, labels]), penalties)


def draw_start(task: Task, recipe: Recipe, seed: int, run: int) -> Start:
    """The initial weights of run number `run`, and the order of its samples in each epoch.

    An epoch's kth sample is number (first + k × stride) mod n. A stride coprime to n visits each
    once, and they lie in random order already. So this shuffles with one addition a sample, and
    GPU threads need not wait for each other.
    """
    stream, layer = member_stream(seed, run), np.arange(recipe.layers)
    (a, b, c), (d, e) = recipe.initial_mean, recipe.initial_spread
    mean = a + b * layer + c * ads_slope(task.settings.spin, recipe.z)
    b_prime = stream.normal(mean, d + e * layer)

    count = len(task.samples)
    orders = stream.integers(count, size=(recipe.epochs, 2))
    while (shared_factor := np.gcd(orders[:, 1], count) > 1).any():
        orders[shared_factor, 1] = stream.integers(count, size=shared_factor.sum())
    return Start(b_prime, orders)
