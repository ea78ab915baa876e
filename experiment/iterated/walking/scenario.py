"""A walking game as a scenario. Its worlds step in blocks, far faster than through PettingZoo."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from experiment.core.seeds import EVALUATION_SEED
from experiment.core.settings import Values, names_in
from experiment.iterated.interventions import Trials
from experiment.iterated.language import part_maker
from experiment.iterated.scenario import (
    BRIEF_STEPS,
    Agent,
    Draw,
    Scenario,
    Training,
    Word,
    usual_words,
)
from experiment.iterated.settings import GameSettings, Settings
from experiment.iterated.walking.guiding import Guiding
from experiment.iterated.walking.watching import Watched
from learners.core.heads import ActionFormat
from learners.core.interaction import Interaction
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Learner
from learners.core.randomness import BatchRNG
from learners.core.trainer import EpisodeTrainer
from learners.language.parts import Sizes
from learners.recurrent.walking import WalkingRecurrentLearner
from learners.referential.pointer import Pointer
from learners.referential.pointing_learner import PointingLearner
from learners.referential.task import MOVE, SYMBOL, ReferentialTask
from scenarios.adapter.world import action_spaces
from scenarios.core.vector import vectorise_blocks, vectorise_pettingzoo
from scenarios.referential import Game, ReferentialEnv
from scenarios.referential.block import Block
from scenarios.referential.drawing import draw_kind, draw_world
from scenarios.referential.physics import MOVES
from scenarios.referential.scripted import scripted_returns
from scenarios.talk import Talk, read_talk

BUILT_IN = {name: f"scenarios.{name}:parallel_env" for name in ("iterated", "full_ref", "complex_ref")}
_KINDS_AT_ONCE = 100
# So that a score's memory does not grow with its episodes.
_NUMBERS_AT_ONCE, _WORLDS_AT_ONCE = 2**21, (100, 2500)
_PAUSE = 4  # frames for which the end of an episode stays


class WalkingScenario(Scenario):
    task: ReferentialTask
    talk: Talk
    recurrent_learner = WalkingRecurrentLearner
    own_scores = ("held_out_hard", "normalised_return")

    @staticmethod
    def takes(env: Any, settings: Settings) -> bool:
        return type(env) is ReferentialEnv  # a subclass may have rules of its own, which blocks would skip

    def __init__(self, settings: Settings, env: ReferentialEnv) -> None:
        super().__init__(settings)
        self.game = game = env.game
        if game.landmark_ind is not None or game.target_ind is not None:
            raise InputError("A lineage chooses its own kinds: use --train-kinds and --never-seen instead.")
        self.name, self.talk = game.name, read_talk(env.metadata["talk"], action_spaces(env))
        self.task = ReferentialTask(
            agents=game.agents,
            observation_size=spaces.flatdim(game.observation_space()),
            actions=ActionFormat(
                game.action_space(), (MOVES, game.vocabulary), settings.network.action_noise
            ),
            horizon=game.steps,
            symbols=(SYMBOL,),
            layout=game.layout,
            attributes=tuple(game.attributes),
            speech_steps=game.speech_steps,
            speech_cost=game.speech_cost,
            has_silence=game.has_silence,
            own_share=game.own_share,
        )
        if settings.world.scenario in BUILT_IN:
            self.rules = {name: getattr(game, name) for name in names_in(GameSettings)}
        self.fewest_kinds = game.landmarks if game.distinct_kinds else 1
        self.guess = 1 / game.landmarks
        self.batches = settings.world.vector == "blocks"
        self._yardsticks = lru_cache(maxsize=4)(self._scripted_returns)  # conditions share episodes

    @property
    def facts(self) -> Values:
        return super().facts | {"game": "walking"}

    @property
    def size(self) -> Values:
        return {"seats": self.game.agents, "speech_steps": self.game.speech_steps}

    def make_learner(self, name: str) -> Learner:
        settings, task = self.settings, self.task
        sizes = Sizes(task.features, task.vocabulary, task.speech_steps)
        speaker, listener = (
            partial(part_maker(role, settings.network), sizes) for role in ("speaker", "listener")
        )
        return PointingLearner(
            task, settings.ppo, settings.speech, settings.pointing, speaker, listener, settings.network.width
        )

    def chance(self, train_kinds: Collection[int]) -> float | None:
        return self.talk.chance

    def describe(self) -> Values:
        return {**(super().describe() or {}), "landmarks": self.game.landmarks}

    def can_draw(self, draw: Draw) -> bool:
        return not draw.hard or len(self.game.kinds) >= self.game.landmarks  # hard distractors all differ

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
        game = self.game
        if generation == 1 and self.settings.lineage.random_start:
            game = replace(game, hard_distractors=False, hard_share=1.0)
        games = [replace(game, landmark_ind=each) for each in kinds]
        if not self.batches:
            return vectorise_pettingzoo(partial(ReferentialEnv, games[0]), worlds, workers, opening=["guide"])
        if str(device) != "cpu" and not workers:
            return Block(games, worlds, restarts=False, arrays=torch, device=device)
        return vectorise_blocks(partial(Block, games, restarts=False), worlds, workers)

    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        game, parts, yardsticks = self._game(draw), [], []
        rng = BatchRNG([EVALUATION_SEED], next(agents[0].parameters()).device) if sampled else None
        per_world = game.agents * (self.task.observation_size + game.speech_steps * game.vocabulary)
        at_once = np.clip(_NUMBERS_AT_ONCE // per_world, *_WORLDS_AT_ONCE)
        for numbers in np.array_split(np.arange(len(seating)), -(-len(seating) // at_once)):
            seed = EVALUATION_SEED + int(numbers[0])
            block = Watched(game, len(numbers), seed, scrambled=scrambling is not None)
            for _ in block.turns(self.seat([agents], seating[numbers]), rng):
                pass
            parts.append(block.episodes(numbers))
            yardsticks.append(self._yardsticks(draw, len(numbers), seed)[:, block.worlds.scenes.focal])
        episodes = Interaction.joined(parts)
        never_told, told = (float(each.mean()) for each in np.concatenate(yardsticks, 1))
        gain = episodes.reward.numpy().mean(dtype=np.float64) - never_told
        episodes.scores["normalised_return"] = (
            float(gain / (told - never_told)) if told > never_told else None
        )
        return episodes

    def speak(self, agent: Agent, kinds: Sequence[int]) -> list[Word]:
        return usual_words(self._utterances(agent), self.talk.silence, kinds)

    def _utterances(self, agent: Agent) -> list[list[Word]]:
        game, found = self.game, []
        # A pointer's speaker never sees the scene.
        tries = 1 if isinstance(agent[0], Pointer) else self.scenes_per_word
        for first in range(0, len(game.kinds), _KINDS_AT_ONCE):
            kinds = np.arange(len(game.kinds))[first : first + _KINDS_AT_ONCE].repeat(tries)
            block = Watched(game, len(kinds), first * tries, focal_kinds=kinds)
            for _ in islice(block.turns(self._everywhere(agent, 0, len(kinds))), game.speech_steps):
                pass
            scenes = block.worlds.scenes
            said = block.worlds.said[np.arange(len(kinds)), scenes.guides[scenes.focal]]
            found += [
                list(map(tuple, words)) for words in said.reshape(-1, tries, game.speech_steps).tolist()
            ]
        return found

    @torch.no_grad()
    def listen(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        network = agent[1 % len(agent)]  # the words are those of seat 0
        if not isinstance(network, Pointer):
            return None
        symbols = torch.tensor([[*word, *[0] * (self.game.speech_steps - len(word))] for word in words])
        messages = nn.functional.one_hot(symbols, self.game.vocabulary).to(network.elimination)
        return (
            (network.interpret(messages).cpu() @ torch.as_tensor(self.game.kinds.features).T)
            .log_softmax(1)
            .numpy()
        )

    @torch.no_grad()
    def interventions(self, agent: Agent) -> tuple[Trials, np.ndarray] | None:
        """At each step of the speech window, symbols are forced, with the mover's state and memory fixed."""
        game, count = self.game, self.measured
        if game.continuous_actions or game.steps < 2:
            return None
        block, players = Watched(game, count), self.seat([[agent]], self.alone(count))
        guides, seats = block.worlds.scenes.guides, np.arange(game.agents)
        guide_rows = (guides + game.agents * np.arange(count)[:, None]).ravel()
        channel = game.columns["messages"].start + game.vocabulary * ((guides - seats - 1) % game.agents)
        columns = torch.as_tensor(channel.reshape(-1, 1) + np.arange(game.vocabulary), device=players.device)
        spoken, answers = [], []
        for speaking, listening in pairwise(islice(block.turns(players), game.speech_steps + 1)):
            spoken.append(Trials.of(speaking.logits[SYMBOL].cpu().double().softmax(-1)[guide_rows].numpy()))
            # What the channel lets through, so that a guide who cannot be heard has no influence.
            volume = listening.observations.gather(1, columns).sum(1, keepdim=True)
            unheard = listening.observations.scatter(1, columns, 0.0)
            places = columns[:, :1] + torch.tensor(spoken[-1].symbols, device=players.device)
            forced = (unheard.scatter(1, place, volume) for place in places.split(1, 1))
            moves = [
                players.logits(observations, listening.memory_before)[0][MOVE] for observations in forced
            ]
            answers.append(torch.stack(moves, 1).cpu().double().softmax(-1))
        return Trials.joined(spoken), torch.stack(answers).numpy()

    @torch.no_grad()
    def listener_features(self, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
        block, players = (
            Watched(self.game, self.measured),
            self.seat([[agent]], self.alone(self.measured)),
        )
        (last,) = deque(block.turns(players, BatchRNG([EVALUATION_SEED], players.device)), maxlen=1)
        features = players.features(last.memory)
        return (
            None if features is None else (block.worlds.scenes.target_kinds.ravel(), features.cpu().numpy())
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
        players, steps = self.seat([agents], seating), self.game.steps
        rng = BatchRNG(seeds[:1], players.device) if sampled else None
        shown = set(evenly_spaced(range(1, steps + 1), BRIEF_STEPS if brief else steps))
        for seed in seeds:
            block = Watched(self._game(draw), 1, seed)
            yield draw_world(block.worlds, 0)
            for _ in block.turns(players, rng):
                if block.worlds.time in shown:
                    yield from [draw_world(block.worlds, 0)] * (1 + _PAUSE * block.worlds.finished)

    def picture(self, kind: int) -> np.ndarray:
        return draw_kind(self.game, kind)

    def guiding(self, agent: Agent, words: Sequence[str], draw: Draw) -> Guiding:
        return Guiding(self._game(draw), self._everywhere(agent, 1, worlds=1), words)

    def _game(self, draw: Draw) -> Game:
        game = self.game
        hard = game.hard_distractors if draw.hard is None else draw.hard
        distinct = game.distinct_kinds or hard
        return replace(
            game,
            landmark_ind=None if draw.only is None else list(draw.only),
            target_ind=None if draw.targets is None else list(draw.targets),
            hard_distractors=hard,
            hard_share=game.hard_share if draw.hard is None else 1.0,
            distinct_kinds=distinct,
        )

    def _everywhere(self, agent: Agent, seat: int, worlds: int) -> JointPolicy:
        """The network of this seat, playing every seat."""
        return self.seat([[nn.ModuleList([agent[seat % len(agent)]])]], self.alone(worlds))

    def _scripted_returns(self, draw: Draw, count: int, seed: int) -> np.ndarray:
        """[2, worlds, agents]: of the movers that are never told, and told, on the same episodes."""
        return np.stack(
            [scripted_returns(self._game(draw), count, seed, told=told) for told in (False, True)]
        )
