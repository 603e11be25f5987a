"""The paper's long Adam runs: three representations on six mocks, and the effect of depth.

By default the schedules are cut to a few hundred steps, which only shows that they run. With --full
they have the authors' length, which takes about seven minutes of processor time.
"""

import argparse

from adsdl import Adam, Stage
from adsdl.io.figures import save_figure
from adsdl.papers import spectral as paper

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--full", action="store_true", help="run the schedules at their full length")
steps = None if parser.parse_args().full else 500

# For the effect of depth the authors go on to train all layers, and for ten times as long.
tight, loose = Stage(5_000, 1e-3, 2e-2, 1e-3), Stage(5_000, 1e-3, 8e-8, 1e-4)
longer = Adam([tight, loose] * 4 + [Stage(250_000, 1e-4, 8e-8)], steps=steps)

print("Relative L2 error of ρ (χ²/N)" + ("; unconverged, so pass --full" if steps else ""))
for name, study in (
    ("noise", paper.noise_panels(Adam(steps=steps))),
    ("depth", [paper.depth_panel(longer)]),
):
    fits = paper.fit_panels(study)
    save_figure(paper.plot_panels(study, fits), f"adam_{name}.png")
    print(paper.error_table(study, fits), f"The figure is in adam_{name}.png.", sep="\n")
