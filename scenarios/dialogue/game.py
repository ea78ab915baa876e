"""Task & Talk, written as a user's game is."""

from itertools import permutations
from typing import Any

import numpy as np

from scenarios.batched import BatchedGame
from scenarios.core.checks import check_count, check_flag
from scenarios.core.errors import WorldError


class TaskAndTalk(BatchedGame):
    """An asker must name two attributes of an object that only an answerer sees. See docs/dialogue.md."""

    name = "dialogue_v0"

    rounds = 2
    question_vocabulary = 3
    answerer_memory = True
    vocabulary = 12  # of replies
    message_length = 1

    def play(self, meanings: np.ndarray, agents: Any, rng: np.random.Generator) -> np.ndarray:
        asker, answerer = agents["asker"], agents["answerer"]
        task = agents.per_scene(rng.integers(len(self.tasks), size=len(meanings)))
        asker.see(task, list(self.tasks))
        answerer.see(meanings)
        for _ in range(self.rounds):
            asker.say(to=answerer, vocabulary=self.question_vocabulary)
            answerer.say(to=asker)
            if not self.answerer_memory:
                answerer.forget()
        wanted, values = self.right_guesses(meanings, task), self.kinds.all_values
        return (asker.choose(values, values, answer=wanted) == wanted).all(1)

    @property
    def tasks(self) -> dict[str, tuple[int, ...]]:
        """Every ordered pair of different attributes, by its name."""
        names = list(self.kinds.names)
        return {f"{names[i]}, {names[j]}": (i, j) for i, j in permutations(range(len(names)), 2)}

    def right_guesses(self, meanings: np.ndarray, task: np.ndarray) -> np.ndarray:
        """[episodes, 2]: the values that each `task` asks for, numbered through all attributes in turn."""
        numbered = meanings + np.cumsum([0, *self.kinds.attributes[:-1]])
        return np.take_along_axis(numbered, np.array(list(self.tasks.values()))[task], 1)

    def settle(self) -> None:
        if self.attributes is None and self.referents is None:
            self.attributes = (4, 4, 4)
        self.task = self.task or "reconstruct"
        super().settle()
        check_count("rounds", self.rounds, 1, 20)
        check_count("question_vocabulary", self.question_vocabulary, 2, 1000)
        check_flag("answerer_memory", self.answerer_memory)
        if not self.tasks:
            raise WorldError("A task asks for two attributes, but the meanings have fewer. Give two or more.")
