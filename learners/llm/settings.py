"""Settings of a language model as the policy. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from learners.core.settings import Count, CountOrZero, Positive, Width


@dataclass(frozen=True)
class PolicySettings:
    """The policy."""

    model: str = "google/flan-t5-small"
    """A seq2seq or causal model's Hugging Face name or folder; tiny, a small random T5; or drrn."""
    weights: Literal["pretrained", "random", "embeddings"] = "pretrained"
    """How it starts. embeddings: random, but for the pretrained token embeddings."""
    action_heads: bool = False
    """Choose by a new output for each action, in place of the probability of its words."""
    head_width: Width = 256
    """Width of the two hidden layers of the value head and action heads."""
    lora_rank: Annotated[CountOrZero, Field(le=1024)] = 16
    """Train only low-rank additions to the attention layers. 0: train all weights."""
    max_length: Annotated[CountOrZero, Field(le=65_536)] = 0
    """The most tokens in a prompt with its action; more is an error. 0: the model's own, up to 2,048."""
    pass_size: CountOrZero = 16
    """Prompts in one pass through the model. Gradients accumulate over a minibatch's passes. 0: all."""
    replay_size: Annotated[Count, Field(le=10**8)] = 100_000
    """drrn: steps in the replay memory."""
    replay_batch: Annotated[Count, Field(le=65_536)] = 64
    """drrn: steps drawn from it for each of --minibatches gradient steps."""
    temperature: Positive = 0.05
    """drrn: actions are drawn from the softmax of the Q-values over this."""
