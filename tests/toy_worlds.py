"""Tiny one-agent tasks, each of which needs one ability."""

import gymnasium
import numpy as np
from gymnasium import spaces

from scenarios.text_gym import Translator


class Recall(gymnasium.Env):
    """The first view shows one of two cues. After `delay` blank views, the action must name it."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 1, (3,))

    def __init__(self, delay=2):
        self.delay = delay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return self.view(), {}

    def step(self, action):
        ended = self.time == self.delay
        self.time += 1
        won = ended and action == self.cue
        return self.view(), float(won), ended, False, {"success": won} if ended else {}

    def view(self):
        return np.eye(3, dtype=np.float32)[2 if self.time else self.cue]


class Obey(Recall):
    """Only the mission tells which action pays."""

    observation_space = spaces.Dict(image=spaces.Box(0, 9, (3, 3, 3), np.uint8), mission=spaces.Text(40))

    def __init__(self):
        super().__init__(delay=0)

    def view(self):
        return {
            "image": np.ones((3, 3, 3), np.uint8),
            "mission": ("go to the key", "go to a red ball")[self.cue],
        }


class Diary(Recall):
    """Has a goal, and data of its own to save."""

    def __init__(self, goal_id):
        super().__init__(delay=0)
        self.goal_id, self.termination_set = goal_id, []

    def step(self, action):
        if self.cue not in self.termination_set:
            self.termination_set.append(self.cue)
        return super().step(action)

    def save_data(self, folder):
        (folder / "cues.txt").write_text(str(sorted(self.termination_set)))


def punish(observations, actions, rewards, ends):
    return -rewards


gymnasium.register("Recall-v0", Recall)
gymnasium.register("Obey-v0", Obey)


class Teller(Translator):
    def state(self, observation):
        return "say yes" if observation[1] else "say no"
