"""Task & Talk as a PettingZoo environment, a message at a time."""

import math
import reprlib
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from scenarios.core.errors import WorldError
from scenarios.dialogue.game import TaskAndTalk

PerAgent = dict[str, Any]
ANSWERER, ASKER = "answerer", "asker"
_UNSUPPORTED = ("referents", "candidates", "variable_length", "power_law", "channel_noise")


class DialogueEnv(ParallelEnv):
    """Both agents have the same spaces, as SuperSuit needs. An `action_mask` in each info shows what counts.

    `reset` gives the answerer's info its `meaning` and the asker's its `context`, which is the task's number.
    The last step gives both their `success`. `reset(options={"meanings": [...]})` offers the objects.
    Without memory, the answerer observes only the last question. A policy with a memory still remembers.
    """

    def __init__(self, game: TaskAndTalk) -> None:
        for rule in (rule for rule in _UNSUPPORTED if getattr(game, rule)):
            raise WorldError(f"The PettingZoo form of the dialogue has no {rule}. Use --scenario dialogue.")
        self.game, self.render_mode = game, None
        self.possible_agents, self.agents = [ANSWERER, ASKER], list[str]()
        self._speakers = [ASKER, ANSWERER] * game.rounds
        self._vocabularies = {ASKER: game.question_vocabulary, ANSWERER: game.vocabulary}
        self.metadata = {
            "name": game.name,
            "render_modes": [],
            "is_parallelizable": True,
            "talk": self._talk(),
        }
        symbols, values = max(self._vocabularies.values()), sum(game.kinds.attributes)
        # The parts of an observation, in order, with their shapes.
        self.layout: dict[str, tuple[int, ...]] = {
            "object": (game.features,),
            "task": (len(game.tasks),),
            "messages": (len(self._speakers), game.length, symbols),
            "step": (len(self._speakers) + 2,),
        }
        self._observed = spaces.Box(0, 1, (sum(map(math.prod, self.layout.values())),), np.float32)
        self._actions = spaces.MultiDiscrete([*[symbols] * game.length, values, values])
        self._random = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space:
        return self._observed

    def action_space(self, agent: str) -> spaces.Space:
        return self._actions

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[PerAgent, PerAgent]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        kinds = self.game.kinds
        offered = (options or {}).get("meanings", kinds.meanings)
        if not len(offered) or (kind := kinds.number(offered[self._random.integers(len(offered))])) is None:
            raise WorldError(
                f'options["meanings"] must list meanings of this game, not {reprlib.repr(offered)}.'
            )
        self._kind, self._task = kind, int(self._random.integers(len(self.game.tasks)))
        self._messages, self.agents = list[np.ndarray](), list(self.possible_agents)
        infos = self._infos()
        infos[ANSWERER]["meaning"] = kinds.meaning(kind)
        infos[ASKER] |= {"meaning": None, "context": self._task}
        return self._observe(), infos

    def step(self, actions: PerAgent) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        if not self.agents:
            raise RuntimeError("No episode is running: call reset() first.")
        game, agent, outcome = self.game, self._speaker or ASKER, {}
        if (action := np.asarray(actions[agent])) not in self._actions:
            raise ValueError(f"The action of the {agent} must be in {self._actions}, not {actions[agent]}.")
        if self._speaker:
            self._messages.append(action[: game.length] % self._vocabularies[agent])
        else:
            wanted = game.right_guesses(game.kinds.values_of([self._kind]), np.array([self._task]))[0]
            self.agents, outcome = [], {"success": bool((action[game.length :] == wanted).all())}
        results = float(outcome.get("success", 0)), not self.agents, False
        reward, terminated, truncated = (dict.fromkeys(self.possible_agents, each) for each in results)
        infos = {agent: info | outcome for agent, info in self._infos().items()}
        return self._observe(), reward, terminated, truncated, infos

    @property
    def _speaker(self) -> str | None:
        """Whose turn it is. None once all has been said."""
        return self._speakers[len(self._messages)] if len(self._messages) < len(self._speakers) else None

    def _observe(self) -> PerAgent:
        answerer, asker = (
            {name: np.zeros(shape, np.float32) for name, shape in self.layout.items()} for _ in range(2)
        )
        answerer["object"], asker["task"][self._task] = self.game.kinds.features_of(self._kind), 1
        asker["step"][len(self._messages) + (not self.agents)] = 1
        for turn, symbols in enumerate(self._messages):
            asker["messages"][turn, np.arange(len(symbols)), symbols] = 1
        if self.game.answerer_memory:
            answerer |= {name: asker[name] for name in ("messages", "step")}
        elif self._speaker == ANSWERER:
            answerer["messages"][0] = asker["messages"][len(self._messages) - 1]
        return {
            agent: np.concatenate([part.ravel() for part in parts.values()])
            for agent, parts in ((ANSWERER, answerer), (ASKER, asker))
        }

    def _infos(self) -> PerAgent:
        """An entry that does not count in the next step allows only 0."""
        infos, sizes = {}, self._actions.nvec
        for agent, vocabulary in self._vocabularies.items():
            guesses = sizes[-1] if agent == ASKER and not self._speaker else 1
            allowed = [vocabulary if agent == self._speaker else 1] * self.game.length + [guesses] * 2
            masks = (
                (np.arange(size) < own).astype(np.int8) for size, own in zip(sizes, allowed, strict=True)
            )
            infos[agent] = {"action_mask": tuple(masks)}
        return infos

    def _talk(self) -> dict[str, Any]:
        game, names = self.game, self.game.kinds.names
        return {
            "symbols": {agent: range(game.length) for agent in self.possible_agents},
            "turns": self._speakers,
            "attributes": dict(zip(names, game.kinds.attributes, strict=True)),
            "names": names,
            "context": {ASKER: list(game.tasks)},
            "answer": {ASKER: [game.length, game.length + 1]},
            "asked": list(game.tasks.values()),
            "distractors": 0,
        }
