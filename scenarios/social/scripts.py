"""Scripted behaviour, for the peer and the solver. A script yields a move for each step."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from scenarios.social.language import Move
from scenarios.social.room import Room
from scenarios.social.things import HEADINGS, Body, Kind, Place, heading_towards, moved


@dataclass(frozen=True)
class Point:
    """A gesture, which takes a step and lasts until the next one."""

    heading: int | None


Script = Iterator[Move | Point]
Goal = Callable[[Place, int], bool]  # of a place and a heading


def walk(room: Room, body: Body, goal: Goal) -> Script:
    """By a shortest way round things and bodies. It waits while there is none."""
    while not goal(body.place, body.heading):
        for move in _route(room, body, goal) or [Move.STAY]:
            if move == Move.FORWARD and not room.is_free(body.ahead):
                break
            yield move


def go_to(room: Room, body: Body, places: Collection[Place]) -> Script:
    return walk(room, body, lambda place, heading: place in places)


def face(room: Room, body: Body, target: Place, heading: int | None = None) -> Script:
    """From a neighbouring cell: any, or the one that gives this `heading`."""
    return walk(room, body, lambda place, own: moved(place, own) == target and heading in (None, own))


def use(room: Room, body: Body, target: Place, move: Move, heading: int | None = None) -> Script:
    yield from face(room, body, target, heading)
    yield move


def eat(room: Room, body: Body, area: Collection[Place] | None = None) -> Script:
    """Wait for an apple, in the `area` if one is given, and eat it."""

    def faces_apple(place: Place, heading: int) -> bool:
        thing = room.things.get(ahead := moved(place, heading))
        ripe = thing is not None and thing.kind == Kind.APPLE and thing.colour == "red"
        return ripe and (area is None or ahead in area)

    yield from walk(room, body, faces_apple)
    yield Move.TOGGLE


def wait(until: Callable[[], object]) -> Script:
    while not until():
        yield Move.STAY


def turn_towards(body: Body, target: Place) -> Move:
    turns = (heading_towards(body.place, target) - body.heading) % 4
    return (Move.STAY, Move.RIGHT, Move.RIGHT, Move.LEFT)[turns]


def watch(body: Body, other: Body, until: Callable[[], object] = lambda: False) -> Script:
    while not until():
        yield turn_towards(body, other.place)


def _route(room: Room, body: Body, goal: Goal) -> list[Move]:
    free = set(filter(room.is_free, room.floor)) | {body.place}
    routes: dict[tuple[Place, int], tuple[Move, ...]] = {(body.place, body.heading): ()}
    waiting = deque(routes)
    while waiting:
        place, heading = pose = waiting.popleft()
        dx, dy = HEADINGS[heading]
        for move, after in (
            (Move.FORWARD, ((place[0] + dx, place[1] + dy), heading)),
            (Move.LEFT, (place, (heading - 1) % 4)),
            (Move.RIGHT, (place, (heading + 1) % 4)),
        ):
            if after not in routes and after[0] in free:
                routes[after] = (*routes[pose], move)
                if goal(*after):
                    return list(routes[after])
                waiting.append(after)
    return []
