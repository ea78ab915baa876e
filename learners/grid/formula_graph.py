"""A batch of formulas as one graph, in which equal subformulas are one node."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

EDGES = 4  # into a node: from itself, and from its only, its left and its right argument


@dataclass
class FormulaGraph:
    """Node 0 stands for whatever is absent, and has the padding token. Nodes nearer a root come first."""

    tokens: np.ndarray  # [nodes]
    sources: np.ndarray  # [nodes, EDGES]: the node that each edge comes from
    depths: np.ndarray  # [nodes], ascending: the fewest levels between the node and a root
    members: np.ndarray  # the node at each position of each formula, one formula after another
    offsets: np.ndarray  # [formulas]: where each begins in `members`, with its root


def build_graph(formulas: np.ndarray, arities: tuple[int, ...]) -> FormulaGraph:
    """`formulas` are [n, length]: tokens in prefix order, then zeros."""
    texts = [row.tobytes().rstrip(b"\0") for row in formulas.astype(np.uint8)]
    trees = [_parse(text, arities) for text in (b"", *texts)]
    sizes = np.array([len(tree) for tree in trees])
    positions = np.concatenate(trees)
    keys, tokens, depths, steps = positions[:, 0], positions[:, 1], positions[:, 2], positions[:, 3:]

    # Each subformula is represented by its shallowest occurrence. The order never depends on the keys'
    # values, which differ between processes.
    by_depth = np.argsort(depths.astype(np.int16), kind="stable")
    _, firsts, groups = np.unique(keys[by_depth], return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    chosen = by_depth[firsts[order]]
    nodes = np.empty(len(positions), dtype=np.int64)
    nodes[by_depth] = np.argsort(order)[groups]

    sources = nodes[np.where(steps[chosen] < 0, 0, chosen[:, None] + steps[chosen])]
    return FormulaGraph(tokens[chosen], sources, depths[chosen], nodes[1:], sizes.cumsum()[:-1] - 1)


@lru_cache(maxsize=2**14)
def _parse(formula: bytes, arities: tuple[int, ...]) -> np.ndarray:
    """A row for each token: a 64-bit hash of the subformula that it begins, the token, its depth, and for
    each edge how many positions ahead its source lies (-1: there is none).
    """
    if not formula:
        return np.array([[hash(formula), 0, 0] + [-1] * EDGES])
    rows: list[list[int]] = []

    def read(depth: int) -> None:
        start = len(rows)
        if start == len(formula) or not 0 < formula[start] < len(arities):
            raise ValueError(f"The formula {list(formula)} lacks a known token at position {start}.")
        row = [0, formula[start], depth, 0, -1, -1, -1]
        rows.append(row)
        for column in ((), (4,), (5, 6))[arities[formula[start]]]:
            row[column] = len(rows) - start
            read(depth + 1)
        row[0] = hash(formula[start : len(rows)])

    read(0)
    if len(rows) < len(formula):
        raise ValueError(f"The formula {list(formula)} goes on after its end at position {len(rows)}.")
    return np.array(rows)
