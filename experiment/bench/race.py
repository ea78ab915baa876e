"""The CPU time to reach a fixed return on VMAS's simple_reference: the rules, and our side.

Both sides have the same simulator, and two hidden layers of 64 in the actor and in the central critic.
"""

import contextlib
import itertools
import time
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from experiment.bench.isolation import in_fresh_process
from learners.core.episode_trainer import EpisodeTrainer
from learners.core.heads import ActionFormat
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Task
from learners.core.objective import Objective
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings, SpeechSettings
from learners.recurrent.learner import RecurrentLearner
from learners.recurrent.settings import RecurrentSettings

EPISODE_STEPS, DISCOUNT = 25, 0.9
RETURN = -45.0  # as a mean of the latest training episodes. Random play earns about -52.
_LATEST, _MOST_SECONDS = 1024, 120


class Recipe(NamedTuple):
    worlds: int
    epochs: int
    minibatches: int
    learning_rate: float


RECIPE = Recipe(128, 2, 4, 1e-2)  # the fastest of seven for both sides, on seed 0


class Finished(Exception):
    """The return was reached, or the time is up."""


class Race:
    """The clock starts here, after imports and set-up."""

    def __init__(self) -> None:
        self._started, self._returns = time.process_time(), list[float]()
        self.result: dict[str, Any] = {}

    def add(self, returns: Tensor) -> None:
        """Those of an update's episodes."""
        self._returns += returns.tolist()
        seconds, latest = time.process_time() - self._started, float(np.mean(self._returns[-_LATEST:]))
        is_reached = len(self._returns) >= _LATEST and latest >= RETURN
        if is_reached or seconds > _MOST_SECONDS:
            self.result = {"seconds": seconds, "episodes": len(self._returns), "reached": is_reached}
            raise Finished


def ours(recipe: Recipe, seed: int) -> dict[str, Any]:
    return in_fresh_process(_race, tuple(recipe), seed)


def _race(recipe: tuple[Any, ...], seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    worlds, epochs, minibatches, rate = recipe
    envs = _Worlds(worlds)
    ppo = PPOSettings(
        rate,
        epochs=epochs,
        minibatches=minibatches,
        discount=DISCOUNT,
        reward_scale=0.1,
        value_weight=0.5,
        entropy=0,
    )
    network = RecurrentSettings(memory="none", prediction=False)
    learner = RecurrentLearner(envs.task, ppo, SpeechSettings(), network, width=64)
    policy = learner.make_policy()
    players = JointPolicy([[policy]], torch.zeros(envs.num_envs, dtype=torch.long), envs.task.actions)
    trainer, clock = EpisodeTrainer(learner, players, [1.0], Objective(), envs), Race()
    with contextlib.suppress(Finished):
        for update in itertools.count(seed * 10**6):
            rollout = trainer.collect(rng := BatchRNG([update]))
            clock.add(rollout.returns[::2])  # both agents get the same reward
            trainer.update(trainer.credit(rollout, Progress(0)), Progress(0), rng)
    return clock.result | {"weights": sum(weight.numel() for weight in policy.parameters())}


class _Worlds:
    """VMAS's worlds, as the rows of a vector environment."""

    def __init__(self, count: int) -> None:
        import vmas

        self._env = env = vmas.make_env(
            "simple_reference", count, continuous_actions=False, max_steps=EPISODE_STEPS
        )
        self.num_envs = 2 * count
        choices = ActionFormat.choice(int(env.action_space[0].n))
        self.task = Task(2, env.observation_space[0].shape[0], choices, EPISODE_STEPS)

    def reset(self, seed: int) -> tuple[Tensor, dict[str, Any]]:
        return _as_rows(self._env.reset(seed)), {}

    def step(self, actions: Tensor) -> tuple[Any, ...]:
        seen, rewards, ended, _ = self._env.step(list(actions.view(-1, 2).clone().unbind(1)))
        truncated, rows = ended.numpy().repeat(2), _as_rows(seen)
        infos = {"final_obs": rows, "success": np.full(self.num_envs, np.nan)}
        return rows, _as_rows(rewards), np.zeros_like(truncated), truncated, infos


def _as_rows(by_agent: list[Tensor]) -> Tensor:
    return torch.stack(by_agent, 1).flatten(0, 1)
