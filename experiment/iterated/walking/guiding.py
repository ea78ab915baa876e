"""A person takes the guide's place."""

import base64
import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from analysis.core.errors import InputError
from analysis.core.spelling import read_word
from experiment.core.clips import encode_clip
from learners.core.joint_policy import JointPolicy
from learners.referential.task import SYMBOL
from learners.referential.wire import WalkingWire
from scenarios.referential import Game
from scenarios.referential.drawing import draw_world

_MAP_COLUMNS, _MAP_ROWS = 41, 15


@dataclass(frozen=True)
class Guided:
    """An episode that a person guided. A notebook shows it as a clip."""

    goal: str  # the kind that the mover had to reach
    reached: str  # the kind that it ended nearest to
    success: bool
    frames: list[np.ndarray] = field(repr=False)
    map: str = field(repr=False)  # the landmarks and the mover's path, in characters

    @property
    def verdict(self) -> str:
        judgement = "right" if self.success else "wrong"
        return f"The goal was {self.goal}. The mover went to {self.reached}: {judgement}."

    def _repr_html_(self) -> str:
        clip = base64.b64encode(encode_clip(self.frames, ".gif")).decode()
        return f'<p>{html.escape(self.verdict)}</p><img alt="The episode" src="data:image/gif;base64,{clip}">'


class Guiding:
    """Scenes in which `players` move and a person speaks. `begin(seed)` starts the episode of one."""

    def __init__(
        self, begin: Callable[[int], WalkingWire], players: JointPolicy, words: Sequence[str]
    ) -> None:
        self._begin, self._players, self._words = begin, players, words
        self._game: Game = begin(0).envs.worlds.game

    def describe(self, seed: int) -> str:
        """The scene's landmarks with the agent's own words for them, and its goal."""
        scenes, names = self._begin(seed).envs.worlds.scenes, self._game.kinds.name
        kinds = sorted(scenes.landmark_kinds[0].tolist())
        lines = [f"  {names(kind)}: {self._words[kind]}" for kind in kinds]
        goal = names(scenes.target_kinds[0, scenes.focal[0].argmax()])
        return "\n".join(
            ["The landmarks, and the agent's words for them:", *lines, f"Send the mover to {goal}."]
        )

    def guide(self, text: str, seed: int) -> Guided:
        game, wire = self._game, self._begin(seed)
        worlds, scenes = wire.envs.worlds, wire.envs.worlds.scenes
        mover = int(scenes.focal[0].argmax())
        path, frames = [worlds.position[0, mover]], [draw_wire(wire)]
        wire.dictated = {int(scenes.guides[0, mover]): self._parse(text)}
        for _ in wire.turns(self._players):
            path.append(worlds.position[0, mover])
            frames.append(draw_wire(wire))
        names = [game.kinds.name(kind) for kind in scenes.landmark_kinds[0]]
        target, reached = scenes.targets[0, mover], worlds.nearest_landmarks()[0, mover]
        picture = _map(np.array(path) / game.arena, scenes.landmark_positions[0] / game.arena, names)
        return Guided(names[target], names[reached], bool(target == reached), frames, picture)

    def _parse(self, text: str) -> tuple[int, ...]:
        word = read_word(text, self._game.vocabulary, silence=0)
        if len(word) > self._game.speech_steps:
            raise InputError(
                f"That is {len(word)} symbols, but a guide can say only {self._game.speech_steps}."
            )
        return word


def draw_wire(wire: WalkingWire) -> np.ndarray:
    """A frame of the wire's only world, with the symbols that were sent, before any noise."""
    return draw_world(wire.envs.worlds, 0, wire.choices(SYMBOL)[:, : wire.speech_steps].tolist())


def _map(path: np.ndarray, landmarks: np.ndarray, names: list[str]) -> str:
    """Positions are [points, 2], from -1 to 1."""
    cells = np.full((_MAP_ROWS, _MAP_COLUMNS), " ")
    letters = [chr(ord("A") + index % 26) for index in range(len(names))]
    marks = [*((point, ".") for point in path), (path[0], "o"), (path[-1], "@")]
    for (x, y), mark in [*marks, *zip(landmarks, letters, strict=True)]:
        across, down = np.clip([0.5 + x / 2.2, 0.5 - y / 2.2], 0, 1)
        cells[round(down * (_MAP_ROWS - 1)), round(across * (_MAP_COLUMNS - 1))] = mark
    edge = "+" + "-" * _MAP_COLUMNS + "+"
    key = ", ".join(f"{letter} {name}" for letter, name in zip(letters, names, strict=True))
    return "\n".join([edge, *(f"|{''.join(row)}|" for row in cells), edge, f"o start, @ end, {key}"])
