"""Cheap talk: a seller knows a good's quality, and gains from a high estimate. The buyer wants the truth.

The greater the seller's greed, the fewer qualities its words tell apart.

glossogeny iterated --scenario examples.conflict:Market --scenario-args greed=0.5 --generations 1
"""

from scenarios.batched import BatchedGame

GRADES = 6


class Market(BatchedGame):
    attributes = (GRADES,)
    message_length = 1
    greed = 0.3

    def play(self, meanings, agents, rng):
        seller, buyer = agents["seller"], agents["buyer"]
        seller.see(meanings)
        seller.say(to=buyer)
        estimate = buyer.choose(GRADES, answer=meanings)[:, 0]
        is_right = estimate == meanings[:, 0]
        return {"seller": is_right + self.greed * estimate, "buyer": is_right}
