"""Settings of the recurrent learner. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from learners.core.settings import TALK, Depth, Needs, Positive, Weight, WidthOrZero


def reads_one_row(run: Any) -> bool:
    """Whether a `run` asks for a part that the network with attention over landmarks lacks."""
    return bool(run.attention or run.prediction or run.critic_per_world or run.memory == "none")


_GRU = Needs("--memory gru", lambda run: run.memory == "gru")
_OUTSIDE = Needs("an outside game", lambda run: run.game == "outside")
_PLAIN_CENTRAL_CRITIC = Needs(
    "a central critic, without --attention", lambda run: run.central_critic and not run.attention
)
_LANDMARKS = Needs(
    "a walking game, without --attention, --prediction, --critic-per-world or --memory none",
    lambda run: run.game == "walking" and not reads_one_row(run),
)


@dataclass(frozen=True)
class RecurrentSettings:
    """The recurrent learner."""

    needs = Needs("--learner recurrent", lambda run: run.learner == "recurrent")

    memory: Literal["gru", "none"] = "gru"
    """The memory that the actor and the critic each carry from step to step."""
    memory_width: Annotated[WidthOrZero, _GRU] = 0
    """Units of each GRU. 0: as many as --width."""
    memory_layers: Annotated[Depth, _GRU] = 1
    """Layers of each GRU."""
    layers: Depth = 2
    """ReLU layers after each GRU."""
    central_critic: bool = True
    """Show the critic every agent's observation."""
    critic_per_world: Annotated[bool, _PLAIN_CENTRAL_CRITIC] = False
    """Let the critic value all seats of a world at once, which is faster with --minibatches 1."""
    prediction: bool = True
    """Let the actor predict its next observation, and act on that prediction too."""
    attention: bool = False
    """Average the other agents' messages by attention, so that the weights fit any number of agents."""
    team_reward: Annotated[bool, _OUTSIDE] = False
    """Let every agent learn from the mean of all agents' rewards. Logs and scores show the game's own."""
    credit_apart: Annotated[bool, TALK] = False
    """Give symbols their own advantage, probability ratio and entropy bonus, apart from other actions."""
    signalling_bias: Annotated[Weight, TALK] = 0.0
    """The weight of a positive-signalling loss, which rewards distinct messages. It fades each generation."""
    answer_pull: Annotated[Weight, TALK] = 0.0
    """The weight of a loss that keeps a listener trying every answer or, without any, every action."""
    input_gain: Annotated[Positive, _GRU] = 1.0
    """A factor on the GRUs' initial input weights. With more, first messages depend more on what is seen."""
    entities: Annotated[bool, _LANDMARKS] = False
    """Attend over a walking game's landmarks, in place of reading them as one row of numbers."""

    @property
    def stacks(self) -> bool:
        """Whether several networks can be computed as one. The attention is torch's own, and cannot."""
        return not self.attention
