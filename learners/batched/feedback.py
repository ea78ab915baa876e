"""The loss of a batched game's episodes under each kind of feedback.

Tensors are [copies, episodes], and episode e is of scene e % scenes.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add

import torch
from torch import Tensor

from learners.batched.exchanges import Turn, log_belief
from learners.batched.pair import BatchedLearner
from learners.core.interaction import Interaction
from learners.core.objective import cost_of_length, message_entropy
from learners.core.ppo import clipped_objective
from learners.core.schedules import Progress, speech_ramp


@torch.no_grad()
def advantages(
    learner: BatchedLearner,
    turns: Sequence[Turn],
    interaction: Interaction,
    rewards: Mapping[str, Tensor],
    progress: Progress,
) -> Tensor:
    """[turns, copies, episodes], from each role's `rewards`. A speaker also pays for its words."""
    earned = [rewards[turn.move.role] for turn in turns]
    for place, turn in enumerate(turns):
        if turn.move.to and learner.feedback.belief_credit:
            earned[place] = _belief(turns)
        if turn.move.to and learner.task.speech_cost:
            seat = learner.task.roles.index(turn.move.role)
            own = [each for each in interaction.turns if each.speaker[0] == seat]
            earned[place] = earned[place] - _cost(learner, own, progress).view_as(earned[place])
    # The baseline is the mean of the scene's other episodes or, if it has none, of all others.
    count = learner.settings.repeats if learner.settings.repeats > 1 else earned[0].shape[1]
    groups = torch.stack(earned).unflatten(2, (count, -1))
    found = ((groups - groups.mean(2, keepdim=True)) * (count / (count - 1))).flatten(2)
    if learner.ppo.normalise_advantages:
        found = found / (found.square().mean(2, keepdim=True).sqrt() + 1e-6)
    return found


def feedback_loss(
    learner: BatchedLearner,
    turns: Sequence[Turn],
    as_played: Sequence[Turn],
    interaction: Interaction,
    credit: Tensor | None,
    progress: Progress,
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and its parts and diagnostics, each [copies]. Gumbel-softmax has no `credit`."""
    is_told, copies = learner.feedback.belief_loss, len(turns[0].counts)
    entropy = reduce(add, map(message_entropy, interaction.turns)).view(copies, -1)
    if not is_told:  # the listener's answer is an action too
        entropy = sum((turn.choices.entropy.sum(1) for turn in turns if not turn.move.to), entropy)
    if credit is None:
        loss = _cost(learner, interaction.turns, progress).view(copies, -1).mean(1)
        parts = {"temperature": next(turn for turn in turns if turn.move.to).figures["temperature"].mean(1)}
    else:
        acted = [place for place, turn in enumerate(turns) if turn.move.to or not is_told]
        log_ratios = torch.stack([_log_ratio(turns[place], as_played[place]) for place in acted])
        objective, ratios, held = clipped_objective(
            log_ratios, credit[acted] if is_told else credit, learner.ppo.clip
        )
        parts = {"policy_loss": (loss := -objective.sum(0).mean(1))}
        if learner.ppo.epochs > 1:  # in one, every ratio is 1
            parts["approx_kl"] = (ratios - 1 - log_ratios).sum(0).mean(1)
            parts["clipfrac"] = (ratios != held).float().mean((0, 2))
    parts["entropy"] = entropy.mean(1)
    if weight := learner.speech.symbol_entropy * progress.fall(end=0.8):
        loss = loss - weight * parts["entropy"]
    if is_told:
        parts["belief_loss"] = -_belief(turns).mean(1)
        loss = loss + parts["belief_loss"]
    return loss, parts


def _log_ratio(turn: Turn, as_played: Turn) -> Tensor:
    return ((turn.choices.log_probs - as_played.choices.log_probs.detach()) * turn.counts).sum(1)


def _belief(turns: Sequence[Turn]) -> Tensor:
    """The listeners' mean log-probability of the right answers."""
    beliefs = [
        turn.figures["belief"] if "belief" in turn.figures else log_belief(turn.choices.logits, turn.answer)
        for turn in turns
        if not turn.move.to
    ]
    return torch.stack(beliefs).mean(0)


def _cost(learner: BatchedLearner, messages: Sequence[Interaction], progress: Progress) -> Tensor:
    price = learner.task.speech_cost * speech_ramp(progress, learner.speech.ramp_again)
    return reduce(add, (cost_of_length(each, price) for each in messages))
