"""A BabyAI level whose observations are prompts, and the same played by BabyAI's bot."""

import dataclasses
import string
from collections import deque
from typing import Any

import gymnasium
from gymnasium import spaces

from scenarios.babyai_text.sights import is_view, sights
from scenarios.babyai_text.wording import Wording
from scenarios.core.errors import WorldError
from scenarios.core.extras import need_extra
from scenarios.grid import make_env

_IDLE = 6  # MiniGrid's "done", which uses a step and changes nothing
_LONGEST_PROMPT = 1_000_000
_MOST_SUBGOALS = 200  # that the bot may add in one step


def make_babyai_text(env_id: str, /, render_mode: str | None = None, **arguments: Any) -> "BabyAIText":
    """Make the BabyAI level `env_id` as an environment whose observations are text.

    `arguments` are the fields of `Wording`, and the level's own. An unknown one raises ValueError.
    """
    need_extra("llm", "minigrid", "pygame")
    own = {field.name for field in dataclasses.fields(Wording)}
    wording = Wording(**{name: value for name, value in arguments.items() if name in own})
    env = make_env(env_id, {name: value for name, value in arguments.items() if name not in own}, render_mode)
    if not hasattr(env.unwrapped, "gen_mission"):
        env.close()
        raise ValueError(f"{env_id} is not a BabyAI level. Choose one such as BabyAI-GoToLocal-v0.")
    return BabyAIText(env, wording)


class BabyAIText(gymnasium.Wrapper):
    """The observation is the prompt, and `info["descriptions"]` the phrases of the newest view."""

    def __init__(self, env: gymnasium.Env, wording: Wording) -> None:
        super().__init__(env)
        self.wording = wording
        letters = string.printable + "àâéî" + "".join(wording.action_names)
        self.observation_space = spaces.Text(_LONGEST_PROMPT, charset="".join(sorted(set(letters))))
        self.action_space = spaces.Discrete(len(wording.action_names))
        self._views: deque[list[str]] = deque(maxlen=int(wording.history))
        self._taken: deque[int] = deque(maxlen=int(wording.history) - 1)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[str, dict[str, Any]]:
        self._views.clear()
        self._taken.clear()
        observation, info = self.env.reset(seed=seed, options=options)
        parts = observation if isinstance(observation, dict) else {}
        size = self.env.get_wrapper_attr("agent_view_size")
        if not (isinstance(parts.get("mission"), str) and is_view(parts.get("image"), size)):
            raise WorldError(
                "A wrapper changes the view or the mission, which the prompt is made from. "
                "Register the level without it, or use experiment.grid."
            )
        return self._told(observation, info)

    def step(self, action: Any) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        self._taken.append(int(action))
        observation, reward, terminated, truncated, info = self.env.step(min(int(action), _IDLE))
        prompt, info = self._told(observation, info)
        return prompt, reward, terminated, truncated, info

    def _told(self, observation: Any, info: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        self._views.append([self.wording.phrase(sight) for sight in sights(observation["image"])])
        prompt = self.wording.prompt(observation["mission"], self._views, self._taken)
        return prompt, {**info, "descriptions": self._views[-1]}


class _Plan(list):
    """The bot's stack of subgoals. A lost bot may add to it for ever, as when a key lies behind its door."""

    added = 0  # in this step

    def append(self, subgoal: Any) -> None:
        self.added += 1
        if self.added > _MOST_SUBGOALS:
            raise AssertionError("The bot is planning in circles.")
        super().append(subgoal)


class PlayedByBot(gymnasium.Wrapper):
    """Takes the action of BabyAI's bot in place of the one given, and reports it as `info["action"]`.

    Where the bot is lost, or wants an action that is not in the set, the episode is truncated as a failure.
    """

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict[str, Any]]:
        from minigrid.utils.baby_ai_bot import BabyAIBot

        self._observation, info = self.env.reset(seed=seed, options=options)
        self._bot = BabyAIBot(self.env.unwrapped)
        self._bot.stack = self._plan = _Plan(self._bot.stack)
        return self._observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        self._plan.added = 0
        try:
            action = int(self._bot.replan())
        except AssertionError:  # how the bot says that it has no plan
            action = -1
        if action not in self.action_space:
            return self._observation, 0.0, False, True, {"success": False}
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        return self._observation, reward, terminated, truncated, {**info, "action": action}
