"""Copies of the stored run, and ways to change them."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

STORED_RUN = Path(__file__).parents[1] / "fixtures" / "lineage-format-1"


@pytest.fixture
def copy_run(tmp_path):
    return lambda name: Path(shutil.copytree(STORED_RUN, tmp_path / name))


@pytest.fixture
def folder(copy_run):
    """Two generations of the default game, barely trained."""
    return copy_run("run")


@pytest.fixture
def editing():
    """`with editing(path) as document:` changes a JSON file."""

    @contextmanager
    def edit(path):
        document = json.loads(path.read_text())
        yield document
        path.write_text(json.dumps(document))

    return edit


@pytest.fixture
def foreign_folder(copy_run, editing):
    """A run on somebody else's environment: no game, no transcripts, and returns as the only scores."""
    folder = copy_run("foreign")
    shutil.rmtree(folder / "transcripts")
    shutil.rmtree(folder / "media")
    with editing(folder / "config.json") as config:
        config["game"] = None
    with editing(folder / "summary.json") as summary:
        summary["chance"] = None
        for record in summary["generations"]:
            seen = dict.fromkeys(record["seen"]) | {"return": -10.0 * record["generation"], "episodes": 50}
            kept = {name: record[name] for name in ("generation", "step", "episodes", "seconds")}
            record.update(dict.fromkeys(record), **kept, seen=seen)
    return folder


@pytest.fixture
def make_study(tmp_path):
    """`make_study({condition: [cell, ...]})` writes a study with a cell per seed, in folders c0, c1, ...

    A cell is None if it has not started, or else changes to the stored run: its `status`, `chance` and number
    of `generations`, and its last generation's `topsim` and `seen` success over 200 episodes.
    """

    def make(conditions, failures=(), status="finished"):
        study, listed = tmp_path / "study", []
        study.mkdir()
        for place, (name, cells) in enumerate(conditions.items()):
            listed.append({"name": name, "folder": f"c{place}", "settings": {"learner": "mlp"}})
            for seed, changes in enumerate(cells):
                if changes is not None:
                    write_cell(study / "cells" / f"c{place}" / f"seed-{seed}", **changes)
        config = {"module": "experiment.study", "name": "trial", "command": "", "conditions": listed}
        (study / "config.json").write_text(json.dumps({"format": 1, "seeds": [*range(len(cells))], **config}))
        (study / "summary.json").write_text(json.dumps({"format": 1, "status": status, "failures": failures}))
        return study

    return make


def write_cell(folder, topsim=0.5, seen=0.9, generations=2, **changes):
    summary = json.loads((STORED_RUN / "summary.json").read_text()) | changes
    first, last = summary["generations"]
    last["topsim"] = topsim
    last["seen"].update(success=seen, episodes=200)
    records = [first] * (generations - 1) + [last]
    summary["generations"] = [record | {"generation": number} for number, record in enumerate(records, 1)]
    folder.mkdir(parents=True)
    (folder / "summary.json").write_text(json.dumps(summary))


@pytest.fixture
def make_agent(tmp_path):
    """Writes a single agent's run, with a round of 1,000 frames for each of `successes`, and four updates.

    `tests` maps other test sets to their success. Return is twice success, or 7 where success is None.
    """

    def make(name="agent", successes=(0.2, 0.9), tests=None, random=0.1, status="finished", **settings):
        folder, settings = tmp_path / name, {"env": "Maze-v0", "seed": 0} | settings
        others = {test: agent_score(success) for test, success in (tests or {}).items()}
        rounds = [
            {
                "round": number,
                "env": settings["env"],
                "phase": "reward",
                "step": 1000 * number,
                "episodes": 9,
                "seconds": 1.5,
            }
            | {"eval": agent_score(success), "tests": others}
            for number, success in enumerate(successes, 1)
        ]
        config = {"module": "experiment.grid", "command": "train", "versions": {}, "settings": settings}
        summary = {"status": status, "random": agent_score(random), "rounds": rounds}
        log = [{"step": 250 * n, "round": 1, "losses/entropy": 1 / n} for n in range(1, 5)]
        for row in log[1:]:  # No episode ends in the first update.
            row["charts/episodic_return"] = 0.5
        (folder / "media").mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps({"format": 1, **config}))
        (folder / "summary.json").write_text(json.dumps({"format": 1, **summary}))
        (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in log))
        return folder

    return make


def agent_score(success):
    score = {"success": success, "return": 7 if success is None else 2 * success, "length": 20}
    for name in ("return", "length"):
        score |= {f"{name}_std": 1, f"{name}_min": 0, f"{name}_max": 30}
    return score | {"discounted_return": 0.1, "episodes": 101}
