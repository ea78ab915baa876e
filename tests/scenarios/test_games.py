import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

from scenarios import complex_ref, full_ref, iterated
from scenarios.referential.scenes import draw_scenes
from scenarios.referential.scripted import scripted_returns
from scenarios.referential.worlds import Worlds

GAMES = [
    (iterated, {}),
    (full_ref, {}),
    (full_ref, {"agents": 3}),
    (full_ref, {"agents": 4}),
    (complex_ref, {}),
]
RIGHT = 2


def game_of(module=iterated, **settings):
    return module.parallel_env(**settings).game


def started(game, count=1, seed=0):
    worlds = Worlds(game, count)
    worlds.reset(seed)
    return worlds


def part(worlds, name):
    game = worlds.game
    return worlds.observe()[..., game.columns[name]].reshape(worlds.count, game.agents, *game.layout[name])


@pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo's advice against unbounded observations
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(("module", "settings"), GAMES)
def test_pettingzoo_conformance(module, settings, continuous):
    settings = {**settings, "continuous_actions": continuous, "channel_noise": 0.1}
    api_test(module.env(**settings), num_cycles=60)
    parallel_api_test(module.parallel_env(**settings), num_cycles=60)
    seed_test(lambda: module.env(**settings), num_cycles=30)
    parallel_seed_test(lambda: module.parallel_env(**settings), num_cycles=30)


@pytest.mark.parametrize(
    ("integration", "travelled"),
    [("position-first", [0, 0.05, 0.1375]), ("velocity-first", [0.05, 0.1375, 0.253125])],
)
def test_pushing_right_from_rest(integration, travelled):
    worlds = started(game_of(integration=integration))
    origin = worlds.position[0, 0]
    for speed, distance in zip([0.5, 0.875, 1.15625], travelled, strict=True):
        worlds.step(np.array([[RIGHT, 0]]))
        assert part(worlds, "velocity")[0, 0] == pytest.approx([speed, 0])
        assert worlds.position[0, 0] - origin == pytest.approx([distance, 0], abs=1e-6)


def test_reward_is_half_a_guides_own_and_half_shared():
    worlds = started(game_of())
    worlds.position = worlds.target_position + np.array([[[0.3, 0.4], [0.0, 2.0]]], np.float32)
    rewards = worlds.step(np.array([[5, 0]]))  # agent 0 speaks
    own = np.array([-2.0 - 0.01, -0.5])
    assert rewards[0] == pytest.approx(own / 2 + own.mean() / 2, abs=1e-6)


def test_dead_zone_depends_on_the_movers_own_target():
    worlds = started(game_of(), count=200)
    worlds.position = worlds.target_position + np.array([0.07, 0], np.float32)
    worlds.step(np.zeros((200, 2), int))
    mover_is_large = worlds.scenes.target_kinds[:, ::-1] % 2 == 1
    assert np.array_equal(worlds.earned == 0, mover_is_large)


def test_a_symbol_is_heard_for_one_step_and_only_within_the_window():
    worlds = started(game_of(vocabulary=3, speech_window=2))
    heard, paid = [part(worlds, "messages")[0, 1, 0].tolist()], []
    for symbol in (2, 0, 1):
        worlds.position = worlds.target_position
        worlds.step(np.array([[5 * symbol, 0]]))
        heard.append(part(worlds, "messages")[0, 1, 0].tolist())
        paid.append(-worlds.earned[0, 0])
    assert heard == [[0, 0, 0], [0, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert paid == pytest.approx([0.01, 0, 0])


def test_episode_length_is_a_setting():
    env = iterated.parallel_env(steps=4)
    env.reset(seed=0)
    flags = [env.step(dict.fromkeys(env.agents, 0))[3]["agent_0"] for _ in range(4)]
    assert flags == [False, False, False, True] and env.agents == []


def test_neither_a_slot_nor_an_agents_goal_gives_its_target_away():
    for game in game_of(), game_of(hard_distractors=True), game_of(target_ind=[4]):
        scenes = draw_scenes(game, 0, 6000, 0)
        mover, world = scenes.focal.argmax(1), np.arange(6000)
        target = scenes.targets[world, mover]
        own_slot, guides_slot = (
            (scenes.slots[world, s] == target[:, None]).argmax(1) for s in (mover, 1 - mover)
        )
        assert np.bincount(own_slot) / 6000 == pytest.approx([1 / 3] * 3, abs=0.02)
        assert (own_slot == guides_slot).mean() == pytest.approx(1 / 3, abs=0.02)
        assert (scenes.targets[world, 1 - mover] == target).mean() == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize(("module", "settings"), GAMES)
def test_an_observation_does_not_depend_on_the_agents_own_target(module, settings, monkeypatch):
    game = game_of(module, **settings)
    before = started(game, 50)
    targets = before.scenes.targets.copy()
    targets[:, 0] = (targets[:, 0] + 1) % game.landmarks
    monkeypatch.setattr(
        "scenarios.referential.worlds.draw_scenes", lambda *_: replace(before.scenes, targets=targets)
    )
    after = started(game, 50)
    assert np.array_equal(before.observe()[:, 0], after.observe()[:, 0])
    assert not np.array_equal(before.observe()[:, 1], after.observe()[:, 1])


def test_only_listed_kinds_appear_and_never_twice():
    kinds = draw_scenes(game_of(landmark_ind=[0, 2, 3, 5]), 0, 500, 0).landmark_kinds
    assert set(kinds.ravel()) == {0, 2, 3, 5}
    assert all(len(set(row)) == 3 for row in kinds)


def test_hard_distractors_differ_in_one_attribute_and_the_nearest_fill_in():
    def differences(game):
        scenes = draw_scenes(game, 0, 500, 0)
        values = game.kinds.values
        target = scenes.target_kinds[scenes.focal]
        return np.sort((values[scenes.landmark_kinds] != values[target, None]).sum(-1), axis=1)

    assert (differences(game_of(attributes=(5, 5), hard_distractors=True)) == [0, 1, 1]).all()
    mixed = differences(game_of(attributes=(5, 5), hard_distractors=True, hard_share=0.5))
    by_luck = 8 / 24 * 7 / 23  # that two random distractors are both hard
    assert (mixed[:, -1] == 1).mean() == pytest.approx(0.5 + 0.5 * by_luck, abs=0.06)
    sparse = game_of(attributes=(2, 2, 2), hard_distractors=True, landmark_ind=[0, 1, 3, 7], target_ind=[0])
    assert (differences(sparse) == [0, 1, 2]).all()


def test_guides_form_a_new_cycle_in_full_ref_and_a_fixed_ring_in_complex_ref():
    cycles = {tuple(row) for row in draw_scenes(game_of(full_ref, agents=4), 0, 300, 0).movers.tolist()}
    assert len(cycles) == 6
    assert all({0, c[0], c[c[0]], c[c[c[0]]]} == {0, 1, 2, 3} for c in cycles)
    assert (draw_scenes(game_of(complex_ref), 0, 50, 0).movers == [1, 2, 3, 0]).all()


@pytest.mark.parametrize(("distinct", "ambiguous"), [(True, 0), (False, 1 - 0.75**3)])
def test_share_of_ambiguous_targets_in_complex_ref(distinct, ambiguous):
    scenes = draw_scenes(game_of(complex_ref, distinct_kinds=distinct), 0, 4000, 0)
    twins = (scenes.landmark_kinds[:, None] == scenes.target_kinds[..., None]).sum(-1) > 1
    assert twins.mean() == pytest.approx(ambiguous, abs=0.02)


@pytest.mark.parametrize(("module", "settings"), GAMES)
def test_a_one_hot_continuous_action_is_its_discrete_twin(module, settings):
    game = game_of(module, **settings)
    discrete, continuous = started(game, 8), started(replace(game, continuous_actions=True), 8)
    for actions in np.random.default_rng(0).integers(5 * game.vocabulary, size=(10, 8, game.agents)):
        one_hot = np.concatenate([np.eye(5)[actions % 5], np.eye(game.vocabulary)[actions // 5]], -1)
        assert continuous.step(one_hot) == pytest.approx(discrete.step(actions), abs=1e-5)
        assert continuous.observe() == pytest.approx(discrete.observe(), abs=1e-5)


def test_channel_noise():
    worlds = started(game_of(vocabulary=4, channel_noise=0.4), 3000)
    worlds.step(np.full((3000, 2), 5))
    assert part(worlds, "messages").mean((0, 1, 2)) == pytest.approx([0.1, 0.7, 0.1, 0.1], abs=0.02)
    assert (worlds.said[..., 0] == 1).all()

    worlds = started(game_of(continuous_actions=True, channel_noise=0.2), 3000)
    worlds.step(np.full((3000, 2, 7), 0.5))
    heard = part(worlds, "messages")
    assert (heard.mean(), heard.std()) == pytest.approx((0.5, 0.2), abs=0.01)


@pytest.mark.parametrize("continuous", [False, True])
def test_the_rules_run_on_torch_tensors(continuous):
    game = game_of(full_ref, agents=3, channel_noise=0.3, speech_window=4, continuous_actions=continuous)
    on_numpy, on_torch = started(game, 5), Worlds(game, 5, torch)
    on_torch.reset(0)
    random = np.random.default_rng(0)
    for _ in range(game.steps):
        actions = random.random((5, 3, 15), np.float32) if continuous else random.integers(50, size=(5, 3))
        assert on_torch.step(torch.as_tensor(actions)).numpy() == pytest.approx(
            on_numpy.step(actions), abs=1e-5
        )
        assert on_torch.observe().numpy() == pytest.approx(on_numpy.observe(), abs=1e-5)
    assert on_torch.successes().tolist() == on_numpy.successes().tolist()


def test_scripted_movers_set_the_scale():
    never_told, told = (scripted_returns(game_of(), 10_000, 0, told=told).mean() for told in (False, True))
    assert (never_told, told) == pytest.approx((-17.3, -7.2), abs=0.2)


def test_global_generators_are_neither_used_nor_needed():
    def first_observation(global_seed):
        np.random.seed(global_seed)
        state = np.random.get_state()[1].copy(), np.random.get_state()[2]
        observation = full_ref.parallel_env(3).reset(seed=7)[0]["agent_0"]
        assert np.array_equal(np.random.get_state()[1], state[0]) and np.random.get_state()[2] == state[1]
        return observation

    assert np.array_equal(first_observation(1), first_observation(2))


@pytest.mark.parametrize(("module", "settings"), [*GAMES, (iterated, {"attributes": (10, 3, 6, 2)})])
def test_a_pickled_world_continues_and_draws_the_same(module, settings):
    env = module.parallel_env(render_mode="rgb_array", **settings)
    env.reset(seed=3)
    opening = env.render()
    copy = pickle.loads(pickle.dumps(env))
    for twin in env, copy:
        for _ in range(3):
            twin.step(dict.fromkeys(twin.agents, 5 + RIGHT))
    frame = env.render()
    assert frame.dtype == np.uint8 and frame.shape[2] == 3
    assert np.array_equal(frame, copy.render()) and not np.array_equal(frame, opening)


def test_actions_are_checked_and_left_unchanged():
    env = iterated.parallel_env()
    env.reset(seed=0)
    action = np.array(7)
    env.step(dict.fromkeys(env.agents, action))
    assert action == 7
    with pytest.raises(ValueError, match="Discrete"):
        env.step(dict.fromkeys(env.agents, -1))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"landmarks": 7}, "7 landmarks"),
        ({"landmark_ind": [0, 1, 6]}, "landmark_ind"),
        ({"landmark_ind": [0, 1, 1]}, "landmark_ind"),
        ({"steps": 0}, "steps"),
        ({"agents": 300}, "fewer agents"),
        ({"attributes": (3, 1)}, "attributes"),
        ({"channel_noise": 2}, "probability"),
        ({"render_mode": "ascii"}, "render_mode"),
    ],
)
def test_impossible_settings_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        iterated.parallel_env(**settings)
