import json
import zlib

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from minigrid.envs.babyai.core.verifier import AfterInstr, AndInstr, ObjDesc, PutNextInstr

from scenarios.core.errors import WorldError
from scenarios.grid import MISSION_LENGTH, WORDS, Rows, make_env
from scenarios.grid.missions import VOCABULARY, word_ids

ONE_HOT = spaces.Box(0, 1, (2, 3, 4), np.uint8)
FORMULA = spaces.Box(0, 255, (5,), np.uint8)
PROGRESS = spaces.Box(-1, 1, (2,))
SPACES = [
    (ONE_HOT, {"image": (2, 3, 4)}, 2),
    (spaces.Box(-np.inf, np.inf, (2, 2, 1)), {"image": (2, 2, 1)}, 0),
    (spaces.Box(-np.inf, np.inf, (2, 3)), {"vector": (6,)}, 0),
    (spaces.Discrete(5, start=2), {"vector": (5,)}, 0),
    (spaces.Tuple([spaces.Discrete(3), PROGRESS, spaces.MultiDiscrete([2, 2])]), {"vector": (9,)}, 0),
    (spaces.Dict(progress=PROGRESS, formula=FORMULA), {"formula": (5,), "progress": (2,)}, 0),
    (
        spaces.Dict(z=spaces.Discrete(3), a=PROGRESS, direction=spaces.Discrete(4), image=ONE_HOT),
        {"image": (2, 3, 4), "vector": (5,)},
        2,
    ),
]


def stored(rows):
    return Rows.described(json.loads(json.dumps(rows.describe(), sort_keys=True, allow_nan=False)))


@pytest.mark.parametrize(("space", "layout", "image_values"), SPACES)
def test_rows_have_their_layout_and_survive_json(space, layout, image_values):
    rows = Rows(space, False)
    space.seed(0)
    for each in (rows, stored(rows)):
        assert list(each.layout.items()) == list(layout.items())
        assert each.image_values == image_values
        assert each.describe() == rows.describe()
        for observation in (space.sample() for _ in range(5)):
            assert each(observation).shape == (sum(map(np.prod, rows.layout.values())),)
            np.testing.assert_array_equal(each(observation), rows(observation))


def test_parts_come_in_order_with_their_values():
    image = spaces.Box(0, 9, (1, 2, 1), np.uint8)
    space = spaces.Dict(a=spaces.Discrete(2), progress=PROGRESS, formula=FORMULA, image=image)
    observation = {"a": 1, "progress": [-1, 0.5], "formula": [1, 2, 3, 4, 5], "image": [[[8], [9]]]}
    assert Rows(space, False)(observation).tolist() == [8, 9, 1, 2, 3, 4, 5, -1, 0.5, 0, 1]


def test_a_minigrid_row_is_its_image_and_its_mission():
    env = make_env("MiniGrid-GoToDoor-5x5-v0", {})
    rows, raw = Rows(env.observation_space, text=True), env.reset(seed=0)[0]
    row = rows(raw)
    assert rows.layout == {"image": (7, 7, 3), "mission": (MISSION_LENGTH,)}
    assert rows.image_values == 256
    np.testing.assert_array_equal(row[:147].reshape(7, 7, 3), raw["image"])
    assert [VOCABULARY[int(n) - 1] for n in row[147:152]] == raw["mission"].split()
    assert not row[152:].any()
    np.testing.assert_array_equal(stored(rows)(raw), row)
    assert Rows(env.observation_space, text=False).layout == {"image": (7, 7, 3)}


def test_word_ids_never_change():
    assert (WORDS, zlib.crc32(" ".join(VOCABULARY).encode())) == (119, 209327743)
    assert word_ids("Go to the RED ball, then zebra!")[:8].tolist() == [22, 41, 48, 1, 7, 53, 109, 0]


def test_unknown_words_share_the_spare_ids():
    ids = {
        word_ids(a + b + "q")[0] for a in "abcdefghijklmnopqrstuvwxyz" for b in "abcdefghijklmnopqrstuvwxyz"
    }
    assert ids == set(range(len(VOCABULARY) + 1, WORDS))


def test_the_vocabulary_covers_the_missions():
    families = ["Fetch-5x5-N2", "LockedRoom", "PutNear-6x6-N2", "LavaGapS5", "SimpleCrossingS9N1", "MemoryS7"]
    families += ["MultiRoom-N2-S4", "DoorKey-5x5", "FourRooms"]
    for env_id in [*(f"MiniGrid-{family}-v0" for family in families), "BabyAI-MiniBossLevel-v0"]:
        env = make_env(env_id, {})
        for seed in range(20):
            mission = env.reset(seed=seed)[0]["mission"]
            assert word_ids(mission).max() <= len(VOCABULARY), mission


def test_the_longest_babyai_mission_just_fits():
    thing = ObjDesc("ball", "red", "front")
    thing.obj_set, thing.find_matching_objs = ["one"], lambda env: None
    both = AndInstr(PutNextInstr(thing, thing), PutNextInstr(thing, thing))
    longest = AfterInstr(both, both).surface(None)
    assert word_ids(longest).all()
    with pytest.raises(WorldError, match="at most 72 words, but this one has 73"):
        word_ids(longest + " again")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Rows(gymnasium.make("CartPole-v1").observation_space, text=True), "Text needs a mission"),
        (lambda: Rows(spaces.Text(5), False), "Cannot turn observations"),
        (lambda: Rows(spaces.Dict(mission=spaces.Text(5)), False), "nothing to act on"),
        (lambda: Rows(ONE_HOT, False)(np.zeros((4, 3, 2))), r"shape \(2, 3, 4\), not \(4, 3, 2\)"),
        (lambda: Rows(spaces.Dict(image=ONE_HOT), False)(({}, {})), "Cannot read the image from this tuple"),
        (lambda: Rows.described({}), "not a description"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
