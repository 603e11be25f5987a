"""A first look at a background, at all scales of z: where its levels live, and if they are bound.

With W = B′/2, a mode of mass m oscillates where m > |W| and decays at the rate √(W² − m²) where
not. About ∫ √(m² − W²) dz / π levels lie below m. These estimates only choose the box and the mesh.
"""

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.holography.geometry.curves import Function, halve

DECAY = 25.0  # e-folds by which a mode has fallen at the end of its box

_NEAREST, _FARTHEST = 1e-4, 1e7  # the range surveyed, in units of the background's own length
_CELLS_AN_E_FOLD = 40


def natural_length(b: Function) -> float:
    """A distance over which b changes by about one; 1 if it never does."""
    z = 1.0

    def changes(z: float) -> bool:
        near, far = b(np.array([z / 2, z])).tolist()
        return not abs(far - near) < 0.25

    steep = changes(z)
    for _ in range(200):
        z = z / 2 if steep else z * 2
        if changes(z) != steep:
            return z
    return 1.0


class Landscape:
    """W = B′/2 on the cells of a logarithmic grid `z`, for B = b(z) + (2S−1) ln z.

    The grid ends at the `wall` if there is one, and sooner if b stops being finite.
    """

    def __init__(self, b: Function, spin: int, wall: float | None) -> None:
        self.length = min(natural_length(b), wall or np.inf)
        start = _NEAREST * self.length
        end = wall * (1 - 1e-9) if wall else _FARTHEST * self.length
        z = np.geomspace(start, end, int(_CELLS_AN_E_FOLD * np.log(end / start)))
        with np.errstate(all="ignore"):
            z, values = _zoom_on_walls(b, z)
            finite = np.logical_and.accumulate(np.abs(values) < 1e100)
        self.breakdown = None if finite.all() else float(z[np.argmin(finite)])
        self.wall = None if self.breakdown else wall
        self.z, self.widths = z[finite], np.diff(z[finite])
        self.half_slope = np.diff(values[finite]) / self.widths / 2
        self.w = self.half_slope + (spin - 0.5) * np.diff(np.log(self.z)) / self.widths
        # If W levels off, a continuum starts there, however thick the barrier in front of it.
        far = np.abs(self.w[-_CELLS_AN_E_FOLD:])
        levels_off = wall is None and far.size and np.ptp(far) < 0.01 * far[-1]
        self.continuum = far[-1] if levels_off else np.inf
        # A change of sign hides a zero of W, however steep.
        self.w[1:][np.sign(self.w[1:]) != np.sign(self.w[:-1])] = 0.0

    def reach(self, mass: float, decay: float = DECAY) -> float:
        """Where modes up to `mass` have died away or meet the wall; infinite if they escape.

        Zero if there is no place for them. What lies behind a barrier of `decay` is not seen.
        """
        if mass > self.continuum:
            return np.inf
        allowed = np.abs(self.w) < mass
        if not allowed.any():
            return 0.0
        rates = np.sqrt(np.maximum(self.w**2 - mass**2, 0.0))
        falls = np.cumsum(rates * self.widths * np.logical_or.accumulate(allowed))
        falls -= np.maximum.accumulate(falls * allowed)
        cell = np.argmax(falls > decay)
        if not falls[cell] > decay:
            return self.wall or np.inf
        before = falls[cell - 1]
        return float(self.z[cell] + (decay - before) / rates[cell])

    def ceiling(self, count: float) -> tuple[float, bool]:
        """A mass with about `count` levels below it, and False; or the threshold, and True."""
        low, high = 1e-9 / self.length, 1e9 / self.length
        escapes = True
        while high > low * (1 + 1e-7):
            mass = np.sqrt(low * high)
            reach = self.reach(mass)
            inside = self.z[:-1] < reach
            phase = np.sqrt(np.maximum(mass**2 - self.w[inside] ** 2, 0.0)) @ self.widths[inside]
            if reach < np.inf and phase < np.pi * count:
                low = mass
            elif reach < np.inf and phase < np.pi * (count + 0.5):
                return mass, False
            else:
                high, escapes = mass, reach == np.inf
        return (low * (1 - 1e-6), True) if escapes else (high, False)

    def edges(self, mass: float, reach: float, phase: float) -> Array:
        """Two or more elements up to `reach`, each with at most `phase` radians or e-folds."""
        # Near z = 0 the basis has the centrifugal barrier built in, so that part does not count.
        rates = np.minimum(np.sqrt(np.abs(mass**2 - self.w**2)), mass + np.abs(self.half_slope))
        total = np.append(0.0, np.cumsum(rates * self.widths))
        whole = np.interp(reach, self.z, total)
        inner = np.linspace(0.0, whole, max(3, int(whole / phase) + 2))[1:-1]
        return np.concatenate([[0.0], np.interp(inner, total, self.z), [reach]])


def _zoom_on_walls(b: Function, z: Array) -> tuple[Array, Array]:
    """Halve the cells where b suddenly steepens, so that a box does not overshoot a steep wall."""
    for _ in range(24):
        values = b(z)
        rises = np.abs(np.diff(values))
        slopes = rises / np.diff(z)
        sudden = ~(rises[1:] < 2) & ~(slopes[1:] < 2 * slopes[:-1])
        sudden &= np.logical_and.accumulate(np.abs(values - values[0]) < 2e3)[1:-1]
        if not sudden.any():
            return z, values
        z = halve(z, np.append(False, sudden))
    return z, b(z)
