"""What training on a text adds: a score before any training, a bonus for new texts, and clipping."""

from functools import partial

from gymnasium.vector import VectorEnv

from experiment.single.pipeline import Pipeline
from experiment.text_gym.model import TextModel
from experiment.text_gym.resolve import text_environment
from experiment.text_gym.settings import Settings
from learners.bonuses.counts import EpisodicCount
from learners.bonuses.explorer import Explorer, Makers

_FIRST_SIGHTINGS = 50  # a power of the count, so high that no later sighting pays


class TextPipeline(Pipeline):
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        environment = text_environment(settings)
        super().__init__(TextModel(settings, {"actions": environment.count_actions()}), environment)
        self.opening = [("untrained", 0)]

    def trainer(self, envs: VectorEnv, phase: str) -> Explorer:
        settings, model = self.settings, self.model
        size = settings.ppo.reward_scale * settings.task.novelty_bonus
        novelty = partial(EpisodicCount, lambda row: [row.tobytes()], size, _FIRST_SIGHTINGS)
        makers: Makers = {"novelty": novelty} if size else {}
        common = model.network, model.actions, envs, settings.ppo, settings.segments
        return Explorer(*common, makers=makers, clips=settings.task.clip_rewards, seed=settings.run.seed)
