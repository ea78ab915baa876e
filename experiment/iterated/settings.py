"""The settings of a lineage, each with what it needs to have an effect. This module does not import torch.

The defaults here are the parts' own. recipes.toml has the values that were tuned for each game and learner.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from experiment.core.migration import DEFAULTS
from experiment.core.settings import STORED_ONLY, Arguments, MachineSettings, RunSettings, WandbSettings, flag
from learners.batched.settings import ExchangeSettings
from learners.core.settings import (
    PAIR,
    STEPPED,
    TALK,
    Count,
    CountOrZero,
    Needs,
    Positive,
    PPOSettings,
    Share,
    SpeechSettings,
    Weight,
    Width,
)
from learners.recurrent.settings import RecurrentSettings
from learners.referential.settings import PointingSettings

PARTS = ("additive", "mlp", "gru", "lstm", "transformer")  # the speakers and listeners that we ship
BATCHED_GAMES = ("signalling", "dialogue")
SHAPES, CHIPS = OUR_REFERENTS = ("generated-shapes", "colour-chips")
GRAPHS = ("complete", "ring", "star", "islands")


def _check_code(name: str) -> str:
    if ":" not in name:
        raise ValueError("should name a function, as module:name")
    return name


def _with(setting: str, shareable: bool = False) -> Needs:
    """The need for another `setting` to be on."""
    return Needs(flag(setting), lambda run: getattr(run, setting), shareable)


Few = Annotated[int, Field(ge=2, le=1000)]
Steps = Annotated[int, Field(ge=1, le=100_000)]
Lessons = Annotated[int, Field(ge=0, le=1_000_000)]
Episodes = Annotated[int, Field(ge=2, le=100_000)]
Code = Annotated[str, AfterValidator(_check_code)]

_OUR_HAND_OVER = Needs(
    "our own birth and imitation, which --hand-over replaces", lambda run: not run.hand_over
)
_PUPILS = Needs("new pupils, and so --no-same-agent", lambda run: not run.same_agent, shareable=True)
_LESSONS = Needs(
    "--language-imitation or --moving-imitation above 0",
    lambda run: run.language_imitation or run.moving_imitation or run.hand_over,
    shareable=True,
)


def _or_language(*needs: Needs) -> list[Needs]:
    """For a setting of lessons, which a founder that is given a language has too."""

    def widened(each: Needs) -> Needs:
        return Needs(
            f"{each.what}; or --language", lambda run: run.language or each.is_met(run), each.shareable
        )

    return list(map(widened, needs))


_TWO_ROLES = Needs(
    "a speaker and a listener; or a game in which only some agents speak, with --no-shared-network",
    lambda run: run.learner_kind == "pair" or (run.roles and not run.shared_network),
)
_MeaningName = Annotated[str, Field(pattern=r"[^-\d]")]  # a bare number is more likely a slip for a count


@dataclass(frozen=True)
class GenerationSettings:
    """Generations, and what one hands to the next."""

    generations: Annotated[Count, Field(le=100_000)] = 9
    """How many generations to train."""
    first_updates: Count = 200
    """Updates of play in generation 1. Each update plays one episode in every world."""
    later_updates: Count = 60
    """Updates of play in each later generation."""
    language_imitation: Annotated[Lessons, _PUPILS] = 40
    """Gradient steps in which a pupil copies its teacher's language. Few steps make a bottleneck."""
    moving_imitation: Annotated[Lessons, STEPPED, _PUPILS] = 40
    """Gradient steps in which a pupil copies its teacher's moves."""
    imitation_smoothing: Annotated[Share, TALK, *_or_language(_PUPILS, _LESSONS)] = 0.15
    """Label smoothing on the teacher's symbols in imitation, which keeps the pupil exploring."""
    imitation_rate: Annotated[Positive, *_or_language(_PUPILS, _LESSONS)] = 0.016
    """The learning rate of imitation."""
    taught_kinds: Annotated[Count | None, TALK, *_or_language(_OUR_HAND_OVER, _PUPILS, _LESSONS)] = None
    """How many of its training meanings a pupil, or a founder with a --language, is taught. None: all."""
    drop_homonyms: Annotated[bool, TALK, _OUR_HAND_OVER, _PUPILS, _LESSONS] = False
    """Of meanings for which the teacher has the same word, show the pupil only one."""
    renew: Annotated[Literal["both", "speaker", "listener"], _TWO_ROLES, _OUR_HAND_OVER, _PUPILS] = "both"
    """The part of a pupil that is new. The other part keeps its predecessor's weights."""
    listener_updates: Annotated[CountOrZero, _TWO_ROLES] = 0
    """Updates at the start of each later generation in which only listeners learn."""
    speaker_rate: Annotated[Weight, _TWO_ROLES] = 1.0
    """The speakers' learning rate in play, as a multiple of --learning-rate."""
    listener_rate: Annotated[Weight, _TWO_ROLES] = 1.0
    """The listeners' learning rate in play, as a multiple of --learning-rate."""
    self_play: Annotated[
        Share,
        Needs("to be below 1, for agents to meet", lambda run: run.population == 1 or run.self_play < 1),
    ] = 0.5
    """The share of worlds in which an agent plays with itself, and not with its teacher or a neighbour."""
    teacher_rate: Annotated[
        Weight,
        Needs("a population of one, whose teacher stays on", lambda run: run.population == 1),
        Needs("--self-play below 1, for the teacher to play", lambda run: run.self_play < 1, shareable=True),
    ] = 0.02
    """The teacher's learning rate in play, as a multiple of the pupil's. 0 freezes the teacher."""
    same_agent: Annotated[bool, _OUR_HAND_OVER] = False
    """The control without transmission: each pupil is a copy of its teacher, and not a new network."""
    train_kinds: Annotated[Count | None, TALK] = None
    """How many meanings each generation trains on. None: two thirds, or all if there is one attribute."""
    never_seen: Annotated[CountOrZero | tuple[tuple[int | str, ...] | _MeaningName, ...] | Code, TALK] = 0
    """Meanings that no generation sees: a count, a list such as "[[0,1],[2,2]]", or module:function."""
    cover_values: Annotated[bool, TALK] = True
    """Choose training meanings that show every value of every attribute. Off: they may lack a colour."""
    random_start: Annotated[bool, _with("hard_distractors")] = False
    """Train generation 1 among random distractors, so that it finds a word for each meaning."""
    warm_start: Path | None = None
    """Another run, whose weights generation 1 starts from."""
    warm_start_generation: Annotated[Count | None, _with("warm_start")] = None
    """The generation of the --warm-start run to take weights from. None: its last."""
    defaults: Annotated[int, Field(ge=1, le=DEFAULTS), STORED_ONLY] = DEFAULTS
    """The version of the splits and scenes that the run, or its study, began with."""

    @property
    def before_format_3(self) -> bool:
        return self.defaults < 3

    @property
    def before_format_2(self) -> bool:
        return self.defaults < 2


_FROM_REWARD = Needs(
    "a speaker that learns from the reward, as with --feedback reward; for any other, use --losses",
    lambda run: not run.belief_credit,
)
_OWN_HAND_OVER = Needs("a function as --hand-over", lambda run: ":" in (run.hand_over or ""), shareable=True)
_SPLIT_FUNCTION = Needs(
    "a function as --never-seen", lambda run: isinstance(run.never_seen, str), shareable=True
)


@dataclass(frozen=True)
class PartSettings:
    """Parts of your own. Each is a function, written as module:name. docs/extending.md has examples."""

    losses: Annotated[tuple[Code, ...], TALK] = ()
    """Functions of an interaction, each giving a loss to add in play. --losses-args has their arguments."""
    losses_args: Annotated[Arguments, _with("losses", shareable=True)] = field(default_factory=dict)
    """Arguments for the losses, such as weight=0.1."""
    reward: Annotated[Code | None, TALK, _FROM_REWARD] = None
    """A function of an interaction, giving each episode's reward in training in place of the game's."""
    reward_args: Annotated[Arguments, _with("reward", shareable=True)] = field(default_factory=dict)
    """Arguments for the reward function."""
    channel: Annotated[Code | None, TALK] = None
    """A function from the symbols that are sent to those that arrive, in training and in every score."""
    channel_args: Annotated[Arguments, _with("channel", shareable=True)] = field(default_factory=dict)
    """Arguments for the channel, such as rate=0.2."""
    never_seen_args: Annotated[Arguments, _SPLIT_FUNCTION] = field(default_factory=dict)
    """Arguments for the function that --never-seen names."""
    measures: tuple[Code, ...] = ()
    """Functions of a generation, each giving a number that is recorded under the function's name."""
    measures_args: Annotated[Arguments, _with("measures", shareable=True)] = field(default_factory=dict)
    """Arguments for the measures."""
    hand_over: Code | Literal["seeded"] | None = None
    """A function of the lineage, giving the next generation's agents in place of birth and imitation.
    Or seeded, for seeded iterated learning."""
    hand_over_args: Annotated[Arguments, _OWN_HAND_OVER] = field(default_factory=dict)
    """Arguments for the hand-over."""
    allow_changed_code: bool = False
    """With --resume, go on although the source of a part has changed. The run records both versions."""


_LANGUAGE = _with("language", shareable=True)


@dataclass(frozen=True)
class LanguageSettings:
    """A language to start from."""

    language: Annotated[str | None, TALK] = None
    """The language that the first generation is taught: a table of attributes and messages; or regular,
    shuffled or random. None: it invents one, unless it is a link, which is taught a random one."""
    language_args: Annotated[Arguments, _LANGUAGE] = field(default_factory=dict)
    """How to read that table, such as message=word; or a ready-made language's, such as exceptions=0.2."""
    founder_imitation: Annotated[Annotated[Lessons, Field(ge=1)], _LANGUAGE] = 200
    """Gradient steps in which the first generation learns the given language."""
    supervision: Annotated[Weight, _with("language")] = 0.0
    """The weight of a loss that keeps speakers, in play, to the words that generation 1 was taught."""
    supervision_every: Annotated[Count, _with("supervision", shareable=True)] = 1
    """Add the loss of --supervision in only one update in so many."""


_LINKS = Needs("links, such as --learner language-model", lambda run: run.has_links)


@dataclass(frozen=True)
class LinkSettings:
    """A chain of links, each of which learns from a table of words. docs/links.md has examples."""

    links: Annotated[tuple[str, ...], Needs("--scenario signalling", lambda run: run.game == "batched")] = ()
    """The kinds of link that generations take in turn: language-model, person, a network such as mlp,
    or module:Class. For one kind that is no network, --learner will do."""
    links_args: Annotated[Arguments, _with("links", shareable=True)] = field(default_factory=dict)
    """Arguments for those links, such as steps=50, or mlp.steps=50 for one kind."""
    answers: Annotated[Path | None, _LINKS] = None
    """With --resume, the file of answers from the person for whom the run waits."""
    has_links: Annotated[bool, STORED_ONLY] = False
    """Whether the generations are links, by --links or by --learner."""


_MANY = Needs("--population above 1", lambda run: run.population > 1)
_ISLANDS = Needs("--graph islands", lambda run: run.graph == "islands")
_GRAPH_FILE = Needs("a file of edges as --graph", lambda run: run.graph not in GRAPHS)
_MANY_OR_NONE = Needs(_MANY.what, lambda run: run.population > 1 or not run.turnover)


@dataclass(frozen=True)
class PopulationSettings:
    """Many agents in each generation."""

    population: Annotated[int, Field(ge=1, le=256)] = 1
    """Agents in a generation."""
    graph: Annotated[str, _MANY] = "complete"
    """Who plays with whom: complete, ring, star, islands, or a file with two agents' numbers on each line."""
    graph_header: Annotated[bool | None, _MANY, _GRAPH_FILE] = None
    """Whether the first line of the --graph file is a header. Needed where it could be either, as 0,1 is."""
    edges: Annotated[tuple[tuple[int, int], ...], _MANY] = ()
    """The pairs of agents that play together, such as "[[0,1],[1,2]]", in place of a --graph."""
    islands: Annotated[int, Field(ge=2, le=128), _MANY, _ISLANDS] = 2
    """How many islands there are. Within an island, every agent meets every other."""
    contact: Annotated[Share, _MANY, _ISLANDS] = 0.0
    """The share of an agent's partners that are from other islands."""
    contact_from: Annotated[Count, _MANY, _ISLANDS, _with("contact", shareable=True)] = 1
    """The first generation in which the islands are in contact."""
    turnover: Annotated[Share, _MANY_OR_NONE, _OUR_HAND_OVER, _PUPILS] = 1.0
    """The share of the agents that each generation replaces, oldest first. At least one, unless it is 0."""
    member_rates: Annotated[tuple[Weight, ...], _MANY] = ()
    """Each agent's learning rate in play, as a multiple of --learning-rate."""


@dataclass(frozen=True)
class ScenarioSettings:
    """The game and its worlds."""

    scenario: str = "iterated"
    """The game: iterated, full_ref or complex_ref, which walk; signalling; dialogue; or module:name."""
    scenario_args: Arguments = field(default_factory=dict)
    """Arguments for the function or class that makes the game."""
    max_steps: Annotated[
        Steps, Needs("an outside game; a walking game has --steps", lambda run: run.game == "outside")
    ] = 1000
    """The step at which an episode of an outside game is cut."""
    worlds: Annotated[int, Field(ge=2, le=1_000_000)] = 256
    """Copies of the game that are played at once, and so the episodes in each update."""
    vector: Annotated[
        Literal["blocks", "pettingzoo"], Needs("a walking game", lambda run: run.game == "walking", True)
    ] = "blocks"
    """Whether worlds are stepped in whole blocks, or as single PettingZoo environments. Results are equal."""


# Rules are checked before the game is made, and so by its name. A user's game is handed any that are given.
_WALKING = Needs("a walking game", lambda run: run.scenario not in BATCHED_GAMES)
_SIGNALLING = Needs(
    "--scenario signalling or dialogue", lambda run: run.scenario in BATCHED_GAMES or ":" in run.scenario
)
_PICKING = Needs("--scenario signalling", lambda run: run.scenario == "signalling" or ":" in run.scenario)


@dataclass(frozen=True)
class GameSettings:
    """The rules of the game. None leaves a rule to the game."""

    # One of our games then stores its choice here.
    agents: Annotated[Few | None, _WALKING] = None
    """Agents in a world."""
    attributes: tuple[Few, ...] | None = None
    """How many values each attribute of a meaning has: colour, size, shape and so on."""
    landmarks: Annotated[Few | None, _WALKING] = None
    """Landmarks in a world, of which one is an agent's target."""
    vocabulary: Few | None = None
    """How many symbols there are, counting silence or the end symbol."""
    speech_cost: Weight | None = None
    """The reward that is lost for each symbol other than silence or the end symbol."""
    speech_window: Annotated[Steps | None, _WALKING] = None
    """The first steps of an episode, in which agents may speak. None: all steps."""
    steps: Annotated[Steps | None, _WALKING] = None
    """Steps in an episode."""
    hard_distractors: bool | None = None
    """Let distractors differ from the target in one attribute only."""
    hard_share: Annotated[Share | None, _WALKING] = None
    """With --hard-distractors, the share of scenes that have them. The rest have random distractors."""
    distinct_kinds: bool | None = None
    """Give every landmark in a world a different meaning, or every candidate different labels."""
    dead_zone: Annotated[Weight | None, _WALKING] = None
    """The distance from the target below which an agent loses no reward. None: half the target's radius."""
    continuous_actions: Annotated[bool | None, _WALKING] = None
    """Let moves and messages be vectors of real numbers."""
    channel_noise: Weight | None = None
    """The chance that a symbol is replaced at random, or the deviation of the noise on a vector."""
    integration: Annotated[Literal["position-first", "velocity-first"] | None, _WALKING] = None
    """The order of the physics step. The published returns used velocity-first."""


@dataclass(frozen=True)
class SignallingSettings:
    """The rules of the signalling game, or of your own BatchedGame."""

    needs = _SIGNALLING

    task: Annotated[Literal["reconstruct", "discriminate", "locate"] | None, _PICKING] = None
    """The listener's task: to name every attribute of the target, to pick it among candidates, or to pick a
    vector near it among all."""
    candidates: Annotated[Annotated[int, Field(ge=2, le=1_000_000)] | None, _PICKING] = None
    """With --task discriminate, how many candidates the listener picks among, the target included."""
    message_length: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Symbols in a message or, with --variable-length, the most that it may have."""
    variable_length: bool | None = None
    """Let symbol 0 end a message. What follows it is never heard, charged or scored."""
    power_law: Weight | None = None
    """The exponent s that makes meaning k a target with the weight 1 / (k + 1) ** s. 1 is Zipf's law."""


@dataclass(frozen=True)
class ContextSettings:
    """What the sender sees beside the target or in its place, and what a near miss earns."""

    needs = _SIGNALLING

    show_distractors: Annotated[bool | None, _PICKING] = None
    """Let the sender see the distractors too, so that it need only say what sets the target apart."""
    targets: Annotated[Annotated[int, Field(ge=1, le=100)] | None, _PICKING] = None
    """How many referents with the target's labels the sender sees."""
    views: Literal["same", "augmented", "examples"] | None = None
    """What sender and receiver see of the target: the same vector or image; one image, each with its own
    augmentation; or different examples of its labels."""
    distance_decay: Annotated[Positive | None, _PICKING] = None
    """Pay a pick among vectors exp(-this x its squared distance from the target), and not all or nothing."""


@dataclass(frozen=True)
class DialogueSettings:
    """The rules of the dialogue, Task & Talk. --vocabulary is the answerer's."""

    needs = Needs("--scenario dialogue", lambda run: run.scenario == "dialogue" or ":" in run.scenario)

    rounds: Annotated[int, Field(ge=1, le=20)] | None = None
    """Rounds of a question and a reply, before the asker guesses."""
    question_vocabulary: Few | None = None
    """How many symbols the asker has."""
    answerer_memory: bool | None = None
    """Let the answerer remember earlier rounds. Off: a reply depends only on the object and the question."""


RULE_GROUPS = GameSettings, SignallingSettings, ContextSettings, DialogueSettings
_TABLE = Needs("a table as --referents", lambda run: run.referents)
_IMAGES = Needs("images as --referents", lambda run: run.images)
_FROZEN = Needs(
    "a folder of images as --referents, and no --encoder", lambda run: run.images and not run.pixels
)
_PIXELS = Needs("an --encoder", lambda run: run.pixels)


@dataclass(frozen=True)
class ReferentSettings:
    """Your own things to talk about in the signalling game."""

    referents: Annotated[Path | None, _SIGNALLING] = None
    """The things to talk about: a table, vectors in .npy or .npz, a file of EGG's, or a folder of images.
    Or ours: generated-shapes or colour-chips."""
    referent_columns: Annotated[tuple[str, ...], _TABLE] = ()
    """Names for the columns of a table of referents that has no header."""
    referent_attributes: Annotated[tuple[str, ...], _TABLE] = ()
    """The columns of the table of referents that are attributes. Needed where one may be an id."""
    referent_numbers: Annotated[tuple[str, ...], _TABLE] = ()
    """The columns of the table of referents that make a vector. Needed unless all have fractions."""
    need: Annotated[str | None, Needs("--referents", lambda run: run.referents)] = None
    """How often each referent is the target: a column of the table of referents, or a file of weights.
    Or capacity, for the need that the --namings imply."""
    image_model: Annotated[str, _FROZEN] = "facebook/dinov2-small"
    """The frozen model that encodes images: a name on the Hugging Face hub, or a folder."""
    split_by: Annotated[
        Literal["referent", "label"], Needs("--referents that have labels", lambda run: run.labels)
    ] = "referent"
    """What --train-kinds and --never-seen count. Near twins always stay on one side of a split."""


@dataclass(frozen=True)
class PixelSettings:
    """Learning to see images."""

    encoder: Annotated[Literal["conv"] | Code | None, _IMAGES] = None
    """The network with which each agent learns to see pixels: conv, or module:Class. None: agents get the
    vectors of the frozen --image-model."""
    encoder_args: Annotated[Arguments, _PIXELS] = field(default_factory=dict)
    """Arguments for the encoder, such as width=32."""
    image_size: Annotated[int, Field(ge=8, le=512), _PIXELS] = 32
    """The side, in pixels, of the square into which each image is fitted."""
    augment: Annotated[tuple[Literal["shift", "zoom", "turn", "flip", "brightness"], ...], _PIXELS] = (
        "shift",
    )
    """The random changes that are made to images in training, and for --views augmented."""


_NAMINGS = _with("namings", shareable=True)


@dataclass(frozen=True)
class EfficiencySettings:
    """The efficiency of words for points in a space, such as colours. docs/efficiency.md defines it."""

    needs = Needs("--referents that are numbers in a table, or unlabelled vectors", lambda run: run.points)

    blur: Positive | None = None
    """The deviation of the noise with which a point is perceived, in the referents' own units. It adds the
    measures complexity, accuracy and inefficiency."""
    namings: Annotated[
        Path | None,
        _with("blur"),
        Needs(f"--referents {CHIPS}", lambda run: run.chips),
    ] = None
    """A table of people's words for the chips, to set the agents' languages beside."""
    namings_args: Annotated[Arguments, _NAMINGS] = field(default_factory=dict)
    """How to read that table, such as message=term_abb chip=chip_nr by=lang_nr."""


_NOT_RECURRENT = Needs("another --learner than recurrent", lambda run: run.learner != "recurrent")


@dataclass(frozen=True)
class LearnerSettings:
    """The learner."""

    learner: str = "additive"
    """The agents' networks: additive, mlp, gru, lstm or transformer for both the speaker and the listener;
    one whole policy: recurrent or module:Class; or a link: language-model, person or module:Class."""
    learner_args: Annotated[Arguments, _NOT_RECURRENT] = field(default_factory=dict)
    """Arguments for your own learner, or for both the speaker and the listener."""
    speaker: Annotated[str | None, PAIR] = None
    """The speaker's architecture: additive, mlp, gru, lstm, transformer, or module:Class."""
    speaker_args: Annotated[Arguments, PAIR] = field(default_factory=dict)
    """Arguments for the speaker, such as width=64."""
    listener: Annotated[str | None, PAIR] = None
    """The listener's architecture: additive, mlp, gru, lstm, transformer, or module:Class."""
    listener_args: Annotated[Arguments, PAIR] = field(default_factory=dict)
    """Arguments for the listener, such as layers=2."""
    feedback: Literal["reward", "target", "gumbel"] = "reward"
    """What agents learn from. reward: the game's reward alone. target: the true target too. gumbel: in the
    signalling game, the listener is told the target, and its gradient reaches the speaker."""
    width: Annotated[Width, Needs("a built-in learner", lambda run: ":" not in run.learner)] = 32
    """Units in each hidden layer."""
    shared_network: bool = True
    """Let one network play every seat of a game. Off: each seat has a network of its own."""
    action_noise: Annotated[Positive, Needs("continuous actions", lambda run: run.continuous)] = 0.3
    """The deviation of continuous actions in training, on a scale from 0 to 1."""


_FEWER = Needs(
    "to be below --evaluation-episodes",
    lambda run: (run.early_evaluation_episodes or 0) < run.evaluation_episodes,
    shareable=True,
)


@dataclass(frozen=True)
class ScoringSettings:
    """Scoring."""

    evaluation_episodes: Episodes = 1000
    """Fixed episodes behind each score."""
    early_evaluation_episodes: Annotated[Episodes | None, _FEWER] = None
    """The most episodes behind a score before the last generation, to save time. None: no fewer."""
    measure_episodes: Annotated[int, Field(ge=2, le=10_000)] = 100
    """Episodes behind cross-play and the listener's features. Other measures that play scale with it."""
    ease_of_teaching: Annotated[bool, TALK] = False
    """Also measure how fast new listeners learn each generation's language."""
    teaching_updates: Annotated[Steps, _with("ease_of_teaching", shareable=True)] = 15
    """Updates for each new listener by which the ease of teaching is measured."""


@dataclass(frozen=True)
class Settings:
    """Train a lineage of agents that talk, each generation learning from the one before.

    --generations 3 --out runs/first
    --scenario signalling --attributes 10 10 --never-seen 10 --learner gru
    --scenario dialogue --vocabulary 4 --no-answerer-memory --never-seen 13
    --preset colour
    --population 4 --graph ring
    --losses my_idea:penalty --losses-args weight=0.1
    --scenario signalling --feedback gumbel --help
    --scenario signalling --dry-run > mine.toml
    --resume --out runs/first --generations 12
    """

    # The help opens with the examples above, and with these settings.
    main = (
        *("scenario", "learner", "feedback", "generations", "population", "attributes", "vocabulary"),
        *("never_seen", "language_imitation", "first_updates", "later_updates", "seed", "out"),
    )

    lineage: GenerationSettings = field(default_factory=GenerationSettings)
    parts: PartSettings = field(default_factory=PartSettings)
    given: LanguageSettings = field(default_factory=LanguageSettings)
    chain: LinkSettings = field(default_factory=LinkSettings)
    members: PopulationSettings = field(default_factory=PopulationSettings)
    run: RunSettings = field(default_factory=RunSettings)
    world: ScenarioSettings = field(default_factory=ScenarioSettings)
    game: GameSettings = field(default_factory=GameSettings)
    signalling: SignallingSettings = field(default_factory=SignallingSettings)
    context: ContextSettings = field(default_factory=ContextSettings)
    dialogue: DialogueSettings = field(default_factory=DialogueSettings)
    pixels: PixelSettings = field(default_factory=PixelSettings)
    efficiency: EfficiencySettings = field(default_factory=EfficiencySettings)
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

    @property
    def encoder(self) -> str | None:
        """The encoder of pixels. Our shapes are no files, so no frozen model reads them."""
        return self.pixels.encoder or ("conv" if str(self.referent.referents) == SHAPES else None)
