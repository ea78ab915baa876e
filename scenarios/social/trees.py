"""Parameter trees. A parameter chooses one of its values, and a value brings in every parameter below it."""

from collections import deque
from collections.abc import Iterator, Mapping
from random import Random

Tree = Mapping[str, Mapping[str, "Tree"]]  # parameter: {value: the tree below it}


def one_of(*values: str) -> dict[str, Tree]:
    return {value: {} for value in values}


def sample(tree: Tree, random: Random, pinned: Mapping[str, str] | None = None) -> dict[str, str]:
    """Breadth first, so a deeper parameter overrides a shallower. A `pinned` value wins if offered."""
    chosen, waiting = {}, deque(tree.items())
    while waiting:
        name, values = waiting.popleft()
        value = (pinned or {}).get(name, "")
        chosen[name] = value if value in values else random.choice(list(values))
        waiting.extend(values[chosen[name]].items())
    return chosen


def offered(tree: Tree, name: str) -> set[str]:
    """The values that a parameter has anywhere in the tree."""
    below = (offered(branch, name) for values in tree.values() for branch in values.values())
    return set(tree.get(name, ())).union(*below)


def outline(tree: Tree, indent: str = "") -> Iterator[str]:
    for name, values in tree.items():
        if not any(values.values()):
            yield f"{indent}{name}: {' | '.join(values)}"
            continue
        yield f"{indent}{name}:"
        for value, branch in values.items():
            yield f"{indent}  {value}"
            yield from outline(branch, indent + "    ")
