"""Progress and messages on the terminal."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_SECONDS_BETWEEN_LINES = 30  # where output goes to a file, and a bar cannot be redrawn
_SECONDS_BETWEEN_UPDATES = 0.1  # of the bar


def say(text: str) -> None:
    """Print, and go on if nobody reads it any more, as after `| head`."""
    with _unless_closed(sys.stdout):
        print(text, flush=True)


def tell(text: str) -> None:
    """Print a warning to standard error, and go on if nobody reads it any more."""
    with _unless_closed(sys.stderr):
        print(text, file=sys.stderr, flush=True)


@contextmanager
def _unless_closed(stream: IO[str]) -> Iterator[None]:
    try:
        yield
    except OSError:
        # From here on it goes nowhere, which also spares a complaint when Python exits.
        with suppress(OSError), Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def plain_console() -> Console:
    """A console on which the user's text is never read as markup."""
    return Console(markup=False, highlight=False, emoji=False)


class Terminal:
    def __init__(self, done: int, total: int) -> None:
        """`done` and `total` count updates."""
        self._console = plain_console()
        columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
        self._bar = Progress(
            *columns,
            TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=total, completed=done, left="")
        self._done, self._total, self._done_here = done, total, 0
        self._started = self._last_line = self._next_update = time.monotonic()

    def __enter__(self) -> "Terminal":
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._console.is_terminal:
            with _unless_closed(self._console.file):
                self._bar.stop()

    def say(self, text: str) -> None:
        if self._console.is_terminal:  # above the bar
            with _unless_closed(self._console.file):
                self._console.print(text, soft_wrap=True)
        else:
            say(text)
        self._last_line = time.monotonic()

    def describe(self, description: str) -> None:
        self._bar.update(self._task, description=description, left="")

    def advance(self, description: str) -> None:
        self._done, self._done_here = self._done + 1, self._done_here + 1
        if (now := time.monotonic()) < self._next_update and self._done < self._total:
            return
        self._next_update = now + _SECONDS_BETWEEN_UPDATES
        seconds = (now - self._started) / self._done_here * (self._total - self._done)
        left = f"{timedelta(seconds=round(seconds))} left"
        self._bar.update(self._task, description=description, completed=self._done, left=left)
        if not self._console.is_terminal and now - self._last_line > _SECONDS_BETWEEN_LINES:
            self.say(f"{description}, {self._done / self._total:.0%} of the run, {left}")
