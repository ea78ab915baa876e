"""One process at a time writes to a run's folder."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from analysis.core.errors import InputError
from experiment.core.terminal import tell

LOCK, LEASE = ".lock", ".lease"
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_LEASE_SECONDS = 30.0


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock if this process dies. Where it has no locks, a lease runs out instead."""
    with ExitStack() as held:
        try:
            try:
                held.enter_context(
                    filelock.FileLock(path := folder / LOCK, blocking=False, fallback_to_soft=False)
                )
            except OSError as error:
                if error.errno not in _NO_FLOCK:
                    raise
                held.enter_context(_lease(path := folder / LEASE))
        except filelock.Timeout:
            raise InputError(
                f"{folder} is in use by another run, which holds {path}. Stop it, or choose another --out."
            ) from None
        yield


def _lease(path: Path) -> filelock.SoftFileLease:
    def give_way(_: object) -> None:
        tell(f"error: another process has taken over {path}, so this one stops.")
        os._exit(1)  # at once, as a kill would: it must write nothing more

    if path.exists():
        tell(f"Waiting up to {1.5 * _LEASE_SECONDS:.0f} s to see whether the run that holds {path} is alive.")
    return filelock.SoftFileLease(
        path, lease_duration=_LEASE_SECONDS, timeout=1.5 * _LEASE_SECONDS, on_compromise=give_way
    )
