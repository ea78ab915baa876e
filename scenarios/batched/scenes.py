"""The rules, for many episodes at once. The environment steps through one; training takes them whole."""

from typing import Any

import numpy as np

from scenarios.batched.game import END, Game
from scenarios.batched.pools import Pool
from scenarios.core.errors import WorldError

NO_SYMBOL = -1


class Rounds:
    """So many `scenes` of the kinds in `only`, each played `repeats` times. Episode e has scene e % scenes.

    `targets` is where the targets come from, if not from `only`. `hard` overrides the game's distractors.
    """

    def __init__(
        self,
        game: Game,
        seed: Any,
        scenes: int,
        only: Pool,
        targets: Pool | None = None,
        hard: bool | None = None,
        repeats: int = 1,
    ) -> None:
        self.game, self.repeats, random = game, repeats, np.random.default_rng(seed)
        hard = game.hard_distractors if hard is None else hard
        if len(only) < (game.candidates or 0):
            raise WorldError(
                f"{game.candidates} candidates must all differ, but only {len(only)} meanings may appear."
            )
        # Targets are [scenes], candidates [scenes, candidates], and right answers [scenes, parts].
        if hard and game.has_neighbourhoods:
            self.targets, self.candidates = self._among_neighbours(random, scenes, only, targets or only)
        else:
            self.targets = (targets or only).draw(random, scenes, game.power_law, len(game.kinds))
            self.candidates = (
                self._line_up(random, only, hard) if game.candidates else np.empty((scenes, 0), int)
            )
        if game.candidates:
            self.right_answers = (self.candidates == self.targets[:, None]).argmax(1)[:, None]
        else:
            self.right_answers = game.kinds.values_of(self.targets)
        # [episodes, length]: what the channel puts in a symbol's place. It never makes or loses an end.
        shape = scenes * repeats, game.length
        self.noise = np.full(shape, NO_SYMBOL)
        if game.channel_noise:
            others = random.integers(int(game.variable_length), game.vocabulary, shape)
            self.noise = np.where(random.random(shape) < game.channel_noise, others, NO_SYMBOL)

    @property
    def target_features(self) -> np.ndarray:
        """[scenes, features]"""
        return self.game.kinds.features_of(self.targets)

    @property
    def candidate_features(self) -> np.ndarray:
        """[scenes, candidates, features]"""
        return self.game.kinds.features_of(self.candidates)

    def transmit(self, said: np.ndarray) -> np.ndarray:
        """What is heard of the symbols `said` so far, [episodes, steps]. After an end, it is NO_SYMBOL."""
        sent, noise = cut(self.game, said), self.noise[:, : said.shape[1]]
        return np.where((noise != NO_SYMBOL) & in_word(self.game, sent), noise, sent)

    def judge(self, said: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For `answers` [episodes, parts]: the share that is right, and the message's cost and length."""
        right = answers == np.tile(self.right_answers, (self.repeats, 1))
        lengths = in_word(self.game, cut(self.game, said)).sum(1)
        return right.mean(1), self.game.speech_cost * lengths, lengths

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


def cut(game: Game, said: np.ndarray) -> np.ndarray:
    """Symbols [..., steps], with NO_SYMBOL for all that follow an end symbol."""
    if not game.variable_length:
        return said
    ends = said == END
    return np.where(ends.cumsum(-1) > ends, NO_SYMBOL, said)


def in_word(game: Game, sent: np.ndarray) -> np.ndarray:
    """Which of the symbols that `cut` gave are part of the word. The end symbol is not."""
    return sent > (END if game.variable_length else NO_SYMBOL)
