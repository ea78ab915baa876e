"""Translators of the tasks whose states are real numbers."""

import math
from typing import Any

from scenarios.text_gym.translator import Translator


def _side(value: float) -> str:
    return "right" if value > 0 else "left"


class CartPole(Translator):
    game = (
        "A pole is hinged on a cart. The game ends if the cart goes further than 2.4 from the centre, "
        "or the pole leans by more than 0.2095 radians."
    )
    goal = "Keep the pole up for as long as you can."
    actions = ("push left", "push right")

    def state(self, observation: Any) -> str:
        position, speed, angle, spin = observation
        return (
            f"The cart is at {position:.3f}, moving {_side(speed)} at {abs(speed):.2f}. The pole leans "
            f"{_side(angle)} by {abs(angle):.3f} radians, turning {_side(spin)} at {abs(spin):.2f}."
        )


class Acrobot(Translator):
    game = "Two links hang in a chain from a fixed point. You can twist the joint between them."
    goal = "Swing the free end more than one link's length above the fixed point, as soon as you can."
    actions = ("apply torque -1", "apply no torque", "apply torque +1")

    def state(self, observation: Any) -> str:
        cos_1, sin_1, cos_2, sin_2, *spins = observation
        first, second = (f"{'clockwise' if s > 0 else 'counterclockwise'} at {abs(s):.2f}" for s in spins)
        return (
            f"The upper link is at {math.atan2(sin_1, cos_1):.2f} radians, turning {first}. "
            f"The lower link is at {math.atan2(sin_2, cos_2):.2f} radians from it, turning {second}."
        )


class MountainCar(Translator):
    game = "A car starts somewhere in a valley. Its engine is too weak to climb straight out."
    goal = "Reach the flag on the right hill, at position 0.5, as soon as you can."
    actions = ("accelerate left", "coast", "accelerate right")

    def state(self, observation: Any) -> str:
        position, speed = observation
        return f"The car is at {position:.3f}, moving {_side(speed)} at {abs(speed):.3f}."


class LunarLander(Translator):
    game = "A lander falls under gravity, after a random push. Crashing and burning fuel are penalised."
    goal = "Land gently on the pad at (0, 0)."
    actions = ("do nothing", "fire the left engine", "fire the main engine", "fire the right engine")

    def state(self, observation: Any) -> str:
        x, y, across, up, angle, spin, *contacts = observation
        left, right = ("on the ground" if contact else "in the air" for contact in contacts)
        return (
            f"The lander is at ({x:.2f}, {y:.2f}), with velocity ({across:.2f}, {up:.2f}), angle {angle:.2f} "
            f"and spin {spin:.2f}. Its left leg is {left} and its right leg is {right}."
        )
