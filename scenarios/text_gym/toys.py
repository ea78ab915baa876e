"""Translators of the tasks with few states."""

from typing import Any

import numpy as np

from scenarios.text_gym.translator import Translator

_MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


class Blackjack(Translator):
    game = (
        "Face cards count 10, an ace 1 or 11, and the others their number. You and the dealer get two cards, "
        "and you see one of the dealer's. Once you stick, the dealer draws up to 17 or more."
    )
    goal = "End with more than the dealer, without passing 21."
    actions = ("stick", "hit")

    def state(self, observation: Any) -> str:
        total, card, ace = observation
        return f"Your total is {total}. The dealer shows {card}. Usable ace: {'yes' if ace else 'no'}."

    def remark(self, before: Any, action: int, reward: float, terminated: bool) -> str:
        return ("You win." if reward > 0 else "You lose." if reward < 0 else "It is a draw.") * terminated


class _Walk(Translator):
    """A state numbers the cells of a grid, row by row."""

    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    def state(self, observation: Any) -> str:
        return "You are in row {} and column {}.".format(*divmod(int(observation), self.shape[1]))

    def aim(self, before: Any, action: int) -> str:
        cell = np.add(divmod(int(before), self.shape[1]), _MOVES[self.actions[action].removeprefix("move ")])
        return "You aim at row {} and column {}.".format(*cell.clip(0, np.subtract(self.shape, 1)))


class CliffWalking(_Walk):
    game = (
        "You walk on a grid of 4 rows and 12 columns, whose edges block you. Each move costs 1. "
        "Stepping off the cliff costs 100, and returns you to the start."
    )
    goal = "Reach the goal at the least cost."
    actions = ("move up", "move right", "move down", "move left")
    shape = (4, 12)

    def secrets(self) -> str:
        return "The start is at (3, 0) and the goal at (3, 11). The cliff runs from (3, 1) to (3, 10)."

    def remark(self, before: Any, action: int, reward: float, terminated: bool) -> str:
        outcome = " You reach the goal." if terminated else " You fall off the cliff." * (reward == -100)
        return self.aim(before, action) + outcome


class FrozenLake(_Walk):
    game = "You cross a frozen lake with holes in it. On slippery ice a move may go sideways."
    goal = "Reach the goal without falling into a hole."
    actions = ("move left", "move down", "move right", "move up")

    @property
    def shape(self) -> tuple[int, int]:
        return self.env.desc.shape

    def secrets(self) -> str:
        goal, holes = (
            ", ".join(f"({row}, {column})" for row, column in np.argwhere(self.env.desc == mark))
            for mark in (b"G", b"H")
        )
        return f"The goal is at {goal}. The holes are at {holes}."

    def remark(self, before: Any, action: int, reward: float, terminated: bool) -> str:
        outcome = " You reach the goal." if reward > 0 else " You fall into a hole."
        return self.aim(before, action) + outcome * terminated


class Taxi(Translator):
    game = (
        "You drive a taxi on a grid of 5 by 5. Its stops are Red (0, 0), Green (0, 4), Yellow (4, 0) and "
        "Blue (4, 3). Walls part columns 1 and 2 in rows 0 and 1, and in rows 3 and 4 they part columns 0 "
        "and 1, and 2 and 3. A step costs 1, a wrong pick-up or drop-off costs 10, and a delivery earns 20."
    )
    goal = "Fetch the passenger, and drop them off at their destination."
    actions = ("move south", "move north", "move east", "move west", "pick up", "drop off")
    _PLACES = ("at Red", "at Green", "at Yellow", "at Blue", "in the taxi")

    def state(self, observation: Any) -> str:
        row, column, passenger, destination = np.unravel_index(observation, (5, 5, 5, 4))
        return (
            f"The taxi is in row {row} and column {column}. The passenger is {self._PLACES[passenger]}. "
            f"The destination is {self._PLACES[destination]}."
        )

    def remark(self, before: Any, action: int, reward: float, terminated: bool) -> str:
        return "The passenger is delivered." if terminated else "That is not allowed here." * (reward == -10)
