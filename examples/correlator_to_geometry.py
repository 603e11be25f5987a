"""Both halves of the library: a geometry → a noisy correlator → its lines → the geometry again.

A vector current's correlator at zero momentum is G(t) = Σ (f² m / 2) e^(−mt). So a line of the
spectral function at ω = m, with weight w, gives the decay constant f = √(2w/m).
"""

import numpy as np

import adsdl

TRUTH = adsdl.Geometry(lambda z: (0.5 * z) ** 2 - 0.8 * np.tanh(0.5 * z))


def noisy_correlator(seed, noise=1e-6):
    modes, t = TRUTH.modes(spin=1, count=60), np.arange(1.0, 25.0, 0.5)
    exact = np.exp(-np.outer(t, modes.masses)) @ (modes.decay_constants**2 * modes.masses / 2)
    scatter = np.random.default_rng(seed).normal(size=t.size)
    return adsdl.Correlator(t, exact * (1 + noise * scatter), noise * exact)


def tower_of(peaks):
    """The errors are taken as independent, which those of one reconstruction are not quite."""
    masses, errors, weights, weight_errors = np.transpose(
        [(peak.position, peak.position_error, peak.weight, peak.weight_error) for peak in peaks]
    )
    constants = np.sqrt(2 * weights / masses)
    constant_errors = constants / 2 * np.hypot(weight_errors / weights, errors / masses)
    return adsdl.Tower(masses, errors, decay_constants=constants, decay_errors=constant_errors)


def recover(seed=0):
    spectrum = adsdl.reconstruct(noisy_correlator(seed), adsdl.kernels.Laplace())
    # The higher peaks each stand for several levels that the data cannot tell apart.
    return adsdl.fit_geometry(tower_of(spectrum.peaks[:2]))


if __name__ == "__main__":
    fit = recover()
    print(fit, "\n  z   true Φ   95% band", sep="\n")
    for z in (0.5, 1.0, 2.0, 3.0, 4.0, 5.0):
        low, high = fit.band(z, level=0.95)
        print(f"{z:4.1f}  {TRUTH.dilaton(z):6.3f}   {low:6.3f} to {high:6.3f}")
