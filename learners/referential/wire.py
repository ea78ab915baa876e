"""Speech in a walking game."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from learners.core.channels import as_symbols, noise, one_hot, scramble, transmit
from learners.core.policy import Assessment
from learners.core.rollout import Rollout, by_step
from learners.core.wire import Wire
from learners.referential.credit import guide_rewards, shared_rewards
from learners.referential.task import MOVE, SYMBOL, ReferentialTask


class WalkingWire(Wire):
    """Noise acts on what is sent. Other channels act on arrival, so each hearer has a draw of its own.

    `draw_noise(seed, worlds)` gives the symbols that replace those sent, or -1: [worlds, steps, agents].
    """

    task: ReferentialTask

    def __init__(self, *arguments: Any, draw_noise: Callable[[int, int], np.ndarray] | None = None) -> None:
        super().__init__(*arguments)
        self.silence, self.speech_steps = 0 if self.task.has_silence else None, self.task.speech_steps
        self._draw_noise, self._actions, self._arrived = draw_noise, list[Any](), list[Any]()

    def begin(self, opening: tuple[Any, dict[str, Any]], seeds: Sequence[int]) -> Self:
        if self._draw_noise:
            worlds = self.num_envs // self.task.agents // len(seeds)
            drawn = np.concatenate([self._draw_noise(seed, worlds) for seed in seeds])
            self._noise = drawn.swapaxes(1, 2).reshape(self.num_envs, -1)  # [rows, speech steps]
            self._one_hot = torch.eye(self.task.vocabulary, device=torch.as_tensor(opening[0]).device)
        return super().begin(opening, seeds)

    def scramble(self) -> None:
        """Let each world hear what was said in the world before it."""
        worlds = self.num_envs // self.task.agents

        def channel(symbols: Tensor, generator: torch.Generator) -> Tensor:
            return scramble(symbols.unflatten(0, (worlds, -1)), generator).flatten(0, 1)

        self.channels = [channel, *self.channels]

    def choices(self, head: int) -> Tensor:
        """[rows, steps]: each row's moves or its symbols. Of real numbers, the largest counts."""
        if not self._actions:
            return torch.zeros(self.num_envs, 0, dtype=torch.long)
        actions, sizes = by_step(self._actions, self.device), self.task.actions.sizes
        if self.task.actions.continuous:
            return actions.split(list(sizes), -1)[head].argmax(-1).T
        return (actions % sizes[MOVE] if head == MOVE else actions // sizes[MOVE]).T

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
        return shared_rewards(self.task, self._spread(extra, self._earned))

    def charged(self, rollout: Rollout) -> Rollout:
        return replace(super().charged(rollout), speech_costs=self.step_costs if self.speech_cost else None)

    @cached_property
    def step_costs(self) -> Tensor:
        """[speech steps, rows]: each guide's `costs`, which fall due as it says each symbol."""
        return self._is_voiced.T * (self.costs / self._lengths().clamp(min=1))

    @cached_property
    def _earned(self) -> Tensor:
        return guide_rewards(self.task, self.rewards)

    def _charges(self) -> Tensor:
        return nn.functional.pad(
            shared_rewards(self.task, self.step_costs), (0, 0, 0, len(self.rewards) - len(self.step_costs))
        )

    def _read_roles(self, observations: Tensor, infos: dict[str, Any]) -> tuple[Any, Any]:
        movers = self._tensor(infos["guide"]).view(-1, self.task.agents).argsort(1)
        return self.task.goal_kinds(observations), movers.flatten()

    def _exchange(self, actions: Any) -> tuple[Any, ...]:
        task, step = self.task, len(self._actions)
        self._actions.append(self._dictate(actions, step) if self.dictated else actions)
        if step >= task.speech_steps:
            return self.envs.step(self._actions[-1])
        result = self.envs.step(
            self._with_noise(self._actions[-1], step) if self._draw_noise else self._actions[-1]
        )
        messages = result[-1]["final_obs"][:, task.parts.columns["messages"]]
        if self.channels:
            observed = torch.as_tensor(messages)
            symbols = observed.contiguous().view(len(self._generators), -1, 1, task.vocabulary)
            by_run = zip(symbols, self._generators, strict=True)
            observed.copy_(
                torch.cat([transmit(self.channels, *each, step) for each in by_run]).view(observed.shape)
            )
        self._arrived.append(1 * messages)  # a copy, which does not keep the rest of the observations
        return result

    @torch.inference_mode()
    def _with_noise(self, actions: Any, step: int) -> Any:
        symbols, moves = actions // self.task.actions.sizes[MOVE], self.task.actions.sizes[MOVE]
        sent = self._one_hot[:, symbols].T[:, None]
        arrived = transmit([noise(lambda *shape: self._noise[:, step, None])], sent, self._generators[0])
        heard = arrived.permute(1, 2, 0)[0].max(0).indices
        return actions + moves * ((heard if isinstance(actions, Tensor) else heard.numpy()) - symbols)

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
        arrived = by_step(self._arrived, self.device).transpose(0, 1).unflatten(2, (-1, self.task.vocabulary))
        return as_symbols(arrived[self.listeners, :, self.channel_places])

    def _returns(self) -> Tensor:
        return self._earned.sum(0)
