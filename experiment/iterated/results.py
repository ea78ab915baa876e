"""What a user is shown of a lineage: rows and words on the terminal and dashboards, then media and report."""

import traceback

from analysis import report
from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from analysis.core.stored import SHEET_COLUMNS, write_atomically
from analysis.runs.run import Run, add_generation, several_words
from experiment.core.checkpoints import DamagedCheckpoint, MissingCheckpoint
from experiment.core.clips import encode_clip, encode_picture, sheet
from experiment.core.recorder import Record, Recorder, stage_name
from experiment.core.run_folder import to_json
from experiment.core.seeds import EVALUATION_SEED
from experiment.core.terminal import Terminal
from experiment.iterated import display, meetings, transcripts
from experiment.iterated.lineage import UNIT, Lineage
from experiment.iterated.scenario import Draw

_CROSS_PLAYERS = 10
_CLIP_EPISODES = 3
_MANY_KINDS = 100
_VARIATIONS = 10  # of each attribute


class Results:
    """Shows one lineage: its heading at once, each generation as it finishes, and the report at the end."""

    def __init__(self, lineage: Lineage, recorder: Recorder, terminal: Terminal) -> None:
        self._lineage, self._recorder, self._terminal = lineage, recorder, terminal
        self._folder, self._say = lineage.folder, terminal.say
        self._reporting = lineage.settings.run.report
        self._run: Run | None = None
        self._say(display.heading(lineage))
        for record in recorder.records:
            self._say(display.row(lineage, record))

    def show(self, record: Record) -> None:
        logger, step = self._recorder.logger, record["step"]
        self._say(display.row(self._lineage, record))
        if self._lineage.talk is None:
            return
        run = self._run = self._run or Run(self._folder.path)
        add_generation(run, to_json(record))
        logger.table("dictionary", ["kind", "word", "status"], _dictionary(run), step)
        if self._reporting and not self._lineage.settings.chain.has_links:
            from analysis.figures import raster_png  # late, since only a report needs matplotlib

            path = self._folder.path / "media" / f"{stage_name(UNIT, record[UNIT])}.raster.png"
            write_atomically(path, raster_png(run))
            logger.picture("raster", path, step)

    def finish(self) -> None:
        talk, last = self._lineage.talk, self._recorder.records[-1]
        if self._reporting and not self._lineage.settings.chain.has_links:
            self._terminal.describe("making the report")
            self._store_media(last[UNIT])
        self._recorder.write_summary("finished")
        if talk:
            run = Run(self._folder.path)
            whose = f"{'member 0 of ' * (run.population > 1)}generation {last[UNIT]}"
            self._say(f"\nThe words of {whose}{' (a dot is silence)' * (run.silence is not None)}:")
            self._say(display.dictionary(_dictionary(run), len(talk.kinds)))
            if last["all"]["success"] is not None and (several := several_words(run)):
                self._say(f"{len(several):,} kinds have several usual words, which the report lists.")
        self._say(f"\nThe run is in {self._folder.path}")
        if self._reporting:
            self._say(f"Its report is {report.write_report([self._folder.path])}")

    def _store_media(self, last: int) -> None:
        """Store clips, pictures and cross-play, except those that need a damaged checkpoint."""
        lineage, scenario = self._lineage, self._lineage.scenario
        spaced = evenly_spaced(range(1, last + 1), _CROSS_PLAYERS)
        agents = {}
        for number in spaced:
            try:
                agents[number] = lineage.load(number)
            except (DamagedCheckpoint, MissingCheckpoint) as error:
                self._say(f"The report will lack some media. {error}")
        ends = sorted({1, last} & agents.keys())
        self._store_clips(ends)
        if lineage.talk is None:
            return
        self._store_pictures()
        self._store_variations(last)
        for number in ends:
            if found := scenario.listener_features(agents[number]):
                transcripts.write_features(self._folder, number, *found)
        if len(agents) == len(spaced):
            success = meetings.cross_play(scenario, list(agents.values()), scenario.measured)
            matrix = {"generations": spaced, "episodes": scenario.measured, "success": success}
            ends_agents = [agents[number] for number in ends]
            matrix["baseline"] = meetings.cross_play_baseline(scenario, ends_agents, scenario.measured)
            self._folder.write_json("transcripts/cross-play.json", matrix, indent=None)

    def _store_pictures(self) -> None:
        scenario = self._lineage.scenario
        pictures = [
            picture for kind in scenario.listing.kinds if (picture := scenario.picture(kind)) is not None
        ]
        if pictures:
            self._folder.write("media/kinds.png", encode_picture(sheet(pictures, SHEET_COLUMNS)))

    def _store_variations(self, generation: int) -> None:
        """Store the words for meanings that differ in one attribute. A large game's dictionary has few."""
        scenario, first = self._lineage.scenario, self._lineage.scenario.listing.values[0]
        assert scenario.talk is not None
        kinds = scenario.talk.kinds
        if len(kinds) <= _MANY_KINDS or len(first) < 2:
            return
        meanings = [
            (*first[:attribute], value, *first[attribute + 1 :])
            for attribute, count in enumerate(kinds.attributes)
            for value in range(min(count, _VARIATIONS))
        ]
        known = {
            meaning: kind for meaning in (first, *meanings) if (kind := kinds.number(meaning)) is not None
        }
        if len(known) > 1:
            words = scenario.speak(self._lineage.load(generation), list(known.values()))
            document = {"generation": generation, "values": list(known), "words": words}
            self._folder.write_json("transcripts/variations.json", document, indent=None)

    def _store_clips(self, generations: list[int]) -> None:
        scenario, seeds = self._lineage.scenario, range(EVALUATION_SEED, EVALUATION_SEED + _CLIP_EPISODES)
        for number in generations:
            members, pair = self._lineage.load_members(number), self._lineage.population.spread(number, 1)
            try:
                clip = encode_clip(
                    scenario.frames(members, scenario.seats.in_pairs(pair), Draw(), seeds, brief=True), ".gif"
                )
            except Exception as error:  # a game that cannot draw has still trained
                self._say(f"No clips. {error if isinstance(error, InputError) else traceback.format_exc()}")
                return
            path = self._folder.write(f"media/{stage_name(UNIT, number)}.gif", clip)
            self._recorder.logger.picture(f"clips/generation_{number}", path, self._recorder.position.step)


def _dictionary(run: Run) -> list[list[str]]:
    return run.words()[["name", "word", "status"]].to_numpy().tolist()
