"""One self-contained HTML page about a run, or comparing several."""

from analysis.report.writing import write_report

__all__ = ["write_report"]
