"""Small training problems in which every term of the loss matters."""

from dataclasses import replace

from adsdl import Tower, recipes
from adsdl.holography.classifier.task import draw_start, make_task


def small_problem(layers, spin=1, samples=100, epochs=3, runs=1):
    """A task and its starts, near the soft wall."""
    spacing = min(0.2, 3.0 / layers)
    recipe = replace(
        recipes.RHO,
        layers=layers,
        spacing=spacing,
        samples_a_label=samples // 2,
        extra_samples=(),
        ads_penalty=((1, 1e-3),),
        slope_penalty=((1, 2e-4),),
        curvature_penalty=((1, 3e-4),),
        wall_penalty=((1, 1e-3),),
        wall_margin=0.1,
        initial_mean=(0.0, 2 * spacing, 1.0),
        initial_spread=(0.3, 0.0),
        box_width=(0.5, 0.2),
        epochs=epochs,
    )
    task = make_task(Tower([0.77, 1.45], spin=spin), recipe, seed=layers)
    return task, [draw_start(task, recipe, seed=spin, run=run) for run in range(runs)]
