"""What the temporal-logic worlds share: posing a task, progressing it and paying for it."""

from abc import ABC, abstractmethod
from operator import index
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from scenarios.core.checks import MAX_STEPS, check_choice, check_count
from scenarios.ltl.drawing import with_caption
from scenarios.ltl.formula import FALSE, TRUE, Formula, FormulaError, excess
from scenarios.ltl.parser import parse
from scenarios.ltl.progression import progress
from scenarios.ltl.samplers import default_sampler, find_sampler
from scenarios.ltl.tokens import ARITIES, FORMULA_LENGTH

PROGRESSIONS = ("full", "partial", "none", "hidden")

Observation = dict[str, np.ndarray]


class TaskEnv(gymnasium.Env[Observation, Any], ABC):
    """A world in which at most one letter is true at each step, and a formula over those letters.

    Arguments:
        sampler: the name of the family that each episode's task is drawn from (see `samplers`).
        formula: text that fixes the task instead. `reset(options={"formula": ...})` does so for one episode.
        progression: what the agent sees of the task. The rewards are the same in all four modes.
        max_steps: replaces the time limit of the world or the sampler.

    Observation:
        `image`, uint8 [height, width, channels], if the world has one, and by `progression`:
        full: `formula`, uint8 [FORMULA_LENGTH], what is left of the task in prefix order, padded with 0.
        none: `formula`, the task as it was at the start.
        partial: `progress`, float32 [letters]: -1 for a letter that would fail the task, +1 for one that
            would otherwise change it, else 0.
        hidden: nothing.

    Rewards and termination:
        The formula is first read at the first step. The episode terminates with +1 when it becomes true
        and -1 when it becomes false, and is otherwise truncated at the time limit with 0. Only the last
        step's info has `success`. "Always" can be broken but never fulfilled, so `!b U a` can succeed
        where `F a & G !b` cannot.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012 (Gymnasium's convention)

    def __init__(
        self,
        letters: str,
        actions: int,
        image_space: spaces.Box | None,
        time_limit: int,
        /,
        *,
        sampler: str | None = None,
        formula: str | None = None,
        progression: str = "full",
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        check_choice("render_mode", render_mode, (None, "rgb_array"))
        check_choice("progression", progression, PROGRESSIONS)
        if max_steps is not None:
            check_count("max_steps", max_steps, 1, MAX_STEPS)
        self.letters, self.progression, self.render_mode = letters, progression, render_mode
        self._sampler = find_sampler(default_sampler(letters) if sampler is None else sampler, letters)
        self._fixed_task = None if formula is None else parse(formula, letters)
        if formula is None:
            time_limit = self._sampler.max_steps or time_limit
        self.max_steps = int(max_steps or time_limit)
        self.action_space = spaces.Discrete(actions)
        self.observation_space = self._observation_space(image_space)
        self._actions = actions
        self.formula = self._fixed_task or TRUE  # what is left of the task
        self._task_view: Observation = {}
        self._time, self._running = 0, False

    @property
    def caption(self) -> str:
        """What is left of the task, as text."""
        return str(self.formula)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Observation, dict]:
        super().reset(seed=seed)
        text = (options or {}).get("formula")
        task = self._fixed_task if text is None else parse(text, self.letters)
        self._lay_out()
        self.formula = task or self._sampler.draw(self.np_random, self.letters)
        self._task_view = self._view_task()
        self._time, self._running = 0, True
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("No episode is running: call reset() first.")
        if not 0 <= (action := index(action)) < self._actions:
            raise ValueError(f"The action must be in {self.action_space}, not {action}.")
        self._time += 1
        rest = progress(self.formula, self._move(action))
        if rest.tokens != self.formula.tokens:
            self._adopt(rest)
        terminated = not rest.letters  # a constant
        if not terminated and self._time < self.max_steps:
            return self._observe(), 0.0, False, False, {}
        self._running = False
        success = rest == TRUE
        reward = self._prize() if success else -1.0 if terminated else 0.0
        return self._observe(), reward, terminated, not terminated, {"success": success}

    def render(self) -> Any:
        """An RGB frame [height, width, 3]: the world, with what is left of the task beneath it."""
        return with_caption(self._draw(), self.caption) if self.render_mode else None

    @abstractmethod
    def _lay_out(self) -> None:
        """Starts the world's episode, drawing only from `np_random`."""

    @abstractmethod
    def _move(self, action: int) -> str:
        """Acts, and returns the letter that is now true, or ''."""

    @abstractmethod
    def _view_world(self) -> Observation:
        """The world's part of an observation, in a new dictionary of new arrays."""

    @abstractmethod
    def _draw(self) -> np.ndarray:
        """The world as an RGB picture [height, width, 3]."""

    def _prize(self) -> float:
        return 1.0

    def _observation_space(self, image_space: spaces.Box | None) -> spaces.Space:
        parts: dict[str, spaces.Space] = {} if image_space is None else {"image": image_space}
        if self.progression == "partial":
            parts["progress"] = spaces.Box(-1, 1, (len(self.letters),), np.float32)
        elif self.progression != "hidden":
            parts["formula"] = spaces.Box(0, len(ARITIES) - 1, (FORMULA_LENGTH,), np.uint8)
        if not parts:
            raise ValueError("progression='hidden' leaves nothing to observe in this world. Use 'full'.")
        return spaces.Dict(parts)

    def _adopt(self, rest: Formula) -> None:
        if problem := excess(len(rest.tokens), rest.depth):
            self._running = False
            raise FormulaError(
                f"At step {self._time}, what is left of the task is {problem}. Use a simpler formula. "
                f"Before that step it was {self.caption}"
            )
        self.formula = rest
        if self.progression != "none":
            self._task_view = self._view_task()

    def _view_task(self) -> Observation:
        if self.progression == "hidden":
            return {}
        if self.progression == "partial":
            outcomes = [progress(self.formula, letter) for letter in self.letters]
            signs = [0 if rest == self.formula else -1 if rest == FALSE else 1 for rest in outcomes]
            return {"progress": np.array(signs, np.float32)}
        return {"formula": np.frombuffer(self.formula.tokens.ljust(FORMULA_LENGTH, b"\0"), np.uint8)}

    def _observe(self) -> Observation:
        observation = self._view_world()
        for key, array in self._task_view.items():
            observation[key] = array.copy()
        return observation
