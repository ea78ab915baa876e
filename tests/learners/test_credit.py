"""Known answers for who is credited in a walking game."""

from types import SimpleNamespace

import pytest
import torch

from learners.core.learner import Learner
from learners.core.rollout import Rollout
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings, SpeechSettings
from learners.referential.credit import credit_apart, mean_of_others, speech_ramp
from learners.referential.task import ReferentialTask

LATER = Progress(0.0, first_stage=False)


def test_a_baseline_leaves_its_own_row_out():
    amounts = torch.tensor([[1.0, 2.0, 6.0, 10.0, 20.0, 7.0]])
    goals, networks = torch.tensor([0, 0, 0, 1, 2, 3]), torch.tensor([0, 0, 0, 0, 0, 1])
    # A goal drawn once takes its network's other rows, and a network's only row has no baseline.
    assert mean_of_others(amounts, goals, networks).tolist() == [[4.0, 3.5, 1.5, 29 / 4, 19 / 4, 0.0]]


@pytest.mark.parametrize(("done", "share"), [(0.0, 0.0), (0.25, 0.0), (0.5, 0.5), (0.75, 1.0), (0.99, 1.0)])
def test_speech_costs_more_and_more_in_generation_one_only(done, share):
    assert speech_ramp(Progress(done)) == share and speech_ramp(Progress(done, first_stage=False)) == 1
    assert speech_ramp(Progress(done, first_stage=False), again=True) == share


def credited(goals, progress=LATER, beliefs=None, leave_one_out=True):
    """Two worlds of two agents, for two steps. Only row 0 speaks, once, at a cost of 0.5."""
    task = ReferentialTask(
        agents=2,
        observation_size=4,
        actions=SimpleNamespace(continuous=False),
        horizon=2,
        layout={"goal": (4,)},
        attributes=(4,),
        speech_steps=1,
        has_silence=True,
        own_share=1.0,
    )
    said, never = torch.tensor([[1, 0, 0, 0], [0, 0, 0, 0]]), torch.zeros(2, 4, dtype=torch.bool)
    rollout = Rollout(
        observations=torch.eye(4)[goals].expand(3, -1, -1),
        actions=[said * 0, said],
        log_probs=[],
        rewards=torch.tensor([[-1.5, -2.0, -3.0, -4.0], [-2.0, -4.0, -6.0, -8.0]]),
        terminated=never,
        truncated=torch.tensor([[False] * 4, [True] * 4]),
        active=~never,
        successes=torch.zeros(4),
        first_infos={"guide": torch.tensor([1, 0, 1, 0])},
        speech_costs=0.5 * said[:1],
    )
    learner = Learner(task, PPOSettings(discount=0.5, gae_lambda=1.0))
    speech, seating = SpeechSettings(leave_one_out=leave_one_out), torch.zeros(4, dtype=torch.long)
    credit = credit_apart(learner, speech, rollout, torch.zeros(3, 4), seating, progress, beliefs)
    return [each.tolist() for each in credit.advantages]


def test_a_move_earns_its_guides_reward_and_a_symbol_its_hearers_advantage():
    moves, symbols = credited([0, 1, 0, 1])
    assert moves == [[-4, -2, -8, -6], [-4, -2, -8, -6]]
    # Before the baseline: -2 less the cost, -4, -6 and -8.
    assert symbols == [[3.5, 4, -3.5, -4]]
    assert credited([0, 1, 0, 1], Progress(0.0)) == [moves, [[4, 4, -4, -4]]]
    assert credited([0, 1, 0, 1], Progress(0.5)) == [moves, [[3.75, 4, -3.75, -4]]]


def test_with_the_aid_a_symbol_earns_its_hearers_gain_in_belief():
    beliefs = torch.tensor([[0.25] * 4, [0.25, 1.0, 0.5, 0.25], [0.0] * 4])
    assert credited([0, 1, 0, 1], beliefs=beliefs)[1] == [[0.25, -0.25, -0.25, 0.25]]


def test_a_goal_that_is_drawn_once_gets_credit():
    assert credited([0, 1, 2, 3])[1] == [pytest.approx([3.5, 1.5, -7 / 6, -23 / 6])]
    assert credited([0, 1, 2, 3], leave_one_out=False)[1] == [[0, 0, 0, 0]]  # as format 1 trained
