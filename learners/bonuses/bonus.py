"""What every bonus offers."""

from torch import Tensor

from learners.core.optimiser import Optimiser
from learners.core.segments import Segment


class Bonus:
    optimiser: Optimiser | None = None  # of its networks, if it has any

    def pay(self, segment: Segment) -> Tensor:
        """[steps, rows]. It is called once on each segment, in their order."""
        raise NotImplementedError

    def learn(self, segment: Segment) -> dict[str, float]:
        """From the segment that it has just paid for. Returns figures to log."""
        return {}
