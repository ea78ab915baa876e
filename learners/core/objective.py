"""What a generation's play optimises, besides its feedback."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor

from learners.core.interaction import Interaction
from learners.core.policy import Network

Loss = Callable[[Interaction], Tensor | None]
Reward = Callable[[Interaction], Tensor]


@dataclass(frozen=True)
class Objective:
    """The user's losses and reward, and what their interactions need beside the episodes.

    Each call gets the episodes of one speaker of one run.
    """

    losses: Sequence[Loss] = ()
    reward: Reward | None = None
    generation: int = 1
    # For each run, a frozen predecessor of each of its networks. Empty in generation 1.
    teachers: Sequence[Sequence[Network]] = ()

    def terms(self, interaction: Interaction) -> dict[str, Tensor]:
        """Each loss's value, by the name under which it is logged. A loss that gave None is left out."""
        values = {loss.__name__: loss(interaction) for loss in self.losses}
        return {name: value for name, value in values.items() if value is not None}


def message_entropy(interaction: Interaction) -> Tensor:
    """[episodes]: how unsure the speaker was of its message. A bonus on it keeps a speaker exploring."""
    return (interaction.entropy * interaction.spoken).sum(1)


def cost_of_length(interaction: Interaction, price: float) -> Tensor:
    """[episodes]: what the speaker pays for its word, at this `price` for each symbol."""
    return price * interaction.length
