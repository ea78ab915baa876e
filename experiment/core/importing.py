"""Finding the user's own code by name."""

import pkgutil
from collections.abc import Callable
from typing import Any

from analysis.core.errors import InputError


def import_callable(name: str, role: str) -> Callable[..., Any]:
    """`name` is module:attribute. `role` says what it is for, in messages."""
    try:
        found = pkgutil.resolve_name(name)
    except Exception as error:  # the user's module may raise anything
        raise InputError(
            f"Cannot import the {role} {name!r}: {type(error).__name__}: {error}. Write module:name, "
            "with the module installed or in the current folder."
        ) from error
    if not callable(found):
        raise InputError(f"The {role} {name!r} is a {type(found).__name__}. Name a function or a class.")
    return found
