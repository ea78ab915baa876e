"""What the report says, and which files it touches."""

import base64
import html
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from analysis import InputError, load_run
from analysis.report import write_report
from analysis.report.__main__ import main
from analysis.report.embedding import CLIP_BYTES, kind_address, read_clip
from analysis.report.findings import findings
from analysis.report.gaps import Gaps
from analysis.report.tables import measures_table

SECTIONS = [
    *("Scores", "Grammar", "Dictionary", "Structure", "Cross-play", "Symbols, step by step"),
    *("What the listener makes of it", "Clips", "Settings"),
]


def headings(report):
    return re.findall("<h2>(.*?)</h2>", report.read_text(encoding="utf-8"))


def text_of(report):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", report.read_text(encoding="utf-8"))).split())


def opening(folder):
    return " ".join(findings(load_run(folder), Gaps()))


def snapshot(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_the_command_adds_a_whole_report_and_changes_nothing_else(folder):
    before = snapshot(folder)
    subprocess.run([sys.executable, "-m", "analysis.report", folder], check=True)
    after = snapshot(folder)
    del after[folder / "report.html"]
    assert after == before
    assert headings(folder / "report.html") == SECTIONS


@pytest.mark.parametrize(
    ("seen", "scrambled", "expected"),
    [
        (0.30, 0.30, "did not beat chance: it succeeded in 30% of episodes"),
        (0.36, 0.33, "did not clearly beat chance"),
        (0.95, 0.34, "it scored 34%, so the messages matter"),
        (0.95, 0.94, "no clear sign that the messages help"),
    ],
)
def test_the_opening_follows_the_scores(folder, editing, seen, scrambled, expected):
    with editing(folder / "summary.json") as summary:
        summary["generations"][-1]["seen"]["success"] = seen
        summary["generations"][-1]["scrambled"]["success"] = scrambled
    assert expected in opening(folder)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("14 15 24 25 34 35", "Similar kinds have similar words.*topsim is 1.00.*p = 0.017"),
        ("14 25 24 35 34 15", "no clear structure: topsim is 0.17"),
        ("10 20 30 40 50 60", "a word of its own. Topsim is undefined"),
        ("10 10 20 20 30 30", "The 6 kinds share 3 words"),
        ("00 00 00 00 00 00", "It says the same for all 6 kinds"),
    ],
)
def test_the_opening_follows_the_words(folder, editing, words, expected):
    with editing(folder / "transcripts/generation-002.words.json") as stored:
        stored["words"] = [list(map(int, word)) for word in words.split()]
    assert re.search(expected, opening(folder))


@pytest.mark.parametrize(
    ("high", "expected"), [(0.8, "Similar kinds have"), (1.0, "no more regular than an")]
)
def test_topsim_is_judged_beside_untrained_networks(folder, editing, high, expected):
    with editing(folder / "transcripts/generation-002.words.json") as stored:
        stored["words"] = [[colour, size] for colour in (1, 2, 3) for size in (4, 5)]
    assert "no figure for untrained networks" in opening(folder)
    with editing(folder / "summary.json") as summary:
        summary["generations"][-1] |= {"untrained_topsim": 0.5, "untrained_topsim_p95": high}
    assert re.search(f"{expected}.*average 0.50.*By Hamming distance, topsim is 1.00", opening(folder))


@pytest.mark.parametrize(
    ("settings", "said", "unsaid"),
    [
        ({}, "feedback was the target.*additive speaker and listener have structure", "was reward alone"),
        ({"belief_loss": False}, "rewarded by the listener's belief", "listener was told"),
        ({"belief_loss": False, "belief_credit": False, "learner": "mlp"}, "was reward alone", "built in"),
        ({"learner": "recurrent", "signalling_bias": 6}, "was reward alone.*distinct words", "built in"),
        ({"hard_distractors": True}, "need not name its whole kind", "was reward alone"),
    ],
)
def test_the_report_opens_with_what_the_agents_were_told(folder, editing, settings, said, unsaid):
    with editing(folder / "config.json") as config:
        config["settings"] |= settings
    top = html.unescape(write_report([folder]).read_text("utf-8").split("<h2")[0])
    assert re.search(said, top) and unsaid not in top and "shows nothing about transmission" in top


def test_consistency_is_of_the_guides_moves_and_coordination_of_the_movers(folder):
    # Each guide says one symbol and makes that move at once. Movers do nothing a step later.
    columns = ["episode", "mover", "guide", "symbols", "moves"]
    pairs = [(0, 0), (0, 1), (1, 0), (1, 1)]
    rows = [(i, me, 1 - me, (said[1 - me],), (said[me], 0)) for i, said in enumerate(pairs) for me in (0, 1)]
    echoing = [(*row[:4], (0, *row[3])) for row in rows]
    episodes = {1: pd.DataFrame(rows, columns=columns), 2: pd.DataFrame(echoing, columns=columns)}
    table = measures_table(load_run(folder), [1, 2], {}, episodes)
    assert table.loc["Speaker consistency (bits)"].tolist() == [1, 0]
    assert table.loc["Instantaneous coordination (bits)"].tolist() == [0, 1]


def test_damaged_files_are_named_and_the_rest_is_shown(folder):
    damaged = [
        *("transcripts/generation-002.words.json", "transcripts/generation-001.episodes.csv.gz"),
        *("transcripts/generation-001.features.csv.gz", "transcripts/cross-play.json"),
        *("media/generation-001.gif", "media/kinds/3.png"),
    ]
    for name in damaged:
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content[: len(content) // 2])
    (folder / "metrics.jsonl").unlink()
    report = write_report([folder])
    # The grammar is that of the last words.
    assert headings(report) == ["What could not be read", *(each for each in SECTIONS if each != "Grammar")]
    for name in [*damaged, "metrics.jsonl"]:
        assert text_of(report).count(name) == 1


def test_a_picture_that_is_broken_or_claims_to_be_vast_is_damage(folder):
    kind, clip = folder / "media/kinds/0.png", folder / "media/generation-001.gif"
    png, gif = kind.read_bytes(), clip.read_bytes()
    length = png.index(b"IDAT") - 4
    kind.write_bytes(png[:length] + (10).to_bytes(4) + png[length + 4 :])
    clip.write_bytes(gif[:6] + b"\xff" * 4 + gif[10:])  # its width and height
    for read, path in ((kind_address, kind), (read_clip, clip)):
        with pytest.raises(InputError, match="is damaged"):
            read(path)


def test_a_damaged_summary_leaves_the_training_curve_and_settings(folder):
    (folder / "summary.json").write_text("{")
    report = write_report([folder])
    assert headings(report) == ["What could not be read", "Scores", "Settings"]
    assert "summary.json is damaged" in text_of(report)


@pytest.mark.parametrize(("kept", "expected"), [(1, "finished 1 of 2"), (0, "No generation has finished")])
def test_an_unfinished_run_is_reported_as_far_as_it_came(folder, editing, kept, expected):
    with editing(folder / "summary.json") as summary:
        summary.update(status="interrupted", generations=summary["generations"][:kept])
    shutil.rmtree(folder / "media")
    for path in [*folder.glob("transcripts/*features*"), folder / "transcripts/cross-play.json"]:
        path.unlink()
    (folder / "metrics.jsonl").write_text('{"step": 4')
    text = text_of(write_report([folder]))
    assert "was interrupted" in text and expected in text
    assert "could not be read" not in text and "Generation 2" not in text


def test_another_environment_is_reported_by_its_returns(foreign_folder):
    report = write_report([foreign_folder])
    assert headings(report) == ["Scores", "Clips", "Settings"]
    assert "Generation 2 Compared with Mean return -20.00 -10.00 in generation 1" in text_of(report)


@pytest.mark.slow
def test_a_large_run_stays_under_five_megabytes_and_says_what_is_left_out(folder, editing):
    random = np.random.default_rng(0)
    with editing(folder / "config.json") as config:
        for attribute, count in zip(config["game"]["attributes"], (11, 10), strict=True):
            attribute["values"] = [f"value {number}" for number in range(count)]
    with editing(folder / "summary.json") as summary:
        summary["generations"] = [summary["generations"][1] | {"generation": n} for n in range(1, 91)]
    for number in range(1, 91):
        words = random.integers(2, size=(110, 25)).tolist()
        path = folder / f"transcripts/generation-{number:03d}.words.json"
        path.write_text(f'{{"format": 1, "words": {words}}}')
    for path in folder.glob("transcripts/generation-002.*.gz"):
        shutil.copy(path, path.with_name(path.name.replace("002", "090")))
    for kind in range(6, 110):
        shutil.copy(folder / "media/kinds/1.png", folder / f"media/kinds/{kind}.png")
    for number, side in ((1, 870), (90, 2000)):
        noise = random.integers(256, size=(side, side), dtype=np.uint8)
        Image.fromarray(noise).save(folder / f"media/generation-{number:03d}.gif")
    assert 0.9 * CLIP_BYTES < (folder / "media/generation-001.gif").stat().st_size < CLIP_BYTES

    report = write_report([folder])
    # With room to spare for a second clip of the largest size that is embedded.
    assert report.stat().st_size + CLIP_BYTES * 4 / 3 < 5_000_000
    text = text_of(report)
    assert "10 evenly spaced generations of 90" in text and "100 evenly spaced kinds of 110" in text
    assert "Left out to keep this page small. It is media/generation-090.gif" in text
    assert "could not be read" not in text


def test_a_comparison_names_the_differences(copy_run, editing, tmp_path, monkeypatch):
    runs = [copy_run("left/run"), copy_run("right/run")]
    for number, run in enumerate(runs):
        with editing(run / "config.json") as config:
            config["settings"].update(seed=number, out=str(run))
        with editing(run / "summary.json") as summary:
            summary["generations"][-1]["seen"]["success"] = 0.9 - number / 2
    monkeypatch.chdir(tmp_path)
    write_report(runs)
    text = text_of(tmp_path / "comparison.html")
    assert "These runs differ in: seed." in text
    assert "ranges from 0.40 (right/run) to 0.90 (left/run)" in text
    assert not (runs[0] / "report.html").exists()


def test_a_comparison_takes_runs_of_every_sort(folder, foreign_folder, copy_run, tmp_path):
    damaged = copy_run("damaged")
    (damaged / "summary.json").unlink()
    text = text_of(write_report([folder, foreign_folder, damaged], tmp_path / "all.html"))
    assert "3 runs compared" in text and "summary.json is missing" in text and "-20.00" in text
    shutil.copytree(damaged, tmp_path / "also damaged")
    report = write_report([damaged, tmp_path / "also damaged"], tmp_path / "all.html")
    assert "By generation" not in headings(report)


def test_names_stay_text_in_figures(copy_run, tmp_path):
    names = [r"$\nonsense{$", "_<b>語"]
    report = write_report([copy_run(name) for name in (*names, "bell\a")], tmp_path / "names.html")
    encoded = re.search('svg\\+xml;base64,([^"]*)', report.read_text(encoding="utf-8"))[1]
    labels = set(ElementTree.fromstring(base64.b64decode(encoded)).itertext())
    assert {*names, "bell?"} <= labels


def test_only_a_report_is_overwritten(folder, capsys):
    before = snapshot(folder)
    for out in (folder / "summary.json", folder / "media"):
        assert main([str(folder), "--out", str(out)]) == 1
        assert "is not a Glossogeny report" in capsys.readouterr().err
    assert snapshot(folder) == before

    (folder / "summary.json").rename(folder / "aside.json")
    assert "Dictionary" not in headings(write_report([folder]))
    (folder / "aside.json").rename(folder / "summary.json")
    assert "Dictionary" in headings(write_report([folder]))


def test_bad_paths_get_one_line(foreign_folder, tmp_path, capsys):
    (tmp_path / "loop").symlink_to("loop")
    for arguments, expected in (
        ([tmp_path / "loop"], "not a run folder"),
        ([], "Give one run folder"),
        ([tmp_path / "nowhere"], "not a run folder"),
        ([foreign_folder, "--out", foreign_folder / "config.json" / "page.html"], "Cannot write"),
    ):
        assert main(list(map(str, arguments))) == 1
        message = capsys.readouterr().err
        assert message.startswith("error: ") and expected in message and message.count("\n") == 1
