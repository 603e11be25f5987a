"""The three panels of a fitted geometry's figure."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.holography.data.tower import Tower
from adsdl.holography.fit.misfit import Measurements
from adsdl.holography.geometry.modes import Modes, plot_modes, visible_range
from adsdl.holography.geometry.space import Z_LABEL
from adsdl.io.figures import BLUE, COLOURS, GREY, VERMILION, draw_band, literal


def draw_geometry(
    ax: Any, modes: list[Modes], band: Callable[..., Any], warp_is_held: bool
) -> None:
    """Φ and A + ln z, with `band(z, of, level=...)` around each."""
    z = np.linspace(0.0, max(map(visible_range, modes)), 301)[1:]
    warp_label = r"$A + \ln z$" + (" (held)" if warp_is_held else "")
    curves = [
        ("dilaton", 0 * z, BLUE, "-", r"$\Phi$"),
        ("warp", np.log(z), VERMILION, "--", warp_label),
    ]
    for of, shift, colour, line, label in curves:
        ax.plot(z, getattr(modes[0].geometry, of)(z) + shift, line, color=colour, label=label)
        for level in (0.68, 0.95):
            low, high = band(z, of, level=level)
            draw_band(ax, z, low + shift, high + shift, colour, alpha=0.18)
    ax.set(xlabel=Z_LABEL, ylabel="background", xlim=(0, z[-1]))
    ax.legend(frameon=False, title="68% and 95% bands", loc="upper left")


def draw_potentials(ax: Any, modes: list[Modes]) -> None:
    """Each spin's potential with its levels."""
    limits, end = [], max(map(visible_range, modes))
    for index, of_spin in enumerate(modes):
        plot_modes(of_spin, ax, COLOURS[index % len(COLOURS)], waves=len(modes) == 1, end=end)
        limits.append(ax.get_ylim())
    ax.set_ylim(np.min(limits), np.max(limits))


def draw_values(ax: Any, towers: Sequence[Tower], data: Measurements, fitted: Array) -> None:
    """Measured against fitted values, as relative differences, since the two nearly coincide."""
    place, spins = np.arange(len(fitted)), np.unique(data.spins).tolist()
    differences, errors = 100 * (data.values / fitted - 1), 100 * data.errors / fitted
    ax.axhline(0.0, color=GREY, linewidth=0.8)
    for index, tower in enumerate(towers):
        colour = COLOURS[spins.index(tower.spin) % len(COLOURS)]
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
    step = len(fitted) // 16 + 1
    names = [
        f"${'f' if f else 'm'}_{{{n}}}$" for f, n in zip(data.is_decay, data.levels, strict=True)
    ]
    ax.set_xticks(place[::step], names[::step])
    ax.set(xlabel="mass or decay constant, by level", ylabel="measured / fitted − 1 (%)")
    chi2 = np.sum((differences / errors) ** 2)
    ax.legend(frameon=False, title=rf"$\chi^2$ = {chi2:.2f}, {len(fitted)} points")
