"""The error that analysis raises for input it cannot use."""


class InputError(ValueError):
    """Input that cannot be analysed. The text names the cause and, where there is one, the fix."""
