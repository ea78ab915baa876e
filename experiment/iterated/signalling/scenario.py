"""The signalling game as a scenario for a speaker and a listener, who take each message in one pass."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import log_softmax
from torch import Tensor

from analysis.core.checksums import checksum
from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from experiment.core.resolving import Rule
from experiment.core.run_folder import RunFolder
from experiment.core.seeds import EVALUATION_SEED
from experiment.core.settings import Values
from experiment.files.stored_referents import save_referents
from experiment.iterated.interventions import Trials
from experiment.iterated.language import part_maker
from experiment.iterated.scenario import BRIEF_STEPS, Agent, Draw, Scenario, Training, Word
from experiment.iterated.settings import PARTS, Settings
from experiment.iterated.signalling.defaults import signalling_defaults
from experiment.iterated.signalling.rules import REFERENTS_FILE, stored_rules
from experiment.iterated.signalling.splits import ReferentSplits, SampledSplits, group_referents
from experiment.iterated.splits import NeverSeen, Splits
from learners.core.heads import ActionFormat
from learners.core.interaction import Interaction
from learners.core.learner import Learner
from learners.core.randomness import BatchRNG
from learners.language.at_once import Choices
from learners.language.parts import Sizes
from learners.signalling.exchanges import Scenes
from learners.signalling.pair import Feedback, Pair, SignallingLearner, SignallingTask
from learners.signalling.trainer import SignallingTrainer
from scenarios.batched.drawing import draw_round
from scenarios.batched.game import END, CentredGame, Game
from scenarios.batched.pools import Pool, Shuffled, as_pool
from scenarios.batched.scenes import NO_SYMBOL, Rounds, cut, in_word
from scenarios.signalling.env import SignallingEnv
from scenarios.talk import MAX_KINDS, Talk

_SAMPLE, _NEVER_SEEN_SAMPLE = 1000, 50  # of more kinds than can be listed
_AT_ONCE = 1000  # episodes or words
_DECODED_AT_ONCE = 100  # words, each against all referents
_LESSON_SCENES = 256
_STEP_FRAMES, _ANSWER_FRAMES = 3, 12  # for which each is shown
_OF_STEPPED_GAMES = (
    *("moving_imitation", "minibatches", "discount", "gae_lambda", "clip_value", "entropy", "value_weight"),
    *("reward_scale", "target_kl", "leave_one_out", "belief_critic"),
)


@dataclass
class Dealer:
    """Stands in for a vector environment: it deals each run episodes of that run's kinds."""

    game: Game
    pools: list[Pool]
    hard: bool | None

    def deal(self, run: int, seed: Sequence[int], scenes: int, repeats: int) -> Rounds:
        return Rounds(self.game, seed, scenes, self.pools[run], hard=self.hard, repeats=repeats)

    def close(self) -> None:
        pass


class SignallingScenario(Scenario):
    task: SignallingTask
    talk: Talk
    default_learner = "mlp"
    own_learners = PARTS
    feedbacks = ("reward", "target", "gumbel")
    has_step_limit = True
    steps_worlds = False

    @staticmethod
    def takes(env: Any, settings: Settings) -> bool:
        learner = settings.network.learner
        return type(env) is SignallingEnv and learner != "recurrent" and ":" not in learner

    def __init__(self, settings: Settings, env: SignallingEnv) -> None:
        super().__init__(settings)
        game = env.game
        if game.has_vectors and settings.lineage.before_format_3:
            game = CentredGame(**{rule.name: getattr(game, rule.name) for rule in fields(game)})
        self.game, self.referents = game, game.referents
        self.name, self.rules, self._kinds = game.name, stored_rules(settings, game), game.kinds
        entries = [game.vocabulary, *game.answers]
        # What the environment declares, but with the game's own kinds, which may be referents.
        self.talk = Talk(
            kinds=game.kinds,
            sizes=[entries, entries],
            factored=frozenset(),
            symbols={0: [0]},
            answers={} if game.candidates else {1: list(range(1, len(entries)))},
            steps=game.length,
            silence=END if game.variable_length else None,
            chance=None,
            distractors=(game.candidates or 1) - 1,
        )
        self.task = SignallingTask(
            agents=2,
            observation_size=game.features * (1 + (game.candidates or 0)) // settings.exchange.repeats
            + game.vocabulary,
            actions=ActionFormat.choice(entries),
            horizon=game.length + 1,
            symbols=(0,),
            answers=tuple(range(1, len(entries))),
            sizes=Sizes(game.features, game.vocabulary, game.length),
            attributes=() if game.candidates else game.kinds.attributes,
            has_end=game.variable_length,
            speech_cost=game.speech_cost,
        )
        self.own_scores = ("held_out_hard",) if game.candidates else ()
        self.fewest_kinds, self.repeats = game.candidates or 1, settings.exchange.repeats
        self.guess = game.guess
        self.batches = not game.has_vectors  # each run standardises vectors without its own never-seen ones
        total = len(game.kinds)
        self._listed = (
            list(range(total)) if total <= MAX_KINDS else sorted(Shuffled(total, 0, range(_SAMPLE)))
        )

    @property
    def facts(self) -> Values:
        referents = self.referents
        return super().facts | {
            "game": "batched",
            "referents": referents is not None,
            "labels": bool(referents and referents.attributes),
            "vectors": self.game.has_vectors,
            "images": bool(referents and referents.pictures is not None),
        }

    @property
    def size(self) -> Values:
        kinds, members = self._kinds, self.settings.members.population
        return {"kinds": len(kinds), "attribute_count": len(kinds.attributes), "members": members}

    def defaults(self, chosen: Settings, size: Values) -> Values:
        return signalling_defaults(chosen, self.game, size)

    def effects(self, settings: Settings) -> list[Rule]:
        gumbel, exchange = settings.network.feedback == "gumbel", settings.exchange
        referents = self.referents
        return [
            (_OF_STEPPED_GAMES, False, "a game that is played step by step"),
            (
                ("straight_through", "temperature", "final_temperature", "learn_temperature"),
                gumbel,
                "--feedback gumbel",
            ),
            (("final_temperature",), not exchange.learn_temperature, "--no-learn-temperature"),
            (("normalise_advantages",), not gumbel, "another --feedback"),
            (("clip",), settings.ppo.epochs > 1, "more --epochs"),
            (("referent_columns", "referent_attributes"), referents, "a table as --referents"),
            (("split_by",), referents and referents.attributes, "--referents that have labels"),
            (
                ("image_model",),
                referents and referents.pictures is not None,
                "a folder of images as --referents",
            ),
        ]

    def make_learner(self, name: str) -> Learner:
        settings, task = self.settings, self.task
        queried = replace(task.sizes, features=sum(task.attributes) or task.sizes.features)
        aids, gumbel = settings.pointing, settings.network.feedback == "gumbel"
        if gumbel and settings.ppo.epochs > 1:
            raise InputError(
                "--epochs above 1 needs another --feedback: gumbel learns from each episode once."
            )
        return SignallingLearner(
            task,
            settings.ppo,
            settings.speech,
            settings.exchange,
            Feedback(bool(aids.belief_loss), bool(aids.belief_credit), gumbel),
            part_maker("speaker", settings.network, task.sizes),
            part_maker("listener", settings.network, queried),
            # Enough to show nearly every kind that is taught.
            max(_LESSON_SCENES, 4 * (settings.lineage.taught_kinds or 0)),
        )

    @property
    def listed(self) -> list[int]:
        return self._listed

    @property
    def listed_values(self) -> list[tuple[int, ...]]:
        """A referent without labels has its place as its one value."""
        if not self._kinds.attributes:
            return [(place,) for place in range(len(self._listed))]
        return list(map(tuple, self._kinds.values_of(self._listed).tolist()))

    def split(self, per_generation: int | None, never_seen: NeverSeen, seed: int) -> Splits:
        counts, referents = (per_generation, never_seen, seed, self.fewest_kinds), self.referents
        chain = self.settings.lineage
        splits: Splits
        if referents is not None:
            grouping = group_referents(self.game, self.settings)
            splits = ReferentSplits(referents, grouping, *counts, chain.cover_values, chain.before_format_3)
            referents.standardise(without=splits.never_seen)
        elif self.is_sampled:
            splits = SampledSplits(self._kinds, *counts, chain.cover_values and not chain.before_format_3)
        else:
            splits = Splits(self._kinds, *counts, chain.cover_values)
        self._listed = sorted({*self._listed, *self.sample(splits.never_seen, _NEVER_SEEN_SAMPLE)})
        return splits

    def sample(self, kinds: Collection[int], most: int = _SAMPLE) -> list[int]:
        if not self.is_sampled or len(kinds) <= most:
            return list(kinds)
        return self._pool(kinds).take(np.arange(most) * len(kinds) // most).tolist()

    def chance(self, train_kinds: Collection[int]) -> float | None:
        return self.game.chance_on(train_kinds)

    def frequencies(self) -> np.ndarray | None:
        if not (self.game.power_law and self.game.variable_length):
            return None
        return (np.array(self._listed) + 1.0) ** -self.game.power_law

    def describe(self) -> Values:
        # A stored word stops before its end symbol, so it holds no silence.
        found, game = {**(super().describe() or {}), "silence": None}, self.game
        if not self.is_sampled and game.referents is None:
            return found
        listed: Values = {"count": len(self._kinds), "numbers": self._listed, "values": self.listed_values}
        if game.has_vectors:
            listed["names"] = list(map(self._kinds.name, self._listed))
        if not self._kinds.attributes:
            found["attributes"] = [{"name": "referent", "values": listed["names"]}]
        return found | {"kinds": listed}

    def store(self, folder: Path) -> None:
        if self.referents is not None and not (folder / REFERENTS_FILE).exists():
            save_referents(path := folder / REFERENTS_FILE, self.referents)
            RunFolder(folder).record_checksums({REFERENTS_FILE: checksum(REFERENTS_FILE, path.read_bytes())})

    def can_draw(self, draw: Draw) -> bool:
        return not draw.hard or bool(self.game.candidates)

    @contextmanager
    def trainer(self, learner: Any, training: Training) -> Iterator[SignallingTrainer]:
        players = self.seat(training.agents, training.seating, training.as_one)
        worlds = len(training.seating), training.workers, players.device, training.generation
        with closing(self.vectorise(training.kinds, *worlds)) as envs:
            yield SignallingTrainer(learner, players, training.rate_shares, training.objective, envs)

    def vectorise(
        self,
        kinds: Sequence[Collection[int] | None],
        worlds: int,
        workers: int = 0,
        device: Any = "cpu",
        generation: int | None = None,
    ) -> Dealer:
        is_random = generation == 1 and self.settings.lineage.random_start
        return Dealer(self.game, list(map(self._pool, kinds)), False if is_random else None)

    @torch.no_grad()
    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        parts = []
        for number, seats in enumerate(seating.tensor_split(-(-len(seating) // _AT_ONCE))):
            rounds = self._deal(draw, EVALUATION_SEED + number, len(seats))
            said, answers = self._exchange(agents, seats, rounds, sampled, scrambling is not None)
            right, cost, _ = rounds.judge(said, answers)
            parts.append((rounds.targets, rounds.candidates, said, answers, right, right - cost))
        targets, candidates, said, answers, right, returns = map(np.concatenate, zip(*parts, strict=True))
        words = self._without_end(said)
        return Interaction(
            episode=np.arange(len(seating)),
            speaker=np.zeros(len(seating), int),
            listener=np.ones(len(seating), int),
            kinds=targets,
            sent=words.clip(0),
            spoken=words >= 0,
            success=right == 1,
            reward=returns,
            last_reward=returns,
            columns={"answer": answers} | ({"candidates": candidates} if self.game.candidates else {}),
        )

    @torch.no_grad()
    def speak(self, agent: Agent, kinds: Sequence[int]) -> list[Word]:
        said = [
            _speaker(agent)
            .say(self._meanings(agent, kinds[start : start + _AT_ONCE]))
            .chosen[0]
            .T.cpu()
            .numpy()
            for start in range(0, len(kinds), _AT_ONCE)
        ]
        rows = (row for part in said for row in self._without_end(part).tolist())
        return [tuple(symbol for symbol in row if symbol != NO_SYMBOL) for row in rows]

    def listen(self, agent: Agent, words: Sequence[Word]) -> np.ndarray:
        return self.listen_among(agent, words, np.arange(len(self._kinds)))

    def listen_among(self, agent: Agent, words: Sequence[Word], kinds: Any) -> np.ndarray:
        return log_softmax(self._logits(self._queries(agent, words), kinds), axis=1)

    def decode(self, agent: Agent, words: Sequence[Word]) -> np.ndarray:
        queries, counts = self._queries(agent, words), self._kinds.attributes
        if self.referents is None:  # the best meaning has the best value of each attribute
            best = [part.argmax(1) for part in np.split(queries, np.cumsum(counts)[:-1], axis=1)]
            return np.ravel_multi_index(best, counts)
        parts = np.array_split(queries, -(-len(queries) // _DECODED_AT_ONCE))
        return np.concatenate([self._logits(part, slice(None)).argmax(1) for part in parts])

    def identify(self, kinds: np.ndarray) -> np.ndarray:
        referents = self.referents
        return kinds if referents is None or self.game.candidates else referents.labels[kinds]

    @torch.no_grad()
    def interventions(self, agent: Agent) -> tuple[Trials, np.ndarray] | None:
        """The first symbol is forced, and the rest of the word is kept."""
        game, pair, count = self.game, _speaker(agent), max(2, self.measured // 5)
        if self.is_sampled and not game.candidates:
            return None
        rounds = self._deal(Draw(), EVALUATION_SEED, count)
        meanings = self._meanings(agent, rounds.targets)
        blank = meanings.new_zeros(1, 1, game.vocabulary, count) if pair.speaker.hears_itself else None
        first = Trials.of(pair.speaker(meanings, blank, None)[0][0, 0].T.cpu().double().softmax(1).numpy())
        forced = pair.say(meanings).chosen[0].T.cpu().numpy().repeat(first.symbols.shape[1], axis=0)
        forced[:, 0] = first.symbols.ravel()
        by_scene = np.split(self._queries(agent, list(map(tuple, forced.tolist()))), count)
        among = (
            rounds.candidates
            if game.candidates
            else [np.unique(self.identify(np.array(self._listed)))] * count
        )
        logits = np.stack(list(map(self._logits, by_scene, among)))
        return first, np.exp(log_softmax(logits.astype(float), axis=2))

    def listener_features(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        kinds = np.random.default_rng(EVALUATION_SEED).choice(self._listed, self.measured)
        return kinds, self._queries(agent, self.speak(agent, kinds.tolist()))

    @torch.no_grad()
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
            rounds = self._deal(draw, seed, 1)
            said, answers = self._exchange(agents, seating, rounds, sampled, False)
            spoken = range((cut(self.game, said) != NO_SYMBOL).sum() + 1)
            for steps in evenly_spaced(spoken, BRIEF_STEPS) if brief else spoken:
                yield from [draw_round(rounds, said[:, :steps], None)] * _STEP_FRAMES
            yield from [draw_round(rounds, said, answers[0])] * _ANSWER_FRAMES

    def picture(self, kind: int) -> np.ndarray | None:
        referents = self.referents
        return None if referents is None or referents.pictures is None else referents.pictures[kind]

    def _pool(self, kinds: Collection[int] | None) -> Pool:
        return as_pool(kinds, len(self._kinds))

    def _deal(self, draw: Draw, seed: int, scenes: int) -> Rounds:
        targets = None if draw.targets is None else self._pool(draw.targets)
        return Rounds(self.game, seed, scenes, self._pool(draw.only), targets, draw.hard)

    def _exchange(
        self, agents: Sequence[Agent], seating: Tensor, rounds: Rounds, sampled: bool, scrambled: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """What is said [episodes, length], and what is answered [episodes, parts]."""
        device, count = _device(agents[0]), len(seating)
        scenes, rng = Scenes([rounds], device), BatchRNG([EVALUATION_SEED], device)

        def seated(seat: int, act: Callable[..., Tensor], *inputs: Tensor | None) -> Tensor:
            """Each agent acts on its own episodes."""
            own = [(seating[:, seat] == each).nonzero()[:, 0].to(device) for each in range(len(agents))]
            parts = [
                act(agent, *(None if each is None else each[..., places] for each in inputs))
                for agent, places in zip(agents, own, strict=True)
                if len(places)
            ]
            return torch.cat(parts, -1)[..., torch.cat(own).argsort()]

        word_draws, answer_draws = (
            rng.uniform((1, steps, count)) if sampled else None
            for steps in (self.game.length, len(self.game.answers))
        )
        said = seated(0, lambda agent, *own: _speaker(agent).say(*own).chosen, scenes.meanings, word_draws)
        heard = scenes.transmit(said.roll(1, 2) if scrambled else said)
        queries = seated(1, lambda agent, own: _listener(agent).hear(own), heard)
        answers = Choices.of(
            _listener(agents[0]).answer_logits(queries, scenes.candidates), answer_draws
        ).chosen
        return said[0].T.cpu().numpy(), answers[0].T.cpu().numpy()

    def _without_end(self, said: np.ndarray) -> np.ndarray:
        return np.where(in_word(self.game, cut(self.game, said)), said, NO_SYMBOL)

    def _meanings(self, agent: Agent, kinds: Any) -> Tensor:
        return torch.as_tensor(
            self._kinds.features_of(kinds).T[None, None], device=_device(agent)
        ).contiguous()

    @torch.no_grad()
    def _queries(self, agent: Agent, words: Sequence[Word]) -> np.ndarray:
        """[words, features]"""
        game = self.game
        for word in words:
            if len(word) != game.length and not game.variable_length:
                raise InputError(f"{word} has {len(word)} symbols, but a word here has {game.length}.")
        symbols = cut(game, np.array([[*word, *[END] * (game.length - len(word))] for word in words]))
        return (
            _listener(agent)
            .hear(torch.as_tensor(symbols.T[None], device=_device(agent)))[0, 0]
            .T.cpu()
            .numpy()
        )

    def _logits(self, queries: np.ndarray, kinds: Any) -> np.ndarray:
        """[queries, kinds]"""
        if self.game.has_vectors and self.game.candidates:
            return queries @ self._kinds.features_of(kinds).T
        starts = np.cumsum([0, *self._kinds.attributes[:-1]])
        return reduce(np.add, (queries[:, columns] for columns in (self._kinds.values_of(kinds) + starts).T))


def _speaker(agent: Agent) -> Pair:
    return agent[0]  # type: ignore[return-value]


def _listener(agent: Agent) -> Pair:
    return agent[-1]  # type: ignore[return-value]


def _device(agent: Agent) -> torch.device:
    return next(agent.parameters()).device
