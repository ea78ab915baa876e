"""The settings of a signalling game, and what follows from them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from scenarios.batched.referents import Referents
from scenarios.core.checks import check_choice, check_count, check_flag, check_list, check_number
from scenarios.core.errors import WorldError
from scenarios.talk import Kinds

END = 0  # the symbol that ends a message of variable length
_MOST_KINDS = 10**15  # so that a kind's number is exact in any program that reads JSON
_MOST_RANKED = 10**7
_MOST_WEIGHED = 100_000  # kinds over which chance is summed
_LONGEST = 1000
_CANDIDATES = 5


def default_candidates(kinds: int) -> int:
    """How many candidates a scene has among so many `kinds`, unless the user says."""
    return max(2, min(_CANDIDATES, kinds // 2))


@dataclass(frozen=True, kw_only=True)
class Game:
    """docs/signalling.md describes each setting. A None is replaced by what suits the others."""

    name: ClassVar[str] = "signalling_v0"

    attributes: Sequence[int] | None = None
    referents: Referents | None = None
    task: Literal["reconstruct", "discriminate"] | None = None
    candidates: int | None = None
    hard_distractors: bool = False
    power_law: float = 0.0
    vocabulary: int = 40
    message_length: int | None = None
    variable_length: bool = False
    speech_cost: float = 0.0
    channel_noise: float = 0.0

    @cached_property
    def kinds(self) -> Kinds:
        if self.referents is not None:
            return self.referents
        names = (f"a{number}" for number in range(1, len(self.attributes or ()) + 1))
        counts = zip(names, self.attributes or (), strict=True)
        return Kinds({name: [f"{name}-{value}" for value in range(count)] for name, count in counts})

    @property
    def has_vectors(self) -> bool:
        """Whether agents see feature vectors, in place of attributes."""
        return self.referents is not None and self.referents.vectors is not None

    @property
    def guess(self) -> float | None:
        """The success of picking a candidate at random. None if there are none."""
        return 1 / self.candidates if self.candidates else None

    def chance_on(self, kinds: Collection[int]) -> float | None:
        """The best success that a deaf receiver can expect among these `kinds`. None if that is not known."""
        if self.hard_distractors:
            return self.guess if self.has_neighbourhoods and not self.power_law else None
        if not self.power_law and (self.candidates or not self.has_vectors):
            return self.guess or 1 / len(kinds)
        if self.power_law and len(kinds) > _MOST_WEIGHED:
            return None
        ranked = np.sort(np.fromiter(kinds, int))
        weights = (ranked + 1.0) ** -self.power_law
        if self.candidates:  # It picks the commonest, and wins if all distractors are rarer than the target.
            rarer, wins = np.arange(len(ranked))[::-1], np.ones(len(ranked))
            for drawn in range(self.candidates - 1):
                wins *= (rarer - drawn).clip(0) / (len(ranked) - 1 - drawn)
            return float(weights @ wins / weights.sum())
        answers = np.arange(len(ranked)) if self.referents is None else self.referents.labels[ranked]
        return float(np.bincount(answers, weights).max() / weights.sum())  # It names the commonest answer.

    @property
    def has_neighbourhoods(self) -> bool:
        """Whether a hard scene is a vector with its nearest neighbours, any of which may be the target."""
        return self.has_vectors

    @property
    def length(self) -> int:
        assert self.message_length is not None
        return self.message_length

    @property
    def answers(self) -> tuple[int, ...]:
        """The choices in each part of an answer."""
        return (self.candidates,) if self.candidates else self.kinds.attributes

    @cached_property
    def features(self) -> int:
        return self.kinds.features_of(0).size

    @cached_property
    def layout(self) -> dict[str, tuple[int, ...]]:
        """The parts of an observation, in order, with their shapes."""
        return {
            "target": (self.features,),
            "candidates": (self.candidates or 0, self.features),
            "message": (self.length, self.vocabulary),
            "step": (self.length + 1,),
            "role": (2,),
        }

    def __post_init__(self) -> None:
        self._check_meanings()
        check_count("vocabulary", self.vocabulary, 2, 1000)
        check_number("speech_cost", self.speech_cost, 0, 1000)
        check_number("channel_noise", self.channel_noise, 0, 1)
        check_flag("variable_length", self.variable_length)
        check_flag("hard_distractors", self.hard_distractors)
        if self.speech_cost and not self.variable_length:
            raise WorldError("speech_cost cannot shorten a message of fixed length. Add variable_length.")
        self._fill("message_length", self._roomy_length())
        check_count("message_length", self.message_length, 1, _LONGEST)
        picks = self.has_vectors or self.candidates is not None or self.hard_distractors
        self._fill("task", "discriminate" if picks else "reconstruct")
        check_choice("task", self.task, ("reconstruct", "discriminate"))
        if self.task == "discriminate":
            self._fill("candidates", default_candidates(len(self.kinds)))
            check_count("candidates", self.candidates, 2, min(1024, len(self.kinds)))
        elif self.candidates is not None or self.hard_distractors:
            raise WorldError("candidates and hard_distractors need the task discriminate. Leave them out.")
        elif not self.kinds.attributes:
            raise WorldError("These referents have no labels to reconstruct. Add some, or discriminate.")

    def _check_meanings(self) -> None:
        if self.referents is None:
            self._fill("attributes", (5, 5))
            check_list("attributes", self.attributes, 50)
            for count in self.attributes or ():
                check_count("Each of attributes", count, 2, 1000)
            if math.prod(map(int, self.attributes or ())) > _MOST_KINDS:
                raise WorldError(f"Those attributes make over {_MOST_KINDS:,} meanings. Use fewer.")
        elif not isinstance(self.referents, Referents):
            raise WorldError("referents names a file only as the flag --referents. Give it there.")
        elif self.attributes is not None:
            raise WorldError("The referents bring their own attributes. Leave out attributes.")
        check_number("power_law", self.power_law, 0, 10)
        if self.power_law and len(self.kinds) > _MOST_RANKED:
            raise WorldError(f"power_law ranks at most {_MOST_RANKED:,} meanings. Use fewer attributes.")

    def _roomy_length(self) -> int:
        """With no words to spare, meanings that have come to share one seldom part again."""
        symbols = max(2, self.vocabulary - self.variable_length)
        counts = [len(self.kinds) * symbols**2] if self.has_vectors else self.kinds.attributes
        return min(_LONGEST, sum(math.ceil(math.log(2 * count, symbols) - 1e-9) for count in counts))

    def _fill(self, name: str, value: object) -> None:
        if getattr(self, name) is None:
            object.__setattr__(self, name, value)


class CentredGame(Game):
    """The game of runs stored before format 3, in which hard distractors are the target's own neighbours."""

    @property
    def has_neighbourhoods(self) -> bool:
        return False
