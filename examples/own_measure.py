"""A measure of your own, in a claim, its figure and the paper's table: do few symbols breed homonyms?

python examples/own_measure.py
"""

from collections import Counter

from analysis.report import write_paper
from experiment.study import run_study


def homonymy(generation):
    """The share of the meanings whose word also names another meaning."""
    uses = Counter(generation.words)
    return sum(uses[word] > 1 for word in generation.words) / len(generation.words)


GAME = {"scenario": "signalling", "attributes": [4, 4], "message_length": 2}
BUDGET = {"generations": 2, "first_updates": 150, "later_updates": 50, "worlds": 128}
STUDY = {
    "seeds": [0, 1, 2, 3],
    "settings": GAME | BUDGET | {"measures": [homonymy]},
    "conditions": {"few_symbols": {"vocabulary": 3}, "many_symbols": {"vocabulary": 20}},
    "claims": [{"measure": "homonymy", "higher": "few_symbols", "lower": "many_symbols"}],
}

if __name__ == "__main__":
    paper = write_paper(run_study(STUDY))
    print(f"The tables are in {paper}, and the figure is {paper / 'figures' / 'homonymy.pdf'}")
