"""A user's losses, reward, channel, networks and game, where a game is one function over a batch."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import analysis
from analysis.core.errors import InputError
from experiment import load_agent
from experiment.core.checkpoints import load_checkpoint
from experiment.iterated import train, train_batch
from learners.batched.pair import Pair
from scenarios.batched import BatchedGame
from scenarios.core.errors import WorldError
from tests.toy_lineages import WALKING

GAME = {"scenario": "signalling", "report": False, "evaluation_episodes": 200, "log_every": 1}
TINY = GAME | {"attributes": [3, 3], "train_kinds": 9, "generations": 1, "worlds": 128, "width": 32}
TINY["first_updates"] = 250
BRIEF = GAME | {
    "generations": 2,
    "first_updates": 5,
    "later_updates": 4,
    "language_imitation": 2,
    "worlds": 96,
}
RAGGED = {"variable_length": True, "vocabulary": 4, "message_length": 4, "speech_cost": 0.1}
SET_UPS = [
    {},
    {"learner": "gru", "epochs": 2, "self_play": 0.5, **RAGGED},
    {"feedback": "target", "task": "discriminate", "channel_noise": 0.2},
    {"feedback": "gumbel", **RAGGED},
    {"population": 3, "graph": "star", "shared_network": False},
]
SEEN = []


def own(name):
    return f"{__name__}:{name}"


def weights(run, generation=2):
    stored = load_checkpoint(run / f"checkpoints/generation-{generation:03d}.safetensors")[0]
    return torch.cat([stored[name].flatten() for name in sorted(stored)])


def unchanged(symbols, generator):
    torch.rand(3, generator=generator)
    return symbols


def dead(symbols, generator):
    return 0 * symbols


def first_step_only(symbols, generator, step):
    return symbols * (step == 0)


def nothing(interaction):
    return 0 * interaction.logits.sum()


def same_reward(interaction):
    return interaction.reward


def first_attribute(interaction):
    return interaction.answers[:, 0] == interaction.right_answers[:, 0]


def watch(interaction):
    names = "meanings logits teacher_logits sent heard spoken answer_logits reward generation progress turns"
    SEEN.append({name: getattr(interaction, name) for name in names.split()})


@pytest.mark.parametrize("settings", SET_UPS, ids=str)
def test_parts_that_do_nothing_change_nothing(settings, tmp_path, generations):
    parts = {"channel": own("unchanged"), "losses": [own("nothing")]}
    parts |= {} if "feedback" in settings else {"reward": own("same_reward")}
    plain = train(**BRIEF, **settings, out=tmp_path / "plain")
    with_parts = train(**BRIEF, **settings, **parts, out=tmp_path / "parts")
    assert generations(plain) == generations(with_parts)
    assert (pd.read_csv(with_parts / "metrics.csv")["losses/nothing"].dropna() == 0).all()


def sharpening(interaction):
    return -interaction.logits.log_softmax(2).amax(2).mean() + 0.1 * interaction.entropy.mean()


def peeking(interaction):
    with torch.no_grad():
        interaction.logits.view(-1)
    return sharpening(interaction)


def meddling(interaction):
    assert interaction.entropy.numpy().shape == interaction.logits.numpy().shape[:2]
    interaction.spoken.fill_(False), interaction.length.zero_()
    return interaction.reward


@pytest.mark.parametrize("game", [BRIEF | RAGGED, WALKING], ids=["batched", "walking"])
def test_what_a_part_reads_without_gradients_or_overwrites_harms_nothing_else(game, tmp_path):
    plain = train(**game, losses=[sharpening], out=tmp_path / "plain")
    other = train(**game, losses=[peeking], reward=meddling, out=tmp_path / "other")
    assert torch.equal(weights(plain), weights(other))


@pytest.mark.parametrize("settings", SET_UPS, ids=str)
def test_a_loss_sees_one_speaker_of_one_run_with_episodes_first(settings, tmp_path):
    SEEN.clear()
    seeds = [0] if "population" in settings else [0, 1]
    common = BRIEF | settings | {"losses": [own("watch"), own("nothing")], "never_seen": 3}
    runs = train_batch([common | {"seed": seed, "out": tmp_path / str(seed)} for seed in seeds], "")
    withheld = [json.loads((run / "summary.json").read_text())["never_seen_kinds"] for run in runs]
    never = [{divmod(kind, 5) for kind in kinds} for kinds in withheld]
    for seen in SEEN:
        episodes, length, _ = seen["logits"].shape
        assert episodes <= 96 and seen["logits"].requires_grad and seen["answer_logits"].requires_grad
        assert seen["meanings"].shape == (episodes, 2) and seen["reward"].shape == (episodes,)
        assert {seen[name].shape for name in ("sent", "heard", "spoken")} == {(episodes, length)}
        assert torch.equal(seen["turns"][0].sent, seen["sent"]) and 0 <= seen["progress"] < 1
        assert (seen["teacher_logits"] is None) == (seen["generation"] == 1)
        assert any(each.isdisjoint(map(tuple, seen["meanings"].tolist())) for each in never)
    assert {seen["generation"] for seen in SEEN} == {1, 2}


@pytest.mark.parametrize("settings", [{"learner": "gru", **RAGGED}, {"population": 3}], ids=str)
def test_the_teachers_logits_are_its_predecessors(settings, tmp_path):
    SEEN.clear()
    common = {name: value for name, value in BRIEF.items() if name != "language_imitation"}
    train(**common, **settings, same_agent=True, losses=[own("watch"), own("nothing")], out=tmp_path)
    second = [seen for seen in SEEN if seen["generation"] == 2]
    gaps = [
        (s["logits"] - s["teacher_logits"])[s["spoken"]].abs().max().item() for s in second if s["progress"]
    ]
    first = next(seen for seen in reversed(second) if seen["progress"] == 0)
    assert (first["logits"] - first["teacher_logits"])[first["spoken"]].abs().max() < 1e-4 < min(gaps)


@pytest.mark.parametrize(
    "settings", [{}, {"feedback": "gumbel", "learner": "gru", "variable_length": True}], ids=str
)
def test_nothing_passes_a_dead_channel_not_even_a_words_length(settings, tmp_path, generations):
    [record] = generations(
        train(**TINY | {"first_updates": 80}, **settings, channel=own("dead"), out=tmp_path)
    )
    assert record["seen"]["success"] == record["seen"]["baseline"] < 0.2
    assert record["seen"]["decoded"] == pytest.approx(1 / 9) and record["causal_influence_uniform"] < 1e-6


def test_a_channel_that_takes_the_step_gets_one_at_a_time(tmp_path, generations):
    settings = TINY | {"vocabulary": 3, "message_length": 3, "feedback": "gumbel"}
    [record] = generations(train(**settings, channel=own("first_step_only"), out=tmp_path))
    assert record["seen"]["decoded"] == pytest.approx(3 / 9)


def test_a_reward_replaces_the_games(tmp_path):
    agent = load_agent(train(**TINY, reward=own("first_attribute"), out=tmp_path))
    words = np.array(agent.speak(agent.meanings)).reshape(3, 3, -1)
    beliefs = agent.listen(list(map(tuple, words.reshape(9, -1)))).reshape(3, 3, 3, 3)
    assert all(beliefs[first, :, first].sum(1).min() > 0.9 for first in range(3))
    assert np.einsum("abcb->", beliefs) / 9 < 0.6  # nothing pays for the second


def test_entropy_minimisation_leaves_fewer_symbols(tmp_path, generations):
    settings, loss = TINY | {"message_length": 4}, "examples.entropy_minimisation:usage_entropy"
    [free] = generations(train(**settings, out=tmp_path / "free"))
    [pressed] = generations(
        train(**settings, losses=[loss], losses_args={"weight": 0.8}, out=tmp_path / "pressed")
    )
    assert pressed["seen"]["distinct_symbols"] < 0.7 * free["seen"]["distinct_symbols"]
    assert pressed["seen"]["success"] > 0.7


def test_a_kl_penalty_keeps_the_teachers_words(tmp_path, generations):
    settings = TINY | {"generations": 2, "first_updates": 150, "later_updates": 80, "language_imitation": 1}
    free = generations(train(**settings, out=tmp_path / "free"))[1]
    held = generations(
        train(**settings, losses=["examples.kl_to_teacher:kl_to_teacher"], out=tmp_path / "held")
    )[1]
    assert held["word_change"] < 0.1 and free["word_change"] > 0.5


def test_erasure_makes_words_redundant(tmp_path, generations):
    settings = TINY | {"message_length": 4, "feedback": "gumbel"}
    clean = train(**settings, out=tmp_path / "clean")
    lossy = train(
        **settings, channel="examples.erasure:erase", channel_args={"rate": 0.5}, out=tmp_path / "lossy"
    )
    success = [generations(run)[0]["seen"]["success"] for run in (clean, lossy)]
    assert success[0] > 0.99 and 0.75 < success[1] < 0.97  # all four symbols are lost once in 16 times
    words = np.array(analysis.load_run(lossy).words()["symbols"].tolist())
    assert np.mean([len(set(place)) for place in words.T]) > 7  # nearly any one symbol tells the meaning


def test_shuffling_makes_order_meaningless(tmp_path, generations):
    settings, changes = TINY | {"vocabulary": 8, "feedback": "gumbel"}, {}
    for channel in None, "examples.shuffling:shuffle":
        run = train(**settings, channel=channel, out=tmp_path / str(bool(channel)))
        agent = load_agent(run, allow_import=True)
        words = agent.speak(agent.meanings)
        changes[bool(channel)] = (agent.listen([word[::-1] for word in words]).argmax(1) == range(9)).mean()
        assert generations(run)[0]["seen"]["success"] > 0.85
    assert changes[True] > 0.85 and changes[False] < 0.6


def test_conflict_coarsens_what_is_told(tmp_path, generations):
    settings = GAME | {"scenario": "examples.conflict:Market", "generations": 1, "first_updates": 400}
    agreed, opposed = (
        generations(train(**settings, scenario_args={"greed": greed}, out=tmp_path / str(greed)))[0]["seen"]
        for greed in (0, 2)
    )
    assert agreed["decoded"] == 1 and opposed["decoded"] <= 1 / 2


class TaskAndTalk(BatchedGame):
    attributes = {"colour": ["red", "green", "blue"], "shape": 3}  # noqa: RUF012
    vocabulary, message_length = 6, 1

    def play(self, meanings, agents, rng):
        asker, answerer, task = agents["asker"], agents["answerer"], rng.integers(2, size=(len(meanings), 1))
        asker.see(task, 2)
        answerer.see(meanings)
        asker.say(to=answerer)
        answerer.say(to=asker)
        asked = np.take_along_axis(meanings, task, 1)
        return (asker.choose(3, answer=asked) == asked)[:, 0]


@pytest.mark.parametrize("feedback", ["reward", "gumbel"])
def test_a_game_of_several_turns_is_learnt_and_handed_on(feedback, tmp_path, generations):
    settings = {"first_updates": 400, "later_updates": 30, "language_imitation": 60, "train_kinds": 9}
    settings |= {"scenario": own("TaskAndTalk"), "generations": 2, "feedback": feedback, "report": True}
    for record in generations(run := train(**GAME | settings, out=tmp_path)):
        # Six symbols cannot name nine meanings, so this takes an answer to the question.
        assert record["seen"]["success"] > 0.9 and record["seen"]["baseline"] < 0.5
    assert analysis.load_run(run).words()["name"][0] == "red shape-0"

    # Every meaning's word answers the same question, whatever other meanings are asked for with it.
    agent = load_agent(run, allow_import=True)
    words = agent.speak(agent.meanings)
    assert words == [agent.speak([meaning])[0] for meaning in agent.meanings] and len(set(words)) >= 3
    assert "in one fixed episode" in (run / "report.html").read_text()
    with pytest.raises(InputError, match="a BatchedGame only with one message"):
        agent.listen(words)


class WithLineUps(BatchedGame):
    attributes = (4, 4)

    def play(self, meanings, agents, rng):
        self.other = meanings[rng.permutation(len(meanings))]
        agents["sender"].see(meanings)
        agents["sender"].say(to=agents["receiver"])
        agents["receiver"].see(self.other)
        return agents["receiver"].choose(2)[:, 0] == (self.other[:, 0] == meanings[:, 0])


def jitter(interaction):
    return (interaction.entropy * torch.randn_like(interaction.entropy)).mean()


def lottery(interaction):
    return interaction.reward + torch.rand(len(interaction))


class Swapping(BatchedGame):
    """Each tells the other a meaning."""

    attributes = (3, 3)

    def play(self, meanings, agents, rng):
        first, second, others = agents["first"], agents["second"], rng.permutation(meanings)
        first.see(meanings), second.see(others)
        first.say(to=second), second.say(to=first)
        named = second.choose(3, 3, answer=meanings), first.choose(3, 3, answer=others)
        return ((named[0] == meanings) & (named[1] == others)).all(1)


def answered_by_the_hearer(interaction):
    assert torch.equal(interaction.right_answers, interaction.meanings)
    assert not torch.equal(interaction.turns[1].right_answers, interaction.meanings)
    for turn in interaction.turns:
        assert torch.equal(turn.heard, turn.sent.where(turn.spoken, -1))
    return nothing(interaction)


def test_a_message_has_its_hearers_answer_and_nothing_after_its_end_arrives(tmp_path, monkeypatch):
    contexts, say = [], Pair.say_softly
    monkeypatch.setattr(Pair, "say_softly", lambda *given: contexts.append(given[2]) or say(*given))
    settings = BRIEF | RAGGED | {"scenario": own("Swapping"), "feedback": "gumbel"}
    train(**settings, losses=[answered_by_the_hearer], out=tmp_path)
    heard = contexts[1][0, 0, 6:].detach().unflatten(0, (4, 4)).round()  # the second speaker's
    has_ended = heard[:, 0].cumsum(0)[:-1] > 0
    assert has_ended.any() and not heard.sum(1)[1:][has_ended].any()


def test_each_run_of_a_batch_plays_as_it_would_alone(tmp_path):
    settings = BRIEF | {"scenario": own("WithLineUps"), "never_seen": 4, "channel": "examples.erasure:erase"}
    settings |= {"losses": [jitter], "reward": lottery}
    alone = train(**settings, seed=1, out=tmp_path / "alone")
    batch = train_batch([settings | {"seed": seed, "out": tmp_path / str(seed)} for seed in range(3)], "")
    torch.testing.assert_close(weights(alone), weights(batch[1]), atol=1e-4, rtol=0)
    assert not torch.allclose(weights(alone), weights(batch[0]), atol=1e-2)


class Matching(nn.Module):
    """Encodes the candidates itself, has dropout, and a loss of its own."""

    def __init__(self, features, vocabulary, length, decay=0.0):
        super().__init__()
        self.read, self.see = nn.GRU(vocabulary, 24), nn.Sequential(nn.Linear(features, 24), nn.Tanh())
        self.dropout, self.decay = nn.Dropout(0.1), decay
        self.idle = nn.Parameter(torch.ones(()))

    def forward(self, heard, state, candidates):
        hidden, state = self.read(3 * heard, state)
        scores = torch.einsum("srw,rcw->src", self.dropout(hidden), self.see(3 * candidates))
        return scores, state, self.decay * self.idle.square()


def test_a_listener_sees_candidates_drops_out_and_has_a_loss(tmp_path, generations):
    settings = TINY | {"listener": own("Matching"), "listener_args": {"decay": 1.0}, "candidates": 3}
    [record] = generations(run := train(**settings, epochs=2, out=tmp_path))
    assert record["seen"]["success"] > 0.9 and record["seen"]["decoded"] > 0.7
    agent, logged = load_agent(run, allow_import=True), pd.read_csv(run / "metrics.csv")
    assert abs(agent.networks[0].listener.module.idle) < 0.05 < logged["losses/listener_loss"].max()
    assert (agent.listen([(1, 2)]) == agent.listen([(1, 2)])).all()


def test_dropout_repeats_in_a_batch_and_leaves_the_callers_generator_alone(tmp_path):
    settings, state = BRIEF | {"listener": own("Matching"), "candidates": 3}, torch.get_rng_state()
    alone = train(**settings, seed=1, out=tmp_path / "alone")
    batch = train_batch([settings | {"seed": seed, "out": tmp_path / str(seed)} for seed in range(2)], "")
    torch.testing.assert_close(weights(alone), weights(batch[1]), atol=1e-4, rtol=0)
    assert torch.equal(state, torch.get_rng_state())


class Fixed(nn.Module):
    """Says the first attribute's value, and learns nothing."""

    def __init__(self, features, vocabulary, length):
        super().__init__()
        self.register_buffer("code", 20 * torch.eye(features, vocabulary) * (torch.arange(vocabulary) < 3))

    def forward(self, meanings, previous, state):
        return (meanings @ self.code).expand(len(previous), -1, -1), None


class Keeping(nn.Module):
    def __init__(self, features, vocabulary, length, detached=False):
        super().__init__()
        self.layer, self.detached = nn.Linear(features, vocabulary), detached

    def forward(self, meanings, previous, state):
        self.latest = self.layer(meanings).expand(len(previous), -1, -1)
        return self.latest.detach() if self.detached else self.latest, None


def test_a_speaker_may_be_fixed_or_keep_a_result(tmp_path):
    fixed, keeping = (
        load_agent(
            train(**BRIEF, attributes=[3, 3], speaker=each, out=tmp_path / each.__name__), speaker=each
        )
        for each in (Fixed, Keeping)
    )
    assert [word[0] for word in fixed.speak([(0, 1), (2, 1)])] == [0, 2] and keeping.generation == 2


class Unseeded(BatchedGame):
    attributes = (3, 3)

    def play(self, meanings, agents, rng):
        agents["sender"].see(meanings)
        agents["sender"].say(to=agents["receiver"])
        return agents["receiver"].choose(2)[:, 0] == np.random.randint(2, size=len(meanings))


def test_a_game_that_ignores_its_rng_is_scored_in_fixed_episodes(tmp_path, generations):
    runs = [train(**BRIEF | {"scenario": own("Unseeded")}, out=tmp_path / name) for name in "ab"]
    assert generations(runs[0]) == generations(runs[1])


class Faulty(BatchedGame):
    attributes, fault = (3, 3), ""

    def play(self, meanings, agents, rng):
        sender, receiver = agents["sender"], agents["receiver"]
        sender.see(meanings + 1 if self.fault == "range" else meanings)
        if self.fault != "silent":
            sender.say(to=receiver)
        if self.fault == "leak":
            receiver.see(rng.integers(3, size=meanings.shape))
        if self.fault == "varies" and len(meanings) != 37:
            sender.say(to=receiver)
        right = receiver.choose(3, 3) == meanings
        returned = {"shape": right, "nan": np.nan * right[:, 0], "unsure": right.mean(1), "none": None}
        returned["roles"] = {"sender": right[:, 0]}
        returned["apart"] = dict.fromkeys(["sender", "receiver", "success"], right[:, 0])
        return returned.get(self.fault, right.all(1))


def per_episode(interaction):
    return interaction.logits.sum((1, 2))


def not_a_number(interaction):
    return interaction.logits.sum() * np.nan


def constant(interaction):
    return interaction.sent.float().mean()


def hard(symbols, generator):
    return (symbols > 0.5).float()


def as_numbers(symbols, generator):
    return symbols.argmax(-1)


def faulty(fault, **more):
    return {"scenario": own("Faulty"), "scenario_args": {"fault": fault}, **more}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"losses": [own("per_episode")]}, r"loss per_episode returned the shape \[\d+\].*a scalar"),
        ({"losses": [own("not_a_number")]}, "loss not_a_number returned NaN"),
        ({"losses": [own("constant")]}, "loss constant has no gradient"),
        ({"reward": own("constant")}, r"reward constant returned the shape \[\].*\[episodes\]"),
        ({"channel": own("as_numbers")}, r"as_numbers returned the shape.*\[episodes, length, vocabulary\]"),
        ({"channel": own("hard"), "feedback": "gumbel"}, "channel hard lets no gradient through"),
        ({"listener": own("Matching")}, "Give --task discriminate"),
        ({"speaker": own("Keeping"), "speaker_args": {"detached": True}}, "Keeping returns no gradient"),
        (faulty("range"), r"below each of the counts \(3, 3\)"),
        (faulty("silent"), "receiver acts before it has seen or heard"),
        (faulty("leak"), "withheld from training"),
        (faulty("varies"), "must make the same calls"),
        (faulty("shape"), r"has the shape \[37, 2\]"),
        (faulty("nan"), "NaN"),
        (faulty("none"), "The reward of play is None"),
        (faulty("unsure"), "which episodes are a success"),
        (faulty("roles"), "one for each of"),
        (faulty("", feedback="gumbel"), "Give every choose an answer"),
        (faulty("", candidates=3), "picks a candidate"),
        (faulty("", learner="recurrent"), "speaker and a listener"),
        ({"scenario": "examples.conflict:Market", "feedback": "target"}, "a reward of its own"),
        ({"scenario": own("Faulty"), "scenario_args": {"flaw": 1}}, "no rule 'flaw'"),
    ],
    ids=str,
)
def test_what_cannot_work_is_named_before_a_folder_is_made(settings, message, tmp_path):
    with pytest.raises((InputError, WorldError), match=message):
        train(**BRIEF | settings, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_listeners_own_loss_is_named_when_it_is_not_finite(tmp_path):
    class Overflowing(Matching):
        def forward(self, heard, state, candidates):
            self.decay = np.inf if len(candidates) > 3 else 0.0  # only after its first check
            return super().forward(heard, state, candidates)

    with pytest.raises(InputError, match=r"listener_loss\) is no longer finite"):
        train(**BRIEF, listener=Overflowing, candidates=3, out=tmp_path)


class Probe(nn.Linear):
    def forward(self, interaction):
        return super().forward(interaction.logits).square().mean()


def test_a_loss_with_weights_is_told_that_they_never_learn(tmp_path):
    with pytest.warns(UserWarning, match="Nothing here trains or stores the weights of Probe"):
        train(**BRIEF | {"generations": 1}, vocabulary=6, losses=[Probe(6, 1)], out=tmp_path)


def buggy(interaction):
    return json.loads("{")


def test_a_bug_in_a_part_keeps_its_traceback(tmp_path):
    with pytest.raises(json.JSONDecodeError) as caught:
        train(**BRIEF, losses=[own("buggy")], out=tmp_path)
    assert "buggy" in [entry.name for entry in caught.traceback]
