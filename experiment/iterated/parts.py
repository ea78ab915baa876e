"""The user's own parts of a lineage, as its settings name them."""

import inspect
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from typing import Any

from experiment.core.importing import import_callable
from experiment.core.settings import Values
from experiment.iterated.settings import Settings

Part = Callable[..., Any]


class Parts:
    """Each part has its arguments bound, and the `__name__` under which it is recorded."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._never_seen = settings.parts, settings.lineage.never_seen

    @cached_property
    def losses(self) -> list[Part]:
        return [_bound(name, "loss", self._settings.losses_args) for name in self._settings.losses]

    @cached_property
    def measures(self) -> list[Part]:
        return [_bound(name, "measure", self._settings.measures_args) for name in self._settings.measures]

    @cached_property
    def reward(self) -> Part | None:
        return self._single("reward", self._settings.reward)

    @cached_property
    def channel(self) -> Part | None:
        return self._single("channel", self._settings.channel)

    @cached_property
    def hand_over(self) -> Part | None:
        return self._single("hand_over", self._settings.hand_over)

    @cached_property
    def never_seen(self) -> Part | None:
        """None unless the setting names a function."""
        return self._single("never_seen", self._never_seen if isinstance(self._never_seen, str) else None)

    def _single(self, role: str, name: str | None) -> Part | None:
        return None if name is None else _bound(name, role, getattr(self._settings, f"{role}_args"))


def _bound(name: str, role: str, arguments: Values) -> Part:
    function = import_callable(name, role)
    taken = inspect.signature(function).parameters
    own = {key: value for key, value in arguments.items() if key in taken}
    return update_wrapper(partial(function, **own), function)
