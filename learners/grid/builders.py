"""From settings to the parts of a network."""

from torch import nn

from learners.core.reader import Reader
from learners.grid.film import FilmTrunk
from learners.grid.gnn import FormulaGNN
from learners.grid.letters import LetterTrunk
from learners.grid.lstm import FORGET_BIAS, LSTMMemory
from learners.grid.narrow import NarrowTrunk
from learners.grid.rim import RIMMemory
from learners.grid.sequences import FormulaReader
from learners.grid.settings import NetworkSettings
from learners.grid.small import SmallTrunk
from learners.grid.strided import StridedTrunk
from learners.grid.task import GridTask
from learners.grid.trunk import Trunk

_WIDEST_DEFAULT_MEMORY = 4096


def make_trunk(
    task: GridTask, settings: NetworkSettings, instruction: int, small_channels: int = 64
) -> Trunk:
    """`instruction` is the size of the code that may steer the trunk, or 0."""
    if settings.network == "film":
        return FilmTrunk(task, settings, instruction)
    if settings.network == "narrow":
        return (LetterTrunk if task.one_hot and instruction else NarrowTrunk)(task, instruction)
    shape = task.layout.shapes["image"]
    if settings.network == "strided":
        return StridedTrunk(shape)
    # Pooling blurs where a letter lies, and leaves too little of a small view.
    suits_pooling = not task.one_hot and min(shape[:2]) >= 7
    pooled = suits_pooling if settings.pooling == "auto" else settings.pooling == "early"
    return SmallTrunk(shape, pooled, small_channels)


def make_memory(inputs: int, settings: NetworkSettings) -> LSTMMemory | RIMMemory | None:
    if settings.memory == "none":
        return None
    if not inputs:
        raise ValueError("There is no image or vector to remember. Use --memory none.")
    if not settings.memory_width and inputs > _WIDEST_DEFAULT_MEMORY:
        raise ValueError(f"A memory as wide as its {inputs} inputs would be huge. Set --memory-width.")
    width = settings.memory_width or inputs
    if settings.memory == "rim":
        return RIMMemory(inputs, width, settings)
    return LSTMMemory(inputs, width, 0.0 if settings.plain_network else FORGET_BIAS)


def make_text_encoder(task: GridTask, settings: NetworkSettings) -> Reader:
    directions = 1 if settings.text_encoder == "gru" else 2
    if settings.text_width % directions:
        raise ValueError(
            f"{settings.text_encoder} gives each direction half the code. Make --text-width even."
        )
    embedding = 128 if settings.network == "film" and "image" in task.layout.shapes else 32
    return Reader(nn.Embedding(task.words, embedding), settings.text_width // directions, "gru", directions)


def make_formula_encoder(task: GridTask, settings: NetworkSettings) -> FormulaGNN | FormulaReader:
    """Its shapes depend on the table of tokens and on nothing else in the world, so it can be pretrained."""
    if settings.formula_encoder == "gnn":
        return FormulaGNN(task.arities, settings)
    return FormulaReader(len(task.arities), settings.formula_encoder)
