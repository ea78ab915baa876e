"""A loss on the entropy of the symbols in use, so that a language makes do with few.

glossogeny iterated --scenario signalling --losses examples.entropy_minimisation:usage_entropy
"""


def usage_entropy(interaction, weight=0.1):
    usage = interaction.logits.softmax(-1).mean(0)  # [length, vocabulary]: how often each symbol is said
    entropy = -(usage * (usage + 1e-9).log()).sum()
    return weight * interaction.progress * entropy  # rising, so that a language is found first
