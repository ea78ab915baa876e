"""How far training has come, and quantities that change with it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    fraction: float  # of this stage's updates that are done, in [0, 1)
    first_stage: bool = True

    def rise(self, start: float = 0.0, end: float = 1.0) -> float:
        """0 until `start`, 1 from `end`, and a straight line between."""
        return min(1.0, max(0.0, (self.fraction - start) / (end - start)))

    def fall(self, end: float = 1.0) -> float:
        return 1.0 - self.rise(0.0, end)
