"""What a policy asks of a speaker and a listener, and how a plain `nn.Module` becomes one.

A policy holds its tensors in columns, [copies, steps, size, rows], and a user's module in rows,
[steps, rows, size]. docs/extending.md describes the latter.
"""

import inspect
from dataclasses import dataclass
from typing import Any, Self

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
    sees_candidates = False  # whether it scores them itself, in place of giving a query

    def forward(self, heard: Tensor, state: Any, *candidates: Tensor) -> tuple[Tensor, Any]:
        """`heard` [copies, steps, vocabulary, rows] -> a query after each [copies, steps, features, rows]

        A candidate's logit is the query's product with its features. A word starts with one blank step.
        One that sees `candidates` [copies, n, features, rows] gives their logits [copies, steps, n, rows].
        """
        raise NotImplementedError

    def at_end(self, heard: Tensor, lengths: Tensor, *candidates: Tensor) -> Tensor:
        """Its output [copies, 1, size, rows] after words of these `lengths` [copies, rows].

        `heard` holds the words whole, with blanks after them.
        """
        outputs = self(heard, None, *candidates)[0]
        return outputs.gather(1, lengths[:, None, None].expand(-1, 1, outputs.shape[2], -1))


class UsersPart(nn.Module):
    """Holds a user's module, and the losses that it has returned since they were last taken."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module, self.losses = module, list[Tensor]()

    def call(self, *inputs: Any) -> tuple[Tensor, Any]:
        outputs, state, *loss = self.module(*inputs)
        if self.training and torch.is_grad_enabled():
            self.losses += [each for each in loss if each is not None]
        return to_columns(outputs, 1), state

    def train(self, mode: bool = True) -> Self:
        """A result that the module keeps in an attribute loses its gradient, or it could not be copied."""
        for own in map(vars, self.module.modules()):
            own |= {key: each.detach() for key, each in own.items() if getattr(each, "grad_fn", None)}
        return super().train(mode)


class ModuleSpeaker(UsersPart, Speaker):
    hears_itself = True

    def forward(self, meanings: Tensor, previous: Tensor, state: Any) -> tuple[Tensor, Any]:
        return self.call(to_rows(meanings)[0].contiguous(), to_rows(previous).contiguous(), state)


class ModuleListener(UsersPart, Listener):
    def __init__(self, module: nn.Module) -> None:
        super().__init__(module)
        self.sees_candidates = _names_candidates(module)

    def forward(self, heard: Tensor, state: Any, *candidates: Tensor) -> tuple[Tensor, Any]:
        by_row = (each[0].permute(2, 0, 1).contiguous() for each in candidates)
        return self.call(to_rows(heard).contiguous(), state, *by_row)


def users_parts(network: nn.Module) -> dict[str, UsersPart]:
    """The speakers and listeners of a `network` that a user wrote, by name."""
    return {name: part for name, part in network.named_children() if isinstance(part, UsersPart)}


def take_losses(network: nn.Module) -> dict[str, Tensor]:
    """The mean loss that each user's part of the `network` has returned since the last call."""
    found = {}
    for name, part in users_parts(network).items():
        if part.losses:
            found[f"{name}_loss"], part.losses = torch.stack(part.losses).mean(), []
    return found


def fault_of(module: nn.Module, sizes: Sizes, speaks: bool) -> str | None:
    """What is wrong with a user's speaker or listener, if anything."""
    rows, steps, random = 3, sizes.length + (not speaks), torch.Generator().manual_seed(0)
    symbols = torch.rand(steps, rows, sizes.vocabulary, generator=random)
    meanings = [torch.rand(rows, sizes.features, generator=random)] if speaks else []
    axis, size = ("vocabulary", sizes.vocabulary) if speaks else ("features", sizes.features)
    candidates = []
    if not speaks and _names_candidates(module):
        axis, size = "candidates", sizes.features + 2
        candidates = [torch.rand(rows, size, sizes.features, generator=random)]
    try:
        inspect.signature(module.forward).bind(*meanings, symbols, None, *candidates)
    except TypeError:
        wanted = "meanings, previous, state" if speaks else "heard, state" + ", candidates" * len(candidates)
        return f"needs a forward({wanted})"

    def call(symbols: Tensor, state: Any = None, rows: slice = slice(None)) -> Any:
        return module(
            *(each[rows] for each in meanings), symbols[:, rows], state, *(c[rows] for c in candidates)
        )

    module.train()
    with torch.enable_grad():
        if fault := _fault_of_result(result := call(symbols), (steps, rows, size), axis):
            return fault
    if not result[0].requires_grad and any(weight.requires_grad for weight in module.parameters()):
        return "returns no gradient, so it would never learn. To fix its weights, call requires_grad_(False)"
    module.eval()
    with torch.no_grad():
        whole, fewer, state, by_step = call(symbols)[0], call(symbols, rows=slice(1, None))[0], None, []
        if not torch.equal(call(symbols)[0], whole):
            return "is random in scoring too. Add its noise only if self.training is true, as nn.Dropout does"
        for step in symbols.split(1):
            output, state, *_ = call(step, state)
            by_step.append(output)
    if torch.cat(by_step).shape != whole.shape or not torch.allclose(torch.cat(by_step), whole, atol=1e-3):
        return (
            "gives one result step by step, as in play, and another for all steps at once, as in training. "
            "Carry in its state all that it needs of earlier steps, and read no later ones"
        )
    has_batch_norm = any("BatchNorm" in type(each).__name__ for each in module.modules())
    if has_batch_norm or not torch.allclose(fewer, whole[:, 1:], atol=1e-3):
        return "gives a row a result that depends on the other rows. Use LayerNorm in place of BatchNorm"
    return None


def _fault_of_result(result: Any, shape: tuple[int, ...], last_axis: str) -> str | None:
    if not (isinstance(result, tuple) and len(result) in (2, 3) and isinstance(result[0], Tensor)):
        return "must return a tensor and its state, which may be None, and then perhaps a loss"
    output, _, *losses = result
    if output.shape != shape:
        wanted = f"[steps, rows, {last_axis}], here {shape}"
        return f"returns the shape {tuple(output.shape)}, and must return {wanted}"
    if not output.isfinite().all():
        return "returns NaN or infinity, and must return finite numbers"
    for loss in (each for each in losses if each is not None):
        if not (isinstance(loss, Tensor) and loss.ndim == 0 and loss.requires_grad and loss.isfinite()):
            return "returns a third value, which must be its own loss: a finite scalar tensor with a gradient"
    return None


def _names_candidates(module: nn.Module) -> bool:
    return "candidates" in inspect.signature(module.forward).parameters
