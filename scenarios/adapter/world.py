"""Copies of a PettingZoo environment as one vector environment, with a row for each agent of each.

SuperSuit's own wrappers do not serve: they pad only like spaces, and `black_death_v3` hides the step
at which an agent finishes.
"""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv
from PIL import Image

from scenarios.adapter.actions import Actions
from scenarios.adapter.turn_based import PerAgent, TurnBased
from scenarios.core.conformity import NUMERIC_SPACES, checked_parts, checked_reward, modern_space, unpack
from scenarios.core.entries import parts_of
from scenarios.core.errors import WorldError
from scenarios.core.seeding import seeded_reset
from scenarios.core.vector import Infos, Step
from scenarios.talk import Talk

_RETURNS = {
    "reset": ("observations", "infos"),
    "step": ("observations", "rewards", "terminations", "truncations", "infos"),
}
_UNSEEN = object()  # in place of the observation of an agent that got none


def action_spaces(env: ParallelEnv | AECEnv) -> dict[Any, spaces.Space]:
    if not getattr(env, "possible_agents", None):
        raise WorldError("The environment has no possible_agents. Set them, as PettingZoo asks.")
    return {agent: modern_space(env.action_space(agent)) for agent in env.possible_agents}


class Worlds(VectorEnv):
    """All rows have one observation space and one action space, and stay to the episode's end.

    An observation is flattened, padded with zeros, and followed by the agent's seat, one-hot. An agent that
    is not in play has no choices, and keeps its done flag. A finished world waits for the next reset.
    The infos `playing` and `action_mask` say who acts in the next step, and what they may do.

    The games are called one by one, and what they return is checked and flattened for all worlds at once.
    """

    steps: int  # since the reset
    finished: np.ndarray  # [worlds]
    playing: np.ndarray  # [worlds, agents]: who acts in the next step
    turns: np.ndarray  # [worlds, agents]: the actions that each has taken
    masks: np.ndarray  # [rows, choices of all heads]: what they may do in it
    successes: np.ndarray  # [worlds, agents]; NaN until the game says

    def __init__(
        self,
        envs: Sequence[ParallelEnv | AECEnv],
        max_steps: int,
        talk: Talk | None = None,
        before_format_3: bool = False,
    ) -> None:
        own = _spaces(envs[0])
        self.actions = Actions(action_spaces(envs[0]), talk, truncates=before_format_3)
        _check_reset(envs[0])
        if envs[1:] and _spaces(envs[-1]) != own:
            raise WorldError("Two copies of the environment differ in their spaces. Give all the same ones.")
        self.games = [TurnBased(env) if isinstance(env, AECEnv) else env for env in envs]
        self.agents, self._max_steps = list(envs[0].possible_agents), max_steps
        self.num_envs, self.metadata, self.render_mode = len(envs) * len(own), {}, None
        self._observed, self.agents_alike = [seen for seen, _ in own], all(pair == own[0] for pair in own)
        width = max(map(_flat_size, self.agents, self._observed))
        self._blank = np.eye(len(own), width + len(own), width, dtype=np.float32)
        self.observation_space = spaces.Box(-np.inf, np.inf, self._blank.shape[1:], np.float32)
        self.action_space = self.actions.space

    def reset(self, seed: Any = None, options: dict | None = None) -> tuple[np.ndarray, Infos]:
        """`seed` is a sequence with one for each world, or the first world's, from which the others count."""
        count = len(self.games)
        seeds = seed if np.ndim(seed) else [None] * count if seed is None else range(seed, seed + count)
        self.steps, self.finished = 0, np.zeros(count, bool)
        self.turns = np.zeros((count, len(self.agents)), int)
        self._terminated, self._truncated, self._in_game = np.zeros((3, *self.turns.shape), bool)
        self.successes = np.full(self.turns.shape, np.nan, np.float32)
        # [agents][worlds]: the last of each, as its game gave it
        self._seen, self._given_masks = ([[_UNSEEN] * count for _ in self.agents] for _ in range(2))
        for world, game in enumerate(self.games):
            opening = self._begin(world, seeds[world])
            if not getattr(game, "agents", None):
                raise WorldError("The environment has no agents after a reset. Set self.agents there.")
            self._note(world, *opening)
        return self._observe()

    def step(self, actions: np.ndarray) -> Step:
        rewards, chosen = np.zeros(self.turns.shape, np.float32), [PerAgent() for _ in self.games]
        for seat, acting_as, worlds in self.actions.players(self.playing, self.turns, self.steps):
            own = self.actions.for_game(acting_as, actions[worlds * len(self.agents) + seat])
            for world, action in zip(worlds.tolist(), own, strict=True):
                chosen[world][self.agents[seat]] = action
        self.steps, self.turns = self.steps + 1, self.turns + self.playing
        for world in np.flatnonzero(~self.finished).tolist():
            game = self.games[world]
            observations, earned, terminated, truncated, infos = _per_agent(game.step(chosen[world]), "step")
            is_over = not game.agents or self.steps >= self._max_steps
            for seat, agent in enumerate(self.agents):
                rewards[world, seat] = checked_reward(earned.get(agent, 0.0), f"The reward of {agent}")
                if terminated.get(agent):
                    self._terminated[world, seat] = True
                if truncated.get(agent) or is_over:
                    self._truncated[world, seat] = True
                if (success := info_of(agent, infos).get("success")) is not None:
                    self.successes[world, seat] = self._as_success(success, agent)
            self._note(world, observations, infos)
        self.finished[:] = (self._terminated | self._truncated).all(1)
        rows, infos = self._observe()
        # An agent that the game gives no success of its own has that of the first agent that has.
        unknown = np.isnan(self.successes)
        first = np.take_along_axis(self.successes, unknown.argmin(1)[:, None], 1)
        infos |= {"final_obs": rows, "success": np.where(unknown, first, self.successes).ravel()}
        return rows, rewards.ravel(), self._terminated.flatten(), self._truncated.flatten(), infos

    def render(self) -> Any:
        """The first world's picture in RGB, or None if its game draws none."""
        with suppress(NotImplementedError):
            picture = self.games[0].render()
            if isinstance(picture, np.ndarray) and picture.dtype == np.uint8 and picture.ndim in (2, 3):
                return np.asarray(Image.fromarray(picture).convert("RGB"))
        return None

    def close(self, **unused: Any) -> None:
        for game in self.games:
            game.close()

    def _begin(self, world: int, seed: int | None, options: dict | None = None) -> tuple[PerAgent, ...]:
        """Start an episode in one world, and return its observations and infos."""
        return _per_agent(seeded_reset(self.games[world].reset, seed, options), "reset")

    def _as_success(self, success: Any, agent: Any) -> bool:
        return bool(success)

    def _note(self, world: int, observations: PerAgent, infos: PerAgent) -> None:
        """Keep copies of what a game has returned, since the next game may write into the same arrays."""
        in_game = self.games[world].agents or ()
        for seat, agent in enumerate(self.agents):
            seen, mask = observations.get(agent, _UNSEEN), info_of(agent, infos).get("action_mask")
            if type(seen) is not np.ndarray and isinstance(seen, Mapping) and "action_mask" in seen:
                mask, is_whole = seen["action_mask"], isinstance(self._observed[seat], spaces.Dict)
                # As in PettingZoo's tutorial, the space may describe only the part beside the mask.
                seen = seen if is_whole else seen.get("observation", seen)
            if seen is _UNSEEN and not self.steps and agent in in_game:
                raise WorldError(
                    f"The reset gives {agent} no observation. Return one for each of its agents."
                )
            self._seen[seat][world], self._in_game[world, seat] = _copied(seen), agent in in_game
            self._given_masks[seat][world] = None if mask is None else _copied(mask)

    def _observe(self) -> tuple[np.ndarray, Infos]:
        rows = np.repeat(self._blank[None], len(self.games), 0)
        for seat, (agent, space) in enumerate(zip(self.agents, self._observed, strict=True)):
            if seen := {world: own for world, own in enumerate(self._seen[seat]) if own is not _UNSEEN}:
                name, start = f"The observation of {agent}", 0
                for part in checked_parts(space, list(seen.values()), name, bounds=not self.steps):
                    flat = _flattened(*part)
                    rows[list(seen), seat, start : start + flat.shape[1]] = flat
                    start += flat.shape[1]
        self.playing = self._in_game & ~self.finished[:, None]
        self.masks = np.repeat(self.actions.idle[None], self.num_envs, 0)
        for seat, acting_as, worlds in self.actions.players(self.playing, self.turns, self.steps):
            given = [self._given_masks[seat][world] for world in worlds.tolist()]
            self.masks[worlds * len(self.agents) + seat] = self.actions.masks(acting_as, given)
        infos = {"action_mask": self.masks, "playing": self.playing.ravel()}
        return rows.reshape(self.num_envs, -1), infos


def info_of(agent: Any, infos: PerAgent) -> Mapping[str, Any]:
    return infos.get(agent) or {}


def _spaces(env: ParallelEnv | AECEnv) -> list[tuple[spaces.Space, spaces.Space]]:
    """Each agent's observation space and action space."""
    return [(modern_space(env.observation_space(agent)), own) for agent, own in action_spaces(env).items()]


def _check_reset(env: ParallelEnv | AECEnv) -> None:
    try:
        inspect.signature(env.reset).bind(seed=0, options=None)
    except TypeError:
        raise WorldError(
            "The environment's reset must take seed and options. PettingZoo's parallel_api_test checks that."
        ) from None


def _per_agent(returned: Any, call: str) -> tuple[PerAgent, ...]:
    parts = unpack(returned, call, _RETURNS[call])
    for name, part in zip(_RETURNS[call], parts, strict=True):
        if type(part) is not dict and not isinstance(part, Mapping):
            raise WorldError(f"The {name} of {call} are a {type(part).__name__}. Return a dict, by agent.")
    return parts


def _copied(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict):
        return {key: _copied(part) for key, part in value.items()}
    return type(value)(map(_copied, value)) if type(value) in (list, tuple) else value


def _flattened(space: Any, values: np.ndarray) -> np.ndarray:
    """[worlds, *shape] -> [worlds, size], each as `spaces.flatten` would give it."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return values.astype(space.dtype).reshape(len(values), -1)
    sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(int)
    places = (values - space.start).astype(int).reshape(len(values), -1) + sizes.cumsum() - sizes
    flat = np.zeros((len(values), sizes.sum()), np.float32)
    np.put_along_axis(flat, places, 1, 1)
    return flat


def _flat_size(agent: Any, space: spaces.Space) -> int:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return sum(_flat_size(agent, part) for part in parts_of(space))
    if isinstance(space, NUMERIC_SPACES):
        return spaces.flatdim(space)
    raise WorldError(
        f"{agent} observes a {type(space).__name__} space, which is not supported. Use Gymnasium's Box, "
        "Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple of them."
    )
