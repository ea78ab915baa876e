"""A lineage's scenario, learner and splits, checked and ready, with the steps of its method."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from gymnasium.vector import VectorEnv
from torch import nn

import analysis
from experiment.builder import Plan, Record, Stage, finished_records
from experiment.errors import UserError
from experiment.lineage import measures, transcripts
from experiment.lineage.agents import Agent, Agents
from experiment.lineage.learner_choice import make_learner
from experiment.lineage.resolve import stored_settings
from experiment.lineage.scenario import Scenario
from experiment.lineage.scores import Generation, Scorer
from experiment.lineage.settings import Settings
from experiment.lineage.splits import Splits
from experiment.machine import choose_device, choose_workers, configure_torch
from experiment.run_folder import RunFolder
from experiment.seeds import derive_seed
from experiment.settings import build, flatten
from learners.imitation import imitate
from learners.rollout import collect
from learners.team import Team
from learners.trainer import Trainer

UNIT = "generation"
_MEASURES = (
    *("topsim", "posdis", "bosdis", "word_change"),
    *("causal_influence", "causal_influence_uniform", "ease_of_teaching"),
)


class Lineage:
    """Making one writes nothing."""

    def __init__(self, settings: Settings) -> None:
        self.settings, run = settings, settings.run
        configure_torch(settings.machine)
        self.folder = RunFolder(run.out) if run.out else RunFolder.named(f"iterated-seed{run.seed}")
        self.scenario = Scenario(settings)
        self.game = self.scenario.game
        chain = settings.lineage
        self.splits = Splits(self.game, chain.train_kinds, chain.never_seen, run.seed) if self.game else None
        self.never_seen = self.splits.never_seen if self.splits else []
        self.learner = make_learner(settings, self.scenario)
        self.agents = Agents(self.learner, settings.network.shared_network)
        weights = sum(weight.numel() for weight in self.agents.new(0).parameters())
        self.agents.device = choose_device(settings.machine.device, weights)
        self.workers = choose_workers(settings.machine)

    @classmethod
    def open(cls, path: Path, allow_import: bool = False, **changes: object) -> "Lineage":
        """A stored lineage, on the CPU. `changes` replace settings."""
        stored = stored_settings(RunFolder(path), {"allow_import": allow_import})
        return cls(build(Settings, stored | {"out": path, "device": "cpu", "workers": 0, **changes}))

    @property
    def records(self) -> list[Record]:
        """Those of the finished generations."""
        records = finished_records(self.folder, UNIT) if self.folder.holds_run else []
        if records:
            _ = analysis.load_run(self.folder.path).generations  # checks every field of every record
        return records

    def record(self, generation: int | None) -> Record:
        """That of a finished generation; of the last one if None."""
        records = self.records
        if not records:
            raise UserError(f"{self.folder.path} has no finished generation yet. Continue it with --resume.")
        if generation is not None and not 1 <= generation <= len(records):
            raise UserError(f"The run has no generation {generation}. Choose from 1 to {len(records)}.")
        return records[-1] if generation is None else records[generation - 1]

    def plan(self, command: str) -> Plan:
        """What the builder is to run. Fails here, before anything is written, if it cannot start."""
        chain, finished = self.settings.lineage, len(self.records) if self.settings.run.resume else 0
        if finished > chain.generations:
            raise UserError(
                f"The run already has {finished} generations. Give --generations {finished} or more."
            )
        self._check_memory()
        # The weights that training will start from must load.
        if finished:
            self.load(finished)
        else:
            self.founder()
        machine = {"device": str(self.agents.device), "workers": self.workers}
        return Plan(
            module="experiment.iterated",
            unit=UNIT,
            updates=[chain.first_updates] + [chain.later_updates] * (chain.generations - 1),
            settings=flatten(self.settings),
            command=command,
            facts={"machine": machine, "game": self._describe_game()},
            summary={"chance": self.game and 1 / self.game.landmarks, "never_seen_kinds": self.never_seen},
        )

    def founder(self) -> Agent:
        """Generation 1's network: a new one, or that of the run named for a warm start."""
        chain = self.settings.lineage
        if chain.warm_start is None:
            return self.new_pupil(1)
        source = RunFolder(chain.warm_start)
        summary = source.read_json("summary.json", "generations", "never_seen_kinds")
        theirs = source.read_json("config.json", "game")["game"]
        ours = self._describe_game()
        if theirs and ours and theirs["attributes"] != ours["attributes"]:
            raise UserError(
                f"{source.path} has other kinds of landmark. Give both runs the same --attributes."
            )
        if not set(self.never_seen) <= set(summary["never_seen_kinds"]):
            raise UserError(
                f"{source.path} may have trained on this run's never-seen kinds. Give both runs the same "
                "--seed and --never-seen."
            )
        return self.agents.load(source, chain.warm_start_generation or max(1, len(summary["generations"])))

    def new_pupil(self, generation: int) -> Agent:
        return self.agents.new(derive_seed(self.settings.run.seed, "pupil", generation))

    def load(self, generation: int, role: str = "pupil") -> Agent:
        return self.agents.load(self.folder, generation, role)

    def generation(self, number: int, pupil: Agent, teacher: Agent | None) -> Generation:
        """Draws the generation's training kinds."""
        if self.splits is None:
            return Generation(number, pupil, teacher, None, None)
        kinds = self.splits.training(number)
        return Generation(number, pupil, teacher, kinds, self.splits.held_out(kinds))

    def stored_generation(self, record: Record) -> Generation:
        number = record[UNIT]
        teacher = self.load(number, "teacher") if number > 1 else None
        return Generation(number, self.load(number), teacher, record["train_kinds"], record["held_out_kinds"])

    @contextmanager
    def training_worlds(self, generation: Generation) -> Iterator[VectorEnv]:
        worlds = self.settings.world.worlds
        with closing(self.scenario.vectorise(generation.train_kinds, worlds, self.workers)) as envs:
            yield envs

    def imitate(self, generation: Generation, envs: VectorEnv) -> float:
        """The pupil copies what its teacher says and does when playing with itself. Returns seconds."""
        chain, worlds, started = self.settings.lineage, self.settings.world.worlds, time.perf_counter()
        # Outside a referential game speech cannot be told from moves, so the lower limit holds for all.
        steps = [min(chain.moving_imitation, chain.language_imitation)] * len(self.learner.task.actions.sizes)
        smoothing: list[float | None] = [None] * len(steps)
        if self.game:
            steps, smoothing = (
                [chain.moving_imitation, chain.language_imitation],
                [None, chain.imitation_smoothing],
            )
        if generation.teacher and max(steps):
            pupils, teachers = (self.agents.alone(a, worlds) for a in (generation.pupil, generation.teacher))
            seed = derive_seed(self.settings.run.seed, "demonstration", generation.number)
            demonstration = collect(envs, teachers, seed, generator=None)
            imitate(self.learner, pupils, teachers, demonstration, steps, smoothing, chain.imitation_rate)
        return time.perf_counter() - started

    def team(self, generation: Generation) -> Team:
        worlds = self.settings.world.worlds
        if generation.teacher is None:
            return self.agents.alone(generation.pupil, worlds)
        return self.agents.together(
            generation.pupil, generation.teacher, worlds, self.settings.lineage.self_play
        )

    def stage(self, generation: Generation, envs: VectorEnv, seconds: float) -> Stage:
        """The generation's play, for the builder."""
        networks = nn.ModuleDict({"pupil": generation.pupil})
        if generation.teacher:
            networks["teacher"] = generation.teacher
        slowed = dict.fromkeys(generation.teacher or (), self.settings.lineage.teacher_rate)
        facts = {
            "agents": [generation.number - 1, generation.number],
            "train_kinds": generation.train_kinds,
            "held_out_kinds": generation.held_out_kinds,
        }
        trainer = Trainer(self.learner, self.team(generation), slowed)
        return Stage(envs, trainer, networks, lambda final: self._evaluate(generation, final), facts, seconds)

    def scorer(self, sampled: bool = False, early: bool = False) -> Scorer:
        scoring = self.settings.scoring
        episodes = scoring.evaluation_episodes
        if early and scoring.early_evaluation_episodes:
            episodes = min(episodes, scoring.early_evaluation_episodes)
        return Scorer(self.scenario, self.agents, self.never_seen, episodes, sampled)

    def measure(self, generation: Generation) -> Record:
        """The measures of the pupil's language; None for those that do not apply."""
        found: Record = dict.fromkeys(_MEASURES)
        if game := self.game:
            ancestor = self.load(generation.number - 1) if generation.teacher else None
            before = measures.words(game, self.agents, ancestor) if ancestor else None
            found |= measures.structure(game, measures.words(game, self.agents, generation.pupil), before)
            found |= measures.causal_influence(game, self.agents, generation.pupil)
            if self.settings.scoring.ease_of_teaching:
                updates = self.settings.scoring.teaching_updates
                found["ease_of_teaching"] = measures.ease_of_teaching(
                    self.scenario,
                    self.learner,
                    self.agents,
                    generation.pupil,
                    generation.train_kinds,
                    updates,
                )
        return found

    def _evaluate(self, generation: Generation, final: bool) -> Record:
        early = not final or generation.number < self.settings.lineage.generations
        scores, played = self.scorer(early=early).score(generation)
        if not final:
            return dict(scores)
        if self.game:
            words = measures.words(self.game, self.agents, generation.pupil)
            transcripts.write_words(self.folder, generation.number, words)
            transcripts.write_episodes(self.folder, generation.number, played)
        return {**scores, **self.measure(generation)}

    def _check_memory(self) -> None:
        """Refuses only what surely cannot fit: a rollout's observations are held at least three times."""
        worlds, task = self.settings.world.worlds, self.learner.task
        needed = 3 * 4 * worlds * task.agents * (task.horizon or 1) * task.observation_size
        if needed > psutil.virtual_memory().total:
            raise UserError(
                f"One update needs over {needed / 1e9:.0f} GB of memory. Use fewer --worlds or --steps."
            )

    def _describe_game(self) -> Record | None:
        if self.game is None:
            return None
        game, kinds = self.game, self.game.kinds
        attributes = [
            {
                "name": kinds.attribute_name(i),
                "values": [kinds.value_name(i, value) for value in range(count)],
            }
            for i, count in enumerate(game.attributes)
        ]
        return {
            "name": game.name,
            "agents": game.agents,
            "attributes": attributes,
            "landmarks": game.landmarks,
            "vocabulary": game.vocabulary,
            "silence": 0 if game.has_silence else None,
            "continuous": game.continuous_actions,
        }
