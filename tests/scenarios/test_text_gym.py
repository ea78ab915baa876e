import math
import re

import gymnasium
import pytest

from learners.core.words import word_ids
from scenarios.text_gym import make_text_env
from scenarios.text_gym.env import TRANSLATORS
from scenarios.text_gym.translator import RawState

IDS = [
    *("CartPole-v1", "Acrobot-v1", "MountainCar-v0", "LunarLander-v3"),
    *("Blackjack-v1", "CliffWalking-v1", "FrozenLake-v1", "Taxi-v4"),
]


def made(env_id, **arguments):
    if "Lunar" in env_id:
        pytest.importorskip("Box2D")
    return make_text_env(env_id, **arguments)


def told(env_id, observation):
    return TRANSLATORS[env_id.split("-")[0]](gymnasium.make(env_id)).state(observation)


@pytest.mark.parametrize("env_id", IDS)
def test_every_task_is_told_in_words_that_have_their_own_ids(env_id):
    env = made(env_id, max_steps=30)
    text, info = env.reset(seed=0)
    assert f"{env.action_space.n} (" in info["description"] and "0 (" not in info["description"]
    env.action_space.seed(0)
    texts, ended = [text], False
    while not ended:
        action = env.action_space.sample()
        text, _, terminated, truncated, info = env.step(action)
        assert info["transition"].startswith(f"{texts[-1]} You take action {action + 1} (")
        assert text in env.observation_space and info["transition"].endswith(text)
        texts.append(text)
        ended = terminated or truncated
    words = set(re.findall("[a-z]+", " ".join(texts).lower()))
    assert len({word_ids(word)[0] for word in words}) == len(words)


def test_mirrored_and_opposite_states_read_differently():
    assert told("CartPole-v1", [0, 1, 0.1, 1]) != told("CartPole-v1", [0, 1, -0.1, 1])
    assert f"{math.pi:.2f} radians, turning" in told("Acrobot-v1", [-1, 0, 1, 0, 0, 0])


def test_states_are_decoded_as_the_tasks_encode_them():
    taxi = gymnasium.make("Taxi-v4").unwrapped
    assert told("Taxi-v4", taxi.encode(3, 1, 4, 2)) == (
        "The taxi is in row 3 and column 1. The passenger is in the taxi. The destination is at Yellow."
    )
    lake = make_text_env("FrozenLake-v1", map_name="8x8", is_slippery=False, reveal=True)
    assert "goal is at (7, 7)" in lake.reset(seed=0)[1]["description"]
    assert "(3, 3)" not in make_text_env("FrozenLake-v1").reset(seed=0)[1]["description"]
    assert lake.step(1)[0] == "You are in row 1 and column 0."
    assert "You aim at row 1 and column 1." in lake.step(2)[4]["transition"]


def test_the_cut_is_a_truncation_and_the_tasks_info_is_kept():
    env = make_text_env("CliffWalking-v1", max_steps=2)
    env.reset(seed=0)
    assert "You fall off the cliff." in env.step(1)[4]["transition"]
    _, _, terminated, truncated, info = env.step(0)
    assert (terminated, truncated, info["prob"]) == (False, True, 1.0)


def test_raw_states():
    assert make_text_env("CliffWalking-v1", RawState).reset(seed=0)[0] == "36"
    assert re.fullmatch(r"\d+ \d+ [01]", make_text_env("Blackjack-v1", RawState).reset(seed=0)[0])
    assert len(make_text_env("MiniGrid-Empty-5x5-v0", RawState).reset(seed=0)[0].split()) == 7 * 7 * 3 + 1


def test_there_is_one_way_to_set_the_time_limit():
    with pytest.raises(ValueError, match="Set max_steps"):
        make_text_env("CartPole-v1", max_episode_steps=5)


@pytest.mark.parametrize("env_id", ["CartPole-v1", "LunarLander-v3", "Taxi-v4"])
def test_futures_start_from_the_present_and_leave_it_alone(env_id):
    env, plain = made(env_id, future_horizon=3), made(env_id)
    for each in env, plain:
        each.reset(seed=1)
        each.reset()  # an episode with no seed of its own
    for action in 1, 0:
        text, *_, info = env.step(action)
        assert text == plain.step(action)[0]
    futures = info["future_summary"]
    assert len(futures) == env.action_space.n + 2
    assert all(len(f["transitions"]) == 3 and f["transitions"][0].startswith(text) for f in futures)
    assert futures[0]["return"] == pytest.approx(sum(plain.step(0)[1] for _ in range(3)))


@pytest.mark.parametrize(
    ("env_id", "message"),
    [
        ("MountainCarContinuous-v0", "need discrete actions"),
        ("Letter-5x5-v0", "has no translator"),
        ("CliffWalking-v0", "Did you mean CliffWalking-v1"),
    ],
)
def test_mistakes_are_explained(env_id, message):
    with pytest.raises(ValueError, match=message):
        make_text_env(env_id)


def test_word_ids_never_change_and_digits_tell_their_place_and_sign():
    assert word_ids("12 -0.5") == [101, 82, 90, 75]
    assert word_ids("Left, LEFT à") == [1384, 1384, 666]
