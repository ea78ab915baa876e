"""A referential game as a PettingZoo environment: a block of one world."""

import reprlib
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from scenarios.core.checks import check_choice
from scenarios.referential.drawing import draw_world
from scenarios.referential.game import Game
from scenarios.referential.physics import MOVES
from scenarios.referential.worlds import Worlds
from scenarios.talk import TalkError

PerAgent = dict[str, Any]


class ReferentialEnv(ParallelEnv):
    """`reset` puts in each agent's info its `meaning`, its `listener` and the seat of its `guide`, and the
    last step its `success`. `reset(options={"meanings": [...]})` keeps every target among those meanings.

    The keys differ because SuperSuit lets the next episode's infos overwrite the last step's.
    """

    def __init__(self, game: Game, render_mode: str | None = None, *, wired: bool = False) -> None:
        self.possible_agents = [f"agent_{seat}" for seat in range(game.agents)]
        self.metadata = {
            "name": game.name,
            "render_modes": ["rgb_array"],
            "render_fps": 10,
            "is_parallelizable": True,
            "talk": _declare_talk(game, self.possible_agents),
        }
        check_choice("render_mode", render_mode, (None, "rgb_array"))
        self.game, self.render_mode = game, render_mode
        self.agents: list[str] = []
        self.observation_spaces = {agent: game.observation_space() for agent in self.possible_agents}
        self.action_spaces = {agent: game.action_space() for agent in self.possible_agents}
        self._worlds = Worlds(game, 1, wired=wired)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[PerAgent, PerAgent]:
        self.agents = list(self.possible_agents)
        meanings = (options or {}).get("meanings")
        observations = self._worlds.reset(seed, only=None if meanings is None else self._kinds_of(meanings))
        scenes, of_kind = self._worlds.scenes, self.game.kinds.meanings
        infos = [
            {
                "guide": guide,
                "listener": self.agents[mover],
                "meaning": of_kind[scenes.target_kinds[0, mover]],
            }
            for guide, mover in zip(scenes.guides[0].tolist(), scenes.movers[0], strict=True)
        ]
        return self._by_agent(observations[0].copy()), self._by_agent(infos)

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
            self._by_agent(self._worlds.observe()[0].copy()),
            self._by_agent(rewards.tolist()),
            dict.fromkeys(self.possible_agents, False),
            dict.fromkeys(self.possible_agents, finished),
            self._by_agent(infos),
        )

    def render(self) -> np.ndarray | None:
        """An RGB frame, [height, width, 3]."""
        return draw_world(self._worlds, 0) if self.render_mode else None

    def _kinds_of(self, meanings: Any) -> list[int]:
        kinds = set(map(self.game.kinds.number, meanings))
        allowed = [kind for kind in self.game.target_kinds if kind in kinds]
        if None in kinds or not allowed:
            raise TalkError(
                f'options["meanings"] must list targets of this game, not {reprlib.repr(meanings)}.'
            )
        return allowed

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


def _declare_talk(game: Game, agents: list[str]) -> dict[str, Any]:
    symbols = list(range(MOVES, MOVES + game.vocabulary)) if game.continuous_actions else [1]
    return {
        "symbols": dict.fromkeys(agents, symbols),
        "attributes": dict(zip(game.kinds.names, game.kinds.attributes, strict=True)),
        "names": game.kinds.names,
        "steps": game.speech_steps,
        # A target among hard distractors is the landmark most like the others, which gives it away.
        "chance": None if game.hard_distractors else 1 / game.landmarks,
        "distractors": game.landmarks - 1 if game.distinct_kinds else 1,
        "optional": True,  # a wrapper may have changed the actions or the infos
        **({"silence": 0} if game.has_silence else {}),
        **(
            {}
            if game.continuous_actions
            else {"factors": {agent: [MOVES, game.vocabulary] for agent in agents}}
        ),
    }
