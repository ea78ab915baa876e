"""What a study's report says, and the files beside it."""

import base64
import html
import io
import re

import pandas as pd
import pytest

from analysis import load_study
from analysis.report import study as study_page
from analysis.report import study_figures, write_study
from analysis.report.__main__ import main
from analysis.report.spreadsheet import results_csv


def text_of(report):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", report.read_text(encoding="utf-8"))).split())


def test_the_command_writes_the_table_the_figures_and_the_page(make_study, editing):
    iterated = [{"topsim": 0.8}, {"topsim": 0.9}, {"topsim": None, "seen": 0.3}]
    control = [{"topsim": 0.5}, {"topsim": 0.4}, None]
    failure = {"condition": "control", "seed": 2, "error": "No memory."}
    folder = make_study({"iterated": iterated, "control": control}, [failure], "interrupted")
    with editing(folder / "config.json") as config:
        config["conditions"][1]["settings"]["same_agent"] = True
    assert main([str(folder)]) == 0
    text = text_of(folder / "report.html")
    for expected in (
        "This study was interrupted. 5 of 6 lineages finished",
        "leave out 1 that failed or did not finish. The results include 1 that did not clearly beat chance",
        "Finished iterated 0.85 (",
        "3 of 3 control 0.45 (",
        "averages +0.40 over 2 pairs, with a 95% interval of -1.46 to +1.73, which includes no difference.",
        "Some scores are undefined",
        "Seeds Undefined iterated 0.85 -0.30 to 1.00 0.85 2 1",
        "iterated \N{MINUS SIGN} control +0.40 -1.46 to +1.73 2",
        "Finished Not finished At chance iterated 3 0 1 control 2 1 0",
        "seed 2: finished at chance.",
        "seed 2: failed. No memory.",
        "Settings that differ Condition same_agent iterated (default) control true",
        "learner mlp",
    ):
        assert expected in text
    pd.testing.assert_frame_equal(
        pd.read_csv(folder / "results.csv"), load_study(folder).results, check_dtype=False
    )
    assert len(list((folder / "figures").iterdir())) == 12
    assert (folder / "figures/topsim.pdf").read_bytes().startswith(b"%PDF")
    assert ">control</text>" in (folder / "figures/never_seen_success.svg").read_text(encoding="utf-8")


def test_names_stay_text_in_a_spreadsheet():
    plain = ["iterated", "vocabulary=2, steps=5", "größe", "语言", "marker 1", "decay0.5", "a;=1+1", "a\r=1"]
    risky = ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "0.10", "1e3", "1-2", "$5", "'a"]
    risky += ["TRUE", "None", "NA", "inf", "March 1", "SEPT2", "jan-5"]
    content = results_csv(pd.DataFrame({"condition": plain + risky, "seed": 0}))
    assert pd.read_csv(io.BytesIO(content))["condition"].tolist() == plain + [f"'{name}" for name in risky]
    assert content.startswith(b"\xef\xbb\xbf") and b'"a;=1+1"' in content
    assert (
        results_csv(pd.DataFrame({"condition": ["iterated"], "seed": 0})) == b"condition,seed\niterated,0\n"
    )


def test_a_study_with_nothing_finished_still_has_a_page(make_study):
    folder = make_study({"a": [None], "b": [{"status": "running"}]})
    (folder / "summary.json").write_text("[]")
    text = text_of(write_study(folder))
    assert "0 of 2 lineages finished" in text and "summary.json is damaged" in text
    assert pd.read_csv(folder / "results.csv").empty


def test_return_stands_in_where_there_is_no_success(make_study, foreign_folder):
    folder = make_study({"foreign": [{}]})
    (foreign_folder / "summary.json").replace(folder / "cells/c0/seed-0/summary.json")
    text = text_of(write_study(folder))
    assert "Return Finished foreign -20.00 1 of 1" in text and "One seed gives no interval" in text
    assert sorted(path.name for path in (folder / "figures").iterdir()) == [
        "seen_return.pdf",
        "seen_return.svg",
    ]


def test_a_large_study_is_split_and_the_page_keeps_to_its_limits(make_study, monkeypatch):
    study = load_study(make_study({f"c{place}": [{"topsim": place / 10}] * 2 for place in range(7)}))
    monkeypatch.setattr(study_page, "_measures", lambda study: ["topsim"])
    assert [stem for stem, _ in study_page.study_figures(study)] == ["topsim", "topsim-2"]
    monkeypatch.setattr(study_figures, "_FIGURES_PER_MEASURE", 1)
    sizes = []
    for points in (16, 15):  # 4 conditions are drawn, with 2 seeds of 2 generations
        monkeypatch.setattr(study_figures, "_SEED_POINTS", points)
        page = study_page.study_page(study)
        [section] = page["figure_sections"]
        [(_, address)] = section["figures"]
        sizes.append(len(base64.b64decode(address.partition(",")[2])))
    assert sizes[1] < sizes[0] and section["undrawn"] == 3 and len(page["differences"]["Topsim"]) == 6
    assert page["main_figure"]["form"] == "dots" and page["overview"].loc["c6", "Topsim"].startswith("0.60")


@pytest.mark.parametrize(
    ("blocker", "message"), [("report.html", "not a Glossogeny"), ("figures", "Cannot write")]
)
def test_a_file_in_the_way_is_named_and_kept(make_study, capsys, blocker, message):
    folder = make_study({"a": [{}]})
    (folder / blocker).write_text("mine")
    assert main([str(folder)]) == 1
    assert message in capsys.readouterr().err and (folder / blocker).read_text() == "mine"
