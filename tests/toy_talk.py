"""Tiny games that declare their talk, named on the command line as tests.toy_talk:NAME."""

from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

PLAYED = []  # the meaning of every episode in which somebody has acted, in this process


class Lewis(ParallelEnv):
    """The sender sees a meaning and says one word. In the next step the receiver names each attribute.

    `talk` replaces keys of the declaration. With `partial`, each attribute that is right earns its share.
    """

    possible_agents: ClassVar = ["sender", "receiver"]

    def __init__(self, values=(4, 4), word=(4, 4), honours=False, partial=False, talk=None):
        self.values, self.word, self.honours, self.partial = tuple(values), tuple(word), honours, partial
        declared = {
            "symbols": {"sender": list(range(len(word)))},
            "attributes": dict(zip(("colour", "shape"), values, strict=False)),
            "steps": 1,
            "answer": {"receiver": list(range(len(values)))},
        }
        self.metadata = {"talk": declared | (talk or {})}

    def observation_space(self, agent):
        return spaces.Box(0, 1, (sum(self.values if agent == "sender" else self.word),))

    def action_space(self, agent):
        return spaces.MultiDiscrete(self.word if agent == "sender" else self.values)

    def reset(self, seed=None, options=None):
        random, self.agents, self.heard = np.random.default_rng(seed), list(self.possible_agents), None
        self.meaning = tuple(random.integers(self.values).tolist())
        if self.honours and options:
            self.meaning = options["meanings"][random.integers(len(options["meanings"]))]
        return self.observe(), {"sender": {"meaning": self.meaning}, "receiver": {}}

    def step(self, actions):
        over, right = self.heard is not None, self.answer(actions) == self.meaning
        if over:
            self.agents = []
        else:
            self.heard = actions["sender"]
            PLAYED.append(self.meaning)
        reward = over * float(right.mean() if self.partial else right.all())
        infos = {"success": bool(right.all())} if over else {}
        return self.observe(), *(dict.fromkeys(self.possible_agents, x) for x in (reward, over, False, infos))

    def answer(self, actions):
        return actions["receiver"]

    def observe(self):
        heard = (
            np.zeros(sum(self.word), np.float32) if self.heard is None else one_hots(self.heard, self.word)
        )
        return {"sender": one_hots(self.meaning, self.values), "receiver": heard}


def one_hots(values, sizes):
    return np.concatenate(
        [np.eye(size, dtype=np.float32)[value] for value, size in zip(values, sizes, strict=True)]
    )


class Hummed(Lewis):
    """The word is real numbers."""

    def __init__(self, numbers=3):
        super().__init__((3,), (numbers,), talk={"symbols": {"sender": list(range(numbers))}})

    def action_space(self, agent):
        return spaces.Box(0, 1, self.word) if agent == "sender" else super().action_space(agent)

    def observe(self):
        heard = np.zeros(self.word, np.float32) if self.heard is None else self.heard
        return {"sender": one_hots(self.meaning, self.values), "receiver": heard}


class Steered(Lewis):
    """The sender says a symbol and waves a hand.

    The receiver turns a dial to the meaning, and gives no answer.
    """

    def __init__(self):
        super().__init__((2,), (3,), talk={"symbols": {"sender": [1]}, "answer": None})

    def action_space(self, agent):
        dial = spaces.Box(-1, 1, (1,))
        return spaces.Tuple([dial, spaces.Discrete(3)]) if agent == "sender" else dial

    def step(self, actions):
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items())
        return super().step(actions | {"sender": actions["sender"][1:]})

    def answer(self, actions):
        return (actions["receiver"] > 0).astype(int)


class Dialogue(AECEnv):
    """Turn by turn: the sender says two bits, the receiver nods between them, and then it names one of four.

    The sender's third choice, and the receiver's last three while it nods, are masked.
    """

    possible_agents: ClassVar = ["sender", "receiver"]
    metadata: ClassVar = {
        "talk": {"symbols": {"sender": [0]}, "attributes": {"kind": 4}, "answer": {"receiver": [0]}}
    }

    def observation_space(self, agent):
        return spaces.Discrete(4 if agent == "sender" else 2)

    def action_space(self, agent):
        return spaces.Discrete(3 if agent == "sender" else 4)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.turn, self.bit = list(self.possible_agents), "sender", 0, 0
        self.meaning = int(np.random.default_rng(seed).integers(4))
        self.rewards, self.terminations, self.truncations = (dict.fromkeys(self.agents, 0) for _ in range(3))
        self.infos = {
            "sender": {"meaning": (self.meaning,), "action_mask": np.int8([1, 1, 0])},
            "receiver": {"action_mask": np.int8([1, 0, 0, 0])},
        }

    def observe(self, agent):
        return self.meaning if agent == "sender" else self.bit

    def step(self, action):
        assert self.infos[self.agent_selection]["action_mask"][action]
        self.turn += 1
        if self.agent_selection == "sender":
            self.bit = action
        if self.turn == 3:
            self.infos["receiver"] = {"action_mask": np.ones(4, np.int8)}
        if self.turn == 4:
            self.rewards = dict.fromkeys(self.agents, float(action == self.meaning))
            self.terminations = dict.fromkeys(self.agents, True)
            self.infos["receiver"]["success"] = action == self.meaning
        self.agent_selection = self.possible_agents[self.turn % 2]


SHOWN = []  # the candidates of every episode of Pick in which somebody has acted, in this process


class Pick(Lewis):
    """The receiver picks the sender's meaning among candidates, which come with the word if `late`."""

    def __init__(self, values=(3, 3), candidates=2, honours=False, late=False, talk=None):
        super().__init__(values, (4,), honours, talk={"answer": None} | (talk or {}))
        self.count, self.late = candidates, late

    def observation_space(self, agent):
        return spaces.Box(
            0, 1, (sum(self.values) if agent == "sender" else 4 + self.count * sum(self.values),)
        )

    def action_space(self, agent):
        return spaces.MultiDiscrete([4 if agent == "sender" else self.count])

    def reset(self, seed=None, options=None):
        random, self.agents, self.heard = np.random.default_rng(seed), list(self.possible_agents), None
        pool = options["meanings"] if self.honours and options else list(np.ndindex(self.values))
        self.candidates = [pool[place] for place in random.choice(len(pool), self.count, replace=False)]
        place = random.integers(self.count)
        if self.honours == "target":  # and its distractors come from anywhere
            everything = list(np.ndindex(self.values))
            others = [everything[each] for each in random.integers(len(everything), size=self.count)]
            self.candidates = [*others[:place], self.candidates[place], *others[place + 1 :]]
        self.meaning = self.candidates[place]
        return self.observe(), {"sender": {"meaning": self.meaning}, "receiver": {}}

    def step(self, actions):
        SHOWN.append(self.candidates)
        return super().step(actions)

    def answer(self, actions):
        return np.array(self.candidates[actions["receiver"][0]])

    def observe(self):
        seen, is_hidden = super().observe(), self.late and self.heard is None
        shown = [one_hots(each, self.values) * (not is_hidden) for each in self.candidates]
        return seen | {"receiver": np.concatenate([seen["receiver"], *shown])}
