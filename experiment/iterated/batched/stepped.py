"""The signalling game for a whole policy, which steps it as it would anybody's game."""

from collections.abc import Callable, Collection
from copy import copy
from functools import partial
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
        if type(example) is SignallingEnv:  # a subclass may charge by rules of its own
            make_env, self.speech_cost = partial(_with_free_speech, make_env), example.game.speech_cost
        super().__init__(settings, make_env, example)
        self.rules, self.adds_noise = rules_of(example.game), False
        self.fewest_kinds = example.game.candidates or 1
        self._game, self.guess = example.game, example.game.guess

    def chance(self, train_kinds: Collection[int]) -> float | None:
        return self._game.chance_on(train_kinds)


def _with_free_speech(make_env: Callable[..., SignallingEnv], **more: Any) -> SignallingEnv:
    """The wire charges for speech. Noise stays in the game, whose sender sees the symbols that it meant."""
    env = make_env(**more)
    env.game = copy(env.game)
    env.game.speech_cost = 0.0
    return env
