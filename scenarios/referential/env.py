"""A referential game as a PettingZoo environment: a block of one world."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from scenarios.core.checks import check_choice
from scenarios.referential.drawing import draw_world
from scenarios.referential.game import Game
from scenarios.referential.worlds import Worlds

PerAgent = dict[str, Any]


class ReferentialEnv(ParallelEnv):
    """`reset` puts the seat of each agent's guide in its info, and the last step its `success`.

    The two keys differ because SuperSuit lets the next episode's infos overwrite the last step's.
    """

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        self.metadata = {
            "name": game.name,
            "render_modes": ["rgb_array"],
            "render_fps": 10,
            "is_parallelizable": True,
        }
        check_choice("render_mode", render_mode, (None, "rgb_array"))
        self.game, self.render_mode = game, render_mode
        self.possible_agents = [f"agent_{seat}" for seat in range(game.agents)]
        self.agents: list[str] = []
        self.observation_spaces = {agent: game.observation_space() for agent in self.possible_agents}
        self.action_spaces = {agent: game.action_space() for agent in self.possible_agents}
        self._worlds = Worlds(game, 1)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[PerAgent, PerAgent]:
        self.agents = list(self.possible_agents)
        observations = self._worlds.reset(seed)[0]
        infos = [{"guide": guide} for guide in self._worlds.scenes.guides[0].tolist()]
        return self._by_agent(observations), self._by_agent(infos)

    def step(self, actions: PerAgent) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        if not self.agents:
            raise RuntimeError("No episode is running: call reset() first.")
        rewards = self._worlds.step(self._joint_action(actions)[None])[0]
        finished = self._worlds.finished
        infos: list[dict[str, bool]] = [{} for _ in self.agents]
        if finished:
            infos = [{"success": success} for success in self._worlds.successes()[0].tolist()]
            self.agents = []
        return (
            self._by_agent(self._worlds.observe()[0]),
            self._by_agent(rewards.tolist()),
            dict.fromkeys(self.possible_agents, False),
            dict.fromkeys(self.possible_agents, finished),
            self._by_agent(infos),
        )

    def render(self) -> np.ndarray | None:
        """An RGB frame, [height, width, 3]."""
        return draw_world(self._worlds, 0) if self.render_mode else None

    def _joint_action(self, actions: PerAgent) -> np.ndarray:
        joint = np.array([actions[agent] for agent in self.agents])
        space = self.action_spaces[self.agents[0]]
        if isinstance(space, spaces.Discrete):
            if joint.ndim == 1 and joint.dtype.kind in "iu" and joint.min() >= 0 and joint.max() < space.n:
                return joint
        elif joint.shape[1:] == space.shape:
            return joint.astype(np.float32)
        raise ValueError(f"Each action must be in {space}, not {actions}.")

    def _by_agent(self, values: Any) -> PerAgent:
        return dict(zip(self.possible_agents, values, strict=True))
