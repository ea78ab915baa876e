"""Training a gridworld agent: what is handed to the builder, and what a user is shown."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import torch
from gymnasium.vector import VectorEnv

from analysis.report import write_report
from experiment.builder import Experiment, open_experiment
from experiment.clips import save_clip
from experiment.errors import UserError
from experiment.gridworld.environments import Environment
from experiment.gridworld.model import Model
from experiment.gridworld.settings import Settings
from experiment.importing import import_callable
from experiment.journal import Plan, Record, finished_records, stage_name
from experiment.machine import choose_workers, configure_torch
from experiment.run_folder import RunFolder
from experiment.seeds import EVALUATION_SEED
from experiment.settings import flatten
from experiment.single import display
from experiment.single.filming import film
from experiment.single.rounds import UNIT, Budget, summarise, train_rounds
from experiment.single.scoring import Actor, RandomActor, play_episodes, score
from learners.grid.goals import GoalSeeker, GoalTrainer
from learners.segments import Segment, SegmentTrainer, Shaping
from scenarios.single import vectorise_gymnasium

_CLIP_EPISODES, _CLIP_STEPS = 4, 40


class Training:
    """Making one checks that it can start, and writes nothing."""

    def __init__(self, settings: Settings, environment: Environment | None = None) -> None:
        configure_torch(settings.machine)
        self.settings, run = settings, settings.run
        self.folder = RunFolder(run.out) if run.out else RunFolder.named(f"grid-seed{run.seed}")
        self.environment = environment or Environment.named(settings)
        self.model = Model(settings, self.environment.describe(settings.task.text))
        self._records = finished_records(self.folder, UNIT) if run.resume else []
        self._start_weights()
        self._check_memory()
        reshape = settings.task.reshape_reward
        self._shapings = [_shaping(import_callable(reshape, "reward function"))] if reshape else []
        scoring, own = settings.scoring, self.environment
        self._tests = {name: own.changed(env=name) for name in scoring.evaluation_envs}
        self._tests |= {name: own.changed(sampler=name) for name in scoring.evaluation_samplers}
        for test in self._tests.values():
            test.check_fits(self.model.spaces)

    def run(self, command: str, after_round: Callable[[VectorEnv], None] | None = None) -> Path:
        settings, make = self.settings, partial(self.environment.in_rows, self.settings.task.text)
        random = self._score(RandomActor(self.model.spaces["actions"]), self.environment)
        with (
            closing(
                vectorise_gymnasium(make, settings.segments.worlds, choose_workers(settings.machine))
            ) as envs,
            open_experiment([self._plan(command, random)]) as experiment,
        ):
            say = experiment.terminal.say
            say(
                "\n".join([display.HEADING, display.row("random", random), *map(display.rows, self._records)])
            )
            for record in train_rounds(
                experiment, self._trainer(envs), self._evaluate, {"env": self.environment.id}
            ):
                say(display.rows(record))
                if after_round:
                    after_round(envs)
            self._finish(experiment)
        return self.folder.path

    def _start_weights(self) -> None:
        task, logic = self.settings.task, self.settings.logic
        if self._records:
            self.model.load(self.folder.path)
        else:
            if task.warm_start:
                self.model.load(task.warm_start)
            if logic.pretrained_formula:
                self.model.load(logic.pretrained_formula, part="formula")
        if logic.freeze_formula:
            self.model.network.get_submodule("formula").requires_grad_(False)

    def _check_memory(self) -> None:
        """Refuses only what surely cannot fit: a segment's observations are held at least four times."""
        segments = self.settings.segments
        needed = 4 * 4 * segments.worlds * segments.rollout_steps * self.model.network.task.layout.size
        if needed > psutil.virtual_memory().total:
            raise UserError(
                f"One update needs over {needed / 1e9:.0f} GB. Use fewer --worlds or --rollout-steps."
            )

    def _plan(self, command: str, random: Record) -> Plan:
        settings, segments = self.settings, self.settings.segments
        per_update = segments.worlds * segments.rollout_steps
        budget = Budget(settings.task.frames, per_update, settings.run.evaluate_every)
        return Plan(
            module="experiment.grid",
            unit=UNIT,
            updates=budget.updates(self._records),
            folder=self.folder,
            run=settings.run,
            wandb=settings.logging,
            settings=flatten(settings),
            command=command,
            facts={
                "machine": {"device": str(self.model.device), "workers": choose_workers(settings.machine)},
                "spaces": self.model.spaces,
            },
            summarise=lambda records: summarise(records) | {"random": random},
        )

    def _trainer(self, envs: VectorEnv) -> SegmentTrainer:
        settings, network = self.settings, self.model.network
        common = self.model.actions, envs, settings.ppo, settings.segments, self._shapings
        if isinstance(network, GoalSeeker):
            return GoalTrainer(network, *common, settings.stored_goals)
        return SegmentTrainer(network, *common)

    def _evaluate(self) -> Record:
        def scored(environment: Environment) -> Record:
            return self._score(self.model.actor(EVALUATION_SEED), environment)

        return {
            "eval": scored(self.environment),
            "tests": {name: scored(test) for name, test in self._tests.items()},
        }

    def _score(self, actor: Actor, environment: Environment) -> Record:
        settings = self.settings
        return score(
            play_episodes(
                actor, environment.make, settings.scoring.evaluation_episodes, settings.ppo.discount
            )
        )

    def _finish(self, experiment: Experiment) -> None:
        (journal,), say = experiment.journals, experiment.terminal.say
        if self.settings.run.report:
            experiment.terminal.describe("making the report")
            path = self.folder.path / "media" / f"{stage_name(UNIT, len(journal.records))}.gif"
            try:
                with self.environment.make("rgb_array") as env:
                    frames = list(
                        film(
                            self.model.actor(EVALUATION_SEED),
                            env,
                            _CLIP_EPISODES,
                            EVALUATION_SEED,
                            _CLIP_STEPS,
                        )
                    )
            except Exception as error:  # the user's environment may raise anything
                say(f"No clip: the environment draws no RGB frames ({error!r}).")
            else:
                save_clip(path, frames)
                journal.logger.picture("clips/agent", path, journal.position.step)
        journal.write_summary("finished")
        say(f"\nThe run is in {self.folder.path}")
        if self.settings.run.report:
            say(f"Its report is {write_report([self.folder.path])}")


def _shaping(reshape: Callable[..., torch.Tensor]) -> Shaping:
    def shaping(segment: Segment) -> torch.Tensor:
        rewards = segment.shaped_rewards
        try:
            return (
                torch.as_tensor(reshape(segment.observations, segment.actions[0], rewards, segment.ended))
                .to(rewards)
                .view_as(rewards)
            )
        except Exception as error:  # the user's function may raise anything
            raise UserError(
                f"--reshape-reward failed: {error!r}. It gets observations, actions, rewards and ends, "
                "and must return rewards of the same shape, [steps, worlds]."
            ) from error

    return shaping
