"""Withhold a corner of the meanings from every generation, and see whether the language reaches it.

python examples/held_out_region.py
"""

from experiment.iterated import train


def corner(meaning, size=2):
    """True for the meanings whose values are all among the first `size`."""
    return max(meaning) < size


if __name__ == "__main__":
    # The column "never" is the success on the corner.
    train(scenario="signalling", attributes=(5, 5), generations=3, never_seen=corner)
