"""wandb, as an output of the logger."""

import os
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from analysis.core.errors import InputError
from experiment.core.settings import Values, WandbSettings
from experiment.core.terminal import tell

_UPLOAD_SECONDS = 300  # to wait at a run's end, in case the network has gone


class Wandb(AbstractContextManager["Wandb"]):
    """If wandb fails, training goes on without it.

    Steps are logged as fields, because wandb drops rows whose own step does not rise.
    """

    def __init__(
        self, folder: Path, unit: str, run_id: str, options: WandbSettings, settings: Values
    ) -> None:
        import wandb

        self._wandb, self._folder, self._unit = wandb, folder.resolve(), unit
        self._run: Any = None
        self._failed, self._own_step = False, -1
        # In a group, such as a study, a folder's own name may say only the seed.
        own, chosen = self._folder.parts[-2:], os.environ.get("WANDB_NAME")
        if options.wandb_group and own[-1].startswith("seed-"):
            name = "/".join(filter(None, [chosen, *own]))
        else:
            name = chosen or "/".join(own if options.wandb_group else own[-1:])
        with self._surviving(), _files_in(_service_folder().name):
            self._run = wandb.init(
                dir=os.environ.get("WANDB_DIR") or self._folder,
                mode=options.wandb,
                project=options.wandb_project,
                entity=options.wandb_entity,
                group=options.wandb_group,
                tags=options.wandb_tags,
                name=name,
                id=run_id,
                resume="allow",  # offline too, so that `wandb sync` joins a run's files
                config=settings,
                reinit="create_new",
                settings=wandb.Settings(
                    console=os.environ.get("WANDB_CONSOLE", "off"),  # type: ignore[arg-type]
                    quiet=True,
                    finish_timeout=_UPLOAD_SECONDS,
                ),
            )
            self._run.define_metric("*", step_metric="step")

    def scalars(self, values: Mapping[str, float], step: int, stage: int, final: bool) -> None:
        self._log(lambda: {**values, self._unit: stage}, step)

    def table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]], step: int) -> None:
        def make_row() -> Values:
            table = self._wandb.Table(list(columns), list(map(list, rows)))
            if self._run.offline:  # or it would be an artifact too, whose full path breaks if the run moves
                table.bind_to_run(self._run, name, step)
            return {name: table}

        with _files_in(self._folder / "wandb"):
            self._log(make_row, step)

    def picture(self, name: str, path: Path, step: int) -> None:
        if path.suffix == ".gif":
            self._log(lambda: {name: self._wandb.Video(str(path), format="gif")}, step)
        else:
            self._log(lambda: {name: self._wandb.Image(str(path))}, step)

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if self._run is None:
            return
        # This link leads to the service's log, which tells of other runs too, and ends with the process.
        with suppress(OSError):
            Path(self._run.settings.log_dir, "debug-core.log").unlink()
        try:
            self._run.finish(exit_code=int(error is not None))
        except Exception as failure:
            self._give_up(failure)
            # Its service has gone. Left alone, wandb would try it again at exit, and in the next run.
            with suppress(Exception, SystemExit):
                self._wandb.teardown()

    def _log(self, make_row: Callable[[], Values], step: int) -> None:
        if not self._failed:
            with self._surviving():
                # Offline, wandb cannot know where a resumed run had got to, and would count from 0 again.
                self._own_step = max(self._own_step + 1, step)
                own = self._own_step if self._run.offline else None
                self._run.log({**make_row(), "step": step}, step=own, commit=True)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as failure:  # wandb passes on those of its sockets, files and server
            self._give_up(failure)

    def _give_up(self, failure: Exception) -> None:
        if not self._failed:
            tell(
                f"wandb failed ({failure!r}), so the run goes on without it. Every row is still in "
                f"{self._folder / 'metrics.csv'} and in TensorBoard."
            )
        self._failed = True


@cache
def _service_folder() -> TemporaryDirectory[str]:
    """One service serves all the runs of a process, so its own logs belong in no run's folder."""
    return TemporaryDirectory(prefix="wandb-service-", ignore_cleanup_errors=True)


@contextmanager
def _files_in(folder: Path | str) -> Iterator[None]:
    """Only environment variables keep wandb's staged tables and its cache out of the home folder."""
    places = {
        name: str(Path(folder, kind.lower()))
        for kind in ("DATA", "CACHE")
        if (name := f"WANDB_{kind}_DIR") not in os.environ
    }
    os.environ.update(places)
    try:
        yield
    finally:
        for name in places:
            del os.environ[name]


def new_run_id() -> str:
    """In a sweep, wandb has chosen it."""
    return (_in_sweep() and os.environ.get("WANDB_RUN_ID")) or uuid.uuid4().hex[:12]


def from_environment() -> Values:
    """The settings that wandb's own variables give."""
    names = {"project": "PROJECT", "entity": "ENTITY", "group": "RUN_GROUP", "tags": "TAGS"}
    found: Values = {
        f"wandb_{ours}": text for ours, theirs in names.items() if (text := os.environ.get(f"WANDB_{theirs}"))
    }
    if tags := found.get("wandb_tags"):
        found["wandb_tags"] = [tag.strip() for tag in tags.split(",") if tag.strip()]
    return found


def _in_sweep() -> bool:
    return bool(os.environ.get("WANDB_SWEEP_ID"))


def check_wandb(options: WandbSettings) -> None:
    """Find what would stop wandb before a run folder is made."""
    if options.wandb == "disabled":
        if _in_sweep():
            warnings.warn("The sweep will get no results. Add --wandb online to its command.", stacklevel=1)
        return
    if os.environ.get("WANDB_RUN_ID") and not _in_sweep():
        warnings.warn("WANDB_RUN_ID is not used: each run keeps the id in its config.json.", stacklevel=1)
    if (mode := os.environ.get("WANDB_MODE")) and mode != options.wandb == "offline":
        warnings.warn(f"--wandb offline overrides WANDB_MODE={mode}.", stacklevel=1)
    import wandb

    try:
        with _files_in(_service_folder().name):  # logging in may start the service
            wandb.Settings(project=options.wandb_project, run_tags=options.wandb_tags)
            # login also answers False if the caller has a run of their own under way. It only looks for a
            # key here: to verify one needs the server, and an outage must not stop a run.
            if options.wandb == "online" and wandb.run is None and not wandb.login(verify=False):
                raise wandb.Error("you are not logged in, or WANDB_MODE is offline or disabled")
    except (wandb.Error, ValueError) as error:
        raise InputError(
            f"wandb cannot start: {error}. Check the --wandb-* settings; to log online, run `wandb login`."
        ) from None
