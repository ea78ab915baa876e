"""A turn-based (AEC) environment as a parallel one, in which a step is one agent's turn."""

from typing import Any

from pettingzoo import AECEnv, ParallelEnv

from scenarios.adapter.late_pay import LatePay

PerAgent = dict[Any, Any]


class TurnBased(ParallelEnv):
    """`agents` holds only the agent whose turn it is. An agent observes on its turns, and at its end."""

    def __init__(self, env: AECEnv) -> None:
        self.env, self.possible_agents, self.metadata = env, env.possible_agents, getattr(env, "metadata", {})
        for name in "observation_space", "action_space", "render", "close":
            setattr(self, name, getattr(env, name))
        self._has_own_last = type(env).last is not AECEnv.last

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[PerAgent, PerAgent]:
        self.env.reset(seed=seed, options=options)
        self._late_pay, self._ended = LatePay(), set[Any]()
        return self._next_turn(), dict(self.env.infos)

    def step(self, actions: PerAgent) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        env = self.env
        env.step(actions[env.agent_selection])
        rewards, terminated, truncated, infos = map(
            dict, (env.rewards, env.terminations, env.truncations, env.infos)
        )
        self._late_pay.record_rewards(rewards)
        last_views = {agent: env.observe(agent) for agent in env.agents if self._is_done(agent)}
        observations = last_views | self._next_turn()
        return (
            observations,
            self._late_pay.added_to(rewards),
            terminated,
            truncated,
            infos | {agent: env.infos[agent] for agent in self.agents},
        )

    def _next_turn(self) -> PerAgent:
        env = self.env
        while env.agents and self._is_done(env.agent_selection):
            # A finished game is left as it is, unless only a turn of its own shows each agent's pay.
            if all(map(self._is_done, env.agents)) and not self._has_own_last:
                break
            self._read_last(env.agent_selection)
            env.step(None)  # by convention, this takes a finished agent out of the game
        self.agents = [env.agent_selection] if env.agents and not self._is_done(env.agent_selection) else []
        for agent in (*self.agents, *filter(self._is_done, env.agents)):
            self._read_last(agent)
        return {agent: env.observe(agent) for agent in self.agents}

    def _read_last(self, agent: Any) -> None:
        """Record the reward that `last()` gives an agent whose turn it is, or that has just finished."""
        if agent in self._ended:
            return
        if self._is_done(agent):
            self._ended.add(agent)
        if self._has_own_last and agent == self.env.agent_selection:
            reported = self.env.last(observe=False)[1]
        else:
            reported = getattr(self.env, "_cumulative_rewards", {}).get(agent, 0.0)
        self._late_pay.record_last(agent, reported)

    def _is_done(self, agent: Any) -> bool:
        return self.env.terminations[agent] or self.env.truncations[agent]
