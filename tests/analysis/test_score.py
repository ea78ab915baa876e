"""The `analysis.score` command, on files as people save them."""

import json
import subprocess
import sys
from itertools import product

import pytest

from analysis.core.text_files import read_text
from analysis.score import main

ROWS = [
    ("red", "1", "01"),
    ("red", "2", "02"),
    ("grün", "1", "11"),
    ("grün", "2", "20"),
    ("pale blue", "1", "21"),
    ("pale blue", "2", "22"),
]
HEADER = ("colour", "size", "message")
CLEAN = "".join(",".join(row) + "\n" for row in [HEADER, *ROWS])


def json_lines(message=str):
    return "".join(
        json.dumps({"Colour": c, "size": int(s), "message": message(m)}) + "\n" for c, s, m in ROWS
    )


SAME_AS_CLEAN = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces round commas": CLEAN.replace(",", " , "),
    "quotes": "".join(", ".join(f'"{cell}"' for cell in row) + "\n" for row in [HEADER, *ROWS]),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper(),
    "mixed case": CLEAN.replace("red", "Red", 1),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "full-width digit": CLEAN.replace("red,1", "red,\uff11"),
    "whole decimal": CLEAN.replace("red,1", "red,1.0"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "empty column": CLEAN.replace("\n", ",\n"),
    "title": 'One message each, "final; March\n\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "repeated header": CLEAN.replace("grün,1", "colour,size,message\ngrün,1"),
    "line break in a cell": CLEAN.replace("pale blue", '"pale\nblue"', 1),
    "code fence": f"```csv\n{CLEAN}```\n",
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "columns and rows reversed": "\n".join(",".join(row[::-1]) for row in [HEADER, *ROWS[::-1]]),
    "tokens": "colour,size,message\n" + "".join(f"{c},{s},w{m[0]}  w{m[1]}\n" for c, s, m in ROWS),
    "comment": CLEAN.replace("grün,1", "# from here on by post\ngrün,1"),
    "constant column": CLEAN.replace("\n", ",checked\n").replace("checked", "remark", 1),
    "exponents": CLEAN.replace(",2,", ",2.0E+00,"),
    "pandas's row numbers": "".join(f"{n or 'Unnamed: 0'},{x}\n" for n, x in enumerate(CLEAN.splitlines())),
    "JSON arrays": json.dumps([HEADER, *ROWS]),
    "JSON Lines": "// a comment\n\n" + json_lines(),
    "JSON lists": json_lines(lambda message: [int(symbol) + 10 for symbol in message]),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
}

REJECTED = [
    ("", "is empty"),
    ("colour,message\n", "no rows"),
    (CLEAN.replace("message", "word"), "no header with a 'message' column"),
    (CLEAN.replace("size", "Colour"), "'colour' twice"),
    ("Trial,March,message\n" + CLEAN, "Line 1 and line 2 both look like the header"),
    (CLEAN.replace("size", ""), "Column 2 has values but no name"),
    (CLEAN.replace("red,2", "red,"), "Line 3 has no value for 'size'"),
    (CLEAN.replace("red,2,02", "red,2,0,2"), "Line 3 has 4 cells"),
    (CLEAN.replace("red,2,02", "red;2;02"), "Line 3 ('red;2;02') has too few cells"),
    (CLEAN.replace("02", '"02'), "Close its quote"),
    (CLEAN.replace("02", "0 2"), "unclear what a symbol is"),
    (CLEAN.replace("02", "1.23E+11"), "saved as a number"),
    (CLEAN.replace("02", "#REF!"), "spreadsheet error #REF!"),
    (CLEAN + "Total,9,77\n", "row of totals"),
    (json_lines() + "{oops\n", "Line 7 is not valid JSON"),
    ('[{"message": "a"}, 1]', "Line 2 of the array is not a JSON object"),
    ('{"chain 1": [{"red ring": "wopa"}]}', "one JSON object, and no table"),
    (json.dumps({"rows": [{"a": 1, "message": "b"}]}, indent=2), "one JSON object, and no table"),
    (CLEAN.replace("red", "red.", 1), "Line 2 has 'red.' for 'colour'"),
    (CLEAN.replace("red", "n/a"), "Line 2 has 'n/a' for 'colour'"),
    (CLEAN.replace("02", "NA"), "Line 3 has the message 'NA'"),
    (CLEAN.replace(",0", ","), "may have lost leading zeros"),
    ("colour,message\nred,\nblue,\n", "Every message is empty"),
    ('{"colour": 1, "message": [null, 1]}', "null or NaN among its symbols"),
    ('{"colour": {"0": 1}, "message": {"0": "a"}}', "whole columns"),
    ('{"colour": 1, "message": null}', 'no "message"'),
    ('{"colour": 1, "colour": 2, "message": "a"}', "Line 1 names the column 'colour' twice"),
    ('colour,message\nred,"[0, 1]"\nblue,"[1, 0]"\n', "looks like a list"),
    (b"\x81\x8d\x90", "Save it as UTF-8"),
    (CLEAN.encode("utf-16-le"), "byte order mark"),
]


@pytest.fixture
def run(tmp_path, capsys):
    def run(content, *options):
        path = tmp_path / "language.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return main([str(path), *options]), *capsys.readouterr()

    return run


@pytest.fixture
def score(run):
    def score(content, *options):
        status, output, errors = run(content, "--json", *options)
        assert (status, errors) == (0, "")
        return json.loads(output)

    return score


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_a_file_scores_the_same_however_it_was_saved(name, score):
    how_it_was_read = {"notes": None, "symbols": None, "grammar": None}  # which quotes the symbols
    assert score(SAME_AS_CLEAN[name]) | how_it_was_read == score(CLEAN) | how_it_was_read


@pytest.mark.parametrize(("content", "cause"), REJECTED, ids=[cause for _, cause in REJECTED])
def test_an_unusable_file_gets_one_message_with_the_cause(content, cause, run):
    status, output, errors = run(content)
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert errors.startswith("error: ") and cause in errors


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ignore", "id"], "no column 'id'"),
        (["--shuffles", "0"], "1 or more"),
        (["--max-rows", "1"], "3 rows or more"),
        (["--seed", "-1"], "0 or more"),
    ],
)
def test_a_bad_option_gets_a_message(options, cause, run):
    status, _, errors = run(CLEAN, *options)
    assert status == 1
    assert cause in errors


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN.replace("red", "Red", 1), "'Red' and 'red' were taken as one"),
        (CLEAN.replace("red", "rde", 1), "occur once: ['rde', 'red']"),
        (CLEAN.replace("02", ""), "Empty messages (1)"),
        (CLEAN.replace(",2,", ",1,"), "'size' is the same in every row"),
    ],
)
def test_doubtful_cells_are_pointed_out(content, note, score):
    assert note in " ".join(score(content)["notes"])


def test_options_settle_what_a_file_leaves_open(score):
    clean = score(CLEAN)
    assert clean["notes"] == []
    assert score(CLEAN.replace("02", "0 2"), "--symbols", "characters") == clean
    assert score(CLEAN, "--symbols", "tokens")["message_length"] == 1
    assert score(CLEAN.replace("red", "Red", 1), "--match-case")["topsim"] != clean["topsim"]
    with_ids = "".join(f"{n or 'ID'},{line}\n" for n, line in enumerate(CLEAN.splitlines()))
    assert score(with_ids, "--ignore", "ID") == clean


def test_an_accent_escaped_in_json_is_one_symbol_with_its_letter(score):
    assert score('{"a": 1, "message": "u\\u0308"}')["message_length"] == 1


def test_repeated_rows_are_grouped_and_the_output_says_so(score):
    clean, repeated = score(CLEAN), score(CLEAN * 10)
    assert repeated["rows"] == {
        "read": 60,
        "distinct": 6,
        "meanings": 6,
        "method": "grouped",
        "sampled": None,
    }
    assert repeated["topsim"] == pytest.approx(clean["topsim"])
    assert "same meaning" in " ".join(repeated["notes"])


def test_a_sample_is_reported_and_ignores_row_order_and_symbol_names(score):
    rows = list(product(range(4), range(4), range(5)))

    def table(rows, names):
        return "a,b,message\n" + "".join(f"{a},{b},{names[a]}{names[b * c % 5]}\n" for a, b, c in rows)

    scores = score(table(rows, "vwxyz"), "--max-rows", "30")
    assert (scores["rows"]["method"], scores["rows"]["sampled"]) == ("sampled", 30)
    assert scores == score(table(rows[::-1], "edcba"), "--max-rows", "30")
    assert scores["topsim"] != score(table(rows, "vwxyz"), "--max-rows", "30", "--seed", "1")["topsim"]


def test_the_readable_table_keeps_the_users_text(run):
    status, output, _ = run("[/b]:smile:,size,message\n0,0,a\n0,1,b\n1,0,c\n1,1,d\n", "--silence", "[red]")
    assert status == 0
    assert all(text in output for text in ("[/b]:smile:", "'[red]'", "undefined", "all 24"))


def test_a_missing_file_ends_the_process_without_a_traceback(tmp_path):
    command = [sys.executable, "-m", "analysis.score", str(tmp_path / "absent.csv")]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 1
    assert finished.stderr.startswith("error: Cannot read")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["", "seed = 1\n", 'name = "café"\r\n', "a,message\n1,€¤.\n2,@#ß\n", "a,message\n1,éÉÉéÉééÉéÉÉé\n"],
)
def test_read_text(text, encoding, tmp_path):
    path = tmp_path / "file"
    path.write_bytes(text.encode(encoding))
    assert read_text(path) == text
