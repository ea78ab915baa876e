"""Read evolved languages. The metrics take plain sequences; docs/metrics.md defines them."""

from analysis.baselines import structure
from analysis.concepts import context_independence
from analysis.disentanglement import bosdis, posdis
from analysis.influence import causal_influence, instantaneous_coordination, speaker_consistency
from analysis.information import ambiguity, attribute_information, message_entropy
from analysis.topography import topsim
from analysis.words import message_length, word_change

__all__ = [
    "ambiguity",
    "attribute_information",
    "bosdis",
    "causal_influence",
    "context_independence",
    "instantaneous_coordination",
    "message_entropy",
    "message_length",
    "posdis",
    "speaker_consistency",
    "structure",
    "topsim",
    "word_change",
]
