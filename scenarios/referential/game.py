"""A game's settings, its observation layout, and the rules that a new game may replace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, get_args

import numpy as np
from gymnasium import spaces

from scenarios.core.checks import check_choice, check_count, check_flag, check_list, check_number
from scenarios.core.errors import WorldError
from scenarios.kinds import MAX_KINDS, Kinds
from scenarios.referential.kinds import landmark_kinds
from scenarios.referential.physics import MOVES, Array, Integration

MAX_OBSERVED = 10_000_000  # numbers, over all agents and steps of one episode


@dataclass(frozen=True, kw_only=True)
class Game:
    """What all referential games share. docs/games.md describes each setting."""

    name: ClassVar[str] = "referential_v0"
    arena: ClassVar[float] = 1.0  # everything starts in [-arena, arena] x [-arena, arena]
    radii: ClassVar[tuple[float, float]] = (0.1, 0.2)  # of the smallest and the largest size
    has_silence: ClassVar[bool] = True  # whether symbol 0 is silence, which is free
    own_share: ClassVar[float] = 0.5  # of a guide's reward; the rest is the mean of all guides

    agents: int = 2
    attributes: Sequence[int] = (3, 2)
    landmarks: int = 3
    vocabulary: int = 2
    speech_cost: float = 0.01
    speech_window: int | None = None
    steps: int = 25
    hard_distractors: bool = False
    hard_share: float = 1.0
    distinct_kinds: bool = True
    dead_zone: float | None = None
    continuous_actions: bool = False
    channel_noise: float = 0.0
    integration: Integration = "position-first"
    landmark_ind: Sequence[int] | None = None
    target_ind: Sequence[int] | None = None

    def choose_movers(self, draws: np.ndarray) -> np.ndarray:
        """Whom each agent guides, [worlds, agents], from uniform `draws` of that shape: one random cycle."""
        order = draws.argsort(-1)
        movers = np.empty_like(order)
        np.put_along_axis(movers, order, np.roll(order, -1, axis=-1), axis=-1)
        return movers

    def hear(self, messages: Array, offsets: Array) -> Array:
        """What arrives of `messages` [worlds, agents, others, vocabulary] sent from `offsets` [..., 2]."""
        return messages

    def distance_penalty(self, distance: Array, target_radius: Array) -> Array:
        """What a mover's distance from its target costs per step. All are [worlds, agents]."""
        # By default a mover, half as wide as its target, has arrived when it lies wholly inside it.
        dead_zone = target_radius / 2 if self.dead_zone is None else self.dead_zone
        return distance * (distance >= dead_zone)

    @cached_property
    def kinds(self) -> Kinds:
        return landmark_kinds(self.attributes)

    @cached_property
    def kind_radii(self) -> np.ndarray:
        """[kinds]. The second attribute is the size."""
        if len(self.attributes) < 2:
            return np.full(len(self.kinds), np.mean(self.radii))
        return np.linspace(*self.radii, self.attributes[1])[self.kinds.values[:, 1]]

    @property
    def landmark_kinds(self) -> list[int]:
        """The kinds that distractors are drawn from."""
        return sorted(range(len(self.kinds)) if self.landmark_ind is None else self.landmark_ind)

    @property
    def target_kinds(self) -> list[int]:
        return self.landmark_kinds if self.target_ind is None else sorted(self.target_ind)

    @property
    def speech_steps(self) -> int:
        return self.steps if self.speech_window is None else min(self.speech_window, self.steps)

    @cached_property
    def layout(self) -> dict[str, tuple[int, ...]]:
        """The parts of an observation, in order, with their shapes."""
        features, others = sum(self.attributes), self.agents - 1
        return {
            "velocity": (2,),
            "goal": (features,),
            "landmark_offsets": (self.landmarks, 2),
            "landmark_kinds": (self.landmarks, features),
            "other_offsets": (others, 2),
            "other_targets": (others, features),
            "messages": (others, self.vocabulary),
        }

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each part of the layout lies in the flat observation."""
        columns, start = {}, 0
        for part, shape in self.layout.items():
            columns[part] = slice(start, start + math.prod(shape))
            start = columns[part].stop
        return columns

    def observation_space(self) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (self._observation_size(),), np.float32)

    def action_space(self) -> spaces.Space:
        if self.continuous_actions:
            return spaces.Box(0.0, 1.0, (MOVES + self.vocabulary,), np.float32)
        return spaces.Discrete(MOVES * self.vocabulary)

    def __post_init__(self) -> None:
        self._check_ranges()
        self._check_combinations()
        self._check_kinds()
        if (observed := self._observation_size() * self.agents * self.steps) > MAX_OBSERVED:
            raise WorldError(
                f"One episode's observations would hold {observed:,} numbers, where {MAX_OBSERVED:,} are "
                "allowed. Use fewer agents, landmarks, attribute values, symbols or steps."
            )

    def _observation_size(self) -> int:
        return sum(map(math.prod, self.layout.values()))

    def _check_ranges(self) -> None:
        for setting in ("agents", "landmarks", "vocabulary"):
            check_count(setting, getattr(self, setting), 2, 1000)
        check_count("steps", self.steps, 1, 100_000)
        if self.speech_window is not None:
            check_count("speech_window", self.speech_window, 1, 100_000)
        check_number("speech_cost", self.speech_cost, 0, 1000)
        check_number("channel_noise", self.channel_noise, 0, 1000)
        check_number("hard_share", self.hard_share, 0, 1)
        if self.dead_zone is not None:
            check_number("dead_zone", self.dead_zone, 0, 1000)
        for setting in ("hard_distractors", "distinct_kinds", "continuous_actions"):
            check_flag(setting, getattr(self, setting))
        check_choice("integration", self.integration, get_args(Integration))

    def _check_combinations(self) -> None:
        if self.channel_noise > 1 and not self.continuous_actions:
            raise WorldError("channel_noise is a probability for discrete symbols: choose 1 or less.")
        if not 0 < self.own_share <= 1:
            raise WorldError(f"own_share must be above 0 and at most 1, not {self.own_share}.")
        if self.hard_share < 1 and not self.hard_distractors:
            raise WorldError("hard_share has no effect without hard_distractors: switch those on.")
        if self.hard_distractors and not self.distinct_kinds:
            raise WorldError("hard_distractors needs distinct_kinds: switch one of them.")

    def _check_kinds(self) -> None:
        check_list("attributes", self.attributes, 12)
        for values in self.attributes:
            check_count("Each of attributes", values, 2, 1000)
        if (count := math.prod(self.attributes)) > MAX_KINDS:
            raise WorldError(
                f"attributes must make at most {MAX_KINDS} kinds, not {count}. Use fewer values."
            )
        for setting in ("landmark_ind", "target_ind"):
            if (kinds := getattr(self, setting)) is None:
                continue
            check_list(setting, kinds, count)
            for kind in kinds:
                check_count(f"Each of {setting}", kind, 0, count - 1)
            if len(set(kinds)) < len(kinds):
                raise WorldError(f"{setting} must list different kinds, not {kinds}.")
        if self.distinct_kinds and len(self.landmark_kinds) < self.landmarks:
            raise WorldError(
                f"{self.landmarks} landmarks of different kinds cannot be drawn from "
                f"{len(self.landmark_kinds)} kinds. Use fewer landmarks or more kinds."
            )
