import json
import os
import shutil
import signal
from pathlib import Path

import pytest

# Test processes run side by side, one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["WANDB_ERROR_REPORTING"] = "false"
# A shell starts its background jobs deaf to Ctrl-C, which some tests press.
signal.signal(signal.SIGINT, signal.default_int_handler)

STORED_RUN = Path(__file__).parent / "fixtures" / "lineage-format-1"


def pytest_collection_modifyitems(items):
    """The slow tests go first, so that the processes finish together."""
    items.sort(key=lambda item: item.path.parent.name not in ("tests", "experiment"))


@pytest.fixture
def stored_run(tmp_path):
    """A copy of a tiny run, as format 1 stored it."""
    return Path(shutil.copytree(STORED_RUN, tmp_path / "stored"))


@pytest.fixture
def generations():
    """Reads a run's generations, without the one field that may differ between equal runs."""

    def read(run):
        records = json.loads((run / "summary.json").read_text())["generations"]
        return [{name: value for name, value in record.items() if name != "seconds"} for record in records]

    return read
