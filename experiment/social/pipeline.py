"""What training in a social world adds: bonuses that concern the peer, a curriculum and test sets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import gymnasium
from gymnasium.vector import VectorEnv
from torch import Tensor

from experiment.core.recorder import Record
from experiment.core.seeds import EVALUATION_SEED, derive_seed
from experiment.core.settings import Values
from experiment.single.pipeline import Pipeline
from experiment.single.scoring import RandomActor
from experiment.social.curriculum import Curriculum
from experiment.social.model import SocialModel, spaces_of
from experiment.social.resolve import members, social_world
from experiment.social.settings import Settings
from learners.bonuses.counts import EpisodicCount, one_column
from learners.bonuses.explorer import Explorer, Makers, view_bonuses
from learners.bonuses.influence import Influence
from learners.core.layout import Layout
from learners.core.optimiser import under
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.segments import Segment
from learners.core.trainer import RolloutStats
from scenarios.social import PlayedBySolver, make_social_env
from scenarios.social.rows import WORD_IDS, peer_facts
from scenarios.social.things import IDLED

_PEER_FACTS = ("peer_action", "peer_word", "sees_peer", "introduced")


class SocialPipeline(Pipeline):
    model: SocialModel
    settings: Settings
    facts = peer_facts

    def __init__(self, settings: Settings) -> None:
        world, tests = social_world(settings.task.env, settings.task.env_args), settings.tests
        super().__init__(SocialModel(settings, spaces_of(world)), world)
        self._test_set = {
            name: self.model.environment(name, tests.test_env_args) for name in members(tests.test_set)
        }

    def baselines(self) -> dict[str, Record]:
        idle, world = RandomActor(self.model.spaces["actions"]), self.environment
        return super().baselines() | {
            name: self.score(idle, replace(world, maker=partial(_with_solver, heeds_cue)))
            for name, heeds_cue in (("solver", True), ("blind", False))
        }

    def trainer(self, envs: VectorEnv, phase: str) -> Explorer:
        return _SocialTrainer(self.model, envs)

    def test_names(self) -> list[str]:
        return [*self.tests, *self._test_set, *["test_set"] * bool(self._test_set)]

    def evaluate(self) -> Record:
        found, tests = super().evaluate(), self.settings.tests
        scores = {
            name: self.score(self.model.actor(EVALUATION_SEED), world, tests.test_episodes, tests.test_seed)
            for name, world in self._test_set.items()
        }
        if scores:
            found["test_set"] = {
                key: fmean(each[key] for each in scores.values()) for key in ("success", "return")
            }
        return found | {"tests": found["tests"] | scores}


def _with_solver(heeds_cue: bool, env_id: str, arguments: Values, mode: Any) -> gymnasium.Env:
    return PlayedBySolver(make_social_env(env_id, arguments, mode), heeds_cue)


class _SocialTrainer(Explorer):
    def __init__(self, model: SocialModel, envs: VectorEnv) -> None:
        settings, bonuses = model.settings, model.settings.exploration
        layout = self._layout = Layout(model.rows.layout | dict.fromkeys(_PEER_FACTS, (1,)))
        offered: Makers = {
            **view_bonuses(layout, model.actions.sizes[0], bonuses, model.device),
            "lang": partial(
                EpisodicCount, one_column(layout.columns["peer_word"].start), *bonuses.lang_bonus
            ),
            "influence": partial(Influence, model.network, layout, (IDLED + 1, WORD_IDS), bonuses),
        }
        common = model.network, model.actions, envs, settings.ppo, settings.segments
        makers: Makers = {name: offered[name] for name in bonuses.bonuses}
        seed = derive_seed(settings.run.seed, "bonuses")
        super().__init__(
            *common,
            makers=makers,
            clips=bonuses.clip_rewards,
            seed=seed,
            by_episode=bonuses.bonuses_by_episode,
        )
        self._ends_when_lost = settings.task.end_when_lost
        self._renewed = ["rnd", "ride"] * settings.phases.curriculum_resets
        self._curriculum = None if settings.phases.curriculum == "none" else Curriculum(settings.phases)

    def collect(self, rng: BatchRNG) -> Segment:
        pinned = self._curriculum.pinned if self._curriculum else {}
        self.reset_options = {"pinned": pinned, "end_when_lost": self._ends_when_lost}
        return super().collect(rng)

    def update(self, segment: Segment, progress: Progress, rng: BatchRNG) -> list[dict[str, float]]:
        diagnostics = super().update(segment, progress, rng)
        if self._curriculum and self._curriculum.switches(segment.successes[segment.ended].tolist()):
            self.restart()
            self.renew(self._renewed, rng.seeds[0])
        return diagnostics

    def statistics(self, segment: Segment) -> list[RolloutStats]:
        (stats,) = super().statistics(segment)
        stats.charts["introduced"] = (
            self._layout.part(segment.outcomes[segment.ended], "introduced").mean().item()
        )
        if curriculum := self._curriculum:
            stats.charts |= {"curriculum_phase": curriculum.phase, "curriculum_success": curriculum.success}
        return [stats]

    def state(self, run: int = 0) -> dict[str, Tensor]:
        own = self._curriculum.state() if self._curriculum else {}
        return super().state(run) | {f"curriculum.{name}": value for name, value in own.items()}

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        super().load_state(states)
        if self._curriculum:
            self._curriculum.load_state(under("curriculum", states[0]))
