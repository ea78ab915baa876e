"""Tiny PettingZoo environments, named on the command line as tests.toy_envs:NAME."""

import os
from pathlib import Path

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Toy(ParallelEnv):
    def __init__(self, observations, actions):
        self.metadata, self.render_mode = {}, None
        self.possible_agents = list(observations)
        self.observation_spaces, self.action_spaces = observations, actions

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.time, self.cue = list(self.possible_agents), 0, int(self.random.integers(2))
        return {agent: self.observe(agent) for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items())
        self.time += 1
        playing = self.agents
        done = {agent: self.time >= self.lifetime(agent) for agent in playing}
        self.agents = [agent for agent in playing if not done[agent]]
        return (
            {agent: self.observe(agent) for agent in playing},
            {agent: self.reward(agent, actions[agent]) for agent in playing},
            done,
            dict.fromkeys(playing, False),
            {agent: {} for agent in playing},
        )


class Recall(Toy):
    """A cue is shown at the first step only, and repeating it at the last pays 1."""

    def __init__(self, delay=3):
        super().__init__({"solo": spaces.Discrete(3)}, {"solo": spaces.Discrete(2)})
        self.delay = delay

    def lifetime(self, agent):
        return self.delay

    def observe(self, agent):
        return self.cue if self.time == 0 else 2

    def reward(self, agent, action):
        return float(self.time == self.delay and action == self.cue)


class Uneven(Toy):
    """Unlike spaces. `brief` leaves after 2 steps, `long` after 4 or 5. Naming the cue pays 1 a step."""

    def __init__(self):
        seen = {"brief": spaces.Discrete(2), "long": spaces.Dict(cue=spaces.Box(0, 1, (2, 2)))}
        super().__init__(seen, {"brief": spaces.Discrete(2, start=5), "long": spaces.MultiDiscrete([3, 2])})

    def lifetime(self, agent):
        return 2 if agent == "brief" else 4 + self.cue

    def observe(self, agent):
        return self.cue if agent == "brief" else {"cue": np.full((2, 2), self.cue, np.float32)}

    def reward(self, agent, action):
        return float((action - 5 if agent == "brief" else action[0]) == self.cue)


class Dial(Toy):
    """One step. The reward is minus the distance of a dial, from -2 to 2, from -1 or 1 as the cue says."""

    def __init__(self):
        super().__init__({"solo": spaces.Discrete(2)}, {"solo": spaces.Box(-2, 2, (1,))})

    def lifetime(self, agent):
        return 1

    def observe(self, agent):
        return self.cue

    def reward(self, agent, action):
        return -abs(float(action[0]) - (2 * self.cue - 1))


class Broken(Recall):
    def reward(self, agent, action):
        return float("nan") if self.time == self.delay else 0.0


class Fatal(Recall):
    """Ends its process in mid-training, the first time only."""

    def __init__(self, marker):
        super().__init__()
        self.marker = Path(marker)

    def reward(self, agent, action):
        if self.time == self.delay and not self.marker.exists():
            self.marker.touch()
            os._exit(1)
        return super().reward(agent, action)


class OldReset(Recall):
    def reset(self, seed=None):
        return super().reset(seed)[0]


class BadDrawing(Recall):
    def __init__(self, render_mode=None):
        super().__init__()

    def render(self):
        raise RuntimeError("no display")


def reads_text():
    return Toy({"solo": spaces.Text(5)}, {"solo": spaces.Discrete(2)})


def acts_in_text():
    return Toy({"solo": spaces.Discrete(2)}, {"solo": spaces.Text(5)})


class Masked(Toy):
    """The cue forbids two of four choices, among them the one that would pay most.

    `way` says how it is told.
    """

    def __init__(self, way="dict"):
        seen = spaces.Discrete(2)
        if way == "dict":
            seen = spaces.Dict(observation=seen, action_mask=spaces.MultiBinary(4))
        super().__init__(
            {"solo": seen}, {"solo": spaces.MultiDiscrete([4, 2]) if way == "tuple" else spaces.Discrete(4)}
        )
        self.way = way

    def mask(self):
        return np.int8([1, 0, 1, 0] if self.cue else [0, 1, 0, 1])

    def lifetime(self, agent):
        return 2

    def observe(self, agent):
        return (
            {"observation": self.cue, "action_mask": self.mask()}
            if self.way in ("dict", "tutorial")
            else self.cue
        )

    def reward(self, agent, action):
        choice = np.ravel(action)[0]
        assert self.mask()[choice], "a masked action"
        return float(choice >= 2)

    def infos(self):
        masks = {"info": self.mask(), "tuple": (self.mask(), np.int8([1, 1])), "short": [1, 0]}
        return {"solo": {"action_mask": masks[self.way]} if self.way in masks else {}}

    def reset(self, seed=None, options=None):
        return super().reset(seed)[0], self.infos()

    def step(self, actions):
        *rest, _ = super().step(actions)
        return *rest, {"solo": self.infos()["solo"] | {"success": rest[1]["solo"] == 1}}


class Lying(Recall):
    """Returns `observation` or `reward` in the last step, of scored episodes only if `in_scoring`."""

    def __init__(self, observation=(0.0, 1.0), reward=0.0, in_scoring=False):
        super().__init__()
        self.observation_spaces["solo"], self.lies, self.in_scoring = (
            spaces.Box(0, 1, (2,)),
            (observation, reward),
            in_scoring,
        )

    def reset(self, seed=None, options=None):
        self.lying = seed < 2**24 or not self.in_scoring
        return super().reset(seed)

    def observe(self, agent):
        return np.array(self.lies[0], float) if self.lying and self.time == self.delay else np.zeros(2)

    def reward(self, agent, action):
        return float(self.lies[1]) if self.lying else 0.0


class Buggy(Recall):
    def __init__(self, where, missing_file=False):
        self.where, self.missing_file = where, missing_file
        self.stumble("init")
        super().__init__()

    def stumble(self, where):
        if where == self.where:
            return Path("no such file").read_text() if self.missing_file else int("a bug")

    def reward(self, agent, action):
        self.stumble("first step" if self.time == 1 else "training")
        return 0.0
