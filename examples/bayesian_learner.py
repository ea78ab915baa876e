"""A link that samples a language from its posterior (Griffiths and Kalish, 2007), for tiny games.

In the long run, a chain of them speaks each language as often as their prior says.

glossogeny iterated --scenario signalling --attributes 2 2 --vocabulary 2 --message-length 2 \
    --taught-kinds 2 --generations 30 --learner examples.bayesian_learner:Bayesian
"""

from itertools import product

import numpy as np


class Bayesian:
    """Each place of a word that depends on one attribute alone makes a language `bias` times as likely."""

    def __init__(self, game, bias=4.0):
        self.meanings, self.rng = game.meanings, game.rng
        # The places of a word are independent, so a hypothesis is one place's symbol for every meaning.
        self.hypotheses = np.array(list(product(game.symbols, repeat=len(game.meanings))))
        self.prior = np.array([bias if self.is_regular(symbols) else 1.0 for symbols in self.hypotheses])

    def is_regular(self, symbols):
        attributes = zip(*self.meanings, strict=True)
        return any(len({*zip(values, symbols, strict=True)}) == len({*values}) for values in attributes)

    def learn(self, meanings, words):
        shown, places = self.hypotheses[:, list(map(self.meanings.index, meanings))], []
        for symbols in zip(*words, strict=True):
            posterior = self.prior * (shown == symbols).all(1)
            places.append(self.rng.choice(self.hypotheses, p=posterior / posterior.sum()))
        self.language = dict(zip(self.meanings, zip(*places, strict=True), strict=True))

    def speak(self, meanings):
        return [self.language[meaning] for meaning in meanings]

    def listen(self, words, candidates):
        return [[float(self.language[meaning] == word) for meaning in candidates] for word in words]
