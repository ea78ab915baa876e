import copy
import multiprocessing
from contextlib import closing
from functools import partial

import numpy as np
import pytest
import supersuit

from scenarios import complex_ref, full_ref, iterated
from scenarios.adapter.world import Worlds
from scenarios.core.vector import vectorise_blocks, vectorise_pettingzoo
from scenarios.referential import ReferentialEnv
from scenarios.referential.block import Block
from tests import toy_envs

WORLDS, STEPS = 7, 3
GAMES = [
    iterated.parallel_env(steps=STEPS, channel_noise=0.3).game,
    full_ref.parallel_env(3, steps=STEPS, continuous_actions=True, channel_noise=0.1).game,
    complex_ref.parallel_env(steps=STEPS).game,
]


def vectorise(game, route, workers, worlds=WORLDS):
    if route == "blocks":
        return vectorise_blocks(partial(Block, game), worlds, workers)
    return vectorise_pettingzoo(partial(ReferentialEnv, game), worlds, workers, opening=["guide"])


def history(envs):
    """Everything that comes back over more than two episodes."""
    with closing(envs):
        events = [envs.reset(seed=11)]
        envs.action_space.seed(0)
        for _ in range(2 * STEPS + 1):
            events.append(envs.step(np.array([envs.action_space.sample() for _ in range(envs.num_envs)])))
    return events


@pytest.fixture
def spawn():
    before = multiprocessing.get_start_method()
    multiprocessing.set_start_method("spawn", force=True)
    yield
    multiprocessing.set_start_method(before, force=True)


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize(
    ("route", "workers"), [("blocks", 1), ("blocks", 3), ("pettingzoo", 0), ("pettingzoo", 2)]
)
def test_episodes_are_the_same_by_every_route(game, route, workers):
    np.testing.assert_equal(history(vectorise(game, route, workers)), history(vectorise(game, "blocks", 0)))


@pytest.mark.parametrize("route", ["blocks", "pettingzoo"])
def test_workers_run_under_spawn(route, spawn):
    np.testing.assert_equal(history(vectorise(GAMES[0], route, 2)), history(vectorise(GAMES[0], "blocks", 0)))


def test_a_worlds_episodes_do_not_depend_on_how_many_worlds_there_are():
    few, many = (vectorise(GAMES[0], "blocks", 0, worlds).reset(seed=5)[0] for worlds in (2, 9))
    assert np.array_equal(few, many[:4])


@pytest.mark.parametrize("route", ["blocks", "pettingzoo"])
@pytest.mark.parametrize("workers", [0, 2])
def test_worlds_differ_and_restart_in_the_same_step(route, workers):
    events = history(vectorise(GAMES[0], route, workers))
    openings = np.concatenate([events[step][0] for step in (0, STEPS, 2 * STEPS)])
    assert len(np.unique(openings, axis=0)) == 3 * WORLDS * 2

    observations, _, terminated, truncated, infos = events[STEPS]
    assert terminated.dtype == truncated.dtype == bool and truncated.all() and not terminated.any()
    assert (observations[:, :2] == 0).all()  # at rest: a new episode
    assert infos["final_obs"][:, :2].any()
    assert set(infos["success"]) == {0, 1} and np.isnan(events[1][4]["success"]).all()
    assert events[0][1]["guide"].tolist() == [1, 0] * WORLDS


@pytest.mark.parametrize("seed", [None, 3])
@pytest.mark.parametrize(("cpus", "resets"), [(0, []), (2, []), (0, [None]), (0, [7])])
def test_the_plain_supersuit_chain(seed, cpus, resets):
    env = supersuit.pad_observations_v0(iterated.parallel_env(steps=STEPS))
    for earlier in resets:
        env.reset(seed=earlier)
    with closing(supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 4, cpus)) as envs:
        observations, _ = envs.reset(seed=seed)
        flags = [envs.step(np.zeros(8, int))[3].all() for _ in range(STEPS)]
    assert flags == [False, False, True]
    if seed is None or cpus == 0:  # SuperSuit's own workers repeat seeds
        assert len(np.unique(observations, axis=0)) == 8


@pytest.mark.parametrize("seed", [None, 3])
def test_a_deep_copy_goes_on_alike_only_if_it_was_seeded(seed):
    env = iterated.parallel_env()
    env.reset(seed=seed)
    first, second = (each.reset()[0]["agent_0"] for each in (copy.deepcopy(env), env))
    assert np.array_equal(first, second) == (seed is not None)


class Marking(ReferentialEnv):
    def __init__(self, folder):
        super().__init__(GAMES[0])
        self.folder, self.seed = folder, None

    def reset(self, seed=None, options=None):
        self.seed = seed
        return super().reset(seed)

    def close(self):
        if self.seed is not None:
            (self.folder / str(self.seed)).touch()


def test_closing_closes_every_world_and_ends_the_workers(tmp_path):
    envs = vectorise_pettingzoo(partial(Marking, tmp_path), 5, workers=2)
    envs.reset(seed=10)
    workers = list(envs.procs)
    envs.close()
    assert sorted(int(path.name) for path in tmp_path.iterdir()) == [10, 11, 12, 13, 14]
    assert [worker.exitcode for worker in workers] == [0, 0]


def test_the_adapter_cuts_long_episodes():
    world = Worlds([toy_envs.Recall(delay=50)], max_steps=2)
    world.reset(seed=0)
    flags = [np.concatenate(world.step(np.array([[0]]))[2:4]).tolist() for _ in range(2)]
    assert flags == [[False, False], [False, True]]
