"""The clipped objective of proximal policy optimisation (Schulman et al. 2017), and its update."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from learners.minibatches import Batch, minibatches
from learners.policy import Policy
from learners.settings import PPOSettings


def ppo_loss(
    policy: Policy, batch: Batch, settings: PPOSettings, entropy_weights: Sequence[float]
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss to minimise, and its parts and diagnostics. `entropy_weights` has one entry per head."""
    assessment = policy.assess(batch.observations, batch.hindsight)
    steps = len(batch.active)
    heads = [head.first(steps) for head in assessment.heads]
    step_weights, head_weights = _mean_weights(batch.active), _mean_weights(batch.credited)

    log_probs = [head.log_prob(action) for head, action in zip(heads, batch.actions, strict=True)]
    log_ratio = torch.stack(log_probs, -1) - batch.log_probs
    if batch.advantages.shape[-1] == 1:
        log_ratio = log_ratio.sum(-1, keepdim=True)
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
    policy_loss = -(torch.minimum(ratio * batch.advantages, clipped * batch.advantages) * head_weights).sum()

    values = assessment.values[:steps]
    errors = (values - batch.value_targets).square()
    if settings.clip_value:
        held = batch.values + (values - batch.values).clamp(-settings.clip, settings.clip)
        errors = torch.maximum(errors, (held - batch.value_targets).square())
    value_loss = (errors * step_weights).sum()

    entropies = (torch.stack([head.entropy() for head in heads], -1) * head_weights).sum((0, 1))
    extras = {name: (loss * step_weights).sum() for name, loss in assessment.losses.items()}
    bonus = entropies @ entropies.new_tensor(entropy_weights)
    loss = policy_loss + settings.value_weight * value_loss - bonus + sum(extras.values())

    with torch.no_grad():
        columns = head_weights.shape[-1]
        return loss, {
            "policy_loss": policy_loss.detach(),
            "value_loss": value_loss.detach(),
            "entropy": entropies.sum(),
            "approx_kl": ((ratio - 1 - log_ratio) * head_weights).sum(),
            "clipfrac": ((ratio != clipped) * head_weights).sum() / columns,
            **{name: extra.detach() for name, extra in extras.items()},
        }


class PPO:
    """Updates one network. `rate_share` multiplies the learning rate."""

    def __init__(self, policy: Policy, settings: PPOSettings, rate_share: float = 1.0) -> None:
        self.policy, self.settings = policy, settings
        self.rate = settings.learning_rate * rate_share
        self.optimiser = torch.optim.Adam(policy.parameters(), self.rate, eps=1e-5, fused=True)

    def update(
        self, batch: Batch, entropy_weights: Sequence[float], remaining: float, generator: torch.Generator
    ) -> dict[str, float]:
        """Returns diagnostics, averaged over gradient steps. `remaining` is the share of training to come."""
        settings = self.settings
        rate = self.rate * (remaining if settings.rate_schedule == "linear" else 1)
        self.optimiser.param_groups[0]["lr"] = rate
        if settings.normalise_advantages:
            batch = replace(batch, advantages=_normalise(batch.advantages, batch.credited))
        history = []
        parts = (
            p for _ in range(settings.epochs) for p in minibatches(batch, settings.minibatches, generator)
        )
        for part in parts:
            loss, diagnostics = ppo_loss(self.policy, part, settings, entropy_weights)
            history.append(torch.stack(list(diagnostics.values())))
            if settings.target_kl and diagnostics["approx_kl"] > settings.target_kl:
                break
            self.optimiser.zero_grad()
            loss.backward()
            if settings.max_grad_norm:
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), settings.max_grad_norm)
            self.optimiser.step()
        means = dict(zip(diagnostics, torch.stack(history).mean(0).tolist(), strict=True))
        return {**means, "explained_variance": _explained_variance(batch), "learning_rate": rate}

    def state(self) -> dict[str, Tensor]:
        """The optimiser's moments, flat, as a checkpoint holds them."""
        moments = self.optimiser.state_dict()["state"]
        return {f"{index}.{name}": value for index in moments for name, value in moments[index].items()}

    def load_state(self, tensors: dict[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = value
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})


def _mean_weights(mask: Tensor) -> Tensor:
    """Weights that average over the steps and rows where `mask` [steps, rows, ...] holds."""
    weights = mask.float()
    return weights / weights.sum((0, 1)).clamp(min=1)


def _normalise(advantages: Tensor, mask: Tensor) -> Tensor:
    weights = _mean_weights(mask)
    centred = advantages - (advantages * weights).sum((0, 1))
    return centred / ((centred.square() * weights).sum((0, 1)).sqrt() + 1e-6)


def _explained_variance(batch: Batch) -> float:
    weights = _mean_weights(batch.active)

    def variance(values: Tensor) -> Tensor:
        return ((values - (values * weights).sum()).square() * weights).sum()

    return (1 - variance(batch.value_targets - batch.values) / variance(batch.value_targets)).item()
