"""The models "peaks" and "auto"."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from adsdl.engine.arrays import as_count
from adsdl.engine.ensemble import member_stream, run_members
from adsdl.spectral.models.auto.averaging import Fitted, average
from adsdl.spectral.models.auto.layer_fits import Layers
from adsdl.spectral.models.auto.search import search
from adsdl.spectral.models.auto.smooth import PRIORS, Mesh
from adsdl.spectral.models.posterior import Posterior, Settings
from adsdl.spectral.problem.problem import Problem

_DRAWS = 200
_LEAST_DRAWS = 40  # for a 95% band


@dataclass(frozen=True)
class Peaks:
    """Layers of physical units, averaged by their evidence. The data choose the units.

    Parameters
    ----------
    max_units
        The most units in a layer.
    rounds
        How long to search for better layers. Each round fits twenty.

    The `members` of `reconstruct` is the number of posterior draws, 200 by default and at least 40.
    """

    max_units: int = 8
    rounds: int = 4

    def __post_init__(self) -> None:
        as_count("max_units", self.max_units, most=30)
        as_count("rounds", self.rounds, least=0, most=1000)

    def reach(self, problem: Problem) -> float:
        """With room for excited states that are too weak to be needed."""
        room = 4 * problem.lines.loudest(problem.table) * problem.equations.kernel.has_states
        return max(problem.reach(), room)

    def fit(self, problem: Problem, settings: Settings) -> Posterior:
        run = partial(run_members, threads=settings.threads, executor=settings.executor)
        fits = self._candidates(problem, settings.seed, run)
        return average(
            fits, problem, max(settings.members or _DRAWS, _LEAST_DRAWS), settings.seed, run
        )

    def _candidates(
        self, problem: Problem, seed: int, run: Callable[..., list[Any]]
    ) -> list[Fitted]:
        layers, rng = Layers.of(problem), member_stream(seed, 0)
        return list(search(layers, problem.lines, self.max_units, self.rounds, rng, run))


@dataclass(frozen=True)
class Auto(Peaks):
    """`Peaks` together with smooth lists and small networks, which assume no shape."""

    def _candidates(
        self, problem: Problem, seed: int, run: Callable[..., list[Any]]
    ) -> list[Fitted]:
        meshes = {zoom: Mesh.of(problem, zoom) for zoom in {prior.zoom for prior in PRIORS}}
        jobs = [
            partial(meshes[prior.zoom].fit, prior, member_stream(seed, 1, index))
            for index, prior in enumerate(PRIORS)
        ]
        return super()._candidates(problem, seed, run) + run(operator.call, jobs)
