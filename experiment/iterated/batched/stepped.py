"""The signalling game for a whole policy, which steps it as it would anybody's game."""

from collections.abc import Callable, Collection
from typing import Any

from analysis.core.errors import InputError
from experiment.iterated.adapted.scenario import AdaptedScenario
from experiment.iterated.batched.rules import rules_of
from experiment.iterated.settings import Settings
from scenarios.signalling.env import SignallingEnv


class AdaptedSignalling(AdaptedScenario):
    @staticmethod
    def takes(env: Any) -> bool:
        return isinstance(env, SignallingEnv)

    def __init__(
        self, settings: Settings, make_env: Callable[..., Any], example: SignallingEnv, noise: float = 0.0
    ) -> None:
        if example.game.referents is not None:
            raise InputError("--referents needs a speaker and a listener. Choose a --learner such as mlp.")
        super().__init__(settings, make_env, example)
        self.rules, self.adds_noise = rules_of(example.game), False
        self.fewest_kinds = example.game.candidates or 1
        self._game, self.guess = example.game, example.game.guess
        self.symbol_cost = example.game.speech_cost

    def chance(self, train_kinds: Collection[int]) -> float | None:
        return self._game.chance_on(train_kinds)
