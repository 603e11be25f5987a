"""Chooses a box and a mesh for any background, and refines them until its levels converge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.holography.galerkin import Levels, Mesh, levels_forward
from adsdl.holography.geometry.curves import Function, halve, subdivide, tail
from adsdl.holography.geometry.landscape import Landscape

_DEGREE, _PHASE = 16, 6.5  # an element of this degree carries this many radians to 13 digits
_MANY_ELEMENTS, _LOW_DEGREE = 48, 10  # a background that needs so many is rough, not oscillating
_MAX_ELEMENTS = 1200
_WORST_ACCEPTED = 1e-5


class Solution(NamedTuple):
    """The bound levels among those asked for, on the mesh that resolves them."""

    mesh: Mesh
    b: Array
    levels: Levels
    threshold: float  # where the continuum starts, if it cut the levels short; else infinite
    ceiling: float  # a mass above all the levels


def solve(
    b: Function,
    spin: int,
    count: int,
    wall: float | None = None,
    dirichlet: bool = True,
    knots: Sequence[float] | Array = (),
    tolerance: float = 1e-12,
) -> Solution | float:
    """The lowest `count` levels of B = b(z) + (2S−1) ln z; or the threshold, if none is bound.

    `dirichlet` is the condition at the `wall`, and `knots` are known kinks of b.
    """
    landscape = Landscape(b, spin, wall)
    wanted = count + 0.5
    while True:
        ceiling, at_threshold = landscape.ceiling(wanted)
        reach = landscape.reach(ceiling)
        found = 0
        if reach > 0:
            edges = landscape.edges(ceiling, reach, _PHASE)
            edges = _follow_background(
                b, np.union1d(edges, [k for k in knots if k < reach]), tolerance
            )
            closed = dirichlet or reach != wall
            mesh, values, levels = _follow_modes(b, edges, spin, closed, count, ceiling, tolerance)
            found = len(levels.masses)
        if found == count:
            return Solution(mesh, values, levels, np.inf, ceiling)
        if at_threshold:
            threshold = _threshold(landscape, ceiling, wall, spin)
            return Solution(mesh, values, levels, threshold, ceiling) if found else threshold
        wanted += 1 + wanted / 2


def checked_accuracy(b: Function, solution: Solution) -> float:
    """The largest relative change of a level on a coarser basis with other nodes."""
    mesh, levels = solution.mesh, solution.levels
    coarse = Mesh(mesh.edges, mesh.degree - 2, mesh.spin, mesh.dirichlet)
    _, check = _solve_on(coarse, b, len(levels.masses), 2 * solution.ceiling)
    accuracy = float(np.abs(check.masses / levels.masses - 1).max())
    if mesh.spin == 1:
        change = np.abs(check.decay_constants - levels.decay_constants).max()
        accuracy = max(accuracy, change / levels.decay_constants.max())
    if not accuracy < _WORST_ACCEPTED:
        raise ValueError(
            f"The levels of spin {mesh.spin} converge only to {accuracy:.0e}: dilaton or warp is "
            f"too noisy or too singular below z = {mesh.edges[-1]:.4g}. Pass smoother functions."
        )
    return accuracy


def _threshold(landscape: Landscape, ceiling: float, wall: float | None, spin: int) -> float:
    # An overflow far out, as in ln cosh z, only ends the landscape. Anything nearer is a fault.
    if landscape.breakdown and (wall or landscape.breakdown < 30 * landscape.length):
        raise not_finite(landscape.breakdown)
    # What is left of the centrifugal barrier at the end of the landscape is no threshold.
    return 0.0 if ceiling * landscape.z[-1] < 100 * spin else float(ceiling)


def not_finite(z: float) -> ValueError:
    """The error for a background that has no value where the modes need one."""
    return ValueError(
        f"dilaton or warp is not finite at z = {z:.6g}, which the modes reach; "
        "mend it there, or end the space before that point with z_max."
    )


def _follow_background(b: Function, edges: Array, tolerance: float) -> Array:
    """Cut the elements until on each b is smooth, and near its chord."""

    def excess(left: Array, right: Array, series: Array) -> Array:
        # A level feels an error in b in proportion to the stretch of z that it covers.
        share = (right - left) / np.maximum(right, edges[1])
        rough = tail(series) * share / (100 * tolerance * np.maximum(1, np.abs(series[:, 0])))
        sag = np.abs(series[:, 2:]).sum(axis=1) / 2
        sag -= np.minimum(series[:, 1], 0.0) * (left == 0) / 2  # the probe for f grows as e^(−b/2)
        stretch = np.divide(right, 4 * left, out=np.zeros_like(left), where=left > 0)
        return np.maximum.reduce([rough * (share > 1e-12), sag, stretch])

    return subdivide(b, edges, excess, _MAX_ELEMENTS)[0]


def _follow_modes(
    b: Function, edges: Array, spin: int, closed: bool, count: int, ceiling: float, tolerance: float
) -> tuple[Mesh, Array, Levels]:
    """Solve, and halve the elements whose highest polynomials still carry a mode's energy."""
    rough = len(edges) > _MANY_ELEMENTS + count
    for _ in range(24):
        mesh = Mesh(edges, _LOW_DEGREE if rough else _DEGREE, spin, closed)
        values, levels = _solve_on(mesh, b, count, ceiling)
        stiffness = (levels.basis[1] ** 2).sum(axis=1)[mesh.unknowns[:, -3:-1]]
        highest = mesh.by_element(levels)[..., -3:-1] / levels.masses[:, None, None]
        energy = (stiffness * highest**2).sum(axis=2).max(axis=0, initial=0.0)
        coarse = (energy > tolerance) & (np.diff(edges) > 1e-9 * edges[-1])
        if not coarse.any() or len(edges) > _MAX_ELEMENTS:
            break
        edges = halve(edges, coarse)
    return mesh, values, levels


def _solve_on(mesh: Mesh, b: Function, count: int, ceiling: float) -> tuple[Array, Levels]:
    values = b(mesh.z)
    if not (finite := np.isfinite(values)).all():
        raise not_finite(mesh.z[np.argmin(finite)])
    return values, levels_forward(mesh, values, count, ceiling)
