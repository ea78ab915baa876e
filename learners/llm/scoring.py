"""The score of each action's words after a prompt.

An action's *stem* is all of it but the last token. Actions that share a stem share its computation. Where a
model allows it, all stems share the prompt's too.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

Actions = Sequence[tuple[int, ...]]  # the token ids of each

# Unequal in length, so that padding and positions both matter.
_TRIAL_PROMPTS, _TRIAL_ACTIONS = [[5, 6, 7, 8, 9, 10], [9, 7, 0, 0, 0, 0]], [(4, 5, 6), (7, 8), (9,)]


@dataclass(frozen=True)
class Scorer:
    """How to read one seq2seq or causal model of transformers."""

    opening: tuple[int, ...] = ()  # what a seq2seq model's decoder reads before an action
    raw_logits: bool = False  # sum these, in place of log-probabilities
    shares_prompt: bool = False
    width: int = 0  # of the model's last layer

    @torch.no_grad()
    def fitted(self, model: Any) -> Self:
        """It shares the prompt if, on this model, that gives what a plain pass gives."""
        trial = model, torch.tensor(_TRIAL_PROMPTS, device=model.device), _TRIAL_ACTIONS
        wanted = self.read(*trial)
        others = self.read(*trial[:2], [action[::-1] for action in _TRIAL_ACTIONS])[0]
        if (others - wanted[0]).abs().max() > 1e-5 * others.abs().max():
            raise ValueError("a token sees those that follow it, so this is no seq2seq or causal model")
        plain = replace(self, width=wanted[0].shape[1])
        sharing = replace(plain, shares_prompt=True)
        with suppress(Exception):  # each family has its own way to refuse a mask, or a copy of its cache
            torch.testing.assert_close(sharing.read(*trial), wanted, atol=2e-4, rtol=1e-4)
            return sharing
        return plain

    def read(self, model: Any, prompts: Tensor, actions: Actions = ()) -> tuple[Tensor, Tensor]:
        """`prompts` are [n, length]: token ids plus 1, then zeros.

        Returns the last layer [n, width] that predicts an action's first token, and the scores [n, actions].
        """
        stems = list(dict.fromkeys(action[:-1] for action in actions if len(action) > 1)) or [()]
        # Padding follows a stem's tokens, so it cannot change what they predict.
        padded = nn.utils.rnn.pad_sequence([prompts.new_tensor(stem) for stem in stems], batch_first=True)
        if model.config.is_encoder_decoder:
            state, logits = _read_seq2seq(model, prompts, padded, self.opening, self.shares_prompt)
        else:
            state, logits = (_read_from_cache if self.shares_prompt else _read_whole)(model, prompts, padded)
        terms = [
            (index, stems.index(action[:-1]) if place else 0, place, token)
            for index, action in enumerate(actions)
            for place, token in enumerate(action)
        ]
        owners, rows, places, tokens = prompts.new_tensor(terms).view(-1, 4).T
        chosen = (logits if self.raw_logits else logits.log_softmax(-1))[:, rows, places, tokens]
        return state, chosen.new_zeros(len(prompts), len(actions)).index_add(1, owners, chosen)


def decoder_opening(model: Any, target: Sequence[int] = (0,), marks: int = 0) -> tuple[int, ...]:
    """The decoder's start, then the `marks` that come before the words in a whole `target`, such as <s>."""
    if not model.config.is_encoder_decoder:
        return ()
    if hasattr(model, "prepare_decoder_input_ids_from_labels"):
        start = int(model.prepare_decoder_input_ids_from_labels(labels=torch.tensor([target]))[0, 0])
    else:
        start = model.config.decoder_start_token_id
    return (start, *target[:marks])


def _read_seq2seq(
    model: Any, prompts: Tensor, stems: Tensor, opening: tuple[int, ...], in_one_row: bool
) -> tuple[Tensor, Tensor]:
    """`stems` are [k, length]. Returns the state, and logits [n, k, 1 + length, vocabulary]."""
    mask = (prompts > 0).long()
    encoding = model.get_encoder()(input_ids=(prompts - 1).clamp(min=0), attention_mask=mask)
    encoded = encoding.last_hidden_state
    rows = torch.cat([stems.new_tensor(opening).expand(len(stems), -1), stems], 1)
    count, length = rows.shape
    if in_one_row:
        # With relative positions, the stems can stand in one row, each blind to the others.
        visible = torch.block_diag(*[encoded.new_ones(length, length).tril()] * count)
        inputs = {
            "decoder_input_ids": rows.flatten().repeat(len(prompts), 1),
            "decoder_attention_mask": visible.log().repeat(len(prompts), 1, 1, 1),  # added to the attention
        }
    else:
        encoded, mask = encoded.repeat_interleave(count, 0), mask.repeat_interleave(count, 0)
        rows = rows.repeat(len(prompts), 1)
        inputs = {"decoder_input_ids": rows, "decoder_attention_mask": torch.ones_like(rows)}
    out = model(
        encoder_outputs=type(encoding)(last_hidden_state=encoded),
        attention_mask=mask,
        **inputs,
        use_cache=False,
        output_hidden_states=True,
    )
    shape, first = (len(prompts), count, length, -1), len(opening) - 1
    return out.decoder_hidden_states[-1].reshape(shape)[:, 0, first], out.logits.reshape(shape)[:, :, first:]


def _read_whole(model: Any, prompts: Tensor, stems: Tensor) -> tuple[Tensor, Tensor]:
    """As `_read_seq2seq`, for a causal model. Each stem follows its own copy of the prompt."""
    count, length = stems.shape
    rows = nn.functional.pad(prompts, (0, length)).repeat_interleave(count, 0)
    # Counted from the end: the prompt's last token, then the stem.
    places = (rows > 0).sum(1, keepdim=True) + torch.arange(-1, length, device=rows.device) - rows.shape[1]
    each = torch.arange(len(rows), device=rows.device)[:, None]
    rows[each, places[:, 1:]] = stems.repeat(len(prompts), 1) + 1
    out = model(
        input_ids=(rows - 1).clamp(min=0),
        attention_mask=(rows > 0).long(),
        use_cache=False,
        output_hidden_states=True,
        logits_to_keep=-int(places.min()),
    )
    return out.hidden_states[-1][each, places][::count, 0], out.logits[each, places].unflatten(0, (-1, count))


def _read_from_cache(model: Any, prompts: Tensor, stems: Tensor) -> tuple[Tensor, Tensor]:
    """As `_read_whole`, but the stems go on from the prompt's cache of keys and values."""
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
