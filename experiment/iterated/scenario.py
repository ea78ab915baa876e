"""What a lineage asks of a game. Nothing outside a subclass of `Scenario` knows which game it is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from analysis.core.errors import InputError
from experiment.core.settings import Values
from experiment.iterated.settings import Settings
from learners.core.joint_policy import JointPolicy
from learners.core.learner import Learner, Task
from learners.recurrent.learner import RecurrentLearner
from scenarios.talk import Talk

# One network that plays every seat, or one for each seat.
Agent: TypeAlias = nn.ModuleList
Word = tuple[int, ...]
NO_SYMBOL = -1
MEASURED_EPISODES = 100  # behind each measure, and each cell of the cross-play matrix
SCENES_PER_WORD = 15


@dataclass(frozen=True)
class Draw:
    """Which kinds a set of episodes is about."""

    only: tuple[int, ...] | None = None  # no other kind appears at all
    targets: tuple[int, ...] | None = None  # the speakers that count talk about these
    hard: bool | None = None  # whether distractors are like the target; None leaves it to the game


@dataclass
class Episodes:
    """Each array has an entry for every speaker that counts. Without talk, one for every episode."""

    count: int
    episode: np.ndarray
    speaker: np.ndarray  # a seat
    listener: np.ndarray
    meaning: np.ndarray  # a kind
    symbols: np.ndarray  # [entries, longest], before any noise, padded with NO_SYMBOL
    success: np.ndarray  # 0 or 1; NaN where the game does not say
    returns: np.ndarray
    last_reward: np.ndarray
    # What a family of games adds:
    scores: dict[str, float | None] = field(default_factory=dict)
    columns: dict[str, np.ndarray] = field(default_factory=dict)  # of the transcript


class Scenario(ABC):
    """A `seating` [worlds, seats] says which of several agents plays each seat.

    Play outside training is greedy unless it is `sampled`, and on seeds that training never gets.
    """

    name: str
    task: Task
    talk: Talk | None
    agents_alike = True  # whether one network should play every seat
    default_learner = "recurrent"
    own_learners: tuple[str, ...] = ()  # that only this family of games can use
    recurrent_learner = RecurrentLearner
    own_scores: tuple[str, ...] = ()  # likewise, conditions and measures
    rules: Values  # settings to store in full, so that a run keeps them if a game's defaults change
    fewest_kinds = 1  # that can fill a scene
    batches = False  # whether `vectorise` takes several runs
    adds_noise = False  # to the symbols of a game that has no noise of its own
    has_step_limit = False  # of its own, so that --max-steps does not apply
    has_entities = False  # whether observations list like things, for the recurrent learner to attend over

    def __init__(self, settings: Settings) -> None:
        self.settings, self.rules = settings, {}

    @abstractmethod
    def defaults(self, chosen: Settings) -> Values:
        """Settings that suit this game, and the learner and feedback that are `chosen`."""

    @abstractmethod
    def chance(self, train_kinds: int) -> float | None:
        """The success on seen kinds of a listener that ignores what it hears, if that is known."""

    @abstractmethod
    def vectorise(
        self,
        kinds: Sequence[list[int] | None],
        worlds: int,
        workers: int = 0,
        device: Any = "cpu",
        generation: int | None = None,
    ) -> VectorEnv:
        """So many `worlds` to train in for each run's `kinds`, in which no other kind is talked about."""

    @abstractmethod
    def play(
        self,
        agents: Sequence[Agent],
        seating: Tensor,
        draw: Draw,
        sampled: bool = False,
        scrambled: bool = False,
    ) -> Episodes:
        """An episode for each row of `seating`. If `scrambled`, each hears the symbols of another."""

    @abstractmethod
    def utterances(self, agent: Agent) -> list[list[Word]]:
        """For each kind, what the first speaker says about it in several scenes."""

    @abstractmethod
    def listen(self, agent: Agent, words: Sequence[Word]) -> np.ndarray | None:
        """Log-probabilities [words, kinds] of what is meant. None if the listener never says."""

    @abstractmethod
    def interventions(self, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
        """A speaker's probabilities [..., symbols], and its listener's [..., symbols, actions] if made to
        hear each.
        """

    @abstractmethod
    def listener_features(self, agent: Agent) -> tuple[np.ndarray, np.ndarray] | None:
        """Kinds [listeners], and the features [listeners, size] of those who heard about them, sampled."""

    @abstractmethod
    def frames(
        self, agents: Sequence[Agent], seating: Tensor, draw: Draw, seeds: range, sampled: bool = False
    ) -> list[np.ndarray]:
        """RGB frames of an episode for each seed. `seating` is that of one world."""

    def describe(self) -> Values | None:
        """For config.json."""
        if self.talk is None:
            return None
        return {
            "name": self.name,
            "agents": self.task.agents,
            "attributes": [
                {"name": name, "values": values} for name, values in self.talk.kinds.names.items()
            ],
            "vocabulary": self.talk.vocabulary,
            "silence": self.talk.silence,
            "continuous": any(map(self.talk.is_continuous, self.talk.symbols)),
        }

    def can_draw(self, draw: Draw) -> bool:
        return not draw.hard

    def make_learner(self, name: str) -> Learner:
        """One of `own_learners`."""
        raise NotImplementedError

    def picture(self, kind: int) -> np.ndarray | None:
        return None

    def guiding(self, agent: Agent, words: Sequence[str], draw: Draw) -> Any:
        """Lets a person speak to `agent`, whose `words` are spelt out."""
        raise InputError(
            "Only a walking game has a guide to play. Use experiment.load_agent to talk to this agent."
        )

    @property
    def has_roles(self) -> bool:
        """Whether some seats speak and others do not."""
        return self.talk is not None and len(self.talk.symbols) < self.task.agents

    def alone(self, worlds: int) -> Tensor:
        """The seating of one agent with itself."""
        return torch.zeros((worlds, self.task.agents), dtype=torch.long)

    def paired(self, worlds: int, self_play: float = 0.0) -> Tensor:
        """The seating of agent 0 with agent 1, who change sides from world to world, after a share of
        self-play.

        One side is the speakers or, if everybody speaks, every other seat.
        """
        seats, world = torch.arange(self.task.agents), torch.arange(worlds)[:, None]
        if self.talk and self.has_roles:
            seats = torch.tensor([seat not in self.talk.symbols for seat in range(len(seats))])
        return (((world + seats) % 2 == 0) & (world >= round(self_play * worlds))).long()

    def seat(self, runs: Sequence[Sequence[Agent]], seating: Tensor) -> JointPolicy:
        """`runs` has each run's agents. A run's networks are numbered agent after agent."""
        counts = torch.tensor([len(agent) for agent in runs[0]])
        firsts = counts.cumsum(0) - counts
        by_network = firsts[seating] + torch.arange(self.task.agents) % counts[seating]
        networks: list[list[Any]] = [[network for agent in agents for network in agent] for agents in runs]
        return JointPolicy(networks, by_network.flatten(), self.task.actions)
