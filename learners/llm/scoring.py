"""The log-probability of each action's words after a prompt, which is read only once.

An action's *stem* is all of it but the last token. Actions that share a stem share its computation.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

Actions = Sequence[tuple[int, ...]]  # the token ids of each

_RELATIVE_POSITIONS = ("t5", "mt5")


def read(model: Any, prompts: Tensor, actions: Actions = ()) -> tuple[Tensor, Tensor]:
    """`prompts` are [n, length]: token ids plus 1, then zeros.

    Returns the last layer [n, hidden] that predicts an action's first token, and the scores [n, actions].
    """
    stems = list(dict.fromkeys(action[:-1] for action in actions if len(action) > 1)) or [()]
    # Padding follows a stem's tokens, so it cannot change what they predict.
    padded = nn.utils.rnn.pad_sequence([prompts.new_tensor(stem) for stem in stems], batch_first=True)
    reader = _read_seq2seq if model.config.is_encoder_decoder else _read_causal
    state, logits = reader(model, prompts, padded)
    terms = [
        (index, stems.index(action[:-1]) if place else 0, place, token)
        for index, action in enumerate(actions)
        for place, token in enumerate(action)
    ]
    owners, rows, places, tokens = prompts.new_tensor(terms).view(-1, 4).T
    chosen = logits.log_softmax(-1)[:, rows, places, tokens]
    return state, chosen.new_zeros(len(prompts), len(actions)).index_add(1, owners, chosen)


def _read_seq2seq(model: Any, prompts: Tensor, stems: Tensor) -> tuple[Tensor, Tensor]:
    """`stems` are [k, length]. Returns the state, and logits [n, k, 1 + length, vocabulary]."""
    mask = (prompts > 0).long()
    encoded = model.get_encoder()(input_ids=(prompts - 1).clamp(min=0), attention_mask=mask)[0]
    rows = nn.functional.pad(stems, (1, 0), value=model.config.decoder_start_token_id)
    count, length = rows.shape
    if model.config.model_type in _RELATIVE_POSITIONS:
        # The stems can stand in one row, each blind to the others. Then the prompt is not repeated.
        visible = torch.block_diag(*[encoded.new_ones(length, length).tril()] * count)
        inputs = {
            "decoder_input_ids": rows.flatten().repeat(len(prompts), 1),
            "decoder_attention_mask": visible.log().repeat(len(prompts), 1, 1, 1),  # added to the attention
        }
    else:
        encoded, mask = encoded.repeat_interleave(count, 0), mask.repeat_interleave(count, 0)
        inputs = {"decoder_input_ids": rows.repeat(len(prompts), 1)}
    out = model(
        encoder_outputs=(encoded,), attention_mask=mask, **inputs, use_cache=False, output_hidden_states=True
    )
    shape = (len(prompts), count, length, -1)
    return out.decoder_hidden_states[-1].reshape(shape)[:, 0, 0], out.logits.reshape(shape)


def _read_causal(model: Any, prompts: Tensor, stems: Tensor) -> tuple[Tensor, Tensor]:
    """As `_read_seq2seq`. The stems go on from the prompt's cache of keys and values."""
    longest, lengths = prompts.shape[1], (prompts > 0).sum(1, keepdim=True)
    pads_first = (torch.arange(longest, device=prompts.device) + lengths) % longest
    prompts = prompts.gather(1, pads_first)
    mask = (prompts > 0).long()
    first = model(
        input_ids=(prompts - 1).clamp(min=0),
        attention_mask=mask,
        position_ids=(mask.cumsum(1) - 1).clamp(min=0),
        use_cache=True,
        output_hidden_states=True,
        logits_to_keep=1,
    )
    count, length = stems.shape
    logits = first.logits.repeat_interleave(count, 0)
    if length:
        first.cache.batch_repeat_interleave(count)
        later = model(
            input_ids=stems.repeat(len(prompts), 1),
            attention_mask=nn.functional.pad(mask, (0, length), value=1).repeat_interleave(count, 0),
            position_ids=(lengths + torch.arange(length, device=stems.device)).repeat_interleave(count, 0),
            cache=first.cache,
            use_cache=True,
        )
        logits = torch.cat([logits, later.logits], 1)
    return first.hidden_states[-1][:, -1], logits.unflatten(0, (-1, count))
