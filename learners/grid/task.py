"""What a gridworld network needs to know of its world."""

from dataclasses import dataclass

from learners.core.layout import Layout


@dataclass(frozen=True)
class GridTask:
    """The `layout` has any of these parts, and a network reads all that it has.

    image [height, width, channels]: whole numbers. One-hot cells, MiniGrid's codes, or RGB pixels.
    mission [length]: word ids, then zeros.
    formula [length]: tokens in prefix order, then zeros.
    progress [letters]: what each letter would do to the formula.
    vector [size]: any numbers.
    """

    layout: Layout
    actions: int
    image_values: int  # 2 for one-hot images, else 256
    words: int  # word ids lie below this; 0 is padding
    arities: tuple[int, ...]  # the number of arguments of each formula token; token 0 is padding

    @property
    def one_hot(self) -> bool:
        return self.image_values == 2
