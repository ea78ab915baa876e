"""The worlds' Gymnasium ids. Entry points are strings, so MiniGrid is imported only when it is used."""

import warnings

import gymnasium

_LETTER_WORLDS = {  # size, fixed map, centred view, time limit
    "Letter-4x4-v0": (4, False, False, 100),
    "Letter-4x4-v1": (4, True, False, 100),
    "Letter-5x5-v0": (5, False, False, 50),
    "Letter-5x5-v1": (5, True, False, 50),
    "Letter-5x5-v2": (5, False, True, 50),
    "Letter-5x5-v3": (5, True, True, 50),
    "Letter-5x5-v4": (5, False, True, 20),
    "Letter-5x5-v5": (5, True, True, 20),
    "Letter-7x7-v0": (7, False, False, 75),
    "Letter-7x7-v1": (7, True, False, 75),
    "Letter-7x7-v2": (7, False, True, 75),
    "Letter-7x7-v3": (7, True, True, 75),
}
_OTHER_WORLDS = {
    "LTL-TwoRooms-v0": "scenarios.ltl.two_rooms:TwoRoomsEnv",
    "LTL-Bootcamp-v0": "scenarios.ltl.bootcamp:BootcampEnv",
}
ENV_IDS = (*_LETTER_WORLDS, *_OTHER_WORLDS)

for _id, _row in _LETTER_WORLDS.items():
    _settings = dict(zip(("size", "fixed", "centred", "time_limit"), _row, strict=True))
    gymnasium.register(_id, "scenarios.ltl.letter_world:LetterEnv", kwargs=_settings)
for _id, _entry_point in _OTHER_WORLDS.items():
    gymnasium.register(_id, _entry_point)

# These version numbers name variants, as in the literature, so Gymnasium's advice to upgrade is wrong.
warnings.filterwarnings("ignore", r".*The environment Letter-\dx\d-v\d is out of date", DeprecationWarning)
