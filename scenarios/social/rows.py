"""A social world's observation as one flat row of numbers."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from scenarios.social.language import PEER_WORDS

_LONGEST = 80  # words of the history that are read: the latest
_IDS = {word: number for number, word in enumerate(PEER_WORDS, start=1)}  # 0 is silence, and padding
WORD_IDS = 1 + len(PEER_WORDS)


class SocialRows:
    """The image, then as `mission` the peer's words. `dialogue` is history, current or none."""

    def __init__(self, image: tuple[int, ...], dialogue: str) -> None:
        self._key = "utterance_history" if dialogue == "history" else "utterance"
        self._words = {"history": _LONGEST, "current": 1, "none": 0}[dialogue]
        self.layout = {"image": image} | ({"mission": (self._words,)} if self._words else {})

    def __call__(self, observation: Mapping[str, Any]) -> np.ndarray:
        image = observation["image"].ravel()
        row = np.zeros(len(image) + self._words, np.float32)
        row[: len(image)] = image
        if self._words and (ids := _word_ids(observation[self._key])[-self._words :]):
            row[len(image) : len(image) + len(ids)] = ids
        return row


def peer_facts(info: Mapping[str, Any]) -> tuple[int, ...]:
    """For training alone: the peer's action, its word's id, whether it is seen, and whether introduced to."""
    return info["peer_action"], _IDS.get(info["peer_utterance"], 0), info["sees_peer"], info["introduced"]


@lru_cache(maxsize=1024)
def _word_ids(text: str) -> tuple[int, ...]:
    return tuple(_IDS[word] for word in re.findall(r"\w+", text) if word in _IDS)
