"""The recurrent learner's shortcuts give what the plain computation does."""

import math

import pytest
import torch

from experiment.iterated.lineage import Lineage
from experiment.iterated.resolve import resolve
from experiment.iterated.training import training
from learners.core.heads import RULED_OUT, ActionFormat, Categorical, Gaussian, grouped
from learners.core.learner import Task
from learners.core.minibatches import EpisodeBatch
from learners.core.ppo import ppo_loss
from learners.core.randomness import BatchRNG, seeded
from learners.core.schedules import Progress
from learners.core.settings import PPOSettings, SpeechSettings
from learners.recurrent.learner import RecurrentLearner
from learners.recurrent.settings import RecurrentSettings

SIZES, STEPS, ROWS = [3, 2, 3, 3], 2, 12
TASK = Task(2, 2, ActionFormat.choice(SIZES), symbols=(0, 1, 2), answers=(3,))


@pytest.fixture(autouse=True)
def fixed_draws():
    with seeded(0):
        yield


def learner():
    settings = RecurrentSettings(prediction=False, signalling_bias=2.0, answer_pull=0.5)
    return RecurrentLearner(TASK, PPOSettings(), SpeechSettings(), settings, 8)


def masks():
    """Per head [steps + 1, rows, choices]. The first choice is always allowed."""
    drawn = [torch.rand(STEPS + 1, ROWS, size) < 0.7 for size in SIZES]
    return [each.index_fill(2, torch.tensor(0), True) for each in drawn]


def test_equal_episodes_are_replayed_once_with_the_same_gradients(monkeypatch):
    policy, seen = learner().make_policy(), torch.randint(2, (STEPS + 1, 100, 2, 2)).float()
    weights, rows, results = torch.randn(100), [], []
    policy.actor.register_forward_hook(lambda _, inputs, output: rows.append(output[0].shape[-1]))
    for longest in 10, 0:
        monkeypatch.setattr("learners.recurrent.network._SHORT_EPISODE", longest)
        view = policy.assess(seen[:, :, 0], seen)
        outputs = [view.values, *(head.logits[..., 0] for head in view.heads)]
        total = sum((each * weights).sum() for each in outputs)
        results.append([*outputs, *torch.autograd.grad(total, list(policy.parameters()))])
    assert rows == [16, 100]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_a_group_of_heads_gives_what_each_does():
    heads = [Categorical(torch.randn(each.shape)).masked(each) for each in masks()]
    heads += [Categorical(torch.randn(STEPS + 1, ROWS, 3)), Gaussian(torch.randn(STEPS + 1, ROWS, 3), 0.1)]
    groups = list(grouped(heads))
    assert sorted(places for places, _ in groups) == [[0, 2, 3], [1], [4], [5]]
    for places, group in groups:
        for figure in "entropy", "distance_from_uniform", "mode":
            apart = torch.stack([getattr(heads[place], figure)() for place in places])
            torch.testing.assert_close(getattr(group, figure)(), apart)


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_loss_is_that_of_each_head_by_itself(is_shared):
    policy, seen, allowed = learner().make_policy(), torch.randn(STEPS + 1, ROWS, 2, 2), masks()
    policy.logits.weight.data *= 100
    active, zeros, weights = torch.rand(STEPS, ROWS) < 0.8, torch.zeros(STEPS, ROWS), [0.1, 0.2, 0.3, 0.4]
    before, advantages = (
        list(-torch.rand(4, STEPS, ROWS)),
        list(torch.randn(1 if is_shared else 4, STEPS, ROWS)),
    )
    batch = EpisodeBatch(
        *(active, seen[:, :, 0], [zeros.long()] * 4, before, zeros, zeros, advantages),
        hindsight=seen,
        masks=torch.cat(allowed, -1),
    )
    heads = [torch.distributions.Categorical(logits=head.logits) for head in batch.replay(policy).heads]
    logs = [head.log_prob(zeros) - old for head, old in zip(heads, before, strict=True)]
    pairs = zip([sum(logs).exp()] if is_shared else map(torch.exp, logs), advantages, strict=True)
    gains = sum(torch.minimum(ratio * own, ratio.clamp(0.8, 1.2) * own) for ratio, own in pairs)
    bonus = sum(weight * head.entropy() for weight, head in zip(weights, heads, strict=True))
    loss, _ = ppo_loss(policy, batch, PPOSettings(clip=0.2, value_weight=0.0), weights)
    assert loss.item() == pytest.approx(-(gains + bonus)[active].mean().item(), abs=1e-5)


def test_the_biases_are_those_of_each_head_by_itself():
    allowed = masks()
    heads = [Categorical(torch.randn(each.shape)).masked(each) for each in allowed]
    logs = [head.logits.log_softmax(-1) for head in heads]
    pulls = [-log.where(log > RULED_OUT / 2, math.nan).nanmean(-1) for log in logs]
    pulls = [pull - own.sum(-1).log() for pull, own in zip(pulls, allowed, strict=True)]
    alike = math.prod(log.exp() @ log.exp().mT for log in logs[:3]).cumprod(0)  # [steps, rows, rows]
    overlap = alike.mean(-1).log() - 0.7 * alike.diagonal(0, 1, 2).log()
    expected = {"signalling_loss": 2 * (overlap + sum(pulls[:3]) / 15), "answer_pull_loss": 0.5 * pulls[3]}
    torch.testing.assert_close(learner().stack_biases(heads, Progress(0), 1), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("make_head", [Categorical, lambda logits: Gaussian(logits, 0.3)])
def test_a_stacks_biases_compare_only_the_rows_of_one_network(make_head):
    def biases(logits, copies):
        return learner().stack_biases(list(map(make_head, logits)), Progress(0), copies)["signalling_loss"]

    logits = torch.randn(4, STEPS, ROWS, 3)
    torch.testing.assert_close(
        biases(logits, 2), torch.cat([biases(own, 1) for own in logits.chunk(2, 2)], 1)
    )


@pytest.mark.parametrize("teacher_rate", [0.0, 0.5])
def test_an_outside_games_seats_train_in_a_stack_as_apart_and_resume_from_apart(teacher_rate):
    settings = {"scenario": "tests.toy_talk:Lewis", "worlds": 16, "width": 8, "teacher_rate": teacher_rate}
    lineage = Lineage(resolve(settings))

    def trained(stacks_seats, updates, state=None):
        lineage.scenario.stacks_seats = stacks_seats
        generation = lineage.generation(2, lineage.new_pupil(2), lineage.new_pupil(1))
        with lineage.scenario.trainer(lineage.learner, training(lineage, [generation])) as trainer:
            assert trainer.players.stacks[0].network.copies == 1 + stacks_seats
            if state:
                trainer.load_state([state])
            for seed in updates:
                trainer.train(Progress(0), BatchRNG([seed]))
        return trainer.state(0), [agent.state_dict() for agent in generation.agents]

    expected = trained(False, [1, 2])[1]
    for stacked_before in False, True:
        resumed = trained(True, [2], state=trained(stacked_before, [1])[0])[1]
        torch.testing.assert_close(resumed, expected, atol=1e-4, rtol=0)
