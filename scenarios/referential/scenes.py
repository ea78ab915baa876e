"""Everything that chance decides in an episode.

A world is known by its seed. It reads its own stretch of a counter-based generator, so its episodes
depend on that seed and the episode's number alone, never on its neighbours or on earlier episodes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from scenarios.referential.game import Game

_SCENE_STREAM, _NOISE_STREAM = 0, 1
_DRAWS_PER_COUNT = 4  # Philox yields four numbers for each value of its counter


@dataclass(frozen=True)
class Scenes:
    agent_positions: np.ndarray  # [worlds, agents, 2]
    landmark_positions: np.ndarray  # [worlds, landmarks, 2]
    landmark_kinds: np.ndarray  # [worlds, landmarks]
    targets: np.ndarray  # [worlds, agents]: the landmark that each agent must reach
    movers: np.ndarray  # [worlds, agents]: whom each agent guides
    slots: np.ndarray  # [worlds, agents, landmarks]: the order in which each agent sees the landmarks
    focal: np.ndarray  # [worlds, agents]: true for the movers whose scene follows every setting

    @classmethod
    def join(cls, parts: Sequence["Scenes"]) -> "Scenes":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def guides(self) -> np.ndarray:
        """[worlds, agents]: who guides each agent."""
        return self.movers.argsort(-1)

    @property
    def target_kinds(self) -> np.ndarray:
        """[worlds, agents]"""
        return np.take_along_axis(self.landmark_kinds, self.targets, axis=1)


def draw_scenes(
    game: Game,
    first_seed: int,
    worlds: int,
    episode: int,
    focal_kinds: np.ndarray | None = None,
    only: Sequence[int] | None = None,
) -> Scenes:
    """The scenes of the worlds seeded `first_seed`, `first_seed` + 1 and so on.

    A scene is built around the target of one agent, the focal mover. The others' targets are drawn
    independently among the landmarks, so that an agent's goal says nothing about its own target.
    `focal_kinds` [worlds] sets the kind of each focal target instead of drawing it.
    """
    if only is not None and not set(game.landmark_kinds) <= set(only):
        if len(only) >= game.landmarks or not game.distinct_kinds:
            game = replace(game, landmark_ind=only, target_ind=None)
        scenes = draw_scenes(replace(game, target_ind=only), first_seed, worlds, episode)
        return replace(scenes, targets=np.where(np.isin(scenes.target_kinds, only), scenes.targets, 0))
    agents, landmarks = game.agents, game.landmarks
    shapes = [(agents + landmarks, 2), (landmarks,), (len(game.kinds),), (1,), (agents,), (agents,)]
    shapes.append((agents, landmarks))
    places, picks, ranks, seat, targets, movers, slots = _uniform(
        first_seed, worlds, episode, _SCENE_STREAM, shapes
    )
    positions = game.arena * (2 * places - 1)
    focal = np.arange(agents) == (seat * agents).astype(int)
    only_focal = game.hard_distractors or game.target_kinds != game.landmark_kinds or focal_kinds is not None
    if focal_kinds is None:
        focal_kinds = np.array(game.target_kinds)[(picks[:, 0] * len(game.target_kinds)).astype(int)]
    return Scenes(
        agent_positions=positions[:, :agents],
        landmark_positions=positions[:, agents:],
        landmark_kinds=_landmark_kinds(game, focal_kinds, picks, ranks),
        targets=np.where(focal, 0, (targets * landmarks).astype(int)),
        movers=game.choose_movers(movers),
        slots=slots.argsort(-1),
        focal=focal | (not only_focal),
    )


def draw_noise(game: Game, first_seed: int, worlds: int, episode: int) -> np.ndarray:
    """What the channel does to each message.

    Continuous: Gaussian noise, [worlds, speech steps, agents, vocabulary].
    Discrete: the symbol heard instead, or -1 for none, [worlds, speech steps, agents].
    """
    shape = (game.speech_steps, game.agents, *([game.vocabulary] if game.continuous_actions else []))
    first, second = _uniform(first_seed, worlds, episode, _NOISE_STREAM, [shape, shape])
    if game.continuous_actions:
        # Box-Muller, because a world must use a fixed count of draws.
        return game.channel_noise * np.sqrt(-2 * np.log1p(-first)) * np.cos(2 * np.pi * second)
    return np.where(first < game.channel_noise, (second * game.vocabulary).astype(int), -1)


def _landmark_kinds(game: Game, target: np.ndarray, picks: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """[worlds, landmarks], the focal target first, from uniform draws per landmark and per kind."""
    pool = np.array(game.landmark_kinds)
    if not game.distinct_kinds:
        return np.column_stack([target, pool[(picks[:, 1:] * len(pool)).astype(int)]])
    if game.hard_distractors:
        # Distinct kinds leave the second pick unused.
        ranks = ranks + game.kinds.differences(target) * (picks[:, 1:2] < game.hard_share)
    ranks = np.where(pool == target[:, None], np.inf, ranks[:, pool])
    return np.column_stack([target, pool[ranks.argsort(-1)[:, : game.landmarks - 1]]])


def _uniform(
    first_seed: int, worlds: int, episode: int, stream: int, shapes: list[tuple[int, ...]]
) -> list[np.ndarray]:
    """One array of uniform draws, [worlds, *shape], for each shape."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    counts = math.ceil(ends[-1] / _DRAWS_PER_COUNT)
    generator = np.random.Generator(np.random.Philox(key=[episode, stream], counter=first_seed * counts))
    parts = np.split(generator.random((worlds, counts * _DRAWS_PER_COUNT)), ends, axis=1)
    return [part.reshape(worlds, *shape) for part, shape in zip(parts, shapes, strict=False)]
