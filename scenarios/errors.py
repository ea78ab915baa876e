"""The error that a world raises when its user's choices leave it no way to go on."""


class WorldError(ValueError):
    """Its message names the cause and the fix. It may come in any episode."""
