"""The one record of play. Losses and rewards read it in training, and scores and transcripts afterwards."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

NO_SYMBOL = -1


class Interaction:
    """A batch of episodes: who said what to whom, what arrived, and what came of it.

    Every tensor has the episodes first. Where several agents of an episode speak about meanings of their own,
    each has a row. `interaction[rows]` keeps only some.
    """

    meanings: Tensor  # [episodes, attributes]: the value numbers of what the speaker had to convey
    kinds: Tensor  # [episodes]: the numbers of those meanings
    sent: Tensor  # [episodes, length]: the speaker's symbols, and 0 where it no longer spoke
    spoken: Tensor  # [episodes, length]: true up to the end of the message, an end symbol included
    heard: Tensor  # [episodes, length]: the symbols that arrived, and -1 where none did
    reward: Tensor  # [episodes]: the speaker's, summed over the episode
    success: Tensor  # [episodes]: 1 or 0, and NaN where the game does not say

    # In training:
    logits: Tensor  # [episodes, length, vocabulary]: the speaker's, with gradients in a loss
    entropy: Tensor  # [episodes, length]: of each symbol, in nats, with gradients in a loss
    length: Tensor  # [episodes]: of the word, without an end symbol
    teacher_logits: Tensor | None  # the speaker's predecessor's, for the same meanings and earlier symbols
    answer_logits: Tensor | None  # [episodes, parts of the answer, choices]: the listener's, if it answers
    answers: Tensor | None  # [episodes, parts of the answer]: what the listener chose
    right_answers: Tensor | None  # [episodes, parts of the answer]: the right ones, if the game says
    generation: int
    progress: float  # the share of the generation's updates that are done
    turns: Sequence["Interaction"]  # each message of the episode by itself, with the same fields

    # In scoring:
    episode: Tensor  # [episodes]: its number
    speaker: Tensor  # [episodes]: a seat
    listener: Tensor
    last_reward: Tensor
    context: Tensor  # [episodes, columns]: in a dialogue's turn, the categories that its speaker has seen
    reaction: Tensor  # [episodes, any]: equal where the listener of a dialogue's turn then did the same
    columns: dict[str, Tensor]  # what a family of games adds to the transcript
    scores: dict[str, float | None]  # and to the scores
    end_symbol: int | None  # which ends a word, and is no part of it

    def __init__(self, **fields: Any) -> None:
        """A field may be a NumPy array, or a function that computes it when it is first read."""
        self._fields: dict[str, Any] = {"columns": {}, "scores": {}, "end_symbol": None} | fields
        # A field is kept once it is read, so its gradient must not depend on who reads it first.
        self._has_gradients = torch.is_grad_enabled()

    def __getattr__(self, name: str) -> Any:
        fields = vars(self).get("_fields", {})
        if name not in fields:
            if name == "turns":
                return [self]
            raise AttributeError(f"An interaction has no {name!r} here. It has: {', '.join(fields)}.")
        with torch.set_grad_enabled(self._has_gradients):
            value = fields[name]() if callable(fields[name]) else fields[name]
        setattr(self, name, value := _as_tensors(value))
        return value

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, rows: Any) -> "Interaction":
        return Interaction(**{name: partial(self._select, name, rows) for name in self._fields})

    def replace(self, **fields: Any) -> "Interaction":
        """A copy with other values for some fields."""
        return Interaction(**{name: partial(getattr, self, name) for name in self._fields} | fields)

    def once_per_episode(self) -> "Interaction":
        """In scoring, the first row of each episode."""
        return self[np.unique(self.episode.numpy(), return_index=True)[1]]

    def split(self, sizes: list[int]) -> list["Interaction"]:
        """Stretches of so many episodes each. Their gradients join sooner than those of as many slices."""

        @cache
        def pieces(name: str) -> Sequence[Any]:
            value = getattr(self, name)
            if name == "turns":
                return list(zip(*(turn.split(sizes) for turn in value), strict=True))
            if not isinstance(value, Tensor):
                return [value] * len(sizes)
            # A plain copy, which a user may overwrite or `view`.
            return value.clone(memory_format=torch.contiguous_format).split(sizes)

        def piece(name: str, place: int) -> Any:
            return pieces(name)[place]

        places = range(len(sizes))
        return [Interaction(**{name: partial(piece, name, n) for name in self._fields}) for n in places]

    @property
    def words(self) -> Tensor:
        """[episodes, length]: the symbols that were sent, without an end symbol, and -1 after them."""
        in_word = self.spoken if self.end_symbol is None else self.spoken & (self.sent != self.end_symbol)
        return self.sent.where(in_word, NO_SYMBOL)

    @classmethod
    def joined(cls, parts: Sequence["Interaction"]) -> "Interaction":
        """The episodes of all the `parts`, which have the same fields and equally long messages."""

        def join(values: list[Any]) -> Any:
            if isinstance(values[0], dict):
                return {name: join([each[name] for each in values]) for name in values[0]}
            if isinstance(values[0], list):  # of turns
                return list(map(cls.joined, zip(*values, strict=True)))
            return torch.cat(values) if isinstance(values[0], Tensor) else values[0]

        return cls(**{name: join([getattr(part, name) for part in parts]) for name in parts[0]._fields})

    def _select(self, name: str, rows: Any) -> Any:
        value = getattr(self, name)
        if name == "turns":
            return [turn[rows] for turn in value]
        if name == "columns":
            return {title: column[rows] for title, column in value.items()}
        return value[rows] if isinstance(value, Tensor) else value


def _as_tensors(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_tensors(each) for name, each in value.items()}
    return torch.as_tensor(value) if isinstance(value, np.ndarray) else value
