"""A lineage from top to bottom. docs/method.md and docs/populations.md give the reasons.

Lists have an entry for each lineage of a batch. Those differ only in their seeds, and most batches hold one.
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from torch import Tensor, nn

from experiment.core.builder import Experiment, open_experiment
from experiment.core.recorder import Recorder
from experiment.iterated import teaching
from experiment.iterated.lineage import Generation, Lineage, member_role
from experiment.iterated.measures import our_measures, users_measures
from experiment.iterated.meetings import meet_everybody
from experiment.iterated.part_checks import checked_loss, checked_reward
from experiment.iterated.planning import founders, plan
from experiment.iterated.rescoring import rescore_after_resume, restore_transcripts, score_and_transcribe
from experiment.iterated.results import Results
from experiment.iterated.scenario import Agent, Training
from experiment.iterated.scores import known_chance, score, scoring_episodes
from experiment.iterated.transcripts import write_population
from learners.core.imitation import study
from learners.core.objective import Objective
from learners.core.trainer import LineageTrainer


def train_lineages(lineages: Sequence[Lineage], command: str) -> None:
    first = lineages[0]
    with open_experiment([plan(lineage, command) for lineage in lineages]) as experiment:
        for lineage in lineages:
            lineage.scenario.store(lineage.folder.path)
        for lineage, recorder in zip(lineages, experiment.recorders, strict=True):
            restore_transcripts(lineage, recorder)
            rescore_after_resume(lineage, recorder)
        results = [
            Results(*each, experiment.terminal) for each in zip(lineages, experiment.recorders, strict=True)
        ]
        for number in experiment.remaining_stages():
            generations = [hand_over(lineage, number) for lineage in lineages]
            started = time.perf_counter()
            if number > 1:
                imitate(lineages, generations)
            with first.scenario.trainer(first.learner, training(first, generations)) as trainer:
                seconds = time.perf_counter() - started
                learn_by_playing(lineages, generations, trainer, experiment, results, seconds)
        for each in results:
            each.finish()


def hand_over(lineage: Lineage, number: int) -> Generation:
    """Who is born, who lives on, and who teaches."""
    if number == 1:
        # The first agents have no teacher, and invent a language.
        pupil, *others = founders(lineage)
        return lineage.generation(number, pupil, None, others)
    members = lineage.load_members(number - 1)
    for member in lineage.newcomers(number):  # none in the control, where the same agents simply go on
        members[member] = renewed(lineage, members[member], lineage.new_pupil(number, member))
    # One alone has nobody else to play with, so its predecessor stays on as its teacher.
    teacher = lineage.load(number - 1) if len(members) == 1 else None
    return lineage.generation(number, members[0], teacher, members[1:])


def renewed(lineage: Lineage, old: Agent, new: Agent) -> Agent:
    """The `new` agent, with the `old` one's weights in any role that is not renewed."""
    kept = {key: weight for key, weight in old.state_dict().items() if not lineage.renews(key)}
    new.load_state_dict(kept, strict=False)
    return new


def imitate(lineages: Sequence[Lineage], generations: Sequence[Generation]) -> None:
    """A newcomer copies what its teachers say and do when playing with themselves."""
    first, number = lineages[0], generations[0].number
    chain, task = first.settings.lineage, first.scenario.task
    is_language = [head in task.symbols + task.answers for head in range(len(task.actions.sizes))]
    # Without talk, speech cannot be told from moves, so the lower limit holds for all.
    moving = chain.moving_imitation if first.talk else min(chain.moving_imitation, chain.language_imitation)
    steps = [chain.language_imitation if language else moving for language in is_language]
    smoothing = [chain.imitation_smoothing if language else None for language in is_language]
    if not max(steps) or not first.newcomers(number):
        return
    newcomers = []
    for lineage, generation in zip(lineages, generations, strict=True):
        elders = lineage.load_members(number - 1)
        for member in lineage.newcomers(number):
            teachers = [elders[each] for each in lineage.population.teachers(number, member)]
            newcomers.append(teaching.Newcomer(lineage, generation, member, teachers))
    for batch in [newcomers] if first.scenario.batches else [[each] for each in newcomers]:
        pupils = teaching.seat_pupils(batch)
        seats = {member.network: member.index for member in pupils.members}
        visits = [teaching.demonstrate(batch, pupils, n, smoothing) for n in range(len(batch[0].teachers))]
        for taught in zip(*visits, strict=True):
            (network, *_), lessons = zip(*taught, strict=True)
            kept = [
                name for name, _ in network.named_parameters() if not first.renews(f"{seats[network]}.{name}")
            ]
            study(network, lessons, steps, chain.imitation_rate, kept)


def learn_by_playing(
    lineages: Sequence[Lineage],
    generations: Sequence[Generation],
    trainer: LineageTrainer,
    experiment: Experiment,
    results: Sequence[Results],
    seconds: float,
) -> None:
    """The agents learn by playing, with themselves and with each other, and are then scored.

    Imitation took `seconds`.
    """
    first, chain = lineages[0], lineages[0].settings.lineage
    listening = None

    def score_so_far(run: int) -> dict:
        return score(lineages[run], generations[run], scoring_episodes(lineages[run], early=True))[0]

    with experiment.stage(trainer, seconds) as stage:
        for progress, rng in stage.updates():
            if first.population.size > 1:
                drawn = seating(first, generations[0], rng.seeds[0])
                trainer.players.reseat(first.scenario.networks_of(generations[0].agents, drawn))
            is_alone = (
                not progress.first_stage and progress.fraction < chain.listener_updates / chain.later_updates
            )
            if is_alone != listening:
                trainer.pace(partial(pace, first, len(generations[0].pupil), listening := is_alone))
            update = trainer.train(progress, rng)
            stage.log(update.statistics, update.losses, score_so_far)
        with ExitStack() as finishing:  # so that a fault in one lineage's measure loses no other's training
            for each in reversed(
                list(zip(lineages, generations, experiment.recorders, results, strict=True))
            ):
                finishing.callback(store_and_score, *each)


def seating(lineage: Lineage, generation: Generation, seed: int = 0) -> Tensor:
    """Who plays with whom, [worlds, seats]. A population's pairs are drawn anew for each update."""
    scenario, worlds, self_play = (
        lineage.scenario,
        lineage.settings.world.worlds,
        lineage.settings.lineage.self_play,
    )
    if lineage.population.size == 1:
        return scenario.paired(worlds, self_play) if generation.teacher else scenario.alone(worlds)
    pairs = lineage.population.pairs(generation.number, worlds // scenario.repeats, self_play, seed)
    return scenario.in_pairs(pairs.repeat(scenario.repeats, axis=0))


def training(lineage: Lineage, generations: Sequence[Generation]) -> Training:
    first, parts = generations[0], lineage.scenario.parts
    rates = [1.0] * sum(map(len, first.members)) + [lineage.settings.lineage.teacher_rate] * len(
        first.teacher or ()
    )
    reward = parts.reward and checked_reward(parts.reward)
    return Training(
        agents=[generation.agents for generation in generations],
        kinds=[generation.train_kinds for generation in generations],
        seating=seating(lineage, first),
        rate_shares=rates,
        generation=first.number,
        objective=Objective(list(map(checked_loss, parts.losses)), reward, first.number),
        workers=lineage.workers,
        as_one=lineage.population.size > 1 and not lineage.settings.ppo.target_kl,  # which stops each alone
    )


def pace(lineage: Lineage, networks: int, listener_alone: bool, index: int, name: str) -> float:
    """How fast a weight learns, as a share of the rate. It is of network `index`; an agent has so many."""
    chain, (agent, seat) = lineage.settings.lineage, divmod(index, networks)
    rates = lineage.settings.members.member_rates or [1.0]
    if lineage.scenario.speaks(f"{seat}.{name}"):
        return rates[agent % len(rates)] * chain.speaker_rate * (not listener_alone)
    return rates[agent % len(rates)] * chain.listener_rate


def store_and_score(lineage: Lineage, generation: Generation, recorder: Recorder, results: Results) -> None:
    """The last weights are handed on, so no score ever chooses a checkpoint."""
    roles = {member_role(member): agent for member, agent in enumerate(generation.members)}
    roles |= {"teacher": generation.teacher} if generation.teacher else {}
    recorder.save_stage(nn.ModuleDict(roles).state_dict())
    early = generation.number < lineage.settings.lineage.generations
    scores, languages = score_and_transcribe(lineage, generation, scoring_episodes(lineage, early))
    if meetings := meet_everybody(lineage, generation):
        write_population(lineage.folder, generation.number, lineage.newcomers(generation.number), meetings)
    facts = {
        "agents": [generation.number - 1, generation.number],
        "train_kinds": lineage.listed_among(generation.train_kinds),
        "held_out_kinds": lineage.listed_among(generation.held_out_kinds),
        "chance": known_chance(lineage, generation, scores),
        "guess": lineage.scenario.guess,
    }
    scores |= our_measures(lineage, generation, languages, meetings)
    try:
        scores |= users_measures(lineage, generation, languages)
    except Exception as error:
        error.add_note(f"Generation {generation.number} is stored, and --resume will measure it again.")
        raise
    finally:
        results.show(recorder.finish_stage(facts, scores))
