"""Measured towers.

The values are from the Review of Particle Physics: F. Takahashi et al. (Particle Data Group),
Int. J. Mod. Phys. A 41, 2630011 (2026), under CC BY 4.0. Of two unequal errors the larger is kept.
Which state counts as which radial level is this library's choice: D-wave candidates such as
ψ(3770) and ψ(4160) are left out.
"""

from typing import NamedTuple

import numpy as np

from adsdl.holography.data.tower import Tower

_FINE_STRUCTURE = 1 / 137.036


class State(NamedTuple):
    """One row of the listings: a mass in MeV, and Γ(e⁺e⁻) in keV."""

    name: str
    mass: float
    mass_error: float
    width: float = np.nan
    width_error: float = np.nan


class Family(NamedTuple):
    """The states of one tower, and the squared charge c_V with which they couple to a photon."""

    spin: int
    states: list[State]
    charge_squared: float = np.nan


FAMILIES = {
    "rho": Family(
        1,
        [
            State("rho(770)", 775.26, 0.23, 7.04, 0.06),
            State("rho(1450)", 1465, 25),
            State("rho(1700)", 1720, 20),
        ],
        1 / 2,
    ),
    "omega": Family(
        1,
        [
            State("omega(782)", 782.66, 0.13, 0.60, 0.02),
            State("omega(1420)", 1410, 60),
            State("omega(1650)", 1670, 30),
        ],
        1 / 18,
    ),
    "phi": Family(
        1,
        [
            State("phi(1020)", 1019.460, 0.016, 1.27, 0.04),
            State("phi(1680)", 1680, 20),
            State("phi(2170)", 2164, 5),
        ],
        1 / 9,
    ),
    "kstar": Family(
        1,
        [
            State("K^*(892)", 895.56, 0.21),  # the neutral one
            State("K^*(1410)", 1414, 15),
            State("K^*(1680)", 1718, 19),
        ],
    ),
    "psi": Family(
        1,
        [
            State("J/psi(1S)", 3096.900, 0.006, 5.53, 0.10),
            State("psi(2S)", 3686.097, 0.011, 2.33, 0.04),
            State("psi(4040)", 4040, 4, 0.86, 0.07),
            State("psi(4415)", 4415, 5, 0.35, 0.12),
        ],
        4 / 9,
    ),
    "upsilon": Family(
        1,
        [
            State("Upsilon(1S)", 9460.4, 0.1, 1.340, 0.018),
            State("Upsilon(2S)", 10023.4, 0.5, 0.612, 0.011),
            State("Upsilon(3S)", 10355.1, 0.5, 0.443, 0.008),
            State("Upsilon(4S)", 10579.4, 1.2, 0.272, 0.029),
            State("Upsilon(10860)", 10885.2, 2.6, 0.31, 0.07),
            State("Upsilon(11020)", 11000, 4, 0.13, 0.03),
        ],
        1 / 9,
    ),
    "a2": Family(2, [State("a_2(1320)", 1318.2, 0.6), State("a_2(1700)", 1706, 14)]),
    "f2": Family(2, [State("f_2(1270)", 1275.4, 0.8), State("f_2(1640)", 1639, 6)]),
    "rho3": Family(3, [State("rho_3(1690)", 1688.8, 2.1)]),
    "a4": Family(4, [State("a_4(1970)", 1967, 16)]),
}

_SPELLINGS = str.maketrans(
    {"ρ": "rho", "ω": "omega", "φ": "phi", "ψ": "psi", "υ": "upsilon", "*": "star", "_": ""}
    | {"₂": "2", "₃": "3", "₄": "4"}
)


def meson_tower(name: str) -> Tower:
    """The Particle Data Group's masses of a meson's levels, with decay constants where known.

    A decay constant follows from the leptonic width as f² = 3 m Γ / (4π α² c_V).

    Parameters
    ----------
    name
        "rho", "omega", "phi", "kstar" (or "K*"), "psi", "upsilon", "a2", "f2", "rho3" or "a4".
    """
    key = str(name).lower().translate(_SPELLINGS)
    if key not in FAMILIES:
        raise ValueError(
            f"name {name!r} is not a known meson; choose from {', '.join(FAMILIES)}, "
            "or build a Tower from your own values."
        )
    spin, states, charge_squared = FAMILIES[key]
    to_gev = [1e-3, 1e-3, 1e-6, 1e-6]
    masses, errors, widths, width_errors = (np.array([state[1:] for state in states]) * to_gev).T
    if np.isnan(widths).all():
        return Tower(masses, errors, spin, name=key)
    constants = np.sqrt(3 * masses * widths / (4 * np.pi * _FINE_STRUCTURE**2 * charge_squared))
    constant_errors = constants / 2 * np.hypot(width_errors / widths, errors / masses)
    return Tower(masses, errors, spin, None, constants, constant_errors, key)
