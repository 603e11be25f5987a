"""From Σ(iωₙ) to a picture of A(k, ω), with the uncertainty carried through each draw of Σ."""

import numpy as np
from matplotlib import pyplot

import adsdl

BETA, HARTREE, CHEMICAL_POTENTIAL = 40, 1.5, 1.4
KERNEL = adsdl.kernels.FermionMatsubara()


def scattering(omega):
    """−Im Σ / π of a Fermi liquid."""
    return 0.35 * (omega**2 + (np.pi / BETA) ** 2 + 0.03) * np.exp(-((omega - 0.2) ** 2) / 2)


def measured(seed=0, noise=1e-4):
    x, omega = (2 * np.arange(200) + 1) * np.pi / BETA, np.linspace(-8, 8, 4001)
    exact = HARTREE + np.trapezoid(KERNEL(x[:, None], omega) * scattering(omega), omega)
    real, imaginary = np.random.default_rng(seed).normal(0, noise, (2, len(x)))
    return adsdl.Correlator(x, exact + real + 1j * imaginary, noise)


def bands(sigma, omega, k):
    """A(k, ω) of a chain, as (..., k, ω)."""
    inverse = omega + CHEMICAL_POTENTIAL + np.cos(k)[:, None] - sigma[..., None, :]
    return -(1 / inverse).imag / np.pi


spectrum = adsdl.reconstruct(measured(), KERNEL)
print(spectrum, f"Z = {spectrum.quasiparticle_weight()}", sep="\n")

sigma, k = spectrum.retarded(np.linspace(-3, 3, 401)), np.linspace(0, np.pi, 81)
best, draws = bands(sigma.values, sigma.omega, k), bands(sigma.draws, sigma.omega, k)
low, high = np.quantile(draws, [0.16, 0.84], axis=0)

figure, (left, middle, right) = pyplot.subplots(ncols=3, figsize=(12, 3.6), layout="constrained")
sigma.plot(left).set_title("Σ(ω)")
mesh = middle.pcolormesh(k, sigma.omega, best.T, cmap="magma", vmax=1.5, rasterized=True)
figure.colorbar(mesh, extend="max")
middle.set(xlabel="k", ylabel="ω", title="A(k, ω)")
for index in (0, 25, 80):
    right.plot(sigma.omega, best[index], label=f"k = {k[index]:.2f}")
    right.fill_between(sigma.omega, low[index], high[index], alpha=0.3)
right.set(xlabel="ω", title="A(k, ω), with 68% bands")
right.legend(frameon=False)
figure.savefig("self_energy_to_bands.png", dpi=110)
