"""An actor-critic that is shown a goal: the view on which its episode should end."""

from torch import Tensor

from learners.core.heads import Categorical
from learners.core.layers import make_actor, make_critic
from learners.core.policy import Assessment, SegmentPolicy
from learners.core.repeats import once_each
from learners.grid.builders import make_memory, make_trunk
from learners.grid.settings import NetworkSettings
from learners.grid.task import GridTask


class GoalNetwork(SegmentPolicy):
    """Its observations are a row of the task's layout followed by a flattened goal image.

    Of the layout it reads the image alone. The goal only multiplies the memory's output, so one view can be
    scored against many goals: `decide(features[..., None, :] * encode_goals(goals))`.
    """

    def __init__(self, task: GridTask, settings: NetworkSettings) -> None:
        super().__init__()
        if "image" not in task.layout.shapes:
            raise ValueError("Goals are views, but the observation has no image. Use a world that has one.")
        self.task = task
        self.image = make_trunk(task, settings, instruction=0, small_channels=128)
        self.features = self.image.size
        self.memory = make_memory(self.features, settings)
        if self.memory is not None:
            if self.memory.width != self.features:
                raise ValueError(
                    f"The memory's output is multiplied by a goal's code of {self.features} numbers. "
                    f"Set --memory-width to {self.features}."
                )
            self.memory_size = self.memory.memory_size
        self.actor = make_actor(self.features, task.actions, settings.heads)
        self.critic = make_critic(self.features, settings.heads)

    def forward(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Assessment, Tensor]:
        features, memory = self.perceive(observations, memory, starts)
        codes = self.encode_goals(observations.flatten(0, 1)[:, self.task.layout.size :])
        return self.decide(features * codes.unflatten(0, starts.shape)), memory

    def perceive(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """[steps, rows, size, with or without a goal] -> [steps, rows, features], and the new memory."""
        views = self.task.layout.part(observations.flatten(0, 1), "image")
        features = once_each(self._encode, views).unflatten(0, starts.shape)
        return (features, memory) if self.memory is None else self.memory(features, memory, starts)

    def encode_goals(self, images: Tensor) -> Tensor:
        """[n, image size] -> [n, features]"""
        return once_each(self._encode, images.unflatten(1, self.task.layout.shapes["image"]))

    def decide(self, features: Tensor) -> Assessment:
        """A head and values over [...], from the product [..., features] of views' and goals' codes."""
        return Assessment([Categorical(self.actor(features))], self.critic(features).squeeze(-1))

    def _encode(self, images: Tensor) -> Tensor:
        return self.image.finish(self.image.prepare(images), None)
