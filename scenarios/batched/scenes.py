"""Drawing the targets and the candidates of many episodes at once."""

from typing import Any, Literal

import numpy as np

from scenarios.batched.game import BatchedGame
from scenarios.batched.labels import ByLabel
from scenarios.batched.pools import Listed, Pool
from scenarios.core.errors import WorldError

_AUGMENTATIONS = 2**24  # Their numbers travel as 32-bit floats.


class Scenes:
    """So many scenes of the kinds in `only`, each played `repeats` times. Episode e has scene e % count.

    `targets` is where the targets come from, if not from `only`; an array lists the target of each scene.
    `hard` overrides the game's distractors. Unless their `use` is a score, images are augmented.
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
        use: Literal["score", "play", "lesson"] = "score",
    ) -> None:
        # A lesson may have too few kinds to follow the rules on labels, and a pupil can copy in any scene.
        is_training, self._is_strict = use != "score", use != "lesson"
        self.game, self.repeats, self.episodes = game, repeats, count * repeats
        self.random = random = np.random.default_rng(seed)
        self.only, source = only, only if targets is None else targets
        hard = game.hard_distractors if hard is None else hard
        if len(only) < game.line_up:
            raise WorldError(
                f"{game.candidates} candidates must all differ, but only {len(only)} meanings may appear."
            )
        # Targets are [scenes], and candidates [scenes, candidates], or [1, kinds] to locate among them all.
        if hard and game.has_neighbourhoods and isinstance(source, Pool):
            self.targets, self.candidates = self._among_neighbours(random, count, only, source)
        else:
            shares_images = is_training and game.has_pixels and targets is None and not hard
            few = self._few_of(only, count) if shares_images else only
            self.targets = self._draw_targets(few if shares_images else source, count)
            self.candidates = self._draw_candidates(few, hard)
        self.shown = self._draw_shown(source)
        self.places = np.arange(count)  # of each scene, among those that were drawn
        # The number of the sender's augmentation, and of the receiver's. 0 leaves an image as it is.
        self._augmentations = np.zeros(2, int)
        if game.has_pixels and (is_training or game.views == "augmented"):
            self._augmentations[:] = random.integers(1, _AUGMENTATIONS, 1 + (game.views != "same"))

    def keep(self, places: np.ndarray) -> None:
        """Play only the scenes at these `places`, so often that there are still as many episodes."""
        self.places, self.repeats = places, self.episodes // len(places)
        self.targets, self.shown = self.targets[places], self.shown[places]
        self.candidates = self.candidates if self.game.task == "locate" else self.candidates[places]

    @property
    def right_answers(self) -> np.ndarray:
        """[scenes, parts]: the target's place among any candidates, or else its attribute values."""
        if self.game.candidates:
            return (self.candidates == self.targets[:, None]).argmax(1)[:, None]
        return self.game.kinds.values_of(self.targets)

    def draw_noise(self, length: int, vocabulary: int) -> np.ndarray:
        """[episodes, length]: the symbol that noise puts in each one's place, or -1. It is never an end."""
        game, shape = self.game, (self.episodes, length)
        others = self.random.integers(int(game.variable_length), vocabulary, shape)
        return np.where(self.random.random(shape) < game.channel_noise, others, -1)

    @property
    def sights(self) -> list[np.ndarray]:
        """What a player that sees the target gets, as `sights_of` gives it."""
        distractors = None
        if self.game.show_distractors:
            distractors = self.candidates[self.candidates != self.targets[:, None]].reshape(
                len(self.shown), -1
            )
        return sights_of(self.game, self.shown, distractors, self._augmentations[0])

    @property
    def candidate_features(self) -> np.ndarray:
        """[scenes or 1, candidates, features]"""
        return seen_as(self.game, self.candidates, self._augmentations[1])

    def _few_of(self, only: Pool, count: int) -> Pool:
        """At least `count` kinds for all scenes to share, since each distinct image has to be encoded."""
        game, count = self.game, max(count, 2 * self.game.line_up)
        if len(only) <= count or game.power_law or game.need is not None:
            return only
        few = Listed(only.take(self.random.choice(len(only), count, replace=False)))
        fills_a_scene = not game.distinct_kinds or len(ByLabel(game, few)) >= game.line_up
        return few if fills_a_scene else self._few_of(only, 2 * count)

    def _draw_targets(self, source: Pool | np.ndarray, count: int) -> np.ndarray:
        game = self.game
        if isinstance(source, np.ndarray):
            return source
        if (needed := game.targets + (game.views == "examples")) > 1 and self._is_strict:
            source = Listed(source.listed[ByLabel(game, self.only).examples_of(source.listed) >= needed])
            if not len(source):
                raise WorldError(
                    f"A scene shows {needed} referents with equal labels, but no label has so many among "
                    "those that may appear. Raise --train-kinds, or add referents."
                )
        if game.need is None:
            return source.draw(self.random, count, game.power_law, len(game.kinds))
        weights = game.need[source.listed] + np.finfo(float).tiny  # so that unneeded kinds can be scored
        return self.random.choice(source.listed, count, p=weights / weights.sum())

    def _draw_candidates(self, only: Pool, hard: bool) -> np.ndarray:
        game = self.game
        if game.distinct_kinds and (self._is_strict or len(ByLabel(game, only)) >= game.line_up):
            distractors = ByLabel(game, only).unlike(self.random, self.targets, game.line_up - 1)
            return self.random.permuted(np.c_[self.targets, distractors], axis=1)
        if game.task == "locate":
            return only.listed[None]
        return (
            self._line_up(self.random, only, hard) if game.line_up else np.empty((len(self.targets), 0), int)
        )

    def _draw_shown(self, source: Pool | np.ndarray) -> np.ndarray:
        """[scenes, targets]: the referents that stand for the target to a player that sees it."""
        game, targets = self.game, self.targets[:, None]
        if not (others := game.targets - (game.views != "examples")):
            return targets
        alike = ByLabel(game, self.only).alike(self.random, self.targets, others)
        if isinstance(source, Pool) and source is not self.only:  # withheld too, where there are enough
            own = ByLabel(game, source)
            has_enough = own.examples_of(self.targets)[:, None] > others
            alike = np.where(has_enough, own.alike(self.random, self.targets, others), alike)
        return alike if game.views == "examples" else np.hstack([targets, alike])

    def _among_neighbours(
        self, random: np.random.Generator, scenes: int, only: Pool, targets: Pool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Targets and candidates. Were the target always the centre, the candidates would give it away."""
        assert self.game.referents is not None and self.game.candidates
        line_ups = self.game.referents.neighbourhoods(only.listed, self.game.candidates)
        need = self.game.need
        often = (line_ups + 1.0) ** -self.game.power_law if need is None else need[line_ups] + 1e-300
        weights = (targets.holds(line_ups) * often).ravel()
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
            distances = (
                np.square(features).sum(1) - 2 * kinds.features_of(self.targets)[:, given] @ features.T
            )
            return only.listed[(distances + 1e-4 * random.random(distances.shape)).argsort(1)]
        # Those that differ in one attribute.
        counts = np.array(kinds.attributes)
        attribute = np.repeat(np.arange(len(counts)), counts - 1)
        shift = np.concatenate([np.arange(1, count) for count in counts])
        own, stride = kinds.values_of(self.targets)[:, attribute], len(kinds) // counts.cumprod()[attribute]
        near = random.permuted(targets + ((own + shift) % counts[attribute] - own) * stride, axis=1)
        allowed = only.holds(near)
        return np.take_along_axis(np.where(allowed, near, targets), (~allowed).argsort(1, kind="stable"), 1)


def seen_as(game: BatchedGame, kinds: np.ndarray, augmentation: int = 0) -> np.ndarray:
    """[...] -> [..., features]. An image goes as two numbers, its own and its augmentation's."""
    if not game.has_pixels:
        return game.kinds.features_of(kinds)
    return np.stack([kinds, np.full_like(kinds, augmentation)], -1).astype(np.float32)


def sights_of(
    game: BatchedGame, targets: np.ndarray, distractors: np.ndarray | None, augmentation: int = 0
) -> list[np.ndarray]:
    """The `targets` [scenes, n] and any `distractors` [scenes, m] as a player sees them: [scenes, features].

    A set is seen as the mean of its features. That of images is left to the encoder, which gets them all.
    """
    sets = [seen_as(game, each, augmentation) for each in (targets, distractors) if each is not None]
    return [
        each.reshape(len(each), -1) if game.has_pixels or each.shape[1] == 1 else each.mean(1)
        for each in sets
    ]
