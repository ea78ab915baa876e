"""Who earned a walking game's reward: a move its mover's approach, and a symbol what its hearers did next."""

import math

import torch
from torch import Tensor

from learners.core.learner import Credit, Learner
from learners.core.rollout import Rollout
from learners.core.schedules import Progress, speech_ramp
from learners.core.settings import SpeechSettings
from learners.referential.task import ReferentialTask


def credit_apart(
    learner: Learner,
    speech: SpeechSettings,
    rollout: Rollout,
    values: Tensor,
    seating: Tensor,
    progress: Progress,
    beliefs: Tensor | None = None,
) -> Credit:
    """Advantages for the moves and for the symbols, which by default earn those of their hearers' moves.

    With `beliefs` in the true target [steps + 1, rows], a symbol earns its hearers' gain in those.
    """
    task: ReferentialTask = learner.task  # type: ignore[assignment]
    window, scale = task.speech_steps, learner.ppo.reward_scale
    costs = (
        torch.zeros_like(rollout.rewards[:window]) if rollout.speech_costs is None else rollout.speech_costs
    )
    rewards = scale * mover_rewards(task, rollout, costs)
    moves = learner.advantages(rollout, rewards, values)
    costs = costs * speech_ramp(progress, speech.ramp_again)
    if beliefs is not None:
        gains = of_hearers(task, beliefs[: window + 1].diff(dim=0))
        symbols = learner.advantages(
            rollout, gains - costs, torch.zeros_like(beliefs[: window + 1]), gae_lambda=1.0
        )
    else:
        symbols = of_hearers(task, moves[:window]) - scale * costs
    groups = seating * math.prod(task.attributes) + task.goal_kinds(rollout.observations[0])
    baseline = (
        mean_of_others(symbols, groups, seating) if speech.leave_one_out else _mean_of_group(symbols, groups)
    )
    return Credit([moves, symbols - baseline], moves + values[:-1])


def shared_rewards(task: ReferentialTask, earned: Tensor) -> Tensor:
    """[steps, rows]: everybody's rewards, if each `earned` so much as a guide."""
    return task.own_share * earned + (1 - task.own_share) / task.agents * (earned + of_hearers(task, earned))


def guide_rewards(task: ReferentialTask, rewards: Tensor) -> Tensor:
    """[steps, rows]: what each earned as a guide. The inverse of `shared_rewards`."""
    mean_rewards = (rewards + of_hearers(task, rewards)) / task.agents
    return (rewards - (1 - task.own_share) * mean_rewards) / task.own_share


def mover_rewards(task: ReferentialTask, rollout: Rollout, costs: Tensor) -> Tensor:
    """The part of the rewards that each row's moves earned, [steps, rows]. It was paid to its guide."""
    agents, earned = task.agents, guide_rewards(task, rollout.rewards)
    earned[: len(costs)] += costs
    rows = torch.arange(earned.shape[1], device=earned.device)
    return earned.gather(1, (rows - rows % agents + rollout.first_infos["guide"]).expand_as(earned))


def of_hearers(task: ReferentialTask, amounts: Tensor) -> Tensor:
    """For each row, the sum of `amounts` [steps, rows] over the other agents in its world."""
    by_seat = amounts.unflatten(1, (-1, task.agents)).unbind(2)
    total = sum(by_seat)
    return torch.stack([total - own for own in by_seat], 2).flatten(1)


def mean_of_others(amounts: Tensor, groups: Tensor, wider_groups: Tensor) -> Tensor:
    """A baseline for `amounts` [steps, rows]: their mean over the other rows of each row's group.

    A row that is alone there takes that of its wider group. Counted in, it would cancel its own credit.
    """
    baseline = torch.zeros_like(amounts)
    for each in wider_groups, groups:
        totals, sizes = _totals(amounts, each)
        baseline = torch.where(sizes > 1, (totals - amounts) / (sizes - 1).clamp(min=1), baseline)
    return baseline


def _mean_of_group(amounts: Tensor, groups: Tensor) -> Tensor:
    return torch.div(*_totals(amounts, groups))


def _totals(amounts: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """For each row, its group's sum [steps, rows] and size [rows]."""
    _, places, sizes = groups.unique(return_inverse=True, return_counts=True)
    places = places.expand_as(amounts)
    totals = amounts.new_zeros(len(amounts), len(sizes)).scatter_add_(1, places, amounts)
    return totals.gather(1, places), sizes[places[0]]
