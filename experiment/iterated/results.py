"""What a user is shown of a lineage: rows and words on the terminal and dashboards, then media and report."""

from analysis.core.errors import InputError
from analysis.core.spacing import evenly_spaced
from analysis.figures.raster import raster_png
from analysis.report import write_report
from analysis.runs.run import Run
from experiment.core.checkpoints import DamagedCheckpoint
from experiment.core.clips import save_clip, save_picture
from experiment.core.recorder import Record, Recorder, stage_name
from experiment.core.run_folder import write_atomically
from experiment.core.seeds import EVALUATION_SEED
from experiment.core.terminal import Terminal
from experiment.iterated import display, measures, transcripts
from experiment.iterated.lineage import UNIT, Lineage
from experiment.iterated.recording import record_episodes
from scenarios.referential.drawing import draw_kind

_CROSS_PLAYERS = 10
_CLIP_EPISODES = 3


class Results:
    def __init__(self, lineage: Lineage, recorder: Recorder, terminal: Terminal) -> None:
        self._lineage, self._recorder, self._terminal = lineage, recorder, terminal
        self._folder, self._say = lineage.folder, terminal.say
        self._reporting = lineage.settings.run.report
        self._say(display.heading(lineage.game))
        for record in recorder.records:
            self._say(display.row(lineage.game, record))

    def show(self, record: Record) -> None:
        game, logger, step = self._lineage.game, self._recorder.logger, record["step"]
        self._say(display.row(game, record))
        if game is None:
            return
        run = Run(self._folder.path)
        logger.table("dictionary", ["kind", "word", "status"], _dictionary(run), step)
        if self._reporting:
            path = self._folder.path / "media" / f"{stage_name(UNIT, record[UNIT])}.raster.png"
            write_atomically(path, raster_png(run))
            logger.picture("raster", path, step)

    def finish(self) -> None:
        game, last = self._lineage.game, self._recorder.records[-1]
        if self._reporting:
            self._terminal.describe("making the report")
            try:
                self._store_media(sorted({1, last[UNIT]}))
            except DamagedCheckpoint as error:
                self._say(f"The report will lack some media. {error}")
        self._recorder.write_summary("finished")
        if game:
            self._say(f"\nThe words of generation {last[UNIT]}{' (a dot is silence)' * game.has_silence}:")
            self._say(display.dictionary(_dictionary(Run(self._folder.path))))
        self._say(f"\nThe run is in {self._folder.path}")
        if self._reporting:
            self._say(f"Its report is {write_report([self._folder.path])}")

    def _store_media(self, generations: list[int]) -> None:
        lineage, game = self._lineage, self._lineage.game
        for number in generations:
            self._store_clip(number)
        if game is None:
            return
        (self._folder.path / "media" / "kinds").mkdir(exist_ok=True)
        for kind in range(len(game.kinds)):
            save_picture(self._folder.path / "media" / "kinds" / f"{kind}.png", draw_kind(game, kind))
        for number in generations:
            if found := measures.listener_features(game, lineage.agents, lineage.load(number)):
                transcripts.write_features(self._folder, number, *found)
        spaced = evenly_spaced(range(1, generations[-1] + 1), _CROSS_PLAYERS)
        matrix = measures.cross_play(game, lineage.agents, [lineage.load(number) for number in spaced])
        self._folder.write_json("transcripts/cross-play.json", {"generations": spaced, **matrix}, indent=None)

    def _store_clip(self, number: int) -> None:
        lineage = self._lineage
        team = lineage.agents.alone(lineage.load(number), 1)
        try:
            frames = record_episodes(lineage.scenario, lineage.game, team, _CLIP_EPISODES, EVALUATION_SEED)
        except InputError as error:
            self._say(f"No clip of generation {number}. {error}")
            return
        path = self._folder.path / "media" / f"{stage_name(UNIT, number)}.gif"
        save_clip(path, frames)
        self._recorder.logger.picture(f"clips/generation_{number}", path, self._recorder.position.step)


def _dictionary(run: Run) -> list[list[str]]:
    return run.words()[["name", "word", "status"]].to_numpy().tolist()
