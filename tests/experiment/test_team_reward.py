"""Learning from the mean of all agents' rewards."""

import pytest
import torch

from analysis.core.errors import InputError
from experiment.iterated import train
from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.iterated.training import training
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress

REFERENCE = {"scenario": "scenarios.mpe:simple_reference"}


def credited(team_reward, credit_apart, local_ratio):
    """The rewards, advantages and value targets of the same few episodes."""
    flags = {"team_reward": team_reward, "credit_apart": credit_apart, "worlds": 3, "width": 8}
    rules = {"max_cycles": 4, "local_ratio": local_ratio}
    lineage = Lineage(resolve(REFERENCE | flags | {"scenario_args": rules}))
    generation = lineage.generation(1, lineage.new_pupil(1), None)
    with lineage.scenario.trainer(lineage.learner, training(lineage, [generation])) as trainer:
        rollout = trainer.collect(BatchRNG([0]))
        (batch,) = trainer.credit(rollout, Progress(0))
    return rollout.rewards, torch.stack([*batch.advantages, batch.value_targets])


@pytest.mark.quick
@pytest.mark.parametrize("credit_apart", [False, True])
def test_a_team_is_credited_as_if_the_game_paid_everybody_the_mean(credit_apart):
    own_rewards, alone = credited(False, credit_apart, local_ratio=0.5)
    rewards, as_team = credited(True, credit_apart, local_ratio=0.5)
    _, paid_the_mean = credited(False, credit_apart, local_ratio=0.0)
    torch.testing.assert_close(as_team, paid_the_mean)
    assert not torch.allclose(as_team, alone, atol=0.01)
    assert torch.equal(rewards, own_rewards)


def test_a_walking_game_refuses_a_team_reward():
    with pytest.raises(InputError, match="needs an outside game"):
        resolve({"learner": "recurrent", "team_reward": True})


def test_only_simple_reference_has_it_by_default_and_a_preset_keeps_its_budget():
    assert resolve(REFERENCE).recurrent.team_reward
    assert not resolve({"scenario": "scenarios.mpe:simple_speaker_listener"}).recurrent.team_reward
    assert resolve(REFERENCE | {"preset": "smoke"}).lineage.first_updates == 4


def test_the_report_does_not_call_a_game_that_we_ship_the_users_own(tmp_path):
    run = train(out=tmp_path, **REFERENCE, preset="smoke", generations=1, scenario_args={"max_cycles": 3})
    assert "Your parts" not in (run / "report.html").read_text(encoding="utf-8")
