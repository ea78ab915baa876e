"""A learner of a user's own, named on the command line as tests.toy_learners:Sized."""

from torch import nn

from learners.learner import Assessment, Learner, Policy


class Network(Policy):
    def __init__(self, task, width):
        super().__init__()
        self.task, size = task, task.observation_size
        self.actor = nn.Sequential(
            nn.Linear(size, width), nn.Tanh(), nn.Linear(width, sum(task.actions.sizes))
        )
        self.critic = nn.Linear(size, 1)

    def forward(self, observations, memory=None):
        return self.task.heads(self.actor(observations), observations), None

    def assess(self, observations, hindsight):
        return Assessment(self(observations)[0], self.critic(observations).squeeze(-1))


class Sized(Learner):
    def __init__(self, task, ppo, width=8):
        super().__init__(task, ppo)
        self.width = width

    def make_policy(self):
        return Network(self.task, self.width)
