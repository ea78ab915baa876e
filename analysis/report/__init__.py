"""One self-contained HTML page about a run or a study, or comparing several runs; and a paper's parts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.report.writing import write_paper, write_report, write_study

__all__ = ["write_paper", "write_report", "write_study"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command answers --help and Ctrl-C before matplotlib has loaded.
    if name in __all__:
        return getattr(import_module("analysis.report.writing"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
