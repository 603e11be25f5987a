"""Fits one member by Gauss-Newton."""

from typing import Any

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.ensemble import checkpoint, member_stream
from adsdl.engine.gauss_newton import NOT_FINITE, STATUS_NAMES, Minimum, minimise
from adsdl.engine.jit import compiled_copy
from adsdl.spectral.models.networks.laplace import deviations
from adsdl.spectral.models.networks.models import Network, is_built_in
from adsdl.spectral.models.networks.optimizers import GaussNewton
from adsdl.spectral.models.networks.own_representation import Outputs, OwnProblem
from adsdl.spectral.models.networks.priors import network_problem, with_defaults
from adsdl.spectral.models.networks.problems import PointProblem, VectorProblem
from adsdl.spectral.models.networks.training import MemberFit, Training

# `minimise`, compiled for each problem, so that members run on threads.
COMPILED = {
    problem: compiled_copy(minimise, f"minimise_{problem.__name__}")
    for problem in (VectorProblem, PointProblem)
}
_WIDENINGS = 4.0 ** np.arange(6)


def fit_by_gauss_newton(
    training: Training, optimizer: GaussNewton, least_chi2: float, member: int
) -> MemberFit:
    """Minimise χ² + prior. No positive spectrum gets below `least_chi2` on the rows."""
    rng = member_stream(training.seed, member)
    training = training.with_weight_prior()
    if is_built_in(training.representation):
        problem, parameters, minimum = _fit_network(
            training.representation, training, optimizer, least_chi2, member
        )
    else:
        outputs = Outputs(training.representation, training.grid, training.grid.envelope)
        problem = OwnProblem(outputs, training, outputs.start(rng))
        parameters = np.zeros_like(problem.centre)
        limits = optimizer.max_steps, optimizer.tolerance
        minimum = minimise(problem, parameters, len(problem.target), *limits, True)
    if minimum.status == NOT_FINITE:
        return MemberFit.failed(training, minimum.steps)
    values = problem.values.copy()
    spread = deviations(problem, parameters, training.deviations, rng)
    return MemberFit(values, spread, _cost(minimum), minimum.steps, STATUS_NAMES[minimum.status])


def _fit_network(
    network: Network, training: Training, optimizer: GaussNewton, least_chi2: float, member: int
) -> tuple[Any, Array, Minimum]:
    """Widen the prior while the fit strains against it and the evidence rises.

    Under a prior of the right width, |θ|² and the excess of χ² add up to about one for each row.
    """
    network = with_defaults(network)
    fits: list[tuple[Any, Array, Minimum]] = []
    for widening in _WIDENINGS:
        checkpoint()
        rng = member_stream(training.seed, member, 0)
        problem = network_problem(network, training, member, widening, rng)
        parameters = np.zeros_like(problem.centre)
        limits = optimizer.max_steps, optimizer.tolerance
        minimum = COMPILED[type(problem)](problem, parameters, len(problem.target), *limits, True)
        if fits and not _cost(minimum) < _cost(fits[-1][2]):
            break
        fits = [(problem, parameters, minimum)]
        if minimum.chi2 - least_chi2 + minimum.prior_cost < 2 * len(problem.target):
            break
    return fits[-1]


def _cost(minimum: Minimum) -> float:
    return minimum.chi2 + minimum.prior_cost + minimum.log_determinant
