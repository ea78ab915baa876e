"""A dialogue as a user might write it, and agents that play it by a known protocol."""

from itertools import permutations

import numpy as np
import torch
from gymnasium.spaces import Box, MultiDiscrete
from pettingzoo import ParallelEnv
from torch import nn

from learners.learner import Assessment, Learner, Policy

NAMES = {"colour": ["red", "green", "blue"], "shape": ["ball", "box", "key"], "size": ["S", "M", "L"]}
TASKS = list(permutations(range(3), 2))
TALK = {"symbols": {"bob": [0], "ann": [0]}, "attributes": dict.fromkeys(NAMES, 3), "names": NAMES}
SPEAKERS = ["ann", "bob", "ann", "bob", "ann", "bob"]


class Undeclared(ParallelEnv):
    """Ann asks and Bob replies, three times. She then names two attributes of his object."""

    possible_agents = ("bob", "ann")
    metadata = {"talk": TALK}  # noqa: RUF012

    def observation_space(self, agent):
        return Box(0, 9, (11,))  # the object, the task, the step, and each symbol so far

    def action_space(self, agent):
        return MultiDiscrete([3, 3, 3] if agent == "ann" else [3])

    def reset(self, seed=None, options=None):
        random, self.agents, self.said = np.random.default_rng(seed), list(self.possible_agents), []
        offered = (options or {}).get("meanings") or list(np.ndindex(3, 3, 3))
        self.object, self.task = offered[random.integers(len(offered))], int(random.integers(len(TASKS)))
        return self.observe(), {
            "bob": {"meaning": self.object},
            "ann": {"meaning": None, "context": self.task},
        }

    def observe(self):
        public = [len(self.said), *self.said, *[0] * (6 - len(self.said))]
        seen = {"bob": [*self.object, 0, *public], "ann": [0, 0, 0, self.task, *public]}
        return {agent: np.array(own, np.float32) for agent, own in seen.items()}

    def step(self, actions):
        is_over = len(self.said) == len(SPEAKERS)
        won = is_over and list(actions["ann"][1:]) == [self.object[each] for each in TASKS[self.task]]
        if is_over:
            self.agents = []
        else:
            self.said.append(actions[SPEAKERS[len(self.said)]][0])
        outcome = float(won), is_over, False, {"success": won} if is_over else {}
        return self.observe(), *(dict.fromkeys(self.possible_agents, each) for each in outcome)


class Declared(Undeclared):
    def __init__(self, **changes):
        own = {"turns": SPEAKERS, "context": {"ann": 6}, "answer": {"ann": [1, 2]}, "asked": TASKS}
        self.metadata = {"talk": TALK | own | changes}


class Protocol(Policy):
    """A question is an attribute's number, and its reply is that attribute's value.

    The third round is idle: Bob says 0 whatever he is asked, and Ann does not listen.
    """

    def __init__(self, task):
        super().__init__()
        self.task, self.value = task, nn.Parameter(torch.zeros(()))

    def forward(self, observations, memory=None):
        seen = observations.long()
        values, (task, step), said = seen[..., :3], seen[..., 3:5].unbind(-1), seen[..., 5:11]
        question = torch.tensor(TASKS)[task].gather(-1, (step // 2).clamp(max=1)[..., None])[..., 0]
        reply = values.gather(-1, said.gather(-1, (step - 1).clamp(min=0)[..., None]))[..., 0] * (step < 4)
        symbol = torch.where(seen[..., 11] == 1, reply, question)
        chosen = dict(zip(self.task.answers, (said[..., 1], said[..., 3]), strict=True))
        chosen[self.task.symbols[0]] = symbol
        heads = enumerate(self.task.actions.sizes)
        logits = [nn.functional.one_hot(chosen.get(head, 0 * step), size) for head, size in heads]
        return self.task.heads(50.0 * torch.cat(logits, -1), observations), None

    def assess(self, observations, hindsight):
        return Assessment(self(observations)[0], values=self.value.expand(observations.shape[:2]))


class Scripted(Learner):
    def make_policy(self):
        return Protocol(self.task)
