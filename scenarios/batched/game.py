"""A game as one function over a batch of episodes: its rules, and what follows from them."""

import math
from collections.abc import Collection, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np

from scenarios.batched.referents import Referents
from scenarios.core.checks import check_choice, check_count, check_flag, check_list, check_number
from scenarios.core.errors import WorldError
from scenarios.core.value_names import default_names
from scenarios.kinds import Kinds

END = 0  # the symbol that ends a message of variable length
_MOST_KINDS = 10**15  # so that a kind's number is exact in any program that reads JSON
_MOST_RANKED = 10**7
_LONGEST = 1000
_CANDIDATES = 5
_DECAY_AT_RANDOM = 5  # by default, the reward at a typical distance is e to the minus this


def default_candidates(kinds: int) -> int:
    """How many candidates a scene has among so many `kinds`, unless the user says."""
    return max(2, min(_CANDIDATES, kinds // 2))


class BatchedGame:
    """A game that is one function over a batch of episodes: subclass it, and write `play`.

    The class attributes are its rules, and a subclass may add its own. The command's flags and
    `scenario_args` replace them. docs/signalling.md describes those below.
    """

    # The number of values of each attribute. A dict names the attributes, and may list their values' names.
    attributes: Any = None
    referents: Referents | None = None
    task: Literal["reconstruct", "discriminate", "locate"] | None = None
    candidates: int | None = None
    hard_distractors: bool = False
    distinct_kinds: bool | None = None
    show_distractors: bool = False
    targets: int = 1
    views: Literal["same", "augmented", "examples"] = "same"
    distance_decay: float | None = None
    power_law: float = 0.0
    vocabulary: int = 40
    message_length: int | None = None
    variable_length: bool = False
    speech_cost: float = 0.0
    channel_noise: float = 0.0

    def __init__(self, **rules: Any) -> None:
        for name, value in rules.items():
            if not hasattr(type(self), name) or callable(getattr(type(self), name)):
                raise WorldError(
                    f"{type(self).__name__} has no rule {name!r}. Leave it out, or make it a class attribute."
                )
            setattr(self, name, value)
        self.settle()

    def play(self, meanings: np.ndarray, agents: Any, rng: np.random.Generator) -> Any:
        """Play an episode about each of the `meanings` [episodes, attributes], and return their rewards.

        `agents[name]` is the `Player` of any role that you name. Make the same calls of them every time, and
        draw all else from `rng`. Return an array [episodes] for everybody, or a dict with one for each role.
        An episode is a success if every answer is right, unless that dict has a "success" too, or you return
        a pair of the rewards and the success.
        """
        raise WorldError(f"{type(self).__name__} needs a method play(self, meanings, agents, rng).")

    @property
    def name(self) -> str:
        return type(self).__name__

    @cached_property
    def kinds(self) -> Kinds:
        if self.referents is not None:
            return self.referents
        if not isinstance(self.attributes, Mapping) and all(isinstance(n, Integral) for n in self.attributes):
            return Kinds(default_names(self.attributes))
        return Kinds(
            {
                name: [f"{name}-{n}" for n in range(values)] if isinstance(values, Integral) else values
                for name, values in self._named_attributes().items()
            }
        )

    @property
    def has_vectors(self) -> bool:
        """Whether agents see feature vectors, in place of attributes."""
        return self.referents is not None and self.referents.vectors is not None

    @property
    def has_pixels(self) -> bool:
        """Whether agents see images, through encoders that they learn."""
        return self.referents is not None and self.referents.has_pixels

    @property
    def has_context(self) -> bool:
        """Whether a player that sees the target is shown other things with it, or in its place."""
        return self.show_distractors or self.targets > 1

    @property
    def line_up(self) -> int:
        """How many candidates are drawn for each scene. To locate, all that may appear are candidates."""
        return self.candidates if self.candidates and self.task != "locate" else 0

    @property
    def need(self) -> np.ndarray | None:
        """[kinds]: how often each is the target, up to a factor, if the referents say."""
        return None if self.referents is None else self.referents.need

    @property
    def guess(self) -> float | None:
        """The success of picking a candidate of the line-up at random. None if there is none."""
        return 1 / self.line_up if self.line_up else None

    def chance_on(self, kinds: Collection[int]) -> float | None:
        """The best success that a deaf listener can expect among these `kinds`. None if that is not known."""
        return None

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

    def settle(self) -> None:
        """Check the rules, and replace each None by what suits the others."""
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
        self._settle_task()
        self._settle_context()

    def _settle_task(self) -> None:
        picks = self.candidates is not None or self.hard_distractors or self.show_distractors
        self._fill("task", "discriminate" if picks or self.has_vectors else "reconstruct")
        check_choice("task", self.task, ("reconstruct", "discriminate", "locate"))
        if self.distance_decay is not None or self.task == "locate":
            self._settle_distance()
        if self.task == "discriminate":
            self._fill("candidates", default_candidates(len(self.kinds)))
            check_count("candidates", self.candidates, 2, min(1024, len(self.kinds)))
        elif self.task == "locate" and self.candidates in (None, len(self.kinds)):
            self.candidates = len(self.kinds)
        elif self.candidates is not None or self.hard_distractors:
            raise WorldError("candidates and hard_distractors need the task discriminate. Leave them out.")
        elif not self.kinds.attributes:
            raise WorldError("These referents have no labels to reconstruct. Add some, or discriminate.")

    def _settle_distance(self) -> None:
        if self.referents is None or not self.has_vectors or self.has_pixels or self.task == "reconstruct":
            raise WorldError(
                "distance_decay and the task locate need referents that are vectors, among which the "
                "receiver picks. Give a table of numbers as the referents, or leave them out."
            )
        self._fill("distance_decay", float(f"{_DECAY_AT_RANDOM / self.referents.mean_square_distance:.2g}"))
        check_number("distance_decay", self.distance_decay, 1e-300, 1e300)

    def _settle_context(self) -> None:
        check_flag("show_distractors", self.show_distractors)
        check_count("targets", self.targets, 1, 100)
        check_choice("views", self.views, ("same", "augmented", "examples"))
        for rule in "show_distractors", "distinct_kinds", "hard_distractors":
            if getattr(self, rule) and not self.line_up:
                raise WorldError(f"{rule} needs the task discriminate. Leave it out.")
        if self.views == "augmented" and not (self.has_pixels and self.line_up):
            raise WorldError("Augmented views need images with an --encoder, and the task discriminate.")
        if self.targets > 1 or self.views == "examples" or self.distinct_kinds:
            self._check_labels()
            if self.distinct_kinds is False or not self.line_up:
                raise WorldError(
                    "With several targets, or with examples as views, the receiver picks a label. That needs "
                    "the task discriminate, and distinct_kinds."
                )
            self.distinct_kinds = True

    def _check_labels(self) -> None:
        if self.referents is None or not (self.has_vectors and self.kinds.attributes):
            raise WorldError(
                "targets, distinct_kinds and examples as views need vectors or images with labels, so that "
                "one meaning has several referents. Give such referents, or leave those out."
            )
        examples = np.unique(self.referents.labels, return_counts=True)[1]
        if self.hard_distractors:
            raise WorldError("hard_distractors are near the target, and may have its labels. Leave it out.")
        if len(examples) < self.line_up:
            raise WorldError(
                f"{self.line_up} candidates must differ in their labels, but the referents have only "
                f"{len(examples)} combinations of those. Lower candidates."
            )
        if examples.min() < (needed := self.targets + (self.views == "examples")):
            raise WorldError(
                f"A scene shows {needed} referents with equal labels, but some labels have only "
                f"{examples.min()}. Add referents, lower targets, or choose fewer --referent-attributes."
            )

    def _named_attributes(self) -> dict[str, Any]:
        if isinstance(self.attributes, Mapping):
            return {str(name): values for name, values in self.attributes.items()}
        return {f"a{number}": count for number, count in enumerate(self.attributes, 1)}

    def _check_meanings(self) -> None:
        if self.referents is None:
            self._fill("attributes", (5, 5))
            is_named = isinstance(self.attributes, Mapping)
            check_list("attributes", list(self.attributes) if is_named else self.attributes, 50)
            for values in self._named_attributes().values():
                has_names = isinstance(values, list | tuple) and all(isinstance(v, str) for v in values)
                if has_names and len(set(values)) < len(values):
                    raise WorldError(f"An attribute has one name twice in {values}. Give each value its own.")
                check_count("Each of attributes", len(values) if has_names else values, 2, 1000)
            if math.prod(self.kinds.attributes) > _MOST_KINDS:
                raise WorldError(f"Those attributes make over {_MOST_KINDS:,} meanings. Use fewer.")
        elif not isinstance(self.referents, Referents):
            raise WorldError("referents names a file only as the flag --referents. Give it there.")
        elif self.attributes is not None:
            raise WorldError("The referents bring their own attributes. Leave out attributes.")
        check_number("power_law", self.power_law, 0, 10)
        if self.power_law and self.need is not None:
            raise WorldError("power_law and need both say how often a meaning is the target. Give only one.")
        if self.power_law and len(self.kinds) > _MOST_RANKED:
            raise WorldError(f"power_law ranks at most {_MOST_RANKED:,} meanings. Use fewer attributes.")

    def _roomy_length(self) -> int:
        """With no words to spare, meanings that have come to share one seldom part again."""
        symbols = max(2, self.vocabulary - self.variable_length)
        counts = [len(self.kinds) * symbols**2] if self.has_vectors else self.kinds.attributes
        return min(_LONGEST, sum(math.ceil(math.log(2 * count, symbols) - 1e-9) for count in counts))

    def _fill(self, name: str, value: object) -> None:
        if getattr(self, name) is None:
            setattr(self, name, value)


RULES = tuple(BatchedGame.__annotations__)
