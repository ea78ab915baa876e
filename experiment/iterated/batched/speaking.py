"""Asking a speaker that hears nothing first what it says, without playing."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from analysis.core.errors import InputError
from experiment.core.seeds import EVALUATION_SEED
from experiment.iterated.scenario import ONE_SYMBOL
from learners.core.interaction import NO_SYMBOL
from learners.language.choices import Choices
from scenarios.batched.game import END, BatchedGame
from scenarios.batched.pools import Pool
from scenarios.batched.scenes import Scenes, sights_of
from scenarios.batched.script import Script


class Speaking:
    """The first speaker of a `pair`. Its `sights` are [rows, features]: all that it sees of each meaning."""

    def __init__(self, pair: Any, game: BatchedGame, script: Script) -> None:
        self._pair, self._game, self._script = pair, game, script

    def sights_of(self, kinds: np.ndarray) -> np.ndarray:
        """Each of the `kinds` alone or, if the speaker sees distractors, among the same ones."""
        game, distractors = self._game, None
        if game.show_distractors:
            line_up = Scenes(game, EVALUATION_SEED, 1, Pool(len(game.kinds)), hard=False).candidates[0]
            distractors = line_up[(line_up == kinds[:, None]).argsort(1, kind="stable")[:, :-1]]
        return np.hstack(sights_of(game, kinds[:, None].repeat(game.targets, 1), distractors))

    def sights_of_vectors(self, vectors: np.ndarray) -> np.ndarray:
        if self._game.referents is None or self._game.has_context or not self._script.speaks_at_once:
            raise InputError("This speaker sees more than one vector. Give it referents, by row or by name.")
        return self._game.referents.features_of_vectors(vectors)

    @torch.no_grad()
    def message(self, sights: np.ndarray) -> Choices:
        """The greedy one."""
        features = torch.as_tensor(sights.T[None, None], device=next(self._pair.parameters()).device)
        return self._pair.say(self._script.moves[self._script.word[0]], features.contiguous(), None)

    def words(self, sights: np.ndarray) -> Tensor:
        """[rows, length], with -1 after each word."""
        said = torch.from_numpy(self.message(sights).chosen[0].T)
        return said.where(((said == END) & self._game.variable_length).cumsum(1) == 0, NO_SYMBOL)

    def word_probabilities(self, sights: np.ndarray) -> np.ndarray:
        if self._game.length > 1 or not self._script.speaks_at_once:
            raise InputError(f"{ONE_SYMBOL} Train with --message-length 1, or sample its messages.")
        return first_symbol_probabilities(self.message(sights))


def first_symbol_probabilities(message: Choices) -> np.ndarray:
    """[rows, vocabulary]"""
    return message.logits[0, 0].T.cpu().double().softmax(1).numpy()
