"""Segments: their advantages, their replay, and goals in hindsight."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from learners.core.episode_log import EpisodeLog
from learners.core.heads import ActionFormat, Categorical
from learners.core.layout import Layout
from learners.core.policy import Assessment, SegmentPolicy
from learners.core.randomness import BatchRNG
from learners.core.segments import SegmentTrainer
from learners.core.settings import PPOSettings, RecurrentSegmentSettings, SegmentSettings
from learners.grid.goals import GoalSeeker, GoalStore, GoalTrainer
from learners.grid.network import GridNetwork
from learners.grid.settings import GoalSettings, NetworkSettings
from learners.grid.task import GridTask
from scenarios.core.single import vectorise_gymnasium

ACTIONS = ActionFormat(spaces.Discrete(2), (2,))
PPO = PPOSettings(discount=0.5, gae_lambda=1.0)


class Clock(gymnasium.Env):
    """Shows the time in every cell, and pays 1 at the last of three steps."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 9, (27,))

    def __init__(self, truncates=False):
        self.truncates = truncates

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(27, np.float32), {}

    def step(self, action):
        self.time += 1
        ended = self.time == 3
        view = np.full(27, self.time, np.float32)
        return view, float(ended), ended and not self.truncates, ended and self.truncates, {}


class ValuesTime(SegmentPolicy):
    def __init__(self):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(2))

    def forward(self, observations, memory, starts):
        return Assessment([Categorical(self.logits.expand(*starts.shape, 2))], observations[..., 0]), memory


def task():
    return GridTask(Layout({"image": (3, 3, 3)}), 2, 10, 1, ())


def rng():
    return BatchRNG([1], torch.device("cpu"))


@pytest.mark.parametrize(
    ("truncates", "bootstraps", "last"), [(False, True, 1.0), (True, True, 1 + 0.5 * 3), (True, False, 1.0)]
)
def test_only_a_time_limit_and_a_segments_end_are_bootstrapped(truncates, bootstraps, last):
    envs = vectorise_gymnasium(lambda: Clock(truncates), 1)
    trainer = SegmentTrainer(ValuesTime(), ACTIONS, envs, PPO, SegmentSettings(1, 4, bootstraps))
    targets = trainer.prepare(trainer.collect(rng())).value_targets.flatten()
    assert targets.tolist() == [last / 4, last / 2, last, 0.5 * 1]
    assert trainer.collect(rng()).observations[:, 0, 0].tolist() == [1, 2, 0, 1]


@pytest.mark.parametrize("memory", ["lstm", "rim"])
def test_chunks_replay_what_was_played(memory):
    torch.manual_seed(0)
    network = GridNetwork(task(), NetworkSettings(memory=memory))
    trainer = SegmentTrainer(
        network, ACTIONS, vectorise_gymnasium(Clock, 2), PPO, RecurrentSegmentSettings(2, 8, recurrence=4)
    )
    trainer.collect(rng())
    batch = trainer.prepare(trainer.collect(rng()))
    replayed = batch.replay(network)
    torch.testing.assert_close(replayed.values, batch.values)
    torch.testing.assert_close(replayed.heads[0].log_prob(batch.actions[0]), batch.log_probs[0])


def test_hindsight_pays_for_the_view_reached_and_not_for_the_goal_missed():
    seeker, goals = GoalSeeker(task(), NetworkSettings(), GoalSettings()), GoalSettings(wrong_goal_reward=-2)
    trainer = GoalTrainer(
        seeker, ACTIONS, vectorise_gymnasium(Clock, 1), PPO, SegmentSettings(1, 4), (), goals
    )
    batch = trainer.prepare(trainer.collect(rng()))
    assert batch.observations.shape[1] == 4 + 3  # the unfinished episode has no hindsight
    pursued, reached = [0, 1, 2], [4, 5, 6]
    assert batch.observations[0, pursued + reached, -1].tolist() == [0, 0, 0, 3, 3, 3]
    assert batch.value_targets[0, pursued + reached].tolist() == pytest.approx([-0.5, -1, -2, 0.25, 0.5, 1])


def test_a_full_store_drops_its_least_rewarded_goal():
    store = GoalStore(capacity=3, size=1)
    for view, reward in (1, 1.0), (2, 0.0), (1, 0.0), (3, 0.0), (4, 0.0):
        store.add(torch.tensor([float(view)]), reward)
    assert store.goals.flatten().tolist() == [0, 1, 4]


def test_the_log_counts_an_episode_across_segments_and_no_padding():
    log, unknown = EpisodeLog(worlds=2, discount=0.5), np.full((1, 2), np.nan)
    rewards, neither, first = np.array([[1.0, 5.0]]), np.array([[False, False]]), np.array([[True, False]])
    log.add(9 * rewards, rewards, ~neither, neither, unknown)  # an episode that is given up
    assert np.isnan(log.add(rewards, rewards, ~neither, neither, unknown)["episodic_return"])
    found = log.add(rewards, 2 * rewards, neither, first, unknown)
    names = "return_min", "rreturn_mean", "discounted_return", "num_frames_mean"
    assert [found[name] for name in names] == [2, 3, 1.5, 2]
