"""A Gymnasium task whose observations are text."""

import copy
import string
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count, cycle, islice, repeat
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from scenarios.core.checks import MAX_STEPS, check_count, check_flag
from scenarios.core.conformity import modern_space
from scenarios.grid import make_env
from scenarios.text_gym import control, toys
from scenarios.text_gym.translator import Translator

TRANSLATORS: dict[str, type[Translator]] = {
    kind.__name__: kind
    for kind in (
        *(control.CartPole, control.Acrobot, control.MountainCar, control.LunarLander),
        *(toys.Blackjack, toys.CliffWalking, toys.FrozenLake, toys.Taxi),
    )
}
_LONGEST_TEXT = 10_000


def make_text_env(
    env_id: str,
    /,
    translator: type[Translator] | None = None,
    *,
    max_steps: int = 200,
    future_horizon: int = 0,
    reveal: bool = False,
    render_mode: str | None = None,
    **arguments: Any,
) -> "TextEnv":
    """Make the Gym task `env_id` as an environment whose observations are text.

    `translator` writes the text (default: the built-in one for the task), and `arguments` go to the task.
    Episodes are cut at `max_steps`. With `future_horizon`, the infos say what fixed policies would do in that
    many steps. With `reveal`, the description has the translator's secrets. Bad arguments raise ValueError.
    """
    check_count("max_steps", max_steps, 1, MAX_STEPS)
    check_count("future_horizon", future_horizon, 0, 1000)
    check_flag("reveal", reveal)
    if "max_episode_steps" in arguments:
        raise ValueError("max_episode_steps has no effect here. Set max_steps instead.")
    make = partial(make_env, env_id, {**arguments, "max_episode_steps": int(max_steps)})
    env = make(render_mode)
    if not translator and env.observation_space.shape != modern_space(env.unwrapped.observation_space).shape:
        env.close()
        raise ValueError(
            f"A wrapper of {env_id} changes the shape of its observations, so no built-in translator fits. "
            "Name your own with --translator module:Class, or use --raw-state."
        )
    translator = translator or TRANSLATORS.get(env.unwrapped.spec.name)  # type: ignore[union-attr]
    if translator is None:
        env.close()
        raise ValueError(
            f"{env_id} has no translator. There is one for {', '.join(TRANSLATORS)}. "
            "Name your own with --translator module:Class, or use --raw-state."
        )
    return TextEnv(
        env, translator(env), reveal, Futures(make(None), future_horizon) if future_horizon else None
    )


class TextEnv(gymnasium.Wrapper):
    """The observation tells the current state. The task's own info gains:

    - `description`, at reset: the game, the goal and the actions, and with `reveal` its secrets.
    - `transition`, at each step: the state, the action, the reward and the next state.
    - `future_summary`, if there are `futures` and the episode goes on.
    """

    def __init__(
        self, env: gymnasium.Env, translator: Translator, reveal: bool, futures: "Futures | None"
    ) -> None:
        super().__init__(env)
        self.observation_space = spaces.Text(_LONGEST_TEXT, charset=string.printable)
        self._translator, self._futures = translator, futures
        actions = ", ".join(map(translator.action_name, range(spaces.flatdim(env.action_space))))
        parts = translator.game, translator.goal, translator.secrets() * bool(reveal)
        self._description = " ".join([*filter(None, parts), f"Choose an action by its number: {actions}."])

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[str, dict[str, Any]]:
        if self._futures:
            self._futures.begin(self.env, seed, options)
        self._observation, info = self.env.reset(seed=seed, options=options)
        info = {**info, "description": self._description, **self._future()}
        return self._translator.state(self._observation), info

    def step(self, action: Any) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        before, action = self._observation, int(action)
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        if self._futures:
            self._futures.actions.append(action)
        told = _transition(self._translator, before, action, reward, terminated, self._observation)
        info = {**info, "transition": told, **({} if terminated or truncated else self._future())}
        return self._translator.state(self._observation), reward, terminated, truncated, info

    def close(self) -> None:
        super().close()
        if self._futures:
            self._futures.twin.close()

    def _future(self) -> dict[str, Any]:
        return {"future_summary": self._futures.summarise(self._translator)} if self._futures else {}


class Futures:
    """What fixed policies would do from here. A `twin` replays the episode, as Box2D cannot be copied."""

    def __init__(self, twin: gymnasium.Env, horizon: int) -> None:
        self.twin, self._horizon = twin, horizon
        self.actions: list[int] = []

    def begin(self, env: gymnasium.Env, seed: int | None, options: dict | None) -> None:
        self._start, self.actions = (copy.deepcopy(env.np_random), seed, options), []

    def summarise(self, translator: Translator) -> list[dict[str, Any]]:
        choices = spaces.flatdim(self.twin.action_space)
        policies: dict[str, Callable[[], Iterator[int]]] = {
            **{
                f"Always take action {translator.action_name(a)}.": partial(repeat, a) for a in range(choices)
            },
            "Take each action in turn.": lambda: cycle(range(choices)),
            "Act at random.": lambda: (int(self.twin.np_random.integers(choices)) for _ in count()),
        }
        return [{"policy": name, **self._play(policy, translator)} for name, policy in policies.items()]

    def _play(self, policy: Callable[[], Iterator[int]], translator: Translator) -> Mapping[str, Any]:
        random, seed, options = self._start
        self.twin.np_random = copy.deepcopy(random)
        observation = self.twin.reset(seed=seed, options=options)[0]
        for action in self.actions:
            observation = self.twin.step(action)[0]
        # A stream of its own, or the twin would know the real episode's luck.
        self.twin.np_random = np.random.default_rng(
            [int(self.twin.np_random.integers(2**32)), len(self.actions)]
        )
        earned, transitions = 0.0, []
        for action in islice(policy(), self._horizon):
            after, reward, terminated, truncated, _ = self.twin.step(action)
            transitions.append(_transition(translator, observation, action, reward, terminated, after))
            observation, earned = after, earned + float(reward)
            if terminated or truncated:
                break
        return {"return": earned, "transitions": transitions}


def _transition(
    translator: Translator, before: Any, action: int, reward: Any, ended: bool, after: Any
) -> str:
    parts = (
        translator.state(before),
        f"You take action {translator.action_name(action)}, and earn {float(reward):g}.",
        translator.remark(before, action, float(reward), bool(ended)),
        translator.state(after),
    )
    return " ".join(filter(None, parts))
