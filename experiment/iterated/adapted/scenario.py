"""An outside game as a scenario. Each of its worlds is one PettingZoo environment."""

import math
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial, reduce
from itertools import islice
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from PIL import Image
from torch import Tensor

from analysis.core.errors import InputError
from experiment.core.seeds import EVALUATION_SEED
from experiment.core.settings import Values
from experiment.iterated.adapted.trial import (
    distractors_ignore_offer,
    keeps_to_offer,
    play_at_random,
    try_talking,
)
from experiment.iterated.interventions import Trials
from experiment.iterated.scenario import (
    Agent,
    Draw,
    Scenario,
    Training,
    Word,
    usual_words,
)
from experiment.iterated.settings import Settings
from experiment.iterated.splits import NeverSeen, Splits
from learners.core.heads import ActionFormat
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Task
from learners.core.randomness import BatchRNG
from learners.core.rollout import Turn, turns
from learners.core.trainer import EpisodeTrainer
from scenarios.adapter.talking import NO_MEANING, TalkingWorld
from scenarios.adapter.world import World, action_spaces
from scenarios.core.vector import join_openings, vectorise_worlds
from scenarios.talk import MAX_KINDS, Talk, TalkError, read_talk

_WORLDS_AT_ONCE = 50  # an environment may be large
_LARGE_SCENE = 32  # meanings
_MAX_FRAMES = 200  # of an episode


class AdaptedScenario(Scenario):
    """`make_env(**more)` makes the environment. `noise` is for us to add to its symbols."""

    def __init__(
        self, settings: Settings, make_env: Callable[..., Any], example: Any, noise: float = 0.0
    ) -> None:
        super().__init__(settings)
        self._make_env, self._noise, self.talk, self._length = make_env, noise, None, 0.0
        self._splits: Splits | None = None
        self._shows_withheld = False
        metadata = getattr(example, "metadata", None) or {}
        self.name = str(metadata.get("name", settings.world.scenario))
        if "talk" in metadata and not settings.lineage.before_format_2:
            self._try_talk(metadata["talk"], example)
        world, self.adds_noise = self._wrapping(None)(example), self.talk is not None
        if self.talk is None:
            play_at_random(world, EVALUATION_SEED, steps=1)  # so that it fails before a folder is made
        actions, self.agents_alike = world.actions, world.agents_alike
        choices = tuple(map(actions.own_choices, range(world.num_envs)))
        self.task = Task(
            agents=world.num_envs,
            observation_size=math.prod(world.observation_space.shape or ()),
            actions=ActionFormat(
                actions.space, tuple(actions.sizes), settings.network.action_noise, actions.choices
            ),
            choices=choices
            if len(set(choices)) > 1 and actions.choices == len(actions.sizes) and not self.talk
            else (),
            symbols=actions.heads("symbol"),
            answers=actions.heads("answer"),
        )

    @property
    def facts(self) -> Values:
        return super().facts | {"game": "outside", "agents_alike": self.agents_alike}

    @property
    def size(self) -> Values:
        return {"episode_steps": self._length} if self.talk else {}

    def chance(self, train_kinds: Collection[int]) -> float | None:
        if self.talk is None:
            return None
        is_blind_guess = self.talk.answers and not self._shows_context and self._draws_evenly
        return self.talk.chance or (1 / len(train_kinds) if is_blind_guess else None)

    def split(self, per_generation: int | None, never_seen: NeverSeen, seed: int) -> Splits:
        """Also finds how many meanings the game needs, and whether it keeps the withheld ones out."""
        talk, is_older = self._talk, self.settings.lineage.before_format_3
        splits = super().split(per_generation, never_seen, seed)
        while (keeps_to_it := self._tries_offer(splits)) is None:
            self.fewest_kinds = splits.per_generation + 1
            splits = super().split(self.fewest_kinds, never_seen, seed)
        if per_generation is not None and per_generation < self.fewest_kinds:
            super().split(per_generation, never_seen, seed)  # which refuses, with the number that it takes
        self._splits = None if is_older else splits
        self._shows_withheld = not keeps_to_it and self._shows_context and talk.distractors != 0
        self.can_score_withheld = is_older or not self._shows_withheld
        if not self.can_score_withheld:
            warnings.warn(
                "This run has no held-out or never-seen scores, because the game may show those meanings as "
                'distractors. Draw all of a scene from the options["meanings"] of reset. If it does so '
                'already, or has no distractors, give their number as metadata["talk"]["distractors"].',
                stacklevel=1,
            )
        return splits

    def _tries_offer(self, splits: Splits) -> bool | None:
        """Whether the game keeps to a generation's kinds. None if it cannot start with so few."""
        if (share := splits.per_generation / len(self._talk.kinds)) == 1:
            return True
        with closing(self._wrapping(splits.training(1))(self._make_env())) as world:
            try:
                return keeps_to_offer(world, share) and not self._shows_others(splits.per_generation)
            except TalkError:
                raise
            except Exception as error:  # whatever its way to draw raises. It could draw from all meanings
                if self.fewest_kinds < splits.per_generation:
                    warnings.warn(
                        f"The game cannot start with {splits.per_generation} meanings, so it needs more "
                        f'({error!r}). metadata["talk"]["distractors"] can say how many a scene has.',
                        stacklevel=1,
                    )
                return None

    def _shows_others(self, train_kinds: int) -> bool:
        """Whether the game's listeners are seen to get meanings beside those offered, as distractors."""
        kinds = self._talk.kinds
        values = kinds.values[:, np.argmax(kinds.attributes)]
        offers = [np.flatnonzero(values != lacking).tolist() for lacking in (0, values.max())]
        may_fill_a_scene = len(offers[0]) >= max(self.fewest_kinds, min(train_kinds, _LARGE_SCENE))
        if not (self._shows_context and self._talk.distractors is None and may_fill_a_scene):
            return False
        with self._worlds(1, offers[0]) as (_, (first,)), self._worlds(1, offers[1]) as (_, (second,)):
            return distractors_ignore_offer(first, second, self.settings.world.max_steps)

    def describe(self) -> Values | None:
        return (game := super().describe()) and game | {"shows_withheld": self._shows_withheld}

    @contextmanager
    def trainer(self, learner: Any, training: Training) -> Iterator[EpisodeTrainer]:
        players = self.seat(training.agents, training.seating, training.as_one)
        worlds = len(training.seating), training.workers, players.device, training.generation
        with closing(self.vectorise(training.kinds, *worlds)) as envs:
            yield EpisodeTrainer(learner, players, training.rate_shares, training.objective, envs)

    def vectorise(
        self,
        kinds: Sequence[Any],
        worlds: int,
        workers: int = 0,
        device: Any = "cpu",
        generation: int | None = None,
    ) -> VectorEnv:
        # A lesson may be about fewer kinds than fill a scene.
        around = self._splits.training(generation) if self._splits and generation else ()
        return vectorise_worlds(
            partial(_make_world, self._make_env, self._wrapping(kinds[0], around)), worlds, workers
        )

    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        dictated = scrambling.utterances[-1:] + scrambling.utterances[:-1] if scrambling else None
        entries, said = self._play(agents, seating, draw, sampled, dictated)
        episode, speaker, listener, meaning, words, *outcomes = zip(*entries, strict=True)
        longest = max(map(len, words))
        symbols = np.array([[*word, *[NO_SYMBOL] * (longest - len(word))] for word in words], int)
        success, returns, last_reward = map(np.array, outcomes)
        return Interaction(
            episode=np.array(episode),
            speaker=np.array(speaker),
            listener=np.array(listener),
            kinds=np.array(meaning),
            sent=symbols.clip(0),
            spoken=symbols != NO_SYMBOL,
            success=success,
            reward=returns,
            last_reward=last_reward,
            utterances=said,
        )

    def speak(self, agent: Agent, kinds: Sequence[int]) -> list[Word]:
        return usual_words(self._utterances(agent), self._talk.silence, kinds)

    def _utterances(self, agent: Agent) -> list[list[Word]]:
        found: list[list[Word]] = [[] for _ in self._scenes]
        scenes = [(seed, kind) for kind, seeds in enumerate(self._scenes) for seed in seeds]
        for envs, worlds, some in self._in_chunks(scenes):
            for world, (_, kind) in zip(worlds, some, strict=True):
                world.targets, world.speakers = (kind,), (self._speaker,)
            for _ in self._turns(envs, self._alone(agent, len(some)), [seed for seed, _ in some]):
                pass
            for world, (_, kind) in zip(worlds, some, strict=True):
                found[kind].append(world.word(self._speaker))
        return found

    def listen(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        talk, found = self._talk, []
        if not talk.answers:
            return None
        size = len(talk.vocabularies(self._speaker))
        for envs, worlds, some in self._in_chunks(words):
            for world, word in zip(worlds, some, strict=True):
                padded = [*word, *[talk.silence or 0] * (-len(word) % size)]
                steps = [
                    talk.utter(self._speaker, padded[at : at + size]) for at in range(0, len(padded), size)
                ]
                world.speakers, world.dictated = (self._speaker,), {self._speaker: steps}
                world.noise = 0  # these are the words as heard
            found.append(
                self._reactions(envs, self._alone(agent, len(some)), [EVALUATION_SEED] * len(some))[1]
            )
        return np.concatenate(found)

    def interventions(self, agent: Agent) -> tuple[Trials, np.ndarray] | None:
        """The first symbol is forced, and the rest of the word is kept."""
        talk, speaker, sizes = self._talk, self._speaker, self.task.actions.sizes
        if (
            talk.is_continuous(speaker)
            or not 1 < math.prod(sizes[head] for head in self._reacting) <= MAX_KINDS
        ):
            return None
        seeds = range(EVALUATION_SEED, EVALUATION_SEED + max(2, self.measured // 5))
        players, vocabulary = self._alone(agent, len(seeds)), talk.vocabularies(speaker)[0]
        with self._worlds(len(seeds)) as (envs, worlds):
            for world in worlds:
                world.speakers, world.noise = (speaker,), 0
            spoken, _ = self._reactions(envs, players, seeds)
            meant, reactions = [list(world.said[speaker]) for world in worlds], []
            trials = Trials.of(np.exp(spoken[:, :vocabulary]))
            for symbols in trials.symbols.T:
                for world, said, symbol in zip(worlds, meant, symbols, strict=True):
                    world.dictated = {speaker: [np.r_[symbol, first[1:]] for first in said[:1]] + said[1:]}
                reactions.append(self._reactions(envs, players, seeds)[1])
        return trials, np.exp(np.stack(reactions, 1))

    def listener_features(self, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
        kinds, points = [], []
        for envs, worlds, seeds in self._in_chunks(range(EVALUATION_SEED, EVALUATION_SEED + self.measured)):
            players, last = self._alone(agent, len(seeds)), np.zeros(1)
            for turn in self._turns(envs, players, seeds, BatchRNG(seeds[:1], players.device)):
                if (features := players.features(turn.memory)) is None:
                    return None
                last = np.where(turn.active[:, None], features.cpu().numpy(), last)
            for world, rows in zip(worlds, np.split(last, len(worlds)), strict=True):
                kinds += [world.meanings[seat] for seat in world.counted()]
                points += [rows[world.listeners[seat]] for seat in world.counted()]
        return np.array(kinds), np.array(points)

    def frames(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        seeds: range,
        sampled: bool = False,
        brief: bool = False,
    ) -> Iterator[np.ndarray]:
        players = self.seat([agents], seating)
        rng = BatchRNG(seeds[:1], players.device) if sampled else None
        try:
            env = self._make_env(render_mode="rgb_array")
        except InputError:
            raise self._draws_nothing() from None
        with closing(self._wrapping(draw.only)(env)) as world:
            world.targets = draw.targets
            for seed in seeds:
                opening = world.reset(seed)
                yield self._frame(world)
                yield from (
                    self._frame(world) for _ in islice(turns(world, players, opening, rng), _MAX_FRAMES)
                )

    @property
    def _talk(self) -> Talk:
        assert self.talk is not None
        return self.talk

    @property
    def _reacting(self) -> Sequence[int]:
        """The heads in which a listener shows what it heard: its answers, or else its choices other than
        speech.
        """
        return self.task.answers or [
            head for head in range(self.task.actions.choices) if head not in self.task.symbols
        ]

    def _try_talk(self, declared: Any, example: Any) -> None:
        try:
            self.talk = talk = read_talk(declared, action_spaces(example))
            if self._noise > 1 and not all(map(talk.is_continuous, talk.symbols)):
                raise InputError("--channel-noise is a probability for discrete symbols. Choose 1 or less.")
            trial = try_talking(
                self._wrapping(None)(example), self.settings.world.max_steps, self.scenes_per_word
            )
            self._length, self._speaker, self._scenes = trial.length, trial.speaker, trial.scenes
            self._shows_context, self._draws_evenly = trial.shows_context, trial.draws_evenly
            if talk.distractors and not self.settings.lineage.before_format_3:
                self.fewest_kinds = talk.distractors + 1
        except TalkError as error:
            if not (isinstance(declared, dict) and declared.get("optional")):
                raise
            self.talk = None
            warnings.warn(f"This game is trained as one without talk. {error}", stacklevel=1)

    def _wrapping(self, only: Collection[int] | None, around: Collection[int] = ()) -> Callable[[Any], Any]:
        rules: Values = {
            "max_steps": self.settings.world.max_steps,
            "before_format_3": self.settings.lineage.before_format_3,
        }
        if self.talk is None:
            return partial(World, **rules)
        return partial(TalkingWorld, **rules, talk=self.talk, noise=self._noise, only=only, around=around)

    @contextmanager
    def _worlds(
        self, count: int, only: Collection[int] | None = None
    ) -> Iterator[tuple[VectorEnv, list[Any]]]:
        """A vector environment, and its worlds in full view."""
        envs: Any = self.vectorise([None if only is None else list(only)], count)
        with closing(envs):
            yield envs, envs.vec_envs

    def _in_chunks(
        self, jobs: Sequence[Any], only: Collection[int] | None = None
    ) -> Iterator[tuple[VectorEnv, list[Any], Any]]:
        """Some of the `jobs` at a time, with a world for each."""
        whole, rest = divmod(len(jobs), _WORLDS_AT_ONCE)
        for size, start, chunks in (_WORLDS_AT_ONCE, 0, whole), (rest, len(jobs) - rest, bool(rest)):
            if chunks:
                with self._worlds(size, only) as (envs, worlds):
                    for first in range(start, start + size * chunks, size):
                        yield envs, worlds, jobs[first : first + size]

    def _alone(self, agent: Agent, worlds: int) -> JointPolicy:
        return self.seat([[agent]], self.alone(worlds))

    def _turns(
        self, envs: Any, players: JointPolicy, seeds: Sequence[int], rng: BatchRNG | None = None
    ) -> Iterator[Turn]:
        openings = [world.reset(seed) for world, seed in zip(envs.vec_envs, seeds, strict=True)]
        return turns(envs, players, join_openings(openings), rng)

    def _play(
        self, agents: Sequence[Agent], seating: Tensor, draw: Draw, sampled: bool, dictated: list[Any] | None
    ) -> tuple[list[tuple], list[Any]]:
        """The fields of an `Interaction` for each entry, and what was said in each episode."""
        entries: list[tuple] = []
        said, rng = [], BatchRNG([EVALUATION_SEED], next(agents[0].parameters()).device) if sampled else None
        for envs, worlds, numbers in self._in_chunks(range(len(seating)), draw.only):
            for world, number in zip(worlds, numbers, strict=True):
                world.targets, world.dictated = draw.targets, dictated[number] if dictated else {}
            players = self.seat([agents], seating[numbers.start : numbers.stop])
            returns, last = np.zeros((2, envs.num_envs))
            for turn in self._turns(envs, players, [EVALUATION_SEED + number for number in numbers], rng):
                returns, last = (
                    returns + turn.rewards * turn.active,
                    np.where(turn.active, turn.rewards, last),
                )
            means = np.stack([returns, last]).reshape(2, len(worlds), -1).mean(2).T
            for world, number, earned in zip(worlds, numbers, means, strict=True):
                entries += [(number, *entry, *earned) for entry in self._entries(world)]
                said.append(world.said if self.talk else {})
        return entries, said

    def _entries(self, world: Any) -> list[tuple]:
        successes = world.shared_successes()
        if self.talk is None:
            return [(0, 0, NO_MEANING, (), successes.mean())]
        return [
            (
                seat,
                world.listeners[seat],
                world.meanings[seat],
                world.word(seat),
                successes[world.listeners[seat]],
            )
            for seat in world.counted()
        ]

    def _reactions(
        self, envs: Any, players: JointPolicy, seeds: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Log-probabilities, per world, of the first symbol and of the listener's reactions to it, all heads
        jointly.

        The reaction is the listener's last answer or, in a game without answers, its next action.
        """
        worlds, speaker, sizes = envs.vec_envs, self._speaker, self.task.actions.sizes
        played = self._turns(envs, players, seeds)
        spoken = np.zeros((len(worlds), sizes[self.task.symbols[0]]))
        logits = [np.zeros((len(worlds), sizes[head])) for head in self._reacting]
        waiting, before = set(range(len(worlds))), [(world.playing, False) for world in worlds]
        for turn in played:
            for index in list(waiting):
                (playing, had_spoken), listener = before[index], worlds[index].listeners[speaker]
                if speaker in playing and not had_spoken:
                    spoken[index] = turn.logits[self.task.symbols[0]][
                        index * self.task.agents + speaker
                    ].cpu()
                if listener in playing and had_spoken:
                    for own, head in zip(logits, self._reacting, strict=True):
                        own[index] = turn.logits[head][index * self.task.agents + listener].cpu()
                    waiting -= set() if self.task.answers else {index}
            if not waiting:
                break
            before = [(world.playing, bool(world.said[speaker])) for world in worlds]
        joint = reduce(
            lambda first, second: (first[:, :, None] + second[:, None]).reshape(len(worlds), -1), logits
        )
        return torch.tensor(spoken).log_softmax(1).numpy(), torch.tensor(joint).log_softmax(1).numpy()

    def _frame(self, world: World) -> np.ndarray:
        try:
            picture = world.render()
        except NotImplementedError:
            picture = None
        if not (isinstance(picture, np.ndarray) and picture.dtype == np.uint8 and picture.ndim in (2, 3)):
            raise self._draws_nothing()
        return np.asarray(Image.fromarray(picture).convert("RGB"))

    def _draws_nothing(self) -> InputError:
        return InputError(
            f"The scenario {self.settings.world.scenario} draws no frames. For clips, it must take "
            "render_mode='rgb_array', and render uint8 RGB arrays."
        )


def _make_world(make_env: Callable[[], Any], wrap: Callable[[Any], World]) -> World:
    return wrap(make_env())
