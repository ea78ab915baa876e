"""One PettingZoo environment as rows of a vector environment, a row for each agent.

SuperSuit's own wrappers do not serve: they pad only like spaces, and `black_death_v3` hides the step
at which an agent finishes.
"""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv

from scenarios.adapter.actions import Actions
from scenarios.adapter.turn_based import PerAgent, TurnBased
from scenarios.core.conformity import check_observation, checked_reward, modern_space, unpack
from scenarios.core.errors import WorldError
from scenarios.core.seeding import seeded_reset
from scenarios.core.vector import Infos, Step
from scenarios.talk import Talk

_STEP = ("observations", "rewards", "terminations", "truncations", "infos")


def action_spaces(env: ParallelEnv | AECEnv) -> dict[Any, spaces.Space]:
    if not getattr(env, "possible_agents", None):
        raise WorldError("The environment has no possible_agents. Set them, as PettingZoo asks.")
    return {agent: modern_space(env.action_space(agent)) for agent in env.possible_agents}


class World(VectorEnv):
    """All rows have one observation space and one action space, and stay to the episode's end.

    An observation is flattened, padded with zeros, and followed by the agent's seat, one-hot. An agent that
    is not in play has no choices, and keeps its done flag. A finished world waits for the next reset.
    The infos `playing` and `action_mask` say who acts in the next step, and what they may do.
    """

    finished: bool
    playing: list[int]  # the seats that act in the next step
    masks: np.ndarray  # [agents, choices of all heads]: what they may do in it
    successes: np.ndarray  # [agents]; NaN until the game says
    _acting_as: Sequence[int]
    _rows: np.ndarray
    _terminated: np.ndarray
    _truncated: np.ndarray

    def __init__(
        self,
        env: ParallelEnv | AECEnv,
        max_steps: int,
        talk: Talk | None = None,
        before_format_3: bool = False,
    ) -> None:
        self.actions = Actions(action_spaces(env), talk, truncates=before_format_3)
        _check_reset(env)
        self.env = TurnBased(env) if isinstance(env, AECEnv) else env
        self.agents, self._max_steps = list(env.possible_agents), max_steps
        self.num_envs, self.metadata, self.render_mode = len(self.agents), {}, None
        self._observed = [modern_space(env.observation_space(agent)) for agent in self.agents]
        width = max(map(_flat_size, self.agents, self._observed))
        self._blank = np.eye(self.num_envs, width + self.num_envs, width, dtype=np.float32)
        self.observation_space = spaces.Box(-np.inf, np.inf, self._blank.shape[1:], np.float32)
        self.action_space = self.actions.space
        own = list(zip(self._observed, action_spaces(env).values(), strict=True))
        self.agents_alike = all(pair == own[0] for pair in own)

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, Infos]:
        return self._begin(*self._reset_game(seed, None))

    def step(self, actions: np.ndarray) -> Step:
        rewards = np.zeros(self.num_envs, np.float32)
        if not self.finished:
            own = {
                self.agents[seat]: self.actions.for_game(self._acting_as[seat], actions[seat])
                for seat in self.playing
            }
            observations, earned, terminated, truncated, infos = _per_agent(self.env.step(own), "step", _STEP)
            self.steps += 1
            over = not self.env.agents or self.steps >= self._max_steps
            for seat, agent in enumerate(self.agents):
                rewards[seat] = checked_reward(earned.get(agent, 0.0), f"The reward of {agent}")
                self._terminated[seat] |= bool(terminated.get(agent, False))
                self._truncated[seat] |= bool(truncated.get(agent, False)) or over
                if (success := _info(infos, agent).get("success")) is not None:
                    self.successes[seat] = self._as_success(success, agent)
            self.finished = bool((self._terminated | self._truncated).all())
            self._observe(observations, infos)
        arrays = {"final_obs": self._rows, "success": self.shared_successes(), **self._next_turn}
        return self._rows, rewards, self._terminated.copy(), self._truncated.copy(), arrays

    def shared_successes(self) -> np.ndarray:
        """[agents]. One that the game gives no success of its own has that of the first agent that has."""
        known = self.successes == self.successes
        return np.where(known, self.successes, self.successes[known.argmax()])

    def render(self) -> Any:
        return self.env.render()

    def close(self, **unused: Any) -> None:
        self.env.close()

    def _reset_game(self, seed: int | None, options: dict | None) -> tuple[PerAgent, ...]:
        return _per_agent(seeded_reset(self.env.reset, seed, options), "reset", ("observations", "infos"))

    def _begin(self, observations: PerAgent, infos: PerAgent) -> tuple[np.ndarray, Infos]:
        if not getattr(self.env, "agents", None):
            raise WorldError("The environment has no agents after a reset. Set self.agents there.")
        self.steps, self.finished = 0, False
        self._terminated, self._truncated = np.zeros((2, self.num_envs), bool)
        self.successes = np.full(self.num_envs, np.nan, np.float32)
        self._observe(observations, infos)
        return self._rows, self._next_turn

    def _seats_in_actions(self) -> Sequence[int]:
        return range(self.num_envs)

    def _as_success(self, success: Any, agent: Any) -> bool:
        return bool(success)

    def _observe(self, observations: PerAgent, infos: PerAgent) -> None:
        self.playing = (
            [] if self.finished else [s for s, agent in enumerate(self.agents) if agent in self.env.agents]
        )
        self._acting_as = self._seats_in_actions()
        self._rows, masks = self._blank.copy(), [self.actions.idle] * self.num_envs
        for seat, (agent, space) in enumerate(zip(self.agents, self._observed, strict=True)):
            seen, mask = observations.get(agent), _info(infos, agent).get("action_mask")
            if isinstance(seen, Mapping) and "action_mask" in seen:
                mask = seen["action_mask"]
                # As in PettingZoo's tutorial, the space may describe only the part beside the mask.
                seen = seen if isinstance(space, spaces.Dict) else seen.get("observation", seen)
            if agent in observations:
                check_observation(space, seen, f"The observation of {agent}", bounds=not self.steps)
                flat = np.asarray(spaces.flatten(space, seen))
                self._rows[seat, : len(flat)] = flat
            elif seat in self.playing and not self.steps:
                raise WorldError(
                    f"The reset gives {agent} no observation. Return one for each of its agents."
                )
            if seat in self.playing:
                masks[seat] = self.actions.mask(self._acting_as[seat], mask)
        self.masks = np.array(masks)
        is_playing = np.array([seat in self.playing for seat in range(self.num_envs)])
        self._next_turn = {"action_mask": self.masks, "playing": is_playing}


def _check_reset(env: ParallelEnv | AECEnv) -> None:
    try:
        inspect.signature(env.reset).bind(seed=0, options=None)
    except TypeError:
        raise WorldError(
            "The environment's reset must take seed and options. PettingZoo's parallel_api_test checks that."
        ) from None


def _per_agent(returned: Any, call: str, names: tuple[str, ...]) -> tuple[PerAgent, ...]:
    parts = unpack(returned, call, names)
    for name, part in zip(names, parts, strict=True):
        if not isinstance(part, Mapping):
            raise WorldError(f"The {name} of {call} are a {type(part).__name__}. Return a dict, by agent.")
    return parts


def _info(infos: PerAgent, agent: Any) -> Mapping[str, Any]:
    return infos.get(agent) or {}


def _flat_size(agent: Any, space: spaces.Space) -> int:
    if isinstance(space, spaces.Dict):
        return sum(_flat_size(agent, part) for part in space.values())
    if isinstance(space, spaces.Tuple):
        return sum(_flat_size(agent, part) for part in space)
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return spaces.flatdim(space)
    raise WorldError(
        f"{agent} observes a {type(space).__name__} space, which is not supported. Use Gymnasium's Box, "
        "Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of them."
    )
