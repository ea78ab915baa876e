"""Every gradient step, with its rate, clipping and stored state."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

from learners.core import stacking
from learners.core.minibatches import Data
from learners.core.policy import Network
from learners.core.settings import PPOSettings

_WARM_UP = 0.01  # of training, under the cosine schedule
_ADAM_MOMENTS, _RMSPROP_MOMENTS = ("exp_avg", "exp_avg_sq"), ("square_avg", "momentum_buffer")


# From a network and its data to the mean loss over the active steps, and diagnostics. Each is [runs].
Loss = Callable[[Any, Any], tuple[Tensor, dict[str, Tensor]]]
# From a network and inputs [rows, ...] to outputs [rows, ...].
Job = Callable[[Any, Tensor], Tensor]


class Microbatches:
    """Puts a batch through a network in passes of at most `pass_size` rows, or in one if that is 0."""

    def __init__(self, network: Network, pass_size: int = 0) -> None:
        self.network, self.pass_size = network, pass_size

    @torch.no_grad()
    def compute(self, job: Job, inputs: Tensor) -> Tensor:
        return torch.cat([job(self.network, part) for part in inputs.split(self.pass_size or len(inputs))])

    def backward(self, loss: Loss, data: Data) -> dict[str, Tensor]:
        """Add the gradients of the whole batch's loss to the network's, and return its diagnostics."""
        if self.pass_size:
            return self._accumulate(loss, data, torch.arange(data.active.shape[1]))
        value, diagnostics = loss(self.network, data)
        value.sum().backward()
        return diagnostics

    def _accumulate(self, loss: Loss, data: Data, rows: Tensor) -> dict[str, Tensor]:
        """What these `rows` add to the gradients and diagnostics of all the `data`."""
        totals: dict[str, Any] = {}
        for chosen in rows.split(self.pass_size or len(rows)) if len(rows) else ():
            part = data.map(lambda tensor, chosen=chosen: tensor[:, chosen])
            share = part.active.sum() / data.active.sum()
            value, diagnostics = loss(self.network, part)
            (share * value).sum().backward()
            totals = {name: totals.get(name, 0) + share * found for name, found in diagnostics.items()}
        return totals


class Optimiser:
    """Updates one network, or one stack of them, by Adam or RMSprop.

    Args:
        rate_share: Multiplies the learning rate.
        one_run: Whether a stack holds the members of one run, and not one network of each run in a batch.
        momentum: That of RMSprop.
    """

    def __init__(
        self,
        policy: Network,
        settings: PPOSettings,
        rate_share: float = 1.0,
        microbatches: Microbatches | None = None,
        one_run: bool = False,
        momentum: float = 0.0,
    ) -> None:
        self.policy, self.settings = policy, settings
        self.rate = settings.learning_rate * rate_share
        self._microbatches = microbatches or Microbatches(policy)
        self._weights = [weight for weight in policy.parameters() if weight.requires_grad]
        self._one_run, self._rate_factors = one_run, dict[Tensor, Tensor]()
        self._rate_now, self._momentum = self.rate, momentum
        self._moments: dict[int, dict[str, Tensor]] = {}  # by a weight's place, under torch's names

    def schedule(self, remaining: float) -> float:
        """Set the rate for when this share of training is left, and return it."""
        settings = self.settings
        remaining = max(0.0, remaining - (1 - settings.decay_share)) / settings.decay_share
        # The warm-up starts from a tenth, so that a first update is not wasted.
        cosine = min(1, 0.1 + (1 - remaining) / _WARM_UP) * math.sin(math.pi / 2 * remaining) ** 2
        share = {"constant": 1, "linear": remaining, "cosine": cosine}[settings.rate_schedule]
        self._rate_now = self.rate * (share + (1 - share) * settings.final_rate / settings.learning_rate)
        return self._rate_now

    def step(
        self, loss: Loss, data: Any, unless: Callable[[dict[str, Tensor]], bool] | None = None
    ) -> dict[str, Tensor]:
        """One gradient step, `unless` the loss's diagnostics speak against it. Returns those, each [runs]."""
        self.zero_grad()
        diagnostics = self._microbatches.backward(loss, data)
        if self.settings.max_grad_norm:
            diagnostics["grad_norm"] = stacking.clip_gradients(self.policy, self.settings.max_grad_norm)
        if not (unless and unless(diagnostics)):
            self.descend()
        return diagnostics

    def scale_learning_rates(self, shares: Mapping[str, Sequence[float]]) -> None:
        """Multiply the steps of the weights named, by one share or by one for each copy of a stack."""
        weights = dict(self.policy.named_parameters())
        self._rate_factors = {
            weights[name]: weights[name].new_tensor(own).view(-1, *[1] * (weights[name].ndim - 1))
            for name, own in shares.items()
            if set(own) != {1}
        }

    def zero_grad(self) -> None:
        for weight in self._weights:
            weight.grad = None

    @torch.no_grad()
    def descend(self) -> None:
        """Move the weights by the gradients that they hold."""
        # An optimiser has one rate for a tensor, so the step is taken in full, and then shortened.
        before = [weight.clone() for weight in self._rate_factors]
        self._move_weights()
        for (weight, share), old in zip(self._rate_factors.items(), before, strict=True):
            weight.copy_(old.lerp_(weight, share.view(()) if share.numel() == 1 else share))

    def _move_weights(self) -> None:
        """By torch's functions. Its classes around them take a fifth of a small update, and 1 s to import."""
        settings, is_adam = self.settings, self.settings.optimiser == "adam"
        names = _ADAM_MOMENTS if is_adam else _RMSPROP_MOMENTS[: 1 + bool(self._momentum)]
        moved: dict[int, Any] = {n: each for n, each in enumerate(self._weights) if each.grad is not None}
        if not moved:
            return
        for place in moved.keys() - self._moments.keys():
            self._moments[place] = {"step": moved[place].new_zeros((), dtype=torch.float32)}
            self._moments[place] |= {name: torch.zeros_like(moved[place]) for name in names}
        steps, first, *second = ([self._moments[place][name] for place in moved] for name in ("step", *names))
        tensors = list(moved.values()), [weight.grad for weight in moved.values()], first
        options: dict[str, Any] = {"lr": self._rate_now, "eps": settings.optimiser_epsilon, "weight_decay": 0}
        if is_adam:
            options |= dict(zip(("beta1", "beta2"), settings.adam_betas, strict=True))
            adam(*tensors, second[0], [], steps, **options, fused=True, amsgrad=False, maximize=False)
        else:
            options |= {"alpha": settings.rmsprop_alpha, "momentum": self._momentum, "centered": False}
            rmsprop(*tensors, [], second[0] if second else [], steps, **options)

    def minimise(self, loss: Loss, parts: Iterable[Data], remaining: float) -> dict[str, float]:
        """A step on each of the `parts`, for one run. Returns the mean diagnostics."""
        rate, history = self.schedule(remaining), []
        for part in parts:
            history.append(self.step(loss, part))
        means = {name: sum(each[name].item() for each in history) / len(history) for name in history[0]}
        return means | {"learning_rate": rate}

    def state(self, run: int) -> dict[str, Tensor]:
        """One run's weights and optimiser moments, flat, as a checkpoint holds them."""
        moments = self._moments
        state = {f"weights.{name}": value for name, value in self.policy.state_dict().items()}
        state |= {f"moments.{i}.{name}": value for i in moments for name, value in moments[i].items()}
        return state if self._one_run else stacking.state_of_copy(self.policy, state, run)

    def load_state(self, states: Sequence[Mapping[str, Tensor]]) -> None:
        """Restore the weights and moments, from the `state` of every run."""
        state = states[0] if self._one_run else stacking.state_of_stack(self.policy, states)
        self.policy.load_state_dict(under("weights", state))
        for key, value in under("moments", state).items():
            index, name = key.split(".")
            weight = self._weights[int(index)]
            # The fused step needs each moment laid out in memory as its weight is.
            blank = weight.new_empty((), dtype=value.dtype) if name == "step" else torch.empty_like(weight)
            self._moments.setdefault(int(index), {})[name] = blank.copy_(value)


def step_together(optimisers: Sequence[Optimiser], loss: Tensor) -> None:
    """One gradient step of several networks, on a loss that passes through them all."""
    for optimiser in optimisers:
        optimiser.zero_grad()
    loss.backward()
    for optimiser in optimisers:
        if optimiser.settings.max_grad_norm:
            stacking.clip_gradients(optimiser.policy, optimiser.settings.max_grad_norm)
        optimiser.descend()


def under(name: str, state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The entries of a flat state whose keys start with `name` and a dot, without that start."""
    return {key.removeprefix(f"{name}."): value for key, value in state.items() if key.startswith(f"{name}.")}
