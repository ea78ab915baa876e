"""The recurrent learner's network. It knows nothing of what an observation means."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from learners.core.heads import Head
from learners.core.learner import Task
from learners.core.policy import Assessment, Policy
from learners.recurrent.attention import ChannelAttention
from learners.recurrent.settings import RecurrentSettings


@dataclass
class Memory:
    state: Tensor | None  # of the GRU, [layers, rows, memory width]
    features: Tensor  # [rows, width]: the actor's last


class RecurrentPolicy(Policy):
    def __init__(self, task: Task, settings: RecurrentSettings, width: int) -> None:
        super().__init__()
        self.task, self.settings = task, settings
        self.encoder: nn.Module = nn.Identity()
        size, views = task.observation_size, task.agents
        if settings.attention:
            self.encoder = ChannelAttention(task)
            size, views = self.encoder.size, 2  # its own, and the mean of the others'
        self.actor = _Trunk(size, width, settings)
        self.predictor = dense_layers(width, width, 2, size) if settings.prediction else None
        self.logits = orthogonal(width + size * settings.prediction, sum(task.actions.sizes), gain=0.01)
        clock = task.horizon is not None
        self.critic = _Trunk(size * (views if settings.central_critic else 1) + clock, width, settings)
        self.value = orthogonal(width, 1, gain=1.0)

    def forward(self, observations: Tensor, memory: Memory | None = None) -> tuple[list[Head], Memory]:
        logits, _, memory = self._act(self.encoder(observations), memory)
        return self.task.heads(logits, observations), memory

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        """`hindsight` [steps + 1, rows, agents, size] is every agent's observation, the row's own first."""
        encoded = self.encoder(observations)
        logits, predicted, _ = self._act(encoded, None)
        losses = {}
        if predicted is not None:
            losses["prediction_loss"] = (predicted[:-1] - encoded[1:].detach()).square().mean(-1)
        values = self.value(self.critic(self._critic_view(encoded, hindsight), None)[0]).squeeze(-1)
        return Assessment(self.task.heads(logits, observations), values, losses)

    def features(self, memory: Memory) -> Tensor:
        return memory.features

    def _act(self, encoded: Tensor, memory: Memory | None) -> tuple[Tensor, Tensor | None, Memory]:
        features, state = self.actor(encoded, memory.state if memory else None)
        predicted = None if self.predictor is None else self.predictor(features)
        inputs = features if predicted is None else torch.cat([features, predicted], -1)
        return self.logits(inputs), predicted, Memory(state, features[-1])

    def _critic_view(self, encoded: Tensor, hindsight: Tensor) -> Tensor:
        parts = [encoded]
        if self.settings.central_critic:
            others = self.encoder(hindsight[:, :, 1:])
            parts.append(others.mean(2) if self.settings.attention else others.flatten(2))
        if self.task.horizon is not None:
            clock = torch.arange(len(encoded), device=encoded.device) / self.task.horizon
            parts.append(clock[:, None, None].expand(-1, encoded.shape[1], 1))
        return torch.cat(parts, -1)


class _Trunk(nn.Module):
    def __init__(self, inputs: int, width: int, settings: RecurrentSettings) -> None:
        super().__init__()
        held = settings.memory_width or width
        self.gru = nn.GRU(inputs, held, settings.memory_layers) if settings.memory == "gru" else None
        if self.gru is not None:
            self.gru.get_parameter("weight_ih_l0").data *= settings.input_gain
        self.layers = dense_layers(inputs if self.gru is None else held, width, settings.layers)

    def forward(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """[steps, rows, inputs] -> [steps, rows, width], and the GRU's state after them."""
        if self.gru is not None:
            inputs, state = self.gru(inputs, state)
        return self.layers(inputs), state


def dense_layers(inputs: int, width: int, count: int, outputs: int | None = None) -> nn.Sequential:
    layers = nn.Sequential()
    for index in range(count):
        layers.extend([orthogonal(width if index else inputs, width), nn.ReLU()])
    return layers if outputs is None else layers.append(orthogonal(width, outputs, gain=1.0))


def orthogonal(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
