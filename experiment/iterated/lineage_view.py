"""The `lineage` that a hand-over is given, and the checks on what the hand-over returns."""

import copy
import hashlib
import reprlib
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import torch

from analysis.core.errors import InputError, check_choice
from experiment.core.seeds import derive_seed
from experiment.iterated.lineage import Generation, Lineage, fixed_weights
from experiment.iterated.loading import LoadedAgent
from experiment.iterated.meanings import Meaning, kinds_meant, meanings_of
from experiment.iterated.scenario import Agent, Draw, Word
from experiment.iterated.teaching import Course, Demonstration
from experiment.iterated.training import predecessors
from learners.core.lockstep import in_lockstep
from learners.core.randomness import isolated
from scenarios.batched.pools import Pool
from scenarios.kinds import Kinds

Teacher = LoadedAgent | Mapping[Any, Any]
Meanings = Iterable[Any] | Callable[[Any], Iterable[Any]] | None
Item = TypeVar("Item")
Result = TypeVar("Result")
_WHAT_TO_TEACH = "Choose among lineage.training_meanings, or raise --train-kinds."


class LineageView:
    """A lineage between two generations. Its agents are as `experiment.load_agent` gives them.

    Attributes:
        number: The number of the generation to come, from 2.
        population: How many agents a generation has.
        rng: A NumPy generator. It and the global generators start from the run's seed and the `number`.
        fewest_meanings: How many meanings it takes to fill a scene, and so a lesson.
    """

    def __init__(self, lineage: Lineage, number: int) -> None:
        self._lineage, self._scenario, self._stored = lineage, lineage.scenario, cache(lineage.load_members)
        self._kinds = lineage.splits.training(number) if lineage.splits else None
        self._lookup = set(self._kinds) if isinstance(self._kinds, list) else self._kinds or ()
        self.number, self.population = number, lineage.population.size
        self.rng = np.random.default_rng(self._seed("hand-over"))
        self.fewest_meanings = lineage.scenario.fewest_taught
        self._births, self._demonstrations = 0, Counter[int]()
        self._wholly_new: set[bytes] = set()  # the fingerprints of agents that only `teach` has changed

    def agent(self, generation: int, member: int = 0, before_play: bool = False) -> LoadedAgent:
        """A copy of an agent as an earlier `generation` left it, or as that began its play."""
        if generation not in range(1, self.number):
            raise InputError(
                f"lineage.agent has the generations 1 to {self.number - 1}, and not {generation!r}."
            )
        stored = self._stored(int(generation), True) if before_play else self._stored(int(generation))
        networks = copy.deepcopy(stored[self._member(member)])
        return LoadedAgent(self._lineage, generation, member, networks)

    def new_agent(self, member: int | None = None) -> LoadedAgent:
        """An agent with new weights: other ones at each call, or else those of this `member`."""
        number = self._births if member is None else self._member(member)
        networks, self._births = self._lineage.new_pupil(self.number, number), max(self._births, number + 1)
        self._wholly_new.add(_fingerprint(networks))
        return LoadedAgent(self._lineage, self.number, number % self.population, networks)

    def teach(
        self,
        pupil: LoadedAgent,
        teacher: Teacher | Sequence[Teacher],
        steps: int | None = None,
        meanings: Meanings = None,
        role: str = "both",
    ) -> LoadedAgent:
        """Have the `pupil` imitate the `teacher`, on training meanings of this generation. Returns the pupil.

        Args:
            pupil: An agent, which is changed.
            teacher: An agent, a dict from meanings to words, or a list of those to learn from at once.
            steps: Gradient steps, in place of --language-imitation and --moving-imitation.
            meanings: Show only these, or what this function gives for each teacher. Held-out and never-seen
                meanings are left out, with a warning.
            role: "speaker" or "listener", to teach only that part of the pupil.
        """
        networks = self._networks(pupil, "The pupil of lineage.teach")
        _check_unfrozen(self._lineage, networks, "The pupil of lineage.teach")
        check_choice("role", role, ["both", "speaker", "listener"])
        if steps is not None and not (isinstance(steps, Integral) and int(steps) >= 0):
            raise InputError(f"lineage.teach takes a whole number of steps, from 0, and not {steps!r}.")
        teachers = teacher if isinstance(teacher, list | tuple) and teacher else [teacher]
        meanings = meanings if meanings is None or callable(meanings) else list(meanings)
        shown = [self._demonstration(pupil, each, meanings) for each in teachers]
        is_new = _fingerprint(networks) in self._wholly_new
        Course(self._lineage, self.number, networks, shown, steps, role).take()
        if is_new:
            self._wholly_new.add(_fingerprint(networks))
        return pupil

    def success(self, speaker: LoadedAgent, listener: LoadedAgent | None = None) -> float:
        """The greedy success on this generation's training meanings, by default of an agent with itself.

        In a game that does not say what success is, it is the mean return.
        """
        agents = [
            self._networks(each, "An agent of lineage.success") for each in (speaker, listener or speaker)
        ]
        seating = self._scenario.seats.in_pairs(np.tile([0, 1], (5 * self._scenario.measured, 1)))
        kinds = tuple(self._kinds) if isinstance(self._kinds, list) else self._kinds
        played = self._scenario.play(agents, seating, Draw(only=kinds))
        return float(
            played.reward.mean()
            if played.success.isnan().all()
            else played.success.nan_to_num().double().mean()
        )

    @property
    def training_meanings(self) -> list[Meaning]:
        """The meanings on which the generation to come will train."""
        return meanings_of(self._all_kinds, self._kinds or ())

    def sample_meanings(self, count: int | None = None, member: int = 0) -> list[Meaning]:
        """So many training meanings, by default all that are listed, in a random order for each `member`."""
        every, kinds = self._all_kinds, self._kinds or []
        count = len(self._scenario.listing.sample(kinds)) if count is None else count
        if not (isinstance(count, Integral) and 0 <= count <= len(kinds)):
            raise InputError(f"There are {len(kinds):,} training meanings, so {count!r} cannot be drawn.")
        random = np.random.default_rng(self._seed("taught", member))
        if isinstance(kinds, Pool):  # too many to list
            return meanings_of(every, kinds.take(random.choice(len(kinds), count, replace=False)))
        return meanings_of(every, random.permutation(list(kinds))[:count])

    def neighbours(self, member: int) -> list[int]:
        """Up to four members that this `member` meets, drawn by how often. One alone has only itself."""
        return self._lineage.population.teachers(self.number, self._member(member))

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`[job(item) for item in items]`, but faster: the jobs' calls of `teach` are computed together."""
        if len(items := list(items)) < 2:  # so that it can still be taught with the other lineages of a batch
            return list(map(job, items))
        seeds = self.rng.integers(2**31, size=len(items)).tolist()
        with isolated():
            return in_lockstep(lambda place: _seeded_call(seeds[place], job, items[place]), range(len(items)))

    def _demonstration(self, pupil: LoadedAgent, teacher: Any, meanings: Meanings) -> Demonstration:
        seed = self._seed("demonstration", pupil.member, self._demonstrations[pupil.member])
        self._demonstrations[pupil.member] += 1
        words = self._words(pupil, teacher) if isinstance(teacher, Mapping) else None
        networks = (
            self._networks(teacher, "The teacher of lineage.teach") if words is None else pupil.networks
        )
        if meanings is None and words is None:
            return Demonstration(networks, self._kinds, seed)
        chosen = set(words or ())
        if meanings is not None:
            given = meanings(teacher) if callable(meanings) else meanings
            named = {kind for meaning in given for kind in self._trained_among(meaning)}
            chosen = named if words is None else named & chosen
        if len(kinds := sorted(chosen)) < self.fewest_meanings:
            raise InputError(
                f"lineage.teach was given {len(kinds)} of generation {self.number}'s training meanings, "
                f"and it takes {self.fewest_meanings} to fill a scene. {_WHAT_TO_TEACH}"
            )
        return Demonstration(networks, kinds, seed, words and {kind: words[kind] for kind in kinds})

    def _words(self, pupil: LoadedAgent, table: Mapping[Any, Any]) -> dict[int, Word]:
        """A teacher's dict, by training kind. A key that is the labels of referents stands for them all."""
        words: dict[int, Word] = {}
        for key, word in table.items():
            is_labels = isinstance(key, Meaning) and [key] == meanings_of(key.kinds, [key.kind])
            kinds = self._trained_among(tuple(key) if is_labels else key)
            words |= dict.fromkeys(kinds, pupil.read_word(word))
        self._scenario.check_words(words)
        return words

    def _trained_among(self, meaning: Any) -> list[int]:
        """The kinds of a user's `meaning` on which this generation trains."""
        meant = kinds_meant(self._all_kinds, meaning, "lineage.teach")
        if not (kinds := [kind for kind in meant if kind in self._lookup]):
            warnings.warn(
                f"lineage.teach leaves out held-out and never-seen meanings. {_WHAT_TO_TEACH}", stacklevel=1
            )
        return kinds

    def _networks(self, agent: Any, subject: str) -> Agent:
        if not (
            isinstance(agent, LoadedAgent) and agent.path.resolve() == self._lineage.folder.path.resolve()
        ):
            raise InputError(
                f"{subject} is {reprlib.repr(agent)}. Give an agent from lineage.agent or lineage.new_agent. "
                "Another run's language can be taught as a dict from meanings to words."
            )
        return agent.networks

    def _member(self, member: Any) -> int:
        if member not in range(self.population):
            raise InputError(
                f"The members are numbered 0 to {self.population - 1}, so there is no {member!r}."
            )
        return int(member)

    @property
    def _all_kinds(self) -> Kinds:
        if self._lineage.talk is None:
            raise InputError('This game has no metadata["talk"], so it has no meanings or words to teach.')
        return self._lineage.talk.kinds

    def _seed(self, purpose: str, member: int = 0, count: int = 0) -> int:
        numbers = (member, count) if self.population > 1 or member or count else ()
        return derive_seed(self._lineage.settings.run.seed, purpose, self.number, *numbers)


def handed_over(lineage: Lineage, number: int, hand_over: Callable[[LineageView], Any]) -> Generation:
    """The generation that a `hand_over` gives. It may be called in lockstep, within `isolated`."""
    view = LineageView(lineage, number)
    given = _seeded_call(view._seed("hand-over"), hand_over, view)
    subject = f"The hand-over {getattr(hand_over, '__name__', '')}"
    agents = given if isinstance(given, list | tuple) else [given]
    if len(agents) != view.population or not all(isinstance(agent, LoadedAgent) for agent in agents):
        wanted = "an agent" if view.population == 1 else f"a list of {view.population} agents"
        raise InputError(
            f"{subject} returned {reprlib.repr(given)}. It must return {wanted}, from lineage.agent or "
            "lineage.new_agent."
        )
    # Copies, so that one agent may be given for several members, or kept by the user.
    members = [copy.deepcopy(view._networks(each, f"{subject}'s agent")).eval() for each in agents]
    elders = view._stored(number - 1)
    if lineage.scenario.parts.hand_over:
        _check_weights(members, elders[0], subject)
        for agent in members:
            _check_unfrozen(lineage, agent, f"{subject}'s agent")
    # One alone has nobody else to play with, so its predecessor stays on as its teacher.
    generation = lineage.generation(number, members[0], elders[0] if len(members) == 1 else None, members[1:])
    generation.predecessors = predecessors(lineage, generation, elders)
    fingerprints = list(map(_fingerprint, members))
    generation.keeps_networks = not view._wholly_new.issuperset(fingerprints)
    generation.newcomers = [
        each for each, elder in enumerate(elders) if _fingerprint(elder) != fingerprints[each]
    ]
    return generation


def _check_weights(members: list[Agent], elder: Agent, subject: str) -> None:
    shapes = {name: weight.shape for name, weight in elder.state_dict().items()}
    for weights in (agent.state_dict() for agent in members):
        if {name: weight.shape for name, weight in weights.items()} != shapes:
            raise InputError(
                f"{subject} returned an agent with other layers. It may change only the weights."
            )
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise InputError(
                f"{subject} returned an agent with NaN or infinite weights. They must be finite."
            )


def _check_unfrozen(lineage: Lineage, agent: Agent, subject: str) -> None:
    """Networks that are computed as one stack would all be frozen as the first is, or none."""
    if not lineage.fixed_weights.issuperset(fixed_weights(agent)):
        raise InputError(
            f"{subject} has weights whose requires_grad was turned off. Change them in torch.no_grad(), "
            "and hold them fixed with the role of lineage.teach, --speaker-rate or --listener-rate."
        )


def _seeded_call(seed: int, function: Callable[[Item], Result], item: Item) -> Result:
    with isolated(seed), torch.enable_grad():
        return function(item)


def _fingerprint(agent: Agent) -> bytes:
    weights = (weight.numpy(force=True).tobytes() for weight in agent.state_dict().values())
    return hashlib.sha256(b"".join(weights)).digest()
