"""Pictures of worlds and kinds, drawn with Pillow, so no display is needed."""

import colorsys

import numpy as np
from PIL import Image, ImageDraw

from scenarios.core.fonts import font
from scenarios.referential.game import Game
from scenarios.referential.worlds import Worlds

# Okabe and Ito's palette, in the order of the colours' names. Landmarks also carry the colour's initial.
_PALETTE = ("#d55e00", "#009e73", "#0072b2", "#f0e442", "#cc79a7", "#e69f00", "#56c4d9", "#ffffff")
_INK, _FAINT, _PAPER = "#222222", "#999999", "#ffffff"
_OVERSAMPLING = 2  # Pillow draws jagged edges, so draw large and shrink
_FIELD, _LINE = 320, 20  # pixels
_MARGIN = 1.3  # of the arena, since agents overshoot it
_SHOWN_SYMBOLS = 25

Point = tuple[float, float]


def draw_world(worlds: Worlds, index: int, said: list[list[int]] | None = None) -> np.ndarray:
    """One world as an RGB frame [height, width, 3]: the field, then what each guide has `said`."""
    game, scenes = worlds.game, worlds.scenes
    said = said or worlds.said[index, :, : worlds.time].tolist()
    field, line = _FIELD * _OVERSAMPLING, _LINE * _OVERSAMPLING
    image = Image.new("RGB", (field, field + line * (2 * game.agents)), _PAPER)
    pen = ImageDraw.Draw(image)
    scale = field / (2 * _MARGIN * game.arena)

    def pixel(position: np.ndarray) -> Point:
        return field / 2 + scale * float(position[0]), field / 2 - scale * float(position[1])

    landmarks = zip(scenes.landmark_kinds[index], scenes.landmark_positions[index], strict=True)
    for kind, position in sorted(landmarks, key=lambda landmark: -game.kind_radii[landmark[0]]):
        _draw_landmark(pen, game, kind, pixel(position), max(scale * game.kind_radii[kind], line / 2.5))
    for seat, kind in enumerate(scenes.target_kinds[index]):
        here = pixel(worlds.position[index, seat])
        pen.line([here, pixel(worlds.target_position[index, seat])], fill=_FAINT, width=2)
        pen.circle(here, line / 2, fill=_INK, outline=_colour(game, kind), width=line // 8)
        pen.text(here, str(seat), fill=_PAPER, font=font(line // 2), anchor="mm")

    pen.text((field - 10, 10), f"step {worlds.time}", fill=_INK, font=font(line * 3 // 5), anchor="ra")
    pen.rectangle((0, field, field, image.height), fill="#f2f2f2")
    for guide, mover in enumerate(scenes.movers[index]):
        top = field + 2 * line * guide + line // 5
        goal = game.kinds.name(scenes.target_kinds[index, mover])
        pen.text((12, top), f"{guide} guides {mover} to {goal}", fill=_INK, font=font(line * 3 // 5))
        speech = _speech(game, said[guide])
        pen.text((12, top + line * 4 // 5), speech, fill=_INK, font=font(line * 3 // 5))
    return np.asarray(image.reduce(_OVERSAMPLING))


def draw_kind(game: Game, kind: int, size: int = 64) -> np.ndarray:
    """A landmark of this kind on a clear ground, RGBA [size, size, 4]."""
    side = size * _OVERSAMPLING
    image = Image.new("RGBA", (side, side), (255, 255, 255, 0))
    radius = 0.47 * side * game.kind_radii[kind] / game.kind_radii.max()
    _draw_landmark(ImageDraw.Draw(image), game, kind, (side / 2, side / 2), radius)
    return np.asarray(image.reduce(_OVERSAMPLING))


def _draw_landmark(pen: ImageDraw.ImageDraw, game: Game, kind: int, centre: Point, radius: float) -> None:
    values = game.kinds.values[kind].tolist()
    shape = values[2] if len(values) > 2 else 0
    if shape == 0:
        pen.circle(centre, radius, fill=_colour(game, kind), outline=_INK, width=2)
    else:
        sides = {1: 4, 2: 3}.get(shape, shape + 2)
        pen.regular_polygon((*centre, radius), sides, fill=_colour(game, kind), outline=_INK, width=2)
    initial = game.kinds.value_name(0, values[0])[0].upper() if values[0] < len(_PALETTE) else str(values[0])
    label = initial + "".join(map(str, values[3:]))
    ink = _PAPER if values[0] < 3 else _INK
    pen.text(centre, label, fill=ink, font=font(int(radius)), anchor="mm")


def _colour(game: Game, kind: int) -> str:
    colour = game.kinds.values[kind, 0]
    if colour < len(_PALETTE):
        return _PALETTE[colour]
    channels = colorsys.hsv_to_rgb(colour * 0.618 % 1, 0.5, 0.9)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _speech(game: Game, symbols: list[int]) -> str:
    shown = symbols[-(_SHOWN_SYMBOLS if game.vocabulary <= 10 else _SHOWN_SYMBOLS * 2 // 3) :]
    return " ".join("·" if symbol == 0 and game.has_silence else str(symbol) for symbol in shown)
