"""Recurrent independent mechanisms (Goyal et al., 2021): small cells that compete for the input."""

import torch
from torch import Tensor, nn

from learners.core.layers import linear, tanh
from learners.grid.lstm import FORGET_BIAS
from learners.grid.settings import NetworkSettings


class RIMMemory(nn.Module):
    """Its memory is every unit's h, followed for LSTM cells by every unit's c.

    The paper's dropout on attention weights is left out: it would make PPO's old and new log-probabilities
    differ before any update. Inside, tensors are [units, numbers, rows], so that one batched product serves
    all units and the long axis comes last.
    """

    def __init__(self, inputs: int, width: int, settings: NetworkSettings) -> None:
        super().__init__()
        units = settings.rim_units
        if width % units:
            raise ValueError(
                f"A memory of width {width} cannot be split among {units} units. "
                "Make --memory-width a multiple of --rim-units."
            )
        self.settings, self.width, self.unit_width = settings, width, width // units
        self.is_lstm = settings.rim_cell == "lstm"
        self.memory_size = width * (2 if self.is_lstm else 1)
        self.forget_bias = 0.0 if settings.plain_network else FORGET_BIAS
        own, value = self.unit_width, settings.rim_input_value_width

        # A bias on the keys would cancel in the softmax between the input and the zero vector.
        self.input_key = linear(inputs, settings.rim_input_heads * settings.rim_input_key_width, bias=False)
        self.input_value = linear(inputs, settings.rim_input_heads * value)
        self.input_query = _small(units, own, self.input_key.out_features)

        gates, bound = own * (4 if self.is_lstm else 3), own**-0.5
        self.from_input = nn.Parameter(torch.empty(units, gates, value).uniform_(-bound, bound))
        self.from_state = nn.Parameter(torch.empty(units, gates, own).uniform_(-bound, bound))

        heads, key = settings.rim_exchange_heads, settings.rim_exchange_key_width
        self.exchange_sizes = [heads * key, heads * key, heads * own]  # queries, keys and values
        self.exchange = _small(units, sum(self.exchange_sizes), own)
        self.exchange_output = _small(units, own, heads * own)

    def forward(self, inputs: Tensor, memory: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """[steps, rows, inputs], [rows, memory_size], [steps, rows] -> [steps, rows, width], new memory"""
        settings, (steps, rows, _) = self.settings, inputs.shape
        heads = settings.rim_input_heads
        # A unit's score is (Q h) . key = h . (Q' key), and the second factor is known for all steps at once.
        keys = self.input_key(inputs) / (heads * settings.rim_input_key_width**0.5)
        probes = (keys @ self.input_query.flatten(0, 1).T).transpose(1, 2).contiguous()
        probes = probes.view(steps, settings.rim_units, self.unit_width, rows)
        values = self.input_value(inputs).unflatten(-1, (heads, -1)).mean(2).transpose(1, 2).contiguous()
        blank = self.input_value.bias.view(heads, -1, 1).mean(0)  # the value of the zero vector

        state = list(memory.T.contiguous().view(-1, settings.rim_units, self.unit_width, rows))
        outputs = []
        for probe, value, keep in zip(probes, values, (~starts).to(inputs.dtype), strict=True):
            state = self._step([part * keep for part in state], probe, value, blank)
            outputs.append(state[0])
        return torch.stack(outputs).flatten(1, 2).transpose(1, 2), torch.cat(state).flatten(0, 1).T

    def _step(self, state: list[Tensor], probe: Tensor, value: Tensor, blank: Tensor) -> list[Tensor]:
        scores = (state[0] * probe).sum(1, keepdim=True)
        # A fresh memory gives equal scores. The stable sort breaks such ties alike in every batch.
        winners = scores.detach().argsort(dim=0, descending=True, stable=True)[: self.settings.rim_active]
        active = torch.zeros_like(scores).scatter_(0, winners, 1.0)
        # The zero vector scores 0, so the softmax over the two candidates is a sigmoid.
        received = torch.lerp(blank, value, scores.sigmoid()) * active
        h, *rest = self._update(received, state)
        # Inactive units can be heard, but no gradient reaches them that way.
        h = h + self._exchange(torch.lerp(h.detach(), h, active))
        return [torch.lerp(old, new, active) for old, new in zip(state, [h, *rest], strict=True)]

    def _update(self, received: Tensor, state: list[Tensor]) -> list[Tensor]:
        """Every unit's own LSTM or GRU."""
        outer, inner = self.from_input.bmm(received), self.from_state.bmm(state[0])
        if self.is_lstm:
            gates, candidate = (outer + inner).split(3 * self.unit_width, 1)
            write, keep, show = gates.chunk(3, 1)
            before = state[1] if self.settings.rim_keeps_cell else state[0]
            c = torch.addcmul((keep + self.forget_bias).sigmoid() * before, write.sigmoid(), tanh(candidate))
            return [show.sigmoid() * tanh(c), c]
        outer_gates, outer_candidate = outer.split(2 * self.unit_width, 1)
        inner_gates, inner_candidate = inner.split(2 * self.unit_width, 1)
        reset, keep = (outer_gates + inner_gates).sigmoid().chunk(2, 1)
        return [torch.lerp(tanh(outer_candidate + reset * inner_candidate), state[0], keep)]

    def _exchange(self, h: Tensor) -> Tensor:
        """What each unit learns by attending to all of them."""
        units, _, rows = h.shape
        queries, keys, values = (
            part.view(units, self.settings.rim_exchange_heads, -1, rows)
            for part in self.exchange.bmm(h).split(self.exchange_sizes, 1)
        )
        scores = (queries[:, None] * keys).sum(3, keepdim=True)  # [listener, speaker, heads, 1, rows]
        weights = (scores / self.settings.rim_exchange_key_width**0.5).softmax(1)
        return self.exchange_output.bmm((weights * values).sum(1).flatten(1, 2))


def _small(*shape: int) -> nn.Parameter:
    return nn.Parameter(0.01 * torch.randn(shape))
