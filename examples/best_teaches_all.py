"""The most successful member of a population teaches the whole next generation.

python examples/best_teaches_all.py
"""

from experiment.iterated import train


def best_teaches_all(lineage):
    members = range(lineage.population)
    elders = [lineage.agent(lineage.number - 1, member) for member in members]
    best = max(elders, key=lineage.success)  # on training meanings, so that no withheld one has a say
    pupils = [lineage.new_agent() for _ in members]
    return lineage.map(lambda pupil: lineage.teach(pupil, best), pupils)


if __name__ == "__main__":
    train(scenario="signalling", attributes=(5, 5), generations=3, population=4, hand_over=best_teaches_all)
