"""Speech in a walking game. A channel acts on arrival, so each hearer has a draw of its own."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from learners.core.channels import as_symbols, one_hot, scramble, transmit
from learners.core.policy import Assessment
from learners.core.rollout import Rollout
from learners.core.wire import Wire
from learners.referential.credit import guide_rewards, of_hearers
from learners.referential.task import MOVE, SYMBOL, ReferentialTask


class WalkingWire(Wire):
    task: ReferentialTask

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.silence = 0 if self.task.has_silence else None
        self._actions, self._arrived = list[Any](), list[Tensor]()

    def scramble(self) -> None:
        """Let each world hear what was said in the world before it."""
        worlds = self.num_envs // self.task.agents

        def channel(symbols: Tensor, generator: torch.Generator) -> Tensor:
            return scramble(symbols.unflatten(0, (worlds, -1)), generator).flatten(0, 1)

        self.channels = [channel, *self.channels]

    def choices(self, head: int) -> Tensor:
        """[rows, steps]: each row's moves or its symbols. Of real numbers, the largest counts."""
        actions, sizes = torch.stack(list(map(self._tensor, self._actions)), 1), self.task.actions.sizes
        if self.task.actions.continuous:
            return actions.split(list(sizes), -1)[head].argmax(-1)
        return actions % sizes[MOVE] if head == MOVE else actions // sizes[MOVE]

    @cached_property
    def channel_places(self) -> Tensor:
        """[rows]: the place of each row's voice among the messages that its listener observes."""
        return (torch.arange(self.num_envs, device=self.device) - self.listeners - 1) % self.task.agents

    def as_dictated(self, rollout: Rollout) -> Rollout:
        return replace(rollout, actions=[rollout.actions[MOVE], self.choices(SYMBOL).T])

    def logits(self, view: Assessment, rows: Tensor) -> Tensor:
        return view.heads[SYMBOL].logits[: self.task.speech_steps].transpose(0, 1)

    def answer_logits(self, view: Assessment, rows: Tensor) -> Tensor | None:
        return view.answer_logits

    def right_answers(self) -> Tensor:
        first = self._tensor(self._opening[0])
        landmarks = self.task.part(first, "landmark_kinds")[self.listeners]
        return (landmarks @ self.task.part(first, "goal")[..., None]).argmax(1)

    def extra_rewards(self, extra: Tensor) -> Tensor:
        own, share = self._spread(extra, self._earned), self.task.own_share
        return share * own + (1 - share) / self.task.agents * (own + of_hearers(self.task, own))

    @cached_property
    def _earned(self) -> Tensor:
        return guide_rewards(self.task, self.rewards, self.task.costs(self.sent.T))

    def _read_roles(self, observations: Tensor, infos: dict[str, Any]) -> tuple[Any, Any]:
        movers = self._tensor(infos["guide"]).view(-1, self.task.agents).argsort(1)
        return self.task.goal_kinds(observations), movers.flatten()

    def _exchange(self, actions: Any) -> tuple[Any, ...]:
        task, step = self.task, len(self._actions)
        self._actions.append(self._dictate(actions, step) if self.dictated else actions)
        result = self.envs.step(self._actions[-1])
        if step < task.speech_steps:
            observed = torch.as_tensor(result[-1]["final_obs"][:, task.parts.columns["messages"]])
            if self.channels:
                symbols = observed.contiguous().view(len(self._generators), -1, 1, task.vocabulary)
                by_run = zip(symbols, self._generators, strict=True)
                arrived = torch.cat([transmit(self.channels, *each, step) for each in by_run])
                observed.copy_(arrived.view(observed.shape))
            self._arrived.append(observed.clone())
        return result

    def _dictate(self, actions: Any, step: int) -> Any:
        moves, rows = self.task.actions.sizes[MOVE], list(self.dictated)
        changed = torch.as_tensor(actions).clone()
        symbols = changed.new_tensor(
            [word[step] if step < len(word) else 0 for word in self.dictated.values()]
        )
        if self.task.actions.continuous:
            changed[rows, moves:] = one_hot(symbols, self.task.vocabulary)
        else:
            changed[rows] = changed[rows] % moves + moves * symbols
        return changed if isinstance(actions, Tensor) else changed.numpy()

    def _answers(self) -> Tensor:
        offsets = self.task.part(self._tensor(self._last_observations), "landmark_offsets")
        return offsets.norm(dim=-1).argmin(1, keepdim=True)[self.listeners]

    def _sent(self) -> Tensor:
        return self.choices(SYMBOL)[:, : self.task.speech_steps]

    def _heard(self) -> Tensor:
        arrived = self._tensor(torch.stack(self._arrived, 1)).unflatten(2, (-1, self.task.vocabulary))
        return as_symbols(arrived[self.listeners, :, self.channel_places])

    def _returns(self) -> Tensor:
        return self._earned.sum(0)
