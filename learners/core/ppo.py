"""The clipped objective of proximal policy optimisation (Schulman et al. 2017), and its update."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from learners.core.heads import Head, grouped, stacked
from learners.core.minibatches import Batch, minibatches
from learners.core.optimiser import Optimiser
from learners.core.policy import Assessment, Network
from learners.core.randomness import BatchRNG
from learners.core.settings import PPOSettings
from learners.core.stacking import Means

# More losses, each [steps, rows], from the heads.
Biases = Callable[[list[Head]], dict[str, Tensor]]
# One more loss, summed over the runs, from a minibatch and the network's view of it.
AddedLoss = Callable[[Batch, Assessment], Tensor | float]


def clipped_objective(log_ratios: Tensor, advantages: Tensor, clip: float) -> tuple[Tensor, Tensor, Tensor]:
    """What each action adds to the objective, and its probability ratio before and after clipping."""
    ratios = log_ratios.exp()
    gains = ratios * advantages
    # The lesser of the gains with and without clipping. The gradient of torch.minimum is far slower.
    excess = (gains - advantages.add(advantages.abs(), alpha=clip)).relu_()
    return gains - excess, ratios, ratios.detach().clamp(1 - clip, 1 + clip)


def ppo_loss(
    policy: Network,
    batch: Batch,
    settings: PPOSettings,
    entropy_weights: Sequence[float],
    biases: Biases | None = None,
    added: AddedLoss | None = None,
    diagnoses: bool = True,
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss to minimise, and its parts and diagnostics, each [runs]. There is a weight per head."""
    assessment, mean = batch.replay(policy), Means(batch.active, policy)
    shared = len(batch.advantages) == 1
    heads = [head.first(len(batch.advantages[0 if shared else i])) for i, head in enumerate(assessment.heads)]
    log_ratios, advantages, entropies, weights = [], [], [], []  # the tensors are [heads, steps, rows]
    for places, head in grouped(heads):
        steps = head.logits.shape[1]
        actions, before = (
            stacked([each[i][:steps] for i in places]) for each in (batch.actions, batch.log_probs)
        )
        log_ratio, entropy = head.log_prob(actions) - before, head.entropy()
        if assessment.gates:
            gates = map(assessment.gates.get, places)
            used = stacked([batch.actions[gate[0]] == gate[1] if gate else batch.active for gate in gates])
            log_ratio, entropy = log_ratio * used[:, :steps], entropy * used[:, :steps]
        log_ratios.append(log_ratio)
        advantages.append(batch.advantages[0] if shared else stacked([batch.advantages[i] for i in places]))
        entropies.append(entropy)
        weights += [-entropy_weights[i] for i in places]
    if shared:
        log_ratios, advantages = [torch.cat(log_ratios).sum(0, keepdim=True)], [advantages[0][None]]
    log_ratios, advantages = _joined(log_ratios), _joined(advantages)
    objectives, ratios, clipped = zip(
        *(clipped_objective(*each, settings.clip) for each in zip(log_ratios, advantages, strict=True)),
        strict=True,
    )

    values = assessment.values[: len(batch.active)]
    errors = (values - batch.value_targets).square()
    if settings.clip_value:
        held = batch.values + (values - batch.values).clamp(-settings.clip, settings.clip)
        errors = torch.maximum(errors, (held - batch.value_targets).square())

    def means(groups: Iterable[Tensor]) -> Tensor:
        """Of groups of terms, each [terms, steps, rows] -> [terms, runs]"""
        return _joined(list(map(mean, _joined(list(groups)))))[0]

    extras = assessment.losses | (biases(heads) if biases else {})
    terms = means([*objectives, errors[None], *entropies, *(each[None] for each in extras.values())])
    count = sum(map(len, objectives))
    loss = terms.new_tensor([-1.0] * count + [settings.value_weight, *weights] + [1.0] * len(extras)) @ terms
    if added:
        loss = loss + added(batch, assessment) / len(loss)

    if not diagnoses:
        return loss, {}
    with torch.no_grad():
        gains, error, entropy, others = terms.detach().split([count, 1, len(heads), len(extras)])
        return loss, {
            "policy_loss": -gains.sum(0),
            "value_loss": error[0],
            "entropy": entropy.sum(0),
            "approx_kl": means(r - 1 - log for r, log in zip(ratios, log_ratios, strict=True)).sum(0),
            "clipfrac": means((r - held).ne_(0) for r, held in zip(ratios, clipped, strict=True)).mean(0),
            **dict(zip(extras, others, strict=True)),
        }


def _joined(groups: list[Tensor]) -> list[Tensor]:
    """The `groups` as one, which takes fewer calls, if they differ only along their first axis."""
    return [torch.cat(groups)] if groups[1:] and len({each.shape[1:] for each in groups}) == 1 else groups


class PPO(Optimiser):
    def update(
        self,
        batch: Batch,
        entropy_weights: Sequence[float],
        remaining: float,
        rng: BatchRNG,
        biases: Biases | None = None,
        added: AddedLoss | None = None,
        prepare: Callable[[Batch], Batch] | None = None,
        is_logged: bool = True,
    ) -> list[dict[str, float]]:
        """Each run's diagnostics, averaged over its steps. `remaining` is the share of training left.

        Every minibatch goes through `prepare` before the first step changes a weight. Unless the update
        `is_logged`, there are no diagnostics.
        """
        settings, mean = self.settings, Means(batch.active, self.policy)
        rate = self.schedule(remaining)
        if settings.normalise_advantages:
            scaled = {a: mean.standardised(a) for a in set(batch.advantages)}  # heads may share one tensor
            batch = replace(batch, advantages=[scaled[a] for a in batch.advantages])

        def strayed(diagnostics: dict[str, Tensor]) -> bool:
            # Runs would stop at different steps, so this setting rules out a batch.
            return bool(settings.target_kl) and diagnostics["approx_kl"].item() > settings.target_kl

        terms: dict[str, Any] = {"entropy_weights": entropy_weights, "biases": biases, "added": added}
        loss = partial(ppo_loss, settings=settings, diagnoses=is_logged or bool(settings.target_kl), **terms)
        parts = (
            part for _ in range(settings.epochs) for part in minibatches(batch, settings.minibatches, rng)
        )
        history = []
        for part in list(map(prepare, parts)) if prepare else parts:
            history.append(self.step(loss, part, unless=strayed))
            if strayed(history[-1]):
                break
        if not is_logged:
            return []
        found = torch.stack([value for each in history for value in each.values()])
        means = dict(zip(history[0], found.view(len(history), len(history[0]), -1).mean(0), strict=True))
        unexplained = mean.variance(batch.value_targets - batch.values) / mean.variance(batch.value_targets)
        means |= {"value": mean(batch.values), "explained_variance": 1 - unexplained}
        by_run = torch.stack(list(means.values())).T.tolist()
        return [{**dict(zip(means, found, strict=True)), "learning_rate": rate} for found in by_run]
