"""Predicts each of thirteen light-meson observables from the other twelve, in three models.

`python -m bench.geometry.leave_one_out` prints Markdown.
"""

import warnings

import numpy as np

import adsdl

MODEL_ERROR = 0.05  # without one, a wall would fit only the most precise values
IGNORED = 1e3  # an error so large that the value has no say

TOWERS = [adsdl.meson_tower(name).for_isospin_current() for name in ("rho", "a1", "a2", "pi")]
NAMES = "ρ(770) ρ(1450) ρ(1700) f_ρ a₁(1260) a₁(1640) a₂(1320) a₂(1700) π π(1300) π(1800) f_π g_ρππ"


def condensate(z, log_quark_mass, log_sigma):
    return np.exp(log_quark_mass) * z + np.exp(log_sigma) * z**3


# The priors on m_q and σ are about those of the free condensate.
CHIRAL = {"log_quark_mass": (np.log(0.005), 2.0), "log_sigma": (np.log(0.04), 1.2)}
MODELS = {
    "Free": None,
    "Hard wall": adsdl.GeometryModel(
        priors={"wall": (3.0, 1.0)} | CHIRAL, z_max="wall", condensate=condensate
    ),
    "Soft wall": adsdl.GeometryModel(
        lambda z, kappa: (kappa * z) ** 2, {"kappa": (0.4, 0.2)} | CHIRAL, condensate=condensate
    ),
}


def fit_without(left_out, model):
    """The fit that ignores one value, counted in the order of `NAMES`."""
    places = iter(range(len(NAMES.split())))

    def blurred(errors):
        return [e if np.isnan(e) or next(places) != left_out else IGNORED for e in errors]

    towers = []
    for tower in TOWERS:
        errors, constants = blurred(tower.errors), tower.decay_constants
        decays = constants, None if constants is None else blurred(tower.decay_errors)
        towers.append(
            adsdl.Tower(tower.masses, errors, tower.spin, None, *decays, field=tower.field)
        )
    couplings = {name: (v, *blurred([e])) for name, (v, e) in adsdl.pion_couplings().items()}
    with warnings.catch_warnings(action="ignore", category=adsdl.FitWarning):  # the walls fail
        return adsdl.fit_geometry(*towers, **couplings, model=model, model_error=MODEL_ERROR)


print(f"| Left out | Measured | {' | '.join(MODELS)} |\n|---|---|---|---|---|")
misses = {}
for index, name in enumerate(NAMES.split()):
    fits = [fit_without(index, model) for model in MODELS.values()]
    measured, predicted = fits[0].measured.values[index], [fit.fitted[index] for fit in fits]
    misses[name] = np.array(predicted) / measured - 1
    cells = [f"{p:.3g} ({miss:+.0%})" for p, miss in zip(predicted, misses[name], strict=True)]
    print(f"| {name} | {measured:.4g} | {' | '.join(cells)} |")

without_pion = [miss for name, miss in misses.items() if name != "π"]
rows = {
    "Rms miss": np.sqrt(np.mean(np.square([*misses.values()]), axis=0)),
    "The same without π": np.sqrt(np.mean(np.square(without_pion), axis=0)),
    "Rms miss with none left out": [fit_without(None, model).rms_miss for model in MODELS.values()],
}
for title, values in rows.items():
    print(f"| **{title}** | | {' | '.join(f'{value:.1%}' for value in values)} |")
