"""Tables as researchers have them: with columns of their own, in chains, as workbooks and as EGG's dumps."""

import datetime
import json
import sys
import types
from itertools import product

import openpyxl
import pandas as pd
import pytest
import torch

import analysis
from analysis import score
from analysis.report import __main__ as report

MEANINGS = list(product(["ring", "star", "<b>"], [0, 90, 350]))
REGULAR = [f"{shape[1]}{'aeu'[n % 3]}" for n, (shape, _) in enumerate(MEANINGS)]
MIXED = [REGULAR[n] for n in (4, 2, 6, 0, 8, 1, 3, 5, 7)]
HEADER = ["Chain", "Gen", "Shape", "Angle", "Word", "Remark"]
ROWS = [
    [chain, generation, *meaning, word, None]
    for chain in "AB"
    for generation, words in {10: REGULAR, 1: MIXED, 2: REGULAR if chain == "A" else MIXED}.items()
    for meaning, word in zip(MEANINGS, words, strict=True)
]
TABLE = pd.DataFrame(ROWS, columns=HEADER)
COLUMNS = ["--message", "word", "--attributes", "Shape", "Angle", "--shuffles", "20"]
CHAINS = [*COLUMNS, "--by", "Chain", "--generation", "Gen"]


@pytest.fixture
def scored(capsys):
    def scored(*arguments):
        status = score.main([*map(str, arguments), "--json"])
        output, errors = capsys.readouterr()
        return errors if status else json.loads(output)

    return scored


@pytest.fixture
def file(tmp_path):
    TABLE.to_csv(tmp_path / "chains.csv", index=False)
    return tmp_path / "chains.csv"


def workbook(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the", "experiment"])
    sheet = book.create_sheet("data")
    for row in rows:
        sheet.append(row)
    change(sheet)
    book.save(path)
    return path


def test_generations_are_compared_in_order_within_their_chain(file, scored):
    groups = scored(file, *CHAINS)["groups"]
    assert [group["by"] for group in groups] == [
        {"Chain": c, "Gen": g} for c in "AB" for g in ("1", "2", "10")
    ]
    error = analysis.word_change(MIXED, REGULAR)
    assert [group["transmission_error"] for group in groups] == [None, error, 0, None, 0, error]
    assert [group["grammar"]["found"] for group in groups] == [False, True, True, False, False, True]
    assert groups[2]["topsim"] == 1 and groups[2]["grammar"]["parts"]["angle"]["350"] == ["u"]


def test_a_filter_and_distances_reach_the_score(file, scored):
    distances = ["--circular", "angle=360", "--correlation", "pearson", "--message-distance", "edit-longer"]
    found = scored(file, *COLUMNS, "--where", "chain=a", "Gen!=1", *distances)
    options = {"meaning_distance": ["category", 360], "correlation": "pearson"}
    assert found["rows"]["read"] == 18 and found["topsim"] == pytest.approx(
        analysis.topsim(MEANINGS, REGULAR, **options)
    )


def arc(one, other):
    gap = abs(float(one["angle"]) - float(other["angle"]))
    return (one["shape"] != other["shape"]) + min(gap, 360 - gap) / 180


def test_a_function_of_ones_own_is_a_distance(file, scored):
    own = scored(file, *COLUMNS, "--meaning-distance", f"{__name__}:arc")
    assert (
        own["topsim"]
        == scored(file, *COLUMNS, "--circular", "angle=360")["topsim"]
        != scored(file, *COLUMNS)["topsim"]
    )
    assert "Cannot import" in scored(file, *COLUMNS, "--meaning-distance", "absent:arc")
    assert "hamming, euclidean" in scored(file, *COLUMNS, "--meaning-distance", "cosin")


def test_a_chains_parts_are_dated(file, scored):
    groups = scored(file, *CHAINS)["groups"]
    assert [groups[last]["grammar"]["since"]["shape"]["ring"] for last in (2, 5)] == ["2", "10"]


def test_a_repeated_flag_adds_to_its_values(file, scored):
    assert scored(file, *COLUMNS, "--where", "chain=A", "--where=gen=1")["rows"]["read"] == 9


def test_json_rows_without_a_message_can_be_filtered_out(tmp_path, scored):
    rows = [
        {"task": "test", "a": a, "b": b, "message": [a, float(b) if a else b]}
        for a in (0, 1, 2)
        for b in (0, 1)
    ]
    (path := tmp_path / "log.json").write_text(
        json.dumps([{"task": "welcome"}, {"task": "x", "message": None}, *rows])
    )
    assert scored(path, "--where", "task=test")["topsim"] == 1


def test_files_of_several_chains_are_no_run_of_generations(tmp_path, scored):
    files = [tmp_path / f"chain{chain}-gen{generation}.csv" for chain in (1, 2) for generation in (1, 2)]
    for path in files:
        TABLE[["Shape", "Angle", "Word"]][:9].to_csv(path)
    assert "no clear order" in scored(*files, "--message", "word", "--generation", "file")
    assert scored(*files[:2], "--message", "word", "--generation", "file")["groups"][1]["stability"] == 1


def test_every_format_gives_the_same_groups(file, tmp_path, scored):
    clean = scored(file, *CHAINS)
    TABLE.to_json(tmp_path / "array.json", orient="records", indent=2)
    TABLE[:20].to_csv(tmp_path / "first.tsv", sep="\t")
    TABLE[20:].iloc[:, ::-1].to_json(tmp_path / "rest.jsonl", orient="records", lines=True)
    merged = workbook(
        tmp_path / "book.xlsx", [["Results"], [], HEADER, *ROWS], lambda sheet: sheet.merge_cells("A4:A30")
    )
    for files in [tmp_path / "array.json"], [tmp_path / "first.tsv", tmp_path / "rest.jsonl"], [merged]:
        assert scored(*files, *CHAINS) == clean


def test_a_workbook_is_read_as_it_is_shown(tmp_path, scored):
    def pad(sheet):
        for cell in sheet["C"]:
            cell.number_format = "00"

    rows = [["a", "b", "message"], *([a, b, 10 * a + b] for a, b in product(range(3), range(2)))]
    assert scored(workbook(tmp_path / "book", rows, pad))["posdis"] == 1
    for cell, cause in (datetime.datetime(2020, 1, 2), "became the date"), ("=A2", "UNCALCULATED"):
        assert cause in scored(workbook(tmp_path / "book", [*rows, [3, 0, cell]]))
    assert "may have lost leading zeros" in scored(workbook(tmp_path / "book", rows))
    twice = workbook(tmp_path / "book", rows, lambda sheet: sheet.parent.copy_worksheet(pad(sheet) or sheet))
    assert "--sheet" in scored(twice) and scored(twice, "--sheet", "Data")["rows"]["read"] == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "Chain, Gen, Shape, Angle, Word, Remark'. Name the messages' with --message"),
        ([*COLUMNS, "--by", "chian"], "no column 'chian' for --by"),
        ([*COLUMNS, "--where", "chain=C"], "such as ['a', 'b']"),
        ([*COLUMNS, "--where", "chain"], "COLUMN=VALUE"),
        ([*COLUMNS, "--generation", "Shape"], "no clear order"),
        ([*COLUMNS, "--circular", "angle"], "period above 0"),
        ([*COLUMNS, "--circular", "gen=3"], "no attribute"),
        ([*COLUMNS, "--quantities", "shape"], "Line 2 has 'ring'"),
    ],
    ids=range(8),
)
def test_a_flag_that_does_not_fit_the_table_is_refused(options, cause, file, scored):
    assert cause in scored(file, *options)


def test_formatting_far_below_a_table_does_not_count_towards_its_size(tmp_path, scored):
    def format_the_last_row(sheet):
        sheet["Z1048576"].number_format = "0.00"

    rows = [["colour", "message"], ["red", "a"], ["blue", "b"]]
    assert scored(workbook(tmp_path / "book.xlsx", rows, format_the_last_row))["rows"]["read"] == 2


def test_columns_called_chain_and_generation_need_no_flag(tmp_path, scored):
    path, page = tmp_path / "plain.csv", tmp_path / "page.html"
    TABLE.rename(columns={"Gen": "generation", "Word": "message"}).to_csv(path, index=False)
    found = scored(path, "--shuffles", 5)
    assert [group["topsim"] == 1 for group in found["groups"]] == [False, True, True, False, False, True]
    assert found == scored(path, "--shuffles", 5, "--by", "chain", "--generation", "generation")
    assert report.main([str(path), "--shuffles", "5", "--out", str(page)]) == 0
    assert "Transmission error" in page.read_text("utf-8")


def test_the_report_stops_at_a_doubtful_column_too(file, tmp_path, capsys):
    assert report.main([str(file), "--message", "word", "--out", str(tmp_path / "page.html")]) == 1
    assert "'gen' is named like" in capsys.readouterr().err and not (tmp_path / "page.html").exists()


def test_the_report_draws_chains(file, tmp_path, capsys):
    assert report.main([str(file), *CHAINS, "--out", str(tmp_path / "page.html")]) == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(
        text in page
        for text in ("Chain B", "Transmission error", "symbol 1 names shape", '<u class="c0">u</u>')
    )
    assert "350 &lt;b&gt;" in page and "350 <b>" not in page
    assert score.main([str(file), *CHAINS]) == 0 and "symbol 1 names shape" in capsys.readouterr().out


@pytest.fixture
def dump(tmp_path, monkeypatch):
    """Saves fields under the name of EGG's class, which is gone again when they are read."""

    def dump(epoch=1, **fields):
        interaction = type("Interaction", (), {"__module__": "egg.core.interaction"})()
        vars(interaction).update({"labels": None, "aux": {"acc": torch.ones(1)}} | fields)
        (path := tmp_path / f"epoch_{epoch}" / "interaction_gpu0").parent.mkdir(exist_ok=True)
        with monkeypatch.context() as patch:
            for name in "egg", "egg.core", "egg.core.interaction":
                patch.setitem(sys.modules, name, types.SimpleNamespace(Interaction=type(interaction)))
            torch.save(interaction, path)
        return path

    return dump


VALUES = torch.tensor(list(product(range(3), range(2))))
INPUTS = torch.cat([torch.eye(3)[VALUES[:, 0]], torch.eye(2)[VALUES[:, 1]]], 1)
ENDED = torch.nn.functional.pad(VALUES + 1, (0, 1))


@pytest.mark.parametrize("message", [VALUES, ENDED, torch.eye(4)[ENDED]], ids=["fixed", "ended", "gumbel"])
@pytest.mark.parametrize(
    "fields", [{"sender_input": INPUTS}, {"sender_input": None, "labels": VALUES}], ids=len
)
def test_a_dump_is_scored_by_its_attributes(message, fields, dump, scored):
    found = scored(dump(message=message, **fields))
    assert (found["posdis"], found["message_length"], len(found["attribute_entropy"])) == (1, 2, 2)


def test_what_follows_a_dumps_end_symbol_is_scored_only_on_request(dump, scored):
    noisy = torch.cat([ENDED, torch.tensor([[1], [2], [2], [1], [3], [1]]), ENDED[:, 2:]], 1)
    paths = [dump(epoch, sender_input=INPUTS, message=said) for epoch, said in enumerate([ENDED, noisy])]
    last = scored(*paths, "--generation", "epoch")["groups"][1]
    assert (last["posdis"], last["transmission_error"]) == (1, 0) and "--keep-after-end" in str(last["notes"])
    assert scored(paths[1], "--keep-after-end")["posdis"] == analysis.posdis(VALUES, noisy) < 1


def test_dumps_are_read_alike_or_not_at_all(dump, scored):
    whole, part = (
        dump(1, sender_input=INPUTS, message=ENDED),
        dump(2, sender_input=INPUTS[:4], message=ENDED[:4]),
    )
    assert scored(whole, part, "--generation", "epoch")["groups"][1]["shared_meanings"] == 4
    assert "--keep-after-end" in scored(whole, dump(3, sender_input=INPUTS, message=VALUES))


def test_a_dump_runs_no_code(dump, tmp_path, scored):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    path = dump(sender_input=INPUTS, message=VALUES, aux=Touch())
    assert "could run code" in scored(path)
    assert not (tmp_path / "touched").exists()
    path.write_bytes(path.read_bytes()[:500])
    assert "cut short" in scored(path)
