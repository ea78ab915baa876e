"""Outside games are checked and flattened for all worlds at once, with the result of one at a time."""

from contextlib import closing
from functools import partial
from typing import ClassVar

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

from scenarios.adapter.actions import Actions
from scenarios.adapter.world import Worlds
from scenarios.core.entries import to_actions
from scenarios.core.errors import WorldError
from scenarios.core.vector import vectorise_blocks
from scenarios.talk import read_talk

NESTED = spaces.Dict(
    count=spaces.Discrete(3, start=-1),
    pair=spaces.Tuple([spaces.MultiBinary((2, 2)), spaces.Box(0, 9, (2,), np.uint8)]),
    table=spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-2, 5]]),
    place=spaces.Box(-1, 1, (2, 3)),
    level=spaces.Box(-1, 1, ()),
)


def sample(space, seed):
    space.seed(seed)
    return space.sample()


class Showing(ParallelEnv):
    """Lasts for as many steps as its seed says. With the seed 3, its first step shows the `fault`."""

    possible_agents: ClassVar = ["solo"]

    def __init__(self, space=NESTED, fault=None):
        self.space, self.fault = space, fault

    def observation_space(self, agent):
        return self.space

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.seed, self.steps = ["solo"], seed, 0
        return {"solo": sample(self.space, seed)}, {}

    def step(self, actions):
        self.steps += 1
        assert self.steps <= self.seed
        is_faulty = self.fault is not None and self.seed == 3
        seen = self.fault if is_faulty else sample(self.space, self.seed + 10 * self.steps)
        return {"solo": seen}, {"solo": self.steps}, {"solo": self.steps == self.seed}, {}, {}


def showing(count, **arguments):
    return Worlds([Showing(**arguments) for _ in range(count)], max_steps=9)


@pytest.mark.parametrize("workers", [0, 2])
def test_each_world_is_flattened_as_gymnasium_would_and_waits_once_it_has_finished(workers):
    seeds = np.arange(1, 4)
    with closing(vectorise_blocks(showing, 3, workers)) as worlds:
        shown = [worlds.reset(seed=1)[0]]
        for step in 1, 2, 3:
            rows, rewards, terminated, _, infos = worlds.step(np.zeros((3, 1), int))
            assert rewards.tolist() == (step * (seeds >= step)).tolist()
            assert terminated.tolist() == (seeds <= step).tolist() == (~infos["playing"]).tolist()
            shown.append(rows)
    for step, rows in enumerate(shown):
        plain = [spaces.flatten(NESTED, sample(NESTED, seed + 10 * min(step, seed))) for seed in range(1, 4)]
        assert np.array_equal(rows[:, :-1], plain)


@pytest.mark.parametrize(
    ("space", "fault", "cause"),
    [
        (spaces.Box(0, 1, (2,)), np.zeros(3), r"has the shape \(3,\)"),
        (spaces.Box(0, 1, (2,)), [0, np.inf], "holds NaN or infinity"),
        (spaces.Box(0, 1, (2,)), [0, [1]], r"is \[0, \[1\]\]"),
        (spaces.Discrete(3), "one", "is 'one'"),
        (spaces.Discrete(3), 3, "is 3,"),
        (spaces.Discrete(3), 0.5, "is 0.5,"),
        (spaces.MultiDiscrete([2, 2]), [1, -1], r"is \[1, -1\]"),
        (spaces.Dict(a=spaces.Discrete(2)), {"b": 0}, "a Dict of a"),
        (spaces.Dict(a=spaces.Discrete(2)), {"a": 2}, r"\['a'\] is 2,"),
        (spaces.Tuple([spaces.Discrete(2)]), (0, 0), "a Tuple of 1 parts"),
    ],
    ids=str,
)
def test_a_fault_in_one_world_among_many_is_named(space, fault, cause):
    workers = 2 * (cause == "is 3,")  # which are slow to start
    with closing(vectorise_blocks(partial(showing, space=space, fault=fault), 4, workers)) as worlds:
        worlds.reset(seed=2)
        with pytest.raises(WorldError, match=f"observation of solo.*{cause}"):
            worlds.step(np.zeros((4, 1), int))


def test_one_world_may_add_an_axis_of_length_one():
    worlds = showing(3, space=spaces.Box(0, 9, (2,)), fault=[[4], [5]])
    worlds.reset(seed=2)
    assert worlds.step(np.zeros((3, 1), int))[0][1].tolist() == [4, 5, 1]


def test_games_may_write_into_one_array():
    shared = np.zeros(2)

    class Sharing(Showing):
        def reset(self, seed=None, options=None):
            super().reset(seed)
            shared[:] = seed, 1 - seed
            return {"solo": {"observation": shared, "action_mask": shared}}, {}

    rows, infos = Worlds([Sharing(spaces.Box(0, 1, (2,))) for _ in range(2)], 9).reset(seed=0)
    assert rows[:, :2].tolist() == infos["action_mask"].tolist() == [[0, 1], [1, 0]]


def test_copies_of_a_game_must_have_the_same_spaces():
    with pytest.raises(WorldError, match="differ in their spaces"):
        Worlds([Showing(spaces.Discrete(size)) for size in (2, 3)], 9)


def test_many_actions_are_made_as_each_is_alone():
    entries = np.random.default_rng(0).integers(2, size=(5, 18)).astype(np.float32)
    together = to_actions(NESTED, entries)
    np.testing.assert_equal(together, [to_actions(NESTED, row[None])[0] for row in entries])
    assert all(map(NESTED.contains, together))


def test_each_worlds_mask_is_split_into_its_factors():
    own = dict.fromkeys("ab", spaces.Discrete(6))
    talk = read_talk({"symbols": {"a": [1]}, "factors": {"a": [2, 3]}, "attributes": {"x": 2}}, own)
    actions = Actions(own, talk)
    masks = actions.masks(0, [[0, 1, 0, 0, 0, 1], None, [0] * 6]).astype(int)
    assert masks[:, :2].tolist() == [[0, 1], [1, 1], [1, 0]]
    assert masks[:, 6:].tolist() == [[1, 0, 1], [1, 1, 1], [1, 0, 0]]
    with pytest.raises(WorldError, match="ties its factors"):
        actions.masks(0, [None, [1, 0, 0, 1, 0, 0]])
