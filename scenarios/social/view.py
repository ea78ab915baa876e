"""What a body sees: 7 x 7 cells, indexed [column, row], with itself in the middle of the last row."""

from functools import cache, lru_cache

import numpy as np

from scenarios.social.language import COLOURS
from scenarios.social.room import Room
from scenarios.social.things import ABSENT, DOORS, HEADINGS, OPEN, POINTED, Body, Kind, Place

SIDE, CHANNELS = 7, 6
_MIDDLE, _MARGIN = SIDE // 2, SIDE - 1
_CELL = CHANNELS + 1  # a cell's codes, then whether it is opaque
_COLOUR = {name: code for code, name in enumerate(COLOURS)}
_WALL, _EMPTY = (Kind.WALL, _COLOUR["grey"], 0, 0, 0, 0, 1), (Kind.EMPTY, 0, 0, 0, 0, 0, 0)


class Viewer:
    """The room's walls must not change after this is made."""

    def __init__(self, room: Room) -> None:
        self._room, self._stride = room, room.height + 2 * _MARGIN
        self._bare = _bare_room(room.width, self._stride, frozenset(room.floor))

    def look(self, body: Body) -> np.ndarray:
        """[7, 7, 6]: kind, colour, state, gaze or timer, pointing, last action. Hidden cells are zeros."""
        room, cells = self._room, bytearray(self._bare)
        for place, thing in room.things.items():
            timer = (ABSENT if thing.timer is None else thing.timer) if thing.kind == Kind.LEVER else 0
            opaque = thing.kind in DOORS and thing.state != OPEN
            at = _CELL * self._index(place)
            cells[at : at + _CELL] = thing.kind, _COLOUR[thing.colour], thing.state, timer, 0, 0, opaque
        if room.peer and body is not room.peer and not room.rules.hidden_npc:
            at = _CELL * self._index(room.peer.place)
            cells[at : at + _CELL] = _peer_codes(room.peer, body.heading + 2 if room.rules.egocentric else 0)
        places = _offsets(self._stride, body.heading) + self._index(body.place)
        seen = np.frombuffer(cells, np.uint8).reshape(-1, _CELL).take(places, 0)
        image = seen[..., :CHANNELS]
        if not room.rules.egocentric:
            coordinates = (np.stack(np.divmod(places, self._stride), -1) - _MARGIN).clip(0)
            image = np.concatenate([image[..., :1], coordinates.astype(np.uint8), image[..., 1:]], -1)
        return image * _visible(bytes(SIDE**2) if room.rules.see_through_walls else seen[..., -1].tobytes())

    def seen_places(self, body: Body) -> set[Place]:
        places = _offsets(self._stride, body.heading) + self._index(body.place)
        columns, rows = np.divmod(places[self.look(body)[..., 0] > 0], self._stride)
        return set(zip((columns - _MARGIN).tolist(), (rows - _MARGIN).tolist(), strict=True))

    def _index(self, place: Place) -> int:
        return (place[0] + _MARGIN) * self._stride + place[1] + _MARGIN


def _peer_codes(peer: Body, origin: int) -> tuple[int, ...]:
    """Directions count from the heading `origin`."""
    pointing = ABSENT if peer.pointing is None else (peer.pointing - origin) % 4
    action = peer.last_action + pointing * (peer.last_action == POINTED)
    return Kind.PEER, _COLOUR[peer.colour], peer.adversarial, (peer.heading - origin) % 4, pointing, action, 0


@lru_cache(maxsize=256)
def _bare_room(width: int, stride: int, floor: frozenset[Place]) -> bytes:
    cells = np.tile(np.array(_WALL, np.uint8), (width + 2 * _MARGIN, stride, 1))
    cells[tuple(np.array([*floor]).T + _MARGIN)] = _EMPTY
    return cells.tobytes()


@cache
def _offsets(stride: int, heading: int) -> np.ndarray:
    """[7, 7]: how far each cell in view lies from the body's, in a flat list of the room's cells."""
    (dx, dy), (columns, rows) = HEADINGS[heading], np.indices((SIDE, SIDE))
    right, ahead = columns - _MIDDLE, SIDE - 1 - rows
    return (ahead * dx - right * dy) * stride + ahead * dy + right * dx


@lru_cache(maxsize=16_384)
def _visible(opaque: bytes) -> np.ndarray:
    """[7, 7, 1]. A cell that is opaque or hidden casts a shadow, away from the body."""
    hidden: set[tuple[int, int]] = set()
    for ahead in range(SIDE):
        for right in sorted(range(1 - _MIDDLE, _MIDDLE), key=abs):  # the edge columns cast none
            if (right, ahead) in hidden or opaque[(right + _MIDDLE) * SIDE + SIDE - 1 - ahead]:
                hidden.update(_shadow(right, ahead))
    mask = [
        [(column - _MIDDLE, SIDE - 1 - row) not in hidden for row in range(SIDE)] for column in range(SIDE)
    ]
    return np.array(mask, np.uint8)[..., None]


def _shadow(right: int, ahead: int) -> list[tuple[int, int]]:
    if right == 0:
        return [(-1, ahead + 1), (0, ahead + 1), (1, ahead + 1)]
    outer = right + (1 if right > 0 else -1)
    beside, beyond = [(outer, ahead)] * (abs(right) >= ahead), [(right, ahead + 1)] * (ahead >= abs(right))
    return [(outer, ahead + 1), *beside, *beyond]
