"""The clipped objective of proximal policy optimisation (Schulman et al. 2017), and its update.

Every mean, normalisation and gradient norm is taken within one copy of a stacked network.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from learners.minibatches import Batch, minibatches
from learners.policy import Network
from learners.settings import PPOSettings
from learners.stacking import sum_by_copy
from learners.streams import Streams


class _Means:
    """Averages [first steps, rows] over each copy's active steps, giving [copies]."""

    def __init__(self, active: Tensor, copies: int) -> None:
        self._active, self._copies = active.float(), copies
        self._counts = self._active.unflatten(1, (copies, -1)).sum(2).cumsum(0).clamp(min=1)

    def __call__(self, values: Tensor) -> Tensor:
        steps = len(values)
        return sum_by_copy(values * self._active[:steps], self._copies) / self._counts[steps - 1]

    def spread(self, values: Tensor) -> Tensor:
        """[copies] -> [rows]"""
        return values.repeat_interleave(self._active.shape[1] // self._copies)

    def centred(self, values: Tensor) -> Tensor:
        return values - self.spread(self(values))

    def variance(self, values: Tensor) -> Tensor:
        return self(self.centred(values).square())


def ppo_loss(
    policy: Network, batch: Batch, settings: PPOSettings, entropy_weights: Sequence[float]
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss to minimise, and its parts and diagnostics, each [copies]. There is a weight per head."""
    assessment, mean = batch.replay(policy), _Means(batch.active, policy.copies)
    shared = len(batch.advantages) == 1
    heads = [head.first(len(batch.advantages[0 if shared else i])) for i, head in enumerate(assessment.heads)]
    log_ratios = [
        head.log_prob(actions[: len(head.logits)]) - before[: len(head.logits)]
        for head, actions, before in zip(heads, batch.actions, batch.log_probs, strict=True)
    ]
    if shared:
        log_ratios = [_total(log_ratios)]
    ratios = [log_ratio.exp() for log_ratio in log_ratios]
    clipped = [ratio.clamp(1 - settings.clip, 1 + settings.clip) for ratio in ratios]
    policy_loss = -_total(
        mean(torch.minimum(ratio * advantages, held * advantages))
        for ratio, held, advantages in zip(ratios, clipped, batch.advantages, strict=True)
    )

    values = assessment.values[: len(batch.active)]
    errors = (values - batch.value_targets).square()
    if settings.clip_value:
        held = batch.values + (values - batch.values).clamp(-settings.clip, settings.clip)
        errors = torch.maximum(errors, (held - batch.value_targets).square())
    value_loss = mean(errors)

    entropies = [mean(head.entropy()) for head in heads]
    bonus = _total(weight * entropy for weight, entropy in zip(entropy_weights, entropies, strict=True))
    extras = {name: mean(loss) for name, loss in assessment.losses.items()}
    loss = _total([policy_loss, settings.value_weight * value_loss, -bonus, *extras.values()])

    with torch.no_grad():
        return loss, {
            "policy_loss": policy_loss.detach(),
            "value_loss": value_loss.detach(),
            "entropy": _total(entropies).detach(),
            "approx_kl": _total(mean(r - 1 - log) for r, log in zip(ratios, log_ratios, strict=True)),
            "clipfrac": _total(mean(r != held) for r, held in zip(ratios, clipped, strict=True))
            / len(ratios),
            **{name: extra.detach() for name, extra in extras.items()},
        }


class PPO:
    """Updates one network. `rate_share` multiplies the learning rate."""

    def __init__(self, policy: Network, settings: PPOSettings, rate_share: float = 1.0) -> None:
        self.policy, self.settings = policy, settings
        self.rate = settings.learning_rate * rate_share
        self._weights = [weight for weight in policy.parameters() if weight.requires_grad]
        self.optimiser: torch.optim.Optimizer
        if settings.optimiser == "rmsprop":
            self.optimiser = torch.optim.RMSprop(
                self._weights, self.rate, settings.rmsprop_alpha, settings.optimiser_epsilon
            )
        else:
            self.optimiser = adam(policy, self.rate, settings.optimiser_epsilon)

    def update(
        self, batch: Batch, entropy_weights: Sequence[float], remaining: float, streams: Streams
    ) -> list[dict[str, float]]:
        """Each copy's diagnostics, averaged over its steps. `remaining` is the share of training left."""
        settings, mean = self.settings, _Means(batch.active, self.policy.copies)
        rate = self.rate * (remaining if settings.rate_schedule == "linear" else 1)
        self.optimiser.param_groups[0]["lr"] = rate
        if settings.normalise_advantages:
            scaled = [mean.centred(a) / mean.spread(mean.variance(a).sqrt() + 1e-6) for a in batch.advantages]
            batch = replace(batch, advantages=scaled)
        history = []
        for part in (
            p for _ in range(settings.epochs) for p in minibatches(batch, settings.minibatches, streams)
        ):
            loss, diagnostics = ppo_loss(self.policy, part, settings, entropy_weights)
            self.optimiser.zero_grad()
            loss.sum().backward()
            if settings.max_grad_norm:
                diagnostics["grad_norm"] = self._clip_gradients(settings.max_grad_norm)
            history.append(torch.stack(list(diagnostics.values())))
            # Copies would stop at different steps, so this setting rules out stacking.
            if settings.target_kl and diagnostics["approx_kl"].item() > settings.target_kl:
                break
            self.optimiser.step()
        means = dict(zip(diagnostics, torch.stack(history).mean(0), strict=True))
        unexplained = mean.variance(batch.value_targets - batch.values) / mean.variance(batch.value_targets)
        means |= {"value": mean(batch.values), "explained_variance": 1 - unexplained}
        by_copy = torch.stack(list(means.values())).T.tolist()
        return [{**dict(zip(means, found, strict=True)), "learning_rate": rate} for found in by_copy]

    def state(self, copy: int) -> dict[str, Tensor]:
        """One copy's weights and optimiser moments, flat, as a checkpoint holds them."""
        moments = self.optimiser.state_dict()["state"]
        state = {f"weights.{name}": value for name, value in self.policy.state_dict().items()}
        state |= {f"moments.{i}.{name}": value for i in moments for name, value in moments[i].items()}
        return {key: value[copy] if self._stacked(value) else value for key, value in state.items()}

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        """From every copy's `state`."""
        state = {
            key: torch.stack([each[key] for each in states]) if self._stacked(value) else value
            for key, value in states[0].items()
        }
        self.policy.load_state_dict(under("weights", state))
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in under("moments", state).items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = value
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})

    def _stacked(self, value: Tensor) -> bool:
        return self.policy.copies > 1 and value.ndim > 0  # all copies share the count of steps

    def _clip_gradients(self, longest: float) -> Tensor:
        """Returns each copy's norm before clipping."""
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        if not self.policy.stackable:
            return nn.utils.clip_grad_norm_(self._weights, longest)[None]
        by_copy = [gradient.view(self.policy.copies, -1) for gradient in gradients]
        norms = torch.cat(by_copy, 1).square().sum(1, keepdim=True).sqrt()
        scale = (longest / (norms + 1e-6)).clamp(max=1)
        for gradient in by_copy:
            gradient.mul_(scale)
        return norms[:, 0]


def adam(network: Network, rate: float, epsilon: float = 1e-8) -> torch.optim.Adam:
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    # The fused step is faster, but how it rounds depends on a copy's place in its stack.
    return torch.optim.Adam(
        weights, rate, eps=epsilon, fused=not network.stackable, foreach=network.stackable
    )


def under(name: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The entries of a flat state whose keys start with `name` and a dot, without that start."""
    return {key.removeprefix(f"{name}."): value for key, value in state.items() if key.startswith(f"{name}.")}


def _total(terms: Iterable[Tensor]) -> Tensor:
    first, *rest = terms
    return sum(rest, first)
