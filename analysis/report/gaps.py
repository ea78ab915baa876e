"""Keep going when a file cannot be read, and remember to say so."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from analysis.core.errors import InputError

Arguments = ParamSpec("Arguments")
Part = TypeVar("Part")


class Gaps:
    def __init__(self) -> None:
        self.messages: list[str] = []

    def attempt(
        self, make: Callable[Arguments, Part], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Part | None:
        """What `make` returns, or None if it meets a damaged file."""
        try:
            return make(*args, **kwargs)
        except InputError as error:
            if str(error) not in self.messages:
                self.messages.append(str(error))
            return None
