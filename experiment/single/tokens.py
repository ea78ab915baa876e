"""Texts as rows of token ids."""

from typing import Any

import numpy as np

from analysis.core.errors import InputError
from learners.core.words import VOCABULARY, word_ids


class Tokens:
    """A row has `longest` places: ids plus 1, then zeros. Without a `tokenizer`, words are hashed.

    `advice` says what to do about a text that is too long. With `chat`, a text is a user's turn in a chat.
    """

    def __init__(self, longest: int, advice: str, tokenizer: Any = None, chat: bool = False) -> None:
        self.longest, self._advice, self._tokenizer, self._chat = longest, advice, tokenizer, chat
        self.vocabulary = VOCABULARY if tokenizer is None else len(tokenizer)

    def ids(self, text: str, special: bool = False) -> list[int]:
        """With `special`, also the marks that the model expects around an input."""
        if self._tokenizer is None:
            return word_ids(text)
        if special and self._chat:  # the template has the marks, and opens the reply
            turn = [{"role": "user", "content": text}]
            return self.ids(
                self._tokenizer.apply_chat_template(
                    turn, tokenize=False, add_generation_prompt=True, enable_thinking=False
                )
            )
        return self._tokenizer.encode(text, add_special_tokens=special, verbose=False)

    def __call__(self, text: str) -> np.ndarray:
        if not isinstance(text, str):
            raise InputError(f"An observation must be text, not {text!r}. Check the translator.")
        # A space at the end belongs to the word that follows.
        ids, row = self.ids(text.rstrip(" "), special=True), np.zeros(self.longest, np.float32)
        if len(ids) > self.longest:
            raise InputError(
                f"A text has {len(ids)} tokens, where {self.longest} fit, and none is ever cut. "
                + self._advice
            )
        row[: len(ids)] = np.add(ids, 1)
        return row
