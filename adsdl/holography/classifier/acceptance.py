"""Finds the levels of a trained network, and decides whether it has learned the tower."""

from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.holography.classifier.euler import network_output
from adsdl.holography.classifier.recipes import Recipe
from adsdl.holography.classifier.task import Task, ads_radius, mass_at
from adsdl.holography.data.tower import Tower

LEVELS = 3  # the two that are trained on, and one prediction

ACCEPTED = "accepted"
NOT_FINITE = "not finite"
INACCURATE = "low accuracy"
WRONG_COUNT = "extra or missing levels"
MISPLACED = "levels out of tolerance"

_SCAN_REACH = 3.0  # levels are sought up to this many times the heaviest sample
_SCAN_POINTS = 1500


class Verdict(NamedTuple):
    """What one run came to."""

    status: str
    accuracy: float
    masses: Array  # the network's lowest levels in GeV, with NaN for one that it lacks


def judge(b_prime: Array, task: Task, tower: Tower, recipe: Recipe) -> Verdict:
    """Accuracy alone would admit backgrounds with extra levels, too narrow to cost many samples."""
    mu, labels = task.samples.T
    outputs = network_output(b_prime, mu.copy(), tower.spin, recipe.spacing)
    if not np.isfinite(outputs).all():
        return Verdict(NOT_FINITE, np.nan, np.full(LEVELS, np.nan))
    accuracy = float(np.mean((np.abs(outputs) > recipe.threshold) == labels))

    radius, heaviest = ads_radius(tower, recipe), float(mass_at(recipe.reach, tower, recipe))
    found = euler_levels(b_prime, tower.spin, recipe.spacing, _SCAN_REACH * heaviest * radius)
    masses = np.append(found / radius, np.full(LEVELS, np.nan))[:LEVELS]
    if accuracy <= recipe.accuracy:
        return Verdict(INACCURATE, accuracy, masses)
    if np.count_nonzero(masses <= heaviest) != 2:
        return Verdict(WRONG_COUNT, accuracy, masses)
    if np.abs(masses[:2] / tower.masses[:2] - 1).max() > recipe.tolerance:
        return Verdict(MISPLACED, accuracy, masses)
    return Verdict(ACCEPTED, accuracy, masses)


def euler_levels(b_prime: Array, spin: int, spacing: float, heaviest: float) -> Array:
    """The zeros of the network's output F(m) up to m = `heaviest`, in inverse AdS radii."""
    masses = np.linspace(0.0, heaviest, _SCAN_POINTS)
    outputs = network_output(b_prime, (spacing * masses) ** 2, spin, spacing)
    finite = np.isfinite(outputs[:-1]) & np.isfinite(outputs[1:])
    before = np.flatnonzero(finite & ((outputs[:-1] > 0) != (outputs[1:] > 0)))
    return masses[before] + masses[1] * outputs[before] / (outputs[before] - outputs[before + 1])
