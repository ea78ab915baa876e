"""The settings of a lineage. This module does not import torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from experiment.core.settings import Arguments, MachineSettings, RunSettings, WandbSettings
from learners.core.settings import (
    Count,
    CountOrZero,
    Positive,
    PPOSettings,
    Share,
    SpeechSettings,
    Weight,
    Width,
)
from learners.recurrent.settings import RecurrentSettings
from learners.referential.settings import PointingSettings
from learners.signalling.settings import ExchangeSettings

PARTS = ("additive", "mlp", "gru", "lstm", "transformer")  # the speakers and listeners that we ship
GRAPHS = ("complete", "ring", "star", "islands")

Few = Annotated[int, Field(ge=2, le=1000)]
Steps = Annotated[int, Field(ge=1, le=100_000)]
Lessons = Annotated[int, Field(ge=0, le=1_000_000)]
Episodes = Annotated[int, Field(ge=2, le=100_000)]


@dataclass(frozen=True)
class GenerationSettings:
    """Generations, and what one hands to the next."""

    generations: Annotated[Count, Field(le=100_000)] = 9
    """How many generations to train."""
    first_updates: Count = 200
    """PPO updates in generation 1. Each plays one episode in every world."""
    later_updates: Count = 60
    """PPO updates in each later generation."""
    language_imitation: Lessons = 40
    """Steps in which a pupil copies its teacher's language. Few steps make a bottleneck."""
    moving_imitation: Lessons = 40
    """Steps in which a pupil copies its teacher's moves."""
    imitation_smoothing: Share = 0.15
    """Label smoothing on the teacher's symbols. It keeps the pupil exploring."""
    imitation_rate: Positive = 0.016
    """Learning rate of imitation."""
    taught_kinds: Count | None = None
    """A pupil is shown the words for only so many of its kinds, and then plays on all. None: for any."""
    drop_homonyms: bool = False
    """Of kinds for which the teacher has one word, only one is shown."""
    renew: Literal["both", "speaker", "listener"] = "both"
    """The part of a pupil that is new. The other keeps its predecessor's weights."""
    listener_updates: CountOrZero = 0
    """In so many first updates of each later generation, only listeners learn."""
    speaker_rate: Weight = 1.0
    """How fast speakers learn in play, as a share of --learning-rate."""
    listener_rate: Weight = 1.0
    """Likewise for listeners."""
    self_play: Share = 0.5
    """Share of worlds in which an agent plays with itself, not with its teacher or a neighbour."""
    teacher_rate: Weight = 0.02
    """The teacher's learning rate, as a share of the pupil's. 0 freezes it."""
    same_agent: bool = False
    """The control: each pupil is a copy of its teacher, not a new network."""
    train_kinds: Count | None = None
    """Kinds that each generation trains on. None: two thirds of them, or all if there is one attribute."""
    never_seen: CountOrZero | tuple[tuple[int | str, ...], ...] | str = 0
    """Meanings withheld from the whole lineage: a count, a list of meanings, or module:function."""
    cover_values: bool = True
    """A generation's kinds show every value of every attribute. Off: any kinds, which may lack a colour."""
    random_start: bool = False
    """With --hard-distractors, generation 1 trains among random ones, so that it names every kind apart."""
    warm_start: Path | None = None
    """Another run, whose weights generation 1 starts from."""
    warm_start_generation: Count | None = None
    """The generation to take them from. None: its last."""
    defaults: Literal[1, 2, 3] = 3
    """The stored format whose defaults, splits and scenes apply. A stored run or study keeps its own.

    Those of 1 and 2 can leak withheld meanings. Those of 1 have --feedback target, and ignore outside talk.
    """

    @property
    def before_format_3(self) -> bool:
        return self.defaults < 3

    @property
    def before_format_2(self) -> bool:
        return self.defaults < 2


@dataclass(frozen=True)
class PartSettings:
    """Parts of your own. Each is a function, written as module:name. docs/extending.md has examples."""

    losses: tuple[str, ...] = ()
    """Functions of an interaction, each giving a loss that is added to the objective in play."""
    losses_args: Arguments = field(default_factory=dict)
    """Arguments for the losses, such as weight=0.1."""
    reward: str | None = None
    """A function of an interaction, giving each episode's reward in place of the game's."""
    reward_args: Arguments = field(default_factory=dict)
    """Arguments for the reward function."""
    channel: str | None = None
    """A function from the symbols that are sent to those that arrive, in training and in every score."""
    channel_args: Arguments = field(default_factory=dict)
    """Arguments for the channel, such as rate=0.2."""
    never_seen_args: Arguments = field(default_factory=dict)
    """Arguments for the function that --never-seen names."""
    measures: tuple[str, ...] = ()
    """Functions of a generation, each giving a number that is recorded under the function's name."""
    measures_args: Arguments = field(default_factory=dict)
    """Arguments for the measures."""
    hand_over: str | None = None
    """A function of the lineage, giving the next generation's agents in place of birth and imitation."""
    hand_over_args: Arguments = field(default_factory=dict)
    """Arguments for the hand-over."""
    allow_changed_code: bool = False
    """With --resume, go on although the source of a part has changed. The run records both versions."""


@dataclass(frozen=True)
class PopulationSettings:
    """Many agents in each generation."""

    population: Annotated[int, Field(ge=1, le=256)] = 1
    """Agents in a generation."""
    graph: str = "complete"
    """Who plays with whom: complete, ring, star, islands, or a file with two agents' numbers on each line."""
    graph_header: bool | None = None
    """Whether the first line of the --graph file is a header. Needed where it could be either, as 0,1 is."""
    edges: tuple[tuple[int, int], ...] = ()
    """Those pairs, in place of a file. A run stores its file's here."""
    islands: Annotated[int, Field(ge=2, le=128)] = 2
    """With --graph islands, how many. Within one, everybody meets."""
    contact: Share = 0.0
    """The share of an agent's partners that are from other islands."""
    contact_from: Count = 1
    """The first generation with that contact."""
    turnover: Share = 1.0
    """The share of the agents that each generation replaces, oldest first. At least one, unless it is 0."""
    member_rates: tuple[Weight, ...] = ()
    """How fast each agent learns in play, as a share of --learning-rate."""


@dataclass(frozen=True)
class ScenarioSettings:
    """The scenario and its worlds."""

    scenario: str = "iterated"
    """iterated, full_ref, complex_ref, signalling, or module:function for any PettingZoo environment."""
    scenario_args: Arguments = field(default_factory=dict)
    """Arguments for that function."""
    max_steps: Steps = 1000
    """Where to cut the episodes of an environment that is not a walking game."""
    worlds: Annotated[int, Field(ge=2, le=1_000_000)] = 256
    """Worlds that are played at once."""
    vector: Literal["blocks", "pettingzoo"] = "blocks"
    """What SuperSuit joins: whole blocks of worlds, or single PettingZoo environments. Results are equal."""


@dataclass(frozen=True)
class GameSettings:
    """The rules of a built-in game, and any game's noise. None: the scenario's own, here that of iterated."""

    agents: Few | None = None
    """Agents in a world (2)."""
    attributes: tuple[Few, ...] | None = None
    """Values of each attribute: colour, size, shape and so on (3 2)."""
    landmarks: Few | None = None
    """Landmarks in a world (3)."""
    vocabulary: Few | None = None
    """Symbols, counting silence or the end symbol (2; signalling has 40)."""
    speech_cost: Weight | None = None
    """Cost of a symbol other than silence or the end symbol (0.01; signalling has 0)."""
    speech_window: Steps | None = None
    """Agents speak only in so many first steps (all)."""
    steps: Steps | None = None
    """Steps in an episode (25)."""
    hard_distractors: bool | None = None
    """Distractors differ from the target in one attribute only (no)."""
    hard_share: Share | None = None
    """With --hard-distractors, the share of scenes that have them. The rest have random ones (1)."""
    distinct_kinds: bool | None = None
    """No two landmarks in a world are of one kind (yes)."""
    dead_zone: Weight | None = None
    """A distance below this costs nothing (half the target's radius)."""
    continuous_actions: bool | None = None
    """Moves and messages are vectors of real numbers (no)."""
    channel_noise: Weight | None = None
    """Chance that a symbol is replaced at random, or the deviation of noise on a vector (0)."""
    integration: Literal["position-first", "velocity-first"] | None = None
    """Order of the physics step. Published returns used velocity-first (position-first)."""


@dataclass(frozen=True)
class SignallingSettings:
    """More rules, for --scenario signalling. None: what suits the meanings."""

    task: Literal["reconstruct", "discriminate"] | None = None
    """The receiver names every attribute, or picks the target among candidates."""
    candidates: Annotated[int, Field(ge=2, le=1024)] | None = None
    """To pick among, the target included (5)."""
    message_length: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Symbols in a message, or the most that it may have (enough, with some to spare)."""
    variable_length: bool | None = None
    """Symbol 0 ends a message. What follows is never heard, charged or scored (no)."""
    power_law: Weight | None = None
    """Kind k is a target with the weight 1 / (k + 1) ** this. 1 is Zipf's law (0)."""


@dataclass(frozen=True)
class ReferentSettings:
    """Your own things to talk about, for --scenario signalling."""

    referents: Path | None = None
    """A table of attributes, vectors in .npy or .npz, one of EGG's data files, or a folder of images."""
    referent_columns: tuple[str, ...] = ()
    """Names for the columns of a table of referents that has no header."""
    referent_attributes: tuple[str, ...] = ()
    """The columns of the table of referents that are attributes. Needed where one may be an id."""
    image_model: str = "facebook/dinov2-small"
    """The frozen model that encodes images: a name on the Hugging Face hub, or a folder."""
    split_by: Literal["referent", "label"] = "referent"
    """What --train-kinds and --never-seen count. Near twins always stay on one side of a split."""


@dataclass(frozen=True)
class LearnerSettings:
    """The learner. The scenario and the learner may change any default; config.json holds what was used."""

    learner: str = "additive"
    """additive, mlp, gru, lstm or transformer, as both speaker and listener; recurrent; or module:class."""
    learner_args: Arguments = field(default_factory=dict)
    """Arguments for your own class, or for both the speaker and the listener."""
    speaker: str | None = None
    """additive, mlp, gru, lstm, transformer, or module:Class for your own. None: as --learner."""
    speaker_args: Arguments = field(default_factory=dict)
    """Arguments for the speaker, such as width=64."""
    listener: str | None = None
    """Likewise."""
    listener_args: Arguments = field(default_factory=dict)
    """Arguments for the listener."""
    feedback: Literal["reward", "target", "gumbel"] = "reward"
    """reward: learn from the game's reward alone. target: use both training aids, which know the answer.

    gumbel: in a signalling game, tell the listener the answer, and pass its gradient through the channel.
    """
    width: Width = 32
    """Units in each hidden layer."""
    shared_network: bool = True
    """One network plays every seat. Otherwise each seat has its own."""
    action_noise: Positive = 0.3
    """Deviation of continuous actions in training, on a scale from 0 to 1."""


@dataclass(frozen=True)
class ScoringSettings:
    """Scoring."""

    evaluation_episodes: Episodes = 1000
    """Fixed episodes behind each score."""
    early_evaluation_episodes: Episodes | None = None
    """At most this many before the last generation, to save time."""
    measure_episodes: Annotated[int, Field(ge=2, le=10_000)] = 100
    """Episodes behind cross-play and the listener's features. Other measures that play scale with it."""
    ease_of_teaching: bool = False
    """Also measure how fast new listeners learn each generation's language."""
    teaching_updates: Steps = 15
    """The budget of each such listener."""


@dataclass(frozen=True)
class Settings:
    """Train a lineage of agents that talk, each generation learning from the one before."""

    lineage: GenerationSettings = field(default_factory=GenerationSettings)
    parts: PartSettings = field(default_factory=PartSettings)
    members: PopulationSettings = field(default_factory=PopulationSettings)
    run: RunSettings = field(default_factory=RunSettings)
    world: ScenarioSettings = field(default_factory=ScenarioSettings)
    game: GameSettings = field(default_factory=GameSettings)
    signalling: SignallingSettings = field(default_factory=SignallingSettings)
    referent: ReferentSettings = field(default_factory=ReferentSettings)
    network: LearnerSettings = field(default_factory=LearnerSettings)
    speech: SpeechSettings = field(default_factory=SpeechSettings)
    pointing: PointingSettings = field(default_factory=PointingSettings)
    exchange: ExchangeSettings = field(default_factory=ExchangeSettings)
    recurrent: RecurrentSettings = field(default_factory=RecurrentSettings)
    ppo: PPOSettings = field(default_factory=PPOSettings)
    scoring: ScoringSettings = field(default_factory=ScoringSettings)
    machine: MachineSettings = field(default_factory=MachineSettings)
    logging: WandbSettings = field(default_factory=WandbSettings)
