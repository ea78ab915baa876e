"""Task & Talk (Kottur et al., 2017): an asker needs two attributes of an object that only an answerer sees.

Observation  the answerer's object, the asker's task, the messages that each remembers, and the step
             (see `DialogueEnv.layout`). What an agent may not see is zero.
Action       the symbols of a message, and then the asker's guess: two values, each out of those of all
             attributes. A message counts in its speaker's turn, and the guess in the last step.
Reward       In that last step, both get 1 if both values are right.
End          Termination after a question and a reply in each of the `rounds`, and the guess.
"""

from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils import parallel_to_aec

from scenarios.dialogue.env import DialogueEnv
from scenarios.dialogue.game import TaskAndTalk

__all__ = ["TaskAndTalk", "env", "parallel_env"]


def parallel_env(**rules: Any) -> DialogueEnv:
    """`rules` are those of `TaskAndTalk`."""
    return DialogueEnv(TaskAndTalk(**rules))


def env(**rules: Any) -> AECEnv:
    """The same game, turn by turn. Takes the arguments of `parallel_env`."""
    game = parallel_to_aec(parallel_env(**rules))
    talk = game.metadata["talk"]
    # Each agent's action is now a step of its own.
    turns = [
        agent if agent == speaker else None for speaker in talk["turns"] for agent in game.possible_agents
    ]
    game.metadata = game.metadata | {"talk": talk | {"turns": turns}}
    return game
