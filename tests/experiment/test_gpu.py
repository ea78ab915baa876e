"""Every family of runs on CUDA. Where there is none, a pretended GPU refuses what CUDA would."""

import contextlib
import json

import pytest
import torch

import experiment
from examples.erasure import erase
from examples.kl_to_teacher import kl_to_teacher
from examples.shrink_and_perturb import shrink_and_perturb
from experiment import evaluate, grid, llm, play, social, text_gym
from experiment.core.machine import configure_torch
from experiment.core.run_folder import RunFolder
from experiment.core.settings import MachineSettings
from experiment.iterated import train, train_batch
from experiment.single.rounds import stored_state
from tests.pretended_gpu import pretended_gpu
from tests.toy_lineages import BRIEF, DIALOGUE, OUTSIDE, SIGNALLING, WALKING

real = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def halved(interaction):
    return interaction.reward / 2


PARTS = {"channel": erase, "losses": [kl_to_teacher], "reward": halved}
RAGGED = {"variable_length": True, "speech_cost": 0.1, "channel_noise": 0.1}
LINEAGES = {
    "walking": WALKING | {"report": True, "ease_of_teaching": True},
    "walking parts": WALKING | PARTS | {"learner": "gru", "channel_noise": 0.1, "minibatches": 2},
    "walking policy": WALKING | {"learner": "recurrent", "scenario": "full_ref", "agents": 3},
    "walking reals": WALKING | {"continuous_actions": True, "channel_noise": 0.1, "feedback": "target"},
    "walking crowd": WALKING | {"population": 3, "learner": "transformer", "vector": "pettingzoo"},
    "walking given": WALKING | {"language": "regular", "supervision": 0.5, "learner": "lstm"},
    "signalling": SIGNALLING | {"report": True, "ease_of_teaching": True, "never_seen": 1},
    "signalling parts": SIGNALLING | PARTS | RAGGED | {"learner": "gru", "epochs": 2, "log_barrier": 0.1},
    "signalling gumbel": SIGNALLING | RAGGED | {"learner": "lstm", "feedback": "gumbel", "candidates": 3},
    "signalling crowd": SIGNALLING | PARTS | {"population": 3, "learner": "transformer"},
    "signalling given": SIGNALLING | {"language": "regular", "supervision": 0.5, "feedback": "target"},
    "signalling hand-over": SIGNALLING | {"hand_over": shrink_and_perturb, "learner": "additive"},
    "signalling policy": SIGNALLING | RAGGED | {"learner": "recurrent", "worlds": 8},
    "dialogue": DIALOGUE | PARTS | {"report": True, "population": 2, "channel_noise": 0.1},
    "dialogue gumbel": DIALOGUE | {"feedback": "gumbel", "learner": "gru"},
    "pixels": BRIEF
    | {"scenario": "signalling", "referents": "generated-shapes", "image_size": 8, "targets": 2},
    "outside dialogue": OUTSIDE | {"scenario": "tests.toy_dialogues:Declared", "scenario_args": {}},
    "outside": OUTSIDE | PARTS | {"channel_noise": 0.1},
    "outside without talk": OUTSIDE | {"scenario": "tests.toy_envs:Uneven", "scenario_args": {}},
}
ROOM = {"env": "MiniGrid-Empty-Random-5x5-v0", "env_args": {"max_steps": 6}}
AGENTS = {
    "grid": (grid, ROOM | {"memory": "lstm"}),
    "grid rim": (grid, ROOM | {"memory": "rim", "bonuses": ["rnd"]}),
    "grid formulas": (grid, {"env": "Letter-5x5-v5"}),
    "social": (social, {"env_args": {"max_steps": 6}}),
    "llm": (llm, {"env_args": {"max_steps": 6}}),
    "drrn": (llm, {"env_args": {"max_steps": 6}, "model": "drrn"}),
    "text": (text_gym, {"env": "Blackjack-v1", "text_encoder": "embedding"}),
}


@pytest.fixture(autouse=True)
def gpu():
    with contextlib.nullcontext() if torch.cuda.is_available() else pretended_gpu():
        yield
    configure_torch(MachineSettings(), torch.device("cpu"))
    torch.use_deterministic_algorithms(False)


def scores(capsys, run, device):
    capsys.readouterr()
    evaluate.main([str(run), "--json", "--device", device, "--allow-import"])
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", LINEAGES)
def test_a_lineage_trains_on_the_gpu_and_speaks_alike_on_the_cpu(name, tmp_path, capsys, generations):
    run = train(out=tmp_path, device="cuda", **LINEAGES[name])
    assert json.loads((run / "config.json").read_text())["machine"]["device"] == "cuda"
    stored, again = generations(run)[-1], scores(capsys, run, "cuda")["generations"][-1]
    assert [again[each] for each in ("seen", "all")] == [stored[each] for each in ("seen", "all")]
    assert scores(capsys, run, "cpu")["generations"][-1]["topsim"] == pytest.approx(stored["topsim"], abs=0.2)


@pytest.mark.parametrize("name", ["walking parts", "signalling parts", "outside"])
def test_a_resume_on_the_gpu_gives_the_unbroken_run(name, tmp_path, generations, interrupt_update):
    settings = LINEAGES[name] | {"device": "cuda", "checkpoint_seconds": 0}
    whole = train(out=tmp_path / "whole", **settings)
    interrupt_update(5)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "broken", **settings)
    assert generations(train(out=tmp_path / "broken", resume=True, **settings)) == generations(whole)


@pytest.mark.parametrize("name", ["walking parts", "signalling parts"])
def test_a_batch_on_the_gpu_keeps_its_seeds_apart(name, tmp_path, generations):
    def batch(*seeds):
        runs = [{"device": "cuda", "seed": seed, "out": tmp_path / f"{seeds}{seed}"} for seed in seeds]
        return list(map(generations, train_batch([LINEAGES[name] | each for each in runs], "")))

    first, second = batch(1, 2), batch(1, 3)
    assert first[0] == second[0] and first[1] != second[1]


@pytest.mark.parametrize("name", ["walking", "signalling"])
def test_a_stored_agent_plays_on_the_gpu(name, tmp_path):
    run = train(out=tmp_path / "run", **LINEAGES[name] | {"report": False, "generations": 1})
    play.main([str(run), "--device", "cuda", "--episodes", "1", "--out", str(tmp_path / "clip.gif")])
    assert (tmp_path / "clip.gif").stat().st_size and experiment.load_agent(run).speak([(0, 0)])


@pytest.mark.parametrize("name", AGENTS)
def test_a_single_agent_trains_on_the_gpu_and_scores_alike_on_the_cpu(name, tmp_path, capsys):
    pipeline, settings = AGENTS[name]
    run = pipeline.train(out=tmp_path, preset="smoke", device="cuda", report=False, **settings)
    assert json.loads((run / "config.json").read_text())["machine"]["device"] == "cuda"
    assert scores(capsys, run, "cuda").keys() == scores(capsys, run, "cpu").keys()


@real
@pytest.mark.parametrize("name", AGENTS)
def test_one_seed_gives_one_single_agent_on_cuda(name, tmp_path):
    pipeline, settings = AGENTS[name]
    first, second = (
        stored_state(
            RunFolder(pipeline.train(out=out, preset="smoke", device="cuda", report=False, **settings))
        )
        for out in (tmp_path / "first", tmp_path / "second")
    )
    assert all(torch.equal(first[key], second[key]) for key in first)


@real
@pytest.mark.parametrize("game", [{"first_updates": 200}, {"scenario": "signalling"}], ids=str)
def test_a_batch_learns_on_cuda(game, tmp_path, generations):
    settings = game | {"device": "cuda", "generations": 1, "evaluation_episodes": 200, "report": False}
    for run in train_batch([settings | {"seed": seed, "out": tmp_path / str(seed)} for seed in (0, 1)], ""):
        assert generations(run)[0]["seen"]["success"] > 0.8
