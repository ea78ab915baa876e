"""What is called never seen was never seen: not as a label, a twin, a distractor, or by a warm start."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import analysis
from analysis.core.errors import InputError
from analysis.core.twins import twin_groups
from analysis.report import write_report
from analysis.report.caveats import faults
from experiment import evaluate
from experiment.core.recorder import Recorder
from experiment.core.run_folder import RunFolder
from experiment.iterated import train
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.study import run_study
from tests import toy_talk
from tests.older_runs import of_format

FIXTURES = Path(__file__).parents[1] / "fixtures"
TINY = {"preset": "smoke", "generations": 1, "report": False, "measure_episodes": 2}
SIGNALLING = TINY | {"scenario": "signalling", "width": 8}
RANDOM_VECTORS = np.random.default_rng(0).standard_normal((40, 6))


def splits_of(**flags):
    return Lineage(resolve(SIGNALLING | flags)).splits


def sides(splits, generations=4):
    """Never-seen, training and held-out kinds, for some generations."""
    for number in range(1, generations + 1):
        training = splits.training(number)
        yield list(splits.never_seen), list(training), list(splits.held_out(training))


def saved(path, vectors, labels=None):
    np.savez(path, features=vectors, **({} if labels is None else {"labels": labels}))
    return path


@pytest.mark.parametrize(
    "labels", [np.arange(40) % 8, np.c_[np.arange(40) % 4, np.arange(40) // 4 % 5]], ids=np.ndim
)
def test_labels_that_are_the_answer_are_withheld_as_labels(labels, tmp_path):
    file, names = saved(tmp_path / "v.npz", RANDOM_VECTORS, labels), np.array(list(map(str, labels)))
    for never, training, held_out in sides(splits_of(referents=file, task="reconstruct", never_seen=7)):
        assert len(never) in (8, 10) and sorted(never + training + held_out) == list(range(40))
        assert not set(names[training]) & set(names[never + held_out])
        assert bool(held_out) == (
            labels.ndim == 2
        )  # of one attribute, every label that is left is trained on


@pytest.mark.parametrize(("seed", "noise", "copies"), [(0, 1e-6, 2), (1, 1e-2, 3), (2, 1e-4, 5)])
def test_near_twins_fall_on_one_side(seed, noise, copies, tmp_path):
    random = np.random.default_rng(seed)
    original = random.permutation(np.arange(40).repeat(copies))
    vectors = (
        RANDOM_VECTORS[original] + noise * random.standard_normal((len(original), 6))
    ) * 10.0 ** np.arange(6)
    for parts in sides(
        splits_of(referents=saved(tmp_path / "v.npz", vectors), never_seen=6 * copies, seed=seed)
    ):
        assert len(parts[0]) == 6 * copies and sum(len(set(original[part])) for part in parts) == 40


def test_what_counts_as_a_twin():
    random = np.random.default_rng(0)
    assert len(set(twin_groups(random.standard_normal((3000, 40))))) == 3000
    assert len(set(twin_groups(np.linspace(0, 1, 1000)[:, None]))) == 1000  # a continuum has no twins
    assert len(set(twin_groups(np.r_[RANDOM_VECTORS, RANDOM_VECTORS + 100]))) == 80  # nor do far classes
    sparse = np.c_[RANDOM_VECTORS, np.zeros((40, 4))]
    twins = np.r_[sparse, sparse + 1e-7 * random.standard_normal(sparse.shape)]
    assert twin_groups(twins).tolist() == [*range(40)] * 2
    pictures = random.integers(250, size=(40, 8, 8, 3), dtype=np.uint8)
    pictures[7] = pictures[2] + random.integers(3, size=(8, 8, 3), dtype=np.uint8)
    assert np.flatnonzero(twin_groups(RANDOM_VECTORS, pictures) == 2).tolist() == [2, 7]


def test_twins_are_found_in_bursts_beside_a_continuum_and_among_empty_columns():
    random = np.random.default_rng(0)

    def noisy(rows, noise):
        return rows + noise * random.standard_normal(rows.shape)

    bursts = noisy(noisy(RANDOM_VECTORS.repeat(2, axis=0), 3e-3).repeat(20, axis=0), 1e-5)
    assert twin_groups(bursts).tolist() == np.arange(0, 1600, 40).repeat(40).tolist()
    angles = np.linspace(0, 6, 2000)
    series = np.c_[np.cos(angles), np.sin(angles), np.zeros((2000, 4))]
    assert (
        twin_groups(np.r_[RANDOM_VECTORS, noisy(RANDOM_VECTORS, 2e-3), series])[:80].tolist()
        == [*range(40)] * 2
    )
    padded = np.c_[RANDOM_VECTORS, np.zeros((40, 60))]
    assert twin_groups(np.r_[padded, noisy(padded, 1e-6)]).tolist() == [*range(40)] * 2


def test_too_few_groups_of_twins_are_refused(tmp_path):
    file = saved(tmp_path / "v.npz", RANDOM_VECTORS[:2].repeat(20, axis=0) + 1e-6 * RANDOM_VECTORS)
    with pytest.raises(InputError, match="2 groups"):
        splits_of(referents=file, never_seen=3)


def table(path, rows):
    path.write_text("\n".join(["colour,shape", *(f"c{colour},s{shape}" for colour, shape in rows)]))
    return path


@pytest.mark.parametrize("seed", range(4))
def test_every_value_is_trained_on_or_the_split_is_refused(seed, tmp_path):
    grid = table(tmp_path / "grid.csv", product(range(5), range(5)))
    for flags in {"referents": grid, "train_kinds": 5}, {"attributes": [70, 60], "train_kinds": 90}:
        lineage = Lineage(resolve(SIGNALLING | flags | {"never_seen": 4, "seed": seed}))
        kinds = lineage.talk.kinds
        for never, training, held_out in sides(lineage.splits):
            assert tuple(len(set(values)) for values in kinds.values_of(training).T) == kinds.attributes
            assert len(training) == flags["train_kinds"]
            assert sorted(never + training + held_out) == list(range(len(kinds)))
    cross = table(tmp_path / "cross.csv", [(0, n) for n in range(5)] + [(n, 0) for n in range(1, 5)])
    with pytest.raises(InputError, match="takes 8 training kinds"):
        splits_of(referents=cross, train_kinds=6, seed=seed)
    assert len(splits_of(referents=cross, seed=seed).training(1)) == 8
    assert len(splits_of(referents=cross, train_kinds=6, cover_values=False).training(1)) == 6


def test_a_warm_start_is_checked_by_content(tmp_path):
    def start(name, vectors, source=None):
        flags = {"referents": saved(tmp_path / f"{name}.npz", vectors), "never_seen": 4, "warm_start": source}
        return train(out=tmp_path / name, **SIGNALLING | flags)

    first = start("first", RANDOM_VECTORS)
    again, others = (
        start("again", RANDOM_VECTORS, first),
        start("others", RANDOM_VECTORS[::-1] ** 3 + 1, first),
    )
    for vectors, source in product(
        [RANDOM_VECTORS[::-1], RANDOM_VECTORS[::-1] + 1e-5], [first, again, others]
    ):
        with pytest.raises(InputError, match="may have trained on"):
            start("leaky", vectors, source)
    for vectors in (
        2 * RANDOM_VECTORS + 1,
        RANDOM_VECTORS / np.linalg.norm(RANDOM_VECTORS, axis=1, keepdims=True),
    ):
        with pytest.raises(InputError, match="may have trained on"):
            start("leaky", vectors[::-1], first)
    assert not (tmp_path / "leaky").exists()


def test_a_warm_start_from_another_table_is_checked_by_its_values(tmp_path):
    rows, flags = list(product(range(4), range(4))), SIGNALLING | {"never_seen": 3}
    source = train(out=tmp_path / "a", referents=table(tmp_path / "a.csv", rows[1:]), **flags)
    with pytest.raises(InputError, match="may have trained on"):
        train(out=tmp_path / "b", referents=table(tmp_path / "b.csv", rows[:-1]), warm_start=source, **flags)


def outside(tmp_path, game, arguments, **flags):
    toy_talk.SHOWN.clear()
    run = train(
        out=tmp_path / "run", scenario=f"tests.toy_talk:{game}", scenario_args=arguments, **TINY | flags
    )
    return json.loads((run / "summary.json").read_text()), analysis.Run(run)


@pytest.mark.parametrize("honours", [False, "target"])
@pytest.mark.parametrize("late", [False, True])
def test_a_game_that_may_show_withheld_distractors_has_no_scores_on_them(late, honours, tmp_path):
    with pytest.warns(UserWarning, match="no held-out or never-seen scores"):
        summary, run = outside(tmp_path, "Pick", {"late": late, "honours": honours}, never_seen=2)
    assert set(run.scores["condition"]) == {"seen", "scrambled", "all"} and summary["never_seen_kinds"] == []
    assert "no scores on withheld kinds" in write_report([run.path]).read_text("utf-8")


@pytest.mark.parametrize(
    ("game", "arguments"),
    [("Lewis", {}), ("Pick", {"honours": True}), ("Pick", {"talk": {"distractors": 0}})],
)
def test_a_game_without_withheld_distractors_keeps_its_withheld_scores(game, arguments, tmp_path):
    summary, run = outside(tmp_path, game, arguments, never_seen=2)
    assert faults(run) == [] and {"held_out", "never_seen"} <= set(run.scores["condition"])
    assert len(summary["never_seen_kinds"]) == 2


@pytest.mark.parametrize("flags", [{}, {"taught_kinds": 1}, {"drop_homonyms": True}], ids=str)
def test_a_game_that_honours_its_offer_is_offered_enough(flags, tmp_path, monkeypatch):
    trained, save = [], Recorder.save_stage  # which is called between training and scoring
    monkeypatch.setattr(
        Recorder, "save_stage", lambda *stage: trained.append(toy_talk.SHOWN[:]) or save(*stage)
    )
    arguments = {"values": [12, 12], "candidates": 4, "honours": True}
    summary, run = outside(tmp_path, "Pick", arguments, never_seen=1, generations=2, **flags)
    (never,) = summary["never_seen_kinds"]
    assert set(run.episodes(condition="never_seen")["target"]) == {never}
    last_update = trained[0][-2 * 16 * 4 :]
    assert {12 * colour + shape for scene in last_update for colour, shape in scene} <= set(
        summary["generations"][0]["train_kinds"]
    )


def test_a_game_that_needs_many_meanings_is_given_them(tmp_path):
    arguments = {"candidates": 8, "honours": True}
    with pytest.warns(UserWarning, match="cannot start with 6 meanings"):
        summary, _ = outside(tmp_path, "Pick", arguments)
    assert len(summary["generations"][0]["train_kinds"]) == 8
    with pytest.raises(InputError, match="--train-kinds 5 is too few: it takes 8"):
        outside(tmp_path / "declared", "Pick", arguments | {"talk": {"distractors": 7}}, train_kinds=5)
    with pytest.raises(InputError, match="it takes 8"), pytest.warns(UserWarning, match="cannot start"):
        outside(tmp_path / "tried", "Pick", arguments, train_kinds=5)


@pytest.mark.parametrize(("defaults", "never_seen", "alone"), [(2, 2, True), (2, 1, False), (3, 2, False)])
def test_a_stored_outside_game_keeps_its_scenes_of_rare_targets(defaults, never_seen, alone):
    flags = {"scenario": "tests.toy_talk:Pick", "scenario_args": {"values": [20, 20], "honours": True}}
    lineage = Lineage(resolve(TINY | flags | {**of_format(defaults), "never_seen": never_seen}))
    (world,), kinds = lineage.scenario.vectorise([None], 1).vec_envs, lineage.talk.kinds
    world.targets, scenes = [lineage.never_seen], []
    for seed in range(20):
        world.reset(seed)
        scenes.append(set(map(kinds.number, world.games[0].candidates)))
    assert (set(lineage.never_seen) in scenes) == alone


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("leaky", ["which are the answers, were trained on", "near twin"]),
        ("centred", ["give the target away"]),
    ],
)
def test_a_stored_run_keeps_its_split_and_scenes_and_its_report_names_their_faults(
    name, named, tmp_path, capsys
):
    run = shutil.copytree(FIXTURES / f"{name}-format-2", tmp_path / "run")
    stored, before = json.loads((run / "summary.json").read_text()), analysis.Run(run).episodes(2)
    with pytest.warns(UserWarning, match=named[0]):
        evaluate.main([str(run), "--json"])
    now = json.loads(capsys.readouterr().out)["generations"][1]
    for condition in "seen", "held_out", "never_seen":
        assert now[condition]["success"] == pytest.approx(
            stored["generations"][1][condition]["success"], abs=0.02
        )
    train(out=run, resume=True, generations=3)
    shown = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line.startswith("baseline")]
    assert shown[0] == f"{stored['generations'][0]['scrambled']['success']:.2f}"
    resumed, after = json.loads((run / "summary.json").read_text()), analysis.Run(run).episodes(3)
    assert resumed["never_seen_kinds"] == stored["never_seen_kinds"]
    assert (
        resumed["generations"][:2] == stored["generations"] and resumed["generations"][2]["seen"]["baseline"]
    )
    scenes = [
        each[each["condition"] == "all"].filter(["target", "candidates"]).values.tolist()
        for each in (before, after)
    ]
    assert scenes[0] == scenes[1]
    page = write_report([run]).read_text("utf-8")
    assert all(words in page for words in named) and "no generation trained on" not in page


def test_a_stored_outside_game_is_checked_for_distractors_when_it_resumes(tmp_path):
    _, run = outside(tmp_path, "Pick", {}, never_seen=2, **of_format(2))
    config = RunFolder(run.path).read_json("config.json")
    del config["game"]["shows_withheld"]
    RunFolder(run.path).write_json("config.json", config)
    assert "If the game has distractors" in " ".join(faults(analysis.Run(run.path)))
    resumed = analysis.Run(train(out=run.path, resume=True, generations=2, allow_import=True))
    assert "The game ignores" in " ".join(faults(resumed)) and "never_seen" in set(
        resumed.scores["condition"]
    )


def test_a_stored_split_that_lacks_values_is_named(tmp_path):
    flags = {"referents": table(tmp_path / "grid.csv", product(range(5), range(5))), "train_kinds": 5}
    run = analysis.Run(train(out=tmp_path / "run", **of_format(2), **SIGNALLING | flags))
    assert "lack a whole attribute value" in " ".join(faults(run))


def test_a_stored_study_keeps_its_defaults_and_its_claim_on_survivors_is_not_judged(tmp_path):
    out = shutil.copytree(FIXTURES / "study-format-2", tmp_path / "study")
    before = analysis.load_study(out).results
    run_study(FIXTURES / "study-format-2.toml", out=out, resume=True, seeds=[1], processes=1)
    study = analysis.load_study(out)
    # The new seed adds columns of baselines, which the stored seed lacks.
    assert study.results.query("seed == 0").dropna(axis=1, how="all").reset_index(drop=True).equals(before)
    assert study.claims["verdict"].item() == "refused"
    for condition in study.conditions:
        old, new = (analysis.Run(out / "cells" / condition / f"seed-{seed}").settings for seed in (0, 1))
        assert {name for name in old if old[name] != new[name]} == {"seed", "out"}
    assert "defaults that follow from them: belief_credit" in (out / "report.html").read_text("utf-8")
