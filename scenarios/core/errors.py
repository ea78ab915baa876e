"""Errors of worlds that a command reports without a traceback."""


class WorldError(ValueError):
    """The user's choices leave a world no way to go on, in any episode. The message names the fix."""


class WorkerLost(ChildProcessError):
    """A process that had a share of the work has died."""
