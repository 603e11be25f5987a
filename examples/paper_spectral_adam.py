"""The paper's three representations by the authors' Adam schedule, on all six mocks.

By default the schedules are cut to a few hundred steps, which only shows that they run. With --full
they have the authors' length, which takes about seven minutes of processor time.
"""

import argparse

from adsdl.io.figures import save_figure
from adsdl.spectral.optimizers import Adam
from adsdl.spectral.paper import error_table, fit_panels, noise_panels, plot_panels

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--full", action="store_true", help="run the schedules at their full length")
full = parser.parse_args().full

study = noise_panels(Adam(steps=None if full else 500))
fits = fit_panels(study)
print("Relative L2 error of ρ (χ²/N)" + ("" if full else "; unconverged, so pass --full"))
print(error_table(study, fits))
save_figure(plot_panels(study, fits), "paper_spectral_adam.png")
print("The figure is in paper_spectral_adam.png.")
