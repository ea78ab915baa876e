"""Measures of a language that need its speakers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import torch

import analysis
from analysis.core.spacing import evenly_spaced
from analysis.core.stored import MEASURES
from analysis.metrics.dialects import synchrony
from analysis.metrics.topography import hamming_topsim
from analysis.runs.leaks import keeps_networks
from experiment.core.recorder import Record
from experiment.core.seeds import EVALUATION_SEED, derive_seed
from experiment.core.settings import flatten
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.scenario import Agent, Draw, Scenario, Training, Word, players_of
from experiment.iterated.scores import conditions
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress

_NEW_LISTENERS, _UNTRAINED = 3, 20
_PROBED_MEMBERS = 4  # for the measures that are slow
_MEETINGS = 100  # times --measure-episodes, for all pairs together


@dataclass(frozen=True)
class Meetings:
    """Each is [speakers, listeners], of a population's members."""

    success: np.ndarray  # on the generation's training kinds
    episodes: int  # behind each
    weights: np.ndarray  # how often the pair played in this generation
    have_met: np.ndarray  # in any generation so far


def measure(
    lineage: Lineage, generation: Generation, languages: list[list[Word]], meetings: Meetings | None = None
) -> Record:
    """The measures of the members' `languages`, as means over the members. None where they do not apply."""
    found: Record = dict.fromkeys(MEASURES)
    if meetings:
        others = ~np.eye(len(meetings.success), dtype=bool)
        for name, pairs in ("pair_success", others), ("stranger_success", others & ~meetings.have_met):
            found[name] = float(pd.Series(meetings.success[pairs]).mean())
    if lineage.talk is None:
        return found
    scenario, silence = lineage.scenario, lineage.talk.silence
    by_member = [_of_words(scenario, words, silence) for words in languages]
    if generation.number > 1:
        for own, words, elder in zip(
            by_member, languages, lineage.load_members(generation.number - 1), strict=True
        ):
            own["word_change"] = analysis.word_change(words_of(scenario, elder), words, silence)
    for member in evenly_spaced(range(len(languages)), _PROBED_MEMBERS):
        agent, scoring = generation.members[member], lineage.settings.scoring
        by_member[member] |= causal_influence(scenario, agent)
        if scoring.ease_of_teaching:
            ease = ease_of_teaching(lineage, agent, generation.train_kinds, scoring.teaching_updates)
            by_member[member]["ease_of_teaching"] = ease
    if len(languages) > 1:
        found["synchrony"] = float(synchrony(languages, silence)[np.triu_indices(len(languages), 1)].mean())
    means = pd.DataFrame(by_member, dtype=float).mean().dropna().to_dict()
    return found | means | untrained_topsim(lineage)


def needs(lineage: Lineage, column: str) -> str | None:
    """What the lineage lacks for this column of a study's results, where that is plain before it trains."""
    settings, scenario, splits = lineage.settings, lineage.scenario, lineage.splits
    size, generations = lineage.population.size, settings.lineage.generations
    of_kinds = column.startswith(("held", "never", "scrambled")) or column.endswith(("decoded", "symbols"))
    of_words = column in MEASURES and not column.endswith("success")
    of_structure = "topsim" in column or column in ("posdis", "bosdis")
    ever_meet = lineage.population.have_met(generations) | np.eye(size, dtype=bool)
    faults = {
        "a population of 2 or more": column in ("pair_success", "stranger_success", "synchrony")
        and size == 1,
        "a population of one": column.startswith("with_teacher") and size > 1,
        "a graph in which some never meet": column == "stranger_success" and ever_meet.all(),
        "a game that talks": (of_kinds or of_words) and not splits,
        "another game or task": any(name in column for name in scenario.lacking_scores),
        "two attributes or more": of_structure and splits and len(scenario.listed_values[0]) < 2,
        'a game that keeps to the options["meanings"] of reset, or has no distractors': (
            column.startswith(("held", "never")) and not scenario.can_score_withheld
        ),
        "all-new agents, since those that live on have trained on held-out kinds. Use never_seen_success": (
            column.startswith("held")
            and keeps_networks(flatten(settings))
            and not settings.lineage.before_format_3
        ),
        "fewer train_kinds": column.startswith("held") and splits and not splits.held_out(splits.training(1)),
        "never_seen above 0": column.startswith("never_seen") and not lineage.never_seen,
        "a second generation": column.startswith(("word_change", "with_")) and generations < 2,
        "ease_of_teaching = true": column == "ease_of_teaching" and not settings.scoring.ease_of_teaching,
        "a power_law, variable_length, and a learner with a speaker": (
            column == "abbreviation" and scenario.frequencies() is None
        ),
    }
    return next((needed for needed, is_lacking in faults.items() if is_lacking), None)


def _of_words(scenario: Scenario, words: list[Word], silence: int | None) -> Record:
    meanings = scenario.listed_values
    found = {
        "topsim": analysis.topsim(meanings, words, max_rows=None),
        "topsim_hamming": hamming_topsim(meanings, words),
        "posdis": analysis.posdis(meanings, words),
        "bosdis": analysis.bosdis(meanings, words, silence),
        "expressivity": analysis.expressivity(scenario.listed, words),
    }
    if (frequencies := scenario.frequencies()) is not None:
        found["abbreviation"] = analysis.abbreviation(words, frequencies)
    return found


def meet_everybody(lineage: Lineage, generation: Generation) -> Meetings | None:
    """Every member speaks to every member, on the generation's training kinds. None if there is only one."""
    population, scenario = lineage.population, lineage.scenario
    if (size := population.size) == 1:
        return None
    episodes = int(np.clip(_MEETINGS * scenario.measured // size**2, 2, 10 * scenario.measured))
    seating = scenario.in_pairs(np.stack(np.divmod(np.arange(size**2).repeat(episodes), size), 1))
    played = scenario.play(generation.members, seating, conditions(lineage, generation)["seen"])
    speakers, listeners = (each.numpy() for each in players_of(played, seating))
    if lineage.talk is None:  # nobody speaks, so the pair is known by its sides
        speakers, listeners = np.divmod(played.episode.numpy() // episodes, size)
    means = pd.Series(played.success.numpy(), dtype=float).groupby(speakers * size + listeners).mean()
    success = means.reindex(range(size**2)).to_numpy().reshape(size, size)
    return Meetings(
        success, episodes, population.weights(generation.number), population.have_met(generation.number)
    )


@lru_cache(maxsize=16)  # a batch of lineages
def untrained_topsim(lineage: Lineage) -> Record:
    """What networks of this kind score before any training. Shuffles miss the structure that is built in."""
    meanings = lineage.scenario.listed_values
    if len(meanings[0]) < 2:
        return {}
    agents = (lineage.new_agent(derive_seed(EVALUATION_SEED, "untrained", n)) for n in range(_UNTRAINED))
    languages = [words_of(lineage.scenario, agent) for agent in agents]
    # A network that says one word for all has no topsim, and is left out.
    edit = pd.Series([analysis.topsim(meanings, words, max_rows=None) for words in languages])
    hamming = pd.Series([hamming_topsim(meanings, words) for words in languages])
    return {
        "untrained_topsim": float(edit.mean()),
        "untrained_topsim_p95": float(edit.quantile(0.95)),
        "untrained_topsim_hamming": float(hamming.mean()),
    }


def words_of(scenario: Scenario, agent: Agent) -> list[Word]:
    """The greedy word of each listed kind."""
    return scenario.speak(agent, scenario.listed)


def causal_influence(scenario: Scenario, agent: Agent) -> dict[str, float | None]:
    """Bits that a speaker's symbol carries about what its listener does, with all else held fixed.

    The first figure weighs symbols by the speaker's own probabilities, so it falls to 0 as the speaker grows
    sure. The second weighs them equally, and shows whether the listener listens.
    """
    if (interventions := scenario.interventions(agent)) is None:
        return {"causal_influence": None, "causal_influence_uniform": None}
    trials, reactions = interventions
    return {
        "causal_influence": analysis.causal_influence(trials.own, reactions),
        "causal_influence_uniform": analysis.causal_influence(trials.uniform, reactions),
    }


def ease_of_teaching(lineage: Lineage, speaker: Agent, kinds: Collection[int] | None, updates: int) -> float:
    """New listeners' mean success over their first `updates` with the frozen `speaker`, without imitation."""
    scenario, successes = lineage.scenario, []
    # As many as one pair has, so that a population's figure compares with a lineage's.
    worlds = max(2, 2 * lineage.settings.world.worlds // max(2, lineage.population.size))
    seating = scenario.paired(1).expand(worlds, -1) if scenario.has_roles else scenario.paired(worlds)
    for attempt in range(_NEW_LISTENERS):
        listener = lineage.new_agent(derive_seed(EVALUATION_SEED, "listener", attempt))
        training = Training(
            [[listener, speaker]], [kinds], seating, [1.0] * len(listener) + [0.0] * len(speaker)
        )
        with scenario.trainer(lineage.learner, training) as trainer:
            for update in range(updates):
                rng = BatchRNG([derive_seed(EVALUATION_SEED, "teaching", attempt, update)], lineage.device)
                won = trainer.train(Progress(update / updates, first_stage=False), rng).successes.cpu()
                successes += won[
                    (seating[:1].expand(len(won), -1) if scenario.has_roles else seating) == 0
                ].tolist()
    return float(np.nanmean(successes))


def cross_play_baseline(scenario: Scenario, agents: Sequence[Agent], episodes: int) -> float:
    """The agents' mean success with themselves in the episodes of `cross_play`, with scrambled messages."""
    seating, draw = scenario.alone(episodes), Draw(hard=False)
    scrambled = (
        scenario.play([agent], seating, draw, scrambling=scenario.play([agent], seating, draw))
        for agent in agents
    )
    return float(np.mean([each.success.numpy().mean(dtype=np.float64) for each in scrambled]))


def cross_play(scenario: Scenario, agents: Sequence[Agent], episodes: int) -> np.ndarray:
    """Success on all kinds with agent i as the speaker (row) and agent j as the listener (column)."""
    success = np.full((len(agents), len(agents)), np.nan)
    for pair in combinations_with_replacement(range(len(agents)), 2):
        seating = torch.tensor(pair)[1 - scenario.paired(episodes)]
        played = scenario.play(agents, seating, Draw(hard=False))
        speakers, listeners = (each.numpy() for each in players_of(played, seating))
        for speaker, listener in pair, pair[::-1]:
            if (met := (speakers == speaker) & (listeners == listener)).any():
                success[speaker, listener] = played.success.numpy()[met].mean(dtype=np.float64)
    return success
