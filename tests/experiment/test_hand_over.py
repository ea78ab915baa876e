"""A user's own hand-over, and the trial of a user's parts."""

import copy
import json

import numpy as np
import pytest
import torch

import analysis
import experiment
from analysis.core.errors import InputError
from examples.imitate_the_founder import imitate_the_founder
from examples.shrink_and_perturb import shrink_and_perturb
from experiment.core import builder
from experiment.iterated import teaching, train, train_batch
from experiment.iterated.lineage import Lineage
from experiment.iterated.lineage_view import LineageView, handed_over
from experiment.iterated.method import next_generation
from experiment.iterated.resolve import resolve
from experiment.iterated.training import training
from experiment.study import run_study
from tests.toy_lineages import GAMES, SIGNALLING, WALKING

# Lessons are long and play is brief, so that a generation speaks as it was taught.
FAITHFUL = SIGNALLING | {"train_kinds": 9, "language_imitation": 80, "later_updates": 1}
RETURNED = {}


def as_usual(lineage):
    def pupil_for(member):
        teachers = [lineage.agent(lineage.number - 1, each) for each in lineage.neighbours(member)]
        return lineage.teach(lineage.new_agent(), teachers if lineage.population > 1 else teachers[0])

    pupils = lineage.map(pupil_for, range(lineage.population))
    return pupils if lineage.population > 1 else pupils[0]


def noisy(lineage):
    agent = lineage.agent(lineage.number - 1)
    with torch.no_grad():  # which must not reach the lesson, or another lineage
        for _ in range(2):
            for weight in agent.parameters():
                weight += 0.1 * torch.randn_like(weight) + 0.01 * (lineage.rng.random() + np.random.random())
            lineage.teach(agent, lineage.agent(lineage.number - 1), steps=2)
        assert not torch.is_grad_enabled()
    return agent


def founder_after_a_stranger(lineage):
    return lineage.new_agent() if lineage.number == 2 else imitate_the_founder(lineage)


def as_told(lineage):
    return RETURNED["by"](lineage)


def never_applies(interaction):
    return None


def only_at_first(interaction):
    return interaction.logits.square().mean() if interaction.generation == 1 else None


def misshapen_with_a_teacher(interaction):
    return None if interaction.teacher_logits is None else interaction.logits - interaction.teacher_logits


def named(function):
    return f"{__name__}:{function.__name__}"


def weights(agent):
    return torch.cat([weight.detach().flatten() for weight in agent.parameters()])


def words(run, generation, member=0):
    return analysis.load_run(run).words(generation, member=member)["word"].tolist()


def batch(folder, seeds, **settings):
    return train_batch([settings | {"seed": seed, "out": folder / str(seed)} for seed in seeds], "")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A lineage whose second generation is to come."""
    settings = SIGNALLING | {"generations": 1, "train_kinds": 5, "never_seen": [(2, 2)], "message_length": 2}
    return Lineage.open(train(**settings, out=tmp_path_factory.mktemp("stored")))


@pytest.mark.quick
@pytest.mark.parametrize("game", GAMES)
def test_a_new_agent_that_is_taught_gives_the_usual_scores(game, tmp_path, generations):
    ours = generations(train(**GAMES[game], out=tmp_path / "ours"))
    assert generations(train(**GAMES[game], hand_over=named(as_usual), out=tmp_path / "theirs")) == ours
    assert not ours[1]["keeps_networks"]


@pytest.mark.parametrize(("game", "runs", "stacks"), [("walking", 3, [3]), ("population", 1, [3])])
def test_the_pupils_of_a_batch_or_a_population_are_taught_as_one(game, runs, stacks, tmp_path, monkeypatch):
    sizes, take = [], teaching._take_together
    monkeypatch.setattr(
        teaching, "_take_together", lambda courses: sizes.append(len(courses)) or take(courses)
    )
    batch(tmp_path, range(runs), **GAMES[game], hand_over=named(as_usual))
    assert sizes == stacks


@pytest.mark.parametrize("game", [SIGNALLING, WALKING], ids=["signalling", "walking"])
def test_a_random_hand_over_is_the_same_alone_in_a_batch_and_resumed(game, tmp_path, monkeypatch):
    settings, state = game | {"hand_over": named(noisy)}, torch.get_rng_state()
    together = batch(tmp_path / "batch", [1, 2], **settings)
    assert torch.equal(state, torch.get_rng_state())
    log = builder.Stage.log

    def stopping(stage, *arguments):
        log(stage, *arguments)
        stage._stop_requests += [2] * (stage._position.stage == 2)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(builder.Stage, "log", stopping)
        train(**settings, seed=2, out=tmp_path / "alone")
    alone = train(resume=True, allow_import=True, out=tmp_path / "alone")
    other, batched, resumed = (
        weights(experiment.load_agent(run, allow_import=True)) for run in (*together, alone)
    )
    assert torch.allclose(batched, resumed, atol=1e-4) and not torch.allclose(other, resumed, atol=0.1)


def test_pupils_can_imitate_the_founder(tmp_path):
    run = train(**FAITHFUL | {"generations": 3}, hand_over=named(founder_after_a_stranger), out=tmp_path)
    like_founder, like_parent = (np.mean(np.equal(words(run, 3), words(run, each))) for each in (1, 2))
    assert like_founder > 0.7 > 0.3 > like_parent


def test_shrink_and_perturb_keeps_a_share_of_the_weights(tmp_path, generations):
    run = train(
        **SIGNALLING,
        learning_rate=1e-9,
        hand_over=shrink_and_perturb,
        hand_over_args={"shrink": 0.25},
        out=tmp_path,
    )
    lineage = Lineage.open(run, allow_import=True)
    old, new, fresh = map(weights, (lineage.load(1), lineage.load(2), lineage.new_pupil(2)))
    assert torch.allclose(new, 0.25 * old + 0.1 * fresh, atol=1e-5)
    assert [record["keeps_networks"] for record in generations(run)] == [False, True]


def test_the_best_member_teaches_all(tmp_path, generations):
    settings = FAITHFUL | {"population": 3, "first_updates": 150, "member_rates": (0, 1, 0), "self_play": 0.8}
    run = train(**settings, hand_over="examples.best_teaches_all:best_teaches_all", out=tmp_path)
    for member in range(3):
        alike = [np.mean(np.equal(words(run, 2, member), words(run, 1, elder))) for elder in range(3)]
        assert alike[1] > 0.7 > 0.4 > max(alike[0], alike[2])
    assert not generations(run)[1]["keeps_networks"]


def test_one_agent_for_two_members_is_copied(tmp_path, monkeypatch):
    monkeypatch.setitem(RETURNED, "by", lambda lineage: [lineage.agent(1, 0)] * 2)
    run = train(**SIGNALLING, population=2, member_rates=(0, 1), hand_over=named(as_told), out=tmp_path)
    founder, kept, moved = (
        weights(experiment.load_agent(run, number, member=member, allow_import=True))
        for number, member in ((1, 0), (2, 0), (2, 1))
    )
    assert torch.equal(founder, kept) and not torch.equal(founder, moved)
    stored = (file := run / "transcripts/generation-002.population.json").read_text()
    assert json.loads(stored)["newcomers"] == [1]
    file.unlink()  # a resume makes it again
    train(resume=True, out=run, allow_import=True)
    assert file.read_text() == stored


def test_a_claim_on_the_held_out_scores_of_older_weights_is_refused(tmp_path):
    conditions = {
        "founder": {"hand_over": imitate_the_founder},
        "shrunk": {"hand_over": shrink_and_perturb},
        "plain": {},
    }
    claims = [
        {"measure": "held_out_success", "higher": each, "lower": "plain"} for each in ("founder", "shrunk")
    ]
    settings = {name: value for name, value in SIGNALLING.items() if name != "report"}
    design = {"seeds": [0], "settings": settings, "conditions": conditions, "claims": claims}
    run_study(design, out=tmp_path, processes=1)
    assert analysis.load_study(tmp_path).claims["verdict"].tolist() == ["unclear", "refused"]


def with_old_weights(lineage, role):
    pupil = lineage.new_agent()
    pupil.load_state_dict(lineage.agent(1).state_dict(role), strict=False)
    return lineage.teach(pupil, lineage.agent(1))


@pytest.mark.parametrize(
    ("hand_over", "keeps"),
    [
        (lambda lineage: lineage.new_agent(), False),
        (lambda lineage: lineage.teach(copy.deepcopy(lineage.new_agent()), lineage.agent(1)), False),
        (lambda lineage: lineage.agent(1), True),
        (lambda lineage: lineage.teach(lineage.agent(1), lineage.new_agent()), True),
        (lambda lineage: with_old_weights(lineage, "listener"), True),
    ],
)
def test_older_weights_are_noticed(hand_over, keeps, stored):
    assert handed_over(stored, 2, hand_over).keeps_networks == keeps


@pytest.mark.parametrize(
    ("game", "more"),
    [
        ("signalling", {"message_length": 2}),
        ("walking", {"vocabulary": 4, "speech_window": 2}),
        ("outside", {}),
    ],
)
def test_a_pupil_learns_the_words_of_a_dict(game, more, tmp_path):
    run = train(**GAMES[game] | more | {"generations": 1}, out=tmp_path)
    lineage = LineageView(Lineage.open(run, allow_import=True), 2)
    language = {(first, second): (second + 1, first + 1) for first, second in lineage.training_meanings}
    pupil = lineage.teach(lineage.new_agent(), language, steps=150)
    assert pupil.speak(language) == list(language.values())
    assert pupil.listen(language.values(), language).argmax(1).tolist() == list(range(len(language)))


def test_withheld_meanings_never_reach_a_lesson(stored):
    def taught(teacher=None, meanings=None):
        lineage = LineageView(stored, 2)
        return weights(lineage.teach(lineage.new_agent(), teacher or lineage.agent(1), meanings=meanings))

    language = {(first, second): (first, second) for first in range(3) for second in range(3)}
    allowed = LineageView(stored, 2).training_meanings
    assert len(allowed) == 5 and not torch.equal(taught(), taught(meanings=allowed[:2]))
    with pytest.warns(UserWarning, match="leaves out held-out and never-seen meanings"):
        assert torch.equal(taught(meanings=list(language)), taught())
        assert torch.equal(taught(language), taught({meaning: language[meaning] for meaning in allowed}))


def says(lineage, word):
    return dict.fromkeys(lineage.training_meanings, word)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ({"variable_length": True}, "has the symbol 0, which ends a word"),
        ({"scenario": "tests.experiment.test_batched_parts:Faulty"}, "every choose has an answer"),
    ],
)
def test_words_that_would_be_cut_short_or_never_understood_are_refused(game, message):
    lineage = LineageView(Lineage(resolve(SIGNALLING | game | {"message_length": 2})), 2)
    with pytest.raises(InputError, match=message):
        lineage.teach(lineage.new_agent(), says(lineage, (0, 1)))


def poisoned(lineage):
    agent = lineage.new_agent()
    agent.parameters()[0].data.fill_(torch.nan)
    return agent


def frozen(agent):
    agent.parameters("listener")[0].requires_grad_(False)
    return agent


@pytest.mark.parametrize(
    ("hand_over", "message"),
    [
        (lambda lineage: None, "The hand-over as_told returned None. It must return an agent"),
        (lambda lineage: lineage.new_agent().networks, "It must return an agent"),
        (lambda lineage: [lineage.new_agent()] * 2, "It must return an agent"),
        (poisoned, "as_told returned an agent with NaN"),
        (lambda lineage: lineage.agent(2), "has the generations 1 to 1, and not 2"),
        (lambda lineage: lineage.agent(1, member=1), "there is no 1"),
        (lambda lineage: lineage.teach(lineage.new_agent(), 1), "The teacher of lineage.teach is 1"),
        (lambda lineage: lineage.teach(lineage.new_agent(), lineage.agent(1), steps=0.5), "whole number"),
        (
            lambda lineage: lineage.teach(lineage.new_agent(), lineage.agent(1), meanings=[(2, 2)]),
            "given 0 of",
        ),
        (lambda lineage: lineage.teach(lineage.new_agent(), {(0, 5): (1, 1)}), "not a meaning"),
        (lambda lineage: lineage.teach(lineage.new_agent(), {(0, 0): (1, 99)}), "not a message"),
        (lambda lineage: lineage.teach(lineage.new_agent(), says(lineage, (1,))), "a word here has 2"),
        (lambda lineage: frozen(lineage.agent(1)), "requires_grad was turned off"),
        (lambda lineage: lineage.teach(frozen(lineage.new_agent()), lineage.agent(1)), "requires_grad"),
    ],
)
def test_a_fault_in_a_hand_over_is_named(hand_over, message, stored, monkeypatch):
    monkeypatch.setitem(RETURNED, "by", hand_over)
    monkeypatch.setattr(stored.scenario.parts, "hand_over", as_told)
    with pytest.raises(InputError, match=message):
        next_generation(stored, 2)


@pytest.mark.parametrize("population", [1, 2])
def test_a_loss_gets_each_agents_frozen_predecessor(population, tmp_path):
    run = train(
        **SIGNALLING | {"generations": 1}, population=population, losses=[named(only_at_first)], out=tmp_path
    )
    lineage = Lineage.open(run, allow_import=True)
    generation = next_generation(lineage, 2)
    (teachers,) = training(lineage, [generation]).objective.teachers
    elders = lineage.load_members(1) * (2 // population)
    assert [weights(each).tolist() for each in teachers] == [weights(each).tolist() for each in elders]
    playing = {weight.data_ptr() for agent in generation.agents for weight in agent.parameters()}
    assert not any(
        each.requires_grad or each.data_ptr() in playing for own in teachers for each in own.parameters()
    )


@pytest.mark.parametrize("game", GAMES)
def test_a_loss_that_fails_only_with_a_teacher_is_refused_before_a_folder_is_made(game, tmp_path):
    with pytest.raises(InputError, match="The loss misshapen_with_a_teacher returned the shape"):
        train(**GAMES[game], losses=[named(misshapen_with_a_teacher)], out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_loss_that_never_applies_changes_no_draw_and_is_warned_of(tmp_path, generations):
    with pytest.warns(UserWarning, match="The loss never_applies returned None in every update"):
        idle = train(**SIGNALLING, losses=[named(never_applies)], out=tmp_path / "idle")
    assert generations(idle) == generations(train(**SIGNALLING, out=tmp_path / "plain"))


@pytest.mark.filterwarnings("error:The loss")
def test_a_loss_that_applied_before_a_resume_is_not_warned_of(tmp_path):
    train(**SIGNALLING, losses=[named(only_at_first)], log_every=1, out=tmp_path)
    train(resume=True, allow_import=True, generations=3, out=tmp_path)
