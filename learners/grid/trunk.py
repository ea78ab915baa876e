"""What the image networks have in common."""

from torch import Tensor, nn


class Trunk(nn.Module):
    """Turns images into `size` features in two stages, since the first can be shared by equal images.

    A trunk that is `conditioned` lets the code of an instruction (a mission or a formula) steer the second.
    """

    size: int
    conditioned = False

    def prepare(self, images: Tensor) -> Tensor:
        """[n, height, width, channels] -> [n, ...]"""
        raise NotImplementedError

    def finish(self, prepared: Tensor, instruction: Tensor | None) -> Tensor:
        """What `prepare` gave, and `instruction` [n, code size] if `conditioned` -> [n, size]"""
        return prepared
