"""A loss on complexity: the information, in bits, that a word of one symbol carries about its meaning.

A higher weight moves a colour language down the bound, to fewer and broader words.

glossogeny iterated --preset colour --losses examples.complexity_penalty:complexity --losses-args weight=0.2
"""

import math


def complexity(interaction, weight=0.1):
    words = interaction.logits[:, 0].log_softmax(-1)  # [episodes, vocabulary]; the episodes follow the need
    any_meaning = words.logsumexp(0) - math.log(len(words))
    return weight * (words.exp() * (words - any_meaning)).sum(-1).mean() / math.log(2)
