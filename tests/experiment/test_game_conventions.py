"""Outside games with late pay, small seeds, Boxes of whole numbers, or words of their own in missions."""

from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.classic import connect_four_v3, rps_v2, tictactoe_v3
from pettingzoo.utils import OrderEnforcingWrapper, parallel_to_aec

import analysis
from analysis import InputError
from experiment import grid
from experiment.core.seeds import VALIDATION_SEED, derive_seed
from experiment.grid.resolve import resolve as resolve_grid
from experiment.iterated import train
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from scenarios.adapter.talking import TalkingWorlds
from scenarios.adapter.turn_based import TurnBased
from scenarios.adapter.world import Worlds, action_spaces
from scenarios.core.entries import to_actions
from scenarios.core.errors import WorldError
from scenarios.talk import read_talk
from tests import toy_envs, toy_talk
from tests.older_runs import of_format

SMOKE = {"preset": "smoke", "report": False, "evaluation_episodes": 20, "generations": 1}


class Wages(AECEnv):
    """Ann and Bob take four turns in all. Each turn pays its taker 1, and the other player 10."""

    possible_agents: ClassVar = ["ann", "bob"]

    def __init__(self, in_rewards=True, in_last=True, clears=True, bonus=0):
        self.in_rewards, self.in_last, self.clears, self.bonus = in_rewards, in_last, clears, bonus

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.turns = list(self.possible_agents), "ann", 0
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.terminations[taker := self.agent_selection]:
            return self._was_dead_step(action)
        self.turns += 1
        self._cumulative_rewards[taker] *= not self.clears
        for agent in self.agents:
            wage, self.terminations[agent] = 1 if agent == taker else 10, self.turns == 4
            self.rewards[agent] = wage * self.in_rewards
            self._cumulative_rewards[agent] += wage * self.in_last + self.bonus * (self.turns == 4)
        self.agent_selection = self.agents[self.turns % 2]


class OwnLast(Wages):
    """Pays nothing but a prize at the end, which only its own last() knows."""

    def last(self, observe=True):
        seen, _, over, *rest = super().last(observe)
        return seen, {"ann": 3, "bob": 5}[self.agent_selection] * over, over, *rest


def random_action(env, agent, seen):
    allowed = seen.get("action_mask") if isinstance(seen, dict) else None
    return env.action_space(agent).sample(allowed)


def seeded(env, seed):
    for seat, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(10 * seed + seat)
    return env


def returns_in_turns(env, seed=0):
    """As the adapter counts them."""
    game, returns = TurnBased(seeded(env, seed)), dict.fromkeys(env.possible_agents, 0)
    seen, _ = game.reset(seed)
    while game.agents:
        seen, rewards, *_ = game.step(
            {agent: random_action(env, agent, seen[agent]) for agent in game.agents}
        )
        returns = {agent: total + rewards.get(agent, 0) for agent, total in returns.items()}
    return list(returns.values())


def returns_by_last(env, seed=0):
    """As PettingZoo's own loop counts them."""
    returns = dict.fromkeys(env.possible_agents, 0)
    seeded(env, seed).reset(seed)
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward
        env.step(None if terminated or truncated else random_action(env, agent, seen))
    return list(returns.values())


@pytest.mark.parametrize("wrap", [lambda env: env, OrderEnforcingWrapper], ids=["bare", "wrapped"])
@pytest.mark.parametrize("habit", [{}, {"in_rewards": False}, {"in_last": False}, {"clears": False}], ids=str)
def test_pay_counts_once_wherever_a_game_shows_it(habit, wrap):
    assert returns_in_turns(wrap(Wages(**habit))) == [22, 22]


def test_pay_counts_if_only_a_games_own_last_knows_it():
    assert returns_in_turns(OwnLast(in_rewards=False, in_last=False)) == [3, 5]


def test_two_accounts_that_disagree_are_refused():
    with pytest.raises(WorldError, match=r"last\(\) pays ann 18, but its rewards .* sum to 11"):
        returns_in_turns(Wages(bonus=7))


@pytest.mark.parametrize(
    "make", [tictactoe_v3.env, connect_four_v3.env, rps_v2.env, lambda: parallel_to_aec(toy_envs.Uneven())]
)
def test_pettingzoos_games_pay_what_its_own_loop_counts(make):
    found = [returns_in_turns(make(), seed) for seed in range(5)]
    assert found == [returns_by_last(make(), seed) for seed in range(5)] and np.any(found)


def test_a_lineage_scores_late_pay(tmp_path, monkeypatch, generations):
    monkeypatch.setattr(toy_envs, "late", lambda: Wages(in_rewards=False), raising=False)
    [record] = generations(train(out=tmp_path, scenario="tests.toy_envs:late", **SMOKE))
    assert record["seen"]["return"] == 22


class Seeded(toy_envs.Recall):
    """Keeps the seeds that it took. It fails on those from `limit` up, and on an `unlucky` one."""

    def __init__(self, limit=2**31, unlucky=None):
        super().__init__()
        self.limit, self.unlucky, self.seeds = limit, unlucky, []

    def reset(self, seed=None, options=None):
        if seed >= self.limit or seed == self.unlucky:
            raise RuntimeError(f"no seed {seed}")
        self.seeds.append(seed)
        return super().reset(seed)


LARGE_SEEDS = [2**31 - 1, 2**31, 2**31 + 1, 2**32 - 1, *(derive_seed(0, "update", n) for n in range(50))]


def seeds_taken(game):
    world = Worlds([game], max_steps=5)
    for seed in [0, VALIDATION_SEED, *LARGE_SEEDS]:
        world.reset(seed)
    return game.seeds


def test_a_game_that_takes_large_seeds_gets_them_unchanged():
    assert seeds_taken(Seeded(limit=2**32)) == [0, VALIDATION_SEED, *LARGE_SEEDS]


@pytest.mark.parametrize("limit", [2**31, 2**31 - 1])
def test_small_seeds_stand_in_and_are_never_those_of_scoring(limit):
    first, second, *training = seeds_taken(Seeded(limit))
    assert (first, second) == (0, VALIDATION_SEED) and training == seeds_taken(Seeded(limit))[2:]
    assert len(set(training)) == len(LARGE_SEEDS) and min(training) >= 2 * VALIDATION_SEED


def test_another_seed_does_not_hide_a_games_bug():
    with pytest.raises(RuntimeError, match=f"no seed {2**31 + 1}"):
        seeds_taken(Seeded(limit=2**32, unlucky=2**31 + 1))


class SmallSeedsTalk(toy_envs.Toy):
    def __init__(self):
        both = dict.fromkeys(["speaker", "listener"], spaces.Discrete(2))
        super().__init__(both, both)
        self.agents = list(both)

    def reset(self, seed=None, options=None):
        np.int32(seed)
        return dict.fromkeys(self.possible_agents, 0), {"speaker": {"meaning": (seed % 9,)}}


def test_episodes_are_drawn_again_with_small_seeds():
    game = SmallSeedsTalk()
    talk = read_talk({"symbols": {"speaker": [0]}, "attributes": {"digit": 9}}, action_spaces(game))
    world = TalkingWorlds([game], 5, talk, only=[4])
    assert {world.reset(seed)[1]["meaning"][0] for seed in range(10)} == {4}


def test_a_lineage_trains_on_small_seeds(tmp_path, monkeypatch, generations):
    monkeypatch.setattr(toy_envs, "small_seeds", Seeded, raising=False)
    [record] = generations(
        train(out=tmp_path, scenario="tests.toy_envs:small_seeds", first_updates=8, **SMOKE)
    )
    assert record["episodes"] > 0 and max(derive_seed(0, "update", 1, n) for n in range(8)) >= 2**31


class SmallSeedsAlone(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        np.int32(seed or 0)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), 1.0, True, False, {}


gymnasium.register("SmallSeeds-v0", SmallSeedsAlone)


def test_a_single_agent_trains_on_small_seeds(tmp_path):
    seed = next(seed for seed in range(99) if derive_seed(seed, "update", 1, 0) >= 2**31)
    run = grid.train(out=tmp_path, env="SmallSeeds-v0", preset="smoke", seed=seed, report=False)
    assert analysis.load_run(run).status == "finished"


def test_a_single_agent_refuses_actions_that_it_would_misnumber(tmp_path):
    env = SmallSeedsAlone()
    env.action_space = spaces.Discrete(2, start=1)
    with pytest.raises(InputError, match="numbers its actions from 0"):
        grid.Agent(env, tmp_path / "run")


def chosen(space, share):
    (action,) = to_actions(space, np.full((1, space.low.size), share, np.float32))
    assert space.contains(action)
    return action


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (0, 1, np.int8),
        (0, 1, np.bool_),
        (-100, 100, np.int8),
        (-128, 127, np.int8),
        (0, 255, np.uint8),
        (3, 3, np.int32),
        (2**63 - 5, 2**63 - 1, np.int64),
        (2**64 - 5, 2**64 - 1, np.uint64),
    ],
)
def test_every_whole_number_of_a_box_has_an_equal_share(low, high, dtype):
    space = spaces.Box(np.array([low], dtype), np.array([high], dtype), dtype=dtype)
    shares = np.linspace(0, 1, 4 * (high - low + 1) + 1)[1::2]
    assert [int(chosen(space, share)[0]) for share in shares] == sorted(2 * list(range(low, high + 1)))


@pytest.mark.parametrize(("defaults", "expected"), [(2, 4), (3, 5)])
def test_a_stored_run_keeps_the_whole_numbers_that_its_agents_learnt(defaults, expected, monkeypatch):
    class Dials(toy_talk.Lewis):
        def __init__(self):
            super().__init__((6,), (6,))
            self.metadata = {}

        def action_space(self, agent):
            return spaces.Box(0, 5, (1,), np.int64)

    monkeypatch.setattr(toy_talk, "Dials", Dials, raising=False)
    scenario = Lineage(resolve({"scenario": "tests.toy_talk:Dials", **of_format(defaults)})).scenario
    (world,) = scenario.vectorise([None], 1).vec_envs
    assert world.actions.for_game(0, np.float32([[0.9]]))[0].item() == expected


@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.uint64, np.float16, np.float32])
def test_the_widest_box_does_not_overflow(dtype):
    limits = np.finfo(dtype) if np.issubdtype(dtype, np.floating) else np.iinfo(dtype)
    space = spaces.Box(*(np.full((2, 1), end, dtype) for end in (limits.min, limits.max)), dtype=dtype)
    lowest, middle, highest = (chosen(space, share)[0, 0] for share in (0, 0.5, 1))
    assert limits.min == lowest < middle < highest == limits.max


class Switch(toy_envs.Dial):
    def __init__(self):
        super().__init__()
        self.action_spaces["solo"] = spaces.Box(0, 1, (1,), np.int8)

    def reward(self, agent, action):
        return float(action[0] == self.cue)


def test_a_lineage_learns_to_use_both_values_of_a_box(tmp_path, monkeypatch, generations):
    monkeypatch.setattr(toy_envs, "switch", Switch, raising=False)
    settings = SMOKE | {"first_updates": 30, "worlds": 32, "width": 16}
    [record] = generations(train(out=tmp_path, scenario="tests.toy_envs:switch", **settings))
    assert record["seen"]["return"] == 1


class Errands(SmallSeedsAlone):
    observation_space = spaces.Dict(place=spaces.Discrete(1), mission=spaces.Text(30))

    def __init__(self, goals):
        self.goals = goals

    def reset(self, seed=None, options=None):
        return {"place": 0, "mission": f"go to {self.goals[seed % len(self.goals)]}"}, {}


gymnasium.register("Errands-v0", Errands)
TOO_MANY_WORDS = [first + second for first in "bcdfghjkl" for second in "mnpqrstvw"]


@pytest.mark.parametrize("goals", [["room 1", "room 2"], ["дом", "сад"], TOO_MANY_WORDS], ids=range(3))
def test_missions_that_would_read_alike_are_refused(goals):
    with pytest.raises(WorldError, match="would read the missions"):
        resolve_grid({"env": "Errands-v0", "env_args": {"goals": goals}})


def test_unknown_words_with_ids_of_their_own_are_read():
    settings = resolve_grid({"env": "Errands-v0", "env_args": {"goals": ["school", "School!", "bed"]}})
    assert settings.task.text
