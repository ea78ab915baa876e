"""Turns a team's rollouts into updates of its networks."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from learners.learner import Learner
from learners.minibatches import Batch
from learners.ppo import PPO
from learners.rollout import Rollout
from learners.schedules import Progress
from learners.team import Team


class Trainer:
    """`rate_shares` multiplies a network's learning rate: 1 unless given, and 0 freezes it."""

    def __init__(
        self, learner: Learner, team: Team, rate_shares: Mapping[nn.Module, float] | None = None
    ) -> None:
        self.learner, self.team = learner, team
        shares = [(rate_shares or {}).get(network, 1.0) for network in team.networks]
        self._updaters = {
            member: PPO(team.networks[member], learner.ppo, share)
            for member, share in enumerate(shares)
            if share
        }

    @torch.no_grad()
    def prepare(self, rollout: Rollout, progress: Progress) -> Batch:
        """The rollout of all rows, with its credit assigned."""
        team = self.team
        hindsight = self.learner.hindsight(rollout)
        views = [
            network.assess(team.share(rollout.observations, member), team.share(hindsight, member))
            for member, network in enumerate(team.networks)
        ]
        values = team.join([view.values for view in views])
        signals = {name: team.join([view.signals[name] for view in views]) for name in views[0].signals}
        credit = self.learner.credit(rollout, values, signals, team.seating, progress)
        return Batch(
            observations=rollout.observations,
            hindsight=hindsight,
            actions=rollout.actions,
            log_probs=rollout.log_probs,
            active=rollout.active,
            values=values[:-1],
            value_targets=credit.value_targets,
            advantages=credit.advantages,
            credited=credit.credited,
        )

    def update(self, rollout: Rollout, progress: Progress, generator: torch.Generator) -> dict[str, float]:
        """Update every network that learns. Returns the diagnostics of the first."""
        batch = self.prepare(rollout, progress)
        entropy_weights = self.learner.entropy_weights(progress)
        diagnostics = [
            ppo.update(self.share(batch, member), entropy_weights, progress.fall(), generator)
            for member, ppo in self._updaters.items()
        ]
        return diagnostics[0]

    def share(self, batch: Batch, member: int) -> Batch:
        return batch.map(lambda tensor: self.team.share(tensor, member))

    def state(self) -> dict[str, Tensor]:
        """Weights and optimiser moments of the networks that learn."""
        state: dict[str, Tensor] = {}
        for member, ppo in self._updaters.items():
            state |= {f"weights.{member}.{key}": value for key, value in ppo.policy.state_dict().items()}
            state |= {f"moments.{member}.{key}": value for key, value in ppo.state().items()}
        return state

    def load_state(self, state: dict[str, Tensor]) -> None:
        for member, ppo in self._updaters.items():
            ppo.policy.load_state_dict(under(f"weights.{member}", state))
            ppo.load_state(under(f"moments.{member}", state))


def under(name: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The entries of a flat state whose keys start with `name` and a dot, without that start."""
    return {key.removeprefix(f"{name}."): value for key, value in state.items() if key.startswith(f"{name}.")}
