"""What the core asks of a network."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from torch import Tensor, nn

from learners.core.heads import Head, masked

# From each step's observations [copies, size, rows] in turn to each head's logits [copies, choices, rows].
NumpyPolicy = Callable[[np.ndarray], list[np.ndarray]]


@dataclass
class Assessment:
    """A network's view of whole episodes: `steps` actions, so `steps` + 1 observations."""

    heads: list[Head]  # each over [steps + 1, rows], or only the first steps if later ones earn no credit
    values: Tensor  # [steps + 1, rows]
    losses: dict[str, Tensor] = field(default_factory=dict)  # added to PPO's loss, each [steps, rows]
    signals: dict[str, Tensor] = field(default_factory=dict)  # for `Learner.credit`, each [steps + 1, rows]
    # A head's index: another head, and that one's choice without which this one has no effect.
    gates: dict[int, tuple[int, int]] = field(default_factory=dict)
    # [rows, 1, candidates]: what each row took the last message to mean, where no head says so.
    answer_logits: Tensor | None = None

    def masked(self, masks: Tensor | None) -> "Assessment":
        return replace(self, heads=masked(self.heads, masks))


class Network(nn.Module):
    stackable = (
        False  # whether `learners.core.stacking.stack` can compute many of these as one, which is faster
    )
    copies = 1  # in such a stack
    reads_columns = False  # whether observations may have the rows last in memory, or must be contiguous


class Policy(Network):
    """A network that is replayed from the start of its episodes."""

    hears_itself = False
    # Whether `assess` depends only on its arguments and the weights. The replay that gave the values for
    # credit then serves the first gradient step too.
    replays_alike = False

    def forward(self, observations: Tensor, memory: Any = None) -> tuple[list[Head], Any]:
        """Heads over [steps, rows] for `observations` [steps, rows, size], and the memory after them.

        `memory` is None at the start of an episode. This is all that acting sees.
        """
        raise NotImplementedError

    def in_numpy(self, first: Tensor) -> NumpyPolicy | None:
        """A faster `forward`, if there is one, for episodes that start with `first` [1, rows, size]."""
        return None

    def remember(self, memory: Any, actions: list[Tensor]) -> Any:
        """The memory with the `actions` just taken, per head [rows, ...].

        Called only if it `hears_itself`.
        """
        return memory

    def assess(self, observations: Tensor, hindsight: Tensor) -> Assessment:
        """Replay episodes from their start, for training.

        `observations` are [steps + 1, rows, size]. `hindsight` comes from `Learner.hindsight`, and may
        shape the values and losses. The heads may use nothing of it but their own row's earlier actions.
        """
        raise NotImplementedError

    def features(self, memory: Any) -> Tensor | None:
        """What the network makes of its episodes so far, [rows, features], for plots. None if unknown."""
        return None


class SegmentPolicy(Network):
    """A network whose memory is one tensor, so that it can be replayed from the middle of an episode."""

    memory_size = 0

    def forward(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Assessment, Tensor]:
        """Heads and values over [steps, rows], and the memory [rows, memory_size] after the last step.

        `observations` are [steps, rows, size]. Where `starts` [steps, rows] is true an episode begins,
        so that row's memory is set to zero before the step.
        """
        raise NotImplementedError

    def afresh(self, observations: Tensor) -> Assessment:
        """As if each of the `observations` [steps, rows, size] began an episode."""
        memory = observations.new_zeros(observations.shape[1], self.memory_size)
        return self(observations, memory, observations.new_ones(observations.shape[:2]).bool())[0]


class PartlyFrozen(SegmentPolicy):
    """Stores only the weights that it trains. The rest are a pretrained model's, which has them already."""

    def state_dict(self, **unused: Any) -> dict[str, Tensor]:  # type: ignore[override]
        return {name: weight.detach() for name, weight in self.named_parameters() if weight.requires_grad}

    def load_state_dict(self, weights: Mapping[str, Tensor]) -> None:  # type: ignore[override]
        for name, weight in self.state_dict().items():
            weight.copy_(weights[name])
