"""The pay that a turn-based (AEC) game reports through `last()`, but never puts in its `rewards`."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from scenarios.core.conformity import checked_reward
from scenarios.core.errors import WorldError


class LatePay:
    """One episode's account of both ways to pay, so that nothing is missed or counted twice.

    PettingZoo asks that `last()` report the sum of an agent's `rewards` since its previous turn. Many games
    keep up only one of the two.
    """

    def __init__(self) -> None:
        self._since_turn: defaultdict[Any, list[float]] = defaultdict(list)
        self._totals: dict[Any, float] = {}  # of the agents that `rewards` has paid
        self._unpaid: dict[Any, float] = {}

    def record_rewards(self, rewards: Mapping[Any, Any]) -> None:
        """Take note of the game's `rewards` after a step."""
        for agent, given in rewards.items():
            if reward := checked_reward(given, f"The reward of {agent}"):
                self._since_turn[agent].append(reward)
                self._totals[agent] = self._totals.get(agent, 0.0) + reward

    def record_last(self, agent: Any, given: Any) -> None:
        """Take note of what `last()` reports on an agent's turn, or at its end."""
        reported = checked_reward(given, f"The reward that last() gives {agent}")
        rewards = self._since_turn.pop(agent, [])
        if not reported:
            return
        if agent not in self._totals:
            self._unpaid[agent] = reported
            return
        rounding = 1e-4 * (1 + sum(map(abs, rewards)))
        expected = sum(rewards), self._totals[agent]  # the second, if the game never clears its sums
        if not any(math.isclose(reported, each, rel_tol=1e-3, abs_tol=rounding) for each in expected):
            raise WorldError(
                f"last() pays {agent} {reported:g}, but its rewards since its previous turn sum to "
                f"{sum(rewards):g}. Put all pay in self.rewards, and call self._accumulate_rewards() at the "
                "end of step. PettingZoo's api_test checks that."
            )

    def added_to(self, rewards: Mapping[Any, Any]) -> dict[Any, Any]:
        """A step's `rewards`, with the late pay that has not been handed out yet."""
        unpaid, self._unpaid = self._unpaid, {}
        return {**rewards, **{agent: rewards.get(agent, 0.0) + pay for agent, pay in unpaid.items()}}
