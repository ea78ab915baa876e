"""Ctrl-C, and a scheduler's SIGTERM."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from experiment.core.terminal import tell


@contextmanager
def stop_deferred() -> Iterator[list[int]]:
    """A first request to stop goes into the list, and waits for the block's end. A second does not wait."""
    in_main_thread = threading.current_thread() is threading.main_thread()  # only that one gets signals
    handlers: dict[int, Any] = {
        number: handler
        for number in (signal.SIGINT, signal.SIGTERM)
        if in_main_thread and callable(handler := signal.getsignal(number))
    }
    requests: list[int] = []

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def note(number: int, frame: object) -> None:
        requests.append(number)
        restore()
        with suppress(RuntimeError):  # the signal may have come in the middle of another message
            tell("Stopping at the next checkpoint. Ctrl-C again stops at once.")

    for number in handlers:
        signal.signal(number, note)
    try:
        yield requests
    finally:
        restore()
        # This also replaces an error, such as that of a worker which got the same signal.
        for number in requests:
            handlers[number](number, None)
