"""A study's claims, and the shelf of shipped studies."""

import json

import numpy as np
import pytest
from scipy import stats

import analysis
from analysis.core.errors import InputError
from analysis.metrics.claims import judge
from experiment import study
from experiment.study.design import SHIPPED, read_design

STUDY = """
seeds = [1, 2, 3]
[settings]
scenario = "signalling"
attributes = [3, 3]
feedback = "gumbel"
generations = 1
evaluation_episodes = 100
[conditions.trained]
first_updates = 100
[conditions."<b>idle"]
first_updates = 1
"""


def claim(measure="seen_success", higher="trained", lower="<b>idle"):
    return f'[[claims]]\nmeasure = "{measure}"\nhigher = "{higher}"\nlower = "{lower}"\n'


def saved(tmp_path, text):
    (tmp_path / "study.toml").write_text(text)
    return tmp_path / "study.toml"


def test_a_verdict_follows_the_paired_interval():
    differences = [0.1, 0.3, 0.2, 0.15]
    found = judge(np.c_[[*differences, np.nan]], [1])
    assert [found.low, found.high] == pytest.approx(
        list(stats.ttest_1samp(differences, 0).confidence_interval())
    )
    assert (found.pairs, found.difference, found.verdict) == (4, pytest.approx(0.1875), "held")
    assert judge(np.c_[differences], [-1]).verdict == "reversed"
    for each in [], [1], [0, 0], [4e-16] * 3, [0.1, 0.3], [-1, 1, 2]:
        assert judge(np.c_[each], [1]).verdict == "unclear"


def test_claims_are_judged_open_the_report_and_stay_fixed(tmp_path, capsys):
    claims = [claim(), claim("episodes", "<b>idle", "trained"), claim("untrained_topsim")]
    out = study.run_study(saved(tmp_path, STUDY + "".join(claims)), out=tmp_path / "out", processes=1)
    stored = json.loads((out / "summary.json").read_text())["claims"]
    assert [each["verdict"] for each in stored] == ["held", "reversed", "unclear"]
    assert stored[0].items() >= {"measure": "seen_success", "higher": "trained", "lower": "<b>idle"}.items()
    means = analysis.load_study(out).final.groupby("condition")["seen_success"].mean()
    assert stored[0]["difference"] == pytest.approx(means["trained"] - means["<b>idle"])
    page = (out / "report.html").read_text("utf-8")
    assert (
        page.index("Held") < page.index("Reversed") < page.index("Unclear") < page.index("lineages finished")
    )
    assert "<b>idle" not in page and "Held: " in capsys.readouterr().out

    for changed in claims[:2], [*claims, claim("topsim")]:
        with pytest.raises(InputError, match="fixed before"):
            study.run_study(saved(tmp_path, STUDY + "".join(changed)), out=out, resume=True)
    grown = STUDY + "[conditions.new]\n" + "".join(claims) + claim(lower="new")
    assert study.run_study(saved(tmp_path, grown), out=out, resume=True, dry_run=True) == out


def test_a_study_refuses_to_resume_on_another_graph(tmp_path):
    (graph := tmp_path / "edges.txt").write_text("0 1\n1 2\n")
    file = saved(
        tmp_path,
        STUDY.replace("first_updates = 100", f"first_updates = 1\npopulation = 3\ngraph = '{graph}'"),
    )
    out = study.run_study(file, out=tmp_path / "out", seeds=[1], processes=1)
    study.run_study(file, out=out, resume=True, dry_run=True)
    graph.write_text("0 1\n0 2\n")
    with pytest.raises(InputError, match=r"graph, .* changed"):
        study.run_study(file, out=out, resume=True, seeds=[2])


def test_a_claim_is_read_as_it_is_typed(tmp_path):
    typed = claim("Seen-Success", " Trained").replace("[[claims]]", "[Claims]").replace("lower", "Lower")
    assert (
        read_design(saved(tmp_path, STUDY + typed)).claims
        == read_design(saved(tmp_path, STUDY + claim())).claims
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (claim("topsin"), "no measure 'topsin'"),
        (claim(lower="other"), "no condition 'other'"),
        (claim(lower="trained"), "with itself"),
        (claim() + claim(higher="<b>idle", lower="trained"), "Claim 2 .* earlier claim"),
        (claim() + "generation = 3", "Give measure, higher, lower"),
        (claim("synchrony"), "a population of 2"),
        (claim("never_seen_success"), "never_seen above 0"),
        (claim("ease_of_teaching"), "ease_of_teaching = true"),
        (claim("held_out_hard_success"), "another game or task"),
        ("train_kinds = 9\n" + claim("held_out_success"), "fewer train_kinds"),
        ("attributes = [9]\n" + claim("topsim"), "two attributes"),
    ],
    ids=range(11),
)
def test_a_claim_that_cannot_be_judged_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        study.run_study(saved(tmp_path, STUDY + text), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_study_is_listed_and_can_run(name, capsys):
    study.main(["--list"])
    [line] = [line for line in capsys.readouterr().out.splitlines() if line.split()[0] == name]
    assert "?" in line
    study.main([name, "--dry-run"])
    design = read_design(name)
    assert capsys.readouterr().out.count("to run") == len(design.seeds) * len(design.conditions)
    assert len(design.seeds) >= 8 and min(design.seeds) >= 100
