"""Two silent, scripted movers that set the scale of the normalised return."""

from dataclasses import replace

import numpy as np

from scenarios.referential.game import Game
from scenarios.referential.physics import MOVE_DIRECTIONS, integrate, length
from scenarios.referential.worlds import Worlds

_DIRECTIONS = np.array(MOVE_DIRECTIONS, dtype=np.float32)


def scripted_returns(game: Game, count: int, seed: int, *, told: bool) -> np.ndarray:
    """What each agent's guide earns, [worlds, agents], in the worlds seeded from `seed`.

    The mover aims at the landmarks' mean or, if `told`, at its target from the second step on.
    """
    worlds = Worlds(replace(game, continuous_actions=False, speech_cost=0.0, channel_noise=0.0), count)
    worlds.reset(seed)
    middle = worlds.scenes.landmark_positions.mean(axis=1, keepdims=True).astype(np.float32)
    total = np.zeros((count, game.agents))
    while not worlds.finished:
        worlds.step(best_moves(worlds, worlds.target_position if told and worlds.time else middle))
        total += worlds.earned
    return np.take_along_axis(total, worlds.scenes.guides, axis=1)


def best_moves(worlds: Worlds, aims: np.ndarray) -> np.ndarray:
    """The move, [worlds, agents], that leaves each agent nearest its aim two steps on."""
    # [moves, worlds, agents, 2], with the worlds last in memory, as they are in `worlds`
    order, pushes = (
        worlds.game.integration,
        np.empty((len(_DIRECTIONS), 2, *worlds.position.shape[:2]), np.float32),
    )
    pushes[:] = _DIRECTIONS[..., None, None]
    position, velocity = integrate(worlds.position, worlds.velocity, np.moveaxis(pushes, 1, -1), order)
    position, _ = integrate(position, velocity, 0.0, order)
    return length(np.subtract(aims, position, out=position)).argmin(0)
