"""Settings of the text encoders. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from learners.core.settings import Count, CountOrZero, Width


@dataclass(frozen=True)
class EncoderSettings:
    """The text encoder."""

    text_encoder: Literal["embedding", "frozen-gru", "frozen-cls", "frozen-cnn"] = "embedding"
    """How text is read: by a learnt embedding and a GRU, or from a frozen --model, in one of three ways."""
    model: str | None = None
    """The frozen model's Hugging Face name or folder. The embedding encoder takes only its tokenizer."""
    standardise: bool = True
    """Centre and scale a frozen model's states by those of a random policy's texts, which are much alike."""
    text_width: Width = 32
    """Numbers in the embedding, in each direction of the GRU, and in the encoder's output."""
    max_length: Annotated[Count, Field(le=65_536)] = 128
    """The most tokens in a text. A longer one is an error."""
    cache_mb: CountOrZero = 256
    """Megabytes of a frozen model's features to keep, so that a text which recurs is not read again."""
