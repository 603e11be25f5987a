"""The default reconstruction beside MaxEnt, on two resonances. It draws the README's picture."""

from matplotlib import pyplot

import adsdl
from adsdl.spectral.mocks import TWO_PEAKS, breit_wigner_mock

mock = breit_wigner_mock(TWO_PEAKS, noise=1e-5, seed=0)
spectrum = adsdl.reconstruct(mock.data, mock.kernel, mock.omega)
maxent = adsdl.reconstruct(mock.data, mock.kernel, mock.omega, model="maxent")
print(spectrum)
print(f"Relative L2 error: {mock.error(spectrum.rho):.3f}; MaxEnt {mock.error(maxent.rho):.3f}")

figure, (left, right) = pyplot.subplots(ncols=2, figsize=(10, 3.4), layout="constrained")
left.plot(mock.omega, mock.rho, "k--", label="truth", zorder=3)
left.plot(maxent.omega, maxent.rho, ":", color="#D55E00", label="MaxEnt", zorder=3)
spectrum.plot(left).set(xlim=(0, 10), title="Correlator → spectral function")
fit = adsdl.fit_geometry(*map(adsdl.meson_tower, ("rho", "a2", "rho3", "a4")))
fit.plot(right)
right.set_title("Seven meson masses → geometry")
figure.savefig("two_peaks.png", dpi=110)
