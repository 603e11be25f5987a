"""One member of an ensemble of representations: what it is given, and what it hands back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import NOT_FINITE, STATUS_NAMES
from adsdl.spectral.models.networks.models import is_built_in
from adsdl.spectral.models.networks.representation import Grid, Representation
from adsdl.spectral.problem.problem import GridProblem


@dataclass(frozen=True)
class Task:
    """What all members share. Apart from the representation it is plain arrays, so it pickles."""

    representation: Representation
    data: GridProblem
    grid: Grid
    seed: int
    deviations: int  # how many each member draws

    @property
    def name(self) -> str:
        model = self.representation
        return model.name if is_built_in(model) else type(model).__name__


@dataclass(frozen=True)
class MemberFit:
    """ρ = envelope × `values`, which is NaN for a member that failed."""

    values: Array
    deviations: Array  # draws of δf
    cost: float  # −2 ln evidence, or 0 for members that count alike
    steps: int
    status: str

    @classmethod
    def failed(cls, task: Task, steps: int) -> Self:
        """A member that met a NaN after `steps` steps."""
        nothing = np.full(len(task.grid.omega), np.nan)
        return cls(nothing, nothing[None], np.nan, steps, STATUS_NAMES[NOT_FINITE])
