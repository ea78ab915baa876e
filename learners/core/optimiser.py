"""Gradient descent on one network: its optimiser, rate, clipping and stored state."""

import math
from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor, nn

from learners.core.microbatches import Loss, Microbatches
from learners.core.minibatches import Data
from learners.core.policy import Network
from learners.core.settings import PPOSettings

_WARM_UP = 0.01  # of training, under the cosine schedule


class Optimiser:
    """Updates one network. `rate_share` multiplies the learning rate."""

    def __init__(
        self,
        policy: Network,
        settings: PPOSettings,
        rate_share: float = 1.0,
        microbatches: Microbatches | None = None,
    ) -> None:
        self.policy, self.settings, self._microbatches = (
            policy,
            settings,
            microbatches or Microbatches(policy),
        )
        self.rate = settings.learning_rate * rate_share
        self._weights = [weight for weight in policy.parameters() if weight.requires_grad]
        self.torch: torch.optim.Optimizer
        if settings.optimiser == "rmsprop":
            self.torch = torch.optim.RMSprop(
                self._weights, self.rate, settings.rmsprop_alpha, settings.optimiser_epsilon
            )
        else:
            self.torch = adam(policy, self.rate, settings.optimiser_epsilon, settings.adam_betas)

    def schedule(self, remaining: float) -> float:
        """Set the rate for when this share of training is left, and return it."""
        settings = self.settings
        remaining = max(0.0, remaining - (1 - settings.decay_share)) / settings.decay_share
        # The warm-up starts from a tenth, so that a first update is not wasted.
        cosine = min(1, 0.1 + (1 - remaining) / _WARM_UP) * math.sin(math.pi / 2 * remaining) ** 2
        share = {"constant": 1, "linear": remaining, "cosine": cosine}[settings.rate_schedule]
        rate = self.rate * (share + (1 - share) * settings.final_rate / settings.learning_rate)
        self.torch.param_groups[0]["lr"] = rate
        return rate

    def find_gradients(self, loss: Loss, data: Data) -> dict[str, Tensor]:
        """Leaves them clipped, for the optimiser's step. Returns the diagnostics, each [copies]."""
        self.torch.zero_grad()
        diagnostics = self._microbatches.backward(loss, data)
        if self.settings.max_grad_norm:
            diagnostics["grad_norm"] = self._clip_gradients(self.settings.max_grad_norm)
        return diagnostics

    def minimise(self, loss: Loss, parts: Iterable[Data], remaining: float) -> dict[str, float]:
        """A step on each of the `parts`, for a network that is no stack. Returns the mean diagnostics."""
        rate, history = self.schedule(remaining), []
        for part in parts:
            history.append(self.find_gradients(loss, part))
            self.torch.step()
        means = {name: sum(each[name].item() for each in history) / len(history) for name in history[0]}
        return means | {"learning_rate": rate}

    def state(self, copy: int) -> dict[str, Tensor]:
        """One copy's weights and optimiser moments, flat, as a checkpoint holds them."""
        moments = self.torch.state_dict()["state"]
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
        self.torch.load_state_dict({**self.torch.state_dict(), "state": moments})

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


def adam(
    network: Network, rate: float, epsilon: float = 1e-8, betas: tuple[float, float] = (0.9, 0.999)
) -> torch.optim.Adam:
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    # The fused step is faster, but how it rounds depends on a copy's place in its stack.
    return torch.optim.Adam(
        weights, rate, betas, epsilon, fused=not network.stackable, foreach=network.stackable
    )


def under(name: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The entries of a flat state whose keys start with `name` and a dot, without that start."""
    return {key.removeprefix(f"{name}."): value for key, value in state.items() if key.startswith(f"{name}.")}
