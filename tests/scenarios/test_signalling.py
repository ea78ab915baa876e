"""The signalling game's rules, and its pools of kinds."""

from collections import Counter

import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from supersuit import concat_vec_envs_v1, pettingzoo_env_to_vec_env_v1

from scenarios import signalling
from scenarios.adapter.world import action_spaces
from scenarios.batched.pools import Listed, Pool, Shuffled
from scenarios.batched.referents import Referents
from scenarios.batched.scenes import Scenes
from scenarios.core.errors import WorldError
from scenarios.signalling.game import Game
from scenarios.talk import read_talk

VECTORS = np.random.default_rng(0).normal(size=(12, 5))
GAMES = [
    {},
    {"attributes": (3, 4), "task": "discriminate", "hard_distractors": True, "power_law": 1},
    {"variable_length": True, "speech_cost": 0.1, "channel_noise": 0.2, "vocabulary": 3},
    {"referents": Referents({}, np.zeros((12, 0), int), VECTORS)},
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("settings", GAMES, ids=range(len(GAMES)))
def test_it_passes_pettingzoos_tests_declares_its_talk_and_vectorises(settings):
    parallel_api_test(env := signalling.parallel_env(**settings), 30)
    api_test(signalling.env(**settings), 30)
    parallel_seed_test(lambda: signalling.parallel_env(**settings), 30)
    assert read_talk(env.metadata["talk"], action_spaces(env)).steps == env.game.length

    envs = concat_vec_envs_v1(pettingzoo_env_to_vec_env_v1(env), 3)
    envs.reset(seed=0)
    ends = [envs.step(np.zeros((6, *envs.action_space.shape), int))[2] for _ in range(env.game.length + 1)]
    assert not np.any(ends[:-1]) and ends[-1].all()


def play(env, word, answer=None, seed=0):
    """The receiver's last view of the message, and the reward and success. It answers rightly by default."""
    seen, infos = env.reset(seed)
    meaning, idle = infos["sender"]["meaning"], [0] * (1 + len(env.game.answers))
    for symbol in word:
        seen = env.step({"sender": [symbol, *idle[1:]], "receiver": idle})[0]
    _, rewards, _, _, infos = env.step({"sender": idle, "receiver": [0, *(answer or (lambda x: x))(meaning)]})
    assert not env.agents and rewards["sender"] == rewards["receiver"]
    return seen["receiver"], rewards["sender"], infos["receiver"]["success"]


def test_the_reward_is_the_share_right_and_success_needs_all():
    env = signalling.parallel_env(attributes=(3, 3, 3, 3), message_length=1)
    assert play(env, [5])[1:] == (1, True)
    assert play(env, [5], lambda meaning: [(meaning[0] + 1) % 3, *meaning[1:]])[1:] == (0.75, False)


def test_what_follows_the_end_symbol_is_not_heard_or_charged():
    env = signalling.parallel_env(message_length=4, variable_length=True, speech_cost=0.1)
    (heard, reward, _), (with_junk, same, _) = play(env, [7, 0, 0, 0]), play(env, [7, 0, 3, 9])
    assert (heard == with_junk).all() and reward == same == pytest.approx(0.9)
    assert [play(env, word)[1] for word in ([0, 1, 1, 1], [1, 1, 1, 1])] == pytest.approx([1, 0.6])
    fixed = signalling.parallel_env(message_length=4)
    assert (play(fixed, [7, 0, 0, 0])[0] != play(fixed, [7, 0, 3, 9])[0]).any()


def test_the_receiver_sees_nothing_of_the_target_but_the_message():
    env = signalling.parallel_env()
    assert len({play(env, [1, 2], seed=seed)[0].tobytes() for seed in range(10)}) == 1


def test_noise_replaces_its_share_of_symbols_and_keeps_the_length():
    env = signalling.parallel_env(vocabulary=5, message_length=4, variable_length=True, channel_noise=0.4)
    seen = np.array([play(env, [1, 1, 0, 3], seed=seed)[0][10:30].reshape(4, 5) for seed in range(1500)])
    heard = np.where(seen.any(2), seen.argmax(2), -1)
    assert (heard[:, 2:] == [0, -1]).all() and (heard[:, :2] > 0).all()
    assert (heard[:, :2] != 1).mean() == pytest.approx(0.4 * 3 / 4, abs=0.02)


@pytest.mark.parametrize("hard", [False, True])
def test_candidates_differ_hold_the_target_anywhere_and_keep_to_the_pool(hard):
    game = Game(attributes=(4, 5, 3), candidates=4, hard_distractors=hard)
    allowed = [kind for kind in range(60) if kind % 7]
    scenes = Scenes(game, 0, 3000, Listed(allowed))
    assert set(scenes.candidates.ravel()) == set(allowed)
    assert all(len(set(row)) == 4 for row in scenes.candidates.tolist())
    assert (np.take_along_axis(scenes.candidates, scenes.right_answers, 1)[:, 0] == scenes.targets).all()
    assert np.bincount(scenes.right_answers[:, 0]) / 3000 == pytest.approx([0.25] * 4, abs=0.03)
    differences = (game.kinds.values[scenes.candidates] != game.kinds.values[scenes.targets, None]).sum(2)
    assert (differences.max() == 1) == hard


def test_hard_distractors_of_a_vector_are_its_nearest():
    referents = Referents({}, np.zeros((6, 0), int), np.array([[0.0], [1], [3], [20], [21], [23]]))
    scenes = Scenes(Game(referents=referents, candidates=3, hard_distractors=True), 0, 50, Pool(6))
    assert {tuple(sorted(row)) for row in scenes.candidates.tolist()} == {(0, 1, 2), (3, 4, 5)}


@pytest.mark.parametrize("pool", [Listed([0, 2, 3, 50]), Shuffled(400_000, 1, range(300_000))], ids=type)
def test_a_power_law_weighs_a_kind_by_its_rank(pool):
    counts = Counter(pool.draw(np.random.default_rng(0), 20_000, 1.5, 400_000).tolist())
    weights = (np.sort(pool.listed) + 1.0) ** -1.5
    for kind, weight in zip(np.sort(pool.listed)[:4], weights, strict=False):
        assert counts[kind] / 20_000 == pytest.approx(weight / weights.sum(), abs=0.015)
    assert pool.holds(np.array(list(counts))).all()


def test_a_shuffled_stretch_its_rest_and_those_left_out_part_the_kinds():
    out = [0, 17, 500, 1002]
    first = Shuffled(1003, 5, range(600), out)
    assert sorted([*first, *first.rest(), *out]) == list(range(1003))
    assert np.flatnonzero(first.holds(np.arange(1003))).tolist() == sorted(first)
    assert 300 < len(set(first) & set(Shuffled(1003, 6, range(600), out))) < 420
    # Stored runs draw their splits again, so the shuffle must never change.
    assert list(Shuffled(10**15, 5, range(2))) == [380696730443925, 788700639434268]


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 1e4), (1e30, -1e31), (1e-200, 0)])
def test_vectors_are_the_same_at_any_scale_and_offset(scale, offset):
    plain, moved = (
        Referents({}, np.zeros((12, 0), int), np.c_[each, np.ones(12)])
        for each in (VECTORS, VECTORS * scale + offset)
    )
    assert np.allclose(plain.features, moved.features, atol=1e-4) and not plain.features[:, -2].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"speech_cost": 0.1}, "fixed length"),
        ({"task": "reconstruct", "candidates": 3}, "need the task discriminate"),
        ({"candidates": 26}, "from 2 to 25"),
        ({"channel_noise": 2}, "channel_noise"),
        ({"attributes": [1000] * 6}, "Use fewer"),
        ({**GAMES[3], "task": "reconstruct"}, "no labels"),
    ],
)
def test_rules_that_cannot_be_played_are_refused(settings, message):
    with pytest.raises(WorldError, match=message):
        signalling.parallel_env(**settings)
