"""Settings of the gridworld networks. This module does not import torch."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Annotated, Literal

from pydantic import Field

from learners.core.settings import Depth, Share, Width, WidthOrZero

TILE = 8  # pixels along a cell's side


@dataclass(frozen=True)
class NetworkSettings:
    """The network of a gridworld agent."""

    network: Literal["small", "film", "narrow", "strided"] = "small"
    """The network. small: 2x2 convolutions. film: BabyAI 1.1. narrow: FiLM on cells. strided: RIDE's."""
    pooling: Literal["auto", "early", "end", "none"] = "auto"
    """Max pooling. small: early or none (auto: none for letters and views under 7). film: end or early."""
    image_input: Literal["original", "bow", "pixels"] = "bow"
    """What film reads. original: codes as numbers. bow: an embedding of each code. pixels: RGB tiles."""
    film_blocks: Depth = 2
    """Blocks in which the mission or formula scales and shifts the image's channels."""
    film_channels: Width = 128
    """Channels of film's convolutions."""
    film_residual: bool = True
    """Add each FiLM block's input to its output."""
    text_encoder: Literal["gru", "bigru", "attgru"] = "gru"
    """How a mission is read. bigru: in both directions. attgru: the memory also chooses among the words."""
    text_width: Width = 128
    """Numbers in a mission's code."""
    memory: Literal["none", "lstm", "rim"] = "none"
    """What is carried from step to step. rim: recurrent independent mechanisms."""
    memory_width: WidthOrZero = 0
    """Numbers that the memory puts out, over all its units. 0: as many as it takes in."""
    plain_network: bool = False
    """No layer norm around the memory, no bias toward remembering, and heads that start at full size."""
    rim_units: Depth = 4
    """RIM units, which share the memory's width."""
    rim_active: Depth = 3
    """RIM units that change at each step."""
    rim_cell: Literal["lstm", "gru"] = "lstm"
    """The recurrent cell of each RIM unit."""
    rim_keeps_cell: bool = True
    """An LSTM unit's cell state carries over. Off: each step starts it from the unit's output."""
    rim_input_heads: Depth = 1
    """Heads of the units' attention to the input. Their scores and values are averaged."""
    rim_input_key_width: Width = 64
    """Numbers in a key or query of the attention to the input, per head."""
    rim_input_value_width: Width = 64
    """Numbers that an active unit receives from the input."""
    rim_exchange_heads: Depth = 4
    """Heads of the units' attention to one another."""
    rim_exchange_key_width: Width = 32
    """Numbers in a key or query of the attention among units, per head."""
    formula_encoder: Literal["gnn", "gru", "lstm"] = "gnn"
    """How a formula is read. gnn: by messages up its syntax tree. gru, lstm: as tokens, both ways."""
    gnn_rounds: Depth = 8
    """Rounds of the GNN's messages. The root hears of nodes this many levels below it."""
    gnn_shared: bool = True
    """Use one tanh layer in all rounds of the GNN, rather than a ReLU layer for each."""
    gnn_typed_edges: bool = True
    """Give the GNN separate weights for a node itself and for its only, left and right argument."""
    gnn_readout: Literal["root", "mean"] = "root"
    """The formula's code comes from its root, or from the mean of its nodes."""
    heads: Literal["default", "deep", "linear"] = "default"
    """The heads' hidden layers. default: one. deep: three (actor) and two (critic). linear: none."""

    def __post_init__(self) -> None:
        if (self.network, self.pooling) == ("small", "end"):
            raise ValueError("The small network cannot pool at the end. Use --pooling early or none.")
        if (self.network, self.pooling) == ("film", "none"):
            raise ValueError("The film network has to pool. Use --pooling end or early.")
        if self.memory == "rim" and self.rim_active > self.rim_units:
            raise ValueError(
                f"{self.rim_active} of {self.rim_units} units cannot be active. "
                "Lower --rim-active or raise --rim-units."
            )


@dataclass(frozen=True)
class GoalSettings:
    """Stored goals."""

    goals: bool = False
    """Store the views on which episodes end, and pursue the one of highest value. No text is read."""
    goal_capacity: Annotated[int, Field(ge=2, le=10_000)] = 64
    """The most goals to keep."""
    goal_exploration: Share = 0.1
    """Share of training episodes that pursue a random goal."""
    wrong_goal_reward: float = 0.0
    """The reward for ending on another view than the goal."""
    hindsight: bool = True
    """Also learn from each episode as if its goal had been the view that it ended on."""


def is_picture(shape: tuple[int, ...]) -> bool:
    """Whether an image has the shape of an RGB picture of at least 3x3 whole tiles."""
    *sides, channels = shape
    return channels == 3 and all(side % TILE == 0 and side >= 3 * TILE for side in sides)


def effective_fields(settings: NetworkSettings, parts: Collection[str]) -> set[str]:
    """The fields that shape a network which reads these `parts`, such as a layout's `shapes`."""
    film = "image" in parts and settings.network == "film"
    instructed = any(part in parts for part in ("mission", "formula", "progress"))
    # The first prefix that fits a field decides.
    matters = {
        "network": "image" in parts,
        "pooling": "image" in parts and settings.network in ("small", "film"),
        "image_input": film,
        "film_channels": film,
        "film_": film and instructed,
        "text_": "mission" in parts,
        "memory_width": settings.memory != "none",
        "plain_network": settings.memory != "none"
        or not any(part in parts for part in ("formula", "progress")),
        "rim_keeps_cell": settings.memory == "rim" and settings.rim_cell == "lstm",
        "rim_": settings.memory == "rim",
        "formula_": "formula" in parts,
        "gnn_": "formula" in parts and settings.formula_encoder == "gnn",
        "": True,
    }
    return {
        field.name
        for field in fields(settings)
        if next(value for prefix, value in matters.items() if field.name.startswith(prefix))
    }
