"""TensorBoard, as an output of the logger."""

import html
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from experiment.core.settings import Values


class TensorBoard(AbstractContextManager["TensorBoard"]):
    """TensorBoard has one axis per event file, so the rows that end a stage also go to a second one.

    Earlier events from `first_step` and `first_stage` on are hidden: a resumed run does that work again.
    """

    def __init__(self, folder: Path, unit: str, first_step: int, first_stage: int, settings: Values) -> None:
        self._prefix = f"by_{unit}"
        self._by_step = _EventFile(folder, first_step)
        self._by_stage = _EventFile(folder / self._prefix, first_stage)
        self.table("settings", ["setting", "value"], list(settings.items()), first_step)

    def scalars(self, values: Mapping[str, float], step: int, stage: int, final: bool) -> None:
        self._by_step.add(step, summary=_row(values, ""))
        if final:
            self._by_stage.add(stage, summary=_row(values, f"{self._prefix}/"))

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], step: int) -> None:
        def line(cells: Sequence[Any], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

        # HTML, not Markdown, in which a user's | or * would turn into formatting.
        body = "".join(line(row, "td") for row in rows)
        self._by_step.add(step, summary=text_pb(name, f"<table>{line(columns, 'th')}{body}</table>"))

    def picture(self, name: str, path: Path, step: int) -> None:
        with Image.open(path) as opened:
            width, height = opened.size
        image = Summary.Image(
            height=height, width=width, colorspace=3, encoded_image_string=path.read_bytes()
        )
        self._by_step.add(step, summary=Summary(value=[Summary.Value(tag=name, image=image)]))

    def __exit__(self, *error: object) -> None:
        for file in self._by_step, self._by_stage:
            with suppress(OSError):  # only after a write has failed, which was reported
                file.records.close()


class _EventFile:
    """Written at once. The usual writer has a thread, which a kill cuts short and a full disk crashes."""

    def __init__(self, folder: Path, first_step: int) -> None:
        folder.mkdir(exist_ok=True)
        self.records = RecordWriter((folder / f"events.out.tfevents.{time.time():.6f}").open("ab"))
        self.add(0, file_version="brain.Event:2")
        self.add(first_step, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, **content: Any) -> None:
        self.records.write(Event(wall_time=time.time(), step=step, **content).SerializeToString())
        self.records.flush()


def _row(values: Mapping[str, float], prefix: str) -> Summary:
    """One event per row: an event per scalar costs more than a small network's update."""
    return Summary(value=[Summary.Value(tag=prefix + name, simple_value=v) for name, v in values.items()])
