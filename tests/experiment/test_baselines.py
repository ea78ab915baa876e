"""Every score stands beside a measured baseline, and nothing is found in a dead channel."""

import json
import re

import numpy as np
import pytest

import analysis
from analysis import figures
from analysis.core.errors import InputError
from analysis.core.stored import CONDITIONS
from analysis.metrics.chance import clearly_above, unrefuted
from analysis.metrics.claims import judge
from analysis.report import write_paper
from analysis.report.findings import findings
from analysis.report.gaps import Gaps
from analysis.runs.run import chance_levels
from experiment import evaluate
from experiment.core.run_folder import RunFolder
from experiment.iterated import train
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.study import run_study
from scenarios.batched.pools import Listed, Pool
from scenarios.batched.referents import Referents
from scenarios.batched.scenes import Scenes
from scenarios.signalling.game import CentredGame, Game
from tests import toy_talk

QUICK = {"generations": 1, "measure_episodes": 2, "report": False}
SIGNALLING = {"scenario": "signalling", "first_updates": 40, "worlds": 64, "width": 16}
WALKING = {"first_updates": 8, "worlds": 32, "steps": 10, "evaluation_episodes": 300}
STEPPED = {"first_updates": 2, "worlds": 8, "evaluation_episodes": 40}
DEAD_CHANNELS = [
    *(WALKING | {"scenario": game} for game in ("iterated", "full_ref", "complex_ref")),
    WALKING | {"attributes": [3, 3], "hard_distractors": True, "never_seen": 1},
    WALKING | {"attributes": [3, 3], "hard_distractors": True, "hard_share": 0.5, "learner": "mlp"},
    WALKING | {"scenario": "complex_ref", "distinct_kinds": False},
    WALKING | {"continuous_actions": True, "channel_noise": 1000},
    WALKING | {"population": 3},
    *(
        SIGNALLING | {"task": task, "power_law": law}
        for task in ("reconstruct", "discriminate")
        for law in (0, 2)
    ),
    SIGNALLING | {"hard_distractors": True, "never_seen": 3},
    SIGNALLING | {"attributes": [70, 70], "hard_distractors": True},
    *(
        SIGNALLING | {"referents": referents} | scenes
        for referents in ("table.csv", "vectors.npz")
        for scenes in ({"task": "reconstruct"}, {"task": "discriminate"}, {"hard_distractors": True})
    ),
    SIGNALLING | {"referents": "images", "hard_distractors": True},
    STEPPED | {"scenario": "signalling", "learner": "recurrent", "hard_distractors": True},
    *(
        STEPPED | {"scenario": f"scenarios.mpe:{game}", "scenario_args": {"max_cycles": 3}}
        for game in ("simple_speaker_listener", "simple_reference")
    ),
]


@pytest.fixture
def referent_files(tmp_path, monkeypatch):
    from experiment.iterated.batched import rules

    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    vectors, labels = random.standard_normal((60, 16)), np.minimum(random.geometric(0.7, (60, 2)), 3)
    np.savez("vectors.npz", features=vectors, labels=labels)
    rows = [f"{colour},{shape}" for colour in "abcde" for shape in "vwxyz" if random.random() < 0.8]
    (tmp_path / "table.csv").write_text("\n".join(["colour,shape", *rows]))
    pictures, titles = (
        random.integers(256, size=(60, 4, 4, 3), dtype=np.uint8),
        [f"{n}.png" for n in range(60)],
    )
    images, read = Referents({}, np.zeros((60, 0), int), vectors, titles, pictures), rules.referent_arguments

    def with_images(settings):
        is_images = settings.referent.referents and settings.referent.referents.name == "images"
        return {"referents": images} if is_images else read(settings)

    monkeypatch.setattr(rules, "referent_arguments", with_images)


@pytest.mark.parametrize("number", range(len(DEAD_CHANNELS)))
def test_a_dead_channel_never_beats_chance_or_has_a_claim_held(number, referent_files, tmp_path):
    flags, seeds = QUICK | {"channel_noise": 1.0} | DEAD_CHANNELS[number], [number, number + 100]
    for seed in seeds:
        run = analysis.Run(train(out=tmp_path / "study/cells/dead" / f"seed-{seed}", seed=seed, **flags))
        scores, levels = run.scores.set_index("condition"), chance_levels(run).loc[1]
        for condition, score in scores.iterrows():
            assert not clearly_above(score["success"], levels[condition], score["episodes"])
            assert run.chance is None or condition != "seen" or score["success"] < run.chance + 0.2
        opening = " ".join(findings(run, Gaps()))
        assert re.search("did not (clearly )?beat chance", opening) and "messages matter" not in opening
    conditions = [{"name": name, "folder": name, "settings": {}} for name in ("dead", "other")]
    claims = [{"measure": "expressivity", "higher": "dead", "lower": "other"}]
    config = {"module": "experiment.study", "name": "", "command": "", "seeds": seeds, "claims": claims}
    (tmp_path / "study/config.json").write_text(json.dumps({"format": 3, "conditions": conditions, **config}))
    study = analysis.load_study(tmp_path / "study")
    assert study.counts.loc["dead", "at_chance"] == 2 and study.claims["verdict"].item() == "no_language"


def test_every_score_has_the_baseline_of_its_own_episodes(tmp_path, generations, capsys):
    flags = {
        "attributes": [4, 4],
        "feedback": "gumbel",
        "never_seen": 2,
        "later_updates": 60,
        "generations": 2,
    }
    run = train(out=tmp_path, **SIGNALLING | QUICK | flags | {"first_updates": 150, "candidates": 4})
    record, shown = generations(run)[1], capsys.readouterr().out.splitlines()
    assert record["seen"]["success"] > 0.9 and record["chance"] == 1 / 4
    assert record["seen"]["baseline"] == record["scrambled"]["success"] == pytest.approx(1 / 4, abs=0.05)
    assert len({record[name]["baseline"] for name in CONDITIONS}) == len(CONDITIONS) - 1
    last = [line.split() for line in shown if line.startswith("baseline")][-1]
    assert last[2:5] == [
        f"{max(record[name]['baseline'], 1 / 4):.2f}" for name in ("held_out", "held_out_hard", "never_seen")
    ]
    dotted = [line for line in figures.scores(analysis.Run(run)).axes[0].lines if line.get_linestyle() == ":"]
    assert max(record["never_seen"]["baseline"], 1 / 4) in [
        line.get_ydata()[-1] for line in dotted if len(line.get_ydata())
    ]

    evaluate.main([str(run), "--json", "--channel-noise", "1", "--generation", "2"])
    deaf = json.loads(capsys.readouterr().out)["generations"][0]
    assert all(deaf[name]["success"] == deaf[name]["baseline"] for name in CONDITIONS)


def test_hard_distractors_among_attributes_have_a_baseline_and_no_stated_chance(tmp_path):
    flags = SIGNALLING | QUICK | {"hard_distractors": True, "channel_noise": 1, "first_updates": 300}
    run = analysis.Run(train(out=tmp_path, **flags))
    held_out = run.scores.set_index("condition").loc["held_out"]
    assert run.chance is None and held_out["success"] == held_out["baseline"]
    assert f"against {held_out['baseline']:.1%} with scrambled".replace(".0%", "%") in " ".join(
        findings(run, Gaps())
    )


@pytest.mark.parametrize("targets", [None, Listed(range(0, 150, 2))], ids=["seen", "withheld"])
def test_neighbouring_vectors_do_not_give_the_target_away(targets):
    vectors = np.random.default_rng(1).standard_normal((150, 24))
    referents = Referents({}, np.zeros((150, 0), int), vectors)

    def deaf_successes(kind):
        scenes = Scenes(kind(referents=referents, hard_distractors=True), 0, 4000, Pool(150), targets)
        shown = vectors[scenes.candidates]
        apart = np.linalg.norm(shown[:, :, None] - shown[:, None], axis=-1)
        assert apart.mean() * 5 / 4 < 0.85 * np.linalg.norm(vectors[1:] - vectors[:-1], axis=1).mean()
        assert targets is None or targets.holds(scenes.targets).all()
        # The most central, the least central, and the furthest from the origin.
        guesses = apart.sum(1).argmin(1), apart.sum(1).argmax(1), np.square(shown).sum(2).argmax(1)
        return [(guess == scenes.right_answers[:, 0]).mean() for guess in guesses]

    assert (
        deaf_successes(Game) == pytest.approx([0.2] * 3, abs=0.04) and max(deaf_successes(CentredGame)) > 0.4
    )


def test_chance_is_the_share_of_the_commonest_label_that_is_trained_on(tmp_path):
    labels = np.repeat(["ash", "elm", "fir", "oak"], [28, 4, 4, 4])
    np.savez(
        tmp_path / "trees.npz", features=np.random.default_rng(0).standard_normal((40, 5)), labels=labels
    )
    flags = {
        "referents": tmp_path / "trees.npz",
        "task": "reconstruct",
        "split_by": "label",
        "later_updates": 1,
    }
    flags = SIGNALLING | QUICK | flags | {"first_updates": 1}
    assert analysis.Run(train(out=tmp_path / "all", train_kinds=4, **flags)).chance == 0.7
    run = train(out=tmp_path / "some", train_kinds=2, **flags | {"generations": 6})
    records = json.loads((run / "summary.json").read_text())["generations"]
    assert {(len(record["train_kinds"]), record["chance"]) for record in records} == {(8, 0.5), (32, 0.875)}


@pytest.mark.parametrize("candidates", [None, 2, 5])
def test_chance_under_a_power_law_is_that_of_choosing_the_commonest(candidates):
    game, kinds = Game(power_law=1.0, candidates=candidates), range(3, 20)
    scenes = Scenes(game, 0, 40_000, Listed(kinds))
    commonest = scenes.candidates.min(1) if candidates else kinds[0]
    assert game.chance_on(kinds) == pytest.approx((scenes.targets == commonest).mean(), abs=0.01)


def test_a_success_must_beat_a_blind_guess_where_scrambled_messages_mislead(tmp_path):
    run = train(out=tmp_path, **SIGNALLING | QUICK | {"hard_distractors": True, "first_updates": 1})
    summary = RunFolder(run).read_json("summary.json")
    summary["generations"][0]["seen"] |= {"success": 0.2, "baseline": 0.1}
    RunFolder(run).write_json("summary.json", summary)
    opening = findings(analysis.Run(run), Gaps())[0]
    assert "did not beat chance" in opening and "a blind guess gets 20%" in opening


def test_a_chance_that_scrambled_play_beats_is_not_stated(tmp_path):
    assert unrefuted(0.25, 0.27, 1000) == 0.25 and unrefuted(0.25, 0.4, 1000) is None
    flags = {"scenario": "tests.toy_talk:Lewis", "scenario_args": {"values": [2], "talk": {"chance": 0.01}}}
    run = train(out=tmp_path, **STEPPED | QUICK | flags)
    assert json.loads((run / "summary.json").read_text())["chance"] is None


def test_no_chance_is_stated_for_an_outside_game_with_a_common_meaning(monkeypatch):
    class Skewed(toy_talk.Lewis):
        def reset(self, seed=None, options=None):
            return super().reset(seed if seed % 3 else 0, options)

    monkeypatch.setattr(toy_talk, "Skewed", Skewed, raising=False)
    for game, chance in ("Lewis", 1 / 11), ("Skewed", None):
        assert Lineage(resolve({"scenario": f"tests.toy_talk:{game}"})).scenario.chance(range(11)) == chance


def test_too_few_pairs_are_unclear():
    for differences in [0.04, 0.04], [0.04, 0.04] + [np.nan] * 10, [0.04, 0.05, 0.04] + [np.nan] * 9:
        found = judge(np.c_[differences], [1])
        assert found.verdict == "unclear" and np.isnan(found.low)
    assert judge(np.c_[[0.04, 0.05, 0.04, np.nan]], [1]).verdict == "held"


STUDY = """
seeds = [1, 2, 3, 5]
[settings]
scenario = "signalling"
attributes = [3, 3]
feedback = "gumbel"
generations = 2
first_updates = 80
later_updates = 30
worlds = 64
evaluation_episodes = 200
measure_episodes = 2
[conditions.talk]
[conditions.dead]
channel_noise = 1
learner = "additive"
[conditions.unplayed]
language_imitation = 0
listener_updates = 30
learning_rate = 1e-6
"""


def claim(measure, higher, lower):
    return f'[[claims]]\nmeasure = "{measure}"\nhigher = "{higher}"\nlower = "{lower}"\n'


def test_a_claim_about_language_needs_one_unless_there_is_no_play(tmp_path, capsys):
    claims = claim("topsim", "dead", "talk") + claim("seen_success", "talk", "dead")
    (tmp_path / "study.toml").write_text(STUDY + claims + claim("seen_decoded", "talk", "unplayed"))
    out = run_study(tmp_path / "study.toml", out=tmp_path / "out", processes=1)
    verdicts = [each["verdict"] for each in json.loads((out / "summary.json").read_text())["claims"]]
    assert verdicts == ["no_language", "held", "held"]
    assert analysis.load_study(out).counts["at_chance"].tolist() == [0, 4, 4]
    paper = write_paper(out)
    for text in (
        capsys.readouterr().out,
        *(path.read_text("utf-8") for path in (out / "report.html", paper / "claims.md")),
    ):
        assert re.search("[Nn]o language", text) and "In dead, 4 of 4 lineages did not beat" in text
        assert "speakers in unplayed have no play" in text
    assert "Seen baseline" in (paper / "results.md").read_text("utf-8")


@pytest.mark.parametrize(
    "survival", ["same_agent = true", "renew = 'listener'", "population = 4\nturnover = 0.5", "turnover = 0"]
)
def test_a_claim_on_held_out_scores_of_agents_that_live_on_is_refused(survival, tmp_path):
    study = f"{STUDY}[conditions.old]\nnever_seen = 1\n{survival}\n[conditions.new]\nnever_seen = 1\n"
    (tmp_path / "study.toml").write_text(study + claim("held_out_decoded", "new", "old"))
    with pytest.raises(InputError, match=r"'old'.*never_seen_success"):
        run_study(tmp_path / "study.toml", dry_run=True)
    (tmp_path / "study.toml").write_text(study + claim("never_seen_success", "new", "old"))
    assert not run_study(tmp_path / "study.toml", out=tmp_path / "out", dry_run=True).exists()
