"""A walking game as a scenario. Its worlds step in blocks, far faster than through PettingZoo."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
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
    Word,
)
from experiment.iterated.settings import GameSettings, Settings
from experiment.iterated.stepwise import StepwiseScenario
from experiment.iterated.walking.guiding import Guiding, draw_wire
from learners.core.channels import Channel, channel_generator, force, one_hot, transmit
from learners.core.heads import ActionFormat
from learners.core.interaction import Interaction
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Learner
from learners.core.wire import Lexicon
from learners.language.parts import Sizes
from learners.recurrent.walking import WalkingRecurrentLearner
from learners.referential.pointer import Pointer
from learners.referential.pointing_learner import PointingLearner
from learners.referential.task import MOVE, SYMBOL, ReferentialTask
from learners.referential.wire import WalkingWire
from scenarios.adapter.world import action_spaces
from scenarios.core.vector import vectorise_blocks, vectorise_pettingzoo
from scenarios.referential import Game, ReferentialEnv
from scenarios.referential.block import Block
from scenarios.referential.drawing import draw_kind
from scenarios.referential.physics import MOVES
from scenarios.referential.scenes import draw_noise
from scenarios.referential.scripted import scripted_returns
from scenarios.talk import Talk, read_talk

BUILT_IN = {name: f"scenarios.{name}:parallel_env" for name in ("iterated", "full_ref", "complex_ref")}
_KINDS_AT_ONCE = 100
# So that a score's memory does not grow with its episodes.
_NUMBERS_AT_ONCE, _WORLDS_AT_ONCE = 2**21, (100, 2500)
_PAUSE = 4  # frames for which the end of an episode stays


class WalkingScenario(StepwiseScenario):
    task: ReferentialTask
    talk: Talk
    recurrent_learner = WalkingRecurrentLearner
    lacking_scores = frozenset()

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
            has_silence=game.has_silence,
            own_share=game.own_share,
        )
        self.rules = {name: getattr(game, name) for name in names_in(GameSettings)}
        self.fewest_kinds = game.landmarks if game.distinct_kinds else 1
        self.has_hard_draws = len(game.kinds) >= game.landmarks  # hard distractors all differ
        self.guess = 1 / game.landmarks
        self.batches = settings.world.vector == "blocks"
        self._yardsticks = lru_cache(maxsize=32)(self._scripted_returns)  # scores share episodes
        self.speech_turns = game.speech_steps
        self._check_parts()

    @property
    def facts(self) -> Values:
        return super().facts | {"game": "walking"}

    @property
    def size(self) -> Values:
        return {"seats": self.game.agents, "speech_steps": self.game.speech_steps}

    def make_learner(self) -> Learner:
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
            return vectorise_pettingzoo(
                partial(ReferentialEnv, games[0], wired=True), worlds, workers, opening=["guide"]
            )
        if workers:
            return vectorise_blocks(partial(Block, games, restarts=False, wired=True), worlds, workers)
        return Block(
            games,
            worlds,
            restarts=False,
            wired=True,
            arrays=np if str(device) == "cpu" else torch,
            device=str(device),
        )

    def wire(self, envs: Any, lexicons: Sequence[Lexicon] = (), device: Any = "cpu") -> WalkingWire:
        game = self.game
        return WalkingWire(
            *(envs, self.task, game.kinds.values, self.channels, lexicons, device, game.speech_cost),
            draw_noise=partial(draw_noise, game, episode=0)
            if game.channel_noise and not game.continuous_actions
            else None,
        )

    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambling: Interaction | None = None,
    ) -> Interaction:
        parts, yardsticks, rng = [], [], self._sampling(agents, sampled)
        for wire, numbers in self._scoring_episodes(len(seating), draw):
            if scrambling is not None:
                wire.scramble()
            worlds, players = (
                wire.envs.worlds,
                self.seats.players([agents], seating[numbers.start : numbers.stop]),
            )
            earned = np.stack([worlds.earned for _ in wire.turns(players, rng)], -1)
            parts.append(_focal_episodes(wire, earned, numbers.start))
            seed = EVALUATION_SEED + numbers.start
            yardsticks.append(self._yardsticks(draw, len(numbers), seed)[:, worlds.scenes.focal])
        episodes = Interaction.joined(parts)
        never_told, told = (float(each.mean()) for each in np.concatenate(yardsticks, 1))
        gain = episodes.reward.numpy().mean(dtype=np.float64) - never_told
        episodes.scores["normalised_return"] = (
            float(gain / (told - never_told)) if told > never_told else None
        )
        return episodes

    def _scoring_episodes(self, count: int, draw: Draw) -> Iterator[tuple[WalkingWire, range]]:
        game = self._game(draw)
        per_world = game.agents * (self.task.observation_size + game.speech_steps * game.vocabulary)
        at_once = np.clip(_NUMBERS_AT_ONCE // per_world, *_WORLDS_AT_ONCE)
        for some in np.array_split(np.arange(count), -(-count // at_once)):
            numbers = range(some[0], some[-1] + 1)
            yield self._begin(game, len(numbers), EVALUATION_SEED + numbers.start), numbers

    def _utterances(self, agent: Agent) -> list[list[Word]]:
        game, found = self.game, []
        # A pointer's speaker never sees the scene.
        tries = 1 if isinstance(agent[0], Pointer) else self.scenes_per_word
        for first in range(0, len(game.kinds), _KINDS_AT_ONCE):
            kinds = np.arange(len(game.kinds))[first : first + _KINDS_AT_ONCE].repeat(tries)
            wire = self._begin(game, len(kinds), first * tries, focal_kinds=kinds)
            for _ in islice(wire.turns(self._everywhere(agent, 0, len(kinds))), game.speech_steps):
                pass
            scenes = wire.envs.worlds.scenes
            said = wire.sent.unflatten(0, (len(kinds), -1))[
                np.arange(len(kinds)), scenes.guides[scenes.focal]
            ]
            found += [
                list(map(tuple, words)) for words in said.reshape(-1, tries, game.speech_steps).tolist()
            ]
        return found

    @torch.no_grad()
    def _beliefs(self, agent: Agent, words: Sequence[Word], channels: Sequence[Channel]) -> np.ndarray | None:
        network = agent[1 % len(agent)]  # the words are those of seat 0
        if not isinstance(network, Pointer):
            return None
        symbols = torch.tensor([[*word, *[0] * (self.game.speech_steps - len(word))] for word in words])
        generator, messages = (
            channel_generator(EVALUATION_SEED, "cpu"),
            one_hot(symbols, self.game.vocabulary),
        )
        heard = [transmit(channels, each, generator, step) for step, each in enumerate(messages.split(1, 1))]
        inputs = torch.cat(heard, 1), torch.as_tensor(self.game.kinds.features)
        logits = network.interpret(*(each.to(network.elimination) for each in inputs))
        return logits.cpu().log_softmax(1).numpy()

    @torch.no_grad()
    def interventions(self, agent: Agent) -> tuple[Trials, np.ndarray] | None:
        """At each step of the speech window, symbols are forced, with the mover's state and memory fixed."""
        game, count = self.game, self.measured
        if game.continuous_actions or game.steps < 2:
            return None
        wire, players = (
            self._begin(game, count, EVALUATION_SEED),
            self.seats.players([[agent]], self.seats.alone(count)),
        )
        guides = wire.listeners.argsort()
        first_columns = game.columns["messages"].start + game.vocabulary * wire.channel_places[guides]
        columns, spoken, answers = first_columns[:, None] + torch.arange(game.vocabulary), [], []
        played = islice(wire.turns(players, shows_memory=True), min(game.speech_steps, game.steps - 1))
        for step, turn in enumerate(played):
            spoken.append(Trials.of(turn.logits[SYMBOL].cpu().double().softmax(-1)[guides].numpy()))
            seen, moves = torch.as_tensor(turn.infos["final_obs"]), []
            arrived = torch.as_tensor(wire.envs.worlds.observe()).flatten(0, 1).gather(1, columns)[:, None]
            for symbols in torch.tensor(spoken[-1].symbols).split(1, 1):
                # Every symbol meets the same draws of the channel.
                generator = channel_generator(EVALUATION_SEED + step, "cpu")
                # As loud as the guide's own, so that one who is out of earshot has no influence.
                forced = force(symbols)(arrived, generator) * arrived.sum(2, keepdim=True)
                heard = seen.scatter(1, columns, transmit(self.channels, forced, generator, step)[:, 0])
                moves.append(players.logits(heard.to(players.device), turn.memory)[0][MOVE])
            answers.append(torch.stack(moves, 1).cpu().double().softmax(-1))
        return Trials.joined(spoken), torch.stack(answers).numpy()

    def frames(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        seeds: range,
        sampled: bool = False,
        brief: bool = False,
    ) -> Iterator[np.ndarray]:
        players, steps = self.seats.players([agents], seating), self.game.steps
        rng = self._sampling(agents, sampled, seeds[0])
        shown = set(evenly_spaced(range(1, steps + 1), BRIEF_STEPS if brief else steps))
        for seed in seeds:
            worlds = (wire := self._begin(self._game(draw), 1, seed)).envs.worlds
            yield draw_wire(wire)
            for _ in wire.turns(players, rng):
                if worlds.time in shown:
                    yield from [draw_wire(wire)] * (1 + _PAUSE * worlds.finished)

    def picture(self, kind: int) -> np.ndarray:
        return draw_kind(self.game, kind)

    def guiding(self, agent: Agent, words: Sequence[str], draw: Draw) -> Guiding:
        return Guiding(partial(self._begin, self._game(draw), 1), self._everywhere(agent, 1, worlds=1), words)

    def _begin(self, game: Game, worlds: int, seed: int, **options: Any) -> WalkingWire:
        """A wire around a block of worlds, each at the start of an episode."""
        block = Block(game, worlds, restarts=False, wired=True)
        return self.wire(block).begin(block.reset(seed, options), [seed])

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
        return self.seats.players([[nn.ModuleList([agent[seat % len(agent)]])]], self.seats.alone(worlds))

    def _scripted_returns(self, draw: Draw, count: int, seed: int) -> np.ndarray:
        """[2, worlds, agents]: of the movers that are never told, and told, on the same episodes."""
        return np.stack(
            [scripted_returns(self._game(draw), count, seed, told=told) for told in (False, True)]
        )


def _focal_episodes(wire: WalkingWire, earned: np.ndarray, first: int) -> Interaction:
    """The guide of each focal mover, in episodes that have just ended and are numbered from `first`.

    Scores count what a guide `earned` [worlds, agents, steps] before any sharing, less its cost of speech.
    """
    costs = wire.step_costs.T.unflatten(0, earned.shape[:2]).numpy()
    earned[..., : costs.shape[2]] -= costs
    worlds, scenes = wire.envs.worlds, wire.envs.worlds.scenes
    world, mover = focal = np.nonzero(scenes.focal)
    guide, first_row = scenes.guides[focal], world * wire.task.agents
    played = wire.interaction()[first_row + guide]
    return played.replace(
        episode=first + world,
        sent=played.sent.short(),
        heard=played.heard.short(),
        reward=earned[world, guide].sum(-1),
        last_reward=earned[world, guide, -1],
        columns={
            "landmarks": np.take_along_axis(scenes.landmark_kinds[world], scenes.slots[focal], axis=1),
            "moves": wire.choices(MOVE)[first_row + mover].char(),
            "reached": scenes.landmark_kinds[world, worlds.nearest_landmarks()[focal]],
        },
    )
