"""Measure languages, and read stored runs and studies.

Most metrics take `meanings` [rows][attributes] and `messages` [rows][length], as lists, strings, arrays or
data frames. `silence` names a symbol that counts as saying nothing. docs/metrics.md has the definitions.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from analysis import colour
from analysis.core.errors import InputError
from analysis.metrics.baselines import structure
from analysis.metrics.concepts import best_matching, context_independence
from analysis.metrics.dialects import synchrony
from analysis.metrics.disentanglement import bosdis, posdis
from analysis.metrics.efficiency import Efficiency, blur, capacity_need, efficiency, gnid
from analysis.metrics.grammars import Grammar, grammar
from analysis.metrics.influence import causal_influence, instantaneous_coordination, speaker_consistency
from analysis.metrics.information import ambiguity, attribute_information, message_entropy
from analysis.metrics.morphemes import Morphemes, morphemes
from analysis.metrics.sampled import adjusted_mutual_information, entropy_given_meaning
from analysis.metrics.segmentation import branching_entropy, conditional_entropy, segments
from analysis.metrics.topography import topsim
from analysis.metrics.transmission import generalisation_score, stability, transmission_error
from analysis.metrics.words import (
    abbreviation,
    expressivity,
    message_length,
    rank_frequency,
    word_change,
    zipf_exponent,
)

if TYPE_CHECKING:
    from analysis.runs.agent_run import AgentRun
    from analysis.runs.chains import load_chains
    from analysis.runs.robustness import load_robustness
    from analysis.runs.run import Run, compare_words, load_run
    from analysis.runs.study import Study, load_study
    from analysis.tables.namings import load_namings

__all__ = [
    "AgentRun",
    "Efficiency",
    "Grammar",
    "InputError",
    "Morphemes",
    "Run",
    "Study",
    "abbreviation",
    "adjusted_mutual_information",
    "ambiguity",
    "attribute_information",
    "best_matching",
    "blur",
    "bosdis",
    "branching_entropy",
    "capacity_need",
    "causal_influence",
    "colour",
    "compare_words",
    "conditional_entropy",
    "context_independence",
    "efficiency",
    "entropy_given_meaning",
    "expressivity",
    "generalisation_score",
    "gnid",
    "grammar",
    "instantaneous_coordination",
    "load_chains",
    "load_namings",
    "load_robustness",
    "load_run",
    "load_study",
    "message_entropy",
    "message_length",
    "morphemes",
    "posdis",
    "rank_frequency",
    "segments",
    "speaker_consistency",
    "stability",
    "structure",
    "synchrony",
    "topsim",
    "transmission_error",
    "word_change",
    "zipf_exponent",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the metrics alone need not wait for pandas.
    if name == "AgentRun":
        return import_module("analysis.runs.agent_run").AgentRun
    if name in ("Run", "compare_words", "load_run"):
        return getattr(import_module("analysis.runs.run"), name)
    if name == "load_chains":
        return import_module("analysis.runs.chains").load_chains
    if name == "load_namings":
        return import_module("analysis.tables.namings").load_namings
    if name == "load_robustness":
        return import_module("analysis.runs.robustness").load_robustness
    if name in ("Study", "load_study"):
        return getattr(import_module("analysis.runs.study"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
