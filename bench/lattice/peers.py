"""corrfitter and pyerrors on a mock, each set up by someone who knows the truth."""

import warnings

import corrfitter
import gvar
import numpy as np
import pyerrors


def by_corrfitter(mock, hasty=False):
    """Energies and errors from its usual sequence: one more state each time, from the last fit.

    The priors are centred on the true ground state, mean gap and rms overlaps. A `hasty` sequence
    stops once a fit is good and a further state no longer raises its evidence.
    """
    size, times = mock.overlaps.shape[1], mock.t.astype(int).tolist()
    pairs = [(a, b) for a in range(size) for b in range(a, size)]
    data = gvar.dataset.avg_data({f"{a},{b}": mock.samples[:, :, a, b] for a, b in pairs})
    period = None if mock.period is None else int(mock.period)
    fitter = corrfitter.CorrFitter(
        [
            corrfitter.Corr2(f"{a},{b}", a=f"z{a}", b=f"z{b}", dE="dE", tdata=times, tp=period)
            for a, b in pairs
        ]
    )
    gap = np.diff(mock.energies[: size + 4]).mean()
    sizes = np.sqrt(np.mean(mock.overlaps[: size + 4] ** 2, axis=0))
    fits = []
    for count in range(size + 1, size + 8):
        means = np.log([mock.energies[0], *[gap] * (count - 1)])
        prior = {"log(dE)": gvar.gvar(means, [0.3, *[0.7] * (count - 1)])}
        for a, z in enumerate(sizes):
            if size == 1:
                prior["log(z0)"] = gvar.gvar([np.log(z)] * count, [1.0] * count)
            else:  # A mean of zero would start each overlap on a saddle.
                prior[f"z{a}"] = gvar.gvar([0.1 * z] * count, [1.5 * z] * count)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            start = fits[-1].pmean if fits else None
            fits.append(fitter.lsqfit(data=data, prior=gvar.BufferDict(prior), p0=start))
        if hasty and len(fits) > 1 and fits[-2].Q > 0.01 and fits[-1].logGBF < fits[-2].logGBF + 1:
            break
    energies = np.cumsum(fits[-1].p["dE"])
    return gvar.mean(energies), gvar.sdev(energies)


def by_gevp(mock):
    """Each principal correlator's effective mass, at the time with the least error and drift."""
    size = mock.overlaps.shape[1]
    first = int(mock.t[0])
    content = [
        np.array(
            [[pyerrors.Obs([matrices[:, a, b]], ["e"]) for b in range(size)] for a in range(size)]
        )
        for matrices in mock.samples.swapaxes(0, 1)
    ]
    matrix = pyerrors.Corr(content, padding=[first, 0])
    vectors, found = matrix.GEVP(t0=first + 2), []
    for level in range(size):
        masses = matrix.projected(vectors[level]).m_eff()
        masses.gamma_method(S=0)
        # Near the middle of a period the logarithm is no energy.
        last = (
            len(masses.content)
            if mock.period is None
            else int(mock.period / 2 - 2.5 / mock.energies[level])
        )
        points = [(m[0].value, m[0].dvalue) for m in masses.content[:last] if m is not None]
        values, errors = np.transpose(points or [(np.nan, np.nan)] * 3)
        drift = np.abs(values[:-2] - values[2:])
        best = int(np.argmin(np.hypot(drift, errors[2:]))) + 2 if len(drift) else 0
        found.append((values[best], errors[best]))
    return tuple(np.transpose(found))
