"""Social influence (Jaques et al., 2019): an action pays for changing what the peer is expected to do."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from learners.bonuses.bonus import Bonus
from learners.bonuses.settings import SocialBonusSettings
from learners.core.layers import linear
from learners.core.layout import Layout
from learners.core.minibatches import Data
from learners.core.optimiser import Optimiser
from learners.core.policy import Network
from learners.core.segments import Segment
from learners.core.settings import PPOSettings
from learners.grid.lstm import LSTMMemory
from learners.grid.talking import Talker

_PEER_CHOICES = ("peer_action", "peer_word")


@dataclass
class _Steps(Data):
    """All are [steps, rows, ...]."""

    context: Tensor  # the policy's features, and the peer's last action and word
    actions: Tensor  # the agent's, by their place in `Talker.every_action`
    starts: Tensor
    memory: Tensor  # [1, rows, size]: before the first step
    replies: list[Tensor]  # the peer's next action and word


class Influence(Bonus, Network):
    """The `layout` has the parts `peer_action` and `peer_word`, with so many `choices`, and `sees_peer`."""

    optimiser: Optimiser

    def __init__(
        self, policy: Talker, layout: Layout, choices: Sequence[int], settings: SocialBonusSettings
    ) -> None:
        super().__init__()
        self._policy = (policy,)  # in a tuple, so that its weights do not count among these
        self._layout, self._choices, self._settings = layout, list(choices), settings
        width, device = settings.influence_width, policy.every_action.device
        self.from_context = linear(policy.features + sum(choices), width)
        self.from_action = linear(policy.every_action.shape[1], width, bias=False)
        self.lstm, self.output = LSTMMemory(width, width), linear(width, sum(choices))
        self.optimiser = Optimiser(self.to(device), PPOSettings(learning_rate=settings.influence_rate))
        self._memory = torch.zeros(1, self.lstm.memory_size, device=device)

    def pay(self, segment: Segment) -> Tensor:
        (policy,), rows = self._policy, torch.arange(segment.starts.shape[1])
        features = policy.perceive(segment.observations, segment.memories[0], segment.starts)[0]
        last = map(nn.functional.one_hot, self._peer(segment.observations), self._choices)
        steps = self._steps = _Steps(
            active=torch.ones_like(segment.starts),
            context=torch.cat([features, *last], -1),
            actions=policy.place_of(segment.actions),
            starts=segment.starts,
            memory=self._memory.expand(len(rows), -1)[None],
            replies=self._peer(segment.outcomes),
        )
        paid, memory = [], steps.memory[0]
        for context, taken, starts, chances in zip(
            steps.context, steps.actions, steps.starts, policy.chances(features), strict=True
        ):
            # The step is replayed for every action that the agent could have taken.
            count, inputs = chances.shape[1], self._inputs(context[:, None], policy.every_action)
            states, memories = self.lstm(
                inputs.flatten(0, 1)[None],
                memory.repeat_interleave(count, 0),
                starts.repeat_interleave(count)[None],
            )
            memory = memories.unflatten(0, (-1, count))[rows, taken]
            logits = self.output(states[0]).unflatten(0, (-1, count)).split(self._choices, -1)
            paid.append(
                torch.stack([influence(each.log_softmax(-1), chances, taken) for each in logits]).sum(0)
            )
        self._memory = memory
        seen = self._layout.part(segment.observations, "sees_peer")[..., 0]
        return self._settings.influence_bonus * torch.stack(paid) * seen

    def learn(self, segment: Segment) -> dict[str, float]:
        return self.optimiser.minimise(Influence._loss, [self._steps], remaining=1)

    def _loss(self, steps: _Steps) -> tuple[Tensor, dict[str, Tensor]]:
        inputs = self._inputs(steps.context, self._policy[0].every_action[steps.actions])
        outputs = self.output(self.lstm(inputs, steps.memory[0], steps.starts)[0]).flatten(0, 1)
        loss, figures = outputs.new_zeros(1), dict[str, Tensor]()
        for name, logits, replies in zip(
            _PEER_CHOICES, outputs.split(self._choices, -1), steps.replies, strict=True
        ):
            truth, guesses, classes = replies.flatten(), logits.argmax(-1), logits.shape[-1]
            counts, hits = (
                truth.bincount(minlength=classes),
                truth[guesses == truth].bincount(minlength=classes),
            )
            weights = 1 / counts.clamp(min=1) if self._settings.influence_balance else None
            loss = loss + nn.functional.cross_entropy(logits, truth, weights)
            scores = 2 * hits / (counts + guesses.bincount(minlength=classes))
            figures |= {f"{name}_accuracy": hits.sum() / len(truth), f"{name}_f1": scores.nanmean()}
        return loss, {"loss": loss.detach(), **figures}

    def _inputs(self, context: Tensor, actions: Tensor) -> Tensor:
        return (self.from_context(context) + self.from_action(actions)).relu()

    def _peer(self, observations: Tensor) -> list[Tensor]:
        return [self._layout.part(observations, name)[..., 0].long() for name in _PEER_CHOICES]


def influence(log_replies: Tensor, chances: Tensor, taken: Tensor) -> Tensor:
    """KL(reply given the action `taken` [rows] || reply over all actions), by the policy's `chances`.

    `log_replies` are [rows, actions, replies], and `chances` [rows, actions].
    """
    overall = (log_replies + chances.log()[..., None]).logsumexp(1)
    given = log_replies[torch.arange(len(taken)), taken]
    return (given.exp() * (given - overall)).sum(-1)
