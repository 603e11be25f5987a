"""The two ways to fit a representation of ρ, as settings for `reconstruct`."""

import numbers
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from adsdl.engine.arrays import as_count, as_positive
from adsdl.io.archive import storable

LOSSES = ("squares", "relative", "chi2")


@storable
@dataclass(frozen=True)
class GaussNewton:
    """Minimises χ² plus a Gaussian prior on the parameters, with one small linear system a step.

    Parameters
    ----------
    max_steps
        The most steps for one fit.
    tolerance
        A fit ends once a step gains less than this, in units of χ².
    """

    needs_errors: ClassVar[bool] = True
    max_steps: int = 400
    tolerance: float = 0.03

    def __post_init__(self) -> None:
        vars(self).update(
            max_steps=as_count("max_steps", self.max_steps),
            tolerance=as_positive("tolerance", self.tolerance),
        )


@storable
@dataclass(frozen=True)
class Stage:
    """A run of Adam steps on misfit + weight_decay/2 Σθ² + smoothness Σ(ρᵢ − ρᵢ₋₁)².

    With `last_layer_only` a network's hidden layers are held fixed. Adam's moments start again
    from zero wherever that setting changes.
    """

    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    smoothness: float = 0.0
    last_layer_only: bool = False

    def __post_init__(self) -> None:
        for name in ("weight_decay", "smoothness"):
            value = vars(self)[name]
            if not isinstance(value, numbers.Real) or not 0 <= float(value) < np.inf:
                raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")
            vars(self)[name] = float(value)
        vars(self).update(
            steps=as_count("steps", self.steps),
            learning_rate=as_positive("learning_rate", self.learning_rate),
        )


_ALTERNATING = (Stage(5_000, 1e-3, 1e-2, 1e-3), Stage(5_000, 1e-3, 1e-8, 1e-4)) * 4
_AUTHORS = {
    "List": (*_ALTERNATING, Stage(250_000, 1e-4, 1e-8, last_layer_only=True)),
    "NN": (*_ALTERNATING, Stage(25_000, 1e-4, 1e-8, last_layer_only=True)),
    "NN-P2P": (Stage(40_000), Stage(250_000, 1e-4, last_layer_only=True)),
}
_PRINTED = (
    *(Stage(5_000, 1e-3, 1e-4, smoothness) for smoothness in (1e-2, 1e-3, 1e-4, 1e-5)),
    Stage(45_000, 1e-3, 1e-4, 1e-5),
)


@storable
@dataclass(frozen=True)
class Adam:
    """The paper's optimiser. The data are first rescaled to the size that its settings assume.

    Parameters
    ----------
    schedule
        "authors" for the one in the authors' code, "printed" for the one in the paper's text, or
        a sequence of `Stage`.
    loss
        "squares" is the authors' Σ(Dᵢ − D(pᵢ))², and "relative" the printed Σ(Dᵢ − D(pᵢ))²/D(pᵢ).
        Neither uses the errors. "chi2" is the statistical χ².
    steps
        Stretch or shorten all stages alike, to this many steps in total.
    """

    schedule: str | tuple[Stage, ...] = "authors"
    loss: str = "squares"
    steps: int | None = None

    def __post_init__(self) -> None:
        schedule = self.schedule
        if isinstance(schedule, list | tuple) and {type(stage) for stage in schedule} == {Stage}:
            vars(self)["schedule"] = tuple(schedule)
        elif schedule not in ("authors", "printed"):
            raise ValueError(
                f"schedule must be 'authors', 'printed' or a list of Stage, not {schedule!r}."
            )
        if self.loss not in LOSSES:
            raise ValueError(f"loss must be one of {LOSSES}, not {self.loss!r}.")
        if self.steps is not None:
            vars(self)["steps"] = as_count("steps", self.steps)

    @property
    def needs_errors(self) -> bool:
        """Whether the loss uses the errors of the data."""
        return self.loss == "chi2"

    def stages(self, name: str) -> tuple[Stage, ...]:
        """The schedule in full, for the representation called `name`. A user's own gets NN's."""
        named = {"authors": _AUTHORS.get(name, _AUTHORS["NN"]), "printed": _PRINTED}
        stages = named[self.schedule] if isinstance(self.schedule, str) else self.schedule
        ends = np.cumsum([0, *(stage.steps for stage in stages)])
        lengths = np.diff(np.ceil(ends * (self.steps or ends[-1]) / ends[-1]).astype(int))
        return tuple(replace(s, steps=n) for s, n in zip(stages, lengths, strict=True) if n)
