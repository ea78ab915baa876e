"""A new network learns by copying another before it learns from reward."""

from collections.abc import Sequence

from learners.core.joint_policy import JointPolicy
from learners.core.optimiser import adam
from learners.core.rollout import Rollout
from learners.learner import Learner

_ROWS = 128  # of each copy's demonstration that are used; more only cost time


def imitate(
    learner: Learner,
    pupils: JointPolicy,
    teachers: JointPolicy,
    demonstration: Rollout,
    steps: Sequence[int],
    smoothing: Sequence[float | None],
    rate: float,
) -> None:
    """Train each of `pupils` on what its counterpart in `teachers` did in `demonstration`.

    `steps` and `smoothing` are per head. A head with smoothing copies the teacher's best choice,
    softened; one with None copies the teacher's probabilities.
    """
    hindsight = learner.hindsight(demonstration)
    for member, (pupil, teacher) in enumerate(zip(pupils.networks, teachers.networks, strict=True)):
        tensors = demonstration.observations, hindsight, demonstration.active
        by_copy = (teachers.share(tensor, member).unflatten(1, (teachers.copies, -1)) for tensor in tensors)
        observations, known, active = (tensor[:, :, :_ROWS].flatten(1, 2) for tensor in by_copy)
        lesson = learner.lesson(pupil, teacher, observations, known, active, list(smoothing))
        optimiser = adam(pupil, rate)
        for step in range(max(steps)):
            optimiser.zero_grad()
            lesson([step < limit for limit in steps]).backward()
            optimiser.step()
