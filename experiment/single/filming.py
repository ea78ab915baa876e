"""A single agent's episodes, step by step: as frames for a clip or a window, or as records for a file."""

import textwrap
import traceback
from collections.abc import Iterator
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont, ImageOps

from analysis.core.errors import InputError
from experiment.core.recorder import Record
from experiment.core.seeds import EVALUATION_SEED
from experiment.single.environment import Environment
from experiment.single.model import Model
from experiment.single.scoring import LONGEST_EPISODE, Actor
from scenarios.core.errors import from_users_code

_PAUSE = 4  # frames for which the end of an episode stays
_WIDTH, _NOTES_WIDTH, _LINE = 400, 440, 20  # pixels
_LETTER_WIDTH, _LETTER_HEIGHT = 0.61, 1.25  # of the font's size


def steps(actor: Actor, env: gymnasium.Env, seed: int, longest: int = LONGEST_EPISODE) -> Iterator[Record]:
    """One episode: its start, then each action with what it led to. It is cut at `longest` steps."""
    observation, info = env.reset(seed=seed)
    yield {"seed": seed, "step": 0, "observation": observation, "info": info}
    for step in range(1, longest + 1):
        action = actor.act([observation], np.zeros(1, int), np.array([step == 1]))[0].tolist()
        observation, reward, terminated, truncated, info = env.step(action)
        outcome = {"reward": float(reward), "terminated": bool(terminated), "truncated": bool(truncated)}
        yield {
            "seed": seed,
            "step": step,
            "action": action,
            **outcome,
            "observation": observation,
            "info": info,
        }
        if terminated or truncated:
            return


def film(
    model: Model,
    environment: Environment,
    episodes: int,
    longest: int,
    seed: int = EVALUATION_SEED,
    greedy: bool = False,
) -> Iterator[np.ndarray]:
    """RGB frames of one size. Episodes are cut at `longest` steps."""
    actor = model.actor(None if greedy else EVALUATION_SEED, environment)
    notes, size = model.notes(environment), None
    with environment.make("rgb_array") as env:
        for episode in range(seed, seed + episodes):
            earned = 0.0
            for step in steps(actor, env, episode, longest):
                picture, seen, earned = _picture(env), step["observation"], earned + step.get("reward", 0)
                size = size or (_WIDTH, 2 * round(picture.height * _WIDTH / picture.width / 2))
                frame = Image.new("RGB", (_WIDTH + _NOTES_WIDTH * bool(notes), size[1] + 2 * _LINE), "white")
                frame.paste(ImageOps.pad(picture, size, color="white"))
                mission = seen.get("mission", "") if isinstance(seen, dict) else ""
                caption = f"{mission}\nseed {episode}, step {step['step']}, return {earned:.2f}"
                _write(frame, caption.strip(), (0, size[1], _WIDTH, frame.height))
                if notes:
                    _write(frame, notes(seen), (_WIDTH + 4, 0, *frame.size))
                ended = step.get("terminated") or step.get("truncated")
                yield from [np.asarray(frame)] * (1 + _PAUSE * bool(ended))


def _picture(env: gymnasium.Env) -> Image.Image:
    try:
        return Image.fromarray(np.asarray(env.render())).convert("RGB")
    except Exception as error:  # a library's environment may raise anything
        shown = f"\n{traceback.format_exc()}" if from_users_code(error) else error
        raise InputError(f"The environment draws no RGB frames: {shown}") from error


def _write(frame: Image.Image, text: str, box: tuple[int, ...]) -> None:
    """In the largest letters that fit the `box`: left, top, right, bottom."""
    left, top, right, bottom = box
    for points in range(14, 4, -1):
        columns = int((right - left - 8) / (_LETTER_WIDTH * points))
        lines = [part for line in text.split("\n") for part in textwrap.wrap(line, columns) or [""]]
        if len(lines) * _LETTER_HEIGHT * points <= bottom - top - 2:
            break
    pen = ImageDraw.Draw(frame)
    for index, line in enumerate(lines):
        pen.text((left + 4, top + 2 + index * _LETTER_HEIGHT * points), line, "black", _font(points))


@cache
def _font(points: int) -> Any:
    return ImageFont.truetype(findfont("DejaVu Sans Mono"), points)
