"""wandb as people use it: sweeps, its own variables, and offline runs that are resumed or moved."""

import importlib
import json
from pathlib import Path

import pytest
import wandb
import yaml
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

import analysis
from analysis import InputError
from experiment import dashboard, iterated
from experiment.core.command import given_flags
from experiment.core.settings import build, declared, flatten, takes
from experiment.iterated.resolve import resolve
from experiment.iterated.settings import Settings
from experiment.study.pipelines import NAMES
from tests.wandb_files import history, records

SMOKE = {"preset": "smoke", "steps": 2, "evaluation_episodes": 4, "report": False, "wandb": "offline"}
OTHERS = [
    True,
    False,
    None,
    3,
    1e-05,
    "auto",
    "a b",
    [],
    [5, 5],
    [0.5, 0.25],
    [0.5, 1, 2],
    ["x y", "it's"],
    [[0, 1]],
    ["rnd", "ride"],
    {"a": [1]},
]


@pytest.fixture(autouse=True)
def fresh_wandb():
    """wandb reads its variables once in a process."""
    wandb.teardown()
    yield
    wandb.teardown()


def as_an_agent_sends(values):
    return create_sweep_command_args({"args": {name: {"value": value} for name, value in values.items()}})[
        "args"
    ]


@pytest.mark.parametrize("pipeline", NAMES)
def test_every_setting_is_read_as_a_sweeps_agent_sends_it(pipeline):
    kind = importlib.import_module(f"experiment.{pipeline}.settings").Settings
    defaults = {name: value for name, value in flatten(kind()).items() if name in declared(kind)}
    for values in (
        defaults,
        *({name: value for name in defaults if takes(kind, name, value)} for value in OTHERS),
    ):
        assert given_flags("", kind, as_an_agent_sends(values)) == values


def test_other_forms_of_a_sweeps_values():
    words = [
        "--worlds=64.0",
        "--learner_args.width=8",
        "--learner-args.layers=2",
        "--graph=None",
        "--wandb-tags=True",
    ]
    assert given_flags("", Settings, words) == {
        "worlds": 64,
        "learner_args": {"width": 8, "layers": 2},
        "graph": "None",
        "wandb_tags": ["True"],
    }
    with pytest.raises(InputError, match=r"--attributes cannot be \[5, 1\]"):
        build(Settings, given_flags("", Settings, ["--attributes=[5, 1]"]))
    words = "--same_agent=True --no-same-agent --seed 1 --seed=2 --learner-args a=1 --learner_args.b=2"
    assert given_flags("", Settings, words.split()) == {
        "same_agent": False,
        "seed": 2,
        "learner_args": {"a": 1, "b": 2},
    }


def test_the_example_sweep_trains_under_the_agents_run_id(tmp_path, monkeypatch):
    sweep = yaml.safe_load((Path(__file__).parents[2] / "examples/sweep.yaml").read_text())
    values = {
        name: each.get("value", each.get("values", [0])[0]) for name, each in sweep["parameters"].items()
    }
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep")
    monkeypatch.setenv("WANDB_RUN_ID", "chosen")
    own = [word.replace("online", "offline") for word in sweep["command"][4:-1]]
    iterated.main(
        [*own, *as_an_agent_sends(values | {"preset": "smoke", "generations": 1, "out": str(tmp_path)})]
    )
    config = json.loads((tmp_path / "config.json").read_text())
    assert values.items() <= config["settings"].items() and config["id"] == "chosen"
    assert any(sweep["metric"]["name"] in row for row in history(*tmp_path.glob("wandb/*-chosen/*.wandb")))


def test_variables_count_and_a_resumed_offline_run_is_marked_and_movable(tmp_path, monkeypatch):
    for name, value in {"PROJECT": "talk", "NAME": "pilot", "TAGS": "a, b", "ENTITY": "lab"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    run = iterated.train(out=tmp_path / "run", generations=1, wandb_entity="flag", **SMOKE)
    monkeypatch.setenv("WANDB_PROJECT", "another")
    iterated.train(out=run, resume=True, generations=2)
    files = sorted(run.glob("wandb/offline-run-*/*.wandb"))
    abouts = [next(each.run for each in records(file) if each.HasField("run")) for file in files]
    assert len(abouts) == 2 and abouts[0].run_id == abouts[1].run_id and abouts[1].resume
    for about, file in zip(abouts, files, strict=True):
        assert (about.project, about.display_name, about.tags, about.entity) == (
            "talk",
            "pilot",
            ["a", "b"],
            "flag",
        )
        assert not [
            each
            for each in records(file)
            if each.HasField("artifact") or each.request.HasField("log_artifact")
        ]
        assert list(file.parent.glob("files/media/table/dictionary*.table.json"))
    assert history(files[0])[-1]["_step"] < history(files[1])[0]["_step"]


def test_an_outage_stops_neither_a_run_nor_its_resume(tmp_path, monkeypatch, capsys):
    def login(verify=True):
        if verify:
            raise wandb.errors.AuthenticationError("the server cannot be reached")
        return True

    def init(**settings):
        raise wandb.errors.CommError("the server cannot be reached")

    monkeypatch.setattr(wandb, "login", login)
    monkeypatch.setattr(wandb, "init", init)
    run = iterated.train(out=tmp_path, generations=1, **SMOKE | {"wandb": "online"})
    iterated.train(out=run, resume=True, generations=2)
    assert len(analysis.load_run(run).generations) == 2
    assert capsys.readouterr().err.count("the run goes on without it") == 2


def test_a_missing_key_is_found_before_a_folder_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(wandb, "login", lambda verify: False)
    with pytest.raises(InputError, match="wandb login"):
        iterated.train(out=tmp_path / "run", **SMOKE | {"wandb": "online"})
    assert not (tmp_path / "run").exists()


def test_a_second_run_leaves_the_folder_of_the_first_alone(tmp_path, capfd):
    first = iterated.train(out=tmp_path / "first", generations=1, **SMOKE)
    before = set(first.rglob("*"))
    second = iterated.train(out=tmp_path / "second", generations=1, **SMOKE)
    wandb.teardown()  # the service writes its last lines as it ends
    run_id = json.loads((second / "config.json").read_text())["id"]
    assert set(first.rglob("*")) == before
    assert not [log for log in first.rglob("*.log") if run_id in log.read_text()]
    assert list(second.glob("wandb/offline-run-*/*.wandb")) and "WARNING" not in capfd.readouterr().err


def test_variables_do_not_touch_a_run_without_wandb(monkeypatch, recwarn):
    monkeypatch.setenv("WANDB_PROJECT", "talk")
    assert resolve({}).logging.wandb_project == "glossogeny" and not recwarn


def test_the_dashboard_draws_what_a_run_logs(tmp_path):
    run = iterated.train(out=tmp_path, **SMOKE | {"wandb": "disabled", "never_seen": 1})
    logged = set((run / "metrics.csv").read_text().partition("\n")[0].split(","))
    sections = {
        section.name: section.panels for section in dashboard.workspace("lab", "talk", "view").sections
    }
    curves = [
        name for panel in sections["Generations"] + sections["Training"] for name in (panel.x, *panel.y)
    ]
    # So short a run may say one word for all, which leaves its structure undefined.
    assert {name for name in curves if name not in logged} <= {
        f"measures/{n}" for n in ("topsim", "posdis", "bosdis")
    }
