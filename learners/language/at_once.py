"""Saying and hearing whole words in one pass, where nothing happens between their symbols.

Tensors are in columns, as in parts.py. Symbols are [copies, length, rows].
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from learners.language.parts import Listener, Sizes, Speaker

NO_SYMBOL = -1


@dataclass
class Choices:
    """Each is [copies, steps, rows]."""

    chosen: Tensor
    log_probs: Tensor
    entropy: Tensor

    @classmethod
    def of(cls, logits: Tensor, given: Tensor | None, to_rows: Callable[[Tensor], Tensor]) -> "Choices":
        """From `logits` [copies, steps, choices, columns]. `to_rows` gives each row its column.

        `given` [copies, steps, rows] are uniform draws to sample by, or the choices themselves if they are
        whole numbers. Without it, the most probable are taken.
        """
        log_probs = logits.log_softmax(2)
        shares = log_probs.exp()
        if given is None:
            given = to_rows(logits.max(2).indices)
        elif given.is_floating_point():
            given = (to_rows(shares.detach()[:, :, :-1].cumsum(2)) <= given[:, :, None]).sum(2)
        own = to_rows(log_probs).gather(2, given[:, :, None])[:, :, 0]
        return cls(given, own, to_rows(-(shares * log_probs).sum(2)))

    @classmethod
    def joined(cls, steps: list["Choices"]) -> "Choices":
        return cls(*(torch.cat(each, 1) for each in zip(*(vars(s).values() for s in steps), strict=True)))


def say(speaker: Speaker, sizes: Sizes, meanings: Tensor, given: Tensor | None, repeats: int = 1) -> Choices:
    """So many words for each of the `meanings` [copies, 1, features, scenes]. Row r is of scene r % scenes.

    `given` is as in `Choices.of`.
    """
    if not speaker.hears_itself:
        return Choices.of(speaker(meanings, None, None)[0], given, lambda columns: columns.tile(repeats))
    if not speaker.shares_beginnings:
        meanings, repeats = meanings.tile(repeats), 1
    place = torch.arange(meanings.shape[3], device=meanings.device).tile(repeats)
    previous, state = meanings.new_zeros(1, 1, sizes.vocabulary, meanings.shape[3]), None
    steps: list[Choices] = []
    for step in range(sizes.length):
        if steps:
            symbols = steps[-1].chosen
            if repeats > 1:
                parents, symbols, place = _branch(place, symbols, sizes.vocabulary)
                meanings, state = _columns(meanings, parents), speaker.select(state, parents)
            previous = one_hot(symbols, sizes.vocabulary)
        logits, state = speaker(meanings, previous, state)
        own = None if given is None else given[:, step : step + 1]
        steps.append(Choices.of(logits, own, lambda columns, place=place: _columns(columns, place)))  # type: ignore[misc]
    return Choices.joined(steps)


def say_softly(
    speaker: Speaker, meanings: Tensor, noise: Tensor, temperature: Tensor | float, straight_through: bool
) -> tuple[Tensor, Tensor]:
    """Gumbel-softmax symbols and their logits. Like `noise`, they are [copies, length, vocabulary, rows]."""

    def relaxed(logits: Tensor, noise: Tensor) -> Tensor:
        soft = ((logits + noise) / temperature).softmax(2)
        if not straight_through:
            return soft
        return one_hot(soft.max(2).indices, soft.shape[2]) + (soft - soft.detach())

    if not speaker.hears_itself:
        logits = speaker(meanings, None, None)[0]
        return relaxed(logits, noise), logits
    symbols, by_step, state = [torch.zeros_like(noise[:, :1])], [], None
    for own in noise.split(1, dim=1):
        logits, state = speaker(meanings, symbols[-1], state)
        symbols.append(relaxed(logits, own))
        by_step.append(logits)
    return torch.cat(symbols[1:], 1), torch.cat(by_step, 1)


def hear(listener: Listener, symbols: Tensor, vocabulary: int) -> Tensor:
    """The query [copies, 1, features, rows] at the end of each word. NO_SYMBOL fills up a short one."""
    lengths = (symbols != NO_SYMBOL).sum(1)
    if not listener.shares_beginnings:
        return listener.at_end(after_blank(one_hot(symbols, vocabulary)), lengths)
    query, state = listener(torch.zeros(1, 1, vocabulary, 1, device=symbols.device), None)
    place = torch.zeros_like(lengths[0])
    queries, last, columns = [query], place, 1
    for step in range(int(lengths.max())):
        parents, heard, place = _branch(place, symbols[:, step : step + 1].clamp(min=0), vocabulary)
        query, state = listener(one_hot(heard, vocabulary), listener.select(state, parents))
        queries.append(query)
        last, columns = torch.where(lengths[0] > step, columns + place, last), columns + len(parents)
    return _columns(torch.cat(queries, 3), last)


def one_hot(symbols: Tensor, vocabulary: int) -> Tensor:
    """[copies, steps, rows] -> [copies, steps, vocabulary, rows]. NO_SYMBOL is blank."""
    places = symbols[:, :, None]
    blank = torch.zeros(*symbols.shape[:2], vocabulary, symbols.shape[2], device=symbols.device)
    return blank.scatter_(2, places.clamp(min=0), (places != NO_SYMBOL).float())


def after_blank(heard: Tensor) -> Tensor:
    """A listener's words start with one blank step."""
    return nn.functional.pad(heard, (0, 0, 0, 0, 1, 0))


def _branch(place: Tensor, symbols: Tensor, vocabulary: int) -> tuple[Tensor, Tensor, Tensor]:
    """Words that have begun alike are in one state, which is computed once, in the column `place` [rows].

    After one more step of `symbols`, returns each new column's parent and symbol, and the rows' new places.
    """
    beginnings, place = (place * vocabulary + symbols[0, 0]).unique(return_inverse=True)
    return beginnings // vocabulary, (beginnings % vocabulary)[None, None], place


def _columns(tensor: Tensor, columns: Tensor) -> Tensor:
    return tensor.gather(-1, columns.expand(*tensor.shape[:-1], -1))
