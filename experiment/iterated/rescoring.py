"""Scoring with transcripts, and what a resumed lineage has to score again."""

from analysis.core.stored import MEASURES
from experiment.core.checkpoints import DamagedCheckpoint, MissingCheckpoint
from experiment.core.recorder import Recorder
from experiment.core.terminal import tell
from experiment.iterated.dialogues import turn_effects
from experiment.iterated.lineage import UNIT, Generation, Lineage
from experiment.iterated.lineage_view import handed_over
from experiment.iterated.measures import users_measures
from experiment.iterated.meetings import meet_everybody
from experiment.iterated.scenario import Word
from experiment.iterated.scores import score, scoring_episodes
from experiment.iterated.transcripts import (
    Transcript,
    is_stored,
    write_population,
    write_transcripts,
    write_turn_effects,
)


def score_and_transcribe(
    lineage: Lineage, generation: Generation, episodes: int
) -> tuple[dict, list[list[Word]]]:
    transcript = Transcript(is_dialogue=bool(lineage.scenario.turns))
    scores, languages = score(lineage, generation, episodes, transcribe=transcript.add)
    if languages:
        write_transcripts(lineage.folder, generation.number, languages, transcript)
    return scores, languages


def rescore_after_resume(lineage: Lineage, recorder: Recorder) -> None:
    """Make the last finished generation's record what it would be in a run that had never stopped.

    A lineage's last generation may be scored on more episodes, and extending it changes which that is.
    And a fault in a user's measure stops a run before that measure is in the record.
    """
    if not recorder.records:
        return
    record, names = recorder.records[-1], [each.__name__ for each in lineage.scenario.parts.measures]
    early = record[UNIT] < lineage.settings.lineage.generations
    wanted, other = scoring_episodes(lineage, early), scoring_episodes(lineage, not early)
    if record["seen"]["episodes"] == other != wanted or not record.keys() >= set(names):
        generation = lineage.stored_generation(record)
        scores, languages = score_and_transcribe(lineage, generation, wanted)
        scores |= users_measures(lineage, generation, languages)
        recorder.amend_stage(scores, {name: record.get(name) for name in MEASURES})


def restore_transcripts(lineage: Lineage, recorder: Recorder) -> None:
    """Replay the scored episodes of any generation whose transcripts are missing."""
    for record in recorder.records:
        number = record[UNIT]
        episodes = ["episodes.csv.gz"] * (not record.get("link") or record["seen"]["success"] is not None)
        episodes += ["turns.csv.gz"] * bool(lineage.scenario.turns)
        lacks_effects = lineage.scenario.turns and not is_stored(lineage.folder, number, "dialogue.json")
        lacks_talk = lineage.talk and not is_stored(lineage.folder, number, "words.json", *episodes)
        lacks_pairs = lineage.population.size > 1 and not is_stored(lineage.folder, number, "population.json")
        try:
            if lacks_talk:
                score_and_transcribe(lineage, lineage.stored_generation(record), record["seen"]["episodes"])
            if lacks_effects and (effects := turn_effects(lineage, lineage.stored_generation(record))):
                write_turn_effects(lineage.folder, number, effects)
            if lacks_pairs and (meetings := meet_everybody(lineage, lineage.stored_generation(record))):
                write_population(lineage.folder, number, _newcomers(lineage, number), meetings)
        except (DamagedCheckpoint, MissingCheckpoint) as error:
            tell(f"Generation {number}'s transcripts cannot be made again. {error}")


def _newcomers(lineage: Lineage, number: int) -> list[int]:
    """Only a user's hand-over knows whom it replaces, so it is called again."""
    own = lineage.scenario.parts.hand_over
    return handed_over(lineage, number, own).newcomers if own and number > 1 else lineage.newcomers(number)
