"""Measures of a language that need its speakers."""

from collections.abc import Collection, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import torch

import analysis
from analysis.core.stored import MEASURES
from analysis.metrics.topography import hamming_topsim
from experiment.core.recorder import Record
from experiment.core.seeds import EVALUATION_SEED, derive_seed
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.scenario import MEASURED_EPISODES, Agent, Draw, Scenario, Word
from learners.core.randomness import BatchRNG
from learners.core.schedules import Progress

_NEW_LISTENERS, _UNTRAINED = 3, 20


def measure(lineage: Lineage, generation: Generation, words: list[Word]) -> Record:
    """The measures of the pupil's language, which has these `words`. None where they do not apply."""
    found: Record = dict.fromkeys(MEASURES)
    if lineage.talk is None:
        return found
    meanings, silence = lineage.scenario.listed_values, lineage.talk.silence
    found["topsim"] = analysis.topsim(meanings, words, max_rows=None)
    found["topsim_hamming"] = hamming_topsim(meanings, words)
    found |= untrained_topsim(lineage)
    found["posdis"], found["bosdis"] = (
        analysis.posdis(meanings, words),
        analysis.bosdis(meanings, words, silence),
    )
    if generation.number > 1:
        before = words_of(lineage.scenario, lineage.load(generation.number - 1))
        found["word_change"] = analysis.word_change(before, words, silence)
    found |= causal_influence(lineage.scenario, generation.pupil)
    if lineage.settings.scoring.ease_of_teaching:
        updates = lineage.settings.scoring.teaching_updates
        found["ease_of_teaching"] = ease_of_teaching(
            lineage, generation.pupil, generation.train_kinds, updates
        )
    return found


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
    symbols, reactions = interventions
    uniform = np.full_like(symbols, 1 / symbols.shape[-1])
    return {
        "causal_influence": analysis.causal_influence(symbols, reactions),
        "causal_influence_uniform": analysis.causal_influence(uniform, reactions),
    }


def ease_of_teaching(lineage: Lineage, speaker: Agent, kinds: Collection[int] | None, updates: int) -> float:
    """New listeners' mean success over their first `updates` with the frozen `speaker`, without imitation."""
    scenario, worlds, successes = lineage.scenario, lineage.settings.world.worlds, []
    seating = scenario.paired(1).expand(worlds, -1) if scenario.has_roles else scenario.paired(worlds)
    with closing(scenario.vectorise([kinds], worlds, device=lineage.device)) as envs:
        for attempt in range(_NEW_LISTENERS):
            listener = lineage.new_agent(derive_seed(EVALUATION_SEED, "listener", attempt))
            players, rates = (
                scenario.seat([[listener, speaker]], seating),
                [1.0] * len(listener) + [0.0] * len(speaker),
            )
            trainer = scenario.trainer(lineage.learner, players, envs, rates)
            for update in range(updates):
                rng = BatchRNG([derive_seed(EVALUATION_SEED, "teaching", attempt, update)], players.device)
                rollout, progress = trainer.collect(rng), Progress(update / updates, first_stage=False)
                trainer.update(trainer.credit(rollout, progress), progress, rng)
                successes += trainer.successes(rollout, seating.flatten() == 0)
    return float(np.nanmean(successes))


def cross_play(scenario: Scenario, agents: Sequence[Agent], episodes: int = MEASURED_EPISODES) -> np.ndarray:
    """Success on all kinds with agent i as the speaker (row) and agent j as the listener (column)."""
    success = np.full((len(agents), len(agents)), np.nan)
    for pair in combinations_with_replacement(range(len(agents)), 2):
        seating = torch.tensor(pair)[1 - scenario.paired(episodes)]
        played = scenario.play(agents, seating, Draw(hard=False))
        speakers, listeners = (
            seating.numpy()[played.episode, seats] for seats in (played.speaker, played.listener)
        )
        for speaker, listener in pair, pair[::-1]:
            if (met := (speakers == speaker) & (listeners == listener)).any():
                success[speaker, listener] = played.success[met].mean(dtype=np.float64)
    return success
