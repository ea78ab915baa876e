"""What training on a text adds: a score before any training, a bonus for new texts, and clipping."""

from functools import partial
from itertools import chain, count, islice

import numpy as np
import torch
from gymnasium.vector import VectorEnv

from experiment.core.seeds import derive_seed
from experiment.single.filming import steps
from experiment.single.pipeline import Pipeline
from experiment.single.scoring import RandomActor
from experiment.text_gym.model import TextModel
from experiment.text_gym.resolve import text_environment
from experiment.text_gym.settings import Settings
from learners.bonuses.counts import FIRST_SIGHTINGS, EpisodicCount
from learners.bonuses.explorer import Explorer, Makers

_RANDOM_STEPS = 256  # whose texts a frozen model's states are standardised by


class TextPipeline(Pipeline):
    model: TextModel
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        environment = text_environment(settings)
        super().__init__(TextModel(settings, {"actions": environment.count_actions()}), environment)
        self.opening = [("untrained", 0)]
        is_frozen = settings.text.text_encoder != "embedding"
        if is_frozen and settings.text.standardise and not (self.records or settings.start.warm_start):
            self.model.network.standardise(self._random_texts())

    def trainer(self, envs: VectorEnv, phase: str) -> Explorer:
        settings, model = self.settings, self.model
        size = settings.ppo.reward_scale * settings.task.novelty_bonus
        novelty = partial(EpisodicCount, lambda row: [row.tobytes()], size, FIRST_SIGHTINGS)
        makers: Makers = {"novelty": novelty} if size else {}
        common = model.network, model.actions, envs, settings.ppo, settings.segments
        return Explorer(*common, makers=makers, clips=settings.task.clip_rewards, seed=settings.run.seed)

    def _random_texts(self) -> torch.Tensor:
        """[steps, length], from episodes of their own."""
        actor = RandomActor(self.model.spaces["actions"])
        with self.environment.make() as env:
            episodes = (
                steps(actor, env, seed) for seed in count(derive_seed(self.settings.run.seed, "texts"))
            )
            seen = islice(chain.from_iterable(episodes), _RANDOM_STEPS)
            rows = np.stack([self.model.rows(step["observation"]) for step in seen])
        return torch.as_tensor(rows, device=self.model.device)
