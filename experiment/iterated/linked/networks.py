"""A speaker and a listener of ours as a link. They learn their lesson by gradient descent, and never play."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import PositiveFloat, validate_call

from experiment.iterated.language import part_maker
from experiment.iterated.settings import LearnerSettings
from experiment.links.game import Count, Meaning, Word
from learners.core.settings import Width
from learners.language.parts import Sizes
from learners.language.supervised import Pupil
from scenarios.kinds import Kinds


class Networks:
    """The `architecture` is one such as mlp. Each of the gradient `steps` is on the whole lesson."""

    @validate_call
    def __init__(
        self, architecture: str, game: Any, steps: Count = 100, rate: PositiveFloat = 0.01, width: Width = 64
    ) -> None:
        self._kinds, self._steps, self._rate = Kinds(game.attributes), steps, rate
        sizes = Sizes(sum(self._kinds.attributes), game.vocabulary, game.length)
        settings = LearnerSettings(learner=architecture, width=width)
        speaker, listener = (part_maker(role, settings)(sizes) for role in ("speaker", "listener"))
        self._pupil = Pupil(sizes, game.variable_length, speaker, listener, self._kinds.attributes)

    def learn(self, meanings: Sequence[Meaning], words: Sequence[Word]) -> None:
        self._pupil.learn(self._features(meanings), words, self._steps, self._rate)

    def speak(self, meanings: Sequence[Meaning]) -> list[Word]:
        return self._pupil.speak(self._features(meanings))

    def listen(self, words: Sequence[Word], candidates: Sequence[Meaning]) -> np.ndarray:
        return self._pupil.listen(words, self._features(candidates))

    def _features(self, meanings: Sequence[Meaning]) -> np.ndarray:
        return self._kinds.one_hot(np.array(meanings))
