"""What a release has stored keeps opening, scoring and resuming."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest

import analysis
from analysis.report import write_paper, write_report
from experiment import evaluate, iterated, play
from experiment.study import run_study

FIXTURES = Path(__file__).parent / "fixtures"


def stored(name, tmp_path):
    run = shutil.copytree(FIXTURES / name, tmp_path / "run")
    return run, json.loads((run / "summary.json").read_text()), json.loads((run / "config.json").read_text())


@pytest.mark.quick
@pytest.mark.parametrize("name", ["grid-format-1", "llm-format-1", "social-format-1", "text-gym-format-1"])
def test_a_stored_agent_opens_scores_as_it_did_and_resumes(name, tmp_path, capsys):
    run, summary, config = stored(name, tmp_path)
    assert len(analysis.load_run(run).rounds) == len(summary["rounds"]) and write_report([run]).exists()
    evaluate.main([str(run), "--json"])
    now = json.loads(capsys.readouterr().out)
    # Another processor's rounding may change a sampled action.
    assert now["eval"]["return"] == pytest.approx(summary["eval"]["return"], abs=0.05)
    assert now["eval"]["return"] > now["random"]["return"] + 0.15

    play.main([str(run), "--episodes", "1", "--out", str(tmp_path / "steps.jsonl")])
    steps = [json.loads(line) for line in (tmp_path / "steps.jsonl").read_text().splitlines()]
    assert [step["step"] for step in steps] == list(range(len(steps))) and len(steps) > 1

    frames = round(1.1 * config["settings"]["frames"]) + 1
    importlib.import_module(config["module"]).train(out=run, resume=True, frames=frames)
    resumed = json.loads((run / "summary.json").read_text())
    assert resumed["rounds"][:-1] == summary["rounds"] and resumed["frames"] > summary["frames"]
    assert resumed["eval"]["return"] > now["random"]["return"] + 0.15


def test_a_stored_study_opens_and_takes_another_seed(tmp_path):
    out, _, _ = stored("study-format-1", tmp_path)
    before = analysis.load_study(out).results
    run_study(FIXTURES / "study-format-1.toml", out=out, resume=True, seeds=[1], processes=1)
    after = analysis.load_study(out).results
    assert sorted(after["seed"]) == [0, 1] and len(before) == 1
    assert after[after["seed"] == 0]["seen_success"].item() == before["seen_success"].item()


def test_a_stored_game_that_talks_opens_scores_as_it_did_and_extends(tmp_path, capsys):
    run, summary, _ = stored("talk-format-2", tmp_path)
    assert len(analysis.load_run(run).episodes()) == 5 * 20 and write_report([run]).exists()
    evaluate.main([str(run), "--json", "--allow-import"])
    now = json.loads(capsys.readouterr().out)["generations"][1]["all"]
    assert now.pop("baseline") < now["success"] and now == summary["generations"][1]["all"]
    extended = analysis.load_run(iterated.train(out=run, resume=True, generations=3, allow_import=True))
    assert extended.scores.query("condition == 'seen'")["success"].tolist() == [1, 1, 1]


@pytest.mark.quick
@pytest.mark.parametrize(
    "name",
    [
        *(f"{name}-format-2" for name in ("parts", "entities", "referents", "sampled", "population")),
        "neighbours-format-3",
    ],
)
def test_a_stored_lineage_opens_scores_as_it_did_and_extends(name, tmp_path, capsys):
    run, summary, _ = stored(name, tmp_path)
    opened = analysis.load_run(run)
    assert len(opened.words()) == len(opened.kinds) and len(opened.pairs()) == 9 * name.startswith(
        "population"
    )
    evaluate.main([str(run), "--json"])
    now, then = json.loads(capsys.readouterr().out)["generations"][1], summary["generations"][1]
    assert now["all"]["return"] == pytest.approx(then["all"]["return"], abs=0.01)
    assert len(analysis.load_run(iterated.train(out=run, resume=True, generations=3)).generations) == 3


def test_a_stored_run_with_a_users_parts_opens_without_them_and_extends_with_them(
    tmp_path, capsys, monkeypatch
):
    run, summary, config = stored("own-parts-format-3", tmp_path)
    opened = analysis.load_run(run)
    assert opened.generations["word_count"].tolist() == [
        each["word_count"] for each in summary["generations"]
    ]
    assert len(opened.words()) == 9 and "erase(rate=0.05)" in write_report([run]).read_text()
    assert "1 symbol from a vocabulary of 6" in (write_paper(run) / "methods.md").read_text()
    with pytest.raises(analysis.InputError, match="my_idea"):
        iterated.train(out=run, resume=True, generations=3, allow_import=True)

    # The recorded sources are enough to restore the module, which then counts as unchanged.
    sources = ["from scenarios.batched import BatchedGame", *(part["source"] for part in config["parts"])]
    (tmp_path / "my_idea.py").write_text("\n".join(sources))
    monkeypatch.syspath_prepend(tmp_path)
    try:
        evaluate.main([str(run), "--json", "--allow-import"])
        now, then = json.loads(capsys.readouterr().out)["generations"][1], summary["generations"][1]
        assert (now["all"], now["word_count"]) == (pytest.approx(then["all"]), then["word_count"])
        iterated.train(out=run, resume=True, generations=3, allow_import=True)
    finally:
        sys.modules.pop("my_idea", None)
    assert len(analysis.load_run(run).generations) == 3
