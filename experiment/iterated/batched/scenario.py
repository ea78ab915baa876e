"""A game that is one function over a batch, such as the signalling game, as a scenario."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy.special import log_softmax
from torch import Tensor

from analysis import colour
from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from analysis.core.spelling import named
from analysis.tables.chips import CIELAB
from experiment.core.seeds import EVALUATION_SEED
from experiment.core.settings import Values
from experiment.files.images import THUMBNAIL
from experiment.iterated.batched.learner import describe_game, describe_turns, make_learner
from experiment.iterated.batched.listening import Listening
from experiment.iterated.batched.records import scored_record
from experiment.iterated.batched.rules import rules_of
from experiment.iterated.batched.speaking import Speaking, first_symbol_probabilities
from experiment.iterated.batched.splits import ReferentSplits, SampledSplits, group_referents
from experiment.iterated.interventions import Trials
from experiment.iterated.scenario import (
    BRIEF_STEPS,
    Agent,
    Draw,
    Scenario,
    Training,
    Word,
    as_words,
)
from experiment.iterated.settings import CHIPS, Settings
from experiment.iterated.splits import NeverSeen, Splits
from learners.batched.crowd import Crowd
from learners.batched.exchanges import Deal, Exchange
from learners.batched.pair import BatchedTask
from learners.batched.trainer import BatchedTrainer
from learners.core.channels import (
    Channel,
    force,
    noise,
    one_hot,
    scramble,
)
from learners.core.interaction import NO_SYMBOL, Interaction
from learners.core.learner import Learner
from learners.core.randomness import BatchRNG, isolated
from learners.core.wire import Lexicon
from scenarios.batched.drawing import draw_dialogue, draw_episode
from scenarios.batched.game import END, RULES, BatchedGame
from scenarios.batched.players import Table
from scenarios.batched.pools import Pool, as_pool
from scenarios.batched.scenes import Scenes
from scenarios.batched.script import rehearse, with_shared_draws
from scenarios.signalling.env import SignallingEnv
from scenarios.signalling.game import CentredGame, Game
from scenarios.talk import Talk

_AT_ONCE = 1000  # episodes or words
_DESCRIBED = sorted({*RULES} - {"attributes", "referents", "task", "views"})
_STEP_FRAMES, _ANSWER_FRAMES = 3, 12  # for which each is shown


class BatchedScenario(Scenario):
    task: BatchedTask
    talk: Talk

    @staticmethod
    def takes(env: Any, settings: Settings) -> bool:
        learner = settings.network.learner
        return type(env) is SignallingEnv and learner != "recurrent" and ":" not in learner

    def __init__(self, settings: Settings, env: SignallingEnv | BatchedGame) -> None:
        super().__init__(settings)
        game = env if isinstance(env, BatchedGame) else env.game
        if game.has_vectors and settings.lineage.before_format_3:
            game = CentredGame(**{rule: getattr(game, rule) for rule in RULES})
        self.game, self.referents, self.script = game, game.referents, rehearse(game)
        self.name, self.rules, self._kinds = game.name, rules_of(game), game.kinds
        self.talk, self.task = describe_game(game, self.script, settings.exchange.repeats)
        self.turns = describe_turns(game, self.script)
        self.answer_names = [names for move in self.script.moves for names in move.names]
        if game.line_up and not game.distinct_kinds:
            self.has_hard_draws, self.lacking_scores = True, frozenset({"normalised_return"})
        self.fewest_kinds, self.repeats = game.line_up or 1, settings.exchange.repeats
        self.guess = game.guess
        self.batches = not game.has_vectors  # each run standardises vectors without its own never-seen ones

    @property
    def facts(self) -> Values:
        referents = self.referents
        return super().facts | {
            "game": "batched",
            "referents": referents is not None,
            "labels": bool(referents and referents.attributes),
            "vectors": self.game.has_vectors,
            "pixels": self.game.has_pixels,
            "chips": str(self.settings.referent.referents) == CHIPS,
            "points": self.points is not None,
            "images": bool(referents and referents.pictures is not None),
        }

    @property
    def size(self) -> Values:
        kinds, members = self._kinds, self.settings.members.population
        return {"kinds": len(kinds), "attribute_count": len(kinds.attributes), "members": members}

    @property
    def has_many_words(self) -> bool:
        referents = self.referents
        has_examples = referents is not None and len(set(referents.labels)) < len(referents)
        return not self.settings.chain.has_links and (
            has_examples or self.game.has_context or bool(self.turns)
        )

    def make_learner(self) -> Learner:
        return make_learner(self.settings, self.game, self.task, self.script)

    def split(self, per_generation: int | None, never_seen: NeverSeen, seed: int) -> Splits:
        counts, referents = (per_generation, never_seen, seed, self.fewest_kinds), self.referents
        chain = self.settings.lineage
        splits: Splits
        if referents is not None:
            grouping = group_referents(self.game, self.settings)
            splits = ReferentSplits(referents, grouping, *counts, chain.cover_values, chain.before_format_3)
            referents.standardise(without=splits.never_seen)
        elif self.listing.is_sampled:
            splits = SampledSplits(self._kinds, *counts, chain.cover_values and not chain.before_format_3)
        else:
            splits = Splits(self._kinds, *counts, chain.cover_values)
        self.listing.include(splits.never_seen)
        return splits

    def chance(self, train_kinds: Collection[int]) -> float | None:
        return self.game.chance_on(train_kinds)

    def frequencies(self) -> np.ndarray | None:
        game, kinds = self.game, np.array(self.listing.kinds)
        if not (game.variable_length and (game.power_law or game.need is not None)):
            return None
        return (kinds + 1.0) ** -game.power_law if game.need is None else game.need[kinds]

    def describe(self) -> Values:
        # A stored word stops before its end symbol, so it holds no silence.
        found, game = {**(super().describe() or {}), "silence": None}, self.game
        if not isinstance(game, Game):  # not the signalling game, whose rules are among the settings
            found["rules"] = {rule: np.asarray(getattr(game, rule)).item() for rule in _DESCRIBED}
        if not self.script.speaks_at_once or game.has_context:
            found["speaks_at_once"] = False
        if not self.listing.is_sampled and game.referents is None:
            return found
        listed: Values = {
            "count": len(self._kinds),
            "numbers": self.listing.kinds,
            "values": self.listing.values,
        }
        if game.has_vectors:
            listed["names"] = list(map(self._kinds.name, self.listing.kinds))
        if not self._kinds.attributes:
            found["attributes"] = [{"name": "referent", "values": listed["names"]}]
        if self.referents and self.points is not None:
            found["axes"] = self.referents.axes
        return found | {"kinds": listed}

    @contextmanager
    def trainer(self, learner: Any, training: Training) -> Iterator[BatchedTrainer]:
        hard = False if training.generation == 1 and self.settings.lineage.random_start else None
        pools = list(map(self._pool, training.kinds))

        def deal(run: int, seed: Sequence[int], scenes: int, repeats: int, places: Any = None) -> Deal:
            in_turn = training.shows_each_kind and len(pools[run]) <= scenes
            targets = np.resize(pools[run].listed, scenes) if in_turn else None
            count, times = (scenes, repeats) if places is None else (scenes * repeats, 1)
            drawn = Scenes(
                self.game, seed, count, pools[run], targets, hard, times, "play" if is_training else "lesson"
            )
            if places is not None:
                drawn.keep(places)
            return self._deal(drawn, hash(tuple(seed)) % 2**63, players.device, is_training)

        players = self.seats.players(training.agents, training.seating, training.as_one)
        is_training = any(training.rate_shares)  # and not a lesson, which may be about fewer kinds
        with isolated():
            yield BatchedTrainer(learner, players, training.rate_shares, training.objective, deal)

    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        parts = []
        for number, rows in enumerate(np.array_split(np.arange(len(seating)), -(-len(seating) // _AT_ONCE))):
            scenes = self._scenes(draw, EVALUATION_SEED + number, len(rows))
            first: dict[int, Channel] = {
                self.script.messages[turn].number: force(
                    torch.as_tensor(own[rows], device=_device(agents[0]))
                )
                for turn, own in (draw.forced or {}).items()
            }
            if scrambling is not None:
                first = {move.number: scramble for move in self.script.messages}
            exchange = self._exchange(agents, seating[rows], scenes, number, sampled, first)
            parts.append(scored_record(exchange, scenes))
        return Interaction.joined(parts).replace(episode=torch.arange(len(seating)))

    def speak(self, agent: Agent, kinds: Sequence[int]) -> list[Word]:
        parts = (np.array(kinds[start : start + _AT_ONCE]) for start in range(0, len(kinds), _AT_ONCE))
        return [word for part in parts for word in as_words(self._words(agent, part))]

    def word_probabilities(self, agent: Agent, kinds: Sequence[int]) -> np.ndarray:
        speaking = self._speaking(agent)
        return speaking.word_probabilities(speaking.sights_of(np.array(kinds)))

    def name_vectors(self, agent: Agent, vectors: np.ndarray) -> list[Word]:
        speaking = self._speaking(agent)
        return as_words(speaking.words(speaking.sights_of_vectors(vectors)))

    def probabilities_for_vectors(self, agent: Agent, vectors: np.ndarray) -> np.ndarray:
        speaking = self._speaking(agent)
        return speaking.word_probabilities(speaking.sights_of_vectors(vectors))

    def check_words(self, lexicon: Lexicon) -> None:
        game, moves = self.game, self.script.moves
        if self.turns or not all(move.to or move.has_answer for move in moves):
            raise InputError(
                "Words can be taught only in a game with one message, in which every choose has an answer. "
                "Give lineage.teach an agent as the teacher."
            )
        for kind, word in lexicon.items():
            subject = f"The word {word} for {self._kinds.name(kind)}"
            if game.variable_length and END in word:
                raise InputError(f"{subject} has the symbol {END}, which ends a word. Use symbols from 1.")
            if not game.variable_length and len(word) != game.length:
                raise InputError(f"{subject} has {len(word)} symbols, but a word here has {game.length}.")

    def listen(self, agent: Agent, words: Sequence[Word], kinds: Any) -> np.ndarray | None:
        if not self.script.is_one_shot:
            return None
        listening = self._listening(agent)
        return log_softmax(listening.logits(listening.as_sent(words), kinds), axis=1)

    def decode(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        return self._listening(agent).decode(words) if self.script.is_one_shot else None

    def identify(self, kinds: np.ndarray) -> np.ndarray:
        referents = self.referents
        picks_a_referent = self.game.candidates and not self.game.distinct_kinds
        return kinds if referents is None or picks_a_referent else referents.labels[kinds]

    @torch.no_grad()
    def interventions(self, agent: Agent) -> tuple[Trials, np.ndarray] | None:
        """The first symbol is forced, and the rest of the word is kept."""
        game, count = self.game, max(2, self.measured // 5)
        if not self.script.is_one_shot or (self.listing.is_sampled and not game.candidates):
            return None
        scenes = self._scenes(Draw(), EVALUATION_SEED, count)
        speaking = self._speaking(agent)
        message = speaking.message(speaking.sights_of(scenes.targets))
        first = Trials.of(first_symbol_probabilities(message))
        listening, words = (
            self._listening(agent),
            torch.as_tensor(message.chosen[0].T.repeat(first.own.shape[1], 0), device=_device(agent)),
        )
        forced = torch.full_like(words, NO_SYMBOL)
        forced[:, 0] = torch.tensor(first.symbols.ravel())
        heard = listening.arriving(one_hot(words, self.talk.vocabulary), force(forced)).chunk(count)
        answers = np.unique(self.identify(np.array(self.listing.kinds)))
        among = scenes.candidates if game.line_up else [answers] * count
        logits = np.stack(list(map(listening.logits, heard, among)))
        return first, torch.as_tensor(logits).double().softmax(2).numpy()

    def listener_features(self, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
        if not self.script.is_one_shot or (listening := self._listening(agent)).listener.sees_candidates:
            return None
        kinds = np.random.default_rng(EVALUATION_SEED).choice(self.listing.kinds, self.measured)
        return kinds, listening.outputs(
            listening.arriving(listening.as_sent(self.speak(agent, kinds.tolist())))
        )

    def frames(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        seeds: range,
        sampled: bool = False,
        brief: bool = False,
    ) -> Iterator[np.ndarray]:
        for seed in seeds:
            scenes = self._scenes(draw, seed, 1)
            played = scored_record(self._exchange(agents, seating, scenes, seed, sampled), scenes)
            if self.turns:
                yield from self._dialogue_frames(scenes, played)
                continue
            said, heard = played.sent.where(played.spoken, NO_SYMBOL)[0].numpy(), played.heard[0].numpy()
            spoken = range(int(played.spoken.sum()) + 1)
            for steps in evenly_spaced(spoken, BRIEF_STEPS) if brief else spoken:
                yield from [draw_episode(scenes, said[:steps], heard[:steps])] * _STEP_FRAMES
            answer = played.columns["answer"][0].numpy()
            yield from [draw_episode(scenes, said, heard, answer, bool(played.success))] * _ANSWER_FRAMES

    def picture(self, kind: int) -> np.ndarray | None:
        referents = self.referents
        if referents and referents.vectors is not None and referents.axes in CIELAB:
            return np.full(
                (THUMBNAIL, THUMBNAIL, 3), 255 * colour.srgb(referents.vectors[[kind]])[0], np.uint8
            )
        if referents is None or referents.pictures is None:
            return None
        return np.asarray(Image.fromarray(referents.pictures[kind]).resize((THUMBNAIL, THUMBNAIL)))

    def _dialogue_frames(self, scenes: Scenes, played: Interaction) -> Iterator[np.ndarray]:
        contexts = {
            turn.speaker: named(turn.context, own.context[0].tolist())
            for turn, own in zip(self.turns, played.turns, strict=True)
        }
        lines = [
            (turn.speaker, own.heard[0].numpy()) for turn, own in zip(self.turns, played.turns, strict=True)
        ]
        for count in range(len(lines) + 1):
            yield from [draw_dialogue(scenes, contexts, lines, count)] * _STEP_FRAMES
        answer = named(self.answer_names, played.columns["answer"][0].tolist())
        yield from [
            draw_dialogue(scenes, contexts, lines, count, answer, bool(played.success))
        ] * _ANSWER_FRAMES

    def _pool(self, kinds: Collection[int] | None) -> Pool:
        return as_pool(kinds, len(self._kinds))

    def _scenes(self, draw: Draw, seed: int, count: int) -> Scenes:
        targets = None if draw.targets is None else self._pool(draw.targets)
        return Scenes(self.game, seed, count, self._pool(draw.only), targets, draw.hard)

    def _deal(
        self,
        scenes: Scenes,
        seed: int,
        device: torch.device,
        is_training: bool = False,
    ) -> Deal:
        channels: list[Channel] = []
        if self.game.channel_noise:
            channels.append(noise(scenes.draw_noise, keeps_end=self.game.variable_length))
        table = Table(scenes, self.script.moves, keeps_to_kinds=is_training)
        return Deal(table, [*channels, *self.channels], seed, device)

    @torch.no_grad()
    def _exchange(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        scenes: Scenes,
        seed: int = EVALUATION_SEED,
        sampled: bool = False,
        first_channels: Mapping[int, Channel] | None = None,
    ) -> Exchange:
        device = _device(agents[0])
        seats = [
            Crowd(
                [(agent[seat % len(agent)], [number]) for number, agent in enumerate(agents)],
                players.to(device),
            )
            for seat, players in enumerate(seating.T)
        ]
        rng = BatchRNG([EVALUATION_SEED + seed], device) if sampled else None
        deal = replace(self._deal(scenes, seed, device), first_channels=first_channels or {})
        with isolated(seed):  # so that a game that draws from np.random has a baseline in the same episodes
            return Exchange(self.task, seats, [deal], device, rng)

    def _words(self, agent: Agent, kinds: np.ndarray) -> Tensor:
        """[kinds, length], with -1 after each word."""
        if self.script.speaks_at_once:
            speaking = self._speaking(agent)
            return speaking.words(speaking.sights_of(kinds))
        if self.script.shares_draws and not (self.channels or self.game.channel_noise):
            # Always as many episodes, since a game's later draws depend on that number.
            scenes = with_shared_draws(self.game, EVALUATION_SEED, np.resize(kinds, _AT_ONCE))
            return scored_record(self._exchange([agent], self.seats.alone(_AT_ONCE), scenes), scenes).words[
                : len(kinds)
            ]
        # Each kind has its own batch, so that all get the same draws, such as the question that is asked.
        words = []
        for targets in np.stack([kinds, kinds], 1):  # of one episode, a game's squeeze() would drop the axis
            scenes = Scenes(self.game, EVALUATION_SEED, 2, self._pool(None), targets, hard=False)
            words.append(scored_record(self._exchange([agent], self.seats.alone(2), scenes), scenes).words[0])
        return torch.stack(words)

    def _speaking(self, agent: Agent) -> Speaking:
        return Speaking(agent[0], self.game, self.script)

    def _listening(self, agent: Agent) -> Listening:
        pair: Any = agent[1 % len(agent)]
        encoder = pair.encoder(self.script.moves[-1].role)
        return Listening(pair.listener, encoder, self.game, self.talk.vocabulary, self.channels)


def _device(agent: Agent) -> torch.device:
    return next(agent.parameters()).device
