"""What a lineage asks of a game. Nothing outside a subclass of `Scenario` knows which game it is."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor

from analysis.core.errors import InputError
from analysis.core.spelling import Alphabet
from experiment.core.settings import Values
from experiment.iterated.interventions import Trials
from experiment.iterated.listing import Listing
from experiment.iterated.part_checks import checked_channel
from experiment.iterated.parts import Parts
from experiment.iterated.seats import Agent, Seats
from experiment.iterated.settings import Settings
from experiment.iterated.splits import NeverSeen, Splits
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.learner import Learner, Task
from learners.core.objective import Objective
from learners.core.trainer import LineageTrainer
from learners.core.wire import Lexicon
from learners.recurrent.learner import RecurrentLearner
from scenarios.batched.referents import Referents
from scenarios.talk import DialogueTurn, Talk

Word = tuple[int, ...]
ONE_SYMBOL = (
    "Only words of one symbol have a table of probabilities, from a speaker that hears nothing first."
)
BRIEF_STEPS = 75  # shown of an episode


def as_words(symbols: Tensor) -> list[Word]:
    """From [words, length], with -1 where there is no symbol."""
    return [tuple(filter(NO_SYMBOL.__ne__, row) if NO_SYMBOL in row else row) for row in symbols.tolist()]


@dataclass(frozen=True)
class Draw:
    """Which kinds a set of episodes is about."""

    only: Collection[int] | None = None  # no other kind appears at all
    targets: Collection[int] | None = None  # the speakers that count talk about these
    hard: bool | None = None  # whether distractors are like the target; None leaves it to the game
    # For some turns of a dialogue, by their numbers, the symbols [episodes, length] to deliver in them.
    forced: Mapping[int, np.ndarray] | None = None


@dataclass(frozen=True)
class Training:
    """Who trains, and on what. The first two have an entry for each run of a batch."""

    agents: Sequence[Sequence[Agent]]
    kinds: Sequence[Collection[int] | None]  # no other kind is talked about
    seating: Tensor  # [worlds, seats]
    rate_shares: Sequence[float]  # of the learning rate, for each network of a run. 0 freezes one
    generation: int | None = None
    objective: Objective = field(default_factory=Objective)
    workers: int = 0
    as_one: bool = False  # whether a population's networks are computed as one stack
    shows_each_kind: bool = False  # whether a lesson's scenes take the kinds in turn, and do not draw them


class Scenario(ABC):
    """A game's description, its trainer, and its play. A `seating` comes from its `seats`.

    Play outside training is greedy unless it is `sampled`, and on seeds that training never gets.
    """

    name: str
    task: Task
    talk: Talk | None
    referents: Referents | None = None  # a user's own things to talk about
    alphabet: Alphabet | None = None  # of a given language, if its symbols are no numbers
    turns: Sequence[DialogueTurn] = ()  # the messages of a dialogue. Empty in any other game
    answer_names: Sequence[Sequence[str]] = ()  # of the choices in each part of a dialogue's answer, if any
    agents_alike = True  # whether one network should play every seat
    recurrent_learner = RecurrentLearner
    lacking_scores = frozenset({"held_out_hard", "normalised_return"})  # those that only other games have
    has_hard_draws = False  # whether it can draw distractors that are like the target
    rules: Values  # the game's own value for each setting that is one of its rules
    guess: float | None = None  # the success of picking a candidate at random, in a game that has some
    fewest_kinds = 1  # that can fill a scene
    can_score_withheld = True  # False if withheld kinds may appear in training as distractors
    repeats = 1  # worlds in a row that play one scene, and so need one pair of agents
    batches = False  # whether `vectorise` takes several runs
    adds_noise = False  # to the symbols of a game that has no noise of its own

    def __init__(self, settings: Settings) -> None:
        self.settings, self.rules, self.parts = settings, {}, Parts(settings)
        self.channels = [checked_channel(channel)] if (channel := self.parts.channel) else []
        self.measured = settings.scoring.measure_episodes
        self.scenes_per_word = max(1, 15 * self.measured // 100)  # for a speaker that sees the scene

    @cached_property
    def seats(self) -> Seats:
        return Seats(self.task, self.talk)

    @cached_property
    def listing(self) -> Listing:
        return Listing(self.talk.kinds if self.talk else None)

    @property
    def facts(self) -> Values:
        """What decides which settings and recipes apply. `game` is walking, batched or outside."""
        return {
            "talks": self.talk is not None,
            "is_dialogue": bool(self.turns),
            "roles": self.seats.has_roles,
            "continuous": self.task.actions.continuous,
            "discrete": not self.task.actions.continuous or bool(self.task.actions.choices),
        }

    @property
    @abstractmethod
    def size(self) -> Values:
        """The numbers by which its defaults grow. A study gives all conditions those of the largest."""

    @abstractmethod
    def chance(self, train_kinds: Collection[int]) -> float | None:
        """The best success on these kinds that a deaf listener can expect. None if that is not known."""

    def describe(self) -> Values | None:
        """The `game` of config.json: its attributes and its symbols. None if it has no talk."""
        if self.talk is None:
            return None
        return {
            "name": self.name,
            "agents": self.task.agents,
            "attributes": [
                {"name": name, "values": values} for name, values in self.talk.kinds.names.items()
            ],
            "vocabulary": self.talk.vocabulary,
            "silence": self.talk.silence,
            "continuous": any(map(self.talk.is_continuous, self.talk.symbols)),
            **(asdict(self.alphabet) if self.alphabet else {}),
            **({"turns": list(map(asdict, self.turns)), "answers": self.answer_names} if self.turns else {}),
        }

    @property
    def points(self) -> np.ndarray | None:
        """[listed kinds, size], if meanings are points in a space. Older runs took each as a category."""
        referents, is_older = self.referents, self.settings.lineage.before_format_3
        if referents is None or referents.vectors is None or not referents.are_points or is_older:
            return None
        return referents.vectors[self.listing.kinds]

    @property
    def has_many_words(self) -> bool:
        """Whether a meaning may well have many messages, so that sampled ones are worth measuring."""
        return bool(self.turns)

    @property
    def fewest_taught(self) -> int:
        """How many kinds a lesson needs. Networks are taught in scenes, which those must fill."""
        return self.fewest_kinds

    def split(self, per_generation: int | None, never_seen: NeverSeen, seed: int) -> Splits:
        """The training kinds of each generation, and the kinds that none sees."""
        assert self.talk is not None
        covers = self.settings.lineage.cover_values
        return Splits(self.talk.kinds, per_generation, never_seen, seed, self.fewest_kinds, covers)

    def make_learner(self) -> Learner:
        """The learner with a speaker and a listener, which an outside game lacks."""
        raise NotImplementedError

    @abstractmethod
    def trainer(self, learner: Learner, training: Training) -> AbstractContextManager[LineageTrainer]:
        """A trainer, with worlds that are closed when the block ends."""

    @abstractmethod
    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        """An episode for each row of `seating`, with a row of the result for each speaker that counts.

        `scrambling` is what the same call gave before. Each episode then hears the symbols of another.
        """

    @abstractmethod
    def speak(self, agent: Agent, kinds: Sequence[int]) -> list[Word]:
        """The first speaker's greedy word for each of the `kinds`."""

    @abstractmethod
    def word_probabilities(self, agent: Agent, kinds: Sequence[int]) -> np.ndarray:
        """[kinds, vocabulary]: the first speaker's probabilities. Refused unless a word is one symbol."""

    def name_vectors(self, agent: Agent, vectors: np.ndarray) -> list[Word]:
        """What `speak` gives, for `vectors` [any, size] that need not be among the referents."""
        raise NotImplementedError

    def probabilities_for_vectors(self, agent: Agent, vectors: np.ndarray) -> np.ndarray:
        """What `word_probabilities` gives, for such `vectors`."""
        raise NotImplementedError

    @abstractmethod
    def listen(self, agent: Agent, words: Sequence[Word], kinds: Any) -> np.ndarray | None:
        """Logits [words, kinds] that each word means each of the `kinds`. None if the listener never says."""

    @abstractmethod
    def decode(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        """The kind, among all, that the listener takes each word for, once it has passed the channel."""

    @abstractmethod
    def check_words(self, lexicon: Lexicon) -> None:
        """Refuses to teach a word that no speaker of this game could say."""

    @abstractmethod
    def interventions(self, agent: Agent) -> tuple[Trials, np.ndarray] | None:
        """A speaker's symbols, and its listener's probabilities [..., trials, actions] on hearing each."""

    @abstractmethod
    def listener_features(self, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
        """Kinds [listeners], and the features [listeners, size] of those who heard about them, sampled."""

    @abstractmethod
    def frames(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        seeds: range,
        sampled: bool = False,
        brief: bool = False,
    ) -> Iterator[np.ndarray]:
        """RGB frames of an episode for each seed. `seating` is one world's. `brief` ones may skip steps."""

    def sample(self, agent: Agent, count: int, kind: int | None = None) -> tuple[list[int], list[Word]]:
        """The kinds and the sampled words of so many episodes, about one `kind` or about any."""
        played = self.play(
            [agent], self.seats.alone(count), Draw(targets=None if kind is None else (kind,)), True
        )
        first = played.once_per_episode()
        return first.kinds.tolist(), as_words(first.words)

    def identify(self, kinds: np.ndarray) -> np.ndarray:
        """Numbers that are equal for the `kinds` that have the same right answer."""
        return kinds

    def frequencies(self) -> np.ndarray | None:
        """How often each listed kind is the target, up to a factor. None if word lengths cannot follow it."""
        return None

    def picture(self, kind: int) -> np.ndarray | None:
        """An RGB picture of a kind, if the game has any."""
        return None

    def guiding(self, agent: Agent, words: Sequence[str], draw: Draw) -> Any:
        """Lets a person speak to `agent`, whose `words` are spelt out."""
        raise InputError(
            "Only a walking game has a guide to play. Use experiment.load_agent to talk to this agent."
        )
