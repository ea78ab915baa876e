import copy
import os
import pickle
import subprocess
import sys
from functools import partial

import gymnasium
import numpy as np
import pytest
from minigrid.core.world_object import Door, Key, Lava, Wall
from minigrid.envs import DoorKeyEnv, EmptyEnv

from scenarios.grid import make_env, speed_up_view

DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"
LEFT, RIGHT, FORWARD = 0, 1, 2


def assert_same(ours, stock):
    assert ours.keys() == stock.keys()
    assert ours["image"].dtype == stock["image"].dtype
    np.testing.assert_array_equal(ours["image"], stock["image"])
    assert (ours["direction"], ours["mission"]) == (stock["direction"], stock["mission"])


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        (DOOR_KEY, {}),
        (DOOR_KEY, {"agent_view_size": 9}),
        ("MiniGrid-MemoryS7-v0", {"agent_view_size": 3}),
        ("MiniGrid-GoToDoor-5x5-v0", {}),
        ("MiniGrid-Fetch-5x5-N2-v0", {"agent_view_size": 5}),
        ("MiniGrid-Dynamic-Obstacles-6x6-v0", {}),
        ("MiniGrid-LavaCrossingS9N2-v0", {}),
        ("MiniGrid-KeyCorridorS3R2-v0", {}),
        ("MiniGrid-RedBlueDoors-6x6-v0", {}),
        ("BabyAI-PutNextS5N2Carrying-v1", {}),
        ("BabyAI-BossLevel-v0", {}),
        ("BabyAI-GoToObjCustom-v0", {}),
    ],
)
def test_a_random_walk_is_the_same_as_in_stock_minigrid(env_id, arguments):
    ours, stock = make_env(env_id, arguments), gymnasium.make(env_id, **arguments)
    assert "gen_obs" in vars(ours.unwrapped)
    assert_same(ours.reset(seed=1)[0], stock.reset(seed=1)[0])
    for action in np.random.default_rng(0).choice([0, 1, 2, 2, 2, 3, 3, 4, 5, 5, 6], 300):
        mine, theirs = ours.step(action), stock.step(action)
        assert_same(mine[0], theirs[0])
        assert mine[1:4] == theirs[1:4]
        if any(mine[2:4]):
            assert_same(ours.reset()[0], stock.reset()[0])


@pytest.mark.parametrize("size", [3, 7, 11])
def test_the_view_is_the_same_among_scattered_walls_and_doors(size):
    env, random = EmptyEnv(size=9, agent_view_size=size), np.random.default_rng(size)
    env.reset(seed=0)
    env.see_through_walls = False
    assert speed_up_view(env)
    things = [None] * 5 + [Wall(), Wall("red"), Lava(), Key(), Door("red"), Door("blue", is_open=True)]
    for trial in range(200):
        env.grid.grid = [things[n] for n in random.integers(len(things), size=81)]
        env.agent_pos, env.agent_dir = random.integers(9, size=2), trial % 4
        env.carrying = Key("green") if trial % 3 else None
        assert_same(env.gen_obs(), EmptyEnv.gen_obs(env))


@pytest.mark.parametrize("method", ["gen_obs", "gen_obs_grid", "get_view_exts"])
def test_an_environment_with_its_own_view_is_left_alone(method):
    env = type("Own", (EmptyEnv,), {method: lambda self: "own"})()
    assert not speed_up_view(env)
    assert "gen_obs" not in vars(env)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_looks_at_its_own_world(duplicate):
    env, stock = make_env(DOOR_KEY, {}), gymnasium.make(DOOR_KEY)
    env.reset(seed=0)
    stock.reset(seed=0)
    assert_same(duplicate(env).step(LEFT)[0], stock.step(LEFT)[0])


@pytest.mark.parametrize(
    ("env_id", "actions", "success"),
    [
        ("MiniGrid-Empty-5x5-v0", [FORWARD, FORWARD, RIGHT, FORWARD, FORWARD], True),
        ("MiniGrid-Empty-5x5-v0", [LEFT] * 100, False),
        ("MiniGrid-GoToDoor-5x5-v0", [5], False),
    ],
)
def test_only_the_last_step_reports_success(env_id, actions, success):
    env = make_env(env_id, {})
    env.reset(seed=0)
    *earlier, last = [env.step(action)[4] for action in actions]
    assert not any(earlier)
    assert last["success"] is success


def test_other_environments_keep_only_their_time_limit():
    env = make_env("gymnasium.envs:CartPole-v1", {"max_episode_steps": 1})
    assert not speed_up_view(env)
    assert env.env.env is env.unwrapped  # under the time limit and the check of what it returns
    env.reset(seed=0)
    assert env.step(0)[3:] == (True, {})


def test_the_render_mode_is_passed_on():
    env = make_env(DOOR_KEY, {"tile_size": 4}, "rgb_array")
    env.reset(seed=0)
    assert env.render().shape == (20, 20, 3)


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("minigrid-doorkey-5x5-v0", {}, f"mean {DOOR_KEY}"),
        ("MiniGrid-DoorKey-5x5", {}, f"mean {DOOR_KEY}"),
        ("DoorKey-5x5", {}, f"mean {DOOR_KEY}"),
        ("MiniGrid-DorKey-5x5-v0", {}, f"mean {DOOR_KEY}"),
        ("???", {}, "lists the registered ids"),
        ("no_such_module:World-v0", {}, "Cannot import 'no_such_module'"),
        ("Pendulum-v1", {}, "need discrete actions"),
        (DOOR_KEY, {"sise": 6}, "unexpected keyword argument 'sise'.*It takes: .*agent_view_size.* size"),
        (DOOR_KEY, {"agent_view_size": 4}, "agent_view_size % 2 == 1"),
        (DOOR_KEY, {"size": 3}, "arguments {'size': 3}"),
        ("MiniGrid-MemoryCueS7-v0", {"agent_view_size": 7}, "must be 3"),
        ("BabyAI-GoToObjCustom-v0", {"color": "pink"}, "color must be one of red"),
        ("BabyAI-GoToObjCustom-v0", {"distractors": 5}, "at most 4"),
        ("BabyAI-GoToObjCustom-v0", {"room_size": 3}, "from 4 to 32"),
        (DOOR_KEY, {"size": 101}, "size must be a number from 3 to 100"),
        (DOOR_KEY, {"agent_view_size": 33}, "from 3 to 31"),
        ("BabyAI-GoToLocal-v0", {"num_dists": 60}, "too small or full"),
        ("BabyAI-MixedTrainLocal-v0", {"room_size": 6}, "from 7 to 32"),
        ("FrozenLake-v1", {"render_mode": 5}, "Change or remove them"),
        ("Letter-5x5-v0", {"sise": 4}, "It takes: centred, fixed, formula, max_steps, progression,"),
        ("Letter-5x5-v0", {"formula": "a &"}, r"\^$"),
    ],
)
def test_mistakes_are_explained(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        make_env(env_id, arguments)


def test_a_users_own_level_is_tried_out_but_not_limited(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("MiniGrid-Own-v0", lambda size: DoorKeyEnv(size=size))
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert make_env(spec.id, {"size": 101}).unwrapped.width == 101
    with pytest.raises(ValueError, match="low >= high"):
        make_env(spec.id, {"size": 3})


def run_python(code, given=b""):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYGAME")}
    done = subprocess.run([sys.executable, "-c", code], input=given, capture_output=True, env=variables)
    return (done.stdout + done.stderr).decode()


def test_a_fresh_process_makes_pickled_environments_in_silence():
    ids = ["BabyAI-GoToLocal-v0", "MiniGrid-MultiRoom-N4-S5-v0", "MiniGrid-MemoryCueS7-v0", "Letter-7x7-v3"]
    code = """
import pickle, sys
for make in pickle.load(sys.stdin.buffer):
    env = make()
    for seed in range(60):
        env.reset(seed=seed)
print("made")
"""
    assert run_python(code, pickle.dumps([partial(make_env, env_id, {}) for env_id in ids])) == "made\n"


def test_without_extras_only_the_worlds_that_need_one_are_refused():
    code = f"""
import sys
sys.modules["minigrid"] = sys.modules["pygame"] = None
from scenarios import iterated
from scenarios.babyai_text import make_babyai_text
from scenarios.core.extras import MissingExtra
from scenarios.grid import make_env
from scenarios.social import make_social_env
from scenarios.text_gym import make_text_env

make_text_env("CartPole-v1").reset()
for env in (
    iterated.parallel_env(render_mode="rgb_array"),
    make_env("Letter-5x5-v0", render_mode="rgb_array"),
    make_social_env("SocialAI-FullParamEnv-v1", {{}}, "rgb_array"),
):
    env.reset()
    env.render()
for make in (
    lambda: make_env("{DOOR_KEY}"),
    lambda: make_env("LTL-TwoRooms-v0", {{"max_steps": 5}}),
    lambda: make_babyai_text("BabyAI-GoToLocal-v0"),
):
    try:
        make()
    except MissingExtra as error:
        print(error)
"""
    assert run_python(code).splitlines() == [
        f'This needs minigrid. Run: pip install "glossogeny[{extra}]"' for extra in ("grid", "grid", "llm")
    ]
