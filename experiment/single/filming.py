"""Frames of a single agent's episodes, for a clip or a window."""

from collections.abc import Iterator

import gymnasium
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from experiment.single.scoring import LONGEST_EPISODE, Actor

_PAUSE = 4  # frames for which the end of an episode stays
_WIDTH, _LINE = 400, 20  # pixels


def film(
    actor: Actor, env: gymnasium.Env, episodes: int, seed: int, longest: int = LONGEST_EPISODE
) -> Iterator[np.ndarray]:
    """RGB frames of one size. `env` must render RGB arrays. Episodes are cut at `longest` steps."""
    size = None
    for episode in range(seed, seed + episodes):
        observation, earned, ended = env.reset(seed=episode)[0], 0.0, False
        for step in range(longest + 1):
            picture = Image.fromarray(np.asarray(env.render())).convert("RGB")
            size = size or (_WIDTH, 2 * round(picture.height * _WIDTH / picture.width / 2))
            mission = observation.get("mission", "") if isinstance(observation, dict) else ""
            frame = _captioned(
                picture.resize(size), mission, f"seed {episode}, step {step}, return {earned:.2f}"
            )
            yield from [frame] * (1 + _PAUSE * ended)
            if ended:
                break
            action = actor.act([observation], np.zeros(1, int), np.array([step == 0]))[0]
            observation, reward, terminated, truncated, _ = env.step(action.item())
            earned, ended = earned + float(reward), terminated or truncated


def _captioned(picture: Image.Image, *lines: str) -> np.ndarray:
    frame = Image.new("RGB", (picture.width, picture.height + _LINE * len(lines)), "white")
    frame.paste(picture)
    pen = ImageDraw.Draw(frame)
    for index, line in enumerate(lines):
        points = min(14, max(6, 2 * (_WIDTH - 8) // max(1, len(line))))  # smaller, so that a long one fits
        pen.text((4, picture.height + _LINE * index + 2), line, "black", ImageFont.load_default(points))
    return np.asarray(frame)
