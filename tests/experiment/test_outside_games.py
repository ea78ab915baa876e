"""Other people's environments and learners, by the conventions of PettingZoo and Gymnasium."""

import json
import multiprocessing
from dataclasses import dataclass
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import analysis
import experiment
from analysis import InputError
from experiment import grid, iterated, text_gym
from experiment.core.command import launch
from experiment.iterated import train
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.iterated.training import training
from experiment.study import run_study
from experiment.study.design import read_design
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from scenarios.core.entries import allowed_choices
from scenarios.core.errors import WorldError
from scenarios.referential import Game, ReferentialEnv
from tests import toy_envs

SMOKE = {"preset": "smoke", "report": False, "evaluation_episodes": 20}
SIZED = "tests.toy_learners:Sized"


def toy(name, **arguments):
    return {"scenario": f"tests.toy_envs:{name}", "scenario_args": arguments}


@pytest.mark.quick
@pytest.mark.parametrize("way", ["dict", "tutorial", "info", "tuple"])
def test_masks_are_obeyed_in_learning_imitation_and_scoring(way, tmp_path, generations):
    settings = SMOKE | {"first_updates": 8, "language_imitation": 30, "moving_imitation": 30, "width": 16}
    for record in generations(train(out=tmp_path, **toy("Masked", way=way), **settings)):
        assert (record["seen"]["return"], record["seen"]["success"]) == (2, 1)


def test_a_masked_choice_has_no_part_in_the_loss():
    lineage = Lineage(resolve({"learner": SIZED, "worlds": 8, **toy("Masked", way="info")}))
    generation = lineage.generation(1, lineage.new_pupil(1), None)
    with lineage.scenario.trainer(lineage.learner, training(lineage, [generation])) as trainer:
        (batch,) = trainer.credit(trainer.collect(BatchRNG([0])), Progress(0))
    (head,) = batch.replay(generation.pupil[0]).heads
    assert not head.logits.softmax(-1)[~batch.masks].any() and head.entropy().max() <= np.log(2) + 1e-6
    assert torch.allclose(head.first(2).log_prob(batch.actions[0]), batch.log_probs[0], atol=1e-6)


def test_masks_as_gymnasium_samples_with_them():
    space = spaces.Dict(a=spaces.MultiBinary(3), b=spaces.Box(0, 1, (1,)), c=spaces.MultiDiscrete([2, 3]))
    found = allowed_choices(space, {"a": np.int8([0, 1, 2]), "c": [0, 1, 1, 0, 1]}, "solo")
    assert found == [1, 0, 0, 1, 1, 1, 1, 0, 1, 1, 0, 1]


def test_tic_tac_toe_trains_and_never_makes_an_illegal_move(tmp_path):
    run = analysis.load_run(train(out=tmp_path, scenario="pettingzoo.classic.tictactoe_v3:env", **SMOKE))
    # An illegal move would end a game early, and cost its player 1 that the other does not gain.
    updates = run.training.dropna(subset="charts/episodic_return")
    assert (updates["charts/episodic_return"] == 0).all() and updates["charts/episodic_length"].min() >= 5
    assert updates["charts/last_reward_agent_0"].abs().max() > 0


def old(name, **fields):
    """What a space of the old gym package is to us."""
    space = type(name, (), {"__module__": "gym.spaces"})()
    vars(space).update(fields)
    return space


def test_spaces_of_the_old_gym_are_taken(tmp_path, monkeypatch, generations):
    def make():
        env = toy_envs.Dial()
        dial = old(
            "Box",
            low=np.float32([-2]),
            high=np.float32([2]),
            shape=(1,),
            dtype=np.float32,
            contains=np.isfinite,
        )
        env.observation_spaces, env.action_spaces = {"solo": old("Discrete", n=2)}, {"solo": dial}
        return env

    monkeypatch.setattr(toy_envs, "old_dial", make, raising=False)
    assert generations(train(out=tmp_path / "old", **toy("old_dial"), **SMOKE)) == generations(
        train(out=tmp_path / "new", **toy("Dial"), **SMOKE)
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (toy("Lying", observation=[0, 0, 0, 0]), r"observation of solo has the shape \(4,\).*shape \(2,\)"),
        (toy("Lying", observation=["nan", 0], in_scoring=True), "observation of solo holds NaN"),
        (toy("Lying", reward="inf", in_scoring=True), "reward of solo is inf"),
        (toy("Masked", way="short"), "action_mask of solo"),
    ],
    ids=str,
)
def test_what_a_game_returns_is_checked(flags, cause, tmp_path):
    with pytest.raises((WorldError, InputError), match=cause):
        train(out=tmp_path / "run", **flags, **SMOKE)
    assert not (tmp_path / "run").exists() or analysis.load_run(tmp_path / "run").status == "failed"


@dataclass(frozen=True, kw_only=True)
class Bottomless(Game):
    def distance_penalty(self, distance, target_radius):
        return distance * np.nan


def test_so_are_the_rules_of_a_walking_game(tmp_path, monkeypatch):
    monkeypatch.setattr(toy_envs, "bottomless", lambda: ReferentialEnv(Bottomless()), raising=False)
    with pytest.raises(WorldError, match=r"reward .* distance_penalty"):
        train(out=tmp_path, **toy("bottomless"), **SMOKE)


class Single(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)
    last_steps: ClassVar = {
        "shape": (np.zeros(4), 0.0),
        "nan": (np.full(2, np.nan), 0.0),
        "reward": (np.zeros(2), np.nan),
    }

    def __init__(self, fault):
        self.fault = int("a bug") if fault == "bug" else fault

    def reset(self, seed=None, options=None):
        return np.zeros(2), {}

    def step(self, action):
        return *self.last_steps[self.fault], True, False, {}


gymnasium.register("Faulty-v0", Single)


@pytest.mark.parametrize("pipeline", [grid.train, lambda **flags: text_gym.train(raw_state=True, **flags)])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("shape", "observation has the shape"), ("nan", "observation holds NaN"), ("reward", "reward is nan")],
)
def test_and_what_a_single_agents_environment_returns(pipeline, fault, cause, tmp_path):
    with pytest.raises(WorldError, match=f"Faulty-v0's {cause}"):
        pipeline(out=tmp_path / "run", env="Faulty-v0", env_args={"fault": fault}, preset="smoke")


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (iterated, ["--scenario", "tests.toy_envs:Buggy", "--scenario-args", "where=init"]),
        (iterated, ["--scenario", "tests.toy_envs:Buggy", "--scenario-args", "where=first step"]),
        (iterated, ["--scenario", "tests.toy_envs:Buggy", "--scenario-args", "where=training"]),
        (
            iterated,
            ["--scenario", "tests.toy_envs:Buggy", "--scenario-args", "where=training", "missing_file=True"],
        ),
        (iterated, ["--scenario", "broken_on_import:make"]),
        (iterated, ["--learner", SIZED, "--learner-args", "width=wide"]),
        (grid, ["--env", "Faulty-v0", "--env-args", "fault=bug"]),
        (grid, ["--env", "broken_on_import:Any-v0"]),
    ],
    ids=lambda each: " ".join(each) if isinstance(each, list) else "",
)
def test_a_bug_in_a_users_code_keeps_its_traceback(command, flags, tmp_path, monkeypatch):
    (tmp_path / "broken_on_import.py").write_text("import no_such_helper")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(multiprocessing, "set_start_method", lambda *arguments, force: None)
    with pytest.raises(Exception) as caught:  # a refusal would be a SystemExit
        launch(lambda: command.main([*flags, "--preset", "smoke", "--out", str(tmp_path / "run")]))
    shown = str(caught.getrepr(style="native"))
    assert any(
        name in shown for name in ("toy_envs.py", "toy_learners.py", "broken_on_import.py", 'int("a bug")')
    )


def test_a_learners_arguments_are_recorded_and_restored(tmp_path):
    run = train(out=tmp_path, learner=SIZED, learner_args={"width": 5}, **SMOKE)
    settings = analysis.load_run(run).settings
    assert settings["learner_args"] == {"width": 5} and settings["max_grad_norm"] == 1
    assert not settings.keys() & {
        "width",
        "belief_loss",
        "symbol_entropy",
        "memory",
        "action_noise",
        "max_steps",
    }
    assert experiment.load_agent(run, allow_import=True).networks[0].actor[0].out_features == 5
    assert (
        len(analysis.load_run(train(out=run, resume=True, generations=3, allow_import=True)).generations) == 3
    )
    with pytest.raises(InputError, match="other settings: --learner-args"):
        train(out=run, resume=True, learner_args={"width": 6}, allow_import=True)
    with pytest.raises(InputError, match="unexpected keyword argument 'depth'"):
        train(out=tmp_path / "other", learner=SIZED, learner_args={"depth": 2})


@pytest.mark.parametrize("axis", ["learner_args.width = [3, 4]", "learner_args = [{width = 3}, {width = 4}]"])
def test_a_grid_sweeps_a_learners_arguments(axis, tmp_path):
    (tmp_path / "s.toml").write_text(f"[settings]\nlearner_args = {{gain = 2}}\n[grid]\n{axis}")
    shared = {"gain": 2} if "." in axis else {}
    found = [condition.settings["learner_args"] for condition in read_design(tmp_path / "s.toml").conditions]
    assert found == [shared | {"width": 3}, shared | {"width": 4}]


def test_a_study_of_format_1_keeps_its_defaults_for_an_added_seed(tmp_path):
    file, out = tmp_path / "s.toml", tmp_path / "out"
    file.write_text(f'seeds = [0]\n[conditions.a]\npreset = "smoke"\ngenerations = 1\nlearner = "{SIZED}"')
    conditions = [{"name": "a", "folder": "a", "settings": read_design(file).conditions[0].settings}]
    stored = {
        "format": 1,
        "module": "experiment.study",
        "name": "out",
        "command": "",
        "conditions": conditions,
    }
    out.mkdir()
    (out / "config.json").write_text(json.dumps(stored | {"seeds": [0], "file_seeds": [0]}))
    run_study(file, out=out, resume=True, seeds=[1], allow_import=True, processes=1)
    assert analysis.load_run(out / "cells/a/seed-1").settings["learning_rate"] == 0.01
    assert resolve({"learner": SIZED}).ppo.learning_rate != 0.01
