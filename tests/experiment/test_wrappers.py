"""MiniGrid's and Gymnasium's own wrappers train, or are refused with the cause."""

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec
from minigrid import wrappers

from analysis import load_run
from analysis.core.errors import InputError
from experiment import grid, llm, text_gym
from scenarios.core.errors import WorldError
from scenarios.grid import make_env

TINY = {"worlds": 2, "rollout_steps": 8, "minibatches": 1, "evaluation_episodes": 1, "report": False}
ARGUMENTS = {
    "NoDeath": {"no_death_types": ("lava",)},
    "ViewSizeWrapper": {"agent_view_size": 5},
    "DirectionObsWrapper": {"type": "angle"},
}
STOCK = [
    name for name, kind in vars(wrappers).items() if getattr(kind, "__module__", "") == wrappers.__name__
]


@pytest.fixture
def wrapped(monkeypatch):
    """Registers a level in some wrappers, and gives its id."""

    def register(level, *wraps, **arguments):
        def make(render_mode=None):
            env = gymnasium.make(level, **arguments)
            for wrap in wraps:
                env = wrap(env)
            return env

        name = f"Wrapped{len(gymnasium.registry)}/{level}"
        monkeypatch.setitem(gymnasium.registry, name, EnvSpec(name, make))
        return name

    return register


@pytest.mark.parametrize("name", [name for name in STOCK if isinstance(getattr(wrappers, name), type)])
def test_each_of_minigrids_wrappers_trains(name, wrapped, tmp_path):
    level = "MiniGrid-Empty-5x5-v0" if name == "DirectionObsWrapper" else "MiniGrid-GoToDoor-5x5-v0"
    env = wrapped(level, lambda env: getattr(wrappers, name)(env, **ARGUMENTS.get(name, {})), max_steps=10)
    run = load_run(grid.train(env=env, frames=16, out=tmp_path, **TINY))
    assert run.training["losses/grad_norm"].max() > 0


def test_a_mission_in_numbers_is_read(wrapped, tmp_path):
    env = wrapped("MiniGrid-GoToDoor-5x5-v0", wrappers.DictObservationSpaceWrapper)
    agent = grid.Agent(env, tmp_path, **TINY)
    observation = make_env(env).reset(seed=0)[0]
    words = [word for word in observation["mission"] if word]
    assert agent._model.rows(observation)[7 * 7 * 3 :][:6].tolist() == [*words, 0]
    with pytest.raises(InputError, match="missions in numbers"):
        agent.set_env("MiniGrid-GoToDoor-5x5-v0")
    with pytest.raises(WorldError, match="numbered from 1"):
        agent._model.rows(observation | {"mission": [5000]})


def test_a_bonus_does_not_make_a_death_a_success(wrapped):
    env = make_env(wrapped("MiniGrid-DistShift1-v0", wrappers.PositionBonus))
    env.reset(seed=0)
    *_, (_, reward, terminated, _, info) = (env.step(2) for _ in range(2))
    assert reward > 0 and terminated and not info["success"]


@pytest.mark.parametrize(
    ("command", "level", "wraps", "message"),
    [
        (grid, "MiniGrid-Empty-5x5-v0", [wrappers.DirectionObsWrapper], "goal_direction.*infinity"),
        (
            grid,
            "MountainCar-v0",
            [lambda env: gymnasium.wrappers.DiscretizeObservation(env, 5000)],
            "size of an observation",
        ),
        (llm, "BabyAI-GoToLocal-v0", [wrappers.ImgObsWrapper], "changes the view"),
        (llm, "BabyAI-GoToLocalS7N4-v0", [wrappers.FullyObsWrapper], "changes the view"),
        (llm, "BabyAI-GoToLocal-v0", [wrappers.RGBImgPartialObsWrapper], "changes the view"),
        (text_gym, "Blackjack-v1", [gymnasium.wrappers.FlattenObservation], "changes the shape"),
    ],
)
def test_a_wrapper_that_cannot_work_is_refused_with_the_cause(
    command, level, wraps, message, wrapped, tmp_path
):
    with pytest.raises((InputError, WorldError), match=message):
        command.train(env=wrapped(level, *wraps), preset="smoke", out=tmp_path / "run")
