"""Every argument of every world refuses, by name, a value of the wrong type or size."""

from dataclasses import fields

import gymnasium
import numpy as np
import pytest

from scenarios import iterated
from scenarios.babyai_text import make_babyai_text
from scenarios.grid import make_env
from scenarios.referential import Game
from scenarios.social import make_social_env
from scenarios.social.room import Rules
from scenarios.text_gym import make_text_env

NEVER_VALID = [10**7, -1, float("nan"), float("inf"), "a", [-1], [[1]], [], {"a": 1}]
LEVEL = "max_steps agent_view_size tile_size screen_size highlight agent_pov"


def by_id(env_id):
    return lambda **arguments: gymnasium.make(env_id, **arguments)


WORLDS = {
    "game": (iterated.parallel_env, " ".join(field.name for field in fields(Game))),
    "social": (
        lambda **arguments: make_social_env("SocialAI-FullParamEnv-v1", arguments),
        " ".join(field.name for field in fields(Rules)),
    ),
    "letters": (by_id("Letter-5x5-v5"), "size fixed centred time_limit max_steps progression sampler"),
    "bootcamp": (by_id("LTL-Bootcamp-v0"), "letters"),
    "two rooms": (by_id("LTL-TwoRooms-v0"), "task"),
    "memory": (by_id("MiniGrid-MemoryCueS7-v0"), f"size random_length {LEVEL}"),
    "go to": (
        by_id("BabyAI-GoToObjCustom-v0"),
        f"color kind room_size distractors random_distractors plain_ending {LEVEL}",
    ),
    "mixed": (by_id("BabyAI-MixedTrainLocal-v0"), f"tasks wordings held_out room_size {LEVEL}"),
    "minigrid's": (
        lambda **arguments: make_env("BabyAI-GoTo-v0", arguments),
        f"room_size num_rows num_cols num_dists {LEVEL}",
    ),
    "wording": (
        lambda **arguments: make_babyai_text("BabyAI-GoToLocal-v0", **arguments),
        "actions history language swap",
    ),
    "text": (
        lambda **arguments: make_text_env("CliffWalking-v1", **arguments),
        "max_steps future_horizon reveal",
    ),
}


@pytest.mark.parametrize("world", WORLDS)
def test_a_value_of_the_wrong_type_or_size_is_refused_by_name(world):
    make, names = WORLDS[world]
    for name in names.split():
        for value in NEVER_VALID:
            with pytest.raises(
                ValueError, match=rf"{name} must|(?i:{name}) \S+.* (are neither|Choose from|Valid names)"
            ):
                make(**{name: value})


@pytest.mark.parametrize(
    ("world", "name"),
    [
        ("game", "steps"),
        ("letters", "size"),
        ("go to", "max_steps"),
        ("wording", "history"),
        ("text", "max_steps"),
    ],
)
def test_a_count_is_neither_a_boolean_nor_a_float(world, name):
    for value in True, 4.0, 4.5:
        with pytest.raises(ValueError, match=f"{name} must"):
            WORLDS[world][0](**{name: value})


def test_numpy_numbers_are_accepted():
    for world, name in ("game", "steps"), ("social", "size"), ("wording", "history"), ("text", "max_steps"):
        WORLDS[world][0](**{name: np.int64(10)}).reset(seed=0)
    assert iterated.parallel_env(np.array([0, 2, 3])).game.landmark_kinds == [0, 2, 3]
