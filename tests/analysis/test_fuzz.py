"""Damage files at random. Each must give a valid result, or an InputError with a message."""

import gzip
import json
import random
from contextlib import contextmanager

import pytest
from PIL import Image

from analysis import InputError, load_run, load_study
from analysis.report.agent_findings import agent_findings
from analysis.report.embedding import kind_address, read_clip
from analysis.report.findings import findings
from analysis.report.gaps import Gaps
from analysis.score import Settings, score_file
from experiment.files.edge_files import read_edges

pytestmark = pytest.mark.filterwarnings("error")  # A command would print a warning beside its message.

TABLES = [
    'colour,size,message\nred,1,01\nred,2,02\n"pale, blue",1,11\n"pale, blue",2,\n',
    "A title\n\n;colour;message\n0;grün;wa ki\n1;red;wa\n2;red;ki po\n",
    '{"colour": "red", "size": 1, "message": [0, 1]}\n{"colour": [1], "size": 2.0, "message": "02"}\n',
]
PIECES = [
    *(bytes([byte]) for byte in b',;\t|"\n\r {}[]:#\\-.09\x00\xff\x81'),
    *(text.encode() for text in ("message", "unnamed ", "null", "Total", "1e999", "\\ud800", "```", "²")),
    *(b"\xef\xbb\xbf", b"\xff\xfe", b"9" * 400, b"[" * 2000),
]
VALUES = [
    *(None, True, 0, -1, 1, 0.5, 2**63, 10**400, 1e308, -1e308, float("nan")),
    *("", "eval", "\ud800", "x" * 300, [], [[]], [None], {}, {"eval": 1}),
]


def garbled(content, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(content))
        end = start + chance.choice([0, 0, 1, 1, 5, 40])
        content = content[:start] + chance.choice([*PIECES, b"", content[start:end] * 2]) + content[end:]
    return content


def with_odd_value(content, chance):
    """Still JSON, but with one value replaced or removed."""
    document = nest = json.loads(content)
    while True:
        key = chance.choice(list(nest) if isinstance(nest, dict) else range(len(nest)))
        if not (nest[key] and isinstance(nest[key], dict | list)) or chance.random() < 0.1:
            break
        nest = nest[key]
    nest[key] = chance.choice(VALUES)
    if chance.random() < 0.1:
        del nest[key]
    return json.dumps(document).encode()


def damaged(content, suffix, chance):
    if chance.random() < 0.75:
        if suffix == ".json":
            return with_odd_value(content, chance)
        if suffix == ".jsonl":
            return content + with_odd_value(chance.choice(content.splitlines()), chance) + b"\n"
        if suffix == ".gz":
            return gzip.compress(garbled(gzip.decompress(content), chance), compresslevel=1)
    return garbled(content, chance)


@contextmanager
def result_or_message(content):
    try:
        yield
    except InputError as error:
        assert str(error).endswith(".") and "\n" not in str(error), content
    except Exception as error:
        error.add_note(f"The file held {content[:5000]!r}")
        raise


def fuzz(path, read, times):
    chance, original = random.Random(path.name), path.read_bytes()
    read()
    for _ in range(times):
        path.write_bytes(content := damaged(original, path.suffix, chance))
        with result_or_message(content):
            read()


@pytest.mark.parametrize("table", TABLES, ids=["commas", "semicolons", "JSON Lines"])
def test_language_tables(table, tmp_path):
    path = tmp_path / "language.txt"
    path.write_bytes(table.encode())

    def read():
        scores = score_file(Settings((path,), shuffles=1))
        assert scores["rows"]["read"] >= scores["rows"]["meanings"] >= 1
        assert all(scores[name] is None or abs(scores[name]) <= 1 for name in ("topsim", "posdis", "bosdis"))
        assert json.dumps(scores, allow_nan=False)

    fuzz(path, read, 35)


@pytest.mark.parametrize("text", [",a,b\n0,0,2\n1,1,2\n", "# a path\n0 1 {}\n1 2\n", "[[0, 1], [1, 2]]"])
def test_edges(text, tmp_path):
    (path := tmp_path / "edges.txt").write_text(text)

    def read():
        assert all(len(edge) == 2 for edge in read_edges(path))

    fuzz(path, read, 100)


LINEAGE_READERS = {
    "config.json": lambda run: run.kinds.empty or run.words(),
    "summary.json": lambda run: (run.generations, run.scores, findings(run, Gaps())),
    "metrics.jsonl": lambda run: run.training,
    "transcripts/generation-002.words.json": lambda run: run.words(),
    "transcripts/generation-002.episodes.csv.gz": lambda run: run.episodes(),
    "transcripts/generation-002.features.csv.gz": lambda run: run.features(),
    "transcripts/cross-play.json": lambda run: run.cross_play,
}


@pytest.mark.parametrize("name", LINEAGE_READERS)
def test_a_lineages_files(name, folder):
    fuzz(folder / name, lambda: LINEAGE_READERS[name](load_run(folder)), 20)


@pytest.mark.parametrize("name", ["config.json", "summary.json", "metrics.jsonl"])
def test_a_single_agents_files(name, make_agent):
    folder = make_agent(tests={"far": 0.3})

    def read():
        run = load_run(folder)
        assert agent_findings(run, Gaps()) and len(run.training)

    fuzz(folder / name, read, 8)


@pytest.mark.parametrize("name", ["config.json", "summary.json", "cells/c0/seed-0/summary.json"])
def test_a_studys_files(name, make_study):
    folder = make_study({"a": [{}, None]}, [{"condition": "a", "seed": 1, "error": "No memory."}])

    def read():
        study = load_study(folder)
        assert study.counts["finished"].sum() == len(study.final) and study.status is not None

    fuzz(folder / name, read, 8)


def test_pictures(folder):
    kind, clip = folder / "media/kinds/0.png", folder / "media/generation-001.gif"
    frames = [Image.new("P", (4, 4), colour) for colour in ("red", "blue")]
    frames[0].save(clip, save_all=True, append_images=frames[1:])
    fuzz(kind, lambda: kind_address(kind), 100)
    fuzz(clip, lambda: read_clip(clip), 100)
