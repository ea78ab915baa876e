"""A lineage's scenario, learner and splits, and the generations that it has stored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import nn

import analysis
from analysis.core.errors import InputError
from analysis.runs.run import never_seen_kinds
from experiment.core.checkpoints import load_checkpoint, load_weights
from experiment.core.machine import choose_device, choose_workers, configure_torch
from experiment.core.recorder import Record, finished_records, stage_name
from experiment.core.run_folder import RunFolder
from experiment.core.seeds import derive_seed
from experiment.core.settings import build
from experiment.iterated.choosing import make_learner, make_scenario
from experiment.iterated.given.language import GivenLanguage
from experiment.iterated.meanings import kinds_meant, kinds_where, meanings_of
from experiment.iterated.own_code import OwnCode, for_scoring
from experiment.iterated.population import Population
from experiment.iterated.scenario import Agent
from experiment.iterated.settings import PARTS, Settings
from experiment.iterated.splits import NeverSeen
from learners.core.optimiser import under
from learners.core.randomness import isolated, seeded

UNIT = "generation"


@dataclass
class Generation:
    """A generation's agents, and the kinds that they train on. The kinds are None in a game without talk."""

    number: int
    pupil: Agent
    teacher: Agent | None
    train_kinds: Collection[int] | None
    held_out_kinds: Collection[int] | None
    others: Sequence[Agent] = ()  # the rest of a population, which has no teacher
    newcomers: list[int] = field(default_factory=list)  # the members that did not simply live on
    keeps_networks: bool = False  # whether any has older weights, which may have trained on held-out kinds
    predecessors: Sequence[Agent] = ()  # frozen, one for each of the `agents`, for a user's losses and reward
    before_play: Sequence[Agent] = ()  # copies of the members as they began, for a later hand-over
    link: str | None = None  # the name of its kind of link, if it is one
    figures: Record = field(default_factory=dict)  # measures that cannot be taken from its last weights

    @property
    def members(self) -> list[Agent]:
        return [self.pupil, *self.others]

    @property
    def agents(self) -> list[Agent]:
        return [*self.members, self.teacher] if self.teacher else self.members


def member_role(member: int, before_play: bool = False) -> str:
    """The name under which a checkpoint holds this member of a generation, as it ended or as it began."""
    return ("before-play" if before_play else "pupil") + f"-{member}" * bool(member)


def fixed_weights(agent: Agent) -> set[str]:
    return {name for name, weight in agent.named_parameters() if not weight.requires_grad}


class Lineage:
    """A chain of generations: its game, agents and splits."""

    def __init__(self, settings: Settings, is_stored: bool = False) -> None:
        self.settings, run, chain = settings, settings.run, settings.lineage
        configure_torch(settings.machine, torch.device("cpu"))
        self.folder = RunFolder(run.out) if run.out else RunFolder.named(f"iterated-seed{run.seed}")
        self.population = Population(settings.members, run.seed)
        self.scenario = scenario = make_scenario(settings)
        self.talk = scenario.talk
        self.language = GivenLanguage(settings, scenario) if settings.given.language else None
        never_seen = self._withheld(is_stored or (run.resume and self.folder.holds_run)) if self.talk else 0
        self.splits = scenario.split(chain.train_kinds, never_seen, run.seed) if self.talk else None
        self.never_seen = self.splits.never_seen if self.splits and scenario.can_score_withheld else []
        if isinstance(never_seen, list) and not self.never_seen:
            raise InputError(
                "The game may show the meanings of --never-seen as distractors. Make it draw all of a scene "
                'from the options["meanings"] of reset.'
            )
        if self.language and self.splits:
            if self.language.table and chain.train_kinds is None:
                self.splits.add_to_first(self.language.words)
            self.language.choose_taught(self.splits.training(1), scenario.fewest_taught)
        self.networks_per_agent = 1 if settings.network.shared_network else scenario.task.agents
        self.learner, self.device = make_learner(settings, scenario), torch.device("cpu")
        example = self.new_agent(0)
        self.weights = self.population.size * sum(weight.numel() for weight in example.parameters())
        self.fixed_weights = fixed_weights(example)  # as a user's network may have
        self.device = choose_device(settings.machine.device, self.weights)
        configure_torch(settings.machine, self.device)
        self.workers = choose_workers(settings.machine)

    @classmethod
    def open(
        cls, path: Path, allow_import: bool = False, code: OwnCode | None = None, **changes: object
    ) -> "Lineage":
        """A stored lineage with the user's `code`, by default on the CPU. `changes` replace settings."""
        with for_scoring(path, allow_import, code or OwnCode()) as stored:
            return cls(
                build(Settings, stored | {"out": path, "device": "cpu", "workers": 0, **changes}), True
            )

    @property
    def link_device(self) -> str:
        """Where a link's language model runs. It has weights enough to be worth any GPU."""
        return str(choose_device(self.settings.machine.device, 10**9))

    @property
    def batches(self) -> bool:
        """Whether this lineage can train in one batch with lineages of other seeds."""
        is_plain = self.population.size == 1 and not self.workers and not self.settings.ppo.target_kl
        # Each seed supervises other words, and a batch has one loss.
        return self.scenario.batches and is_plain and not self.settings.given.supervision

    @property
    def records(self) -> list[Record]:
        """The records of the finished generations."""
        records = finished_records(self.folder, UNIT)
        if records:
            _ = analysis.Run(self.folder.path).generations  # checks every field of every record
        return records

    def record(self, generation: int | None) -> Record:
        """The record of a finished generation, by default the last."""
        records = self.records
        if not records:
            raise InputError(f"{self.folder.path} has no finished generation yet. Continue it with --resume.")
        if generation is not None and not 1 <= generation <= len(records):
            raise InputError(f"The run has no generation {generation}. Choose from 1 to {len(records)}.")
        return records[-1] if generation is None else records[generation - 1]

    def new_agent(self, seed: int) -> Agent:
        with seeded(seed):
            networks = [self.learner.make_policy() for _ in range(self.networks_per_agent)]
        return nn.ModuleList(networks).to(self.device).eval()

    def new_pupil(self, generation: int, member: int = 0) -> Agent:
        return self.new_agent(derive_seed(self.settings.run.seed, member_role(member), generation))

    def newcomers(self, generation: int) -> list[int]:
        """The members that our own hand-over replaces in a `generation`."""
        goes_on = generation > 1 and self.settings.lineage.same_agent
        return [] if goes_on else self.population.newcomers(generation)

    def is_of_role(self, key: str, role: str) -> bool:
        """Whether the weight with this `key` in an agent's state has the `role`, which may be "both"."""
        seat, name = key.split(".", 1)
        if self.settings.network.learner in PARTS:
            speaks = name.startswith(("speaker", "log_temperature"))
        else:
            speaks = int(seat) in self.scenario.seats.speakers
        return role == "both" or (role == "speaker") == speaks

    def load(self, generation: int, role: str = "pupil", folder: RunFolder | None = None) -> Agent:
        """One agent as a generation left it, in this run or in another's `folder`."""
        return self._load(generation, [role], folder or self.folder)[0]

    def load_members(self, generation: int, before_play: bool = False) -> list[Agent]:
        roles = [member_role(member, before_play) for member in range(self.population.size)]
        return self._load(generation, roles, self.folder)

    def generation(
        self, number: int, pupil: Agent, teacher: Agent | None, others: Sequence[Agent] = ()
    ) -> Generation:
        """A generation of these agents, with its training and held-out kinds."""
        kinds = self.splits.training(number) if self.splits else None
        held_out = self.splits.held_out(kinds) if self.splits and kinds else None
        return Generation(number, pupil, teacher, kinds, held_out, others, self.newcomers(number))

    def load_generation(self, number: int) -> Generation:
        """The members of a finished generation, without its teacher."""
        pupil, *others = self.load_members(number)
        return self.generation(number, pupil, None, others)

    def stored_generation(self, record: Record) -> Generation:
        number = record[UNIT]
        pupil, *others = self.load_members(number)
        teacher = self.load(number, "teacher") if record["with_teacher"] else None
        if self.scenario.listing.is_sampled:
            return self.generation(number, pupil, teacher, others)
        return Generation(number, pupil, teacher, record["train_kinds"], record["held_out_kinds"], others)

    def _withheld(self, is_stored: bool) -> NeverSeen:
        """The kinds that --never-seen chooses, or its count. A stored run keeps those that it began with."""
        given, seed = self.settings.lineage.never_seen, self.settings.run.seed
        if isinstance(given, int):
            return given
        if is_stored and (self.folder.path / "summary.json").exists():
            return list(never_seen_kinds(analysis.Run(self.folder.path)))
        assert self.talk is not None
        kinds = self.talk.kinds
        if function := self.scenario.parts.never_seen:
            with isolated(derive_seed(seed, "never seen")):
                chosen = kinds_where(kinds, function)
        else:
            chosen = sorted({kind for each in given for kind in kinds_meant(kinds, each, "--never-seen")})
        if len(chosen) in (0, len(kinds)):
            raise InputError(
                f"--never-seen withholds {'every' if chosen else 'no'} meaning of the game. Choose some of "
                f"{meanings_of(kinds, [0])[0]} to {meanings_of(kinds, [len(kinds) - 1])[0]}, or leave it out."
            )
        return chosen

    def _load(self, generation: int, roles: list[str], folder: RunFolder) -> list[Agent]:
        path = folder.checkpoint(stage_name(UNIT, generation))
        advice = (
            "Use the same learner, width, kinds, vocabulary and speech window. "
            "The recurrent learner needs --attention to change the number of agents."
        )
        agents, state = [self.new_agent(0) for _ in roles], load_checkpoint(path)[0]
        for agent, role in zip(agents, roles, strict=True):
            load_weights(agent, under(role, state), path, advice)
        return agents
