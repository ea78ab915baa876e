"""Each gridworld learner solves a tiny task, which its control cannot."""

import pytest

from analysis import load_run
from experiment.grid import train

RECALL, OBEY = "tests.toy_worlds:Recall-v0", "tests.toy_worlds:Obey-v0"
SHORT = {"worlds": 16, "rollout_steps": 16, "minibatches": 2, "evaluate_every": 1000, "report": False}


@pytest.fixture
def scores(tmp_path):
    """Trains, and gives the agent's scores and a random policy's."""

    def trained(env, frames, **settings):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        run = load_run(train(env=env, frames=frames, out=out, **SHORT | settings))
        return run.final.loc["eval"], run.random

    return trained


@pytest.mark.parametrize("settings", [{}, {"algorithm": "a2c", "rollout_steps": 8, "minibatches": 1}])
def test_ppo_and_a2c_cross_a_room(scores, settings):
    agent, random = scores("MiniGrid-Empty-5x5-v0", 12_000, evaluation_episodes=30, **settings)
    assert agent["return"] > 0.6 and random["return"] < 0.4


@pytest.mark.parametrize("memory", ["lstm", "rim"])
def test_a_memory_recalls_a_cue(scores, memory):
    assert scores(RECALL, 5000, memory=memory, recurrence=8, rate_schedule="linear")[0]["success"] > 0.95


def test_the_plain_network_recalls_it_too(scores):
    settings = {"memory": "lstm", "recurrence": 8, "rate_schedule": "linear", "plain_network": True}
    assert scores(RECALL, 5000, **settings)[0]["success"] > 0.95


def test_without_memory_the_cue_is_lost(scores):
    assert scores(RECALL, 5000)[0]["success"] < 0.6


@pytest.mark.parametrize(
    "settings", [{"network": "small"}, {"network": "narrow"}, {"network": "film", "film_channels": 16}]
)
def test_every_network_obeys_a_mission(scores, settings):
    assert scores(OBEY, 2500, **settings)[0]["success"] > 0.95


def test_without_text_the_mission_is_lost(scores):
    assert scores(OBEY, 2500, text=False)[0]["success"] < 0.6


def test_a_reshaped_reward_is_learnt_but_not_scored(scores):
    agent, _ = scores(OBEY, 2500, reshape_reward="tests.toy_worlds:punish")
    assert 0 <= agent["return"] < 0.05


def test_stored_goals_find_the_wanted_object(scores):
    agent, random = scores(
        "BabyAI-GoToObjCustom-v0",
        25_000,
        env_args={"room_size": 5},
        evaluation_episodes=60,
        rate_schedule="constant",
    )
    assert agent["success"] > 0.75 and random["success"] < 0.6


@pytest.mark.parametrize("encoder", ["gnn", "gru", "lstm"])
def test_every_encoder_reads_a_formula(scores, encoder):
    task = {"sampler": "Until_1_1_1_1", "env_args": {"letters": 4}, "formula_encoder": encoder}
    agent, random = scores("LTL-Bootcamp-v0", 6000, **task)
    assert agent["success"] > 0.95 and random["success"] < 0.6


def test_the_letter_network_avoids_one_letter_and_reaches_another(scores):
    agent, random = scores("Letter-5x5-v3", 40_000, sampler="Until_1_1_1_1", worlds=64)
    assert agent["success"] > 0.75 and random["success"] < 0.6
