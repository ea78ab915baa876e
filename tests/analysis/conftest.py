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
