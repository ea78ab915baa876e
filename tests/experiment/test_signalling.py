"""Lineages in the signalling game."""

import json
import shutil
import signal

import numpy as np
import pytest
import torch
from torch import nn

import analysis
from analysis.core.errors import InputError
from experiment import evaluate, load_agent, play
from experiment.core import builder
from experiment.core.checkpoints import load_checkpoint
from experiment.files.referent_files import Brought
from experiment.iterated import train, train_batch
from experiment.iterated.batched import rules
from experiment.iterated.batched.records import scored_record
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.iterated.scenario import Training
from learners.batched.crowd import Alone
from learners.batched.exchanges import Exchange, word_lengths
from learners.batched.feedback import feedback_loss
from learners.batched.gumbel import GumbelExchange
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.language import at_once
from scenarios import signalling
from scenarios.batched.pools import Pool
from scenarios.batched.referents import Referents
from scenarios.batched.scenes import Scenes
from scenarios.signalling.game import Game

GAME = {"scenario": "signalling", "report": False, "evaluation_episodes": 200}
TINY = GAME | {"attributes": [3, 3], "train_kinds": 9, "generations": 1, "worlds": 128, "width": 32}
SMOKE = GAME | {"preset": "smoke"}
RAGGED = {"variable_length": True, "vocabulary": 4, "message_length": 4, "channel_noise": 0.3}


class BagListener(nn.Module):
    def __init__(self, features, vocabulary, length):
        super().__init__()
        self.read = nn.Linear(vocabulary, features)

    def forward(self, heard, state):
        queries = self.read(heard).cumsum(0) + (0 if state is None else state)
        return queries, queries[-1:]


def lineage_of(**settings):
    return Lineage(resolve(GAME | settings))


def exchange_of(lineage, pair, seed, count, kind=Exchange, rng=None, **more):
    scenario = lineage.scenario
    scenes = Scenes(scenario.game, seed, count, Pool(len(scenario.game.kinds)))
    deal = scenario._deal(scenes, seed, lineage.device)
    return kind(scenario.task, [Alone(pair)] * 2, [deal], lineage.device, rng, **more), scenes


def weights(run, generation=2):
    stored = load_checkpoint(run / f"checkpoints/generation-{generation:03d}.safetensors")[0]
    return torch.cat([stored[name].flatten() for name in sorted(stored)])


@pytest.mark.quick
@pytest.mark.parametrize(
    "settings",
    [
        {"feedback": "reward"},
        {"feedback": "reward", "task": "discriminate", "epochs": 2},
        {"feedback": "target", "speaker": "gru", "listener": f"{__name__}:BagListener"},
        {"feedback": "gumbel", "learner": "lstm", "variable_length": True, "learn_temperature": True},
        {"feedback": "gumbel", "task": "discriminate", "straight_through": False, "final_temperature": 0.5},
    ],
    ids=str,
)
def test_it_learns(settings, tmp_path, generations):
    [record] = generations(train(**TINY, **settings, first_updates=250, out=tmp_path))
    assert record["seen"]["success"] > 0.85 and record["scrambled"]["success"] < 0.35


def test_a_pupil_takes_over_its_teachers_words_and_readings(tmp_path, generations):
    short = {"generations": 2, "first_updates": 150, "later_updates": 1, "feedback": "gumbel"}
    for steps, (low, high) in {60: (0.95, 1), 0: (0, 0.4)}.items():
        pupil = generations(train(**TINY | short, language_imitation=steps, out=tmp_path / str(steps)))[1]
        assert low <= pupil["with_teacher"]["success"] <= high and low <= pupil["seen"]["decoded"] <= high


@pytest.mark.parametrize("feedback", ["reward", "gumbel"])
def test_a_cost_shortens_words(feedback, tmp_path, generations):
    settings = TINY | {
        "feedback": feedback,
        "variable_length": True,
        "message_length": 5,
        "first_updates": 250,
    }
    free, dear = (
        generations(train(**settings, speech_cost=c, out=tmp_path / str(c)))[0]["seen"] for c in (0, 0.1)
    )
    assert dear["symbols"] < free["symbols"] - 2 and dear["success"] > 0.7


@pytest.mark.parametrize("task", ["reconstruct", "discriminate"])
@pytest.mark.parametrize("learner", ["mlp", "gru", "transformer"])
@torch.no_grad()
def test_a_message_in_one_pass_equals_stepping_the_environment(learner, task):
    rules = RAGGED | {"attributes": (3, 4), "task": task, "speech_cost": 0.1}
    lineage, env = lineage_of(learner=learner, **rules), signalling.parallel_env(**rules)
    game, lengths = env.game, set()
    features, message = slice(0, 7), slice(7 * (1 + (game.candidates or 0)), -7)
    for seed in range(25):
        [pair] = lineage.new_agent(seed)
        whole, scenes = exchange_of(lineage, pair, seed, 1)
        seen, idle, word = env.reset(seed)[0], [0] * len(game.answers), []
        query, hearing = pair.listener(torch.zeros(1, 1, 4, 1), None)
        previous, speaking = torch.zeros(1, 1, 4, 1), None
        for step in range(4):
            target = torch.tensor(seen["sender"][features]).view(1, 1, -1, 1)
            logits, speaking = pair.speaker(target, previous, speaking)
            word.append(int(logits[0, 0 if pair.speaker.hears_itself else step].argmax()))
            previous = torch.eye(4)[word[-1]].view(1, 1, 4, 1)
            seen = env.step({"sender": [word[-1], *idle], "receiver": [0, *idle]})[0]
            if (heard := torch.tensor(seen["receiver"][message]).view(4, 4)[step]).any():
                query, hearing = pair.listener(heard.view(1, 1, 4, 1), hearing)
        candidates = torch.tensor(seen["receiver"][7 : message.start]).view(-1, 7)
        parts = [candidates @ query.flatten()] if game.candidates else query.flatten().split([3, 4])
        reward = env.step({"sender": [0, *idle], "receiver": [0, *(int(part.argmax()) for part in parts)]})[1]

        assert word == whole.turns[0].choices.chosen.flatten().tolist()
        for part, logits in zip(parts, whole.turns[1].choices.logits[0, :, :, 0], strict=True):
            assert torch.allclose(part, logits[: len(part)], atol=1e-5)
        assert reward["sender"] == pytest.approx(scored_record(whole, scenes).reward.item(), abs=1e-6)
        lengths.add(whole.mean_lengths()[0])
    assert len(lengths) > 1


@pytest.mark.parametrize("learner", ["gru", "lstm"])
def test_computing_shared_beginnings_once_changes_no_word_or_gradient(learner, monkeypatch):
    lineage, found = lineage_of(learner=learner, feedback="target", **RAGGED), []
    for shares in True, False:
        [pair] = lineage.new_agent(0)
        assert at_once.can_branch(pair.speaker) and at_once.can_branch(pair.listener)
        if not shares:
            monkeypatch.setattr(at_once, "can_branch", lambda module: False)
        training = Training([[nn.ModuleList([pair])]], [None], lineage.scenario.seats.alone(48), [1.0])
        with lineage.scenario.trainer(lineage.learner, training) as trainer:
            won = trainer.train(Progress(0), BatchRNG([0])).statistics[0].charts
        found.append(
            (torch.tensor(list(won.values())), torch.cat([w.grad.flatten() for w in pair.parameters()]))
        )
    assert torch.equal(found[0][0], found[1][0]) and torch.allclose(found[0][1], found[1][1], atol=1e-5)


@pytest.mark.parametrize("learner", ["mlp", "gru"])
def test_a_straight_through_loss_is_that_of_the_hard_message(learner):
    lineage = lineage_of(learner=learner, feedback="gumbel", speech_cost=0.2, **RAGGED)
    [pair], relaxed = lineage.new_agent(0), {"temperature": 1.5, "straight_through": True}
    exchange, _ = exchange_of(lineage, pair, 0, 64, GumbelExchange, BatchRNG([0]), **relaxed)
    (message, answer), played = exchange.turns, exchange.interaction(exchange.turns)
    ended = (played.heard == 0).cumsum(1) > (played.heard == 0)
    heard = at_once.one_hot(played.heard.where(~ended, -1).T[None], 4)
    beliefs = pair.answer_logits(answer.move, heard, word_lengths(heard), None, None)[:, 0].log_softmax(2)
    lengths = (played.words >= 0).sum(1)
    hard = -beliefs.gather(2, torch.tensor(answer.answer)[:, :, None]).mean() + 0.2 * lengths.float().mean()
    loss, _ = feedback_loss(lineage.learner, exchange.turns, exchange.turns, played, None, Progress(0.9))
    assert loss.item() == pytest.approx(hard.item(), abs=1e-5)
    assert len(lengths.unique()) == 5 and message.said.requires_grad


@pytest.mark.parametrize(("feedback", "reads_it"), [("reward", False), ("target", True)])
def test_learning_from_reward_never_reads_the_answer(feedback, reads_it, tmp_path, monkeypatch):
    def with_a_wrong_answer(game, meanings, agents, rng):
        agents["sender"].see(meanings)
        agents["sender"].say(to=agents["receiver"])
        return (agents["receiver"].choose(5, 5, answer=0 * meanings) == meanings).mean(1)

    true = weights(train(**SMOKE, feedback=feedback, out=tmp_path / "true"))
    monkeypatch.setattr(Game, "play", with_a_wrong_answer)
    assert torch.equal(true, weights(train(**SMOKE, feedback=feedback, out=tmp_path / "wrong"))) != reads_it


@pytest.mark.parametrize("attributes", [[6, 6], [10] * 4 + [2]])
def test_withheld_kinds_reach_neither_training_nor_a_lesson(attributes, tmp_path, monkeypatch):
    dealt, deal = set(), Scenes.__init__

    def watched(scenes, game, seed, *arguments, **keywords):
        deal(scenes, game, seed, *arguments, **keywords)
        dealt.update(scenes.candidates.ravel().tolist() if isinstance(seed, list) else ())  # as in training

    monkeypatch.setattr(Scenes, "__init__", watched)
    never = 10 if len(attributes) == 2 else 5000
    settings = {"attributes": attributes, "never_seen": never, "hard_distractors": True}
    summary = json.loads((train(**SMOKE, **settings, out=tmp_path) / "summary.json").read_text())
    assert len(summary["never_seen_kinds"]) == never and dealt.isdisjoint(summary["never_seen_kinds"])
    assert len(dealt) > 20


@pytest.mark.parametrize("feedback", ["reward", "gumbel"])
def test_a_batch_and_a_resumed_run_end_as_a_run_alone(feedback, tmp_path, monkeypatch, generations):
    settings = SMOKE | {"feedback": feedback, "self_play": 0.5, "worlds": 128, "later_updates": 4}
    alone = train(**settings, seed=1, out=tmp_path / "alone")
    batch = train_batch([settings | {"seed": seed, "out": tmp_path / str(seed)} for seed in range(3)], "")
    torch.testing.assert_close(weights(alone), weights(batch[1]), atol=1e-4, rtol=0)
    assert not torch.allclose(weights(alone), weights(batch[0]), atol=1e-2)

    def log_and_stop(stage, *arguments, log=builder.Stage.log):
        log(stage, *arguments)
        if (stage._position.stage, stage._position.updates) == (2, 2):
            stage._stop_requests.append(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(builder.Stage, "log", log_and_stop)
        train(**settings, seed=1, out=tmp_path / "stopped")
    assert generations(train(out=tmp_path / "stopped", resume=True)) == generations(alone)


def test_a_trillion_meanings_train_score_and_report_without_being_listed(tmp_path, capsys):
    settings = SMOKE | {"attributes": [10] * 12, "never_seen": 100, "report": True, "generations": 1}
    run = analysis.load_run(folder := train(**settings, out=tmp_path))
    assert len(run.kinds) == 1050 and len(list(folder.rglob("*"))) < 30
    assert set(run.words()["status"]) == {"seen", "held out", "never seen"}
    page = (folder / "report.html").read_text()
    assert "of 1,000,000,000,000" in page and "One attribute at a time" in page

    agent, (kind, values) = load_agent(folder), next(run.kinds.iloc[::-1].iterrows())
    assert agent.speak([" ".join(values), tuple(map(int, str(kind)))]) == [run.words()["symbols"][kind]] * 2
    assert agent.listen([(1,) * 12], [(0,) * 12, (9,) * 12]).sum() == pytest.approx(1)
    with pytest.raises(InputError, match="too many to list"):
        agent.listen([(1,) * 12])
    capsys.readouterr()
    evaluate.main([str(folder), "--json"])
    assert json.loads(capsys.readouterr().out) == json.loads((folder / "summary.json").read_text())


def test_a_loaded_agent_agrees_with_its_scores_and_ignores_what_follows_an_end(tmp_path, generations):
    run = train(**TINY, first_updates=40, variable_length=True, message_length=3, out=tmp_path)
    agent = load_agent(run)
    understood = agent.listen(agent.speak(agent.meanings)).argmax(1)
    assert (understood == range(9)).mean() == generations(run)[0]["all"]["decoded"] > 0.3
    first, *others = agent.listen([(4,), (4, 0), (4, 0, 7), (4, 7)])
    assert [np.allclose(first, other) for other in others] == [True, True, False]
    play.main([str(run), "--out", str(tmp_path / "clip.mp4")])


def test_vectors_are_learnt_split_by_label_and_kept_in_the_run(tmp_path, generations):
    random, labels = np.random.default_rng(0), np.arange(60) % 6
    file = tmp_path / "things.npz"
    np.savez(file, features=1e6 + 1e-3 * random.normal(size=(60, 12)), labels=labels)
    settings = {"referents": file, "split_by": "label", "never_seen": 1, "generations": 1, "worlds": 256}
    run = train(**GAME, **settings, first_updates=700, later_updates=2, out=tmp_path / "run")
    [record], words = generations(run), analysis.load_run(run).words()
    assert record["seen"]["success"] > 0.9
    assert words.groupby(labels)["status"].agg(set).map(len).eq(1).all()
    assert words["status"].value_counts().to_dict() == {"seen": 40, "held out": 10, "never seen": 10}

    file.unlink()
    moved = shutil.move(run, tmp_path / "moved")
    assert load_agent(moved).speak([7, "row 7"]) == [words["symbols"][7]] * 2
    assert len(generations(train(out=tmp_path / "moved", resume=True, generations=2))) == 2


def test_never_seen_vectors_do_not_shape_what_is_trained_on(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(20, 3))
    np.save(file := tmp_path / "vectors.npy", vectors)
    before = lineage_of(referents=file, never_seen=5)
    vectors[before.never_seen] += 100
    np.save(file, vectors)
    after, kinds = lineage_of(referents=file, never_seen=5), before.splits.training(1)
    assert np.allclose(before.talk.kinds.features[kinds], after.talk.kinds.features[kinds], atol=1e-6)


def test_a_table_has_only_its_own_rows_as_meanings(tmp_path):
    rows = [f"{colour},{size}" for colour in ("dark red", "blue", "green") for size in ("big", "small")][1:]
    (file := tmp_path / "things.csv").write_text("\n".join(["colour,size", *rows]))
    run = train(**SMOKE | {"report": True}, referents=file, out=tmp_path / "run")
    assert sorted(analysis.load_run(run).words()["name"]) == sorted(row.replace(",", " ") for row in rows)
    assert len(load_agent(run).speak(["dark red small", ("blue", "big")])) == 2
    with pytest.raises(InputError, match="not a meaning"):
        load_agent(run).speak(["dark red big"])


def test_the_report_shows_the_images_that_share_a_word(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    titles, pictures = (
        [f"<b>{n}.png" for n in range(40)],
        random.integers(256, size=(40, 48, 48, 3), dtype="u1"),
    )
    images = Referents({}, np.zeros((40, 0), int), random.normal(size=(40, 4)), titles, pictures)
    monkeypatch.setattr(rules, "read_referents", lambda *_: Brought(images))
    run = train(
        **SMOKE | {"report": True}, referents=tmp_path, vocabulary=2, message_length=1, out=tmp_path / "run"
    )
    section = (run / "report.html").read_text().split("Images that share a word")[1].split("</section>")[0]
    words = analysis.load_run(run).words().set_index("name")["word"]
    for row in section.split('<tr><th scope="row"><code>')[1:]:
        shown = [name for name in titles if f'title="&lt;b&gt;{name[3:]}"' in row]
        assert len(shown) > 1 and set(words[shown]) == {row[0]}
    assert "<img" in section and "<b>" not in section


def test_a_whole_policy_steps_the_same_game(tmp_path, generations):
    settings = TINY | {
        "attributes": [3],
        "train_kinds": 3,
        "vocabulary": 4,
        "message_length": 1,
        "worlds": 32,
    }
    run = train(**settings, learner="recurrent", first_updates=60, out=tmp_path)
    assert generations(run)[0]["seen"]["decoded"] == 1
    assert analysis.load_run(run).settings["task"] == "reconstruct"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"landmarks": 4}, "--landmarks has no effect.*needs a walking game"),
        ({"scenario": "iterated", "task": "reconstruct"}, "--task has no effect"),
        ({"scenario": "iterated", "referents": "things.csv"}, "--referents has no effect"),
        ({"scenario": "iterated", "feedback": "gumbel"}, "needs --scenario signalling"),
        ({"learner": "recurrent", "feedback": "gumbel"}, "one whole policy"),
        ({"temperature": 2.0}, "needs --feedback gumbel"),
        ({"feedback": "gumbel", "epochs": 3}, "--epochs above 1 needs"),
        ({"discount": 0.5}, "--discount has no effect"),
        ({"split_by": "label"}, "--referents that have labels"),
        ({"candidates": 20, "train_kinds": 10}, "it takes 20 kinds"),
        ({"referents": "absent.csv"}, "absent.csv"),
    ],
    ids=str,
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        lineage_of(**settings)


@pytest.mark.parametrize("feedback", ["reward", "target"])
def test_one_epoch_has_the_gradient_of_the_clipped_objective(feedback):
    found = []
    for epochs in 1, 2:
        lineage = lineage_of(feedback=feedback, epochs=epochs, **RAGGED)
        [pair] = lineage.new_agent(0)
        exchange, _ = exchange_of(lineage, pair, 0, 64, rng=BatchRNG([0]))
        credit = np.random.default_rng(0).normal(size=(2, 1, 64)).astype(np.float32)
        turns, played = exchange.turns, exchange.interaction(exchange.turns)
        loss, _ = feedback_loss(lineage.learner, turns, turns, played, credit, Progress(0))
        found.append(torch.autograd.grad(loss.sum(), list(pair.parameters())))
    torch.testing.assert_close(*found)
    assert all(gradient.any() for gradient in found[0])
