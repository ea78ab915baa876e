"""How a generation is examined: its scores, the measures of its language, and its transcripts."""

from analysis.runs.run_files import MEASURES
from experiment.core.recorder import Record
from experiment.iterated import measures, transcripts
from experiment.iterated.lineage import Lineage
from experiment.iterated.scores import Generation, Scorer


def examine(lineage: Lineage, generation: Generation, final: bool) -> Record:
    """Scores; once training has ended, also measures and transcripts."""
    early = not final or generation.number < lineage.settings.lineage.generations
    scores, played = scorer(lineage, early=early).score(generation)
    if not final:
        return dict(scores)
    found, words = measure(lineage, generation)
    if lineage.game:
        transcripts.write_words(lineage.folder, generation.number, words)
        transcripts.write_episodes(lineage.folder, generation.number, played)
    return {**scores, **found}


def scorer(lineage: Lineage, sampled: bool = False, early: bool = False) -> Scorer:
    scoring = lineage.settings.scoring
    episodes = scoring.evaluation_episodes
    if early and scoring.early_evaluation_episodes:
        episodes = min(episodes, scoring.early_evaluation_episodes)
    return Scorer(lineage.scenario, lineage.agents, lineage.never_seen, episodes, sampled)


def measure(lineage: Lineage, generation: Generation) -> tuple[Record, list[measures.Word]]:
    """The measures of the pupil's language, None where they do not apply, and its words."""
    found: Record = dict.fromkeys(MEASURES)
    words = []
    if game := lineage.game:
        words = measures.words(game, lineage.agents, generation.pupil)
        ancestor = lineage.load(generation.number - 1) if generation.teacher else None
        before = measures.words(game, lineage.agents, ancestor) if ancestor else None
        found |= measures.structure(game, words, before)
        found |= measures.causal_influence(game, lineage.agents, generation.pupil)
        if lineage.settings.scoring.ease_of_teaching:
            updates = lineage.settings.scoring.teaching_updates
            found["ease_of_teaching"] = measures.ease_of_teaching(
                lineage.scenario,
                lineage.learner,
                lineage.agents,
                generation.pupil,
                generation.train_kinds,
                updates,
            )
    return found, words
