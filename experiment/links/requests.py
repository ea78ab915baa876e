"""A generation's requests to a language model, stored with their replies, so that none is made twice."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


class Requests:
    """The file has a line of JSON for each `request` and its `reply`."""

    def __init__(self, path: Path) -> None:
        self._path, self._replies = path, dict[str, Any]()
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, KeyError, TypeError):  # a kill may cut a line short
                stored = json.loads(line)
                self._replies[json.dumps(stored["request"])] = stored["reply"]

    def reply(self, request: dict[str, Any], ask: Callable[[], Any]) -> Any:
        """The stored reply to this `request`, or else what `ask` gives, once that is on the disk."""
        if (key := json.dumps(request)) not in self._replies:
            reply = ask()
            with self._path.open("a+b") as file:
                file.seek(max(0, file.tell() - 1))
                start = b"" if file.read() in (b"", b"\n") else b"\n"
                file.write(start + json.dumps({"request": request, "reply": reply}).encode() + b"\n")
                file.flush()
                os.fsync(file.fileno())
            self._replies[key] = reply
        return self._replies[key]
