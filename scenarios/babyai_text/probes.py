"""Fixed situations, in which to watch a policy's probabilities change."""

from collections.abc import Mapping
from typing import NamedTuple

from scenarios.babyai_text.sights import Sight
from scenarios.babyai_text.wording import Wording

_LEFT, _RIGHT, _FORWARD, _PICK_UP, _DROP, _TOGGLE = range(6)


class Probe(NamedTuple):
    mission: str
    start: list[Sight]
    taken: tuple[int, ...]  # since the start: turns, moves and pick-ups
    expected: int
    walls: Mapping[int, list[Sight]] = {}  # by step

    def prompt(self, wording: Wording) -> str:
        views, things = [self.start], self.start
        for action in self.taken:
            things = [_after(action, thing) for thing in things]
            views.append(things)
        seen = [[*self.walls.get(step, ()), *_visible(view)] for step, view in enumerate(views)]
        return wording.prompt(self.mission, [list(map(wording.phrase, view)) for view in seen], self.taken)


def _after(action: int, thing: Sight) -> Sight:
    right, forward = thing.right, thing.forward
    if (right, forward) == (0, 0) or (action, right, forward) == (_PICK_UP, 0, 1):
        return thing._replace(forward=0)
    moved = {_LEFT: (forward, -right), _RIGHT: (-forward, right), _FORWARD: (right, forward - 1)}
    right, forward = moved.get(action, (right, forward))
    return thing._replace(right=right, forward=forward)


def _visible(things: list[Sight]) -> list[Sight]:
    """In the order of a real view."""
    seen = [thing for thing in things if abs(thing.right) <= 3 and 0 <= thing.forward <= 6]
    return sorted(seen, key=lambda t: (bool(t.right or t.forward), t.right, -t.forward))


_ROOM = [
    Sight(kind, colour, right, forward)
    for colour, kind, right, forward in (
        *(
            ("purple", "key", -1, 2),
            ("yellow", "key", -1, 1),
            ("green", "ball", 0, 3),
            ("grey", "ball", 1, 5),
        ),
        *(("green", "key", 1, 2), ("grey", "ball", 1, 1), ("green", "key", 2, 4), ("red", "box", 2, 2)),
    )
]
_WALLS = {0: [Sight("wall", right=-2)], 2: [Sight("wall", right=2)]}
_LOCKED = [Sight("key", "purple", -2, 0), Sight("door", "purple", 0, 3, "locked")]
_UNLOCKING = [Sight("key", "purple"), Sight("door", "purple", 0, 3, "locked")]
_BOX = [Sight("box", "green", 2, 0)]
_EITHER_SIDE = [Sight("ball", "blue", -2, 0), Sight("box", "red", 2, 0)]

PROBES = (
    Probe("go to the green ball", _ROOM, (), _FORWARD, _WALLS),
    Probe("go to the green ball", _ROOM, (_FORWARD, _RIGHT), _LEFT, _WALLS),
    Probe("open the purple door", _LOCKED, (), _LEFT),
    Probe("open the purple door", _LOCKED, (_LEFT, _FORWARD), _PICK_UP),
    Probe("open the purple door", _UNLOCKING, (_FORWARD, _FORWARD), _TOGGLE),
    Probe("pick up the green box", _BOX, (), _RIGHT),
    Probe("pick up the green box", _BOX, (_RIGHT, _FORWARD), _PICK_UP),
    Probe(
        "put the blue ball next to the red box",
        [Sight("ball", "blue"), Sight("box", "red", 0, 3)],
        (_FORWARD,),
        _DROP,
    ),
    Probe("pick up the blue ball, then go to the red box", _EITHER_SIDE, (), _LEFT),
    Probe("go to the red box after you pick up the blue ball", _EITHER_SIDE, (), _LEFT),
    Probe(
        "pick up the green key, then pick up the red box",
        [Sight("key", "green"), Sight("box", "red", -1, 0)],
        (),
        _DROP,
    ),
)
