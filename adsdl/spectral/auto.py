"""The models "peaks" and "auto"."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from adsdl.engine.arrays import as_count
from adsdl.engine.ensemble import member_stream, run_members
from adsdl.spectral.averaging import Fitted, average
from adsdl.spectral.inversion import Inversion, Posterior, Settings
from adsdl.spectral.layer_fits import Layers
from adsdl.spectral.search import search
from adsdl.spectral.smooth import PRIORS, Mesh
from adsdl.spectral._tune import T

_DRAWS = 200


@dataclass(frozen=True)
class Peaks:
    """Layers of physical units, averaged by their evidence. The data choose the units.

    Parameters
    ----------
    max_units
        The most units in a layer.
    rounds
        How long to search for better layers. Each round fits twenty.
    """

    max_units: int = 8
    rounds: int = 5

    def __post_init__(self) -> None:
        as_count("max_units", self.max_units, most=30)
        as_count("rounds", self.rounds, least=0, most=1000)

    def fit(self, inversion: Inversion, settings: Settings) -> Posterior:
        run = partial(run_members, threads=settings.threads, executor=settings.executor)
        fits = self._candidates(inversion, settings.seed, run)
        return average(fits, inversion, settings.members or _DRAWS, settings.seed, run)

    def _candidates(self, inversion: Inversion, seed: int, run: Callable[..., list[Any]]) -> list[Fitted]:
        layers, rng = Layers.of(inversion), member_stream(seed, 0)
        return list(search(layers, inversion.survey, self.max_units, int(T('rounds',self.rounds)), rng, run))


@dataclass(frozen=True)
class Auto(Peaks):
    """`Peaks` together with smooth lists and small networks, which assume no shape."""

    def _candidates(self, inversion: Inversion, seed: int, run: Callable[..., list[Any]]) -> list[Fitted]:
        meshes = {zoom: Mesh.of(inversion, zoom) for zoom in {prior.zoom for prior in PRIORS}}
        jobs = [partial(meshes[prior.zoom].fit, prior, member_stream(seed, 1, index)) for index, prior in enumerate(PRIORS)]
        return super()._candidates(inversion, seed, run) + run(operator.call, jobs)
