"""The optional dependencies, which are imported only when used."""

from importlib.util import find_spec

from scenarios.core.errors import WorldError


class MissingExtra(WorldError):
    """Its message is one line, with the install command."""


def need_extra(extra: str, *modules: str) -> None:
    """Fail unless these `modules`, which come with the `extra`, are installed."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtra(f'This needs {module}. Run: pip install "glossogeny[{extra}]"')
