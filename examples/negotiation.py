"""Negotiation with cheap talk (after Cao et al., 2018): two agents divide a pool of items.

Each knows the pool, and only its own liking for each kind of item. They talk, the proposer offers a division,
and the responder takes it or leaves both with nothing. Talk is cheap: it binds nobody. Agents that share
their gains use it to give each item to whoever likes it more. Success is a deal that no other could improve.

glossogeny iterated --scenario examples.negotiation:Negotiation --generations 1
glossogeny iterated --scenario examples.negotiation:Negotiation --scenario-args selfishness=1 --generations 1
"""

import numpy as np

from scenarios.batched import BatchedGame

ITEMS = ("books", "hats", "balls")
LIKINGS, MOST = 3, 2  # levels of liking, from 0; items of one kind in the pool


class Negotiation(BatchedGame):
    attributes = dict.fromkeys(ITEMS, LIKINGS)  # the responder's likings
    vocabulary = 8
    message_length = 3
    selfishness = 0.0  # 0: each is paid the mean of both gains. 1: only its own

    def play(self, meanings, agents, rng):
        proposer, responder = agents["proposer"], agents["responder"]
        pool = agents.per_scene(rng.integers(1, MOST + 1, meanings.shape))
        likings = agents.per_scene(rng.integers(LIKINGS, size=meanings.shape))
        proposer.see(np.eye(LIKINGS)[likings].reshape(len(pool), -1))
        responder.see(meanings)
        for player in proposer, responder:
            player.see(pool / MOST)

        proposer.say(to=responder)
        responder.say(to=proposer)
        given = np.minimum(proposer.choose(*[MOST + 1] * len(ITEMS)), pool)
        responder.see(given / MOST)
        is_taken = responder.choose(["leave", "take"])[:, 0] == 1

        best = (pool * np.maximum(likings, meanings)).sum(1)
        gains = np.stack([((pool - given) * likings).sum(1), (given * meanings).sum(1)]) * is_taken
        paid = (self.selfishness * gains + (1 - self.selfishness) * gains.mean(0)) / best.clip(1)
        return {"proposer": paid[0], "responder": paid[1], "success": is_taken & (gains.sum(0) == best)}
