"""The public Agent."""

import shutil

import gymnasium
import numpy as np
import pytest

from analysis import load_run
from analysis.core.errors import InputError
from experiment.grid import Agent
from scenarios.grid import make_env
from tests.toy_worlds import Diary, Recall

SMALL = {"worlds": 16, "rollout_steps": 16, "minibatches": 2, "evaluation_episodes": 20, "report": False}
SMALL["evaluate_every"] = 10


def play(agent, env, episodes=20):
    """The actions taken, and the mean return."""
    actions, earned = [], 0
    for seed in range(episodes):
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            actions.append(agent.get_action(observation))
            observation, reward, terminated, truncated, _ = env.step(actions[-1])
            done, earned = terminated or truncated, earned + reward
            agent.analyze_feedback(reward, done)
    return actions, earned / episodes


@pytest.fixture(scope="module")
def recaller(tmp_path_factory):
    settings = SMALL | {"memory": "lstm", "recurrence": 8, "rate_schedule": "linear"}
    return Agent(Recall(), tmp_path_factory.mktemp("agent"), **settings).learn(4000).folder


def test_a_loaded_agent_remembers_within_an_episode_and_forgets_between(recaller):
    assert play(Agent.load(recaller, greedy=True), Recall())[1] == 1


def test_it_keeps_a_memory_for_each_of_many_environments(recaller):
    agent = Agent.load(recaller, greedy=True)
    envs = gymnasium.vector.SyncVectorEnv([Recall] * 3, autoreset_mode="SameStep")
    observations, earned = envs.reset(seed=0)[0], np.zeros(3)
    for _ in range(30):
        observations, rewards, terminated, truncated, _ = envs.step(agent.get_actions(observations))
        agent.analyze_feedbacks(rewards, terminated | truncated)
        earned += rewards
    assert earned.tolist() == [10, 10, 10]
    views = np.eye(3, dtype=np.float32)
    agent.get_actions(views[[0, 1, 1]])
    agent.analyze_feedbacks([0, 0, 0], [False, False, True])
    assert [agent.get_actions(views[each]) for each in ([2, 2, 0], [2, 2, 2])][-1][:2].tolist() == [0, 1]
    with pytest.raises(InputError, match="reset"):
        agent.get_action(observations[0])
    agent.reset()
    assert agent.get_action(observations[0]) in (0, 1)


def test_predict_carries_the_state_it_is_given(recaller):
    agent, views = Agent.load(recaller), np.eye(3, dtype=np.float32)
    _, state = agent.predict(views[:2])
    for _ in range(2):
        actions, state = agent.predict(views[[2, 2]], state, deterministic=True)
    assert actions.tolist() == [0, 1]
    assert agent.predict(views[2], state[1:], deterministic=True)[0] == 1
    assert len(set(agent.predict(views[[2, 2]], state, [True, True], deterministic=True)[0])) == 1


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        ("MiniGrid-GoToDoor-5x5-v0", {"memory": "rim", "recurrence": 4}),
        ("BabyAI-GoToObjCustom-v0", {}),
        ("Letter-5x5-v4", {}),
    ],
)
def test_a_reloaded_agent_acts_the_same(env_id, settings, tmp_path):
    agent = Agent(env_id, tmp_path / "first", **SMALL | settings).learn(256)
    moved = agent.save(tmp_path / "copy")
    shutil.rmtree(tmp_path / "first")
    actions = play(agent, make_env(env_id, {}), 3)[0]
    assert len(set(actions)) > 1
    assert play(Agent.load(moved), make_env(env_id, {}), 3)[0] == actions
    assert play(Agent.load(moved, seed=1), make_env(env_id, {}), 3)[0] != actions


def test_unknown_words_and_long_missions_do_not_crash(tmp_path):
    agent = Agent("MiniGrid-GoToDoor-5x5-v0", tmp_path, **SMALL)
    observation = make_env("MiniGrid-GoToDoor-5x5-v0", {}).reset(seed=0)[0]
    for mission in ("go to the vermilion portcullis", "", "va à la porte " * 10):
        assert agent.get_action(observation | {"mission": mission}) in range(7)


def test_frames_count_over_the_agents_whole_life(tmp_path):
    Agent(Recall(), tmp_path, **SMALL).learn(512)
    again = Agent(Recall(), tmp_path).learn(256)
    assert load_run(tmp_path).rounds["step"].tolist() == [512]
    again.learn(768)
    assert load_run(tmp_path).rounds["step"].tolist() == [512, 768]


def test_an_untrained_agent_can_be_saved_and_then_learn(tmp_path):
    agent = Agent(Recall(delay=0), tmp_path, **SMALL)
    assert play(Agent.load(agent.save()), Recall())[0] == play(agent, Recall())[0]
    assert play(agent.learn(2500), Recall(delay=0))[1] > 0.9
    with pytest.raises(InputError, match="exists already"):
        agent.save(tmp_path)


def test_saving_keeps_the_budget_and_an_own_id_reopens_without_permission(tmp_path):
    Agent("tests.toy_worlds:Recall-v0", tmp_path, frames=512, **SMALL).save()
    Agent("tests.toy_worlds:Recall-v0", tmp_path).learn()
    assert load_run(tmp_path).rounds["step"].tolist() == [0, 512]


def test_agents_without_a_folder_stay_apart():
    assert len({Agent(Recall()).folder for _ in range(3)}) == 3


def test_predict_tells_a_batch_of_numbers_from_one(tmp_path):
    agent = Agent("FrozenLake-v1", tmp_path)
    assert [np.shape(agent.predict(each)[0]) for each in (3, [3], np.array([3, 5]))] == [(), (1,), (2,)]


def test_each_goal_has_a_subfolder_and_environments_save_their_own_data(tmp_path):
    env = Diary("north")
    agent = Agent(env, tmp_path, greedy=True, **SMALL).learn(2500)
    assert (tmp_path / "north/environments/15/cues.txt").read_text() == "[0, 1]"
    assert sorted(env.termination_set) == [0, 1]
    agent.set_env(Diary("south"))
    assert agent.save() == tmp_path / "south"
    assert play(Agent.load(tmp_path / "south", greedy=True), env)[1] == 1  # it kept its weights
    assert load_run(tmp_path / "north").rounds["step"].iloc[-1] == 2560
    other = Agent(Diary("east"), tmp_path, **SMALL | {"worlds": 4})
    other.set_env(env)
    assert load_run(other.learn(2561).folder).rounds["step"].iloc[-1] == 2560 + 16 * 16  # north's settings


def test_a_loaded_agent_learns_on_in_another_environment(tmp_path):
    Agent("MiniGrid-Empty-5x5-v0", tmp_path, **SMALL).learn(256)
    agent = Agent.load(tmp_path)
    agent.set_env("MiniGrid-Empty-6x6-v0")
    agent.learn(512)
    assert load_run(tmp_path).rounds["env"].tolist() == ["MiniGrid-Empty-5x5-v0", "MiniGrid-Empty-6x6-v0"]


def test_mistakes_are_named(recaller, tmp_path):
    agent = Agent.load(recaller)
    for mistake, message in (
        (lambda: agent.set_env("MiniGrid-Empty-5x5-v0"), "same view and actions"),
        (lambda: agent.set_env(3), "not a Gymnasium environment"),
        (lambda: agent.get_action(np.zeros(5)), "observation"),
        (lambda: agent.learn(6000), "set_env"),
        (lambda: Agent.load(recaller, round=1).learn(6000), "last round"),
        (lambda: Agent.load(tmp_path), "config.json"),
        (lambda: Agent(Diary("../up"), tmp_path), "cannot name a folder"),
        (lambda: Agent(Recall(), tmp_path, formula="F a"), "handed over"),
        (lambda: Agent(Recall(), tmp_path, memmory="lstm"), "memory"),
    ):
        with pytest.raises(InputError, match=message):
            mistake()
    assert not list(tmp_path.iterdir())
