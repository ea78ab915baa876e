"""Makes any PettingZoo parallel environment fit SuperSuit's vector environments.

SuperSuit's own wrappers do not serve: they pad only like spaces, and `black_death_v3` hides the step
at which an agent finishes.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

PerAgent = dict[Any, Any]


class Adapter(ParallelEnv):
    """Gives all agents one observation space and one action space, and keeps them to the episode's end.

    An observation is flattened, padded with zeros, and followed by the agent's seat, one-hot. A choice
    past an agent's own range wraps around; a continuous action from 0 to 1 is scaled to its bounds.
    An agent that is not in play has zeros for observations and rewards, and keeps its done flag.
    """

    def __init__(self, env: ParallelEnv, max_steps: int) -> None:
        self.env, self._max_steps = env, max_steps
        self.metadata = getattr(env, "metadata", {})
        self.render_mode = getattr(env, "render_mode", None)
        self.possible_agents = list(env.possible_agents)
        self.agents: list[Any] = []
        self._observed = {agent: env.observation_space(agent) for agent in self.possible_agents}
        self._acted = {agent: env.action_space(agent) for agent in self.possible_agents}
        self._width = max(_flat_size(agent, space) for agent, space in self._observed.items())
        size = self._width + len(self.possible_agents)
        self._observation_space = spaces.Box(-np.inf, np.inf, (size,), np.float32)
        self._action_space = _common_action_space(self._acted)

    @property
    def agents_alike(self) -> bool:
        """Whether all agents had the same spaces to begin with."""
        own = [(self._observed[agent], self._acted[agent]) for agent in self.possible_agents]
        return all(pair == own[0] for pair in own)

    @property
    def choices(self) -> tuple[tuple[int, ...], ...]:
        """For each agent, the sizes of its own discrete choices. Empty for continuous actions."""
        if isinstance(self._action_space, spaces.Box):
            return ()
        return tuple(tuple(_choices(agent, space)) for agent, space in self._acted.items())

    def observation_space(self, agent: Any) -> spaces.Space:
        return self._observation_space

    def action_space(self, agent: Any) -> spaces.Space:
        return self._action_space

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[PerAgent, PerAgent]:
        observations, _ = self.env.reset(seed=seed, options=options)
        self.agents, self._steps = list(self.possible_agents), 0
        self._terminated = dict.fromkeys(self.agents, False)
        self._truncated = dict.fromkeys(self.agents, False)
        # On a restart, SuperSuit would let this info overwrite the last step's success.
        return self._flat(observations), self._for_all({})

    def step(self, actions: PerAgent) -> tuple[PerAgent, PerAgent, PerAgent, PerAgent, PerAgent]:
        own_actions = {agent: _own_action(self._acted[agent], actions[agent]) for agent in self.env.agents}
        observations, rewards, terminated, truncated, infos = self.env.step(own_actions)
        self._steps += 1
        over = not self.env.agents or self._steps >= self._max_steps
        for agent in self.possible_agents:
            self._terminated[agent] |= bool(terminated.get(agent, False))
            self._truncated[agent] |= bool(truncated.get(agent, False)) or over
        if over:
            self.agents = []
        rewards = {agent: float(rewards.get(agent, 0.0)) for agent in self.possible_agents}
        return (
            self._flat(observations),
            rewards,
            dict(self._terminated),
            dict(self._truncated),
            self._for_all(infos),
        )

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()

    def _flat(self, observations: PerAgent) -> PerAgent:
        count = len(self.possible_agents)
        rows = np.eye(count, self._width + count, self._width, dtype=np.float32)
        for row, agent in zip(rows, self.possible_agents, strict=True):
            if agent in observations:
                flat = np.asarray(spaces.flatten(self._observed[agent], observations[agent]))
                row[: len(flat)] = flat
        return dict(zip(self.possible_agents, rows, strict=True))

    def _for_all(self, infos: PerAgent) -> PerAgent:
        return {agent: dict(infos.get(agent, {})) for agent in self.possible_agents}


def _flat_size(agent: Any, space: spaces.Space) -> int:
    if isinstance(space, spaces.Dict):
        return sum(_flat_size(agent, part) for part in space.values())
    if isinstance(space, spaces.Tuple):
        return sum(_flat_size(agent, part) for part in space)
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return spaces.flatdim(space)
    raise ValueError(
        f"{agent} observes a {type(space).__name__} space, which is not supported. Use Box, Discrete, "
        "MultiDiscrete or MultiBinary, or a Dict or Tuple of them."
    )


def _common_action_space(own: dict[Any, spaces.Space]) -> spaces.Space:
    boxes = {agent: space for agent, space in own.items() if isinstance(space, spaces.Box)}
    choices = [_choices(agent, space) for agent, space in own.items() if agent not in boxes]
    if not boxes:
        heads = max(map(len, choices))
        return spaces.MultiDiscrete([max(c[i] for c in choices if i < len(c)) for i in range(heads)])
    if choices:
        names = ", ".join(f"{agent}: {type(space).__name__}" for agent, space in own.items())
        raise ValueError(f"Box and discrete action spaces cannot be mixed ({names}). Use one or the other.")
    for agent, box in boxes.items():
        if not box.is_bounded():
            raise ValueError(
                f"{agent} acts in an unbounded Box, which is not supported. Give it finite bounds."
            )
    return spaces.Box(0.0, 1.0, (max(box.low.size for box in boxes.values()),), np.float32)


def _choices(agent: Any, space: spaces.Space) -> list[int]:
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    if isinstance(space, spaces.MultiBinary):
        return [2] * spaces.flatdim(space)
    raise ValueError(
        f"{agent} acts in a {type(space).__name__} space, which is not supported. Use Discrete, "
        "MultiDiscrete, MultiBinary or Box."
    )


def _own_action(space: Any, action: np.ndarray) -> Any:
    if isinstance(space, spaces.Discrete):
        return int(space.start + action[0] % space.n)
    own = action[: int(np.prod(space.shape))].reshape(space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        own = space.start + own % space.nvec
    elif isinstance(space, spaces.MultiBinary):
        own = own % 2
    else:
        own = np.clip(space.low + own * (space.high - space.low), space.low, space.high)
    return own.astype(space.dtype)
