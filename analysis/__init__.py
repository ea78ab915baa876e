"""Read evolved languages. The metrics take plain sequences; docs/metrics.md defines them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from analysis.baselines import structure
from analysis.concepts import context_independence
from analysis.disentanglement import bosdis, posdis
from analysis.errors import InputError
from analysis.influence import causal_influence, instantaneous_coordination, speaker_consistency
from analysis.information import ambiguity, attribute_information, message_entropy
from analysis.topography import topsim
from analysis.words import message_length, word_change

if TYPE_CHECKING:
    from analysis.agent_run import AgentRun
    from analysis.run import Run, load_run
    from analysis.study import Study, load_study

__all__ = [
    "AgentRun",
    "InputError",
    "Run",
    "Study",
    "ambiguity",
    "attribute_information",
    "bosdis",
    "causal_influence",
    "context_independence",
    "instantaneous_coordination",
    "load_run",
    "load_study",
    "message_entropy",
    "message_length",
    "posdis",
    "speaker_consistency",
    "structure",
    "topsim",
    "word_change",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the metrics alone need not wait for pandas.
    if name == "AgentRun":
        return import_module("analysis.agent_run").AgentRun
    if name in ("Run", "load_run"):
        return getattr(import_module("analysis.run"), name)
    if name in ("Study", "load_study"):
        return getattr(import_module("analysis.study"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
