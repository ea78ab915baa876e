"""Point masses on a plane, with the constants of the multi-agent particle environment."""

from typing import Any, Literal, TypeAlias

# A NumPy array or a torch tensor. The rules use only operations that both offer.
Array: TypeAlias = Any
Integration: TypeAlias = Literal["position-first", "velocity-first"]

TIME_STEP = 0.1
DAMPING = 0.25
FORCE = 5.0
MOVE_DIRECTIONS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))  # stay, left, right, down, up
MOVES = len(MOVE_DIRECTIONS)


def integrate(position: Array, velocity: Array, push: Array, order: Integration) -> tuple[Array, Array]:
    """Position and velocity one step on. All arrays are [..., 2]."""
    next_velocity = (1 - DAMPING) * velocity + FORCE * TIME_STEP * push
    travelled = velocity if order == "position-first" else next_velocity
    return position + TIME_STEP * travelled, next_velocity


def length(vectors: Array) -> Array:
    """[..., 2] -> [...]"""
    return (vectors[..., 0] ** 2 + vectors[..., 1] ** 2) ** 0.5
