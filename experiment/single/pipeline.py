"""Training a single agent: its rounds, and what a user is shown."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import ClassVar

from gymnasium.vector import VectorEnv

from analysis.core.errors import InputError
from analysis.core.stored import EFFORT
from analysis.report import write_report
from analysis.runs.agent_files import SCORES
from analysis.runs.agent_study import HEADLINES, column
from experiment.core.builder import Experiment, open_experiment
from experiment.core.clips import encode_clip
from experiment.core.machine import check_memory, choose_workers, configure_torch
from experiment.core.recorder import Plan, Record, intact_records, stage_name
from experiment.core.run_folder import RunFolder
from experiment.core.seeds import EVALUATION_SEED, VALIDATION_SEED
from experiment.core.settings import flatten
from experiment.single import display
from experiment.single.environment import Environment
from experiment.single.filming import film
from experiment.single.in_rows import Facts, InRows
from experiment.single.model import Model
from experiment.single.rounds import UNIT, Budget, stored_state, summarise
from experiment.single.scoring import Actor, RandomActor, play_episodes, score
from learners.core.segments import SegmentTrainer
from learners.core.trainer import Trainer
from scenarios.core.single import vectorise_gymnasium

_CLIP_EPISODES, _CLIP_STEPS = 4, 40


class Pipeline:
    """PPO on a `model`. Making one checks that it can start, and writes nothing."""

    facts: ClassVar[Facts | None] = None

    def __init__(self, model: Model, environment: Environment) -> None:
        self.model, self.settings, self.environment = model, model.settings, environment
        run, name = self.settings.run, model.resolve.module.removeprefix("experiment.")
        configure_torch(self.settings.machine, model.device)
        self.folder = RunFolder(run.out) if run.out else RunFolder.named(f"{name}-seed{run.seed}")
        self.records = intact_records(self.folder, UNIT) if run.resume else []
        if self.records:
            model.load(self.folder.path, len(self.records))
        elif (start := self.settings.start).warm_start:
            model.load(start.warm_start, start.warm_start_round)
        self.tests = {name: model.environment(name) for name in self.settings.scoring.evaluation_envs}
        # Rounds that come before learning from reward: the name of each one's phase, and its updates.
        self.opening: list[tuple[str, int]] = []
        with InRows(environment, model.rows, type(self).facts) as env:
            self._row_size = len(env.reset(seed=EVALUATION_SEED)[0])
        self._check_memory()

    def run(
        self, command: str, after_round: Callable[[VectorEnv], None] | None = None, frames: int | None = None
    ) -> Path:
        """`frames` stands in for the setting, which is stored as it is."""
        settings, baselines = self.settings, self.baselines()
        plan = self._plan(command, baselines, settings.task.frames if frames is None else frames)
        make = partial(InRows, self.environment, self.model.rows, type(self).facts, self._row_size)
        with (
            closing(
                vectorise_gymnasium(make, settings.segments.worlds, choose_workers(settings.machine))
            ) as envs,
            open_experiment([plan]) as experiment,
        ):
            say = experiment.terminal.say
            rows = [*map(display.row, baselines, baselines.values()), *map(display.rows, self.records)]
            say("\n".join([display.HEADING, *rows]))
            (recorder,) = experiment.recorders
            for trainer, phase, span in self._remaining_rounds(plan.updates, envs):
                with experiment.stage(trainer) as stage:
                    for progress, rng in stage.updates(span):
                        experience = trainer.collect(rng)
                        losses = trainer.update(experience, progress, rng)
                        stage.log(trainer.statistics(experience), losses)
                    recorder.save_stage(trainer.state(0))
                    facts = {"env": self.environment.id, "phase": phase}
                    say(display.rows(recorder.finish_stage(facts, self.evaluate())))
                    if after_round:
                        after_round(envs)
            self._finish(experiment)
        return self.folder.path

    def trainer(self, envs: VectorEnv, phase: str) -> Trainer:
        """`phase` is one of `opening`, or "reward"."""
        settings = self.settings
        return SegmentTrainer(self.model.network, self.model.actions, envs, settings.ppo, settings.segments)

    def baselines(self) -> dict[str, Record]:
        return {"random": self.score(RandomActor(self.model.spaces["actions"]), self.environment)}

    def score(
        self, actor: Actor, environment: Environment, count: int | None = None, seed: int = EVALUATION_SEED
    ) -> Record:
        """By default, on the evaluation episodes."""
        count = count or self.settings.scoring.evaluation_episodes
        return score(play_episodes(actor, environment.make, count, self.settings.ppo.discount, seed))

    def needs(self, measure: str) -> str | None:
        """What it lacks for this column of a study's results, where that is plain before it trains."""
        tested = [column(name, score) for name in self.test_names() for score in HEADLINES]
        if measure not in (*SCORES, *EFFORT, *tested):
            return f"a test set of that name. This one has: {', '.join(tested) or 'none'}"
        if measure == "success":
            trial = self.score(RandomActor(self.model.spaces["actions"]), self.environment, 2)
            return "an environment that reports success" if trial["success"] is None else None
        return None

    def test_names(self) -> list[str]:
        return list(self.tests)

    def _remaining_rounds(
        self, updates: Sequence[int], envs: VectorEnv
    ) -> Iterator[tuple[Trainer, str, tuple[float, float]]]:
        """Each one's trainer, phase and span. A phase has its own optimiser, and its own schedule."""
        done = len(self.records)
        phases = [phase for phase, _ in self.opening] + ["reward"] * (len(updates) - len(self.opening))
        for phase in dict.fromkeys(phases[done:]):
            first, end = phases.index(phase), phases.index(phase) + phases.count(phase)
            trainer = self.trainer(envs, phase)
            if done > first:
                trainer.load_state([stored_state(self.folder, done)])
            for span in _spans(updates[first:end])[max(0, done - first) :]:
                yield trainer, phase, span

    def _check_memory(self) -> None:
        """Refuses only what surely cannot fit: a segment's observations are held at least four times."""
        segments = self.settings.segments
        needed = 4 * 4 * segments.worlds * segments.rollout_steps * self._row_size
        check_memory(needed, "Use fewer --worlds or --rollout-steps.")

    def _plan(self, command: str, baselines: Record, frames: int) -> Plan:
        settings, segments = self.settings, self.settings.segments
        per_update = segments.worlds * segments.rollout_steps
        opening = [updates for _, updates in self.opening]
        budget = Budget(frames, per_update, settings.run.evaluate_every, opening)
        return Plan(
            module=self.model.resolve.module,
            unit=UNIT,
            updates=budget.updates(self.records),
            folder=self.folder,
            run=settings.run,
            wandb=settings.logging,
            settings=flatten(settings),
            command=command,
            facts={
                "machine": {"device": str(self.model.device), "workers": choose_workers(settings.machine)},
                "spaces": self.model.spaces,
            },
            summarise=lambda records: summarise(records) | baselines,
            finished=len(self.records),
        )

    def evaluate(self) -> Record:
        def scored(environment: Environment, *episodes: int) -> Record:
            return self.score(self.model.actor(EVALUATION_SEED, environment), environment, *episodes)

        validating = self.settings.scoring.validation_episodes
        return {
            "eval": scored(self.environment),
            "validation": scored(self.environment, validating, VALIDATION_SEED) if validating else None,
            "tests": {name: scored(test) for name, test in self.tests.items()},
        }

    def _finish(self, experiment: Experiment) -> None:
        (recorder,), say = experiment.recorders, experiment.terminal.say
        if self.settings.run.report:
            experiment.terminal.describe("making the report")
            try:
                clip = encode_clip(film(self.model, self.environment, _CLIP_EPISODES, _CLIP_STEPS), ".gif")
            except InputError as error:
                say(f"No clip. {error}")
            else:
                path = self.folder.write(f"media/{stage_name(UNIT, len(recorder.records))}.gif", clip)
                recorder.logger.picture("clips/agent", path, recorder.position.step)
        recorder.write_summary("finished")
        if best := summarise(recorder.records)["best_round"]:
            say(f"\nRound {best} did best on the validation episodes. evaluate and play take it with --best.")
        say(f"\nThe run is in {self.folder.path}")
        if self.settings.run.report:
            say(f"Its report is {write_report([self.folder.path])}")


def _spans(updates: Sequence[int]) -> list[tuple[float, float]]:
    """The stretch of a schedule that each of these rounds covers."""
    return list(pairwise(done / max(1, sum(updates)) for done in accumulate(updates, initial=0)))
