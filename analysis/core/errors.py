"""The error that analysis raises for input it cannot use."""

from collections.abc import Sequence


class InputError(ValueError):
    """Input that cannot be analysed. The text names the cause and, where there is one, the fix."""


def check_choice(noun: str, choice: str, choices: Sequence[str]) -> None:
    if choice not in choices:
        raise InputError(f"There is no {noun} {choice!r}. Choose from {', '.join(choices)}.")
