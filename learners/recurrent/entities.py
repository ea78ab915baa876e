"""The recurrent learner's network for a walking game. It knows which numbers belong to one landmark.

Read as one row, "go to the landmark that was named" has to be learnt anew for every slot. Here a GRU reads
the rest of the observation, speaks, and attends over the landmarks. Nothing says what a goal or a symbol is.
"""

import torch
from torch import Tensor, nn

from learners.core.cells import recur
from learners.core.columns import as_columns, dense, linear, to_columns, to_rows
from learners.core.heads import Head
from learners.core.policy import Assessment, Policy
from learners.recurrent.network import Memory, clock, dense_layers, orthogonal
from learners.recurrent.settings import RecurrentSettings
from learners.referential.task import MOVE, SYMBOL, ReferentialTask

_LANDMARK_PARTS = ("landmark_offsets", "landmark_kinds")
_REMEMBERING = 2.0  # added to the bias of the gate that keeps the state
_QUERY_GAIN = 5.0  # lets attention grow sharp at the layers' learning rate
_VALUE_SCALE = 3.0  # about the size of a discounted return


class EntityPolicy(Policy):
    replays_alike = True

    def __init__(self, task: ReferentialTask, settings: RecurrentSettings, width: int) -> None:
        super().__init__()
        self.task, self.views = task, task.agents if settings.central_critic else 1
        self.stackable = settings.stacks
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
        return self._act(*self._apart(observations), memory)

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        """`hindsight` [steps + 1, rows, agents, size] is every agent's observation, the row's own first."""
        landmarks, rest = self._apart(observations)
        others = [self._rest(as_columns(hindsight[:, :, seat], self.copies)) for seat in range(1, self.views)]
        attended = _attend(dense([self.critic_query], rest, *others), landmarks)
        values = _VALUE_SCALE * dense(self.critic, attended, rest, clock(rest, self.task.horizon))
        return Assessment(self._act(landmarks, rest, None)[0], to_rows(values)[..., 0])

    def features(self, memory: Memory) -> Tensor:
        return to_rows(memory.features)[0]

    def _act(self, landmarks: Tensor, rest: Tensor, memory: Memory | None) -> tuple[list[Head], Memory]:
        hidden, state = recur(self.gru, rest, memory.state if memory else None)
        # The moves do not see the state, so what was heard can act only through attention.
        moves = dense(self.moves, _attend(linear(self.query, hidden), landmarks), rest)
        heads = self.task.actions.heads([to_rows(moves), to_rows(linear(self.symbols, hidden))])
        return heads, Memory(state, hidden[:, -1:])

    def _apart(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The landmarks [copies, steps, landmarks, landmark size, rows], and the rest as columns."""
        seen, layout = to_columns(observations, self.copies), self.task.parts
        parts = [seen[:, :, layout.columns[n]].unflatten(2, layout.shapes[n]) for n in _LANDMARK_PARTS]
        return torch.cat(parts, 3), self._rest(seen)

    def _rest(self, seen: Tensor) -> Tensor:
        columns = self.task.parts.columns
        return torch.cat([seen[:, :, columns[name]] for name in columns if name not in _LANDMARK_PARTS], 2)


def _attend(query: Tensor, landmarks: Tensor) -> Tensor:
    """The landmarks' mean, weighed by their match with `query`. Both are columns of a landmark's size."""
    weights = (landmarks * (_QUERY_GAIN * query).unsqueeze(2)).sum(3, keepdim=True).softmax(2)
    return (weights * landmarks).sum(2)
