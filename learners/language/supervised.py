"""A speaker, and perhaps a listener, that learn from a table of meanings and words, and never play."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from learners.core.imitation import study
from learners.core.interaction import NO_SYMBOL
from learners.core.policy import Network
from learners.language import at_once
from learners.language.parts import Listener, Sizes, Speaker, take_losses

Word = tuple[int, ...]
END = 0  # the symbol that ends a word, where words vary in length


class Pupil(Network):
    """Meanings are features [rows, features]. For a listener, they are one-hot in each attribute."""

    def __init__(
        self,
        sizes: Sizes,
        has_end: bool,
        speaker: Speaker,
        listener: Listener | None = None,
        attributes: Sequence[int] = (),
    ) -> None:
        super().__init__()
        self.sizes, self.has_end, self.attributes = sizes, has_end, list(attributes)
        self.speaker, self.listener = speaker, listener

    def learn(
        self,
        meanings: np.ndarray,
        words: Sequence[Word],
        steps: int,
        rate: float,
        before_step: Callable[[], object] = lambda: None,
    ) -> None:
        """Take so many gradient `steps`, each on the whole table."""
        features, symbols = _columns(meanings), self._as_symbols(words)
        said = at_once.one_hot(symbols, self.sizes.vocabulary)
        previous = at_once.after_blank(said[:, :-1]) if self.speaker.hears_itself else None

        def lesson(_: list[bool]) -> Tensor:
            before_step()
            loss = -(said * self.speaker(features, previous, None)[0].log_softmax(2)).sum()
            if self.listener:
                loss = loss - (features * self._value_log_probs(symbols)).sum()
            return loss / len(words) + sum(take_losses(self).values())

        study(self, [lesson], [steps], rate)  # type: ignore[arg-type]

    @torch.no_grad()
    def speak(self, meanings: np.ndarray) -> list[Word]:
        """The greedy word for each meaning."""
        was_training = self.training
        said = at_once.say(self.eval().speaker, self.sizes, _columns(meanings), None, 1).chosen[0].T.tolist()
        self.train(was_training)
        return [tuple(word[: word.index(END)] if self.has_end and END in word else word) for word in said]

    @torch.no_grad()
    def listen(self, words: Sequence[Word], candidates: np.ndarray) -> np.ndarray:
        """[words, candidates]: the log-probability that each word means each candidate."""
        return self._value_log_probs(self._as_symbols(words))[0, 0].T.numpy() @ candidates.T

    def _value_log_probs(self, symbols: Tensor) -> Tensor:
        """[1, 1, features, rows]: of each attribute's values."""
        assert self.listener is not None
        queries = at_once.hear(self.listener, symbols, (symbols != NO_SYMBOL).sum(1), self.sizes.vocabulary)
        return torch.cat([each.log_softmax(2) for each in queries.split(self.attributes, 2)], 2)

    def _as_symbols(self, words: Sequence[Word]) -> Tensor:
        """[1, length, rows]. A short word is followed by the end symbol, and then by -1."""
        length = self.sizes.length
        return torch.tensor([[*word, END, *[NO_SYMBOL] * length][:length] for word in words]).T[None]


def _columns(meanings: np.ndarray) -> Tensor:
    return torch.as_tensor(meanings, dtype=torch.float32).T[None, None].contiguous()
