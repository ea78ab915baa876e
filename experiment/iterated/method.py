"""A lineage from top to bottom. docs/method.md and docs/populations.md give the reasons.

All is written for one lineage, except `train_lineages` and `play`. They take a batch of lineages that differ
only in their seeds, and most batches hold one.
"""

import copy
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from torch import nn

import analysis
from analysis.core.stored import WAITING
from experiment.core.builder import Experiment, open_experiment
from experiment.core.recorder import Recorder
from experiment.files.stored_referents import store_referents
from experiment.iterated.dialogues import turn_effects
from experiment.iterated.hand_overs import replace_by_pupils, seeded
from experiment.iterated.lineage import Generation, Lineage, member_role
from experiment.iterated.lineage_view import LineageView, handed_over
from experiment.iterated.link_generation import link_generation
from experiment.iterated.measures import our_measures, users_measures
from experiment.iterated.meetings import meet_everybody
from experiment.iterated.planning import founders, plan
from experiment.iterated.rescoring import rescore_after_resume, restore_transcripts, score_and_transcribe
from experiment.iterated.results import Results
from experiment.iterated.scores import known_chance, score, scoring_episodes
from experiment.iterated.teaching import teach_founder
from experiment.iterated.training import learning_rate_factor, seating, training
from experiment.iterated.transcripts import write_population, write_turn_effects
from experiment.links.game import Waiting, WrongAnswers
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
        if lineages[0].settings.chain.has_links and not teach_links(lineages[0], experiment, results[0]):
            return
        for number in experiment.remaining_stages():
            started = time.perf_counter()
            with isolated():  # in lockstep, the pupils of all the lineages are taught as one stack
                generations = in_lockstep(partial(next_generation, number=number), lineages)
            play(lineages, generations, experiment, results, started)
        for (lineage, recorder), shown in zip(runs, results, strict=True):
            warn_of_idle_losses(lineage, recorder)
            shown.finish()


def next_generation(lineage: Lineage, number: int) -> Generation:
    """The agents of generation `number`, ready to play. The first invent a language, unless one is given."""
    generation = (
        first_generation(lineage) if number == 1 else handed_over(lineage, number, hand_over(lineage, number))
    )
    if lineage.settings.parts.hand_over:
        generation.before_play = copy.deepcopy(generation.members)
    if lineage.language:
        languages = [
            lineage.scenario.speak(each, lineage.scenario.listing.kinds) for each in generation.members
        ]
        generation.figures = lineage.language.scores(languages, "_before_play")
    return generation


def first_generation(lineage: Lineage) -> Generation:
    pupil, *others = members = founders(lineage)
    for member, founder in enumerate(members if lineage.language else ()):
        teach_founder(lineage, founder, member)
    generation = lineage.generation(1, pupil, None, others)
    generation.keeps_networks = lineage.settings.lineage.warm_start is not None
    return generation


def hand_over(lineage: Lineage, number: int) -> Callable[[LineageView], Any]:
    """The user's hand-over, or the one of ours that the settings ask for."""
    chain = lineage.settings.lineage
    if lineage.settings.parts.hand_over == "seeded":
        return seeded
    return lineage.scenario.parts.hand_over or partial(
        replace_by_pupils,
        newcomers=lineage.newcomers(number),
        renew=chain.renew,
        taught=chain.taught_kinds,
        drop_homonyms=chain.drop_homonyms,
    )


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


def teach_links(lineage: Lineage, experiment: Experiment, results: Results) -> bool:
    """All generations of a chain of links, which learn and never play. False if one waits for a person."""
    (recorder,), answers = experiment.recorders, lineage.settings.chain.answers
    for number in experiment.remaining_stages():
        started = time.perf_counter()
        experiment.terminal.describe(f"generation {number}/{lineage.settings.lineage.generations}")
        try:
            generation, taught = link_generation(lineage, number, answers)
        except Waiting as wait:
            recorder.write_summary(WAITING)
            experiment.terminal.say(f"{wait}\n{experiment.advice}")
            return False
        except WrongAnswers:
            recorder.write_summary(WAITING)
            raise
        answers, recorder.position.seconds = None, time.perf_counter() - started
        recorder.position.step += taught
        store_and_score(lineage, generation, recorder, results, [lineage])
        experiment.terminal.advance(f"generation {number}")
    return True


def store_and_score(
    lineage: Lineage, generation: Generation, recorder: Recorder, results: Results, batch: Sequence[Lineage]
) -> None:
    """Finish a generation. Its last weights are handed on, so no score ever chooses a checkpoint."""
    roles = {member_role(member): agent for member, agent in enumerate(generation.members)}
    roles |= {member_role(member, True): agent for member, agent in enumerate(generation.before_play)}
    roles |= {"teacher": generation.teacher} if generation.teacher else {}
    recorder.save_stage(nn.ModuleDict(roles).state_dict())
    early = generation.number < lineage.settings.lineage.generations
    scores, languages = score_and_transcribe(lineage, generation, scoring_episodes(lineage, early))
    if meetings := meet_everybody(lineage, generation):
        write_population(lineage.folder, generation.number, generation.newcomers, meetings)
    if effects := turn_effects(lineage, generation):
        write_turn_effects(lineage.folder, generation.number, effects)
    facts = {
        "agents": [generation.number - 1, generation.number],
        "train_kinds": lineage.scenario.listing.among(generation.train_kinds),
        "held_out_kinds": lineage.scenario.listing.among(generation.held_out_kinds),
        "keeps_networks": generation.keeps_networks,
        "chance": known_chance(lineage, generation, scores),
        "guess": lineage.scenario.guess,
    } | ({"link": generation.link} if generation.link else {})
    scores |= our_measures(lineage, generation, languages, meetings, batch, effects) | generation.figures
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
