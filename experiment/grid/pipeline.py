"""What training in a gridworld adds: pretrained encoders, reshaped rewards, bonuses and stored goals."""

from collections.abc import Callable

import torch
from gymnasium.vector import VectorEnv

from analysis.core.errors import InputError
from experiment.core.importing import call_with, import_callable
from experiment.core.seeds import derive_seed
from experiment.grid.environments import GridEnvironment
from experiment.grid.model import GridModel
from experiment.grid.settings import Settings
from experiment.single.pipeline import Pipeline
from learners.bonuses.explorer import Explorer, view_bonuses
from learners.core.layout import Layout
from learners.core.segments import Segment, SegmentTrainer, Shaping
from learners.grid.goals import GoalSeeker, GoalTrainer


class GridPipeline(Pipeline):
    model: GridModel

    def __init__(self, settings: Settings, environment: GridEnvironment | None = None) -> None:
        environment, logic = environment or GridEnvironment.named(settings), settings.logic
        super().__init__(GridModel(settings, environment.describe(settings.task.text)), environment)
        if logic.pretrained_formula and not self.records:
            self.model.load(logic.pretrained_formula, part="formula")
        if logic.freeze_formula:
            self.model.network.get_submodule("formula").requires_grad_(False)
        reshape = settings.task.reshape_reward
        self._shapings = [_shaping(import_callable(reshape, "reward function"))] if reshape else []
        self.tests |= {name: self.model.environment(sampler=name) for name in logic.evaluation_samplers}

    def trainer(self, envs: VectorEnv, phase: str) -> SegmentTrainer:
        settings, network = self.settings, self.model.network
        common = self.model.actions, envs, settings.ppo, settings.segments, self._shapings
        if isinstance(network, GoalSeeker):
            return GoalTrainer(network, *common, settings.stored_goals)
        layout, moves = Layout(self.model.rows.layout), self.model.spaces["actions"]
        bonuses, seed = settings.exploration, derive_seed(settings.run.seed, "bonuses")
        offered = view_bonuses(layout, moves, bonuses, self.model.device)
        makers = {name: offered[name] for name in bonuses.bonuses}
        return Explorer(
            network,
            *common,
            makers=makers,
            clips=bonuses.clip_rewards,
            seed=seed,
            by_episode=bonuses.bonuses_by_episode,
        )


def _shaping(reshape: Callable[..., torch.Tensor]) -> Shaping:
    def shaping(segment: Segment) -> torch.Tensor:
        rewards = segment.shaped_rewards
        reshaped = call_with(
            reshape, "--reshape-reward", segment.observations, segment.actions[0], rewards, segment.ended
        )
        try:
            return torch.as_tensor(reshaped).to(rewards).view_as(rewards)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"--reshape-reward failed: {error!r}. It gets observations, actions, rewards and ends, "
                "and must return rewards of the same shape, [steps, worlds]."
            ) from error

    return shaping
