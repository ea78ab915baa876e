"""Text and tables as LaTeX and as Markdown. Whatever a user named stays text."""

import re

import pandas as pd

_LATEX = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "&%$#_{}"},
        **{letter: f"{{{letter}}}" for letter in "[]*"},  # which a line break would take as its arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "\N{MINUS SIGN}": "$-$",
    }
)
COLUMNS = 3  # of numbers, that fit across a page
_ROWS = 40


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#~&$@])", r"\\\1", _one_line(text))


def latex_table(table: pd.DataFrame, corner: str, caption: str, columns: int = COLUMNS) -> str:
    """A `table` of text as LaTeX that needs no package. It is split if it would not fit on a page."""
    floats = []
    for left in range(0, len(table.columns), columns):
        for top in range(0, len(table), _ROWS):
            part = table.iloc[top : top + _ROWS, left : left + columns]
            head, *body = (" & ".join(map(latex, row)) + r" \\" for row in _rows(part, corner))
            lines = [
                r"\begin{table}[htbp]",
                r"\centering\footnotesize",
                rf"\caption{{{latex('Continued. ' * bool(left or top) + caption)}}}",
                rf"\begin{{tabular}}{{l{'r' * len(part.columns)}}}",
                *(r"\hline", head, r"\hline", *body, r"\hline"),
                r"\end{tabular}",
                r"\end{table}",
            ]
            floats.append("\n".join(lines) + "\n")
    return "\n".join(floats)


def markdown_table(table: pd.DataFrame, corner: str, caption: str) -> str:
    head, *body = (f"| {' | '.join(map(markdown, row))} |" for row in _rows(table, corner))
    return "\n".join([markdown(caption), "", head, "|---|" + "--:|" * len(table.columns), *body, ""])


def _rows(table: pd.DataFrame, corner: str) -> list[list[str]]:
    return [[corner, *map(str, table.columns)], *([*map(str, row)] for row in table.itertuples())]


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
