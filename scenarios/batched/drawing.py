"""A picture of an episode so far: the target, the message, the candidates and the answer."""

import numpy as np
from PIL import Image, ImageDraw

from scenarios.batched.game import END
from scenarios.batched.scenes import NO_SYMBOL, Rounds, cut
from scenarios.core.fonts import font

_WIDTH, _LEFT, _ROW, _TILE = 528, 96, 56, 48  # pixels
_INK, _FAINT, _RIGHT, _WRONG = "#222222", "#777777", "#007a5a", "#c04000"
_LETTERS = 48  # that fit a row


def draw_round(rounds: Rounds, said: np.ndarray, answer: np.ndarray | None) -> np.ndarray:
    """The first of the `rounds` as an RGB frame. `said` is [1, steps so far]."""
    game = rounds.game
    rows: dict[str, str | list[int]] = {"target": [rounds.targets[0]]}
    rows["said"] = _spelt(cut(game, said)[0], game.variable_length)
    if game.channel_noise:
        rows["heard"] = _spelt(rounds.transmit(said)[0], game.variable_length)
    if game.candidates:
        rows["among"] = rounds.candidates[0].tolist()
    rows["answer"] = ""
    if answer is not None and game.candidates:
        rows["answer"] = [rounds.candidates[0, answer[0]]]
    elif answer is not None:
        rows["answer"] = " ".join(game.kinds.value_name(*each) for each in enumerate(answer.tolist()))

    image = Image.new("RGB", (_WIDTH, _ROW * len(rows)), "white")
    pen, pictures = ImageDraw.Draw(image), None if game.referents is None else game.referents.pictures
    for number, (title, content) in enumerate(rows.items()):
        middle, colour = _ROW * number + _ROW // 2, _FAINT
        if title == "answer" and answer is not None:
            title, colour = ("right", _RIGHT) if (answer == rounds.right_answers).all() else ("wrong", _WRONG)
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


def _spelt(symbols: np.ndarray, has_end: bool) -> str:
    return " ".join("end" if has_end and each == END else str(each) for each in symbols if each != NO_SYMBOL)
