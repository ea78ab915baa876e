"""Where scenarios, learners and analysis meet: settings, run folders and commands."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from experiment.iterated.loading import LoadedAgent, cross_play, load_agent

__all__ = ["LoadedAgent", "cross_play", "load_agent"]


def _refuse_hidden_packages() -> None:
    """Name a file of the user's that Python would import in place of one of our packages, before it runs."""
    for name in ("analysis", "learners", "scenarios"):
        spec = find_spec(name)
        place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
        if place and Path(place).resolve() != (Path(__file__).parents[1] / name).resolve():
            message = (
                f"{place} hides Glossogeny's own package `{name}`. Rename it, work in another folder, "
                "or use the `glossogeny` command, which ignores it."
            )
            if sys.argv[:1] == ["-m"]:  # Python is still looking for the module of `python -m`
                sys.exit(f"error: {message}")
            raise ImportError(message)


_refuse_hidden_packages()


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a command's --help need not wait for torch.
    if name in __all__:
        return getattr(import_module("experiment.iterated.loading"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
