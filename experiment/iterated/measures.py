"""What is recorded of each generation's language. Our measures are written as a user's are."""

import math
import reprlib
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, update_wrapper
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

import analysis
from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from analysis.core.stored import (
    EFFICIENCY_MEASURES,
    LANGUAGE_SCORES,
    LINK_MEASURES,
    MEASURES,
    SAMPLED_MEASURES,
)
from analysis.metrics.dialects import synchrony
from analysis.metrics.topography import dictionary_topsims, hamming_topsim, topsim_of_points
from analysis.runs.leaks import keeps_networks
from analysis.runs.word_measures import BITS, GRAMMAR, OF_MOVES, is_word_measure
from experiment.core.recorder import Record
from experiment.core.seeds import EVALUATION_SEED, derive_seed
from experiment.core.settings import flatten
from experiment.iterated.generation_view import GenerationView
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.meetings import Meetings
from experiment.iterated.scenario import Word
from experiment.iterated.spaces import efficiency_measures
from learners.core.randomness import isolated

Measure = Callable[[GenerationView], float | None]  # None where it does not apply
_NEW_LISTENERS, _UNTRAINED = 3, 20
_UNTRAINED_MEANINGS = 1000  # of more, so many are drawn
_OF_PLAY = ("with_teacher", "untrained", "causal_influence")
_OF_SOME_RUNS = (*LANGUAGE_SCORES, *LINK_MEASURES, *SAMPLED_MEASURES, *EFFICIENCY_MEASURES)
_PROBED_MEMBERS = 4  # for the measures that are slow


def topsim(generation: GenerationView) -> float:
    if generation.points is not None:
        return topsim_of_points(generation.points, generation.words)
    return analysis.topsim(generation.meanings, generation.words, max_rows=None)


def topsim_hamming(generation: GenerationView) -> float:
    return hamming_topsim(generation.meanings, generation.words)


def posdis(generation: GenerationView) -> float:
    return analysis.posdis(generation.meanings, generation.words)


def bosdis(generation: GenerationView) -> float:
    return analysis.bosdis(generation.meanings, generation.words, generation.silence)


def expressivity(generation: GenerationView) -> float:
    return analysis.expressivity(range(len(generation.words)), generation.words)


def abbreviation(generation: GenerationView) -> float | None:
    frequencies = generation.frequencies
    return None if frequencies is None else analysis.abbreviation(generation.words, frequencies)


def word_change(generation: GenerationView) -> float | None:
    if generation.previous is None:
        return None
    return analysis.word_change(generation.previous.words, generation.words, generation.silence)


def causal_influence(generation: GenerationView) -> float | None:
    """Bits that a speaker's symbol carries about what its listener does, with all else held fixed.

    Symbols are weighed by the speaker's own probabilities, so it falls to 0 as the speaker grows sure.
    """
    forced = generation.interventions
    return forced and analysis.causal_influence(forced[0].own, forced[1])


def causal_influence_uniform(generation: GenerationView) -> float | None:
    """Causal influence with all symbols weighed equally, which shows whether the listener listens."""
    forced = generation.interventions
    return forced and analysis.causal_influence(forced[0].uniform, forced[1])


def entropy_given_meaning(generation: GenerationView) -> float:
    return analysis.entropy_given_meaning(*generation.sample)


def adjusted_mutual_information(generation: GenerationView) -> float:
    return analysis.adjusted_mutual_information(*generation.sample)


def ease_of_teaching(generation: GenerationView, updates: int) -> float:
    """The mean success of new listeners over their first `updates` with the frozen speaker."""
    return float(np.nanmean([generation.teach_listener(updates, seed) for seed in range(_NEW_LISTENERS)]))


def our_measures(
    lineage: Lineage,
    generation: Generation,
    languages: list[list[Word]],
    meetings: Meetings | None = None,
    batch: Sequence[Lineage] = (),
    turn_effects: Record | None = None,
) -> Record:
    """The `MEASURES` of the members' `languages`, as means over the members. None where they do not apply.

    The lineages of a `batch` differ only in their seeds, so they share untrained scores on equal meanings.
    """
    found: Record = dict.fromkeys(name for name in MEASURES if name not in _OF_SOME_RUNS)
    if meetings:
        others = ~np.eye(len(meetings.success), dtype=bool)
        for name, pairs in ("pair_success", others), ("stranger_success", others & ~meetings.have_met):
            found[name] = float(pd.Series(meetings.success[pairs]).mean())
    if lineage.talk is None:
        return found
    members = GenerationView.of_members(lineage, generation, languages)
    for measure in topsim, topsim_hamming, posdis, bosdis, expressivity, abbreviation, word_change:
        found[measure.__name__] = _mean(list(map(measure, members)))
    probed = [members[each] for each in evenly_spaced(range(len(members)), _PROBED_MEMBERS)]
    for each in _slow_measures(lineage):
        found[each.__name__] = _mean(list(map(each, probed)))
    of_members = pd.DataFrame([efficiency_measures(lineage, each) for each in probed])
    found |= {str(name): _mean(values.tolist()) for name, values in of_members.items()}
    if turn_effects:
        found["causal_influence_uniform"] = _mean([turn["influence"] for turn in turn_effects["turns"]])
    if len(languages) > 1:
        by_pair = synchrony(languages, lineage.talk.silence)
        found["synchrony"] = float(by_pair[np.triu_indices(len(languages), 1)].mean())
    if lineage.language:
        found |= lineage.language.scores(languages)
    if lineage.settings.chain.has_links:  # which have no untrained form
        return found
    kinds = lineage.scenario.listing.kinds
    alike = (each for each in batch if each.scenario.batches and each.scenario.listing.kinds == kinds)
    return found | untrained_topsim(next(alike, lineage))


def _slow_measures(lineage: Lineage) -> list[Measure]:
    slow: list[Measure] = [causal_influence, causal_influence_uniform]
    if (scoring := lineage.settings.scoring).ease_of_teaching:
        teaching = partial(ease_of_teaching, updates=scoring.teaching_updates)
        slow.append(update_wrapper(teaching, ease_of_teaching))
    return slow + [entropy_given_meaning, adjusted_mutual_information] * lineage.scenario.has_many_words


def users_measures(lineage: Lineage, generation: Generation, languages: list[list[Word]]) -> Record:
    """The user's measures, as means over the members. Each call has its own agent, lists and random draws."""
    found: Record = {}
    for measure in lineage.scenario.parts.measures:
        values = []
        for view in GenerationView.of_members(lineage, generation, languages):
            with isolated(derive_seed(lineage.settings.run.seed, "measure", view.number, view.member)):
                values.append(_checked(measure(view), measure.__name__, view.number))
        found[measure.__name__] = _mean(values)
    return found


def _checked(value: Any, name: str, number: int) -> float | None:
    plain = value.tolist() if hasattr(value, "tolist") else value  # an array or a tensor with no axes will do
    if plain is None or (isinstance(plain, Real) and math.isfinite(plain)):
        return None if plain is None else float(plain)
    raise InputError(
        f"The measure {name} returned {reprlib.repr(value)} in generation {number}. It must return one "
        "finite number, or None where it does not apply."
    )


def _mean(values: Sequence[float | None]) -> float | None:
    """The mean of the `values` that are neither None nor NaN, if there are any."""
    mean = float(pd.Series(values, dtype=float).mean())
    return None if math.isnan(mean) else mean


@lru_cache(maxsize=16)  # a batch of lineages
def untrained_topsim(lineage: Lineage) -> Record:
    """What networks of this kind score before any training. Shuffles miss the structure that is built in."""
    kinds, meanings = lineage.scenario.listing.kinds, lineage.scenario.listing.values
    agents = (lineage.new_agent(derive_seed(EVALUATION_SEED, "untrained", n)) for n in range(_UNTRAINED))
    if (points := lineage.scenario.points) is not None:
        scores = pd.Series([topsim_of_points(points, lineage.scenario.speak(each, kinds)) for each in agents])
        return {
            "untrained_topsim": float(scores.mean()),
            "untrained_topsim_p95": float(scores.quantile(0.95)),
        }
    if len(meanings[0]) < 2:
        return {}
    if len(kinds) > _UNTRAINED_MEANINGS and not lineage.settings.lineage.before_format_3:
        drawn = np.sort(np.random.default_rng(EVALUATION_SEED).permutation(len(kinds))[:_UNTRAINED_MEANINGS])
        kinds, meanings = [kinds[n] for n in drawn], [meanings[n] for n in drawn]
    languages = (lineage.scenario.speak(agent, kinds) for agent in agents)
    # A network that says one word for all has no topsim, and is left out.
    edit, hamming = map(pd.Series, zip(*dictionary_topsims(meanings, languages), strict=True))
    return {
        "untrained_topsim": float(edit.mean()),
        "untrained_topsim_p95": float(edit.quantile(0.95)),
        "untrained_topsim_hamming": float(hamming.mean()),
    }


def needs(lineage: Lineage, column: str) -> str | None:
    """What the lineage lacks for this column of a study's results, where that is plain before it trains."""
    settings, scenario, splits = lineage.settings, lineage.scenario, lineage.splits
    if column in (measure.__name__ for measure in scenario.parts.measures):
        return None
    size, generations = lineage.population.size, settings.lineage.generations
    of_kinds = column.startswith(("held", "never", "scrambled")) or column.endswith(("decoded", "symbols"))
    of_words = (column in MEASURES and not column.endswith("success")) or is_word_measure(column)
    of_structure = "topsim" in column or column in ("posdis", "bosdis", GRAMMAR)
    of_structure &= scenario.points is None or not column.endswith(("topsim", "topsim_p95"))
    attribute = int(column.removeprefix(BITS)) if of_words and column.startswith(BITS) else 0
    ever_meet = lineage.population.have_met(generations) | np.eye(size, dtype=bool)
    faults = {
        "a population of 2 or more": column in ("pair_success", "stranger_success", "synchrony")
        and size == 1,
        "a population of one": column.startswith("with_teacher") and size > 1,
        "a graph in which some never meet": column == "stranger_success" and ever_meet.all(),
        "a game that talks": (of_kinds or of_words) and not splits,
        "another game or task": any(name in column for name in scenario.lacking_scores),
        "two attributes or more": of_structure and splits and len(scenario.listing.values[0]) < 2,
        f"{attribute} attributes or more": attribute
        and splits
        and len(scenario.listing.values[0]) < attribute,
        "a walking game": column in OF_MOVES and scenario.facts["game"] != "walking",
        'a game that keeps to the options["meanings"] of reset, or has no distractors': (
            column.startswith(("held", "never")) and not scenario.can_score_withheld
        ),
        "all-new agents, since those that live on have trained on held-out kinds. Use never_seen_success": (
            column.startswith("held")
            and keeps_networks(flatten(settings), stated=False)  # a hand-over is judged afterwards
            and not settings.lineage.before_format_3
        ),
        "fewer train_kinds": column.startswith("held") and splits and not splits.held_out(splits.training(1)),
        "never_seen above 0": column.startswith("never_seen") and not lineage.never_seen,
        "a dialogue, a context, or several referents with equal labels": column in SAMPLED_MEASURES
        and not scenario.has_many_words,
        "a game that is no dialogue. Use causal_influence_uniform": column == "causal_influence"
        and scenario.turns,
        "a blur": column in EFFICIENCY_MEASURES and not settings.efficiency.blur,
        "people's namings": column == "gnid_to_people" and not settings.efficiency.namings,
        "a language": column in LANGUAGE_SCORES and not lineage.language,
        "links": column in LINK_MEASURES and not settings.chain.has_links,
        "networks that play, and not links": settings.chain.has_links
        and (column.startswith(_OF_PLAY) or column.endswith("before_play")),
        "a second generation": column.startswith(("word_change", "with_")) and generations < 2,
        "ease_of_teaching = true": column == "ease_of_teaching" and not settings.scoring.ease_of_teaching,
        "a power_law, variable_length, and a learner with a speaker": (
            column == "abbreviation" and scenario.frequencies() is None
        ),
    }
    return next((needed for needed, is_lacking in faults.items() if is_lacking), None)
