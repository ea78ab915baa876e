"""Saying and hearing whole words in one pass, where nothing happens between their symbols.

Tensors are in columns, as in parts.py. Symbols are [copies, length, rows].
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from learners.core.interaction import NO_SYMBOL
from learners.language.branching import Tree, can_branch
from learners.language.parts import Listener, Sizes, Speaker
from learners.language.sequences import QUERY_GAIN


class Choices(NamedTuple):
    """A choice in each of some steps. Each is [copies, steps, rows], but for the logits."""

    chosen: Tensor
    log_probs: Any  # None where nothing is learnt from them
    entropy: Any
    logits: Tensor | None = None  # [copies, steps, choices, rows], if they were asked for

    @classmethod
    def of(
        cls, logits: Tensor, given: Tensor | None, place: Tensor | None = None, with_logits: bool = False
    ) -> "Choices":
        """From `logits` [copies, steps, choices, columns]. Rows may share a column, their `place` [rows].

        `given` [copies, steps, rows] are uniform draws to sample by, or the choices themselves if they are
        whole numbers. Without it, the most probable are taken.
        """

        def by_row(columns: Tensor) -> Tensor:
            return columns if place is None else columns.gather(-1, place.expand(*columns.shape[:-1], -1))

        log_probs = logits.log_softmax(2)
        shares = log_probs.exp()
        if given is None:
            given = by_row(logits.max(2).indices)
        elif given.is_floating_point():
            bounds = by_row(shares.detach()[:, :, :-1].cumsum(2))
            given = (
                (given[:, :, None] - bounds).sign_().clamp_(min=0).sum(2).long()
            )  # faster than a comparison
        columns = torch.arange(given.shape[2], device=given.device) if place is None else place
        own = log_probs.flatten(2).gather(2, given * logits.shape[3] + columns)
        return cls(given, own, by_row(-(shares * log_probs).sum(2)), by_row(logits) if with_logits else None)

    @classmethod
    def joined(cls, steps: list["Choices"]) -> "Choices":
        return cls(*(torch.cat(each, 1) for each in zip(*steps, strict=True) if each[0] is not None))


def say(
    speaker: Speaker, sizes: Sizes, meanings: Tensor, given: Tensor | None, repeats: int, with_logits: bool
) -> Choices:
    """So many words for each of the `meanings` [copies, 1, features, scenes]. Row r is of scene r % scenes.

    `given` is as in `Choices.of`.
    """
    place = torch.arange(meanings.shape[3], device=meanings.device).tile(repeats)
    if not speaker.hears_itself:
        return Choices.of(speaker(meanings, None, None)[0], given, place, with_logits)
    by_step = [None] * sizes.length if given is None else given.split(1, dim=1)
    steps: list[Choices] = []
    if module := _branching(speaker):
        tree = Tree(module.core, meanings[0, 0].T, place)
        for own in by_step:
            if steps:
                tree.grow(steps[-1].chosen[0, 0])
            steps.append(Choices.of(module.logits(tree.hidden).T[None, None], own, tree.place, with_logits))
    else:
        meanings, state = meanings.tile(repeats), None
        for own in by_step:
            before = (
                steps[-1].chosen if steps else torch.full_like(place, NO_SYMBOL).expand(len(meanings), 1, -1)
            )
            logits, state = speaker(meanings, one_hot(before, sizes.vocabulary), state)
            steps.append(Choices.of(logits, own, None, with_logits))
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


def hear(listener: Listener, heard: Tensor, lengths: Tensor, vocabulary: int, *candidates: Tensor) -> Tensor:
    """The listener's output [copies, 1, size, rows] after words of these `lengths` [copies, rows].

    `heard` is as for `as_vectors`, with blanks after each word.
    """
    if heard.is_floating_point() or not (module := _branching(listener)):
        return listener.at_end(after_blank(as_vectors(heard, vocabulary)), lengths, *candidates)
    tree = Tree(module.core, torch.zeros(1, 0, device=heard.device), torch.zeros_like(lengths[0]))
    hidden, last, nodes = [tree.hidden], tree.place, 1
    for step, own in enumerate(heard[0, : int(lengths.max())]):
        tree.grow(own)
        hidden.append(tree.hidden)
        last, nodes = torch.where(lengths[0] > step, nodes + tree.place, last), nodes + len(tree.hidden)
    return (QUERY_GAIN * module.query(torch.cat(hidden).index_select(0, last))).T[None, None]


def one_hot(symbols: Tensor, vocabulary: int) -> Tensor:
    """[copies, steps, rows] -> [copies, steps, vocabulary, rows]. NO_SYMBOL is blank."""
    places = symbols[:, :, None]
    blank = torch.zeros(*symbols.shape[:2], vocabulary, symbols.shape[2], device=symbols.device)
    return blank.scatter_(2, places.clamp(min=0), (places != NO_SYMBOL).float())


def as_vectors(messages: Tensor, vocabulary: int) -> Tensor:
    """[copies, steps, vocabulary, rows], from that or from symbols, which are quicker to pass around."""
    return messages if messages.is_floating_point() else one_hot(messages, vocabulary)


def after_blank(heard: Tensor) -> Tensor:
    """A listener's words start with one blank step."""
    return nn.functional.pad(heard, (0, 0, 0, 0, 1, 0))


def _branching(part: Speaker | Listener) -> Any:
    """Its module, if that can be computed as a tree."""
    return part.module if can_branch(part) else None
