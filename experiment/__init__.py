"""Where scenarios, learners and analysis meet: settings, run folders and commands."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from experiment.iterated.loading import LoadedAgent, cross_play, load_agent

__all__ = ["LoadedAgent", "cross_play", "load_agent"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a command's --help need not wait for torch.
    if name in __all__:
        return getattr(import_module("experiment.iterated.loading"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
