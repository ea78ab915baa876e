"""The recurrent learner's network. It knows nothing of what an observation means.

Inside, tensors are columns, [copies, steps, features, rows], so that a stack of many is computed as one.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from learners.core.cells import recur
from learners.core.columns import as_columns, dense, to_rows
from learners.core.heads import Head
from learners.core.learner import Task
from learners.core.policy import Assessment, Policy
from learners.core.repeats import once_each
from learners.recurrent.attention import ChannelAttention
from learners.recurrent.settings import RecurrentSettings

_SHORT_EPISODE = 10  # steps. Longer episodes are seldom equal, so it does not pay to compare them


@dataclass
class Memory:
    state: Any  # of the GRU
    features: Tensor  # [copies, 1, width, rows]: the actor's last


class RecurrentPolicy(Policy):
    replays_alike = True

    def __init__(self, task: Task, settings: RecurrentSettings, width: int) -> None:
        super().__init__()
        self.task, self.settings, self.stackable = task, settings, settings.stacks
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
        self.value = orthogonal(width, task.agents if settings.critic_per_world else 1, gain=1.0)

    def forward(self, observations: Tensor, memory: Memory | None = None) -> tuple[list[Head], Memory]:
        encoded = as_columns(self.encoder(observations), self.copies)
        logits, _, memory = self._act(encoded, memory)
        return self.task.heads(to_rows(logits), observations), memory

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        """`hindsight` [steps + 1, rows, agents, size] is every agent's observation, the row's own first.

        For a critic per world it is [steps + 1, rows, agents x size + 2]: see `RecurrentLearner.hindsight`.
        """
        encoded, losses = as_columns(self.encoder(observations), self.copies), {}
        if self.predictor is None:
            logits = self.actor.replay([encoded[:, :-1]], self.logits)
        else:
            logits, predicted, _ = self._act(encoded[:, :-1], None)
            errors = (predicted - encoded[:, 1:].detach()).square().mean(2, keepdim=True)
            losses["prediction_loss"] = to_rows(errors)[..., 0]
        if self.settings.critic_per_world:
            values = self._values_by_world(hindsight)
        else:
            values = self._values(self._critic_view(encoded, hindsight))
        heads = self.task.heads(to_rows(logits), observations[:-1])  # nobody acts on the last
        return Assessment(heads, to_rows(values)[..., 0], losses)

    def features(self, memory: Memory) -> Tensor:
        return to_rows(memory.features)[0]

    def _act(self, encoded: Tensor, memory: Memory | None) -> tuple[Tensor, Any, Memory]:
        """Logits, the next observation as predicted or None, and the memory."""
        features, state = self.actor([encoded], memory.state if memory else None)
        predicted = None if self.predictor is None else dense(self.predictor, features)
        inputs = [features] if predicted is None else [features, predicted]
        return dense([self.logits], *inputs), predicted, Memory(state, features[:, -1:])

    def _critic_view(self, encoded: Tensor, hindsight: Tensor) -> list[Tensor]:
        if not self.settings.central_critic:
            return [encoded]
        if self.settings.attention:
            return [encoded, as_columns(self.encoder(hindsight[:, :, 1:]).mean(2), self.copies)]
        return [as_columns(hindsight.flatten(2), self.copies)]

    def _values(self, parts: list[Tensor]) -> Tensor:
        if self.task.horizon is not None:
            parts = [*parts, clock(parts[0], self.task.horizon)]
        return self.critic.replay(parts, self.value)

    def _values_by_world(self, hindsight: Tensor) -> Tensor:
        """[copies, steps, 1, rows]. Neighbouring rows that share a world in every copy share one pass."""
        worlds, seats = hindsight[0, :, -2:].long().T.unflatten(1, (self.copies, -1))
        is_read = nn.functional.pad((worlds.diff() != 0).any(0), (1, 0), value=True)
        read = hindsight.index_select(1, is_read.repeat(self.copies).nonzero()[:, 0])
        values = self._values([as_columns(read[..., :-2], self.copies)])  # [copies, steps, seats, worlds]
        places = seats * values.shape[3] + is_read.cumsum(0) - 1
        return values.flatten(2).gather(2, places[:, None].expand(-1, len(hindsight), -1)).unsqueeze(2)


class _Trunk(nn.Module):
    def __init__(self, inputs: int, width: int, settings: RecurrentSettings) -> None:
        super().__init__()
        held = settings.memory_width or width
        self.gru = nn.GRU(inputs, held, settings.memory_layers) if settings.memory == "gru" else None
        if self.gru is not None:
            self.gru.get_parameter("weight_ih_l0").data *= settings.input_gain
        self.layers = dense_layers(inputs if self.gru is None else held, width, settings.layers)

    def forward(self, parts: list[Tensor], state: Any, *head: nn.Module) -> tuple[Tensor, Any]:
        """The output of its layers and of any `head` after them, and the GRU's next state."""
        if self.gru is not None:
            hidden, state = recur(self.gru, torch.cat(parts, 2) if parts[1:] else parts[0], state)
            parts = [hidden]
        return dense([*self.layers, *head], *parts), state

    def replay(self, parts: list[Tensor], head: nn.Module) -> Tensor:
        """The `head`'s output over whole episodes. Equal ones, as in a small game, are computed once."""
        if parts[0].shape[1] > _SHORT_EPISODE:
            return self(parts, None, head)[0]

        def of_episodes(episodes: Tensor) -> Tensor:
            return self([episodes.movedim(0, -1)], None, head)[0].movedim(-1, 0)

        return once_each(of_episodes, torch.cat(parts, 2).movedim(-1, 0)).movedim(0, -1)


def clock(like: Tensor, horizon: int) -> Tensor:
    """The share of the episode that has passed, as one feature beside those of the columns `like`."""
    copies, steps, _, rows = like.shape
    return (torch.arange(steps, device=like.device) / horizon)[:, None, None].repeat(copies, 1, 1, rows)


def dense_layers(inputs: int, width: int, count: int, outputs: int | None = None) -> nn.Sequential:
    layers = nn.Sequential()
    for index in range(count):
        layers.extend([orthogonal(width if index else inputs, width), nn.ReLU(inplace=True)])
    return layers if outputs is None else layers.append(orthogonal(width, outputs, gain=1.0))


def orthogonal(inputs: int, outputs: int, gain: float = math.sqrt(2)) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
