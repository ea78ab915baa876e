import pickle
import subprocess
import sys
from importlib.util import find_spec

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from scenarios.ltl import ENV_IDS, FORMULA_LENGTH, FormulaError, parse

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")

ROOMS, BOOTCAMP = "LTL-TwoRooms-v0", "LTL-Bootcamp-v0"
UP, DOWN, LEFT, RIGHT = range(4)
A, B, C, D = range(4)  # the bootcamp's actions
TURN_LEFT, TURN_RIGHT, FORWARD, TOGGLE = 0, 1, 2, 5


def started(env_id, seed=0, **settings):
    if env_id == ROOMS and not find_spec("minigrid"):
        pytest.skip("needs MiniGrid")
    env = gymnasium.make(env_id, **settings).unwrapped
    return env, env.reset(seed=seed)[0]


def play(env, *actions):
    return [env.step(action) for action in actions][-1]


def padded(text):
    return list(parse(text).tokens.ljust(FORMULA_LENGTH, b"\0"))


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_gymnasium_accepts(env_id):
    check_env(started(env_id)[0])


@pytest.mark.parametrize("env_id", ["Letter-7x7-v2", ROOMS, BOOTCAMP])
def test_a_seed_fixes_the_episodes_and_a_copy_continues_them(env_id):
    def history(env):
        steps = []
        for action in np.random.default_rng(0).integers(3, size=60):
            steps.append(env.step(action))
            if steps[-1][4]:
                steps.append(env.reset())
        return steps

    first, second, other = (started(env_id, seed, max_steps=10)[0] for seed in (1, 1, 2))
    expected = history(first)
    assert data_equivalence(history(pickle.loads(pickle.dumps(second))), expected)
    assert not data_equivalence(history(other), expected)


def test_importing_registers_the_worlds_without_minigrid():
    code = "import sys, gymnasium, scenarios.ltl; gymnasium.make('Letter-7x7-v0')"
    code += "; print('minigrid' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (result.stdout.strip(), result.stderr) == ("False", "")


@pytest.mark.parametrize("env_id", [name for name in ENV_IDS if name.startswith("Letter")])
def test_letter_worlds_are_as_named(env_id):
    size, version = int(env_id[7]), int(env_id[-1])
    env, first = started(env_id, formula="G F a")
    image, middle = first["image"], size // 2 if version >= 2 else 0
    counts = {4: [2, 2, 1, 2, 2], 5: [2] * 5, 7: [2] * 12}[size]
    assert image.sum(axis=(0, 1)).tolist() == [*counts, 1]
    assert image[middle, middle].tolist() == [0] * len(counts) + [1]
    assert np.array_equal(env.reset(seed=1)[0]["image"], image) == (version % 2 == 1)

    limit = 20 if version >= 4 else {4: 100, 5: 50, 7: 75}[size]
    outcomes = [env.step(UP)[1:] for _ in range(limit)]
    assert outcomes == [(0, False, False, {})] * (limit - 1) + [(0, False, True, {"success": False})]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(UP)


@pytest.mark.parametrize("env_id", [f"Letter-{n}x{n}-v{version}" for n in (4, 5, 7) for version in (0, 1)])
def test_every_cell_can_be_reached_without_crossing_a_letter(env_id):
    env = started(env_id)[0]
    for _ in range(10):
        image = env.reset()[0]["image"].astype(bool)
        reached, empty = image[..., -1], ~image[..., :-1].any(axis=-1)
        for _ in range(empty.sum()):
            reached |= np.any([np.roll(reached & empty, by, axis) for by in (1, -1) for axis in (0, 1)], 0)
        assert reached.all()


def test_moves_wrap_and_the_centred_view_follows():
    plain, centred = (started(f"Letter-7x7-v{version}", formula="G F a")[0] for version in (1, 3))
    for action, (row, column) in [
        (UP, (6, 0)),
        (LEFT, (6, 6)),
        (DOWN, (0, 6)),
        (RIGHT, (0, 0)),
        (RIGHT, (0, 1)),
    ]:
        image = plain.step(action)[0]["image"]
        assert np.argwhere(image[..., -1]).tolist() == [[row, column]]
        assert np.array_equal(centred.step(action)[0]["image"], np.roll(image, (3 - row, 3 - column), (0, 1)))


def test_the_letter_underfoot_decides_the_reward():
    # The fixed map's top row is ". . i h".
    env = started("Letter-7x7-v3", formula="F(i & F h)")[0]
    assert play(env, RIGHT, RIGHT)[1:] == (0, False, False, {})
    assert env.caption == "F h"
    assert env.step(RIGHT)[1:] == (1, True, False, {"success": True})
    env.reset(options={"formula": "!i U h"})
    assert play(env, RIGHT, RIGHT)[1:] == (-1, True, False, {"success": False})
    env.reset()
    assert env.caption == "F(i & F h)"


def test_success_at_the_last_step_is_not_a_time_out():
    env = started(BOOTCAMP, formula="F a", max_steps=2)[0]
    assert play(env, B, A)[1:] == (1, True, False, {"success": True})


def test_sequences_shorten_the_time_limit():
    assert started("Letter-7x7-v3", sampler="Sequence_2_4")[0].max_steps == 25
    assert started("Letter-7x7-v3", sampler="Sequence_2_4", formula="F a")[0].max_steps == 75


def test_what_each_mode_shows():
    task = "!c U a & F(b & F d)"
    seen = {}
    for mode in "full", "none", "partial":
        env, first = started(BOOTCAMP, letters=5, formula=task, progression=mode)
        (key,) = first
        seen[mode] = key, first[key].tolist(), play(env, B, A)[0][key].tolist()
        assert env.step(D)[1] == 1
    assert seen == {
        "full": ("formula", padded(task), padded("F d")),
        "none": ("formula", padded(task), padded(task)),
        "partial": ("progress", [1, 1, -1, 0, 0], [0, 0, 0, 1, 0]),
    }
    env, first = started("Letter-7x7-v3", formula="F i", progression="hidden")
    assert list(first) == list(env.observation_space) == ["image"]
    assert play(env, RIGHT, RIGHT)[1] == 1


def test_a_formula_that_outgrows_the_observation_is_an_error():
    pairs = zip("bcdefghijklm", "nopqrstuvwxy", strict=True)
    task = "G(a -> " + " & ".join(f"XXXXXX({one} U XXXX{other})" for one, other in pairs) + ")"
    env = started(BOOTCAMP, letters=26, formula=task)[0]
    with pytest.raises(FormulaError, match=r"At step 1, .* too long"):
        env.step(A)


@pytest.mark.parametrize(
    ("env_id", "settings", "advice"),
    [
        ("Letter-5x5-v0", {"formula": "F f"}, "no letter 'f'"),
        ("Letter-5x5-v0", {"sampler": "Until_1_3_1_2"}, "such as 'Until_1_2_1_1'"),
        ("Letter-5x5-v0", {"progression": "myopic"}, "full, partial, none, hidden"),
        ("Letter-5x5-v0", {"max_steps": 0}, "from 1 to 1000000"),
        (BOOTCAMP, {"progression": "hidden"}, "nothing to observe"),
        (BOOTCAMP, {"letters": 27}, "from 2 to 26"),
        (ROOMS, {"task": False, "formula": "F a"}, "removes the task"),
        (ROOMS, {"task": False, "progression": "full"}, "removes the task"),
    ],
)
def test_bad_settings_are_refused(env_id, settings, advice):
    with pytest.raises(ValueError, match=advice):
        started(env_id, **settings)


@pytest.mark.parametrize("action", [-1, 4])
def test_bad_actions_are_refused(action):
    with pytest.raises(ValueError, match="Discrete"):
        started("Letter-4x4-v1")[0].step(action)


def enter_top_room(env):
    env.rooms.agent_pos, env.rooms.agent_dir = (3, 2), 0
    play(env, FORWARD, FORWARD)


def test_the_door_locks_behind_the_agent():
    env = started(ROOMS)[0]
    enter_top_room(env)
    play(env, TURN_LEFT, TURN_LEFT, TOGGLE, FORWARD)
    assert tuple(env.rooms.agent_pos) == (5, 2)


def test_one_room_suits_half_the_tasks():
    env, outcomes = started(ROOMS)[0], set()
    for _ in range(24):
        env.reset()
        task, colour = env.caption, env.rooms.grid.get(7, 1).color
        enter_top_room(env)
        outcomes.add((task, colour, play(env, TURN_LEFT, FORWARD, TURN_RIGHT, FORWARD, FORWARD)[1]))
    assert outcomes == {
        ("F(a & F b)", "green", 1),
        ("F(a & F b)", "red", 0),
        ("F(a & F c)", "green", 0),
        ("F(a & F c)", "red", 1),
    }


def test_without_a_task_the_rooms_pay_as_minigrid_does():
    env, first = started(ROOMS, task=False)
    assert list(first) == ["image"]
    enter_top_room(env)
    assert play(env, TURN_LEFT, FORWARD)[1:] == (
        pytest.approx(1 - 0.9 * 4 / 1000),
        True,
        False,
        {"success": True},
    )


def test_frames_keep_their_size_and_show_the_agent_and_the_task():
    env = started("Letter-7x7-v3", formula="F(i & F h)", render_mode="rgb_array")[0]
    frames = [env.render()]
    for _ in range(2):
        env.step(RIGHT)
        frames.append(env.render())
    side = frames[0].shape[1]
    changes = np.diff(frames, axis=0)
    assert changes[0, :side].any()
    assert [change[side:].any() for change in changes] == [False, True]
