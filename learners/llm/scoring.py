"""The log-probability of each action's words after a prompt, which is read only once.

The first pass gives the probabilities of the actions' first tokens, and leaves the model's cache of keys and
values. A second goes on from that cache, with a row for each distinct beginning of a longer action.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

Actions = Sequence[tuple[int, ...]]  # the token ids of each


@dataclass
class Read:
    """A model's view of n prompts."""

    state: Tensor  # [n, hidden]: its last layer, from which it predicts an action's first token
    logits: Tensor  # [n, vocabulary]: of that token
    go_on: Callable[[Tensor], Tensor]  # once: tokens [k, length] -> logits [n * k, length, vocabulary]


def read(model: Any, prompts: Tensor) -> Read:
    """`prompts` are [n, length]: token ids plus 1, then zeros."""
    return (_read_seq2seq if model.config.is_encoder_decoder else _read_causal)(model, prompts)


def action_scores(prompts: Read, actions: Actions) -> Tensor:
    """[n, actions]"""
    scores = prompts.logits.log_softmax(-1)[:, [action[0] for action in actions]]
    stems = list(dict.fromkeys(action[:-1] for action in actions if len(action) > 1))
    if not stems:
        return scores
    # Padding follows a stem's tokens, so it cannot change what they predict.
    padded = nn.utils.rnn.pad_sequence([torch.tensor(stem) for stem in stems], batch_first=True)
    later = prompts.go_on(padded.to(scores.device)).log_softmax(-1).unflatten(0, (-1, len(stems)))
    terms = [
        (index, stems.index(action[:-1]), place, token)
        for index, action in enumerate(actions)
        for place, token in enumerate(action[1:])
    ]
    owners, rows, places, tokens = torch.tensor(terms, device=scores.device).T
    return scores.index_add(1, owners, later[:, rows, places, tokens])


def _read_seq2seq(model: Any, prompts: Tensor) -> Read:
    mask = (prompts > 0).long()
    encoded = model.get_encoder()(input_ids=(prompts - 1).clamp(min=0), attention_mask=mask)[0]
    first = model(
        encoder_outputs=(encoded,),
        attention_mask=mask,
        decoder_input_ids=torch.full_like(prompts[:, :1], model.config.decoder_start_token_id),
        use_cache=True,
        output_hidden_states=True,
    )

    def go_on(stems: Tensor) -> Tensor:
        first.cache.batch_repeat_interleave(len(stems))
        return model(
            encoder_outputs=(encoded.repeat_interleave(len(stems), 0),),
            attention_mask=mask.repeat_interleave(len(stems), 0),
            decoder_input_ids=stems.repeat(len(prompts), 1),
            cache=first.cache,
            use_cache=True,
        ).logits

    return Read(first.decoder_hidden_states[-1][:, 0], first.logits[:, 0], go_on)


def _read_causal(model: Any, prompts: Tensor) -> Read:
    longest, lengths = prompts.shape[1], (prompts > 0).sum(1, keepdim=True)
    prompts = prompts.gather(
        1, (torch.arange(longest, device=prompts.device) + lengths) % longest
    )  # pads first
    mask = (prompts > 0).long()
    first = model(
        input_ids=(prompts - 1).clamp(min=0),
        attention_mask=mask,
        position_ids=(mask.cumsum(1) - 1).clamp(min=0),
        use_cache=True,
        output_hidden_states=True,
        logits_to_keep=1,
    )

    def go_on(stems: Tensor) -> Tensor:
        count, length = stems.shape
        first.cache.batch_repeat_interleave(count)
        return model(
            input_ids=stems.repeat(len(prompts), 1),
            attention_mask=nn.functional.pad(mask, (0, length), value=1).repeat_interleave(count, 0),
            position_ids=(lengths + torch.arange(length, device=stems.device)).repeat_interleave(count, 0),
            cache=first.cache,
            use_cache=True,
        ).logits

    return Read(first.hidden_states[-1][:, -1], first.logits[:, -1], go_on)
