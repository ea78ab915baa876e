"""What a policy asks of a speaker and a listener, and how a plain `nn.Module` becomes one.

A policy holds its tensors in columns, [copies, steps, size, rows], and a user's module in rows,
[steps, rows, size]. docs/extending.md describes the latter.
"""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from learners.core.columns import to_columns, to_rows


@dataclass(frozen=True)
class Sizes:
    features: int  # of a meaning, one-hot in each attribute
    vocabulary: int
    length: int  # of the longest word


class Speaker(nn.Module):
    stackable = False
    hears_itself = False  # whether a symbol depends on those said before it

    def forward(self, meanings: Tensor, previous: Any, state: Any) -> tuple[Tensor, Any]:
        """Symbol logits [copies, steps, vocabulary, rows] for `meanings` [copies, 1, features, rows].

        `previous` holds the symbol before each step, and is blank before the first. One that does not hear
        itself gets None, and answers with its whole word. `state` is None at the start of a word.
        """
        raise NotImplementedError


class Listener(nn.Module):
    stackable = False

    def forward(self, heard: Tensor, state: Any) -> tuple[Tensor, Any]:
        """`heard` [copies, steps, vocabulary, rows] -> a query after each [copies, steps, features, rows]

        A candidate's logit is the query's product with its features. A word starts with one blank step.
        """
        raise NotImplementedError

    def at_end(self, heard: Tensor, lengths: Tensor) -> Tensor:
        """The query [copies, 1, features, rows] after words of these `lengths` [copies, rows].

        `heard` holds them whole, with blanks after them.
        """
        queries = self(heard, None)[0]
        return queries.gather(1, lengths[:, None, None].expand(-1, 1, queries.shape[2], -1))


class ModuleSpeaker(Speaker):
    hears_itself = True

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, meanings: Tensor, previous: Tensor, state: Any) -> tuple[Tensor, Any]:
        logits, state = self.module(to_rows(meanings)[0].contiguous(), to_rows(previous).contiguous(), state)
        return to_columns(logits, 1), state


class ModuleListener(Listener):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, heard: Tensor, state: Any) -> tuple[Tensor, Any]:
        queries, state = self.module(to_rows(heard).contiguous(), state)
        return to_columns(queries, 1), state


@torch.no_grad()
def fault_of(module: nn.Module, sizes: Sizes, speaks: bool) -> str | None:
    """What is wrong with a user's speaker or listener, if anything."""
    rows, steps, random = 3, sizes.length + (not speaks), torch.Generator().manual_seed(0)
    symbols = torch.rand(steps, rows, sizes.vocabulary, generator=random)
    meanings = [torch.rand(rows, sizes.features, generator=random)] if speaks else []
    wanted = (steps, rows, sizes.vocabulary if speaks else sizes.features)
    try:
        inspect.signature(module.forward).bind(*meanings, symbols, None)
    except TypeError:
        return f"needs a forward({'meanings, previous' if speaks else 'heard'}, state)"
    whole = module(*meanings, symbols, None)
    if not (isinstance(whole, tuple) and len(whole) == 2 and isinstance(whole[0], Tensor)):
        return "must return a tensor and its state, which may be None"
    if whole[0].shape != wanted:
        size = "vocabulary" if speaks else "features"
        return (
            f"returns the shape {tuple(whole[0].shape)}, and must return [steps, rows, {size}], here {wanted}"
        )
    fewer = module(*(each[1:] for each in meanings), symbols[:, 1:], None)[0]
    state, by_step = None, []
    for step in symbols.split(1):
        output, state = module(*meanings, step, state)
        by_step.append(output)
    if torch.cat(by_step).shape != wanted or not torch.allclose(torch.cat(by_step), whole[0], atol=1e-3):
        return (
            "gives one result step by step, as in play, and another for all steps at once, as in training. "
            "Carry in its state all that it needs of earlier steps, read no later ones, and use no dropout"
        )
    if not torch.allclose(fewer, whole[0][:, 1:], atol=1e-3):
        return "gives a row a result that depends on the other rows. Use LayerNorm in place of BatchNorm"
    return None
