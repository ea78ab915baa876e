import contextlib
import functools
import gc
import json
import multiprocessing
import os
import shutil
import signal
from multiprocessing import forkserver
from pathlib import Path
from types import SimpleNamespace

import pytest

# Test processes run side by side, one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["WANDB_ERROR_REPORTING"] = "false"
# A shell starts its background jobs deaf to Ctrl-C, which some tests press.
signal.signal(signal.SIGINT, signal.default_int_handler)
# A run waits for the disk some forty times, in case of a power cut. Only the commands that tests start do so.
os.fsync = lambda descriptor: None
gc.set_threshold(50_000)  # the default of 700 new objects is for small programs

ROOT = Path(__file__).parents[1]
STORED_RUN = ROOT / "tests" / "fixtures" / "lineage-format-1"
# These packages cannot make a run, so their tests are quick unless marked slow. Others must be marked quick.
QUICK_FOLDERS = ("analysis", "learners", "scenarios")
# What a study's worker would spend its first seconds on.
WORKER_IMPORTS = ["tests.conftest", "experiment.study.cells", "experiment.iterated.method"]


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups, and -m the markers
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in QUICK_FOLDERS and not item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.quick)
        # The tests that share a module's fixture share a process, so that the fixture is made once.
        if any(found[-1].scope == "module" for found in item._fixtureinfo.name2fixturedefs.values()):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    # The slow tests go first, so that the processes finish together.
    items.sort(key=lambda item: item.path.parent.name in QUICK_FOLDERS)


def pytest_collection_finish():
    """The imported libraries are millions of objects, which the garbage collector need not search again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def study_workers_start_at_once():
    """A study's workers are forked from a server that has imported torch, and has run no test.

    Studies that a test starts as a command, a script or a notebook spawn their workers as a user's do.
    """

    @functools.cache
    def server():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(WORKER_IMPORTS)
        with contextlib.chdir(ROOT):  # where the server finds our packages
            forkserver.ensure_running()
        return context

    with pytest.MonkeyPatch.context() as patch:
        if "forkserver" in multiprocessing.get_all_start_methods():
            patch.setattr(
                "experiment.study.cells.multiprocessing", SimpleNamespace(get_context=lambda _: server())
            )
        yield


@pytest.fixture(scope="session", autouse=True)
def cache_of_the_tests(tmp_path_factory):
    """Keeps the bounds that tests compute out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOSSOGENY_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def pdfs_without_fonts(request, monkeypatch):
    """Embedding a font takes longer than drawing the figure."""
    if not request.node.get_closest_marker("no_shortcuts"):
        import matplotlib  # only now that NumPy's threads are set

        monkeypatch.setitem(matplotlib.rcParams, "pdf.use14corefonts", True)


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
