"""The recurrent learner's network for a walking game. It knows which numbers belong to one landmark.

Read as one row, "go to the landmark that was named" has to be learnt anew for every slot. Here a GRU reads
the rest of the observation, speaks, and attends over the landmarks. Nothing says what a goal or a symbol is.
"""

import torch
from torch import Tensor, nn

from learners.core.heads import Head
from learners.core.policy import Assessment, Policy
from learners.recurrent.network import Memory, dense_layers, orthogonal
from learners.recurrent.settings import RecurrentSettings
from learners.referential.task import MOVE, SYMBOL, ReferentialTask

_LANDMARK_PARTS = ("landmark_offsets", "landmark_kinds")
_REMEMBERING = 2.0  # added to the bias of the gate that keeps the state
_QUERY_GAIN = 5.0  # lets attention grow sharp at the layers' learning rate
_VALUE_SCALE = 3.0  # about the size of a discounted return


class EntityPolicy(Policy):
    def __init__(self, task: ReferentialTask, settings: RecurrentSettings, width: int) -> None:
        super().__init__()
        self.task, self.views = task, task.agents if settings.central_critic else 1
        landmark = sum(task.layout[name][-1] for name in _LANDMARK_PARTS)
        rest = task.observation_size - landmark * task.layout["landmark_kinds"][0]
        held = settings.memory_width or width
        self.gru = nn.GRU(rest, held, settings.memory_layers)
        self.gru.get_parameter("weight_ih_l0").data *= settings.input_gain
        self.gru.get_parameter("bias_hh_l0").data[held : 2 * held] += _REMEMBERING
        self.query = orthogonal(held, landmark, gain=0.1)
        self.symbols = orthogonal(held, task.actions.sizes[SYMBOL], gain=1.0)
        self.moves = dense_layers(landmark + rest, width, settings.layers)
        self.moves.append(orthogonal(width, task.actions.sizes[MOVE], gain=0.01))
        self.critic_query = orthogonal(rest * self.views, landmark, gain=0.1)
        self.critic = dense_layers(landmark + rest + 1, width, settings.layers, 1)

    def forward(self, observations: Tensor, memory: Memory | None = None) -> tuple[list[Head], Memory]:
        rest = self._rest(observations)
        hidden, state = self.gru(rest, memory.state if memory else None)
        # The moves do not see the state, so what was heard can act only through attention.
        moves = self.moves(torch.cat([self._attend(self.query(hidden), observations), rest], -1))
        return self.task.actions.heads([moves, self.symbols(hidden)]), Memory(state, hidden[-1])

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        """`hindsight` [steps + 1, rows, agents, size] is every agent's observation, the row's own first."""
        steps, rows, _ = observations.shape
        query = self.critic_query(self._rest(hindsight if self.views > 1 else observations).flatten(2))
        clock = torch.arange(steps, device=observations.device)[:, None, None] / self.task.horizon
        view = [self._attend(query, observations), self._rest(observations), clock.expand(-1, rows, 1)]
        return Assessment(self(observations)[0], _VALUE_SCALE * self.critic(torch.cat(view, -1))[..., 0])

    def features(self, memory: Memory) -> Tensor:
        return memory.features

    def _rest(self, observations: Tensor) -> Tensor:
        columns = self.task.parts.columns
        return torch.cat([observations[..., columns[n]] for n in columns if n not in _LANDMARK_PARTS], -1)

    def _attend(self, query: Tensor, observations: Tensor) -> Tensor:
        """The landmarks' mean, weighed by their match with `query`. Both are [steps, rows, landmark size]."""
        landmarks = torch.cat([self.task.part(observations, name) for name in _LANDMARK_PARTS], -1)
        landmarks = landmarks.movedim((-2, -1), (0, 1)).contiguous()  # short last axes are slow
        weights = (landmarks * (_QUERY_GAIN * query).movedim(-1, 0)).sum(1, keepdim=True).softmax(0)
        return (weights * landmarks).sum(0).movedim(0, -1)
