"""`experiment.grid` as a command, and what `evaluate` and `play` do with its runs."""

import json

import imageio.v3 as imageio
import pytest
import torch

from analysis import load_run
from analysis.core.errors import InputError
from experiment import evaluate, grid, play
from experiment.bench.torch_ac_peer import Network as PeerNetwork
from experiment.core.run_folder import RunFolder
from experiment.grid.resolve import resolve
from experiment.single.rounds import stored_state
from learners.core.optimiser import under
from learners.core.segments import SegmentTrainer

EMPTY = "MiniGrid-Empty-Random-5x5-v0"


def smoke(out, **settings):
    return grid.train(**{"preset": "smoke", "env": EMPTY, "report": False, "out": out} | settings)


def weights(run):
    return under("weights", stored_state(RunFolder(run)))


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


def scored(capsys, *arguments):
    capsys.readouterr()
    evaluate.main([*map(str, arguments), "--json"])
    return json.loads(capsys.readouterr().out)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("grid")
    return smoke(out, report=True, evaluation_envs=["MiniGrid-Empty-6x6-v0"], wandb="offline")


@pytest.fixture(scope="module")
def letters(tmp_path_factory):
    return smoke(tmp_path_factory.mktemp("letters"), env="Letter-5x5-v5")


def test_a_run_folder_holds_scores_logs_and_a_report(run):
    summary = json.loads((run / "summary.json").read_text())
    assert (summary["format"], summary["status"], summary["frames"]) == (3, "finished", 256)
    assert summary["eval"]["episodes"] == summary["random"]["episodes"] == 8
    opened = load_run(run)
    assert opened.final.index.tolist() == ["eval", "MiniGrid-Empty-6x6-v0"]
    spreads = {f"{a}_{b}" for a in ("return", "rreturn", "num_frames") for b in ("mean", "std", "min", "max")}
    others = {"update", "SPS", "duration", "entropy", "value", "policy_loss", "value_loss", "grad_norm"}
    assert spreads | others <= {name.split("/")[-1] for name in opened.training}
    assert "data:image/gif" in (run / "report.html").read_text()
    assert list(run.glob("tensorboard/events*")) and list(run.glob("wandb/offline*"))


def test_evaluate_repeats_the_stored_score_and_lists_the_worst_episodes(run, capsys):
    found = scored(capsys, run, "--worst", 3)
    assert found["eval"] == json.loads((run / "summary.json").read_text())["eval"]
    returns = [episode["return"] for episode in found["worst"]]
    assert returns == sorted(returns) and len(returns) == 3 and returns[0] == found["eval"]["return_min"]
    other = scored(capsys, run, "--env", "MiniGrid-Empty-6x6-v0")["eval"]
    assert other["length"] == load_run(run).final.loc["MiniGrid-Empty-6x6-v0", "length"]


def test_an_agent_takes_a_formula_of_ones_own(letters, capsys):
    assert scored(capsys, letters, "--formula", "!a | !b U c | X true")["eval"]["success"] == 1
    assert scored(capsys, letters, "--formula", "a & b")["eval"]["return"] == -1


def test_play_records_and_shows(letters, tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    recorded, shown = tmp_path / "recorded.gif", tmp_path / "shown.gif"
    play.main([str(letters), "--episodes", "1", "--out", str(recorded)])
    play.main([str(letters), "--episodes", "1", "--out", str(shown), "--show", "--pause", "0"])
    assert len(imageio.imread(recorded)) > 1 and recorded.read_bytes() == shown.read_bytes()


def test_a_seed_fixes_a_run_with_any_number_of_workers(tmp_path):
    alone = weights(smoke(tmp_path / "alone"))
    assert same(alone, weights(smoke(tmp_path / "workers", workers=2)))
    assert not same(alone, weights(smoke(tmp_path / "other", seed=1)))


def test_a_stopped_run_resumes_with_no_gap_or_repeat_in_its_log(tmp_path, monkeypatch):
    update, calls = SegmentTrainer.update, iter(range(100))

    def stopping(*arguments):
        if next(calls) == 4:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(SegmentTrainer, "update", stopping)
    with pytest.raises(KeyboardInterrupt):
        smoke(tmp_path, frames=768, evaluate_every=3, checkpoint_seconds=0)
    grid.train(out=tmp_path, resume=True, frames=896)
    assert next(calls) == 8  # only the interrupted update was made twice
    opened = load_run(tmp_path)
    assert opened.training["charts/update"].dropna().tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert opened.rounds["step"].tolist() == [384, 768, 896]
    assert stored_state(RunFolder(tmp_path))["moments.0.step"] == 7 * 4 * 2


def test_fine_tuning_starts_from_the_other_runs_network(tmp_path):
    first = smoke(tmp_path / "first", memory="rim", recurrence=4)
    second = smoke(tmp_path / "second", env="MiniGrid-DoorKey-5x5-v0", warm_start=first, frames=0)
    assert same(weights(first), weights(second))


@pytest.mark.parametrize("frozen", [True, False])
def test_a_pretrained_formula_encoder_is_carried_over(frozen, tmp_path):
    camp = smoke(tmp_path / "camp", env="LTL-Bootcamp-v0")
    options = {"env": "Letter-5x5-v5", "pretrained_formula": camp, "freeze_formula": frozen}
    before, after = (
        under("formula", weights(smoke(tmp_path / str(frames), frames=frames, **options)))
        for frames in (0, 256)
    )
    assert same(under("formula", weights(camp)), before) and same(before, after) == frozen


@pytest.mark.parametrize("progression", ["partial", "none", "hidden"])
def test_what_is_seen_of_a_formula_chooses_the_network(progression, tmp_path):
    found = weights(smoke(tmp_path, env="Letter-5x5-v5", progression=progression))
    parts = {name.split(".")[0] for name in found} - {"image", "actor", "critic"}
    assert parts == {"partial": {"progress"}, "none": {"formula", "memory"}, "hidden": set()}[progression]


@pytest.mark.parametrize("preset", sorted({*resolve.presets} - {"smoke"}))
def test_every_preset_trains(preset, tmp_path):
    env = {"published-ltl": "Letter-7x7-v3", "published-bootcamp": "LTL-Bootcamp-v0"}.get(preset, EMPTY)
    few = {"preset": preset, "env": env, "worlds": 1, "epochs": 1, "evaluation_episodes": 1}
    assert not same(*(weights(smoke(tmp_path / str(frames), frames=frames, **few)) for frames in (0, 1)))


def test_film_reads_any_minigrid_view_as_pixels(tmp_path, capsys):
    film = {"network": "film", "image_input": "pixels", "film_channels": 8, "evaluation_episodes": 1}
    run = smoke(tmp_path, frames=1, env_args={"max_steps": 5}, **film)
    assert weights(run)["image.tiles.weight"].shape == (8, 3, 8, 8)
    other = "--env", "MiniGrid-Empty-5x5-v0", "--env-args", "max_steps=3", "agent_start_pos=(1,2)"
    assert scored(capsys, run, *other)["eval"]["length"] == 3


def test_a_memorys_recurrence_fits_a_short_rollout():
    assert resolve({"env": EMPTY, "algorithm": "a2c", "memory": "lstm"}).segments.recurrence == 8


def test_the_published_network_is_as_large_as_the_peers(tmp_path):
    run = smoke(tmp_path, preset="published", frames=0, evaluation_episodes=1)
    assert sum(weight.numel() for weight in weights(run).values()) == sum(
        weight.numel() for weight in PeerNetwork(view=7, actions=7).parameters()
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--env MiniGrid-DorKey-5x5-v0", "Did you mean MiniGrid-DoorKey-5x5-v0"),
        ("--env Pendulum-v1", "discrete actions"),
        ("--env-args sise=6", "sise"),
        ("--env Letter-7x7-v3 --formula a&(b|", "character"),
        (f"--env Letter-7x7-v3 --formula {'X' * 500}a", "character"),
        ("--env Letter-7x7-v3 --sampler Untl_1_3_1_2", "Until"),
        ("--formula a", "temporal logic"),
        ("--memory lstm --recurrence 7", "does not divide"),
        ("--recurrence 4", "--memory"),
        ("--rim-active 2", "no effect"),
        ("--algorithm a2c --epochs 4", "--algorithm ppo"),
        ("--evaluation-envs Letter-7x7-v3", "same view and actions"),
        ("--warm-start nowhere", "config.json"),
        ("--reshape-reward nowhere:f", "nowhere"),
        ("--worlds 4096 --rollout-steps 65536", "GB"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(flags, message, tmp_path):
    with pytest.raises(InputError, match=message):
        grid.main([*flags.split(), "--out", str(tmp_path / "run")])
    assert not list(tmp_path.iterdir())


def test_a_stored_run_that_names_code_needs_permission(tmp_path, capsys):
    run = smoke(tmp_path, env="tests.toy_worlds:Recall-v0")
    with pytest.raises(InputError, match="--allow-import"):
        scored(capsys, run)
    assert scored(capsys, run, "--allow-import")["eval"]["episodes"] == 8
