"""A picture of an episode so far: the target, the message, the candidates and the answer."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw

from scenarios.batched.game import BatchedGame
from scenarios.batched.scenes import Scenes
from scenarios.core.fonts import font

_WIDTH, _LEFT, _ROW, _TILE = 528, 96, 56, 48  # pixels
_INK, _FAINT, _RIGHT, _WRONG = "#222222", "#777777", "#007a5a", "#c04000"
_LETTERS = 48  # that fit a row

Row = tuple[str, str | list[int]]  # a title, and text or kinds


def draw_episode(
    scenes: Scenes, said: np.ndarray, heard: np.ndarray, answer: np.ndarray | None = None, won: bool = False
) -> np.ndarray:
    """The first of the `scenes` as an RGB frame. `said` and `heard` are symbols so far, with -1 for none."""
    game = scenes.game
    rows: list[Row] = [("target", scenes.shown[0].tolist())]
    rows += [("said", _spelt(said, game.variable_length)), ("heard", _spelt(heard, game.variable_length))]
    if game.line_up:
        rows.append(("among", scenes.candidates[0].tolist()))
    return _draw(game, rows, None if answer is None else _answered(scenes, answer), won)


def draw_dialogue(
    scenes: Scenes,
    contexts: Mapping[str, str],
    messages: Sequence[tuple[str, np.ndarray]],
    shown: int,
    answer: str | None = None,
    won: bool = False,
) -> np.ndarray:
    """A frame with each speaker's context, and the first `shown` of the `messages`, each with its speaker."""
    rows: list[Row] = [("target", scenes.shown[0].tolist())]
    rows += [(role, f"is shown {context}") for role, context in contexts.items() if context]
    for turn, (role, symbols) in enumerate(messages):
        rows.append((role, f"says {_spelt(symbols, scenes.game.variable_length)}" * (turn < shown)))
    return _draw(scenes.game, rows, answer, won)


def _draw(game: BatchedGame, rows: list[Row], answer: str | list[int] | None, won: bool) -> np.ndarray:
    rows = [*rows, ("answer", "" if answer is None else answer)]
    image = Image.new("RGB", (_WIDTH, _ROW * len(rows)), "white")
    pen, pictures = ImageDraw.Draw(image), None if game.referents is None else game.referents.pictures
    for number, (title, content) in enumerate(rows):
        middle, colour = _ROW * number + _ROW // 2, _FAINT
        if number == len(rows) - 1 and answer is not None:
            title, colour = ("right", _RIGHT) if won else ("wrong", _WRONG)
        pen.text((_LEFT - 16, middle), title, colour, font(18), "rm")
        if isinstance(content, list) and pictures is not None:
            for place, kind in enumerate(content):
                tile = Image.fromarray(pictures[kind]).resize((_TILE, _TILE))
                image.paste(tile, (_LEFT + place * (_TILE + 6), middle - _TILE // 2))
        else:
            text = content if isinstance(content, str) else ",  ".join(map(game.kinds.name, content))
            lines = [text[:_LETTERS], text[_LETTERS : 2 * _LETTERS] + "..." * (len(text) > 2 * _LETTERS)]
            pen.text((_LEFT, middle), "\n".join(filter(None, lines)), _INK, font(16), "lm")
    return np.asarray(image)


def _answered(scenes: Scenes, answer: np.ndarray) -> str | list[int]:
    game = scenes.game
    if game.task == "locate":
        return answer.tolist()
    if len(answer) != len(game.answers) or (answer >= game.answers).any():
        return " ".join(map(str, answer))
    if game.candidates:
        return [scenes.candidates[0, answer[0]]]
    return " ".join(game.kinds.value_name(*each) for each in enumerate(answer.tolist()))


def _spelt(symbols: np.ndarray, has_end: bool) -> str:
    names = {-1: "_", 0: "end" if has_end else "0"}
    return " ".join(names.get(each, str(each)) for each in symbols.tolist()).rstrip("_ ")
