"""Playing a batched game with Gumbel-softmax symbols. Tensors are as in exchanges.py."""

from typing import Any

import torch
from torch import Tensor

from learners.batched.exchanges import END, Exchange, Turn, symbols_of, widened
from learners.batched.pair import Move
from learners.language.choices import Choices


class GumbelExchange(Exchange):
    """Symbols are Gumbel-softmax samples, through which the gradient of each listener's belief passes."""

    def __init__(self, *arguments: Any, temperature: float, straight_through: bool) -> None:
        self._relaxation = temperature, straight_through
        super().__init__(*arguments)

    def _say(self, move: Move, context: Any) -> Turn:
        sizes, context = self.task.sizes_of(move), context.tile(self.episodes // context.shape[3])
        uniform = self._rng.uniform((self.copies, sizes.length, sizes.vocabulary, self.episodes))  # type: ignore[union-attr]
        noise = uniform.clamp_(min=1e-20).log_().neg_().log_().neg_()
        said, logits, temperature = self._seats[move.role](
            lambda pair, context, noise: pair.say_softly(move, context, noise, *self._relaxation),
            context,
            noise,
        )
        choices = Choices(logits, symbols_of(said))
        spoken, figures = self._until_end(choices.chosen), {"temperature": temperature}
        if not self.task.has_end:
            return Turn(move, (context,), choices, spoken, None, said, self._transmit(move, said), figures)
        # What follows the end is kept from the channels, but its gradient tells what going on would gain.
        sent = said * self._tensor(spoken)[:, :, None]
        figures["length"] = (1 - said[:, :, END]).cumprod(1).sum(1)
        heard = self._transmit(move, sent)
        has_ended = self._tensor(~self._until_end(symbols_of(heard).numpy(force=True)))
        unheard = (said - sent) * has_ended[:, :, None]
        return Turn(move, (context,), choices, spoken, None, sent, heard, figures, unheard)

    def _heard(self, move: Move) -> Tensor | None:
        heard = super()._heard(move)
        if heard is None or not self.task.has_end:
            return heard
        return heard + widened(self.turns[move.heard[0]].unheard, self.task.sizes.vocabulary)

    def _answer(self, move: Move, inputs: tuple[Any, ...], answer: Any) -> Turn:
        (heard, _, *others), right = inputs, self._tensor(answer)
        if self.task.has_end and heard is not None:
            # The listener answers after every step, and each answer weighs as the chance of ending there.
            by_step = self._answer_logits(move, (heard, None, *others))
            goes_on = (1 - heard[:, :, END]).cumprod(1)
            spoken = torch.cat([torch.ones_like(goes_on[:, :1]), goes_on[:, :-1]], 1)
            last = torch.cat([(spoken - goes_on)[:, :-1], spoken[:, -1:]], 1)
            belief = (last * torch.stack([_log_belief(each, right) for each in by_step.unbind(1)], 1)).sum(1)
            ending = last.max(1).indices[:, None, None, None].expand(-1, 1, *by_step.shape[2:])
            logits = by_step.gather(1, ending)[:, 0]
        else:
            belief = _log_belief(logits := self._answer_logits(move, inputs)[:, 0], right)
        choices = Choices(logits, None)
        return Turn(move, inputs, choices, choices.chosen >= 0, answer, figures={"belief": belief})


def _log_belief(logits: Any, answers: Any) -> Tensor:
    """The log-probability of the `answers` [copies, parts, episodes], as a mean over their parts."""
    return logits.log_softmax(2).gather(2, answers[:, :, None])[:, :, 0].mean(1)
