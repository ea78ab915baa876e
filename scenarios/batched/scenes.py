"""Drawing the targets and the candidates of many episodes at once."""

from typing import Any

import numpy as np

from scenarios.batched.game import BatchedGame
from scenarios.batched.pools import Pool
from scenarios.core.errors import WorldError


class Scenes:
    """So many scenes of the kinds in `only`, each played `repeats` times. Episode e has scene e % count.

    `targets` is where the targets come from, if not from `only`; an array lists the target of each scene.
    `hard` overrides the game's distractors.
    """

    def __init__(
        self,
        game: BatchedGame,
        seed: Any,
        count: int,
        only: Pool,
        targets: Pool | np.ndarray | None = None,
        hard: bool | None = None,
        repeats: int = 1,
    ) -> None:
        self.game, self.repeats, self.episodes = game, repeats, count * repeats
        self.random = random = np.random.default_rng(seed)
        self.only, source = only, only if targets is None else targets
        hard = game.hard_distractors if hard is None else hard
        if len(only) < (game.candidates or 0):
            raise WorldError(
                f"{game.candidates} candidates must all differ, but only {len(only)} meanings may appear."
            )
        # Targets are [scenes], and candidates [scenes, candidates].
        if isinstance(source, np.ndarray):
            self.targets = source
        elif hard and game.has_neighbourhoods:
            self.targets, self.candidates = self._among_neighbours(random, count, only, source)
            return
        else:
            self.targets = source.draw(random, count, game.power_law, len(game.kinds))
        self.candidates = self._line_up(random, only, hard) if game.candidates else np.empty((count, 0), int)

    @property
    def right_answers(self) -> np.ndarray:
        """[scenes, parts]: the target's place among any candidates, or else its attribute values."""
        if self.game.candidates:
            return (self.candidates == self.targets[:, None]).argmax(1)[:, None]
        return self.game.kinds.values_of(self.targets)

    def draw_noise(self, length: int) -> np.ndarray:
        """[episodes, length]: the symbol that noise puts in each one's place, or -1. It is never an end."""
        game, shape = self.game, (self.episodes, length)
        others = self.random.integers(int(game.variable_length), game.vocabulary, shape)
        return np.where(self.random.random(shape) < game.channel_noise, others, -1)

    @property
    def target_features(self) -> np.ndarray:
        """[scenes, features]"""
        return self.game.kinds.features_of(self.targets)

    @property
    def candidate_features(self) -> np.ndarray:
        """[scenes, candidates, features]"""
        return self.game.kinds.features_of(self.candidates)

    def _among_neighbours(
        self, random: np.random.Generator, scenes: int, only: Pool, targets: Pool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Targets and candidates. Were the target always the centre, the candidates would give it away."""
        assert self.game.referents is not None and self.game.candidates
        line_ups = self.game.referents.neighbourhoods(only.listed, self.game.candidates)
        weights = (targets.holds(line_ups) * (line_ups + 1.0) ** -self.game.power_law).ravel()
        places = random.choice(len(weights), scenes, p=weights / weights.sum())
        return line_ups.ravel()[places], random.permuted(line_ups[places // self.game.candidates], axis=1)

    def _line_up(self, random: np.random.Generator, only: Pool, hard: bool) -> np.ndarray:
        count, targets = self.game.candidates or 0, self.targets[:, None]
        # In order of preference: the target, its look-alikes, and any others. Repeats are passed over.
        alike = self._look_alikes(random, only)[:, :count] if hard else targets
        offered = np.hstack([targets, alike, only.distinct(random, len(targets), count)])
        order = offered.argsort(1, kind="stable")
        is_repeat = np.zeros(offered.shape, bool)
        np.put_along_axis(is_repeat, order[:, 1:], np.diff(np.take_along_axis(offered, order, 1)) == 0, 1)
        chosen = is_repeat.argsort(1, kind="stable")[:, :count]
        return random.permuted(np.take_along_axis(offered, chosen, 1), axis=1)

    def _look_alikes(self, random: np.random.Generator, only: Pool) -> np.ndarray:
        """[scenes, any]: kinds of `only` that are near the target, best first, and then the target."""
        kinds, targets = self.game.kinds, self.targets[:, None]
        if self.game.referents is not None:
            given = slice(-1 if self.game.has_vectors else None)  # without the added squared length
            features = kinds.features_of(only.listed)[:, given]
            distances = np.square(features).sum(1) - 2 * self.target_features[:, given] @ features.T
            return only.listed[(distances + 1e-4 * random.random(distances.shape)).argsort(1)]
        # Those that differ in one attribute.
        counts = np.array(kinds.attributes)
        attribute = np.repeat(np.arange(len(counts)), counts - 1)
        shift = np.concatenate([np.arange(1, count) for count in counts])
        own, stride = kinds.values_of(self.targets)[:, attribute], len(kinds) // counts.cumprod()[attribute]
        near = random.permuted(targets + ((own + shift) % counts[attribute] - own) * stride, axis=1)
        allowed = only.holds(near)
        return np.take_along_axis(np.where(allowed, near, targets), (~allowed).argsort(1, kind="stable"), 1)
