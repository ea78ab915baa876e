"""A lineage from top to bottom. docs/method.md gives the reasons.

Lists have an entry for each lineage of a batch. Those differ only in their seeds, and most batches hold one.
"""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from torch import nn

from experiment.core.builder import Experiment, open_experiment
from experiment.core.recorder import Recorder
from experiment.core.seeds import derive_seed
from experiment.iterated.lineage import Generation, Lineage
from experiment.iterated.measures import measure
from experiment.iterated.planning import founder, plan
from experiment.iterated.results import Results
from experiment.iterated.scores import score, scoring_episodes
from experiment.iterated.transcripts import write_transcripts
from learners.core.trainer import LineageTrainer


def train_lineages(lineages: Sequence[Lineage], command: str) -> None:
    first = lineages[0]
    with open_experiment([plan(lineage, command) for lineage in lineages]) as experiment:
        for lineage in lineages:
            lineage.scenario.store(lineage.folder.path)
        results = [
            Results(*each, experiment.terminal) for each in zip(lineages, experiment.recorders, strict=True)
        ]
        for number in experiment.remaining_stages():
            generations = [hand_over(lineage, number) for lineage in lineages]
            # A generation's worlds hold only its own training kinds.
            kinds, worlds = (
                [generation.train_kinds for generation in generations],
                first.settings.world.worlds,
            )
            with closing(
                first.scenario.vectorise(kinds, worlds, first.workers, first.device, number)
            ) as envs:
                started = time.perf_counter()
                if number > 1 and not first.settings.lineage.same_agent:
                    imitate(lineages, generations, envs)
                learn_by_playing(
                    lineages, generations, envs, experiment, results, time.perf_counter() - started
                )
        for each in results:
            each.finish()


def hand_over(lineage: Lineage, number: int) -> Generation:
    """Who is born, and who teaches."""
    if number == 1:
        # The first agent has no teacher, and invents a language with itself.
        teacher, pupil = None, founder(lineage)
    elif lineage.settings.lineage.same_agent:
        # In the control, that agent simply goes on.
        teacher, pupil = lineage.load(number - 1), lineage.load(number - 1)
    else:
        # Otherwise the last pupil becomes the teacher of one with fresh weights.
        teacher, pupil = lineage.load(number - 1), lineage.new_pupil(number)
    return lineage.generation(number, pupil, teacher)


def imitate(lineages: Sequence[Lineage], generations: Sequence[Generation], envs: Any) -> None:
    """A pupil copies what its teacher says and does when playing with itself."""
    first, number = lineages[0], generations[0].number
    chain, scenario, task = first.settings.lineage, first.scenario, first.scenario.task
    is_language = [head in task.symbols + task.answers for head in range(len(task.actions.sizes))]
    # Without talk, speech cannot be told from moves, so the lower limit holds for all.
    moving = chain.moving_imitation if first.talk else min(chain.moving_imitation, chain.language_imitation)
    steps = [chain.language_imitation if language else moving for language in is_language]
    smoothing = [chain.imitation_smoothing if language else None for language in is_language]
    if not max(steps):
        return
    alone = scenario.alone(first.settings.world.worlds)
    pupils = scenario.seat([generation.agents[:1] for generation in generations], alone)
    teachers = scenario.seat([generation.agents[1:] for generation in generations], alone)
    seeds = [derive_seed(lineage.settings.run.seed, "demonstration", number) for lineage in lineages]
    frozen = scenario.trainer(first.learner, teachers, envs, [0.0] * len(generations[0].pupil))
    frozen.teach(pupils, seeds, steps, smoothing, chain.imitation_rate)


def learn_by_playing(
    lineages: Sequence[Lineage],
    generations: Sequence[Generation],
    envs: Any,
    experiment: Experiment,
    results: Sequence[Results],
    seconds: float,
) -> None:
    """The pupil learns by PPO, with itself and with its teacher, and is then scored.

    Imitation took `seconds`.
    """
    trainer = make_trainer(lineages[0], generations, envs)

    def score_so_far(run: int) -> dict:
        return score(lineages[run], generations[run], scoring_episodes(lineages[run], early=True))[0]

    with experiment.stage(trainer, seconds) as stage:
        for progress, rng in stage.updates():
            rollout = trainer.collect(rng)
            batches = trainer.credit(rollout, progress)
            losses = trainer.update(batches, progress, rng)
            stage.log(trainer.statistics(rollout), losses, score_so_far)
        records = list(map(store_and_score, lineages, generations, experiment.recorders))
        for each, record in zip(results, records, strict=True):
            each.show(record)


def make_trainer(lineage: Lineage, generations: Sequence[Generation], envs: Any) -> LineageTrainer:
    """Who plays with whom, and how fast each learns."""
    chain, scenario, worlds = lineage.settings.lineage, lineage.scenario, lineage.settings.world.worlds
    pupil, teacher = generations[0].pupil, generations[0].teacher
    seating = scenario.paired(worlds, chain.self_play) if teacher else scenario.alone(worlds)
    players = scenario.seat([generation.agents for generation in generations], seating)
    rates = [1.0] * len(pupil) + [chain.teacher_rate] * len(teacher or ())
    return scenario.trainer(lineage.learner, players, envs, rates)


def store_and_score(lineage: Lineage, generation: Generation, recorder: Recorder) -> dict:
    """The last weights are handed on, so no score ever chooses a checkpoint.

    Returns the generation's record.
    """
    roles = dict(zip(("pupil", "teacher"), generation.agents, strict=False))
    recorder.save_stage(nn.ModuleDict(roles).state_dict())
    early = generation.number < lineage.settings.lineage.generations
    scores, played, words = score(lineage, generation, scoring_episodes(lineage, early))
    if words:
        write_transcripts(lineage.folder, generation.number, words, played)
    facts = {
        "agents": [generation.number - 1, generation.number],
        "train_kinds": lineage.listed_among(generation.train_kinds),
        "held_out_kinds": lineage.listed_among(generation.held_out_kinds),
    }
    return recorder.finish_stage(facts, scores | measure(lineage, generation, words))
