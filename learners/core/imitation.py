"""A new network learns by copying another, or from given words, before it learns from reward."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import torch
from torch import Tensor

from learners.core.heads import RULED_OUT
from learners.core.interaction import NO_SYMBOL
from learners.core.joint_policy import JointPolicy, Stack
from learners.core.learner import Learner, Lesson
from learners.core.optimiser import Optimiser
from learners.core.policy import Assessment, Policy
from learners.core.rollout import Rollout
from learners.core.settings import PPOSettings
from learners.core.stacking import Means, first_rows
from learners.core.wire import Wire

_ROWS = 128  # of each run's demonstration that are used; more only cost time


def copying_lessons(
    learner: Learner,
    pupils: JointPolicy,
    teachers: JointPolicy,
    demonstration: Rollout,
    smoothing: Sequence[float | None],
) -> Iterator[Lesson]:
    """For each of `pupils`, a lesson in what its counterpart in `teachers` did in `demonstration`.

    `smoothing` is per head. A head with it copies the teacher's best choice, softened; one with None copies
    the teacher's probabilities.
    """
    tensors = [demonstration.observations, learner.hindsight(demonstration), demonstration.active]
    tensors += [] if demonstration.masks is None else [demonstration.masks]
    for pupil, teacher in zip(pupils.stacks, teachers.stacks, strict=True):
        observations, hindsight, active, *masks = (
            first_rows(teacher.network, teachers.share(tensor, teacher), _ROWS) for tensor in tensors
        )
        pair: list[Any] = [
            _Masked(each.network, *masks) if masks else each.network for each in (pupil, teacher)
        ]
        yield learner.lesson(pair[0], pair[1], observations, hindsight, active, list(smoothing))


def word_lessons(
    learner: Learner,
    pupils: JointPolicy,
    shown: Sequence[tuple[Wire, Rollout]],
    smoothing: Sequence[float | None],
) -> Iterator[Lesson]:
    """For each of `pupils`, a lesson in saying the words that were dictated, and in taking their meaning.

    Its steps take the demonstrations that were `shown` in turn. Nothing is learnt about moves.
    """
    symbol_head, examples = learner.task.symbols[0], []
    for wire, rollout in shown:
        speakers, right = list(wire.dictated), wire.right_answers()
        answers = torch.full_like(right, NO_SYMBOL)
        answers[wire.listeners[speakers]] = right[speakers]
        examples.append((wire, rollout, learner.hindsight(rollout), wire.dictated_symbols(), answers))

    def loss(pupil: Stack, in_turn: Iterator[Any], wanted: list[bool]) -> Tensor:
        if not wanted[symbol_head]:
            return torch.zeros((), requires_grad=True)
        (wire, rollout, hindsight, symbols, answers), rows = next(in_turn), pupil.rows
        view = pupil.network.assess(pupils.share(rollout.observations, pupil), pupils.share(hindsight, pupil))
        view = view if rollout.masks is None else view.masked(pupils.share(rollout.masks, pupil))
        pairs = (wire.logits(view, rows), symbols[rows]), (wire.answer_logits(view, rows), answers[rows])
        soft = smoothing[symbol_head] or 0.0
        parts = [
            _cross_entropy(pupil.network, logits, own, soft) for logits, own in pairs if logits is not None
        ]
        return torch.stack(parts).sum()

    return (partial(loss, pupil, cycle(examples)) for pupil in pupils.stacks)


def _cross_entropy(network: Policy, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """Each copy's mean over its `targets` [rows, places]. One that is -1, or a masked choice, is left out."""
    log_probs, allowed = logits.log_softmax(-1), logits > RULED_OUT / 2
    chosen = targets.clamp(0, logits.shape[-1] - 1)[..., None]
    counts = (chosen[..., 0] == targets) & allowed.gather(-1, chosen)[..., 0]
    uniform = (log_probs * allowed).sum(-1) / allowed.sum(-1).clamp(min=1)
    return -Means(counts.T, network)(log_probs.gather(-1, chosen)[..., 0].lerp(uniform, smoothing).T)


def study(
    pupil: Policy, lessons: Sequence[Lesson], steps: Sequence[int], rate: float, kept: Sequence[str] = ()
) -> None:
    """Learn all the `lessons` at once. Each head has its own number of `steps`, and `kept` weights stay."""
    optimiser = Optimiser(pupil, PPOSettings(learning_rate=rate, optimiser_epsilon=1e-8))
    optimiser.scale_learning_rates(dict.fromkeys(kept, (0.0,)))
    pupil.train()
    for name, part in pupil.named_children():
        # The running statistics of a part that is kept, as in a batch norm, must stay too.
        if kept and dict(part.named_buffers()) and all(key in kept for key, _ in part.named_parameters(name)):
            part.eval()
    for step in range(max(steps)):
        optimiser.step(_loss, (lessons, [step < limit for limit in steps]))
    pupil.eval()


def _loss(network: Policy, data: tuple[Sequence[Lesson], list[bool]]) -> tuple[Tensor, dict[str, Tensor]]:
    lessons, wanted = data
    # A user's speaker or listener may be fixed, and its lesson then has no gradient.
    return torch.stack([lesson(wanted) for lesson in lessons]).mean(0).requires_grad_(), {}


class _Masked:
    """Stands for a policy in a lesson. What a teacher would do with a masked choice is no part of it."""

    def __init__(self, policy: Policy, masks: Tensor) -> None:
        self._policy, self._masks = policy, masks

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        view = self._policy.assess(observations, hindsight)
        return view.masked(self._masks) if observations.shape[:2] == self._masks.shape[:2] else view

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._policy(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._policy, name)
