"""Asking the listener of a one-shot game what words mean, among any kinds and without playing."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from analysis.core.errors import InputError
from experiment.core.seeds import EVALUATION_SEED
from experiment.iterated.scenario import Word
from learners.batched.exchanges import word_lengths
from learners.core.channels import Channel, as_symbols, channel_generator, one_hot, transmit
from learners.language.at_once import hear
from learners.language.encoders import Encoder
from learners.language.parts import Listener
from scenarios.batched.game import END, BatchedGame
from scenarios.batched.scenes import seen_as
from scenarios.kinds import MAX_KINDS

_DECODED_AT_ONCE = 100  # words, each against all referents
_NUMBERS_AT_ONCE = 2**21  # of candidates, for a listener that encodes them


class Listening:
    """Messages are one-hot, [words, length, vocabulary]. `channels` are the user's."""

    def __init__(
        self,
        listener: Listener,
        encoder: Encoder | None,
        game: BatchedGame,
        vocabulary: int,
        channels: Sequence[Channel],
    ) -> None:
        self.listener, self._encoder, self._game = listener, encoder, game
        self._vocabulary, self._channels = vocabulary, channels
        self._device = next(listener.parameters(), torch.empty(0)).device

    def as_sent(self, words: Sequence[Word]) -> Tensor:
        """The message of each word. A short one is followed by the end symbol."""
        game = self._game
        for word in words:
            if len(word) != game.length and not game.variable_length:
                raise InputError(f"{word} has {len(word)} symbols, but a word here has {game.length}.")
        padded = [[*word, *[END] * (game.length - len(word))] for word in words]
        return self._until_end(one_hot(torch.tensor(padded, device=self._device), self._vocabulary))

    def arriving(self, messages: Tensor, *first: Channel) -> Tensor:
        """What arrives of `messages`, through the `first` channels and then the user's."""
        generator = channel_generator(EVALUATION_SEED, self._device)
        sent = self._until_end(transmit(first, messages, generator))
        return self._until_end(transmit(self._channels, sent, generator))

    def decode(self, words: Sequence[Word]) -> np.ndarray | None:
        """The kind, among all, that each word is taken for. None if it would have to encode too many."""
        heard, kinds = self.arriving(self.as_sent(words)), self._game.kinds
        if self.listener.sees_candidates and len(kinds) > MAX_KINDS:
            return None
        if self._game.referents is None and not self.listener.sees_candidates:
            # The best meaning has the best value of each attribute.
            parts = np.split(self.outputs(heard), np.cumsum(kinds.attributes)[:-1], axis=1)
            return np.ravel_multi_index([part.argmax(1) for part in parts], kinds.attributes)
        every = np.arange(len(kinds))
        return np.concatenate([self.logits(part, every).argmax(1) for part in heard.split(_DECODED_AT_ONCE)])

    def logits(self, heard: Tensor, among: Any) -> np.ndarray:
        """[words, kinds], for the kinds `among`."""
        kinds = self._game.kinds
        if self.listener.sees_candidates:
            features = torch.as_tensor(self._features_of(among), device=self._device)[None, ..., None]
            parts = heard.split(max(1, _NUMBERS_AT_ONCE // features.numel()))
            return np.concatenate(
                [self.outputs(part, features.expand(-1, -1, -1, len(part))) for part in parts]
            )
        queries = self.outputs(heard)
        if self._game.has_vectors and self._game.candidates:
            return queries @ self._features_of(among).T
        starts = np.cumsum([0, *kinds.attributes[:-1]])
        return reduce(np.add, (queries[:, columns] for columns in (kinds.values_of(among) + starts).T))

    @torch.no_grad()
    def outputs(self, heard: Tensor, *candidates: Tensor) -> np.ndarray:
        """[words, size]: the listener's query after each message, or its logits if it sees `candidates`."""
        columns = heard.permute(1, 2, 0)[None].contiguous()
        lengths = word_lengths(columns if self._game.variable_length else torch.ones_like(columns))
        return hear(self.listener, columns, lengths, self._vocabulary, *candidates)[0, 0].T.cpu().numpy()

    def _features_of(self, kinds: Any) -> np.ndarray:
        return self._game.kinds.features_of(kinds) if self._encoder is None else self._encoded[kinds]

    @cached_property
    @torch.no_grad()
    def _encoded(self) -> np.ndarray:
        """[kinds, features]: every image, as the listener sees it."""
        assert self._encoder is not None
        views = torch.as_tensor(seen_as(self._game, np.arange(len(self._game.kinds))), device=self._device)
        return self._encoder(views[None, ..., None])[0, ..., 0].cpu().numpy()

    def _until_end(self, messages: Tensor) -> Tensor:
        if not self._game.variable_length:
            return messages
        ends = as_symbols(messages) == END
        return messages * (ends.cumsum(1) <= ends)[..., None]
