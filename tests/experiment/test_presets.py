"""Each `original` preset is its `published` one, but for the ways that the manual lists."""

from importlib import import_module

import pytest

from experiment.core.settings import flatten

ENDS, PLAIN = {"bootstrap_time_limits": False}, {"plain_network": True}
BERT = {"text_encoder": "frozen-gru", "model": "google-bert/bert-base-uncased", "rate_schedule": "constant"}


@pytest.mark.parametrize(
    ("command", "suffix", "differences"),
    [
        ("iterated", "", {"cover_values": False}),
        ("llm", "", ENDS | {"action_score": "logits"}),
        ("text_gym", "", ENDS | BERT),
        ("social", "", ENDS | PLAIN | {"bonuses_by_episode": True}),
        ("grid", "", ENDS | PLAIN),
        ("grid", "-rim", ENDS | PLAIN | {"rim_keeps_cell": False}),
    ],
)
def test_an_original_preset_differs_only_as_listed(command, suffix, differences):
    resolve = import_module(f"experiment.{command}.resolve").resolve
    published, original = (flatten(resolve({"preset": name + suffix})) for name in ("published", "original"))
    changed = {name: value for name, value in original.items() if value != published[name]}
    assert changed == differences | {"preset": "original" + suffix}
