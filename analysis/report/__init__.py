"""One self-contained HTML page about a run or a study, or comparing several runs."""

from analysis.report.writing import write_report, write_study

__all__ = ["write_report", "write_study"]
