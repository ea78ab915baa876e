"""The `generation` that a measure is given."""

import copy
from collections.abc import Callable, Collection
from functools import cache, cached_property

import numpy as np

from experiment.core.seeds import EVALUATION_SEED, derive_seed
from experiment.iterated.interventions import Trials
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.loading import LoadedAgent
from experiment.iterated.meanings import Meaning, meanings_of
from experiment.iterated.scenario import Training, Word
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress

_SAMPLED = 30  # episodes, for each of --measure-episodes


class GenerationView:
    """One agent of a finished generation, with its language. Changing any of it changes nothing in the run.

    Attributes:
        number: The generation's number, from 1.
        member: The agent's number in its population, from 0.
        silence: The symbol that is silence, or None.
    """

    def __init__(
        self,
        lineage: Lineage,
        generation: Generation,
        member: int = 0,
        load: Callable[[int], Generation] | None = None,
    ) -> None:
        """`load` gives an earlier generation by its number."""
        self._lineage, self._scenario, self._generation = lineage, lineage.scenario, generation
        self._load = load or lineage.load_generation
        self.number, self.member = generation.number, member
        self.silence = lineage.talk.silence if lineage.talk else None

    @classmethod
    def of_members(
        cls, lineage: Lineage, generation: Generation, languages: list[list[Word]]
    ) -> list["GenerationView"]:
        """A view of each member. The `languages` are their words, and are empty in a game without talk."""
        load = cache(lineage.load_generation)  # so that a checkpoint is read once for all
        views = [cls(lineage, generation, member, load) for member in range(len(generation.members))]
        for view, words in zip(views, languages, strict=False):
            view.words = list(words)
        return views

    @cached_property
    def meanings(self) -> list[Meaning]:
        """Every meaning, as a tuple of value numbers. Of more than 4,096, a fixed sample."""
        return self._listed_among(self._scenario.listing.kinds)

    @cached_property
    def points(self) -> np.ndarray | None:
        """[meanings, size]: the vector of each of the `meanings`, if they are points in a space."""
        return self._scenario.points

    @cached_property
    def words(self) -> list[Word]:
        """The agent's greedy word for each of the `meanings`, as a tuple of symbols."""
        networks = self._generation.members[self.member]
        return self._scenario.speak(networks, self._scenario.listing.kinds) if self._lineage.talk else []

    @cached_property
    def sample(self) -> tuple[list[Meaning], list[Word]]:
        """The meanings of many episodes, and the messages that the agent sampled in them."""
        assert self._lineage.talk is not None
        kinds, words = self._scenario.sample(
            self._generation.members[self.member], _SAMPLED * self._scenario.measured
        )
        return meanings_of(self._lineage.talk.kinds, kinds), words

    @cached_property
    def agent(self) -> LoadedAgent:
        """A copy of the agent, as `experiment.load_agent` gives it."""
        networks = copy.deepcopy(self._generation.members[self.member])
        return LoadedAgent(self._lineage, self.number, self.member, networks)

    @cached_property
    def previous(self) -> "GenerationView | None":
        """The same member of the generation before. None in generation 1."""
        if self.number == 1:
            return None
        return GenerationView(self._lineage, self._load(self.number - 1), self.member, self._load)

    @cached_property
    def training_meanings(self) -> list[Meaning]:
        """The `meanings` on which this generation trained."""
        return self._listed_among(self._generation.train_kinds)

    @cached_property
    def never_seen_meanings(self) -> list[Meaning]:
        """The `meanings` on which no generation trained."""
        return self._listed_among(self._lineage.never_seen)

    @property
    def frequencies(self) -> np.ndarray | None:
        """How often each meaning is the target, up to a factor. None if that cannot bear on word lengths."""
        return self._scenario.frequencies()

    @cached_property
    def interventions(self) -> tuple[Trials, np.ndarray] | None:
        """Forced symbols, and the listener's probabilities [..., symbols, actions] on hearing each."""
        return self._scenario.interventions(self.agent.networks)

    def teach_listener(self, updates: int, seed: int = 0) -> list[float]:
        """A new listener's success in each episode of its first `updates` with the frozen agent."""
        lineage, scenario, speaker = self._lineage, self._scenario, self.agent.networks
        # As many as one pair has, so that a population's figure compares with a lineage's.
        worlds = max(2, 2 * lineage.settings.world.worlds // max(2, lineage.population.size))
        seating = (
            scenario.seats.paired(1).expand(worlds, -1)
            if scenario.seats.has_roles
            else scenario.seats.paired(worlds)
        )
        listener = lineage.new_agent(derive_seed(EVALUATION_SEED, "listener", seed))
        rate_shares, successes = [1.0] * len(listener) + [0.0] * len(speaker), []
        training = Training([[listener, speaker]], [self._generation.train_kinds], seating, rate_shares)
        with scenario.trainer(lineage.learner, training) as trainer:
            for update in range(updates):
                rng = BatchRNG([derive_seed(EVALUATION_SEED, "teaching", seed, update)], lineage.device)
                won = trainer.train(Progress(update / updates, first_stage=False), rng).successes.cpu()
                seats = seating[:1].expand(len(won), -1) if scenario.seats.has_roles else seating
                successes += won[seats == 0].tolist()
        return successes

    def _listed_among(self, kinds: Collection[int] | None) -> list[Meaning]:
        talk = self._lineage.talk
        return meanings_of(talk.kinds, self._scenario.listing.among(kinds) or []) if talk else []
