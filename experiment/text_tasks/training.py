"""What training on a text adds: a score before any training, a bonus for new texts, and clipping."""

from gymnasium.vector import VectorEnv

from experiment.single.training import Training
from experiment.text_tasks.model import TextModel
from experiment.text_tasks.resolve import text_environment
from experiment.text_tasks.settings import Settings
from learners.bonuses.counts import EpisodicCount
from learners.segments import SegmentTrainer, Shaping

_FIRST_SIGHTINGS = 50  # a power of the count, so high that no later sighting pays


class TextTraining(Training):
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        environment = text_environment(settings)
        super().__init__(TextModel(settings, {"actions": environment.count_actions()}), environment)
        self.opening = {"untrained": 0}

    def trainer(self, envs: VectorEnv, phase: str) -> SegmentTrainer:
        ppo, model = self.settings.ppo, self.model
        size = ppo.reward_scale * self.settings.task.novelty_bonus
        novelty = EpisodicCount(lambda row: [row.tobytes()], size, _FIRST_SIGHTINGS)

        shapings: list[Shaping] = []
        if size:
            shapings.append(lambda segment: segment.shaped_rewards + novelty.pay(segment))
        if self.settings.task.clip_rewards:
            shapings.append(lambda segment: segment.shaped_rewards.clamp(-1, 1))
        return SegmentTrainer(model.network, model.actions, envs, ppo, self.settings.segments, shapings)
