"""How often the default fit's 95% bands and predictions hold the truth, on noisy mocks.

Bands are judged at 20 points up to the last turning point of the data. Each kind of mock is a
function of a known geometry, which returns a function that fits one draw of the noise.
"""

import dataclasses

import numpy as np

import adsdl
from adsdl.holography.fit.evidence import Prior
from adsdl.holography.fit.misfit import Misfit
from adsdl.holography.fit.models.family import Family
from adsdl.holography.fit.models.guesses import guesses
from adsdl.holography.fit.results.figures import last_turning_point
from adsdl.holography.fit.search import Search

MASS_ERROR, DECAY_ERROR, POLARIZATION_ERROR = 0.005, 0.02, 0.001


def noisy(values, error, rng):
    return values * (1 + error * rng.normal(size=np.shape(values))), error * np.abs(values)


def noisy_tower(modes, count, rng):
    masses = noisy(modes.masses[:count], MASS_ERROR, rng)
    has_decays = (modes.field, modes.spin) == ("vector", 1)
    decays = noisy(modes.decay_constants[:count], DECAY_ERROR, rng) if has_decays else (None, None)
    return adsdl.Tower(*masses, modes.spin, None, *decays, field=modes.field)


def points_within(modes):
    return np.linspace(0.05, 1, 20) * last_turning_point(modes)


def band_pulls(fit, truth, z, functions):
    return np.concatenate(
        [
            (getattr(fit.geometry, of)(z) - getattr(truth, of)(z)) / fit.error(z, of)
            for of in functions
        ]
    )


def level_pulls(fit, modes, level):
    """Of one level's mass, and of its decay constant if it has one."""
    found = fit.predict(modes.spin, level + 1, modes.field)
    pulls = [(found.masses[level] - modes.masses[level]) / found.mass_errors[level]]
    miss = found.decay_constants[level] - modes.decay_constants[level]
    return pulls + [miss / found.decay_errors[level]] * (modes.spin == 1)


def from_towers(form):
    """Four vector levels with decay constants, and three of spin 2 if the form has a warp.

    The predictions are the next level of each, and with a warp the lowest of spin 3.
    """
    truth, is_warped = adsdl.Geometry(**form), "warp" in form
    counts = {1: 4, 2: 3, 3: 0} if is_warped else {1: 4}
    modes, z = [truth.modes(s, n + 1) for s, n in counts.items()], points_within(truth.modes(1, 4))

    def mock(rng):
        pairs = list(zip(modes, counts.values(), strict=True))
        fit = adsdl.fit_geometry(*(noisy_tower(each, n, rng) for each, n in pairs if n))
        bands = band_pulls(fit, truth, z, ["dilaton", "warp"][: 1 + is_warped])
        return fit, bands, [pull for each, n in pairs for pull in level_pulls(fit, each, n)]

    return mock


def from_polarization(form):
    """Π at 30 points up to Q² = 8 m₀². The predictions are the lowest two levels."""
    truth = adsdl.Geometry(**form)
    modes = truth.modes(1, 2)
    q2, z = np.linspace(0, 8 * modes.masses[0] ** 2, 31)[1:], points_within(modes)
    exact = truth.polarization(q2)

    def mock(rng):
        data = adsdl.Correlator(q2, *noisy(exact, POLARIZATION_ERROR, rng))
        fit = adsdl.fit_geometry(polarization=data)
        bands = band_pulls(fit, truth, z, ["background"])
        return fit, bands, level_pulls(fit, modes, 0) + level_pulls(fit, modes, 1)

    return mock


def from_all_fields(form):
    """Three vector, two axial and two pion levels, and f_π to 1%.

    The bands are Φ's and χ's. The predictions are the next levels, g_ρππ and the pion's radius.
    """
    truth, counts = adsdl.Geometry(**form), {"vector": 3, "axial": 2, "pseudoscalar": 2}
    pairs = [(truth.modes(None, n + 1, field), n) for field, n in counts.items()]
    z, constant = points_within(truth.modes(None, 2, "axial")), truth.pion_decay_constant()
    responses = {name: getattr(truth, name)() for name in ("rho_pi_pi_coupling", "squared_radius")}

    def mock(rng):
        towers = [noisy_tower(each, n, rng) for each, n in pairs]
        fit = adsdl.fit_geometry(*towers, pion_decay_constant=noisy(constant, 0.01, rng))
        pulls = [pull for each, n in pairs for pull in level_pulls(fit, each, n)]
        for name, value in responses.items():
            found = getattr(fit, name)()
            pulls.append((found.values - value) / found.errors)
        return fit, band_pulls(fit, truth, z, ["dilaton", "condensate"]), pulls

    return mock


def report(kind, forms, mocks):
    """A Markdown table, with a row for each form."""
    print("| Form | Bands hold | Rms pull | Predictions hold | Rms pull | Warned |")
    print("|---|---|---|---|---|---|")

    def row(name, results):
        fits, *pulls = zip(*results, strict=True)
        cells = []
        for each in map(np.concatenate, pulls):
            cells += [f"{np.mean(np.abs(each) < 1.96):.0%}", f"{np.sqrt(np.nanmean(each**2)):.2f}"]
        print(f"| {name} | {' | '.join(cells)} | {sum(bool(fit.warnings) for fit in fits)} |")

    everything = []
    for name, form in forms.items():
        mock, seeds = kind(form), range(len(everything), len(everything) + mocks)
        everything += (results := [mock(np.random.default_rng(seed)) for seed in seeds])
        row(name, results)
    row(f"All {len(everything)} mocks", everything)


def refitted_backgrounds(fit, z, count, rng):
    """B of spin 1 at `z` from full refits, each with its noise and its prior's centre drawn afresh.

    In a linear model these would be draws from the posterior, so they test the linearised band.
    """
    data, family = fit.measured, Family.for_data(None, fit.measured, *guesses(fit.measured))
    search = Search(family, data)
    weights, curves = search.run(0 * fit.coordinates).evidence.weights, []
    for variances in rng.choice(search.variances, count, p=weights):
        prior = Prior(rng.normal(scale=np.sqrt(variances)), np.sqrt(variances))
        noise = data.whitening.undo(rng.normal(size=data.values.size))
        shaken = dataclasses.replace(data, values=data.values + noise)
        misfit = Misfit(family, shaken, fit.coordinates, quick=True)
        best = Search(family, shaken).polish(fit.coordinates, prior, misfit, quick=True)
        curves.append(family.geometry(best.parameters).background(z))
    return np.array(curves)


def report_refits(forms, count):
    print("| Form | Refits inside the 95% band | Their 68% range ÷ the band's |\n|---|---|---|")
    for seed, (name, form) in enumerate(forms.items()):
        rng, z = np.random.default_rng(seed), points_within(adsdl.Geometry(**form).modes(1, 4))
        fit = from_towers(form)(rng)[0]
        shifts = refitted_backgrounds(fit, z, count, rng) - fit.geometry.background(z)
        pulls = np.abs(shifts) / fit.error(z, "background")
        print(f"| {name} | {np.mean(pulls < 1.96):.0%} | {np.quantile(pulls, 0.68):.2f} |")
