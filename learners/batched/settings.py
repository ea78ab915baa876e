"""Settings of the signalling learner. This module does not import torch."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from learners.core.settings import Needs, Share, Weight

_GUMBEL = Needs("--feedback gumbel", lambda run: run.feedback == "gumbel")
_NOT_LEARNT = Needs("--no-learn-temperature", lambda run: not run.learn_temperature)
_DIALOGUE = Needs("a game with several messages, such as --scenario dialogue", lambda run: run.is_dialogue)
_MLP = Needs("the mlp listener", lambda run: run.listener == "mlp")
_REPEATED = Needs("--repeats above 1", lambda run: run.repeats > 1)
_BONUS = Needs("--symbol-entropy above 0", lambda run: run.symbol_entropy > 0)
Temperature = Annotated[float, Field(ge=0.01, le=100)]


@dataclass(frozen=True)
class ExchangeSettings:
    """Learning a signalling game."""

    needs = Needs(
        "--scenario signalling or dialogue, and a learner with a speaker and a listener",
        lambda run: run.game == "batched",
    )

    repeats: Annotated[int, Field(ge=1, le=1000)] = 1
    """Episodes that play the same scene. The mean reward of the others is each one's baseline."""
    retry_failures: Annotated[Share, _REPEATED] = 0.0
    """The share of scenes that are drawn from those that greedy play has lately failed. It keeps agents from
    giving up on a few."""
    log_barrier: Annotated[Weight, _BONUS] = 0.0
    """The weight, within the entropy bonus, of the mean log-probability of all symbols or answers. It keeps
    agents trying those that they have all but given up."""
    question_entropy: Annotated[Weight, _DIALOGUE] = 1.0
    """A factor on --symbol-entropy for the messages of a role that has not seen the target, as an asker."""
    joint_listener: Annotated[bool, _DIALOGUE, _MLP] = False
    """Let a listener read the messages and all else that its role knows with one hidden layer."""
    straight_through: Annotated[bool, _GUMBEL] = True
    """Send a hard symbol, and take the gradient of its Gumbel-softmax. Off: send the soft symbol."""
    temperature: Annotated[Temperature, _GUMBEL] = 1.5
    """The Gumbel-softmax's temperature at the start of each generation."""
    final_temperature: Annotated[Temperature | None, _GUMBEL, _NOT_LEARNT] = None
    """The temperature to anneal to, geometrically, over each generation. None: keep --temperature."""
    learn_temperature: Annotated[bool, _GUMBEL] = False
    """Let each speaker learn its own temperature, starting from --temperature."""
