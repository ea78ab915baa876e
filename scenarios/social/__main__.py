"""What social worlds there are: `python -m scenarios.social [NAME]`."""

import os
import sys

import tyro

from scenarios.social import TEST_SETS, TREES, describe_tree


def main(name: str | None = None, /) -> None:
    """List the social worlds and the test sets.

    Args:
        name: A world, to print its tree of parameters, or a test set, to list its members.
    """
    if name is None:
        print(*sorted(TREES), *TEST_SETS, sep="\n")
    elif name in TEST_SETS:
        print(*TEST_SETS[name], sep="\n")
    else:
        print(describe_tree(name))


if __name__ == "__main__":
    try:
        tyro.cli(main, prog=os.environ.get("GLOSSOGENY_COMMAND"))
    except ValueError as error:
        sys.exit(f"error: {error}")
