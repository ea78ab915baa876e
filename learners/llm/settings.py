"""Settings of a language model as the policy. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from learners.core.settings import Count, CountOrZero, Positive, Width


@dataclass(frozen=True)
class PolicySettings:
    """The policy."""

    model: str = "google/flan-t5-small"
    """The model: a seq2seq or causal one's Hugging Face name or folder; tiny, a small random T5; or drrn."""
    weights: Literal["pretrained", "random", "embeddings"] = "pretrained"
    """The model's first weights. embeddings: random, but for the pretrained token embeddings."""
    chat_template: bool = False
    """Put the prompt in the model's chat template as a user's turn, and score each action as the reply."""
    target_marks: bool = True
    """A seq2seq model's action follows the marks that open its targets, such as BART's <s>."""
    action_score: Literal["log-probabilities", "logits"] = "log-probabilities"
    """What is summed over an action's tokens. Raw logits favour or penalise an action for its length."""
    action_heads: bool = False
    """Choose by a new output for each action, in place of the probability of its words."""
    head_width: Width = 256
    """Width of the two hidden layers of the value head and action heads."""
    lora_rank: Annotated[CountOrZero, Field(le=1024)] = 16
    """The rank of LoRA's additions, which alone are trained. 0: train all weights."""
    lora_layers: Literal["attention", "all", "named"] = "attention"
    """The linear layers that LoRA adds to. named: only those with T5's, GPT-2's or Llama's names."""
    max_length: Annotated[CountOrZero, Field(le=65_536)] = 0
    """The most tokens in a prompt with its action; more is an error. 0: the model's own, up to 2,048."""
    pass_size: CountOrZero = 16
    """Prompts in one pass through the model. Gradients accumulate over a minibatch's passes. 0: all."""
    replay_size: Annotated[Count, Field(le=10**8)] = 100_000
    """Steps in DRRN's replay memory."""
    replay_batch: Annotated[Count, Field(le=65_536)] = 64
    """Steps drawn from DRRN's replay memory for each of --minibatches gradient steps."""
    temperature: Positive = 0.05
    """The temperature of the softmax of Q-values from which DRRN draws its actions."""
