"""The physical models. Each solver draws its own parameters, and returns ω and ρ(ω)."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from adsdl.spectral.atlas.solvers import correlated, hadrons, quasiparticles, responses, sums
from adsdl.spectral.atlas.solvers.tools import Solved, blurred
from adsdl.spectral.atlas.templates import FERMI_LEVEL, FREE, POSITIVE


class Physics(NamedTuple):
    solver: Callable[[np.random.Generator], Solved]
    origin: int  # what ω = 0 means to it
    spectra: int = 600  # in the atlas; fewer where a solver is slow


CLASSES = {
    physics.solver.__name__: physics
    for physics in (
        Physics(correlated.impurity, FERMI_LEVEL),
        Physics(correlated.impurity_self_energy, FERMI_LEVEL, 250),
        Physics(correlated.hubbard, FERMI_LEVEL, 500),
        Physics(correlated.hubbard_self_energy, FERMI_LEVEL, 250),
        Physics(correlated.hubbard_at_momentum, FERMI_LEVEL, 250),
        Physics(correlated.alloy, FERMI_LEVEL, 250),
        Physics(correlated.cluster, FERMI_LEVEL, 250),
        Physics(quasiparticles.liquid, FERMI_LEVEL),
        Physics(quasiparticles.phonon_kink, FERMI_LEVEL),
        Physics(quasiparticles.liquid_self_energy, FERMI_LEVEL, 250),
        Physics(quasiparticles.superconductor, FERMI_LEVEL),
        Physics(quasiparticles.luttinger, FERMI_LEVEL, 250),
        Physics(quasiparticles.satellites, FREE),
        Physics(quasiparticles.polaron, FREE),
        Physics(quasiparticles.bands, FREE),
        Physics(correlated.hubbard_optics, POSITIVE, 250),
        Physics(responses.electron_gas, POSITIVE),
        Physics(responses.lattice_response, POSITIVE),
        Physics(responses.magnons, POSITIVE, 250),
        Physics(responses.spinons, POSITIVE),
        Physics(responses.modes, POSITIVE),
        Physics(responses.optics, POSITIVE),
        Physics(responses.absorption, POSITIVE),
        Physics(responses.phonons, POSITIVE, 250),
        Physics(hadrons.hadronic, POSITIVE),
        Physics(hadrons.thermal, POSITIVE, 1000),
        # No physics, but with them errors are up to 2% lower on what the atlas does not hold.
        Physics(sums.simple_peaks, FREE),
        Physics(sums.symmetric_peaks, FERMI_LEVEL),
        Physics(sums.response_peaks, POSITIVE),
    )
}


def solved(name: str, index: int) -> Solved:
    """One spectrum of a class, from a random stream of its own."""
    rng = np.random.default_rng([zlib.crc32(name.encode()), index])
    omega, rho = CLASSES[name].solver(rng)
    # Blurring every other one lowers the error on other solvers' spectra by 6%.
    return omega, blurred(omega, rho, rng) if index % 2 else rho
