"""Many lineages in one stack, and rollouts that stay on their device."""

import json
from pathlib import Path

import pytest
import torch

from experiment import study
from experiment.core.checkpoints import load_checkpoint
from experiment.iterated import train, train_batch
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.study.cells import Cell, in_batches, run_batch
from experiment.study.pipelines import check
from experiment.study.planning import largest_batch
from learners.core.randomness import BatchRNG
from learners.core.rollout import collect
from scenarios.referential.block import Block

SMOKE = {"preset": "smoke", "report": False, "evaluation_episodes": 20, "measure_episodes": 4}
VARIANTS = [
    {"steps": 8},
    {"learner": "mlp", "speech_window": 4, "never_seen": 1, "max_grad_norm": 0.05, "minibatches": 2},
    {
        "scenario": "full_ref",
        "agents": 3,
        "steps": 4,
        "shared_network": False,
        "belief_loss": False,
        "belief_credit": False,
    },
    {"continuous_actions": True, "channel_noise": 0.1, "same_agent": True, "steps": 8},
    {"learner": "recurrent", "steps": 4, "width": 8},
    {"learner": "recurrent", "attention": True, "steps": 4, "width": 8},  # no stack: each is called by itself
]
STACKED = [
    *({"learner": name} for name in ("additive", "mlp", "gru", "lstm", "transformer", "recurrent")),
    {"learner": "recurrent", "prediction": True, "minibatches": 1},
    {"learner": "recurrent", "memory": "none", "prediction": False, "minibatches": 1},
    {"learner": "recurrent", "critic_per_world": True, "prediction": False, "minibatches": 1, "width": 16},
    *({"scenario": "signalling", "learner": name, "worlds": 16} for name in ("gru", "lstm")),
    {"scenario": "signalling", "learner": "transformer"},
    {"scenario": "signalling", "learner": "gru", "learner_args": {"layers": 2}},
]


def together(folder, seeds, **settings):
    return train_batch([{**SMOKE, **settings, "seed": seed, "out": folder / str(seed)} for seed in seeds], "")


def weights(run):
    stored = load_checkpoint(run / "checkpoints/generation-002.safetensors")[0]
    return torch.cat([stored[name].flatten() for name in sorted(stored)])


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_changing_one_lineages_seed_leaves_the_others_unchanged(settings, tmp_path, generations):
    first, second = (
        together(tmp_path / "a", [1, 2, 3], **settings),
        together(tmp_path / "b", [1, 9, 3], **settings),
    )
    for index in (0, 2):
        assert generations(first[index]) == generations(second[index])
        assert torch.equal(weights(first[index]), weights(second[index]))
    assert not torch.allclose(weights(first[1]), weights(second[1]), atol=0.01)

    alone = train(out=tmp_path / "alone", seed=3, **SMOKE, **settings)
    assert torch.allclose(weights(alone), weights(first[2]), atol=1e-3)


@pytest.mark.parametrize(
    "attributes", [(4, 4), (70, 70)]
)  # of the larger, each seed lists its own never-seen
def test_a_batch_has_the_untrained_scores_of_its_lone_runs(attributes, tmp_path, generations):
    settings = {"scenario": "signalling", "attributes": attributes, "never_seen": 2}
    alone = generations(train(out=tmp_path / "alone", seed=2, **SMOKE, **settings))[0]
    second = generations(together(tmp_path, [1, 2], **settings)[1])[0]
    assert second["untrained_topsim"] == alone["untrained_topsim"] is not None


@pytest.mark.parametrize("settings", STACKED, ids=str)
def test_every_shipped_learner_stacks_and_ends_as_alone_within_rounding(settings, tmp_path):
    settings = settings if "scenario" in settings else {**settings, "steps": 4}
    assert Lineage(resolve(settings)).new_pupil(1)[0].stackable
    alone = train(out=tmp_path / "alone", seed=2, **SMOKE, **settings)
    torch.testing.assert_close(
        weights(alone), weights(together(tmp_path, [1, 2], **settings)[1]), atol=1e-4, rtol=0
    )


def test_every_lineage_of_a_batch_learns_to_talk(tmp_path, generations):
    settings = {
        "generations": 1,
        "first_updates": 50,
        "worlds": 128,
        "speech_window": 6,
        "evaluation_episodes": 200,
    }
    for run in together(tmp_path, [0, 1], **settings):
        (record,) = generations(run)
        assert record["seen"]["success"] > 0.8 and record["scrambled"]["success"] < 0.5


@pytest.mark.parametrize(
    ("lose_one_checkpoint", "learner"), [(False, "mlp"), (True, "mlp"), (False, "recurrent")]
)
def test_a_batch_resumes_within_a_generation(lose_one_checkpoint, learner, tmp_path, interrupt_update):
    settings = {"later_updates": 4, "checkpoint_seconds": 0, "learner": learner, "steps": 6}
    whole = together(tmp_path / "whole", [1, 2], **settings)
    calls = interrupt_update(7)
    with pytest.raises(KeyboardInterrupt):
        together(tmp_path, [1, 2], **settings)
    if lose_one_checkpoint:
        (tmp_path / "2/checkpoints/unfinished.safetensors").unlink()
    for run, unbroken in zip(together(tmp_path, [1, 2], resume=True, **settings), whole, strict=True):
        assert torch.equal(weights(run), weights(unbroken))
        steps = [[json.loads(line)["step"] for line in (r / "metrics.jsonl").open()] for r in (run, unbroken)]
        assert steps[0] == steps[1]
    assert len(calls) == 8 + (3 if lose_one_checkpoint else 1)


def test_a_cell_that_fails_does_not_fail_its_batch(tmp_path, monkeypatch):
    new_pupil = Lineage.new_pupil

    def poisoned(lineage, generation, member):
        pupil = new_pupil(lineage, generation, member)
        if (lineage.settings.run.seed, generation) == (2, 2):
            pupil[0].critic[0].bias.data.fill_(torch.nan)
        return pupil

    monkeypatch.setattr(Lineage, "new_pupil", poisoned)
    cells = tuple(Cell("plain", seed, SMOKE | {"steps": 4}, tmp_path / str(seed)) for seed in (1, 2, 3))
    first, second, third = run_batch(cells)
    assert first is None and third is None and "no longer finite in generation 2" in second
    assert [cell.finished for cell in cells] == [True, False, True]


def test_batches_are_even_and_keep_every_process_busy():
    def sizes(seeds, processes, largest=16):
        cells = [
            Cell(name, seed, {}, Path(name, str(seed)), largest) for seed in range(seeds) for name in "abc"
        ]
        batches = in_batches(cells, processes)
        assert sorted(cell.folder for batch in batches for cell in batch) == sorted(c.folder for c in cells)
        assert all(len({cell.condition for cell in batch}) == 1 for batch in batches)
        return sorted(map(len, batches))

    assert sizes(16, processes=1) == [16] * 3
    assert sizes(16, processes=2) == [8] * 6
    assert sizes(20, processes=1) == [10] * 6
    assert sizes(2, processes=64) == sizes(2, processes=1, largest=1) == [1] * 6


def test_a_batch_shrinks_to_the_memory_there_is(monkeypatch):
    def largest(memory, **settings):
        monkeypatch.setattr("experiment.core.machine.available_memory", lambda: memory)
        return largest_batch(check("iterated", settings).batch_memory, study.Options(""), processes=2)

    assert largest(64e9) == 16 and 1 < largest(1.3e9) < 16 and largest(0.5e9) == 1
    assert largest(64e9, learner="recurrent") == 16
    assert (
        largest(64e9, scenario="tests.toy_envs:Recall")
        == largest(64e9, target_kl=0.1)
        == largest(64e9, workers=2)
        == 1
    )


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_worlds_in_torch_give_the_rollout_of_those_in_numpy(settings):
    lineage = Lineage(resolve(settings))
    players = lineage.scenario.seats.players(
        [[lineage.new_pupil(1), lineage.new_pupil(2)]], lineage.scenario.seats.paired(4)
    )
    ours, theirs = (
        collect(Block(lineage.scenario.game, 4, **where), players, [5], BatchRNG([5]))
        for where in ({}, {"arrays": torch})
    )
    for name in ("observations", "rewards", "successes"):
        assert torch.allclose(getattr(ours, name), getattr(theirs, name), atol=1e-4)


@pytest.mark.parametrize("settings", [*VARIANTS, {"scenario": "complex_ref"}], ids=str)
def test_a_rollout_reads_nothing_back_from_its_device(settings):
    """Tensors on the meta device hold no values, so reading one, or mixing in a CPU tensor, fails."""
    lineage = Lineage(resolve(settings))
    lineage.device = torch.device("meta")
    players = lineage.scenario.seats.players(
        [[lineage.new_pupil(1), lineage.new_pupil(2)]], lineage.scenario.seats.paired(4)
    )
    rollout = collect(lineage.scenario.vectorise([None], 4, device="meta"), players, [5], None)
    assert rollout.observations.is_meta and len(rollout.rewards) == lineage.scenario.game.steps
