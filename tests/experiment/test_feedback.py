"""What each signal reaches, and how --feedback is resolved."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import experiment
from analysis.core.errors import InputError
from analysis.report.caveats import caveats
from experiment.core.migration import DEFAULTS
from experiment.core.resolving import IN_STUDY
from experiment.core.settings import flatten
from experiment.iterated import train
from experiment.iterated.resolve import resolve
from experiment.iterated.walking.scenario import WalkingScenario
from experiment.study import run_study
from experiment.study.design import read_design
from learners.core.episode_trainer import EpisodeTrainer
from learners.core.ppo import ppo_loss
from learners.core.schedules import Progress
from tests.learners.test_on_worlds import played
from tests.older_runs import of_format

FIXTURES = Path(__file__).parents[1] / "fixtures"
AIDS = ("belief_loss", "belief_credit", "belief_critic")


@pytest.mark.parametrize(
    ("given", "feedback", "aids"),
    [
        ({}, "reward", (False, False, False)),
        ({"scenario": "complex_ref", "learner": "gru"}, "reward", (False, False, False)),
        ({"feedback": "target"}, "target", (True, True, True)),
        ({"belief_loss": False}, "reward", (False, False, False)),
        ({**of_format(3), "belief_credit": True}, "target", (False, True, True)),
        ({"feedback": "target", "belief_loss": False}, "target", (False, True, True)),
        ({**of_format(2), "belief_loss": False}, "target", (False, True, True)),
        ({"belief_loss": False, "belief_credit": False}, "reward", (False, False, False)),
        ({**of_format(3), "feedback": "reward", "belief_loss": True}, "target", (True, False, True)),
        (of_format(1), "target", (True, True, True)),
        ({**of_format(1), "belief_loss": False, "belief_credit": False}, "reward", (False, False, True)),
    ],
    ids=str,
)
def test_feedback_and_the_aids_agree(given, feedback, aids):
    found = flatten(resolve(given))
    assert (found["feedback"], tuple(found[name] for name in AIDS)) == (feedback, aids)


def test_a_whole_policy_cannot_be_told_the_answer():
    with pytest.raises(InputError, match="learns from reward alone"):
        resolve({"learner": "recurrent", "feedback": "target"})


@pytest.mark.parametrize("feedback", ["reward", "target"])
def test_other_rewards_give_another_language_only_under_reward(feedback, tmp_path, monkeypatch):
    def language(name):
        run = train(
            out=tmp_path / name, preset="smoke", steps=5, generations=1, feedback=feedback, report=False
        )
        network = experiment.load_agent(run).networks[0]
        return [
            torch.nn.utils.parameters_to_vector(part.parameters())
            for part in (network.speaker, network.listener)
        ]

    def collect_noise(trainer, rng, wire, collect=EpisodeTrainer.collect):
        rollout = collect(trainer, rng, wire)
        noise = torch.randn(rollout.rewards.shape, generator=torch.Generator().manual_seed(0))
        return replace(rollout, rewards=noise)

    true = language("true")
    monkeypatch.setattr(EpisodeTrainer, "collect", collect_noise)
    assert list(map(torch.equal, true, language("noise"))) == [feedback == "target"] * 2


@pytest.mark.parametrize("feedback", ["reward", "target"])
@pytest.mark.parametrize("learner", ["additive", "mlp", "gru"])
def test_other_answers_give_other_policy_gradients_only_under_target(learner, feedback):
    lineage, _, trainer, rollout = played(learner=learner, feedback=feedback)
    network, batch = trainer.players.stacks[0].network, trainer.credit(rollout, Progress(0))[0]
    task, other = lineage.learner.task, batch.hindsight.clone()
    other[..., : task.features] = task.part(batch.observations[:1], "landmark_kinds")[:, :, 0]
    policy = [
        weight
        for name, weight in network.named_parameters()
        if not name.startswith(("critic", "elimination"))
    ]
    losses = [
        ppo_loss(network, replace(batch, hindsight=each), lineage.settings.ppo, [0.1, 0.1])[0]
        for each in (batch.hindsight, other)
    ]
    true, false = (torch.autograd.grad(loss.sum(), policy) for loss in losses)
    assert losses[0] != losses[1] and all(gradient.any() for gradient in true)
    assert all(map(torch.equal, true, false)) == (feedback == "reward")


@pytest.mark.parametrize("feedback", ["reward", "target"])
def test_the_critic_sees_the_listeners_belief_only_under_target(feedback):
    lineage, generation, _, rollout = played(feedback=feedback)
    network, hindsight = generation.pupil[0], lineage.learner.hindsight(rollout)
    before = network.assess(rollout.observations, hindsight).values
    network.listener.meanings.data.neg_()
    assert torch.equal(before, network.assess(rollout.observations, hindsight).values) == (
        feedback == "reward"
    )


def test_a_stored_run_keeps_its_feedback(stored_run):
    train(out=stored_run, resume=True, feedback="target", report=False)
    with pytest.raises(InputError, match=r"belief|feedback"):
        train(out=stored_run, resume=True, feedback="reward")


def test_a_stored_study_keeps_its_feedback_for_new_seeds_and_may_spell_it_out(tmp_path):
    out, file = shutil.copytree(FIXTURES / "study-format-1", tmp_path / "study"), tmp_path / "study.toml"
    written = (FIXTURES / "study-format-1.toml").read_text()
    file.write_text(written + 'feedback = "reward"\n')
    with pytest.raises(InputError, match="has changed"):
        run_study(file, out=out, resume=True, dry_run=True)
    file.write_text(written + 'feedback = "target"\n')
    run_study(file, out=out, resume=True, seeds=[1], processes=1)
    old, new = (
        json.loads((out / f"cells/tiny/seed-{n}/config.json").read_text())["settings"] for n in (0, 1)
    )
    assert {name for name in old if old[name] != new[name]} <= {"seed", "out", "resume", "wandb_group"}
    assert new["feedback"] == "target" and not new["leave_one_out"]


def test_the_conditions_of_transmission_differ_in_one_thing_each():
    conditions, in_study = read_design("transmission").conditions, {IN_STUDY: {"defaults": DEFAULTS}}
    resolved = {c.name: flatten(resolve(c.settings | in_study)) for c in conditions}
    base = resolved.pop("iterated")
    assert not any(base[name] for name in AIDS) and base["speaker"] == base["listener"] == "mlp"
    assert {name: [key for key in base if base[key] != each[key]] for name, each in resolved.items()} == {
        "same_agent": ["same_agent"],
        "wide_bottleneck": ["language_imitation"],
        "no_imitation": ["language_imitation"],
    }


def test_a_random_start_has_random_distractors_in_generation_1_alone(tmp_path, monkeypatch):
    hard = []

    def spy(self, kinds, *others):
        envs = vectorise(self, kinds, *others)
        landmarks = self.task.part(torch.as_tensor(envs.reset(seed=0)[0]), "landmark_kinds")
        # A hard scene has a kind that shares a value with both others.
        hard.append(bool(((landmarks @ landmarks.mT > 0).all(-1).any(-1)).all()))
        return envs

    vectorise = WalkingScenario.vectorise
    monkeypatch.setattr(WalkingScenario, "vectorise", spy)
    game = {"attributes": (5, 5), "train_kinds": 25, "hard_distractors": True, "steps": 2}
    train(preset="smoke", random_start=True, report=False, out=tmp_path / "run", **game)
    assert hard == [False, True, True]  # generation 2 has worlds for its lesson too
    with pytest.raises(InputError, match="needs --hard-distractors"):
        resolve({"random_start": True})


@pytest.mark.parametrize(("feedback", "heard"), [("reward", 22), ("target", 25)])
def test_a_word_is_decoded_only_as_far_as_its_reading_was_trained(feedback, heard):
    network = played(learner="transformer", feedback=feedback)[1].pupil[0]
    words = torch.eye(2)[torch.eye(26, 25, dtype=torch.long)]  # one symbol in each step, and then silence
    queries = network.interpret(words, torch.eye(network.task.features))
    differs = (queries[:-1] - queries[-1]).abs().amax(1) > 1e-5
    assert differs.tolist() == [step < heard for step in range(25)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"belief_loss": True}, "--belief-loss has no effect.*needs --feedback target"),
        ({"learner": "recurrent", "belief_loss": True}, "a speaker and a listener"),
        ({"feedback": "target", "belief_loss": False, "belief_credit": False}, "give --feedback reward"),
        ({"scenario": "signalling", "feedback": "gumbel", "belief_loss": False}, "needs --feedback target"),
    ],
    ids=str,
)
def test_aids_that_contradict_the_feedback_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        resolve(given)


@pytest.mark.parametrize(
    ("given", "phrases"),
    [
        ({}, ["reward alone:", "structure built in"]),
        (
            {"learner": "gru", "feedback": "target"},
            ["told the answer, and", "given each landmark's attributes"],
        ),
        ({"learner": "recurrent"}, ["reward alone:", "belong to one landmark"]),
        ({"hard_distractors": True}, ["reward alone:", "structure built in", "need not name its whole kind"]),
        ({"hard_distractors": True, "random_start": True}, ["reward", "structure", "random in generation 1"]),
    ],
)
def test_a_report_says_what_agents_were_told_and_given(given, phrases):
    for sentence, phrase in zip(caveats(flatten(resolve(given))), phrases, strict=True):
        assert phrase in sentence
