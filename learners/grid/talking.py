"""A gridworld agent that also speaks: a sentence is a template and a word."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from learners.core.heads import ActionFormat, Categorical
from learners.core.layers import make_actor
from learners.core.policy import Assessment
from learners.grid.network import GridNetwork
from learners.grid.settings import NetworkSettings
from learners.grid.task import GridTask

_MOVE, _SPEAK, _TEMPLATE, _WORD = range(4)
_NEVER = -1e4  # a logit; minus infinity would make the entropy NaN


class Talker(GridNetwork):
    """Its heads choose the move, whether to speak, the template and the word.

    It can speak "beside" a move, "instead" of one, or "never". The last of the task's actions stands still.
    """

    every_action: Tensor  # [moves * (1 + sentences), moves + templates + words]: one-hot, and zero if silent

    def __init__(
        self, task: GridTask, settings: NetworkSettings, templates: int, words: int, speech: str
    ) -> None:
        super().__init__(task, settings)
        self.speech, self._sizes = speech, (task.actions, 2, templates, words)
        self.voice = nn.ModuleList(
            make_actor(self.features, size, settings.heads) for size in self._sizes[1:]
        )
        spoken = torch.cat(
            [torch.eye(templates).repeat_interleave(words, 0), torch.eye(words).repeat(templates, 1)], 1
        )
        sayings = nn.functional.pad(spoken, (0, 0, 1, 0))
        moves = torch.eye(task.actions).repeat_interleave(len(sayings), 0)
        self.register_buffer("every_action", torch.cat([moves, sayings.repeat(task.actions, 1)], 1), False)

    def decide(self, features: Tensor) -> Assessment:
        view, logits = super().decide(features), [head(features) for head in self.voice]
        if self.speech == "never":
            logits[0] = features.new_tensor([0, _NEVER]).expand_as(logits[0])
        view.heads += map(Categorical, logits)
        view.gates = {_TEMPLATE: (_SPEAK, 1), _WORD: (_SPEAK, 1)}
        if self.speech == "instead":
            view.gates[_MOVE] = (_SPEAK, 0)
        return view

    def chances(self, features: Tensor) -> Tensor:
        """[..., features] -> the probability of `every_action` [..., actions]"""
        move, speak, template, word = (head.logits.softmax(-1) for head in self.decide(features).heads)
        spoken = speak[..., 1:] * (template[..., None] * word[..., None, :]).flatten(-2)
        beside = move
        if self.speech == "instead":
            beside = torch.eye(move.shape[-1], device=move.device)[-1]
        silent = (move * speak[..., :1])[..., None]
        return torch.cat([silent, beside[..., None] * spoken[..., None, :]], -1).flatten(-2)

    def place_of(self, parts: Sequence[Tensor]) -> Tensor:
        """Where the heads' choices stand in `every_action`."""
        moves, _, templates, words = self._sizes
        move, speaks, template, word = _standing_to_speak(parts, moves) if self.speech == "instead" else parts
        return move * (1 + templates * words) + speaks * (1 + template * words + word)


@dataclass(frozen=True)
class SpeakingInstead(ActionFormat):
    def encode(self, parts: Sequence[Tensor]) -> Tensor:
        return super().encode(_standing_to_speak(parts, self.sizes[_MOVE]))


def _standing_to_speak(parts: Sequence[Tensor], moves: int) -> list[Tensor]:
    return [parts[_MOVE].masked_fill(parts[_SPEAK] == 1, moves - 1), *parts[1:]]
