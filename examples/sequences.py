"""Meanings that are sequences: routes of one to three steps, which a follower must repeat.

A route's attributes are its steps, with "stop" after its end. The built-in topsim compares them by place,
so the measure below compares routes by edit distance: "left up" is then one edit from "down left up".

glossogeny iterated --scenario examples.sequences:Routes --measures examples.sequences:edit_topsim
"""

from itertools import product

import numpy as np

import analysis
from scenarios.batched import BatchedGame, Referents

STEPS, LONGEST = ["stop", "up", "down", "left", "right"], 3
ROUTES = [
    (*route, *[0] * (LONGEST - length))
    for length in range(1, LONGEST + 1)
    for route in product(range(1, len(STEPS)), repeat=length)
]


class Routes(BatchedGame):
    referents = Referents(dict.fromkeys(["first", "second", "third"], STEPS), np.array(ROUTES))
    vocabulary = 10
    message_length = 4

    def play(self, meanings, agents, rng):
        guide, follower = agents["guide"], agents["follower"]
        guide.see(meanings)
        guide.say(to=follower)
        return (follower.choose(*[STEPS] * LONGEST, answer=meanings) == meanings).mean(1)


def edit_topsim(generation):
    routes = [[step for step in meaning if step] for meaning in generation.meanings]
    return analysis.topsim(routes, generation.words, meaning_distance="edit")
