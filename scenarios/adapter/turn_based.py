"""A turn-based (AEC) environment as a parallel one, in which a step is one agent's turn."""

from typing import Any

from pettingzoo import AECEnv, ParallelEnv

PerAgent = dict[Any, Any]


class TurnBased(ParallelEnv):
    """`agents` holds only the agent whose turn it is. An agent observes on its turns, and at its end."""

    def __init__(self, env: AECEnv) -> None:
        self.env, self.possible_agents, self.metadata = env, env.possible_agents, getattr(env, "metadata", {})
        for name in "observation_space", "action_space", "render", "close":
            setattr(self, name, getattr(env, name))

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[PerAgent, PerAgent]:
        self.env.reset(seed=seed, options=options)
        return self._next_turn(), dict(self.env.infos)

    def step(self, actions: PerAgent) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        env = self.env
        env.step(actions[env.agent_selection])
        rewards, terminated, truncated, infos = map(
            dict, (env.rewards, env.terminations, env.truncations, env.infos)
        )
        last_views = {agent: env.observe(agent) for agent in env.agents if self._is_done(agent)}
        observations = last_views | self._next_turn()
        return (
            observations,
            rewards,
            terminated,
            truncated,
            infos | {agent: env.infos[agent] for agent in self.agents},
        )

    def _next_turn(self) -> PerAgent:
        while self.env.agents and self._is_done(self.env.agent_selection):
            if all(map(self._is_done, self.env.agents)):
                self.agents = []
                return {}
            self.env.step(None)  # by convention, this takes a finished agent out of the game
        self.agents = [self.env.agent_selection] if self.env.agents else []
        return {agent: self.env.observe(agent) for agent in self.agents}

    def _is_done(self, agent: Any) -> bool:
        return self.env.terminations[agent] or self.env.truncations[agent]
