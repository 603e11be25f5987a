"""The equation of motion as matrices, and the derivatives of what follows from them.

A mode obeys (e^(−B) u′)′ + e^(−B) (m² − U) u = 0, so m² is a stationary value of

    ∫ e^(−B) (u′² + U u²) dz / ∫ e^(−B) u² dz,    with    B = b + k ln z.

u spans many decades, so write u = z^(k/2) e^(s/2) φ, where the guide s is any continuous function
near b. With Dφ = φ′ + (k/z + s′) φ/2 the quotient becomes

    ∫ e^(s−b) [(Dφ)² + U φ²] dz / ∫ e^(s−b) φ² dz.

φ is a polynomial on each element of a mesh, times z^(ν+½) on the first. For spin S with no
potential U, k = 2S − 1 and ν = S. b and U enter only through their values at the quadrature nodes:
they are never differentiated, and may have kinks.

Each backward pass returns a gradient with a row for each output. Its columns are the derivatives by
b at the nodes, followed by those by U if there is a potential.
"""

from adsdl.holography.galerkin.levels import (
    G5,
    Levels,
    decay_constants_backward,
    levels_forward,
    masses_backward,
)
from adsdl.holography.galerkin.mesh import Mesh

__all__ = ["G5", "Levels", "Mesh", "decay_constants_backward", "levels_forward", "masses_backward"]
