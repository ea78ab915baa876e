"""A social world as a picture, and the agent's view of it as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from scenarios.core.fonts import font
from scenarios.social.language import COLOURS
from scenarios.social.room import Room
from scenarios.social.things import ABSENT, DOORS, HEADINGS, LOCKED, OPEN, Body, Kind, Place, Thing
from scenarios.social.view import CHANNELS, SIDE, Viewer

_TILE, _LINE, _LINES = 64, 30, 4  # pixels of a cell and of a line of dialogue, and the lines shown
_INK, _WALL, _FLOOR, _SEEN = "#222222", "#555555", "#dddddd", "#ffffff"
_SHADES = ("#d62728", "#2ca02c", "#1f77e4", "#9b4fd0", "#e0c000", "#999999", "#8c564b")
_PAINT = dict(zip(COLOURS, _SHADES, strict=True))
_LETTERS = {Kind.BOX: "B", Kind.SWITCH: "S", Kind.GENERATOR: "G", Kind.LEVER: "L", Kind.PLATFORM: "_"}
_LETTERS |= dict.fromkeys(DOORS, "D")
_MARKS = {**_LETTERS, Kind.UNSEEN: " ", Kind.EMPTY: ".", Kind.WALL: "#", Kind.PEER: "P", Kind.APPLE: "@"}
_MARKS |= {Kind.MARBLE: "o", Kind.TEE: "x", Kind.FENCE: "+"}
_WAYS = ("your way", "to your right", "against your way", "to your left")


def draw_room(room: Room, viewer: Viewer, transcript: Sequence[str]) -> np.ndarray:
    """RGB [height, width, 3]. What the agent sees is lit, and the latest dialogue stands below."""
    side = room.rules.size * _TILE
    image = Image.new("RGB", (side, side + _LINES * _LINE), "white")
    pen, seen = ImageDraw.Draw(image), viewer.seen_places(room.agent)
    pen.rectangle((0, 0, side, side), _WALL)
    for place in room.floor | room.things.keys():
        pen.rectangle(_square(place, 0.49), _SEEN if place in seen else _FLOOR)
    for place, thing in room.things.items():
        _draw_thing(pen, place, thing)
    place, heading = room.agent.place, room.agent.heading
    (x, y), (dx, dy) = _at(place, heading, -0.35), HEADINGS[heading]
    pen.polygon([_at(place, heading, 0.45), (x + 18 * dy, y + 18 * dx), (x - 18 * dy, y - 18 * dx)], _INK)
    if room.peer:
        _draw_peer(pen, room.peer)
    for index, line in enumerate(transcript[-_LINES:]):
        pen.text((8, side + 2 + index * _LINE), line, _INK, font(24))
    return np.asarray(image)


def write_view(image: np.ndarray, room: Room, transcript: Sequence[str]) -> str:
    """The agent's `image` as a map with itself at the bottom, then a list of what it sees and has heard."""
    kinds, codes = image[..., 0], image[..., 1 - CHANNELS :]
    marks = [[_MARKS[kind] for kind in row] for row in kinds.T.tolist()]
    marks[-1][SIDE // 2] = "^"
    lines = [" ".join(row) for row in marks]
    for column, row in np.argwhere(~np.isin(kinds, (Kind.UNSEEN, Kind.EMPTY, Kind.WALL, Kind.FENCE))):
        kind, (colour, _, _, pointing, _) = Kind(kinds[column, row]), codes[column, row]
        right, name = column - SIDE // 2, kind.name.lower().replace("_", " ")
        line = f"{_MARKS[kind]} {COLOURS[colour]} {name}, {SIDE - 1 - row} ahead"
        line += f" and {abs(right)} {'right' if right > 0 else 'left'}" if right else ""
        if kind == Kind.PEER and room.peer:
            line += f", facing {_WAYS[(room.peer.heading - room.agent.heading) % 4]}"
            if pointing != ABSENT:
                line += f", pointing {_WAYS[((room.peer.pointing or 0) - room.agent.heading) % 4]}"
        lines.append(line)
    return "\n".join([*lines, *transcript[-_LINES:]])


def _draw_thing(pen: Any, place: Place, thing: Thing) -> None:
    paint = _PAINT[thing.colour]
    if thing.kind in (Kind.APPLE, Kind.MARBLE, Kind.TEE):
        pen.ellipse(_square(place, {Kind.APPLE: 0.32, Kind.MARBLE: 0.24, Kind.TEE: 0.1}[thing.kind]), paint)
        if thing.kind == Kind.APPLE:
            pen.line([_at(place, 3, 0.25), _at(place, 3, 0.45)], _PAINT["green"], 6)
    elif thing.kind == Kind.FENCE:
        pen.line([_at(place, 1, 0.4), _at(place, 3, 0.4)], paint, 10)
    else:
        used = thing.state == OPEN if thing.kind in (*DOORS, Kind.BOX) else False
        used |= thing.kind in (Kind.LEVER, Kind.SWITCH) and thing.state == 1
        border = _INK if thing.state == LOCKED and thing.kind == Kind.BOX else paint
        pen.rectangle(
            _square(place, 0.5 if thing.kind in DOORS else 0.38), None if used else paint, border, 5
        )
        pen.text(_at(place), _LETTERS[thing.kind], paint if used else "white", font(30), "mm")


def _draw_peer(pen: Any, peer: Body) -> None:
    """Its eyes show its gaze, and an arrow where it points."""
    pen.ellipse(_square(peer.place, 0.4), _PAINT[peer.colour], _INK, 3)
    (x, y), (dx, dy) = _at(peer.place, peer.heading, 0.22), HEADINGS[peer.heading]
    for side in (-10, 10):
        pen.circle((x + side * dy, y + side * dx), 8, "white")
        pen.circle((x + side * dy + 3 * dx, y + side * dx + 3 * dy), 4, _INK)
    if peer.pointing is not None:
        tip = _at(peer.place, peer.pointing, 0.7)
        pen.line([_at(peer.place, peer.pointing, 0.4), tip], "#ff7f0e", 7)
        pen.regular_polygon((*tip, 13), 3, -90 * (peer.pointing + 1), "#ff7f0e")


def _at(place: Place, heading: int = 0, cells: float = 0.0) -> tuple[float, float]:
    """The pixel so many `cells` from the middle of a place."""
    dx, dy = HEADINGS[heading]
    return (place[0] + 0.5 + cells * dx) * _TILE, (place[1] + 0.5 + cells * dy) * _TILE


def _square(place: Place, half: float) -> tuple[float, ...]:
    (x, y), reach = _at(place), half * _TILE
    return x - reach, y - reach, x + reach, y + reach
