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


def speech_ramp(progress: Progress, again: bool = False) -> float:
    """The share of its cost that a symbol is charged. At full price, agents fall silent before words pay."""
    return progress.rise(0.25, 0.75) if progress.first_stage or again else 1.0
