"""Every pupil imitates generation 1, and not the generation before it.

python examples/imitate_the_founder.py
"""

from experiment.iterated import train


def imitate_the_founder(lineage):
    pupil = lineage.new_agent()
    lineage.teach(pupil, lineage.agent(1))
    return pupil


if __name__ == "__main__":
    train(scenario="signalling", attributes=(5, 5), generations=4, hand_over=imitate_the_founder)
