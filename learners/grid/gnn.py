"""The relational graph network of LTL2Action (Vaezipoor et al., 2021), over a formula's syntax tree."""

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.layers import linear, tanh
from learners.core.repeats import distinct_sequences
from learners.grid.formula_graph import EDGES, build_graph
from learners.grid.settings import NetworkSettings

_WIDTH = 32


class FormulaGNN(nn.Module):
    """Each round sets a node's state to activation(bias + the sum over its edges of W [state; first state]),
    where W belongs to the edge's type and the states to its source.

    Messages only travel towards the root, so a node's states depend on its subformula alone, and the whole
    batch can share them.
    """

    size = 32

    def __init__(self, arities: tuple[int, ...], settings: NetworkSettings) -> None:
        super().__init__()
        if len(arities) > 256 or max(arities) > 2:
            raise ValueError(
                "The GNN takes up to 256 tokens of up to two arguments. Use --formula-encoder gru."
            )
        self.arities, self.settings = arities, settings
        self.embedding = nn.Embedding(len(arities), _WIDTH)
        inputs = _WIDTH * (EDGES if settings.gnn_typed_edges else 1)
        layers = 1 if settings.gnn_shared else settings.gnn_rounds
        self.from_state = nn.ModuleList(linear(inputs, _WIDTH, bias=False) for _ in range(layers))
        self.from_first = nn.ModuleList(linear(inputs, _WIDTH) for _ in range(layers))
        self.output = linear(_WIDTH, self.size)
        # Letters start loud and operators quiet, so that from the first a code tells letters apart.
        self.embedding.weight.data *= torch.tensor([0.1 if arity else 2.0 for arity in arities])[:, None]

    def forward(self, formulas: Tensor) -> Tensor:
        """[n, length] -> [n, size]"""
        sequences, places = distinct_sequences(formulas)
        graph = build_graph(sequences.cpu().numpy(), self.arities)
        tokens, sources, members, offsets = (
            torch.from_numpy(array).to(formulas.device)
            for array in (graph.tokens, graph.sources.ravel(), graph.members, graph.offsets)
        )
        rounds = self.settings.gnn_rounds
        if self.settings.gnn_readout == "mean":
            states = self._pass_messages(tokens, sources, [len(tokens)] * rounds)
            codes = nn.functional.embedding_bag(members, states, offsets, mode="mean")
        else:
            # A node is worth updating only while enough rounds remain for its message to reach a root.
            counts = np.searchsorted(graph.depths, np.arange(rounds, 0, -1)).tolist()
            codes = self._pass_messages(tokens, sources, counts).index_select(0, members[offsets])
        return self.output(codes).index_select(0, places)

    def _pass_messages(self, tokens: Tensor, sources: Tensor, counts: list[int]) -> Tensor:
        """Run a round for each of the `counts`, on that many leading nodes. Returns [counts[-1], _WIDTH]."""
        shared = self.settings.gnn_shared
        # Node 0 starts at zero and gets no bias, so it stays at zero and absent edges add nothing.
        present = (tokens != 0)[:, None]
        first = self._gather(self.embedding.weight.index_select(0, tokens) * present, sources, counts[0])
        constants = [layer(first) * present[: counts[0]] for layer in self.from_first]
        incoming = first
        for index, count in enumerate(counts):
            layer = 0 if shared else index
            total = self.from_state[layer](incoming) + constants[layer][:count]
            states = tanh(total) if shared else total.relu()
            if index + 1 < len(counts):
                incoming = self._gather(states, sources, counts[index + 1])
        return states

    def _gather(self, states: Tensor, sources: Tensor, count: int) -> Tensor:
        """What the first `count` nodes hear: their sources' states side by side or, if untyped, summed."""
        heard = states.index_select(0, sources[: count * EDGES]).view(count, EDGES, _WIDTH)
        return heard.flatten(1) if self.settings.gnn_typed_edges else heard.sum(1)
