"""Cheap talk, after Crawford and Sobel (1982): the sender wants a higher action than the receiver does.

The larger the bias, the fewer states the sender's words tell apart.

glossogeny iterated --scenario examples.conflict:CheapTalk --scenario-args bias=2 --generations 1
"""

from scenarios.batched import BatchedGame

STATES = 8


class CheapTalk(BatchedGame):
    attributes = (STATES,)
    message_length = 1
    bias = 1.0

    def play(self, meanings, agents, rng):
        sender, receiver = agents["sender"], agents["receiver"]
        sender.see(meanings)
        sender.say(to=receiver)
        action = receiver.choose(STATES, answer=meanings)
        error = (action - meanings)[:, 0]
        return {"sender": -((error - self.bias) ** 2), "receiver": -(error**2)}
