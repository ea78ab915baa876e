"""What the agent can do and say, and what its peer can say. Stored agents depend on these orders."""

from enum import IntEnum


class Move(IntEnum):
    LEFT = 0
    RIGHT = 1
    FORWARD = 2
    TOGGLE = 3
    DONE = 4
    STAY = 5


TEMPLATES = ("Where is", "Help", "Close", "How are")
WORDS = (
    *("please", "the exit", "the wall", "you", "the ceiling", "the window", "the entrance", "the closet"),
    *("the drawer", "the fridge", "the floor", "the lamp", "the trash can", "the chair", "the bed"),
    "the sofa",
)
REQUEST = "Help please"  # the only sentence that has any effect

COLOURS = ("red", "green", "blue", "purple", "yellow", "grey", "brown")
FEEDBACK = ("Hot", "Warm", "Medium", "Cold")
PEER_WORDS = (*FEEDBACK, *COLOURS)


def feedback(distance: int) -> str:
    return FEEDBACK[(distance > 1) + (distance > 2) + (distance > 5)]
