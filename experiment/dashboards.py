"""TensorBoard and wandb, as outputs of the logger."""

import html
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter

from experiment.errors import UserError
from experiment.settings import Values, WandbSettings


class TensorBoard(AbstractContextManager["TensorBoard"]):
    """TensorBoard has one axis per event file, so the rows that end a stage also go to a second one."""

    def __init__(self, folder: Path, unit: str, step: int, stages: int, settings: Values) -> None:
        self._prefix = f"by_{unit}"
        # Purging hides the events of work that a resumed run does again.
        self._by_step = SummaryWriter(str(folder), purge_step=step + 1)
        self._by_stage = SummaryWriter(str(folder / self._prefix), purge_step=stages + 1)
        self.table("settings", ["setting", "value"], list(settings.items()), step)

    def scalars(self, values: Mapping[str, float], step: int, stage: int, final: bool) -> None:
        self._write(self._by_step, [Summary.Value(tag=k, simple_value=v) for k, v in values.items()], step)
        if final:
            tagged = [Summary.Value(tag=f"{self._prefix}/{k}", simple_value=v) for k, v in values.items()]
            self._write(self._by_stage, tagged, stage)

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], step: int) -> None:
        def line(cells: Sequence[Any], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

        # HTML, not Markdown, in which a user's | or * would turn into formatting.
        body = "".join(line(row, "td") for row in rows)
        self._by_step.add_text(name, f"<table>{line(columns, 'th')}{body}</table>", step)

    def picture(self, name: str, path: Path, step: int) -> None:
        with Image.open(path) as opened:
            width, height = opened.size
        image = Summary.Image(
            height=height, width=width, colorspace=3, encoded_image_string=path.read_bytes()
        )
        self._write(self._by_step, [Summary.Value(tag=name, image=image)], step)

    def flush(self) -> None:
        self._by_step.flush()
        self._by_stage.flush()

    def __exit__(self, *error: object) -> None:
        self._by_step.close()
        self._by_stage.close()

    @staticmethod
    def _write(writer: Any, values: list[Any], step: int) -> None:
        # One event per row: an event per scalar costs more than a small network's update.
        writer.file_writer.add_summary(Summary(value=values), step)


class Wandb(AbstractContextManager["Wandb"]):
    """Steps are logged as fields, because wandb drops rows whose own step does not rise."""

    def __init__(
        self, folder: Path, unit: str, run_id: str, options: WandbSettings, settings: Values
    ) -> None:
        import wandb

        self._wandb, self._folder, self._unit = wandb, folder.resolve(), unit
        # In a group, such as a study, a folder's own name may say only the seed.
        name = "/".join(self._folder.parts[-2:]) if options.wandb_group else self._folder.name
        with self._files_in_folder():
            self._run = wandb.init(
                dir=self._folder,
                mode=options.wandb,
                project=options.wandb_project,
                entity=options.wandb_entity,
                group=options.wandb_group,
                tags=options.wandb_tags,
                name=name,
                id=run_id,
                resume="allow" if options.wandb == "online" else None,
                config=settings,
                reinit="create_new",
                settings=wandb.Settings(console="off", quiet=True),
            )
        self._run.define_metric("*", step_metric="step")

    def scalars(self, values: Mapping[str, float], step: int, stage: int, final: bool) -> None:
        self._run.log({**values, "step": step, self._unit: stage})

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], step: int) -> None:
        with self._files_in_folder():
            table = self._wandb.Table(columns=list(columns), data=[list(row) for row in rows])
            self._run.log({name: table, "step": step})

    def picture(self, name: str, path: Path, step: int) -> None:
        is_clip = path.suffix == ".gif"
        media = self._wandb.Video(str(path), format="gif") if is_clip else self._wandb.Image(str(path))
        self._run.log({name: media, "step": step})

    def flush(self) -> None:
        """wandb's own process writes rows as they come."""

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        self._run.finish(exit_code=int(error is not None))

    @contextmanager
    def _files_in_folder(self) -> Iterator[None]:
        """Only environment variables keep wandb's staged tables and its cache out of the home folder."""
        places = {
            f"WANDB_{kind}_DIR": str(self._folder / "wandb" / kind.lower()) for kind in ("DATA", "CACHE")
        }
        before = {name: os.environ[name] for name in places if name in os.environ}
        os.environ.update(places)
        try:
            yield
        finally:
            for name in places:
                del os.environ[name]
            os.environ.update(before)


def check_wandb(options: WandbSettings) -> None:
    """Find what would stop wandb before a run folder is made."""
    if options.wandb == "disabled":
        return
    import wandb

    try:
        wandb.Settings(project=options.wandb_project, run_tags=options.wandb_tags)
        if options.wandb == "online" and not wandb.login():
            raise wandb.Error("you are not logged in")
    except (wandb.Error, ValueError) as error:
        raise UserError(
            f"wandb cannot start: {error}. Check the --wandb-* settings; to log online, run `wandb login`."
        ) from None
