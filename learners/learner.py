"""What a learner of your own is made from. docs/extending.md has an example."""

from learners.core.learner import Learner, Task
from learners.core.policy import Assessment, Policy

__all__ = ["Assessment", "Learner", "Policy", "Task"]
