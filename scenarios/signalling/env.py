"""A signalling game as a PettingZoo environment, a symbol at a time."""

import math
import reprlib
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from scenarios.batched.drawing import draw_episode
from scenarios.batched.game import END
from scenarios.batched.pools import Pool, as_pool
from scenarios.batched.scenes import Scenes
from scenarios.core.checks import check_choice
from scenarios.signalling.game import Game
from scenarios.talk import TalkError

PerAgent = dict[str, Any]
SENDER, RECEIVER = "sender", "receiver"


class SignallingEnv(ParallelEnv):
    """Both agents have the same spaces, as SuperSuit needs. An `action_mask` in each info shows what counts.

    `reset` gives the sender's info its `meaning`, and the last step both their `success`.
    `reset(options={"meanings": [...]})` keeps the target and the candidates among those meanings.
    """

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        check_choice("render_mode", render_mode, (None, "rgb_array"))
        self.game, self.render_mode = game, render_mode
        self.possible_agents = [SENDER, RECEIVER]
        self.agents: list[str] = []
        self.metadata = {
            "name": game.name,
            "render_modes": ["rgb_array"],
            "render_fps": 2,
            "is_parallelizable": True,
            "talk": _declare_talk(game),
        }
        # The parts of an observation, in order, with their shapes.
        self.layout: dict[str, tuple[int, ...]] = {
            "target": (game.features * (1 + game.show_distractors),),
            "candidates": (game.candidates or 0, game.features),
            "message": (game.length, game.vocabulary),
            "step": (game.length + 1,),
            "role": (2,),
        }
        size = sum(map(math.prod, self.layout.values()))
        self.observation_spaces = {
            agent: spaces.Box(-np.inf, np.inf, (size,), np.float32) for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.MultiDiscrete([game.vocabulary, *game.answers]) for agent in self.possible_agents
        }
        self._random = np.random.default_rng()
        self._offered: tuple[Any, Pool] = None, as_pool(None, len(game.kinds))

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[PerAgent, PerAgent]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._scene = Scenes(self.game, self._random, 1, self._pool((options or {}).get("meanings")))
        length = self.game.length
        self._noise = np.full(length, -1)
        if self.game.channel_noise:
            self._noise = self._scene.draw_noise(length, self.game.vocabulary)[0]
        self._said, self.agents = np.empty(0, int), list(self.possible_agents)
        self._answer: np.ndarray | None = None
        infos = self._infos()
        infos[SENDER]["meaning"] = self.game.kinds.meaning(int(self._scene.targets[0]))
        return self._observe(), infos

    def step(self, actions: PerAgent) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        if not self.agents:
            raise RuntimeError("No episode is running: call reset() first.")
        speaking = len(self._said) < self.game.length
        agent = SENDER if speaking else RECEIVER
        if (action := np.asarray(actions[agent])) not in (space := self.action_spaces[agent]):
            raise ValueError(f"The action of the {agent} must be in {space}, not {actions[agent]}.")
        reward, outcome = 0.0, {}
        if speaking:
            self._said = np.r_[self._said, -1 if self._has_ended else action[0]]
        else:
            self._answer, self.agents = action[1:], []
            right = self._answer == self._scene.right_answers[0]
            cost = self.game.speech_cost * (self._said > END).sum()
            reward, outcome = float(right.mean() - cost), {"success": bool(right.all())}
        return (
            self._observe(),
            dict.fromkeys(self.possible_agents, reward),
            dict.fromkeys(self.possible_agents, not speaking),
            dict.fromkeys(self.possible_agents, False),
            {agent: info | outcome for agent, info in self._infos().items()},
        )

    def render(self) -> np.ndarray | None:
        """An RGB frame, [height, width, 3]."""
        if not self.render_mode:
            return None
        won = np.array_equal(self._answer, self._scene.right_answers[0])  # type: ignore[arg-type]
        return draw_episode(self._scene, self._said, self._heard, self._answer, won)

    @property
    def _has_ended(self) -> bool:
        return self.game.variable_length and END in self._said

    @property
    def _heard(self) -> np.ndarray:
        """The symbols so far, with -1 after an end. Noise never makes or loses an end."""
        noise = self._noise[: len(self._said)]
        return np.where((noise >= 0) & (self._said >= self.game.variable_length), noise, self._said)

    def _observe(self) -> PerAgent:
        sender, receiver = (
            {name: np.zeros(shape, np.float32) for name, shape in self.layout.items()} for _ in range(2)
        )
        sender["target"], receiver["candidates"] = (
            np.hstack(self._scene.sights),
            self._scene.candidate_features,
        )
        sent = np.flatnonzero(self._said >= 0)
        for role, (parts, symbols) in enumerate([(sender, self._said), (receiver, self._heard)]):
            parts["message"][sent, symbols[sent]] = parts["step"][len(self._said)] = parts["role"][role] = 1
        return {
            agent: np.concatenate([part.ravel() for part in parts.values()])
            for agent, parts in ((SENDER, sender), (RECEIVER, receiver))
        }

    def _infos(self) -> PerAgent:
        """An entry that does not count in the next step allows only 0."""
        game, answering = self.game, len(self._said) == self.game.length
        speaking = not answering and not self._has_ended
        counts = {
            SENDER: [speaking] + [False] * len(game.answers),
            RECEIVER: [False] + [answering] * len(game.answers),
        }
        sizes = game.vocabulary, *game.answers
        return {
            agent: {
                "action_mask": tuple(
                    (np.arange(size) < (size if on else 1)).astype(np.int8)
                    for size, on in zip(sizes, own, strict=True)
                )
            }
            for agent, own in counts.items()
        }

    def _pool(self, meanings: Any) -> Pool:
        # A lineage offers the same long list at every reset.
        if (offered := None if meanings is None else list(map(tuple, meanings))) != self._offered[0]:
            kinds: Any = None if offered is None else set(map(self.game.kinds.number, offered))
            if kinds is not None and (None in kinds or not kinds):
                raise TalkError(
                    f'options["meanings"] must list meanings of this game, not {reprlib.repr(meanings)}.'
                )
            self._offered = offered, as_pool(kinds, len(self.game.kinds))
        return self._offered[1]


def _declare_talk(game: Game) -> dict[str, Any]:
    talk: dict[str, Any] = {"symbols": {SENDER: [0]}, "steps": game.length}
    if game.has_vectors:
        talk["attributes"] = {"referent": len(game.kinds)}
    else:
        names = game.kinds.names
        talk |= {"attributes": dict(zip(names, game.kinds.attributes, strict=True)), "names": names}
        talk |= {} if game.candidates else {"answer": {RECEIVER: list(range(1, len(names) + 1))}}
    is_even = game.candidates and not game.power_law  # so that chance is the same among any meanings
    talk |= {
        "chance": game.chance_on(range(len(game.kinds))) if is_even else None,
        "distractors": (game.candidates or 1) - 1,
    }
    return talk | ({"silence": END} if game.variable_length else {})
