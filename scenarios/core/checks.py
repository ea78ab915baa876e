"""Checks of a world's arguments. Each raises a WorldError that says what is allowed."""

import reprlib
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from scenarios.core.errors import WorldError

MAX_STEPS = 1_000_000  # the longest time limit of a one-agent world


def check_number(name: str, value: Any, least: float, most: float) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not least <= value <= most:
        raise _refusal(name, f"a number from {least} to {most}", value)


def check_count(name: str, value: Any, least: int, most: int) -> None:
    check_number(name, value, least, most)
    if not isinstance(value, Integral):
        raise _refusal(name, "a whole number", value)


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise _refusal(name, "true or false", value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if isinstance(value, float) or value not in tuple(choices):  # to Python, 4.0 equals 4
        raise _refusal(name, f"one of {', '.join(map(str, choices))}", value)


def check_list(name: str, value: Any, longest: int) -> None:
    if not isinstance(value, list | tuple | range | set | np.ndarray) or not 1 <= len(value) <= longest:
        raise _refusal(name, f"a list of 1 to {longest} entries", value)


def _refusal(name: str, allowed: str, value: Any) -> WorldError:
    return WorldError(f"{name} must be {allowed}, not {reprlib.repr(value)}.")
