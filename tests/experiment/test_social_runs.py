"""`experiment.social`, and the bonuses of `experiment.grid`."""

import io
from pathlib import Path

import imageio.v3 as imageio
import pytest
import torch

from analysis import load_run
from analysis.core.errors import InputError
from experiment import grid, play, social
from experiment.core.run_folder import RunFolder
from experiment.single.rounds import stored_state
from experiment.social.curriculum import Curriculum
from experiment.social.resolve import resolve
from experiment.social.settings import CurriculumSettings
from learners.core.optimiser import under
from scenarios.social import PlayedBySolver, make_social_env, trees
from scenarios.social.language import Move
from tests.older_runs import forget_settings

STORED = Path(__file__).parents[1] / "fixtures" / "social-format-1"
COLOUR = "SocialAI-NLangColorBoxesInformationSeekingParamEnv-v1"
SCAFFOLDED = "SocialAI-AELangFeedbackTrainScaffoldingCSParamEnv-v1"


def smoke(out, **settings):
    short = {"preset": "smoke", "env_args": {"max_steps": 6}, "evaluate_every": 2, "report": False}
    return social.train(**short | settings, out=out)


def state(run, round=None):
    return stored_state(RunFolder(run), round)


def test_it_learns_to_open_a_box_and_eat(tmp_path):
    small = {
        "env_args": {"size": 5, "max_steps": 20},
        "worlds": 32,
        "minibatches": 4,
        "evaluation_episodes": 50,
    }
    run = load_run(social.train(frames=12_000, evaluate_every=100, out=tmp_path, report=False, **small))
    assert run.final.loc["eval", "success"] > 0.6 and run.random["success"] < 0.2


def test_a_test_set_has_its_own_arguments_and_a_curve_for_each_world(tmp_path):
    run = smoke(tmp_path, env=COLOUR, test_set="AFormatsTestSet", test_env_args={"max_steps": 2}, report=True)
    final = load_run(run).final
    assert len(final) == 7 and final.drop("eval")["length_max"].max() == 2 < final.loc["eval", "length_max"]
    assert "success/test_set" in load_run(run).training
    page = (run / "report.html").read_text()
    assert "ALangFeedbackMarble" in page and "Blind solver" in page and "data:image/gif" in page


def test_all_bonuses_combine_and_their_networks_train_and_resume(tmp_path):
    names = ["lang", "cell", "grid", "rnd", "ride", "influence"]
    run = smoke(tmp_path, env=COLOUR, bonuses=names, influence_width=8, speech="instead")
    log = load_run(run).training
    assert all(log[f"charts/{name}_bonus"].max() > 0 for name in names)
    assert (log["charts/rreturn_mean"] > log["charts/return_mean"]).any()
    social.train(out=run, resume=True, frames=320)
    for name in names[3:]:
        first, last = (under(name, state(run, round)) for round in (1, None))
        assert last["moments.0.step"] == 5
        assert any(not torch.equal(first[key], last[key]) for key in first if key.startswith("weights"))


def test_a_run_from_before_rnd_was_standardised_resumes_with_raw_errors(tmp_path):
    run = smoke(tmp_path, bonuses=["rnd"], rnd_standardised=False)
    forget_settings(run, "rnd_standardised")
    social.train(out=run, resume=True, frames=320)
    assert load_run(run).settings.get("rnd_standardised") is not True and "rnd.weights.count" not in state(
        run
    )


def test_a_bonus_is_logged_by_episode_on_request(tmp_path):
    log = load_run(smoke(tmp_path, bonuses=["cell"], bonuses_by_episode=True)).training
    sums = log["charts/rreturn_mean"] - log["charts/return_mean"]
    assert sums.max() > 0
    assert log["charts/cell_bonus_mean"].dropna().tolist() == pytest.approx(sums.dropna().tolist(), abs=1e-5)


def test_a_bonus_is_clipped_with_the_reward_and_zero_on_the_last_step(tmp_path):
    bonus = {"bonuses": ["grid"], "grid_bonus": (5, 0, 0), "clip_rewards": True}
    short = {"env": "MiniGrid-Empty-8x8-v0", "env_args": {"max_steps": 4}, "preset": "smoke", "report": False}
    log = load_run(grid.train(out=tmp_path, **short | bonus)).training
    assert set(log["charts/rreturn_mean"].dropna()) == {3} and set(log["charts/return_mean"].dropna()) == {0}


def test_the_curriculum_switches_at_its_threshold_after_enough_episodes():
    settings = CurriculumSettings("scaffolding", 0.75, curriculum_window=4, curriculum_episodes=5)
    early, curriculum, resumed = (Curriculum(settings) for _ in range(3))
    assert not early.switches([1] * 5) and early.switches([1])
    assert not curriculum.switches([1, 1, 0, 0, 1, 1])
    resumed.load_state(curriculum.state())
    assert resumed.switches([1]) and resumed.success == 0
    assert not resumed.switches([1] * 9) and resumed.phase == 2


def test_the_second_phase_changes_the_worlds_renews_rnd_and_survives_a_resume(tmp_path, monkeypatch):
    drawn, sample = [], trees.sample

    def spy(tree, random, pinned):
        chosen = sample(tree, random, pinned)
        drawn.extend(
            [(chosen["Pragmatic_frame_complexity"], chosen["Scaffolding"])] * ("Scaffolding" in pinned)
        )
        return chosen

    monkeypatch.setattr(trees, "sample", spy)
    phases = {"curriculum": "introductions", "curriculum_threshold": 0, "curriculum_episodes": 15}
    run = smoke(tmp_path, env=SCAFFOLDED, bonuses=["rnd"], curriculum_resets=True, **phases)
    assert len({introduction for introduction, _ in drawn}) == 4 and {aid for _, aid in drawn} == {"N"}
    drawn.clear()
    social.train(out=run, resume=True, frames=320)
    assert set(drawn) == {("Ask_Eye_contact", "N")}
    assert load_run(run).training["charts/curriculum_phase"].dropna().tolist() == [1, 2, 2, 2, 2]
    assert state(run)["rnd.moments.0.step"] == 3
    tuned = smoke(tmp_path.with_name("tuned"), env=SCAFFOLDED, warm_start=run, frames=64, **phases)
    assert load_run(tuned).training["charts/curriculum_phase"].dropna().tolist() == [1]


def test_the_rate_falls_with_the_frames_to_its_final_value(tmp_path):
    run = smoke(tmp_path, learning_rate=0.004, final_rate=0.002, decay_share=0.5)
    rates = load_run(run).training["charts/learning_rate"].dropna().tolist()
    assert rates == pytest.approx([0.004, 0.003, 0.002, 0.002])


@pytest.mark.parametrize("preset", ["published", "custom-ppo-ride-reference"])
def test_the_published_networks_train_and_a_flag_beats_a_preset(preset, tmp_path):
    narrow = {"film_channels": 8} if preset == "published" else {}
    small = {"worlds": 1, "frames": 1, "memory_width": 8, "evaluation_episodes": 1}
    run = load_run(smoke(tmp_path, preset=preset, env=COLOUR, **small | narrow))
    assert (run.settings["memory_width"], run.settings["gae_lambda"]) == (8, 0.99)
    assert run.training["losses/grad_norm"].max() > 0


def test_every_preset_resolves():
    assert all(resolve({"preset": name}).run.preset == name for name in resolve.presets)


def test_a_person_takes_the_agents_place(tmp_path, monkeypatch, capsys):
    asking, typed = COLOUR.replace("-NLang", "-ALang"), ["Open sesame"]
    solver, ended = PlayedBySolver(make_social_env(asking, {"size": 5})), False
    solver.reset(seed=0)
    while not ended:
        _, _, ended, _, info = solver.step(None)
        typed.append(Move(info["action"][0]).name.title() + ", Help please!" * info["action"][1])
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    play.main([str(STORED), "--interactive", "--env", asking, "--out", str(tmp_path / "mine.gif")])
    printed = capsys.readouterr()
    assert "Caretaker:" in printed.out and "Success" in printed.out and "no move or sentence" in printed.err
    assert len(imageio.imread(tmp_path / "mine.gif")) > 3
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    play.main([str(STORED), "--interactive", "--env", asking])  # with no clip to make
    assert "Success" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--env MiniGrid-Empty-5x5-v0", "not a social world"),
        ("--env SocialAI-AsocialBoxInformationSeeking-v1", "Did you mean"),
        ("--test-set Pointing", "PointingTestSet"),
        ("--env-args sise=6", "no argument 'sise'"),
        ("--env-args size=__import__('os').getpid()", "size must be a number"),
        ("--test-set PointingTestSet --test-env-args colours=2", "no argument 'colours'"),
        ("--test-set PointingTestSet --test-env-args egocentric=false", "another view"),
        ("--test-set RoleReversalTestSet --env-args size=5", "does not fit"),
        ("--test-set SocialAIGSTestSet --test-env-args size=6", "does not fit"),
        ("--test-seed 4", "--test-set"),
        ("--curriculum scaffolding", "needs a world with scaffolding"),
        ("--rnd-bonus 0.5", "--bonuses"),
        ("--final-rate 1", "above --learning-rate"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(flags, message, tmp_path):
    with pytest.raises(InputError, match=message):
        social.main([*flags.split(), "--out", str(tmp_path / "run")])
    assert not list(tmp_path.iterdir())
