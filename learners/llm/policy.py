"""Policies that choose among named actions, given a prompt."""

import copy
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from learners.core.heads import Categorical
from learners.core.optimiser import Microbatches
from learners.core.policy import Assessment, PartlyFrozen, SegmentPolicy
from learners.core.repeats import distinct_sequences
from learners.llm.lora import add_lora
from learners.llm.scoring import Actions, Scorer, decoder_opening
from learners.llm.settings import PolicySettings

_REMEMBERED = 50_000  # prompts


class PromptPolicy(PartlyFrozen):
    """An observation is a prompt's token ids plus 1, padded with 0."""

    def __init__(self, actions: Actions, pass_size: int) -> None:
        super().__init__()
        self.actions, self.microbatches = actions, Microbatches(self, pass_size)

    def judge(self, prompts: Tensor, actions: Actions) -> Tensor:
        """[n, length] -> [n, actions + 1]: each action's logit, then the value."""
        raise NotImplementedError

    def forward(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Assessment, Tensor]:
        prompts, places = distinct_sequences(observations.flatten(0, 1))
        order = (prompts > 0).sum(1).argsort(stable=True)  # prompts of like length share a pass
        job = partial(_judge, actions=self.actions)
        # With gradients, this call is itself one of the microbatches.
        found = (
            job(self, prompts[order])
            if torch.is_grad_enabled()
            else self.microbatches.compute(job, prompts[order])
        )
        return _assessment(found[order.argsort()[places]], starts.shape), memory

    def reworded(self, actions: Actions) -> Self:
        """The same weights, choosing among other names."""
        other = copy.copy(self)
        other.actions = actions
        return other


def _judge(policy: PromptPolicy, prompts: Tensor, actions: Actions) -> Tensor:
    return policy.judge(prompts[:, : int((prompts > 0).sum(1).max())], actions)


class Remembering(SegmentPolicy):
    """For acting while the weights stay as they are: a prompt that recurs is not read again."""

    def __init__(self, policy: PromptPolicy) -> None:
        super().__init__()
        self._policy, self._known = policy, dict[bytes, Tensor]()

    def forward(self, observations: Tensor, memory: Tensor, starts: Tensor) -> tuple[Assessment, Tensor]:
        rows = observations.flatten(0, 1)
        keys = [row[row > 0].tobytes() for row in rows.cpu().numpy()]
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        if new := [index for index, key in enumerate(keys) if key not in self._known]:
            view = self._policy.afresh(rows[new][None])
            found = torch.cat([view.heads[0].logits[0], view.values.T], 1)
            self._known |= zip((keys[index] for index in new), found, strict=True)
        return _assessment(torch.stack([self._known[key] for key in keys]), starts.shape), memory


def _assessment(judged: Tensor, shape: torch.Size) -> Assessment:
    judged = judged.unflatten(0, shape)
    return Assessment([Categorical(judged[..., :-1])], judged[..., -1])


class LanguagePolicy(PromptPolicy):
    """`model` is a seq2seq or causal model of transformers. `opening` is from `decoder_opening`."""

    def __init__(
        self, model: Any, actions: Actions, settings: PolicySettings, opening: tuple[int, ...] = ()
    ) -> None:
        super().__init__(actions, settings.pass_size)
        if settings.lora_rank:
            add_lora(model, settings.lora_rank, settings.lora_layers)
        self.model = model.eval()  # dropout would make PPO's old and new probabilities differ
        self.scorer = Scorer(opening or decoder_opening(model), settings.action_score == "logits").fitted(
            model
        )
        hidden = self.scorer.width
        self.critic = _head(hidden, settings.head_width, 1)
        self.actor = _head(hidden, settings.head_width, len(actions)) if settings.action_heads else None

    def judge(self, prompts: Tensor, actions: Actions) -> Tensor:
        state, scores = self.scorer.read(self.model, prompts, actions if self.actor is None else ())
        logits = scores if self.actor is None else self.actor(state)
        return torch.cat([logits, self.critic(state)], 1)


def _head(inputs: int, width: int, outputs: int) -> nn.Sequential:
    layers = nn.Linear(inputs, width), nn.Sigmoid(), nn.Linear(width, width), nn.Sigmoid()
    return nn.Sequential(*layers, nn.Linear(width, outputs))
