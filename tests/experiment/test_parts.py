"""Speakers and listeners as parts, and the recurrent learner's two networks."""

import json

import pytest
from torch import nn

import experiment
from analysis.core.errors import InputError
from experiment.iterated import train
from experiment.iterated.resolve import resolve
from learners.core.schedules import Progress
from tests.learners.test_on_worlds import played
from tests.older_runs import of_format

# Chance is 1/2.
TINY = {
    "attributes": (2,),
    "landmarks": 2,
    "vocabulary": 4,
    "speech_window": 2,
    "speech_cost": 0,
    "steps": 12,
    "generations": 1,
    "worlds": 128,
    "evaluation_episodes": 300,
    "report": False,
}


class Misshapen(nn.Module):
    def __init__(self, features, vocabulary, length):
        super().__init__()

    def forward(self, heard, state):
        return heard, None


class Forgetful(nn.Module):
    def __init__(self, features, vocabulary, length):
        super().__init__()
        self.gru = nn.GRU(vocabulary, features)

    def forward(self, heard, state):
        return self.gru(heard)


class Stateless(Forgetful):
    def forward(self, heard, state):
        return self.gru(heard)[0]


class Nosy(Forgetful):
    def forward(self, heard, state):
        queries, state = self.gru(heard, state)
        return queries - queries.mean(1, keepdim=True), state


@pytest.mark.parametrize(
    ("learner", "updates"), [("gru", 200), ("lstm", 150), ("transformer", 200), ("recurrent", 350)]
)
def test_each_learns_to_talk_from_reward(learner, updates, tmp_path, generations):
    (found,) = generations(train(out=tmp_path, learner=learner, first_updates=updates, **TINY))
    assert found["seen"]["success"] > 0.9 and found["scrambled"]["success"] < 0.6


def test_parts_mix_and_keep_their_arguments(tmp_path):
    parts = {"speaker": "lstm", "speaker_args": {"width": 6, "layers": 2}, "listener": "mlp"}
    run = train(out=tmp_path, preset="smoke", steps=5, learner_args={"width": 10}, report=False, **parts)
    stored = json.loads((run / "config.json").read_text())["settings"]
    assert (stored["feedback"], stored["speaker"], stored["listener"]) == ("reward", "lstm", "mlp")
    network = experiment.load_agent(run).networks[0]
    core = network.speaker.module.core
    assert (type(core), core.hidden_size, core.num_layers) == (nn.LSTM, 6, 2)
    assert network.listener.meanings.shape[-1] == 10


@pytest.mark.parametrize(("speaker", "depends"), [("gru", True), ("transformer", True), ("mlp", False)])
def test_a_speaker_can_hear_its_own_earlier_symbols(speaker, depends):
    lineage, _, trainer, rollout = played(speaker=speaker, speech_window=3)
    network, batch = trainer.players.stacks[0].network, trainer.credit(rollout, Progress(0))[0]
    other, first_symbol = batch.hindsight.clone(), lineage.learner.task.features
    other[..., first_symbol] = 1 - other[..., first_symbol]
    said, changed = (
        network.assess(batch.observations, each).heads[1].logits for each in (batch.hindsight, other)
    )
    assert (said != changed).flatten(1).any(1).tolist() == [False, depends, depends]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"speaker": "rnn"}, "no speaker 'rnn'. Choose additive"),
        ({"learner": "gru", "speaker_args": {"heads": 2}}, "no argument 'heads'. It takes: width, layers"),
        ({"learner": "gru", "listener_args": {"width": 0}}, "whole number from 1"),
        ({"learner": "transformer", "width": 7}, "heads do not divide"),
        ({"learner": "recurrent", "speaker": "gru"}, "--speaker has no effect"),
        ({"scenario": "tests.toy_talk:Lewis", "learner": "gru"}, "needs a walking game"),
        ({"scenario": "tests.toy_talk:Lewis", "entities": True}, "--entities has no effect"),
        ({"learner": "recurrent", "entities": True, "attention": True}, "--entities has no effect"),
        ({"learner": "recurrent", "critic_per_world": True, "attention": True}, "needs a central critic"),
        ({"listener": f"{__name__}:Misshapen"}, r"must return \[steps, rows, features\]"),
        ({"listener": f"{__name__}:Forgetful"}, "Carry in its state"),
        ({"listener": f"{__name__}:Nosy"}, "depends on the other rows"),
        ({"speaker": f"{__name__}:Forgetful"}, r"needs a forward\(meanings, previous, state\)"),
        ({"listener": f"{__name__}:Stateless"}, "a tensor and its state"),
        ({"listener": f"{__name__}:Forgetful", "listener_args": {"depth": 2}}, "depth"),
    ],
    ids=str,
)
def test_a_wrong_part_is_refused_before_a_folder_is_made(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("settings", "entities", "credit_apart"),
    [
        ({}, True, True),
        ({"attention": True}, False, True),
        ({"memory": "none"}, False, True),
        ({"prediction": True}, False, True),
        ({"critic_per_world": True}, False, True),
        ({"preset": "published"}, False, False),
        (of_format(1), False, False),
    ],
    ids=str,
)
def test_which_network_the_recurrent_learner_has(settings, entities, credit_apart):
    found = resolve({"learner": "recurrent", **settings}).recurrent
    assert (found.entities, found.credit_apart) == (entities, credit_apart)


def test_a_warm_start_keeps_the_network_of_its_source(tmp_path):
    common = {"learner": "recurrent", "preset": "smoke", "steps": 5, "generations": 1, "report": False}
    old = train(out=tmp_path / "old", **of_format(1), **common)
    new = train(out=tmp_path / "new", warm_start=old, **common)
    assert len({type(experiment.load_agent(run).networks[0]) for run in (old, new)}) == 1
