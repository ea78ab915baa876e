"""Grounding a language model: it is scored untrained, clones a teacher, and then learns from reward."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from gymnasium.vector import VectorEnv

from experiment.core.recorder import Record
from experiment.core.seeds import derive_seed
from experiment.llm.demonstrations import Demonstrator, played_by_bot
from experiment.llm.model import LanguageModel, wording_of
from experiment.llm.resolve import prompt_environment
from experiment.llm.settings import Settings
from experiment.single.pipeline import Pipeline
from experiment.single.scoring import RandomActor
from learners.core.cloning import CloningTrainer
from learners.core.optimiser import Optimiser
from learners.core.randomness import BatchRNG
from learners.core.segments import Segment, SegmentTrainer, Shaping
from learners.core.trainer import RolloutStats, Trainer
from learners.llm.drrn import DRRNTrainer
from scenarios.babyai_text.probes import PROBES


class LanguageModelPipeline(Pipeline):
    model: LanguageModel
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        environment, cloning = prompt_environment(settings), settings.cloning
        self._wording = wording_of(environment)
        names = self._wording.action_names
        super().__init__(LanguageModel(settings, {"actions": len(names), "action_names": names}), environment)
        self.opening = [("zero-shot", 0)]
        self._per_update = settings.segments.worlds * settings.segments.rollout_steps
        if cloning.cloning_frames:
            updates = math.ceil(cloning.cloning_frames / self._per_update)
            each = math.ceil(updates / cloning.cloning_rounds)
            self.opening += [("cloning", min(each, updates - done)) for done in range(0, updates, each)]
            if len(self.records) < len(self.opening):
                self._demonstrate = Demonstrator(environment, self.model)
                next(self._demonstrate(derive_seed(settings.run.seed, "try the teacher")))
        self._probe()  # so that a prompt which is too long is refused now

    def baselines(self) -> dict[str, Record]:
        return super().baselines() | {"bot": self.score(RandomActor(1), played_by_bot(self.environment))}

    def trainer(self, envs: VectorEnv, phase: str) -> Trainer:
        settings, network = self.settings, self.model.network
        trainer: Trainer
        if phase == "cloning":
            rate = settings.cloning.cloning_rate
            ppo = replace(
                settings.ppo, learning_rate=rate, rate_schedule="cosine", final_rate=0, decay_share=1
            )
            optimiser = Optimiser(network, ppo, microbatches=network.microbatches)
            trainer = CloningTrainer(optimiser, self._demonstrate, self._per_update)
        else:
            shapings = [self._shaping()] if settings.task.shaping and phase == "reward" else []
            common = (
                network,
                self.model.actions,
                envs,
                settings.ppo,
                settings.segments,
                shapings,
                network.microbatches,
            )
            is_drrn = settings.policy.model == "drrn"
            trainer = DRRNTrainer(*common, settings=settings.policy) if is_drrn else SegmentTrainer(*common)
        return _Probed(trainer, self._probe)

    def _shaping(self) -> Shaping:
        reference = LanguageModel(self.settings, self.model.spaces)
        reference.load(self.folder.path, len(self.opening))

        def shaping(segment: Segment) -> torch.Tensor:
            at_first = reference.network.afresh(segment.observations).heads[0].log_prob(segment.actions[0])
            return segment.shaped_rewards - self.settings.task.shaping * (segment.log_probs[0] - at_first)

        return shaping

    def _probe(self) -> dict[str, float]:
        wording, names = self._wording, self._wording.action_names
        probes = {
            f"{number:02d} {probe.mission}, expecting {names[probe.expected]}": probe.prompt(wording)
            for number, probe in enumerate(
                PROBES[: {"all": None, "two": 2, "none": 0}[self.settings.task.probes]], 1
            )
            if len(names) >= (3 if number <= 2 else 6) and (number <= 2 or wording.language == "english")
        }
        found = self.model.probabilities(list(probes.values()), names) if probes else []
        return {
            f"probes/{label}/{name}": share
            for label, shares in zip(probes, found, strict=True)
            for name, share in zip(names, shares, strict=True)
        }


class _Probed:
    """A trainer that also logs `probe()`, as it stood before each update."""

    def __init__(self, trainer: Trainer, probe: Callable[[], dict[str, float]]) -> None:
        self._trainer, self._probe, self.device = trainer, probe, trainer.device
        self.update, self.state, self.load_state = trainer.update, trainer.state, trainer.load_state

    def collect(self, rng: BatchRNG) -> Any:
        self._found = self._probe()
        return self._trainer.collect(rng)

    def statistics(self, rollout: Any) -> list[RolloutStats]:
        return [replace(stats, others=self._found) for stats in self._trainer.statistics(rollout)]
