"""A lineage from top to bottom. docs/method.md and docs/populations.md give the reasons.

All is written for one lineage, except `train_lineages` and `play`. They take a batch of lineages that differ
only in their seeds, and most batches hold one.
"""

import time
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice

from torch import nn

import analysis
from experiment.core.builder import Experiment, open_experiment
from experiment.core.recorder import Recorder
from experiment.files.stored_referents import store_referents
from experiment.iterated.lineage import Generation, Lineage, member_role
from experiment.iterated.lineage_view import LineageView, handed_over
from experiment.iterated.loading import LoadedAgent
from experiment.iterated.meanings import Meaning
from experiment.iterated.measures import our_measures, users_measures
from experiment.iterated.meetings import meet_everybody
from experiment.iterated.planning import founders, plan
from experiment.iterated.rescoring import rescore_after_resume, restore_transcripts, score_and_transcribe
from experiment.iterated.results import Results
from experiment.iterated.scores import known_chance, score, scoring_episodes
from experiment.iterated.training import learning_rate_factor, seating, training
from experiment.iterated.transcripts import write_population
from learners.core.lockstep import in_lockstep
from learners.core.randomness import isolated


def train_lineages(lineages: Sequence[Lineage], command: str) -> None:
    plans = [plan(lineage, command, tries_parts=lineage is lineages[0]) for lineage in lineages]
    with open_experiment(plans) as experiment:
        runs = list(zip(lineages, experiment.recorders, strict=True))
        for lineage, _ in runs:
            store_referents(lineage.folder, lineage.scenario.referents)
        for lineage, recorder in runs:
            restore_transcripts(lineage, recorder)
            rescore_after_resume(lineage, recorder)
        results = [Results(lineage, recorder, experiment.terminal) for lineage, recorder in runs]
        for number in experiment.remaining_stages():
            started = time.perf_counter()
            with isolated():  # in lockstep, the pupils of all the lineages are taught as one stack
                generations = in_lockstep(partial(next_generation, number=number), lineages)
            play(lineages, generations, experiment, results, started)
        for (lineage, recorder), shown in zip(runs, results, strict=True):
            warn_of_idle_losses(lineage, recorder)
            shown.finish()


def next_generation(lineage: Lineage, number: int) -> Generation:
    """The agents of generation `number`, ready to play. The first have no teacher, and invent a language."""
    chain = lineage.settings.lineage
    if number == 1:
        pupil, *others = founders(lineage)
        generation = lineage.generation(number, pupil, None, others)
        generation.keeps_networks = chain.warm_start is not None
        return generation
    ours = partial(
        replace_by_pupils,
        newcomers=lineage.newcomers(number),
        renew=chain.renew,
        taught=chain.taught_kinds,
        drop_homonyms=chain.drop_homonyms,
    )
    return handed_over(lineage, number, lineage.scenario.parts.hand_over or ours)


def replace_by_pupils(
    lineage: LineageView, newcomers: Sequence[int], renew: str, taught: int | None, drop_homonyms: bool
) -> list[LoadedAgent]:
    """Our hand-over, written as a user's is. The `newcomers` imitate their neighbours, and the rest live on.

    --turnover chooses the newcomers, and with --same-agent there are none.
    """
    elders = [lineage.agent(lineage.number - 1, member) for member in range(lineage.population)]

    def pupil_for(member: int) -> LoadedAgent:
        pupil = lineage.new_agent(member)
        if renew != "both":
            pupil.load_state_dict(elders[member].state_dict() | pupil.state_dict(renew))
        teachers = [elders[each] for each in lineage.neighbours(member)]
        shown = (
            partial(bottleneck, lineage, member, taught, drop_homonyms) if taught or drop_homonyms else None
        )
        return lineage.teach(pupil, teachers, meanings=shown, role=renew)

    pupils = dict(zip(newcomers, lineage.map(pupil_for, newcomers), strict=True))
    return [pupils.get(member, elder) for member, elder in enumerate(elders)]


def bottleneck(
    lineage: LineageView, member: int, count: int | None, drop_homonyms: bool, teacher: LoadedAgent
) -> list[Meaning]:
    """The meanings that a `teacher` shows a newcomer. The draw is the same for all its teachers."""
    shown = lineage.sample_meanings(count, member)
    if not drop_homonyms:
        return shown
    distinct = list(dict(zip(teacher.speak(shown), shown, strict=True)).values())
    # If too few are left to fill a scene, some homonyms must stay.
    homonyms = (meaning for meaning in shown if not any(meaning is kept for kept in distinct))
    return [*distinct, *islice(homonyms, max(0, lineage.fewest_meanings - len(distinct)))]


def play(
    lineages: Sequence[Lineage],
    generations: Sequence[Generation],
    experiment: Experiment,
    results: Sequence[Results],
    started: float,
) -> None:
    """The agents learn by playing, with themselves and with each other, and are then stored and scored.

    The generation `started` at this time, with its hand-over.
    """
    first, chain, only_listeners = lineages[0], lineages[0].settings.lineage, None

    def score_so_far(run: int) -> dict:
        return score(lineages[run], generations[run], scoring_episodes(lineages[run], early=True))[0]

    with (
        first.scenario.trainer(first.learner, training(first, generations)) as trainer,
        experiment.stage(trainer, time.perf_counter() - started) as stage,
    ):
        for progress, rng in stage.updates():
            if first.population.size > 1:
                drawn = seating(first, generations[0], rng.seeds[0])
                trainer.players.reseat(first.scenario.seats.networks_of(generations[0].agents, drawn))
            is_early = (
                not progress.first_stage and progress.fraction < chain.listener_updates / chain.later_updates
            )
            if is_early != only_listeners:
                trainer.scale_learning_rates(partial(learning_rate_factor, first, only_listeners := is_early))
            update = trainer.train(progress, rng)
            stage.log(update.statistics, update.losses, score_so_far)
        with ExitStack() as finishing:  # so that a fault in one lineage's measure loses no other's training
            for run in reversed(list(zip(lineages, generations, experiment.recorders, results, strict=True))):
                finishing.callback(store_and_score, *run, lineages)


def store_and_score(
    lineage: Lineage, generation: Generation, recorder: Recorder, results: Results, batch: Sequence[Lineage]
) -> None:
    """Finish a generation. Its last weights are handed on, so no score ever chooses a checkpoint."""
    roles = {member_role(member): agent for member, agent in enumerate(generation.members)}
    roles |= {"teacher": generation.teacher} if generation.teacher else {}
    recorder.save_stage(nn.ModuleDict(roles).state_dict())
    early = generation.number < lineage.settings.lineage.generations
    scores, languages = score_and_transcribe(lineage, generation, scoring_episodes(lineage, early))
    if meetings := meet_everybody(lineage, generation):
        write_population(lineage.folder, generation.number, generation.newcomers, meetings)
    facts = {
        "agents": [generation.number - 1, generation.number],
        "train_kinds": lineage.scenario.listing.among(generation.train_kinds),
        "held_out_kinds": lineage.scenario.listing.among(generation.held_out_kinds),
        "keeps_networks": generation.keeps_networks,
        "chance": known_chance(lineage, generation, scores),
        "guess": lineage.scenario.guess,
    }
    scores |= our_measures(lineage, generation, languages, meetings, batch)
    try:
        scores |= users_measures(lineage, generation, languages)
    except Exception as error:
        error.add_note(f"Generation {generation.number} is stored, and --resume will measure it again.")
        raise
    finally:
        results.show(recorder.finish_stage(facts, scores))


def warn_of_idle_losses(lineage: Lineage, recorder: Recorder) -> None:
    """A loss that gave None in every update has changed nothing, which its author may not know."""
    updates = "every update" + " that was logged, or made since resuming" * lineage.settings.run.resume
    for loss in lineage.scenario.parts.losses:
        name = f"losses/{loss.__name__}"
        if name not in recorder.logged and name not in analysis.Run(lineage.folder.path).training:
            warnings.warn(
                f"The loss {loss.__name__} returned None in {updates}. Check when it applies.", stacklevel=1
            )
