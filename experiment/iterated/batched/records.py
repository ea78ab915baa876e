"""What scores, transcripts and interventions read of a batched game's episodes."""

import numpy as np
import torch

from learners.batched.exchanges import Exchange
from learners.batched.pair import Move
from learners.core.interaction import Interaction
from scenarios.batched.scenes import Scenes

_SCORED = ("kinds", "meanings", "speaker", "listener", "sent", "spoken", "heard", "success")


def scored_record(exchange: Exchange, scenes: Scenes) -> Interaction:
    """What scores and transcripts read of an `exchange`, on the CPU."""
    played = exchange.interaction(exchange.turns)
    reward = exchange.outcomes[0].rewards[exchange.task.roles[0]]
    reward = torch.as_tensor(reward) - scenes.game.speech_cost * played.length.cpu().double()
    answers = [turn.choices.chosen[0].T for turn in exchange.turns if not turn.move.to]
    if scenes.game.task == "locate":  # whose candidates are too many to list, so its answer is a kind
        answers = [scenes.candidates[0].take(each, mode="clip") for each in answers]
    return Interaction(
        **{name: getattr(played, name).cpu() for name in _SCORED},
        reward=reward,
        last_reward=reward,
        end_symbol=played.end_symbol,
        columns={"answer": np.hstack(answers)}
        | ({"candidates": scenes.candidates} if scenes.game.line_up else {}),
        **({"turns": _turns(exchange, played)} if len(played.turns) > 1 else {}),
    )


def _turns(exchange: Exchange, played: Interaction) -> list[Interaction]:
    """What transcripts and interventions read of each message of a dialogue, on the CPU."""
    messages, nothing = [turn for turn in exchange.turns if turn.move.to], np.empty((len(played), 0), int)

    def reaction(move: Move) -> np.ndarray:
        later = (turn for turn in exchange.turns[move.number + 1 :] if turn.move.role == move.to)
        return np.hstack([nothing, *((turn.choices.chosen * turn.counts)[0].T for turn in later)])

    return [
        Interaction(
            **{name: getattr(own, name).cpu() for name in ("kinds", "sent", "spoken", "heard")},
            end_symbol=played.end_symbol,
            context=np.column_stack([nothing, *turn.context[0]]).astype(int),
            reaction=reaction(turn.move),
        )
        for turn, own in zip(messages, played.turns, strict=True)
    ]
