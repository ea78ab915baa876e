"""Saying and hearing whole words in one pass, where nothing happens between their symbols.

Tensors are in columns, as in parts.py. Symbols are [copies, length, rows].
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.columns import as_tensor
from learners.core.interaction import NO_SYMBOL
from learners.language.branching import Tree, can_branch
from learners.language.choices import Choices
from learners.language.parts import Listener, Sizes, Speaker
from learners.language.sequences import QUERY_GAIN
from learners.language.whole_words import SummingListener


def say(speaker: Speaker, sizes: Sizes, meanings: Tensor, given: Tensor | None, repeats: int) -> Choices:
    """So many words for each of the `meanings` [copies, 1, features, scenes]. Row r is of scene r % scenes.

    `given` is as in `Choices`.
    """
    if not speaker.hears_itself:
        return said_at_once(speaker(meanings, None, None)[0], given, repeats)
    by_step = [None] * sizes.length if given is None else given.split(1, dim=1)
    tables, chosen = list[Tensor](), list[np.ndarray]()
    if module := _branching(speaker):
        tree = Tree(module.core, meanings[0, 0].T, np.tile(np.arange(meanings.shape[3]), repeats))
        places, nodes = [], 0
        for own in by_step:
            if chosen:
                tree.grow(chosen[-1][0, 0])
            tables.append(module.logits(tree.hidden).T[None, None])
            chosen.append(Choices(tables[-1].detach(), own, tree.place[None, None]).chosen)
            places.append(nodes + tree.place)
            nodes += len(tree.hidden)
        return Choices(torch.cat(tables, 3), np.concatenate(chosen, 1), np.array([places]))
    meanings, state = meanings.tile(repeats), None
    for own in by_step:
        before = chosen[-1] if chosen else np.full((len(meanings), 1, meanings.shape[3]), NO_SYMBOL)
        logits, state = speaker(meanings, one_hot(as_tensor(before, meanings), sizes.vocabulary), state)
        tables.append(logits)
        chosen.append(Choices(logits.detach(), own).chosen)
    return Choices(torch.cat(tables, 1), np.concatenate(chosen, 1))


def said_at_once(logits: Tensor, given: Tensor | None, repeats: int) -> Choices:
    """From the `logits` [copies, length, vocabulary, scenes] of whole words. The rest is as in `say`."""
    return Choices(logits, np.tile(Choices(logits, None).chosen, repeats) if given is None else given)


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
    if not heard.is_floating_point() and isinstance(listener, SummingListener):
        return _once_each(listener.look_up, heard, vocabulary)
    if heard.is_floating_point() or not (module := _branching(listener)):
        return listener.at_end(after_blank(as_vectors(heard, vocabulary)), lengths, *candidates)
    symbols, ends = heard.numpy(force=True)[0], lengths.numpy(force=True)[0]
    tree = Tree(module.core, torch.zeros(1, 0, device=heard.device), np.zeros_like(ends))
    hidden, last, nodes = [tree.hidden], tree.place, 1
    for step, own in enumerate(symbols[: ends.max()]):
        tree.grow(own)
        hidden.append(tree.hidden)
        last, nodes = np.where(ends > step, nodes + tree.place, last), nodes + len(tree.hidden)
    return (QUERY_GAIN * module.query(torch.cat(hidden).index_select(0, as_tensor(last, heard)))).T[
        None, None
    ]


def _once_each(hear: Callable[[Tensor], Tensor], words: Tensor, vocabulary: int) -> Tensor:
    """`hear(words)`, [copies, 1, size, rows], with each copy hearing each of its distinct `words` once."""
    (copies, length, rows), base = words.shape, vocabulary + 1
    if copies * base**length >= 2**63:
        return hear(words)
    digits, owners = base ** np.arange(length), np.arange(copies)[:, None]
    numbers = digits @ (words.numpy(force=True) + 1) + owners * base**length
    distinct, places = np.unique(numbers, return_inverse=True)
    starts = places.min(1, keepdims=True)
    places -= starts
    # A copy with fewer words than the others is filled up with any, which no row reads.
    own = distinct.take(starts + np.arange(places.max() + 1), mode="clip")
    outputs = hear(as_tensor(own[:, None] // digits[:, None] % base - 1, words))
    return outputs.gather(3, as_tensor(places[:, None, None], words).expand(*outputs.shape[:3], rows))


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
