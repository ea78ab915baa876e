import math

import pytest
import torch
from gymnasium import spaces
from torch import tensor

from learners.core.advantages import estimate_advantages
from learners.core.heads import ActionFormat, Categorical, Gaussian
from learners.core.minibatches import EpisodeBatch, minibatches
from learners.core.policy import Assessment, Policy
from learners.core.ppo import PPO, clipped_objective, ppo_loss
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings


def advantages(terminated=(0, 0, 0), truncated=(0, 0, 0), bootstrap=True):
    def column(values):
        return tensor(values)[:, None]

    return estimate_advantages(
        rewards=column([1.0, 2.0, 3.0]),
        values=column([4.0, 2.0, 6.0]),
        next_values=column([2.0, 6.0, 8.0]),
        terminated=column(terminated).bool(),
        truncated=column(truncated).bool(),
        discount=0.5,
        gae_lambda=0.5,
        bootstrap_time_limits=bootstrap,
    )[:, 0].tolist()


def test_advantages_match_hand_worked_numbers():
    # The one-step errors are -2, 3 and 1; each passes a quarter of its advantage back.
    assert advantages() == [-1.1875, 3.25, 1.0]
    assert advantages(truncated=(0, 0, 1)) == [-1.1875, 3.25, 1.0]
    # Without a future, the last error is 3 - 6.
    assert advantages(terminated=(0, 0, 1)) == [-1.4375, 2.25, -3.0]
    assert advantages(truncated=(0, 0, 1), bootstrap=False) == [-1.4375, 2.25, -3.0]


def test_no_advantage_crosses_the_end_of_an_episode():
    assert advantages(terminated=(0, 1, 0)) == [-2.0, 0.0, 1.0]
    assert advantages(truncated=(0, 1, 0)) == [-1.25, 3.0, 1.0]


class Constant(Policy):
    """Two heads of two choices, and one value, whatever it sees."""

    def __init__(self):
        super().__init__()
        self.logits, self.value = torch.nn.Parameter(torch.zeros(2, 2)), torch.nn.Parameter(tensor(1.0))

    def assess(self, observations, hindsight):
        shape = observations.shape[:2]
        return Assessment(
            [Categorical(row.expand(*shape, 2)) for row in self.logits], self.value.expand(shape)
        )


def batch(old_probabilities, gains, active=None):
    """One step, from `old_probabilities` [rows, heads] and `gains` [rows, columns]."""
    rows, gains = len(gains), tensor([gains])
    active = tensor([active or [True] * rows])
    return EpisodeBatch(
        observations=torch.arange(rows).expand(2, rows)[..., None].float(),
        hindsight=torch.zeros(1, rows),
        actions=[torch.zeros(1, rows, dtype=torch.long)] * 2,
        log_probs=list(tensor([old_probabilities]).log().unbind(-1)),
        active=active,
        values=torch.zeros(1, rows),
        value_targets=torch.full((1, rows), 3.0),
        advantages=list(gains.unbind(-1)),
    )


@pytest.mark.parametrize(
    ("old", "gains", "loss"),
    [
        ([0.25, 0.5], [1.0], -1.2),  # ratio 2, clipped
        ([0.25, 0.5], [-1.0], 2.0),  # the same ratio, where clipping would flatter
        ([1.0, 0.5], [-1.0], 0.8),
        ([0.25, 1.0], [1.0], -1.0),  # ratios 2 and 1/2 make a joint ratio of 1
        ([0.25, 1.0], [1.0, 1.0], -1.2 - 0.5),  # but not when each head has its own
    ],
)
def test_the_clipped_objective(old, gains, loss):
    assert ppo_loss(Constant(), batch([old], [gains]), PPOSettings(), [0, 0])[1][
        "policy_loss"
    ].item() == pytest.approx(loss)


def test_the_loss_adds_its_parts_over_active_steps_only():
    data = batch([[0.5, 0.5], [0.1, 0.1]], [[2.0], [99.0]], active=[True, False])
    loss, _ = ppo_loss(Constant(), data, PPOSettings(value_weight=0.5), [0.1, 0.3])
    assert loss.item() == pytest.approx(-2 + 0.5 * (3 - 1) ** 2 - 0.4 * math.log(2))
    _, parts = ppo_loss(Constant(), data, PPOSettings(clip_value=True), [0, 0])
    assert parts["value_loss"].item() == pytest.approx((3 - 0.2) ** 2)


def steps_taken(settings, remaining=1.0):
    ppo = PPO(Constant(), settings)
    (found,) = ppo.update(batch([[0.5, 0.5]] * 4, [[1.0]] * 4), [0, 0], remaining, BatchRNG([0]))
    return int(ppo.state(0)["moments.0.step"]), found["learning_rate"]


def test_epochs_minibatches_the_kl_limit_and_the_rate_schedule():
    common = {"epochs": 3, "minibatches": 2, "normalise_advantages": False, "learning_rate": 0.1}
    assert steps_taken(PPOSettings(**common), remaining=0.25) == (6, 0.1)
    assert steps_taken(PPOSettings(**common, rate_schedule="linear"), remaining=0.25) == (6, 0.025)
    assert steps_taken(PPOSettings(**common, target_kl=1e-4))[0] == 1


def test_minibatches_share_out_whole_rows():
    parts = list(minibatches(batch([[0.5, 0.5]] * 7, [[float(row)] for row in range(7)]), 3, BatchRNG([0])))
    assert sorted(row for part in parts for row in part.advantages[0].flatten().tolist()) == list(range(7))
    assert all(torch.equal(part.observations[:1, :, 0], part.advantages[0]) for part in parts)


def test_schedules():
    assert [Progress(fraction).rise(0.25, 0.75) for fraction in (0, 0.25, 0.5, 0.9)] == [0, 0, 0.5, 1]
    assert Progress(0.2).fall(end=0.8) == 0.75


def test_heads_agree_with_torch_distributions():
    rng = BatchRNG([0])
    logits = tensor([0.5, -1.0, 2.0]).expand(20_000, 3)

    ours, theirs = Categorical(logits), torch.distributions.Categorical(logits=logits)
    samples = ours.sample(rng)
    assert torch.allclose(samples.bincount() / 20_000, theirs.probs[0], atol=0.01)
    assert torch.allclose(ours.log_prob(samples), theirs.log_prob(samples), atol=1e-6)
    assert torch.allclose(ours.entropy(), theirs.entropy())

    ours, theirs = Gaussian(logits, 0.2), torch.distributions.Normal(logits.sigmoid(), 0.2)
    samples = ours.sample(rng)
    assert torch.allclose(samples.std(0), tensor(0.2), atol=0.01)
    assert torch.allclose(ours.log_prob(samples), theirs.log_prob(samples).sum(-1), atol=1e-4)
    assert torch.allclose(ours.entropy(), theirs.entropy().sum(-1))


def test_heads_make_the_actions_that_worlds_take():
    parts = [tensor([2]), tensor([3])]
    assert ActionFormat(spaces.Discrete(20), (5, 4)).encode(parts).tolist() == [17]
    assert ActionFormat(spaces.MultiDiscrete([5, 4]), (5, 4)).encode(parts).tolist() == [[2, 3]]
    numbers = [tensor([[-0.5, 0.5]]), tensor([[1.5]])]
    assert ActionFormat(spaces.Box(0, 1, (3,)), (2, 1)).encode(numbers).tolist() == [[0, 0.5, 1]]


def test_the_clipped_objective_and_its_gradient_are_those_of_the_lesser_gain():
    log_ratios, advantages = torch.randn(2, 200, generator=torch.Generator().manual_seed(0))
    ratios = log_ratios.requires_grad_().exp()
    plain = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages)
    ours = clipped_objective(log_ratios, advantages, 0.2)[0]
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), log_ratios) for each in (ours, plain)))
