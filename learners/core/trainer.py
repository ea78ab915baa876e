"""Turns a team's episodes into updates of its networks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from learners.core.joint_policy import JointPolicy
from learners.core.minibatches import EpisodeBatch
from learners.core.optimiser import under
from learners.core.ppo import PPO
from learners.core.randomness import BatchRNG
from learners.core.rollout import Rollout, collect
from learners.core.schedules import Progress
from learners.learner import Learner


@dataclass
class RolloutStats:
    """What one rollout came to."""

    steps: int  # world steps
    episodes: int
    charts: dict[str, float]
    others: dict[str, float] = field(default_factory=dict)  # to log under their own names


class Trainer(Protocol):
    """What the builder asks of a way of training. Lists have an entry for each copy in a stack."""

    device: torch.device

    def collect(self, rng: BatchRNG) -> Any: ...
    def update(self, rollout: Any, progress: Progress, rng: BatchRNG) -> list[dict[str, float]]: ...
    def statistics(self, rollout: Any) -> list[RolloutStats]: ...
    def state(self, copy: int) -> dict[str, Tensor]: ...
    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None: ...


class EpisodeTrainer:
    """`rate_shares` multiplies a network's learning rate: 1 unless given, and 0 freezes it."""

    def __init__(
        self,
        learner: Learner,
        team: JointPolicy,
        envs: VectorEnv,
        rate_shares: Mapping[nn.Module, float] | None = None,
    ) -> None:
        self.learner, self.team, self._envs, self.device = learner, team, envs, team.device
        shares = [(rate_shares or {}).get(network, 1.0) for network in team.networks]
        self._updaters = {
            member: PPO(team.networks[member], learner.ppo, share)
            for member, share in enumerate(shares)
            if share
        }
        copy_of_row = torch.arange(team.copies, device=team.device).repeat_interleave(
            len(team.seating) // team.copies
        )
        self._players = team.seating * team.copies + copy_of_row

    def collect(self, rng: BatchRNG) -> Rollout:
        return collect(self._envs, self.team, rng.seeds, rng)

    @torch.no_grad()
    def prepare(self, rollout: Rollout, progress: Progress) -> list[EpisodeBatch]:
        """Each network's rows of the rollout, with credit assigned."""
        team, hindsight = self.team, self.learner.hindsight(rollout)
        inputs = [
            (team.share(rollout.observations, member), team.share(hindsight, member))
            for member in range(len(team.networks))
        ]
        views = [network.assess(*own) for network, own in zip(team.networks, inputs, strict=True)]
        values = team.join([view.values for view in views])
        signals = {name: team.join([view.signals[name] for view in views]) for name in views[0].signals}
        credit = self.learner.credit(rollout, values, signals, self._players, progress)
        return [
            EpisodeBatch(
                observations=observations,
                hindsight=known,
                actions=[team.share(each, member) for each in rollout.actions],
                log_probs=[team.share(each, member) for each in rollout.log_probs],
                active=team.share(rollout.active, member),
                values=views[member].values[:-1],
                value_targets=team.share(credit.value_targets, member),
                advantages=[team.share(each, member) for each in credit.advantages],
            )
            for member, (observations, known) in enumerate(inputs)
        ]

    def update(self, rollout: Rollout, progress: Progress, rng: BatchRNG) -> list[dict[str, float]]:
        """Update every network that learns. Returns the diagnostics of the first."""
        batches = self.prepare(rollout, progress)
        entropy_weights = self.learner.entropy_weights(progress)
        diagnostics = [
            ppo.update(batches[member], entropy_weights, progress.fall(), rng)
            for member, ppo in self._updaters.items()
        ]
        return diagnostics[0]

    def statistics(self, rollout: Rollout) -> list[RolloutStats]:
        measures = rollout.lengths, rollout.returns, rollout.last_rewards, rollout.successes
        shape = self.team.copies, -1, self.learner.task.agents
        return [_statistics(*own) for own in zip(*(each.view(shape).cpu() for each in measures), strict=True)]

    def state(self, copy: int) -> dict[str, Tensor]:
        """Weights and optimiser moments of the networks that learn."""
        return {
            key.replace(".", f".{member}.", 1): value
            for member, ppo in self._updaters.items()
            for key, value in ppo.state(copy).items()
        }

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        def own(state: Mapping[str, Tensor], member: int) -> dict[str, Tensor]:
            parts = {kind: under(f"{kind}.{member}", state) for kind in ("weights", "moments")}
            return {f"{kind}.{key}": value for kind, part in parts.items() for key, value in part.items()}

        for member, ppo in self._updaters.items():
            ppo.load_state([own(state, member) for state in states])


def _statistics(lengths: Tensor, returns: Tensor, last_rewards: Tensor, successes: Tensor) -> RolloutStats:
    """All are [worlds, agents]."""
    steps, by_seat = int(lengths.amax(1).sum()), last_rewards.mean(0).tolist()
    charts = {"episodic_return": returns.mean().item(), "last_reward": sum(by_seat) / len(by_seat)}
    if len(by_seat) > 1:
        charts |= {f"last_reward_agent_{seat}": reward for seat, reward in enumerate(by_seat)}
    charts |= {"success": successes.nanmean().item(), "episodic_length": steps / len(lengths)}
    return RolloutStats(steps, len(lengths), charts)
