"""Input past a limit is refused, with a message that gives the limit."""

import gzip
import json
import os
import sys
from pathlib import Path

import pytest

from analysis import InputError, load_run, load_study
from analysis.core import limits
from analysis.core.text_files import read_text
from analysis.score import Settings, score_file

DEEP = "[" * 100_000 + "]" * 100_000


def nested(depth):
    """A row whose braces and brackets are `depth` deep."""
    return '{"message": "a", "colour": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def wide(columns):
    return ",".join(map(str, range(1, columns))) + ",message\n" + "a," * (columns - 1) + "a\n"


def long_message(symbols):
    return "colour,message\nred," + "a" * symbols


@pytest.fixture
def score(tmp_path):
    def score(text, **options):
        (tmp_path / "table").write_text(text)
        return score_file(Settings((tmp_path / "table",), **options))

    return score


@pytest.mark.parametrize(
    ("table", "most", "message"),
    [(wide, 256, "256 columns"), (long_message, 1000, "limit is 1,000")],
)
def test_a_table_may_reach_a_limit_but_not_pass_it(table, most, message, score):
    assert score(table(most))["rows"]["read"] == 1
    with pytest.raises(InputError, match=message):
        score(table(most + 1))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        pytest.param(
            nested(40_000),
            {},
            "Line 1 nests JSON",
            marks=pytest.mark.skipif(sys.version_info >= (3, 14), reason="its json module reads that deep"),
        ),
        (long_message(200_000), {}, "Line 2 has more than 100,000 characters"),
        (long_message(1) + "\n" * 1_000_000, {}, "more than 1,000,000 lines"),
        (long_message(1), {"shuffles": 1_000_001}, "--shuffles .* 1,000,000 or fewer"),
        (long_message(1), {"max_rows": 10_001}, "--max-rows .* 10,000 or fewer"),
    ],
    ids=["nesting", "line", "lines", "shuffles", "max-rows"],
)
def test_other_limits_of_scoring(text, options, message, score):
    with pytest.raises(InputError, match=message):
        score(text, **options)


def test_read_text_takes_a_limit(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text("seed = 1")
    assert read_text(path, largest=8) == "seed = 1"
    with pytest.raises(InputError, match="limit of 7 bytes"):
        read_text(path, largest=7)
    with pytest.raises(InputError, match="Cannot read"):
        read_text(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/zero")
def test_a_file_without_an_end_is_refused(folder):
    with pytest.raises(InputError, match=r"limit of 50\.0 MB"):
        read_text(Path("/dev/zero"))
    (folder / "summary.json").unlink()
    (folder / "summary.json").symlink_to("/dev/zero")
    with pytest.raises(InputError, match="not an ordinary file"):
        _ = load_run(folder).status


def read_everything(folder):
    run = load_run(folder)
    return run.status, run.training, run.words(), run.episodes(), run.features()


@pytest.mark.parametrize("name", ["config.json", "summary.json", "metrics.jsonl"])
def test_a_runs_file_may_be_neither_vast_nor_deep(name, folder):
    (folder / name).write_text(DEEP + "\n")
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_everything(folder)
    os.truncate(folder / name, limits.RUN_FILE_BYTES + 1)
    with pytest.raises(InputError, match=f"{name} holds more than the limit"):
        read_everything(folder)


def test_a_transcript_is_measured_unpacked(folder, monkeypatch):
    monkeypatch.setattr(limits, "RUN_FILE_BYTES", 100_000)
    path = folder / "transcripts/generation-002.episodes.csv.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()) + b"\n" * 100_000))
    with pytest.raises(InputError, match="holds more than the limit"):
        load_run(folder).episodes()


def test_a_transcript_padded_with_zeros_is_damaged(folder):
    os.truncate(folder / "transcripts/generation-002.features.csv.gz", 100_000)
    with pytest.raises(InputError, match="is damaged"):
        load_run(folder).features()


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("metrics.jsonl", {"charts/success": 1e101}, "is damaged"),
        ("transcripts/generation-002.words.json", {"words": [[1] * 100_001] * 6}, "100,000 symbols"),
    ],
    ids=["number", "word"],
)
def test_other_limits_of_a_run(name, changes, message, folder):
    (folder / name).write_text(json.dumps({"format": 1, "step": 1, "generation": 1} | changes) + "\n")
    with pytest.raises(InputError, match=message):
        read_everything(folder)


def test_a_config_cannot_ask_for_endless_kinds_or_cells(folder, make_study, editing):
    with editing(folder / "config.json") as config:
        config["game"]["attributes"] = [{"name": str(name), "values": ["a", "b"]} for name in range(40)]
    with pytest.raises(InputError, match="10,000 kinds"):
        load_run(folder)
    study = make_study({str(name): [None] for name in range(11)})
    with editing(study / "config.json") as config:
        config["seeds"] = list(range(10_000))
    with pytest.raises(InputError, match="100,000 cells"):
        load_study(study)
