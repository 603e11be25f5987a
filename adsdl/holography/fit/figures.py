"""Figures of a fitted geometry."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from adsdl.holography.geometry.figures import Z_LABEL, plot_modes, visible_range
from adsdl.io.figures import BLUE, COLOURS, GREY, VERMILION, draw_band, literal, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from adsdl.holography.fit.result import GeometryFit
    from adsdl.holography.geometry.modes import Modes


def plot_fit(fit: GeometryFit, ax: Any) -> Any:
    """As many of the three panels as there are axes."""
    axes = panels(ax, 3, (13.0, 3.9))
    modes = [
        fit.geometry.modes(spin, count) for spin, count in sorted(fit.measured.counts().items())
    ]
    for draw, panel in zip((_draw_geometry, _draw_potentials, _draw_values), axes, strict=False):
        draw(panel, fit, modes)
    return np.array(axes) if ax is None else ax


def _draw_geometry(ax: Axes, fit: GeometryFit, modes: list[Modes]) -> None:
    z = np.linspace(0.0, max(map(visible_range, modes)), 301)[1:]
    warp_label = r"$A + \ln z$" + (" (held)" if fit.warp_is_held else "")
    curves = [
        ("dilaton", 0 * z, BLUE, "-", r"$\Phi$"),
        ("warp", np.log(z), VERMILION, "--", warp_label),
    ]
    for of, shift, colour, line, label in curves:
        ax.plot(z, getattr(fit.geometry, of)(z) + shift, line, color=colour, label=label)
        for level in (0.68, 0.95):
            low, high = fit.band(z, of, level=level)
            draw_band(ax, z, low + shift, high + shift, colour, alpha=0.18)
    ax.set(xlabel=Z_LABEL, ylabel="background", xlim=(0, z[-1]))
    ax.legend(frameon=False, title="68% and 95% bands", loc="upper left")


def _draw_potentials(ax: Axes, fit: GeometryFit, modes: list[Modes]) -> None:
    limits, end = [], max(map(visible_range, modes))
    for index, of_spin in enumerate(modes):
        plot_modes(of_spin, ax, COLOURS[index % len(COLOURS)], waves=len(modes) == 1, end=end)
        limits.append(ax.get_ylim())
    ax.set_ylim(np.min(limits), np.max(limits))


def _draw_values(ax: Axes, fit: GeometryFit, modes: list[Modes]) -> None:
    """Measured against fitted values, as relative differences, since the two nearly coincide."""
    data, place = fit.measured, np.arange(fit.points)
    differences, errors = 100 * (data.values / fit.fitted - 1), 100 * data.errors / fit.fitted
    ax.axhline(0.0, color=GREY, linewidth=0.8)
    for index, tower in enumerate(fit.towers):
        colour = COLOURS[fit.spins.index(tower.spin) % len(COLOURS)]
        marker = "osD^v<"[index % 6]
        here = data.towers == index
        style: dict[str, Any] = {"color": colour, "markersize": 4, "capsize": 2}
        ax.errorbar(
            place[here],
            differences[here],
            errors[here],
            fmt=marker,
            label=literal(tower.label),
            **style,
        )
    step = fit.points // 16 + 1
    names = [
        f"${'f' if f else 'm'}_{{{n}}}$" for f, n in zip(data.is_decay, data.levels, strict=True)
    ]
    ax.set_xticks(place[::step], names[::step])
    ax.set(xlabel="mass or decay constant, by level", ylabel="measured / fitted − 1 (%)")
    ax.legend(frameon=False, title=rf"$\chi^2$ = {fit.chi2:.2f}, {fit.points} points")
