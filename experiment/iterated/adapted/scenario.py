"""An outside game as a scenario. Each of its worlds is one PettingZoo environment."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial, reduce
from itertools import chain, groupby, islice
from typing import Any

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from analysis.core.errors import InputError
from experiment.core.seeds import EVALUATION_SEED
from experiment.core.settings import Values
from experiment.iterated.adapted import trial
from experiment.iterated.adapted.turns import settle_turns
from experiment.iterated.adapted.wire import OutsideWire
from experiment.iterated.interventions import Trials
from experiment.iterated.scenario import Agent, Draw, Word, as_words
from experiment.iterated.settings import Settings
from experiment.iterated.splits import NeverSeen, Splits
from experiment.iterated.stepwise import StepwiseScenario
from learners.core.channels import Channel
from learners.core.heads import ActionFormat
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Task
from learners.core.wire import Lexicon
from scenarios.adapter.talking import TalkingWorlds
from scenarios.adapter.world import Worlds, action_spaces
from scenarios.core.vector import vectorise_blocks
from scenarios.kinds import MAX_KINDS, Kinds
from scenarios.talk import DialogueTurn, Talk, TalkError, read_talk

Wrap = Callable[[list[Any]], Any]  # makes worlds of some environments
_WORLDS_AT_ONCE = 50  # an environment may be large
_LARGE_SCENE = 32  # meanings
_MAX_FRAMES = 200  # of an episode
_NO_TALK = Talk(Kinds({"meaning": ["none"]}), [], frozenset(), {}, {}, None, None, None, None)


class AdaptedScenario(StepwiseScenario):
    """A PettingZoo game, made by `make_env(**more)`. `noise` is for us to add to its symbols."""

    stacks_seats = True
    speech_cost = 0.0  # for us to charge for each symbol but silence

    def __init__(
        self, settings: Settings, make_env: Callable[..., Any], example: Any, noise: float = 0.0
    ) -> None:
        super().__init__(settings)
        self._make_env, self._noise, self.talk = make_env, noise, None
        self._splits: Splits | None = None
        self._shows_withheld = False
        metadata = getattr(example, "metadata", None) or {}
        self.name = str(metadata.get("name", settings.world.scenario))
        if "talk" in metadata and not settings.lineage.before_format_2:
            self._try_talk(metadata["talk"], example)
        world, self.adds_noise = self._wrapping()([example]), self.talk is not None
        if self.talk is None:
            list(trial.random_play(world, EVALUATION_SEED, 1, EVALUATION_SEED))  # a fault shows early
        self._actions = actions = world.actions
        self.agents_alike = world.agents_alike
        choices = tuple(map(actions.own_choices, range(world.num_envs)))
        are_unlike = len(set(choices)) > 1 and actions.choices == len(actions.sizes) and not self.talk
        self.task = Task(
            agents=world.num_envs,
            observation_size=math.prod(world.observation_space.shape or ()),
            actions=ActionFormat(
                actions.space, tuple(actions.sizes), settings.network.action_noise, actions.choices
            ),
            choices=choices if are_unlike else (),
            symbols=actions.heads("symbol"),
            answers=actions.heads("answer"),
        )
        self._check_parts()

    @property
    def facts(self) -> Values:
        return super().facts | {"game": "outside", "agents_alike": self.agents_alike}

    @property
    def size(self) -> Values:
        return {"episode_steps": self._trial.length} if self.talk else {}

    def chance(self, train_kinds: Collection[int]) -> float | None:
        if self.talk is None:
            return None
        return self.talk.chance or (1 / len(train_kinds) if self._is_blind_guess else None)

    @cached_property
    def _is_blind_guess(self) -> bool:
        """Whether a deaf listener can only guess among equally common meanings. This takes many resets."""
        if not self._talk.answers or self._talk.asked or self._talk.contexts or self._trial.shows_context:
            return False
        with self._worlds(1) as world:
            return trial.draws_evenly(world)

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
        self._shows_withheld = not keeps_to_it and self._trial.shows_context and talk.distractors != 0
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
        with self._worlds(1, splits.training(1)) as world:
            try:
                return trial.keeps_to_offer(world, share) and not self._shows_others(splits.per_generation)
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
        if not (self._trial.shows_context and self._talk.distractors is None and may_fill_a_scene):
            return False
        with self._worlds(1, offers[0]) as first, self._worlds(1, offers[1]) as second:
            return trial.distractors_ignore_offer(first, second, self.settings.world.max_steps)

    def describe(self) -> Values | None:
        return (game := super().describe()) and game | {"shows_withheld": self._shows_withheld}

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
        make_block = partial(_make_worlds, self._make_env, self._wrapping(kinds[0], around))
        return vectorise_blocks(make_block, worlds, workers)

    def wire(self, envs: Any, lexicons: Sequence[Lexicon] = (), device: Any = "cpu") -> OutsideWire:
        talk = self.talk or _NO_TALK
        return OutsideWire(
            *(envs, self.task, talk.kinds.values, self.channels, lexicons, device, self.speech_cost),
            talk=talk,
            actions=self._actions,
            noise=self._noise,
        )

    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        parts, said, rng, seats = [], list[Any](), self._sampling(agents, sampled), self.task.agents
        for wire, numbers in self._scoring_episodes(len(seating), draw):
            if scrambling is not None:  # episodes differ in length, so each hears a recording of another
                first = (numbers.start - 1) * seats
                wire.dictated = {row: scrambling.said[first + row] for row in range(wire.num_envs)}
            for turn, symbols in (draw.forced or {}).items():
                wire.forced[self._talk.messages[turn]] = symbols[numbers.start : numbers.stop]
            for _ in wire.turns(self.seats.players([agents], seating[numbers.start : numbers.stop]), rng):
                pass
            parts.append(self._counted(wire, numbers.start))
            said += map(wire.said, range(wire.num_envs))
        longest = max(part.sent.shape[1] for part in parts)
        return Interaction.joined([_padded(part, longest) for part in parts]).replace(said=said)

    def _scoring_episodes(self, count: int, draw: Draw) -> Iterator[tuple[OutsideWire, range]]:
        for worlds, numbers in self._in_chunks(range(count), draw.only):
            worlds.targets = [draw.targets] * len(numbers)
            yield self.wire(worlds).reset_each([EVALUATION_SEED + number for number in numbers]), numbers

    def _counted(self, wire: OutsideWire, first: int) -> Interaction:
        """The speakers that count, in episodes that have just ended and are numbered from `first`.

        A score's return is the mean of all agents. Without talk, its success is too.
        """
        seats, played = self.task.agents, wire.interaction()
        by_world = [wire.envs.counted(world) if self.talk else [0] for world in range(wire.num_envs // seats)]
        rows = torch.tensor([world * seats + seat for world, own in enumerate(by_world) for seat in own])
        rewards = wire.net_rewards.double()
        means = {"reward": rewards.sum(0), "last_reward": rewards.gather(0, wire.active.sum(0)[None] - 1)}
        means |= {} if self.talk else {"success": played.success}
        means = {name: each.view(-1, seats).mean(1)[rows // seats] for name, each in means.items()}
        dialogue = wire.dialogue(rows) if self.turns else {}
        return played[rows].replace(episode=first + rows // seats, **means, **dialogue)

    def _utterances(self, agent: Agent) -> list[list[Word]]:
        found: list[list[Word]] = [[] for _ in self._trial.scenes]
        scenes = [(seed, kind) for kind, seeds in enumerate(self._trial.scenes) for seed in seeds]
        for worlds, some in self._in_chunks(scenes):
            worlds.targets, worlds.speakers = [(kind,) for _, kind in some], (self._trial.speaker,)
            wire = self.wire(worlds).reset_each([seed for seed, _ in some])
            for _ in wire.turns(self._alone(agent, len(some))):
                pass
            for word, (_, kind) in zip(self._words(wire), some, strict=True):
                found[kind].append(word)
        return found

    def _beliefs(self, agent: Agent, words: Sequence[Word], channels: Sequence[Channel]) -> np.ndarray | None:
        if not self._talk.answers or self._talk.asked:
            return None
        found = [
            self._reactions(worlds, agent, [EVALUATION_SEED] * len(some), some, channels)[1]
            for worlds, some in self._in_chunks(words)
        ]
        return np.concatenate(found)

    def interventions(self, agent: Agent) -> tuple[Trials, np.ndarray] | None:
        """The first symbol is forced, and the rest of the word is kept."""
        talk, speaker, sizes = self._talk, self._trial.speaker, self.task.actions.sizes
        if (
            self.turns
            or talk.is_continuous(speaker)
            or not 1 < math.prod(sizes[h] for h in self._reacting) <= MAX_KINDS
        ):
            return None
        seeds = range(EVALUATION_SEED, EVALUATION_SEED + max(2, self.measured // 5))
        with self._worlds(len(seeds)) as worlds:
            spoken, _, meant = self._reactions(worlds, agent, seeds, (), self.channels)
            trials, reactions = Trials.of(np.exp(spoken[:, : talk.vocabularies(speaker)[0]])), []
            for symbols in trials.symbols.T:
                words = [(first, *word[1:]) for first, word in zip(symbols, meant, strict=True)]
                reactions.append(self._reactions(worlds, agent, seeds, words, self.channels)[1])
        return trials, np.exp(np.stack(reactions, 1))

    def frames(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        seeds: range,
        sampled: bool = False,
        brief: bool = False,
    ) -> Iterator[np.ndarray]:
        players, rng = self.seats.players([agents], seating), self._sampling(agents, sampled, seeds[0])
        draws_nothing = InputError(
            f"The scenario {self.settings.world.scenario} draws no frames. For clips, it must take "
            "render_mode='rgb_array', and render uint8 RGB arrays."
        )
        try:
            env = self._make_env(render_mode="rgb_array")
        except InputError:
            raise draws_nothing from None
        with closing(self._wrapping(draw.only)([env])) as world:
            world.targets = [draw.targets]
            for seed in seeds:
                turns = self.wire(world).reset_each([seed]).turns(players, rng)
                for _ in chain([None], islice(turns, _MAX_FRAMES)):  # the opening, and each step
                    if (picture := world.render()) is None:
                        raise draws_nothing
                    yield picture

    @property
    def _reacting(self) -> Sequence[int]:
        """The heads in which a listener shows what it heard: its answers, or else its other choices."""
        return self.task.answers or sorted(set(range(self.task.actions.choices)) - set(self.task.symbols))

    def _try_talk(self, declared: Any, example: Any) -> None:
        try:
            talk = read_talk(declared, action_spaces(example))
            if not self.settings.lineage.before_format_3:
                self.talk = replace(talk, turns=())
                talk = settle_turns(talk, self._wrapping()([example]), self.settings.world.max_steps)
            self.talk = talk
            if self._noise > 1 and not all(map(talk.is_continuous, talk.symbols)):
                raise InputError("--channel-noise is a probability for discrete symbols. Choose 1 or less.")
            world = self._wrapping()([example])
            self._trial = trial.try_talking(world, self.settings.world.max_steps, self.scenes_per_word)
            self.speech_turns = talk.steps or self._trial.speech_turns
            if talk.turns:
                self._describe_turns(talk, list(map(str, world.agents)))
            if talk.distractors and not self.settings.lineage.before_format_3:
                self.fewest_kinds = talk.distractors + 1
        except TalkError as error:
            if not (isinstance(declared, dict) and declared.get("optional")):
                raise
            self.talk = None
            warnings.warn(f"This game is trained as one without talk. {error}", stacklevel=1)

    def _describe_turns(self, talk: Talk, agents: list[str]) -> None:
        self.speech_turns = max(Counter(seat for _, seat in talk.messages).values())
        self.turns = [
            DialogueTurn(
                speaker=agents[seat],
                listener=agents[self._trial.listeners[seat]],
                knows_meaning=seat in self._trial.informed,
                context=[talk.contexts[seat]] if seat in talk.contexts else [],
                vocabularies=talk.vocabularies(seat),
            )
            for _, seat in talk.messages
        ]
        self.answer_names = [talk.kinds.all_values] * max(map(len, talk.answers.values()), default=0)

    def _wrapping(self, only: Collection[int] | None = None, around: Collection[int] = ()) -> Wrap:
        is_older = self.settings.lineage.before_format_3
        rules: Values = {"max_steps": self.settings.world.max_steps, "before_format_3": is_older}
        if self.talk is None:
            return partial(Worlds, **rules)
        return partial(TalkingWorlds, **rules, talk=self.talk, only=only, around=around)

    def _worlds(self, count: int, only: Collection[int] | None = None) -> closing[Any]:
        return closing(_make_worlds(self._make_env, self._wrapping(only), count))

    def _in_chunks(self, jobs: Sequence[Any], only: Collection[int] | None = None) -> Iterator[Any]:
        """Worlds, and some of the `jobs` at a time, one for each world."""
        chunks = (jobs[first : first + _WORLDS_AT_ONCE] for first in range(0, len(jobs), _WORLDS_AT_ONCE))
        for size, alike in groupby(chunks, len):
            with self._worlds(size, only) as worlds:
                yield from ((worlds, some) for some in alike)

    def _alone(self, agent: Agent, worlds: int) -> JointPolicy:
        return self.seats.players([[agent]], self.seats.alone(worlds))

    def _words(self, wire: OutsideWire) -> list[Word]:
        """What the first speaker said in each world."""
        return as_words(wire.sent[self._trial.speaker :: self.task.agents])

    def _reactions(
        self, worlds: Any, agent: Agent, seeds: Any, words: Sequence[Word], channels: Sequence[Channel]
    ) -> tuple[np.ndarray, np.ndarray, list[Word]]:
        """Play without noise. The first speaker says the `words`, if there are any, through the `channels`.

        Returns for each world the log-probabilities of that speaker's first symbol, those of its listener's
        reaction with all heads jointly, and its own word. The reaction is the listener's last answer or, in
        a game without answers, its next action.
        """
        talk, task, speaker = self._talk, self.task, self._trial.speaker
        worlds.speakers = (speaker,)
        wire, speakers = self.wire(worlds), np.arange(len(seeds)) * task.agents + speaker
        wire.noise, wire.channels = 0.0, channels
        for row, word in zip(speakers.tolist(), words, strict=False):
            wire.dictated[row] = [entry for symbol in word for entry in talk.utter(speaker, [symbol])]
        listeners = wire.reset_each(seeds).listeners.numpy()[speakers]
        spoken = np.zeros((len(seeds), task.actions.sizes[task.symbols[0]]))
        logits = [np.zeros((len(seeds), task.actions.sizes[head])) for head in self._reacting]
        playing, has_spoken, waiting = wire.playing, np.zeros(len(seeds), bool), np.ones(len(seeds), bool)
        for turn in wire.turns(self._alone(agent, len(seeds))):
            begins, reacts = playing[speakers] & ~has_spoken, playing[listeners] & has_spoken & waiting
            spoken[begins] = turn.logits[task.symbols[0]].cpu().numpy()[speakers[begins]]
            for own, head in zip(logits, self._reacting, strict=True):
                own[reacts] = turn.logits[head].cpu().numpy()[listeners[reacts]]
            playing, has_spoken = wire.playing, has_spoken | begins
            if not task.answers and not (waiting := waiting & ~reacts).any():
                break
        joint = reduce(lambda old, new: (old[:, :, None] + new[:, None]).reshape(len(seeds), -1), logits)
        first, reaction = (torch.tensor(each).log_softmax(1).numpy() for each in (spoken, joint))
        return first, reaction, self._words(wire)


def _padded(played: Interaction, length: int) -> Interaction:
    """With messages of this `length`."""
    fillers, more = {"sent": 0, "spoken": False, "heard": NO_SYMBOL}, (0, length - played.sent.shape[1])
    return played.replace(
        **{name: nn.functional.pad(getattr(played, name), more, value=each) for name, each in fillers.items()}
    )


def _make_worlds(make_env: Callable[[], Any], wrap: Wrap, count: int) -> Worlds:
    return wrap([make_env() for _ in range(count)])
