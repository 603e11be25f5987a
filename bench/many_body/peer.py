"""ana_cont on these cases. It is given the true support, and the exact constant."""

import numpy as np

import adsdl
from bench.accuracy import cases
from bench.accuracy.peer import attempt


def on_scalar(case, values, truth, default=None):
    """chi2kink, or the plain default model where that fails."""
    data = adsdl.Correlator(case.data.x, values, case.data.errors.flat[0])
    own = cases.Case("", 0, False, data, case.kernel, case.omega, truth)
    solved = attempt(own, "chi2kink", over_omega=False, off_diagonal=default)
    return 0 * truth if solved is None else solved[0]


def on_self_energy(case):
    return on_scalar(case, case.data.values - case.offset, case.truth)


def on_matrix(case):
    """The diagonal first; then each other element under the default model √(ρ_aa ρ_bb)."""
    values, rho = case.data.values, np.zeros_like(case.truth)
    size = values.shape[1]
    for a in range(size):
        own = values[:, a, a] if np.iscomplexobj(case.kernel(1.0, 1.0)) else values[:, a, a].real
        rho[:, a, a] = on_scalar(case, own, case.truth[:, a, a].real)
    for a, b in zip(*np.triu_indices(size, 1), strict=True):
        default = np.sqrt(rho[:, a, a].real * rho[:, b, b].real) + 1e-6 * np.abs(rho).max()
        for phase in (1, 1j)[: 1 + np.iscomplexobj(rho)]:
            own = (values[:, a, b] / phase + values[:, b, a] * phase) / 2
            own = own if np.iscomplexobj(case.kernel(1.0, 1.0)) else own.real
            part = on_scalar(case, own, (case.truth[:, a, b] / phase).real, default)
            rho[:, a, b] += phase * part
        rho[:, b, a] = rho[:, a, b].conj()
    return rho
