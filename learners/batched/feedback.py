"""The loss of a batched game's episodes under each kind of feedback.

Tensors are [copies, episodes], and episode e is of scene e % scenes.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add

import numpy as np
import torch
from torch import Tensor

from learners.batched.exchanges import Turn
from learners.batched.pair import BatchedLearner
from learners.core.columns import as_tensor
from learners.core.interaction import Interaction
from learners.core.objective import cost_of_length
from learners.core.ppo import clipped_objective
from learners.core.schedules import Progress, speech_ramp
from learners.language.choices import Choices


def advantages(
    learner: BatchedLearner,
    turns: Sequence[Turn],
    interaction: Interaction,
    rewards: Mapping[str, np.ndarray],
    progress: Progress,
) -> np.ndarray:
    """[turns, copies, episodes], from each role's `rewards`. A speaker also pays for its words."""
    earned = [rewards[turn.move.role] for turn in turns]
    for place, turn in enumerate(turns):
        if turn.move.to and learner.feedback.belief_credit:
            earned[place] = _belief(turns).numpy(force=True)
        if turn.move.to and learner.task.speech_cost:
            seat = learner.task.roles.index(turn.move.role)
            own = [each for each in interaction.turns if each.speaker[0] == seat]
            cost = _cost(learner, own, progress).numpy(force=True)
            earned[place] = earned[place] - cost.reshape(earned[place].shape)
    # The baseline is the mean of the scene's other episodes or, if it has none, of all others.
    copies, episodes = earned[0].shape
    count = learner.settings.repeats if learner.settings.repeats > 1 else episodes
    groups = np.array(earned).reshape(len(turns), copies, count, -1)
    found = ((count * groups - groups.sum(2, keepdims=True)) / (count - 1)).reshape(-1, copies, episodes)
    if learner.ppo.normalise_advantages:
        found /= np.sqrt(np.square(found).sum(2, keepdims=True) / episodes) + 1e-6
    return found


def feedback_loss(
    learner: BatchedLearner,
    turns: Sequence[Turn],
    as_played: Sequence[Turn],
    interaction: Interaction,
    credit: np.ndarray | None,
    progress: Progress,
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and its parts and diagnostics, each [copies]. Gumbel-softmax has no `credit`."""
    is_told, copies = learner.feedback.belief_loss, len(turns[0].counts)
    if credit is None:
        loss = _cost(learner, interaction.turns, progress).view(copies, -1).mean(1)
        parts = {"temperature": next(turn for turn in turns if turn.move.to).figures["temperature"].mean(1)}
    else:
        acted = [place for place, turn in enumerate(turns) if turn.move.to or not is_told]
        log_probs = torch.stack([_log_prob(learner, turns[place]) for place in acted])
        gains = as_tensor(credit[acted], log_probs)
        if learner.ppo.epochs == 1:  # Every ratio is 1, so the objective's gradient is the policy gradient.
            objective, parts = log_probs * gains, {}
        else:
            log_ratios = log_probs - torch.stack([_log_prob(learner, as_played[n]) for n in acted]).detach()
            objective, ratios, held = clipped_objective(log_ratios, gains, learner.ppo.clip)
            parts = {
                "approx_kl": (ratios - 1 - log_ratios).sum(0).mean(1),
                "clipfrac": (ratios != held).float().mean((0, 2)),
            }
        loss = parts["policy_loss"] = objective.sum((0, 2)) / -objective.shape[2]
    parts["entropy"] = bonus = _exploration(learner, turns, lambda choices: choices.entropy)
    if weight := learner.speech.entropy_weight(progress):
        if share := learner.settings.log_barrier:
            bonus = bonus + share * _exploration(learner, turns, lambda choices: choices.barrier)
        loss = loss.add(bonus, alpha=-weight)
    if is_told:
        parts["belief_loss"] = -_belief(turns).mean(1)
        loss = loss + parts["belief_loss"]
    return loss, parts


def _exploration(
    learner: BatchedLearner, turns: Sequence[Turn], measure: Callable[[Choices], Tensor]
) -> Tensor:
    """[copies]: the entropy or the log barrier of an episode, as the `measure` gives it for each choice.

    Symbols count, and so do answers unless the listener is told the right one.
    """
    totals = []
    for turn in turns:
        if turn.move.to:
            own = (measure(turn.choices) * as_tensor(turn.counts, turn.choices.table)).sum(1)
            totals.append(own if turn.move.knows_meaning else learner.settings.question_entropy * own)
        elif not learner.feedback.belief_loss:
            totals.append(measure(turn.choices).sum(1))
    return reduce(add, totals).mean(1)


def _log_prob(learner: BatchedLearner, turn: Turn) -> Tensor:
    return (turn.choices.log_probs(turn.choices.chosen) * as_tensor(turn.counts, turn.choices.table)).sum(1)


def _belief(turns: Sequence[Turn]) -> Tensor:
    """The listeners' mean log-probability of the right answers."""
    beliefs = [turn.belief for turn in turns if not turn.move.to]
    return torch.stack(beliefs).mean(0) if beliefs[1:] else beliefs[0]


def _cost(learner: BatchedLearner, messages: Sequence[Interaction], progress: Progress) -> Tensor:
    price = learner.task.speech_cost * speech_ramp(progress, learner.speech.ramp_again)
    return reduce(add, (cost_of_length(each, price) for each in messages))
