"""The result of `reconstruct`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.io.archive import is_storable, storable
from adsdl.io.figures import BLUE, GREY, VERMILION, literal, panels
from adsdl.io.report import aligned, remarks, with_error
from adsdl.spectral.data.correlator import Correlator, real_parts
from adsdl.spectral.kernels import Kernel, KernelValues
from adsdl.spectral.models.posterior import Member
from adsdl.spectral.results.curve import Curve
from adsdl.spectral.results.peaks import Peak, find_peaks, sources_of

_LISTED_LAYERS = 3


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Spectrum(Curve):
    """A spectral function with its uncertainty. Print it for a report.

    Attributes
    ----------
    omega, rho, draws
        The grid, the best estimate on it, and equally likely spectra, one a row.
    fitted
        The trapezoid sum of K × `rho` over `omega`, comparable with `data.values`.
    used
        The numbers that count, as an index into the values' real parts followed by any imaginary
        parts. Copies, and parts that no spectrum can change, do not count.
    residuals, errors
        For each of those: data minus fit, whitened; and the standard error that the fit used.
    error_scale
        The factor on the stated errors that `residuals` and `chi2` include.
    members
        Each fit of the ensemble, with its share of the weight and its status.
    settings
        The model, the optimiser and the prior knowledge, as text.
    shape_free
        From the model "auto": ω and ρ of its fit that assumes no shape, if that describes the data.
    """

    data: Correlator
    kernel: Kernel
    fitted: Any
    residuals: Array
    error_scale: float
    members: tuple[Member, ...]
    seed: int
    settings: Mapping[str, str]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    used: Any = None
    errors: Any = None
    fine_peaks: tuple[Peak, ...] | None = None  # if they were measured on a finer grid
    shape_free: Any = None

    def __post_init__(self) -> None:
        if self.used is None:  # Format version 1 counted every number.
            vars(self)["used"] = np.arange(len(self.residuals))
            stated = np.nan if self.data.errors is None else real_parts(self.data.errors)
            vars(self)["errors"] = self.error_scale * np.resize(stated, len(self.residuals))

    @property
    def chi2(self) -> float:
        """The sum of squared `residuals`; NaN for data with no errors."""
        return float(self.residuals @ self.residuals)

    @property
    def points(self) -> int:
        """How many real numbers were fitted."""
        return len(self.residuals)

    @cached_property
    def peaks(self) -> tuple[Peak, ...]:
        """The peaks that the data require, by position."""
        return find_peaks(self) if self.fine_peaks is None else self.fine_peaks

    @property
    def peak_sources(self) -> list[str]:
        """For each peak, whether the data give it or the prior does. It needs `shape_free`."""
        return [] if self.shape_free is None else sources_of(self.peaks, *self.shape_free)

    @property
    def model_weights(self) -> dict[str, float]:
        """The share of the answer that each kind of member carries, largest first."""
        shares: Counter[str] = Counter()
        for member in self.members:
            shares.update({member.name: member.weight})
        return dict(shares.most_common())

    def saved_form(self) -> Self:
        """With a user's kernel as a table."""
        if is_storable(self.kernel):
            return self
        return replace(self, kernel=KernelValues.of(self.kernel, self.data.x, self.omega))

    def summary(self) -> dict[str, Any]:
        """The report's content, ready for JSON."""
        return {
            "data": repr(self.data),
            "kernel": repr(self.kernel),
            "settings": dict(self.settings),
            "seed": self.seed,
            "chi2": self.chi2,
            "points": self.points,
            "error_scale": self.error_scale,
            "norm": self.integral()._asdict(),
            "peaks": [asdict(peak) for peak in self.peaks],
            "peak_sources": self.peak_sources,
            "model_weights": self.model_weights,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    def plot(self, ax: Any = None, *, unit: str = "", label: str = "", colour: str = BLUE) -> Any:
        """Draw ρ with its bands, and return its axes. `unit` is that of ω.

        With no axes, or a pair of them, the residuals are drawn below.
        """
        main, *below = panels(ax, 2, (6, 5.5), nrows=2, height_ratios=(3, 1))
        super().plot(main, unit=unit, label=label, colour=colour)
        if self.data.label:
            main.set_title(literal(self.data.label))
        for lower in below:
            parts, points = np.divmod(self.used, len(self.data))
            styles = ((colour, ".", "real"), (VERMILION, "x", "imaginary"))
            for part in np.unique(parts):
                (shade, marker, name), here = styles[part], parts == part
                x, y = self.data.x[points[here]], self.residuals[here]
                lower.plot(x, y, marker, color=shade, markersize=3, label=name)
            if parts.any():
                lower.legend(frameon=False, ncols=2, fontsize="small")
            lower.axhspan(-1, 1, color=GREY, alpha=0.15, linewidth=0)
            lower.set(xlabel=self.kernel.x_name, ylabel="(data − fit) / σ")
        return main

    def __repr__(self) -> str:
        families: Counter[str] = Counter()
        for name, share in self.model_weights.items():
            families.update({name.partition(":")[0]: share})
        listed = [f"{share:.0%} {name}" for name, share in families.most_common() if share >= 0.03][
            :5
        ]
        layers = [
            ("", f"{share:4.0%} {name.partition(': ')[2]}")
            for name, share in self.model_weights.items()
            if name.startswith("peaks:") and share >= 0.1
        ]
        quality = f"χ² = {self.chi2:.4g} for {self.points} points"
        rows = [
            ("data", self.data),
            ("kernel", self.kernel),
            *self.settings.items(),
            ("seed", self.seed),
            ("grid", f"{len(self.omega)} points, ω = {self.omega[0]:.4g} to {self.omega[-1]:.4g}"),
            ("fit", quality if np.isfinite(self.chi2) else "no χ², since the data have no errors"),
            ("made of", ", ".join(listed)),
            *layers[:_LISTED_LAYERS],
            ("norm", self.integral()),
        ]
        lines = ["Spectral function", aligned(rows)]
        if self.peaks:
            table = [
                (
                    with_error(peak.position, peak.position_error),
                    with_error(peak.weight, peak.weight_error),
                    f"below {peak.width:.2g}"
                    if peak.is_line
                    else with_error(peak.width, peak.width_error),
                    source,
                )
                for peak, source in zip(self.peaks, self.peak_sources or repeat(""), strict=False)
            ]
            lines += [
                "Peaks",
                aligned(
                    [("position", "weight", "full width", "from" * bool(self.peak_sources)), *table]
                ),
            ]
        else:
            lines.append("The data require no peak.")
        return "\n".join(lines + remarks(self.notes, self.warnings))
