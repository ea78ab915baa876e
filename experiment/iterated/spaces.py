"""The measures of a language whose meanings are points in a space, such as colours."""

import numpy as np

import analysis
from analysis.core.errors import InputError
from experiment.core.recorder import Record
from experiment.iterated.generation_view import GenerationView
from experiment.iterated.lineage import Lineage

_MOST_POINTS = 2000  # The bound's time grows with the cube of this.


def check_efficiency(lineage: Lineage) -> None:
    """Refuses a --blur whose measures could not be taken."""
    if not (lineage.settings.efficiency.blur and (referents := lineage.scenario.referents)):
        return
    if len(referents) > _MOST_POINTS:
        raise InputError(f"--blur takes at most {_MOST_POINTS:,} referents. Keep a sample, or leave it out.")
    try:
        lineage.scenario.word_probabilities(lineage.new_agent(0), [0])
    except InputError as error:
        raise InputError(f"--blur needs the probability of every word. {error}") from None


def efficiency_measures(lineage: Lineage, generation: GenerationView) -> Record:
    """Where one agent's naming lies beside the bound, and beside any people's. Empty without a --blur."""
    width, referents = lineage.settings.efficiency.blur, lineage.scenario.referents
    if not (width and referents):
        return {}
    naming = generation.agent.word_probabilities()
    found = analysis.efficiency(naming, analysis.blur(referents.vectors, width), referents.need)
    to_people = [analysis.gnid(naming, each, referents.need) for each in referents.namings]
    return {
        "complexity": found.complexity,
        "accuracy": found.accuracy,
        "inefficiency": found.inefficiency,
        "gnid_to_optimum": found.gnid,
        "gnid_to_people": np.fmin.reduce(to_people, initial=np.nan),
    }
