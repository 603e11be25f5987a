"""The gradient of the L1 loss on one batch: the plain loop of `loss.py`, rearranged.

The formulas are the same scalar functions. Three things differ:

- Samples are the inner loop. They are independent, so it fills the SIMD lanes.
- One pass over the samples takes three layers, so that (v, p) stay in registers between them.
- The box takes two short passes, whose iterations overlap in the processor, in place of one long.

docs/course/6-fast-kernel.md measures each change.
"""

from adsdl.engine.arrays import Array
from adsdl.engine.jit import inlined
from adsdl.holography.classifier.box import box_backward, depth_in_box, l1_backward
from adsdl.holography.classifier.euler import (
    envelope_backward,
    envelope_forward,
    first_layer,
    step_backward,
    step_forward,
)
from adsdl.holography.classifier.recipes import BATCH

# The rows of the workspace, each one batch long. Row TAPE + l holds p at layer l. They share one
# array, so that the compiler knows the distances between them.
MU, LABEL, V, OUTPUT, DEPTH, V_BAR, P_BAR, TAPE = range(8)


@inlined
def one_layer_forward(work: Array, b_prime: Array, spacing: float, layer: int) -> None:
    """`step_forward` for each sample."""
    gain, p = 1.0 + spacing * b_prime[layer], TAPE + layer
    for i in range(BATCH):
        work[V, i], work[p + 1, i] = step_forward(work[V, i], work[p, i], gain, work[MU, i])


@inlined
def one_layer_backward(
    work: Array, b_prime: Array, spacing: float, layer: int, gradient: Array
) -> None:
    """`step_backward` for each sample, adding their sum to this layer's gradient."""
    gain, total = 1.0 + spacing * b_prime[layer], 0.0
    for i in range(BATCH):
        work[V_BAR, i], work[P_BAR, i], gain_bar = step_backward(
            work[V_BAR, i], work[P_BAR, i], work[TAPE + layer, i], gain, work[MU, i]
        )
        total += gain_bar
    gradient[layer] += spacing * total


@inlined
def three_layers_forward(work: Array, b_prime: Array, spacing: float, layer: int) -> None:
    """`one_layer_forward` for `layer` and the next two, in one pass."""
    gain0, gain1, gain2 = _three_gains(b_prime, spacing, layer)
    for i in range(BATCH):
        mu = work[MU, i]
        v, p1 = step_forward(work[V, i], work[TAPE + layer, i], gain0, mu)
        v, p2 = step_forward(v, p1, gain1, mu)
        work[V, i], p3 = step_forward(v, p2, gain2, mu)
        work[TAPE + layer + 1, i], work[TAPE + layer + 2, i], work[TAPE + layer + 3, i] = p1, p2, p3


@inlined
def three_layers_backward(
    work: Array, b_prime: Array, spacing: float, layer: int, gradient: Array
) -> None:
    """`one_layer_backward` for the same three layers, the last first."""
    gain0, gain1, gain2 = _three_gains(b_prime, spacing, layer)
    total0, total1, total2 = 0.0, 0.0, 0.0
    for i in range(BATCH):
        mu, v_bar, p_bar = work[MU, i], work[V_BAR, i], work[P_BAR, i]
        v_bar, p_bar, gain2_bar = step_backward(v_bar, p_bar, work[TAPE + layer + 2, i], gain2, mu)
        v_bar, p_bar, gain1_bar = step_backward(v_bar, p_bar, work[TAPE + layer + 1, i], gain1, mu)
        v_bar, p_bar, gain0_bar = step_backward(v_bar, p_bar, work[TAPE + layer, i], gain0, mu)
        work[V_BAR, i], work[P_BAR, i] = v_bar, p_bar
        total0, total1, total2 = total0 + gain0_bar, total1 + gain1_bar, total2 + gain2_bar
    gradient[layer] += spacing * total0
    gradient[layer + 1] += spacing * total1
    gradient[layer + 2] += spacing * total2


@inlined
def _three_gains(b_prime: Array, spacing: float, layer: int) -> tuple[float, float, float]:
    return (
        1.0 + spacing * b_prime[layer],
        1.0 + spacing * b_prime[layer + 1],
        1.0 + spacing * b_prime[layer + 2],
    )


@inlined
def batch_gradient(
    work: Array,
    b_prime: Array,
    spin: int,
    spacing: float,
    threshold: float,
    width: float,
    gradient: Array,
) -> None:
    """Fill `gradient` for the batch in rows MU and LABEL of `work`, (TAPE + layers, BATCH)."""
    last = b_prime.size - 2  # the last step, which shares its passes with the box
    singles = last % 3
    for i in range(BATCH):
        work[V, i], work[TAPE, i] = first_layer(spin)
    for layer in range(singles):
        one_layer_forward(work, b_prime, spacing, layer)
    for layer in range(singles, last, 3):
        three_layers_forward(work, b_prime, spacing, layer)

    # F reads v alone, so the last step's gain has no effect and no gradient.
    envelope, through_envelope = envelope_forward(b_prime, spin, spacing), 0.0
    for i in range(BATCH):
        v, _ = step_forward(work[V, i], work[TAPE + last, i], 0.0, 0.0)
        work[OUTPUT, i] = v * envelope
        work[DEPTH, i] = depth_in_box(work[OUTPUT, i], threshold, width)
    for i in range(BATCH):
        output, box_bar = work[OUTPUT, i], l1_backward(1.0 / BATCH, work[LABEL, i])
        output_bar = box_backward(box_bar, output, work[DEPTH, i], threshold, width)
        through_envelope += envelope_backward(output_bar, output, spacing)
        work[V_BAR, i] = work[P_BAR, i] = output_bar * envelope  # `step_backward` from p̄ = 0
    for layer in range(b_prime.size):
        gradient[layer] = through_envelope if layer > 0 else 0.0

    for layer in range(last - 3, singles - 1, -3):
        three_layers_backward(work, b_prime, spacing, layer, gradient)
    for layer in range(singles - 1, -1, -1):
        one_layer_backward(work, b_prime, spacing, layer, gradient)
