"""A new network learns by copying another before it learns from reward."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from learners.core.joint_policy import JointPolicy
from learners.core.learner import Learner, Lesson
from learners.core.optimiser import Optimiser
from learners.core.policy import Assessment, Policy
from learners.core.rollout import Rollout
from learners.core.settings import PPOSettings
from learners.core.stacking import first_rows

_ROWS = 128  # of each run's demonstration that are used; more only cost time


def make_lessons(
    learner: Learner,
    pupils: JointPolicy,
    teachers: JointPolicy,
    demonstration: Rollout,
    smoothing: Sequence[float | None],
) -> Iterator[tuple[Policy, Lesson]]:
    """For each of `pupils`, a lesson in what its counterpart in `teachers` did in `demonstration`.

    `smoothing` is per head. A head with it copies the teacher's best choice, softened; one with None copies
    the teacher's probabilities.
    """
    tensors = [demonstration.observations, learner.hindsight(demonstration), demonstration.active]
    tensors += [] if demonstration.masks is None else [demonstration.masks]
    for pupil, teacher in zip(pupils.members, teachers.members, strict=True):
        observations, hindsight, active, *masks = (
            first_rows(teacher.network, teachers.share(tensor, teacher), _ROWS) for tensor in tensors
        )
        pair: list[Any] = [
            _Masked(each.network, *masks) if masks else each.network for each in (pupil, teacher)
        ]
        yield (
            pupil.network,
            learner.lesson(pair[0], pair[1], observations, hindsight, active, list(smoothing)),
        )


def study(
    pupil: Policy, lessons: Sequence[Lesson], steps: Sequence[int], rate: float, kept: Sequence[str] = ()
) -> None:
    """Learn all the `lessons` at once. Each head has its own number of `steps`, and `kept` weights stay."""
    optimiser = Optimiser(pupil, PPOSettings(learning_rate=rate, optimiser_epsilon=1e-8))
    optimiser.pace(dict.fromkeys(kept, (0.0,)))
    for step in range(max(steps)):
        optimiser.step(_loss, (lessons, [step < limit for limit in steps]))


def _loss(network: Policy, data: tuple[Sequence[Lesson], list[bool]]) -> tuple[Tensor, dict[str, Tensor]]:
    lessons, wanted = data
    return torch.stack([lesson(wanted) for lesson in lessons]).mean(0), {}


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
