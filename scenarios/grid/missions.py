"""Missions as word ids, under one vocabulary that never has to be learnt or stored."""

import re
import reprlib
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from scenarios.core.errors import WorldError

# Every word of MiniGrid's and BabyAI's missions. Stored agents depend on these ids: never add, remove or move
# a word.
VOCABULARY = (
    *("red", "green", "blue", "purple", "yellow", "grey"),
    *("ball", "box", "key", "door", "object", "goal", "square", "lava"),
    *("room", "rooms", "hallway", "maze", "opening", "end", "matching"),
    *("go", "get", "fetch", "pick", "put", "open", "unlock", "use", "find", "reach", "avoid", "traverse"),
    *("left", "right", "front", "behind", "next", "near", "up", "to", "in", "on", "of", "at", "from"),
    *("a", "the", "you", "your", "must", "and", "then", "after"),
)
SPARE_IDS = 64  # Shared by all other words.
WORDS = 1 + len(VOCABULARY) + SPARE_IDS  # Id 0 is padding.

# BabyAI's longest mission is "A and B after you C and D", where each clause has 17 words, as in
# "put the red ball in front of you next to the blue key in front of you".
MISSION_LENGTH = 72

_IDS = {word: number for number, word in enumerate(VOCABULARY, start=1)}


@lru_cache(maxsize=4096)
def word_ids(mission: str) -> np.ndarray:
    """[MISSION_LENGTH] ids, padded at the end with 0. Read-only, because callers share it."""
    words = re.findall("[a-z]+", mission.lower())
    if len(words) > MISSION_LENGTH:
        raise WorldError(
            f"A mission may have at most {MISSION_LENGTH} words, but this one has {len(words)}: {mission!r}. "
            "Shorten it, or do without text."
        )
    ids = np.zeros(MISSION_LENGTH, np.float32)
    ids[: len(words)] = [_IDS.get(word) or _spare_id(word) for word in words]
    ids.flags.writeable = False
    return ids


def numbered_ids(mission: Any) -> np.ndarray:
    """The word ids of a mission that a wrapper, such as DictObservationSpaceWrapper, has numbered."""
    ids = np.trim_zeros(np.ravel(mission).astype(np.float32), "b")
    if len(ids) > MISSION_LENGTH or not np.isin(ids, np.arange(WORDS)).all():
        raise WorldError(
            f"A mission in numbers may have at most {MISSION_LENGTH} words, numbered from 1 to {WORDS - 1}, "
            f"but this one is {reprlib.repr(mission)}. Leave it as text, or do without text."
        )
    return np.pad(ids, (0, MISSION_LENGTH - len(ids)))


def in_vocabulary(mission: str) -> bool:
    """Whether every word of a mission has an id of its own."""
    return _IDS.keys() >= set(_words(mission))


def check_distinct(missions: Iterable[str]) -> None:
    """Refuse two missions that differ in their words, but not in their ids."""
    firsts: dict[bytes, str] = {}
    for mission in missions:
        first = firsts.setdefault(word_ids(mission).tobytes(), mission)
        if _words(first) != _words(mission):
            raise WorldError(
                f"The agent would read the missions {first!r} and {mission!r} alike. It reads only the "
                f"letters a to z, and words that MiniGrid lacks share {SPARE_IDS} ids. Reword one of them."
            )


def _words(mission: str) -> list[str]:
    return re.findall(r"[^\W_]+", mission.lower())


def _spare_id(word: str) -> int:
    # Python's own hash of a string differs from process to process.
    return 1 + len(VOCABULARY) + zlib.crc32(word.encode()) % SPARE_IDS
