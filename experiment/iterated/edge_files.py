"""A population's graph, from a file of edges."""

import re
import reprlib
from pathlib import Path

from analysis.core.errors import InputError
from analysis.core.text_files import read_text
from experiment.iterated.population import Edges
from experiment.iterated.settings import GRAPHS

_CELL = re.compile(r"""(?:(?<![0-9-])-)?[^-\s,;|"'{}()]+""")  # 1-2 is two, and -1 is one
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #REF!


def read_edges(path: Path, has_header: bool | None = None) -> Edges:
    """A line for each edge, with two agents' numbers. A header, comments and networkx's {} are skipped."""
    if not path.is_file():
        raise InputError(f"There is no graph {str(path)!r}. Choose {', '.join(GRAPHS)}, or a file of edges.")
    lines = enumerate(read_text(path).splitlines(), 1)
    rows = [(number, cells) for number, line in lines if (cells := _CELL.findall(_COMMENT.sub("", line)))]
    if rows[1:] and all(cell[0].isalpha() for cell in rows[0][1]):
        rows = rows[1:]
    for number, cells in rows:
        if len(cells) != 2 or not all(map(_is_whole, cells)):
            raise InputError(
                f"Line {number} of {path} is {reprlib.repr(' '.join(cells))}. Write the numbers of "
                "two agents, counting from 0, such as 0 1, and no weight."
            )
    return tuple((int(float(first)), int(float(second))) for _, (first, second) in rows)


def _is_whole(cell: str) -> bool:
    try:
        return float(cell).is_integer()  # NumPy saves 1 as 1.0e+00
    except ValueError:
        return False
