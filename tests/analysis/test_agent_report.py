"""What the report of a single agent says, alone and beside others."""

import base64
import html
import re

import pytest
from PIL import Image

from analysis import AgentRun
from analysis.report import agent, write_report
from analysis.report.__main__ import main
from analysis.report.agent_findings import agent_findings
from analysis.report.gaps import Gaps


def found(report, tag):
    pieces = re.findall(f"<{tag}(?: [^>]*)?>(.*?)</{tag}>", report.read_text(encoding="utf-8"), re.DOTALL)
    return [" ".join(html.unescape(re.sub("<[^>]*>", " ", piece)).split()) for piece in pieces]


def opening(report):
    return found(report, "header")[0]


def sentences(folder):
    """What a comparison says of the run."""
    return " ".join(agent_findings(AgentRun(folder), Gaps()))


def test_the_command_writes_the_whole_page(make_agent):
    folder = make_agent(tests={"near": 0.8, "far": 0.3})
    with (folder / "metrics.jsonl").open("a") as log:
        log.write('{"step": 1250, "round": 2, "charts/goals": 3, "losses/word_loss": 1, "charts/SPS": 9}\n')
    for number, colour in ((999, "red"), (1000, "blue")):
        Image.new("RGB", (4, 4), colour).save(folder / "media" / f"round-{number}.gif")
    assert main([str(folder)]) == 0
    report = folder / "report.html"
    assert found(report, "h2") == ["Scores", "Other test sets", "Training", "Rounds", "Clip", "Settings"]
    assert found(report, "figcaption") == [
        *("Success", "Return", "near", "far"),
        *("Return", "Goals stored", "Entropy", "Word loss", "Round 1000"),
    ]
    assert base64.b64encode((folder / "media/round-1000.gif").read_bytes()) in report.read_bytes()
    assert "2 2,000 1.5 0.90 0.83 to 0.94 1.80 1.60 to 2.00 0.10 20.0" in found(report, "tr")
    assert "success ranged from 30% (far) to 80% (near)" in sentences(folder)
    assert "Its success was above a random policy's." in opening(report) and "Agent 0.90" in opening(report)


@pytest.mark.parametrize(
    ("success", "random", "expected"),
    [
        (0.9, 0.1, "success was 90% (95% interval 82.6% to 94.5%), above a random policy's 10%"),
        (0.2, 0.1, "not clearly different from a random policy's 10%"),
        (0.1, 0.9, "return was 0.200 (95% interval 0.002 to 0.398), below a random policy's 1.800"),
        (None, None, "1,000 frames, the agent was scored on 101 episodes of Maze-v0. Its mean return was 7"),
    ],
)
def test_the_opening_follows_the_scores(make_agent, success, random, expected):
    report = write_report([folder := make_agent(successes=[success], random=random)])
    assert expected in sentences(folder)
    assert ("Success" in found(report, "figcaption")) == (success is not None)


def test_a_change_of_environment_is_shown(make_agent, editing):
    folder = make_agent()
    with editing(folder / "summary.json") as summary:
        summary["rounds"][0]["env"] = "Easy-v0"
    report = write_report([folder])
    assert "in another environment" in opening(report)
    assert "Easy-v0" in found(report, "td")


def test_a_run_without_rounds_gets_a_page(make_agent):
    folder = make_agent(successes=[], status="interrupted")
    report = write_report([folder])
    assert "This run was interrupted. No round has finished." in opening(report)
    assert found(report, "h2") == ["Training", "Settings"]
    (folder / "metrics.jsonl").write_text("")
    assert found(write_report([folder]), "h2") == ["Settings"]


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("summary.json", ["Training"]),
        ("metrics.jsonl", ["Scores", "Rounds"]),
        ("media/round-002.gif", ["Scores", "Training", "Rounds"]),
    ],
)
def test_a_damaged_file_is_named_and_the_rest_shown(make_agent, name, left):
    folder = make_agent()
    (folder / name).write_text("{\n")
    report = write_report([folder])
    assert found(report, "h2") == ["What could not be read", *left, "Settings"]
    assert f"{name} is damaged" in found(report, "li")[0]


def test_the_page_says_when_it_meets_a_limit(make_agent, monkeypatch):
    monkeypatch.setattr(agent, "_TESTS", 1)
    folder = make_agent(successes=[0.5] * 30, tests={"near": 0.8, "far": 0.3})
    (folder / "media/round-030.gif").write_bytes(bytes(2_200_001))
    text = found(write_report([folder]), "main")[0]
    assert "20 evenly spaced rounds of 30" in text
    assert "the first 1 test sets of 2" in text
    assert "It is media/round-030.gif in the run folder" in text


def test_several_runs_are_compared(make_agent, tmp_path):
    runs = [
        make_agent("a", tests={"far": 0.3}),
        make_agent("b", [0.4], seed=1),
        make_agent("c", [], status="running"),
    ]
    (runs[1] / "metrics.jsonl").unlink()
    report = write_report(runs, tmp_path / "page.html")
    assert "differ in: seed. Final success ranges from 0.40 (b) to 0.90 (a)." in opening(report)
    assert found(report, "figcaption") == ["Success", "Return", "far", "Return", "Entropy"]
    assert {"far, success 0.30", "b 1"} <= set(found(report, "tr"))
    assert "metrics.jsonl is missing" in found(report, "li")[0]


def test_runs_without_rounds_are_compared_by_their_settings(make_agent, tmp_path):
    report = write_report([make_agent("a", []), make_agent("b", [], seed=1)], tmp_path / "page.html")
    assert found(report, "h2") == ["Settings that differ", "Each run", "Settings in common"]


def test_a_lineage_and_a_single_agent_are_not_compared(make_agent, folder, tmp_path, capsys):
    assert main([str(make_agent()), str(folder), "--out", str(tmp_path / "page.html")]) == 1
    assert "cannot be compared" in capsys.readouterr().err
    assert not (tmp_path / "page.html").exists()
