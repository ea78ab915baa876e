from collections import Counter
from itertools import product

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from minigrid.core.world_object import Ball, Key

from scenarios.grid import make_env

LEFT, RIGHT, FORWARD = 0, 1, 2
EAST = 0
GO_TO = "BabyAI-GoToObjCustom-v0"
SIZES = [7, 9, 11]


@pytest.mark.parametrize("env_id", ["MiniGrid-MemoryCueS7-v0", GO_TO])
def test_the_tasks_conform_to_gymnasium(env_id):
    check_env(make_env(env_id, {}).unwrapped, skip_render_check=True, skip_close_check=True)


def memory_world(size, seed=0):
    env = make_env(f"MiniGrid-MemoryCueS{size}-v0", {}).unwrapped
    env.reset(seed=seed)
    return env


def reachable_poses(env):
    """Every pose (x, y, direction) in which the agent can have to act, with the poses that lead to it."""
    poses = [(*env.agent_pos, env.agent_dir)]
    sources = {poses[0]: set()}
    for pose in poses:
        for action in range(7):
            env.agent_pos, env.agent_dir = pose[:2], pose[2]
            if not env.step(action)[2]:
                after = (*map(int, env.agent_pos), env.agent_dir)
                if after not in sources:
                    poses.append(after)
                sources.setdefault(after, set()).add(pose)
    return sources


def shows(env, pose, cell):
    """Whether the observation in this pose depends on what lies in the cell."""
    env.agent_pos, env.agent_dir = pose[:2], pose[2]
    images = []
    for thing in (Key("green"), Ball("green")):
        env.grid.set(*cell, thing)
        images.append(env.gen_obs()["image"])
    return not np.array_equal(*images)


@pytest.mark.parametrize("size", SIZES)
def test_the_cue_is_shown_at_the_start_and_hidden_beyond_the_start_room(size):
    env, middle = memory_world(size), size // 2
    cue, ends = (1, middle - 1), [(size - 2, middle - 2), (size - 2, middle + 2)]
    poses = list(reachable_poses(env))
    cue_from, upper_from, lower_from = (
        {p[:2] for p in poses if shows(env, p, cell)} for cell in (cue, *ends)
    )
    assert shows(env, poses[0], cue)
    assert max(x for x, _ in cue_from) == 3
    assert (size - 2, middle) in upper_from & lower_from
    assert not cue_from & upper_from & lower_from


@pytest.mark.parametrize("size", SIZES)
def test_neither_pose_nor_world_can_carry_the_cue_to_the_fork(size):
    env = memory_world(size)
    before, fork = env.grid.encode(), (size - 2, size // 2)
    sources = reachable_poses(env)
    entries = {pose for pose in sources if pose[:2] == fork and any(s[:2] != fork for s in sources[pose])}
    assert entries == {(*fork, EAST)}
    assert env.carrying is None
    np.testing.assert_array_equal(env.grid.encode(), before)


@pytest.mark.parametrize("size", SIZES)
def test_remembering_the_first_observation_solves_the_memory_task(size):
    env, stock = memory_world(size), gymnasium.make(f"MiniGrid-MemoryS{size}-v0").unwrapped
    cases = set()
    for seed, obey in product(range(16), (True, False)):
        cue = env.reset(seed=seed)[0]["image"][0, 2, 0]
        stock.reset(seed=seed)
        assert env.grid == stock.grid
        upper = [env.step(action) for action in [FORWARD] * (size - 3) + [LEFT]][-1][0]["image"][1, 0, 0]
        route = [FORWARD] if (upper == cue) == obey else [LEFT, LEFT, FORWARD]
        _, reward, terminated, _, _ = [env.step(action) for action in route][-1]
        assert terminated
        assert reward == pytest.approx(obey * (1 - 0.9 * env.step_count / (5 * size**2)))
        cases.add((cue, upper))
    assert len(cases) == 4


def random_endings(env, episodes):
    """The last step of each episode of a random policy."""
    random = np.random.default_rng(0)
    for seed in range(episodes):
        env.reset(seed=seed)
        while not any((step := env.step(random.integers(3)))[2:4]):
            assert step[1] == 0
        yield step


def objects_in(env):
    return [(cell.color, cell.type) for cell in env.unwrapped.grid.grid if cell and cell.type != "wall"]


def test_there_is_one_final_view_for_each_object_and_only_the_wanted_one_pays():
    endings = [step for step in random_endings(make_env(GO_TO, {}), 400) if step[2]]
    outcomes = Counter((tuple(step[0]["image"][3, 5]), step[1], step[4]["success"]) for step in endings)
    red_ball, blue_box = (6, 0, 0), (7, 2, 0)
    assert outcomes.keys() == {(red_ball, 1, True), (blue_box, 0, False)}
    assert 0.4 < outcomes[red_ball, 1, True] / len(endings) < 0.6
    assert len({step[0]["image"].tobytes() for step in endings}) == 2
    assert all(step[0]["image"].any(axis=2).sum() == 1 for step in endings)


def test_ordinary_endings_show_the_whole_room():
    endings = random_endings(make_env(GO_TO, {"plain_ending": False}), 20)
    assert all(step[0]["image"][..., 0].all() for step in endings)


def test_running_out_of_time_is_a_truncation_with_an_ordinary_view():
    endings = list(random_endings(make_env(GO_TO, {"max_steps": 1}), 60))
    assert {(step[2], step[3], bool(step[0]["image"][..., 0].all())) for step in endings} == {
        (True, False, False),
        (False, True, True),
    }


def test_the_wanted_object_names_the_task():
    env = make_env(GO_TO, {"color": "blue", "kind": "box"})
    assert env.reset(seed=0)[0]["mission"] == "go to the blue box"
    assert env.get_wrapper_attr("goal_id") == "blue-box"
    assert sorted(objects_in(env)) == [("blue", "box"), ("red", "ball")]


def test_random_distractors_are_anything_but_the_wanted_object():
    env, seen = make_env(GO_TO, {"random_distractors": True, "distractors": 3}), set()
    for seed in range(60):
        env.reset(seed=seed)
        assert len(objects_in(env)) == 4
        assert objects_in(env).count(("red", "ball")) == 1
        seen.update(objects_in(env))
    assert len(seen) == 18


@pytest.mark.parametrize(("room_size", "distractors"), [(4, 1), (5, 2), (6, 4)])
def test_a_crowded_room_starts_facing_nothing_and_can_be_solved(room_size, distractors):
    env = make_env(GO_TO, {"room_size": room_size, "distractors": distractors}).unwrapped
    for seed in range(40):
        assert env.reset(seed=seed)[0]["image"][3, 5, 0] in (1, 2)  # Floor or wall.
        poses, rewards = [(env.agent_pos, env.agent_dir)], set()
        for pose in poses:
            for action in (LEFT, RIGHT, FORWARD):
                env.agent_pos, env.agent_dir = pose
                _, reward, terminated, _, _ = env.step(action)
                rewards.add(reward)
                if not terminated and (env.agent_pos, env.agent_dir) not in poses:
                    poses.append((env.agent_pos, env.agent_dir))
        assert 1 in rewards
