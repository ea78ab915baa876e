"""A paper's methods, in plain text, from the settings that runs really used."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from analysis.report.caveats import BASELINE
from analysis.report.contrasts import BOOKKEEPING
from analysis.report.findings import caveats_of, percent
from analysis.report.tables import counted, setting_texts
from analysis.runs.run import Run, attributes_of, kind_count, meetings, never_seen_kinds
from analysis.runs.study import Study, first_finished

_RATES = ("speaker_rate", "listener_rate", "member_rates")


def run_methods(run: Run) -> list[str]:
    """Paragraphs."""
    trained = f"We trained one run with seed {run.settings.get('seed')}, so its figures have no interval."
    return [" ".join([*_described(run), *caveats_of(run), trained, _software([run])])]


def study_methods(study: Study) -> list[str]:
    """Paragraphs: the first condition in full, how the others differ from it, and the statistics."""
    runs = {cell.condition: Run(cell.path) for cell in first_finished(study).itertuples()}
    (name, first), *others = runs.items()
    caveats = {condition: caveats_of(run) for condition, run in runs.items()}
    paragraphs = [" ".join([f"The condition {name} was as follows.", *_described(first), *caveats[name]])]
    base = setting_texts(first.settings)
    for other, run in others:
        own = dict.fromkeys(base, "null") | setting_texts(run.settings)
        changed = [
            f"no {key}" if text == "null" else f"{key} = {text}"
            for key, text in own.items()
            if key not in BOOKKEEPING and text != base.get(key, "null")
        ]
        told = caveats[other] if caveats[other] != caveats[name] else []
        paragraphs.append(
            " ".join([f"The condition {other} had instead: {', '.join(changed) or 'no change'}.", *told])
        )
    _, not_finished, at_chance = study.counts.sum()
    sentences = [
        f"Each condition ran with {counted(len(study.seeds), 'seed')}: {_listed(study.seeds)}.",
        f"We left out {counted(not_finished, 'run')} that did not finish, of {len(study.cells)}.",
        *[f"We kept {counted(at_chance, 'run')} that did not beat their baseline."] * bool(at_chance),
        "We report each run's last generation, as the mean over seeds with a 95% Student's t interval.",
    ]
    if not study.claims.empty:
        sentences.append(
            "Claims were written into the study's file before it ran. Each is judged by the 95% Student's t "
            "interval of its differences, paired by seed, with no correction for multiple comparisons. "
            "A claim about language is not judged if over half of a condition's runs did not beat their "
            "baseline."
        )
    finished = study.cells.loc[study.cells["status"] == "finished", "path"]
    return [*paragraphs, " ".join([*sentences, _software(list(map(Run, finished)))])]


def _described(run: Run) -> list[str]:
    return [*_game(run), *_training(run.settings), *_transmission(run), *_scoring(run)]


def _game(run: Run) -> list[str]:
    settings = run.settings
    if settings.get("task"):
        answer = f"picked the target among {settings.get('candidates')} candidates"
        answer = "named the target's attributes" if settings["task"] == "reconstruct" else answer
        game, length = (
            f"a one-shot signalling game, in which the listener {answer}",
            settings.get("message_length"),
        )
    elif settings.get("landmarks"):
        game = (
            f"the referential game {settings.get('scenario')}, in which {settings.get('agents')} agents "
            f"walk to targets among {settings['landmarks']} landmarks in {settings.get('steps')} steps"
        )
        length = settings.get("speech_window") or settings.get("steps")
    else:
        arguments = setting_texts(settings).get("scenario_args", "{}")
        game, length = (
            f"the game {settings.get('scenario')}{f' with {arguments}' * (arguments != '{}')}",
            None,
        )
    sentences = [f"Agents played {game}."]
    if run.kinds.empty:
        return sentences
    attributes = attributes_of(run)
    counts = [f"{len(values):,}" for values in attributes.values()]
    had = f"whose attribute{'s' * (len(counts) > 1)} had {_listed(counts)} values ({', '.join(attributes)})"
    if referents := settings.get("referents"):
        labelled = "" if list(attributes) == ["referent"] else f", {had}"
        sentences.append(
            f"The meanings were {kind_count(run):,} referents, from {PurePath(referents).name}{labelled}."
        )
    else:
        sentences.append(f"There were {kind_count(run):,} meanings, {had}.")
    if length:
        most = "up to " if settings.get("variable_length") or run.silence is not None else ""
        sentences.append(
            f"A message had {most}{length} symbols from a vocabulary of {settings.get('vocabulary')}."
        )
    hard = 1 if settings.get("hard_share") is None else settings["hard_share"]
    noise = (
        "added noise of deviation {}"
        if settings.get("continuous_actions")
        else "replaced a symbol with probability {}"
    )
    options = {
        "hard_distractors": f"Distractors resembled the target in {percent(hard)} of scenes.",
        "power_law": "Targets followed a power law with exponent {}.",
        "speech_cost": "Each symbol cost {}.",
        "channel_noise": f"The channel {noise}.",
        "continuous_actions": "Actions and messages were continuous.",
    }
    return sentences + _where_set(options, settings)


def _training(settings: Mapping[str, Any]) -> list[str]:
    texts, learner = setting_texts(settings), settings.get("learner")
    parts = (
        settings.get("speaker")
        and f"a speaker ({settings['speaker']}) and a listener ({settings.get('listener')})"
    )
    given = [texts[key] for key in ("learner_args", "speaker_args", "listener_args") if settings.get(key)]
    method = "gradient descent" if settings.get("feedback") == "gumbel" else "PPO"
    later = (
        f", and each later one {settings.get('later_updates')}" if settings.get("generations") != 1 else ""
    )
    optimiser = {"adam": "Adam", "rmsprop": "RMSProp"}.get(settings.get("optimiser", "adam"))
    return [
        f"An agent was {parts or f'the learner {learner}'}, of width {settings.get('width')}"
        + (f" unless its arguments say otherwise: {', '.join(given)}." if given else "."),
        f"It learnt by {method}, with {optimiser} at a rate of {settings.get('learning_rate')} "
        f"({settings.get('rate_schedule', 'constant')} schedule), "
        f"and {counted(settings.get('epochs', 1), 'epoch')} on each batch of "
        f"{settings.get('worlds')} episodes.",
        f"The first generation had {settings.get('first_updates')} updates{later}.",
        *(f"In play, {name} was {texts[name]}." for name in _RATES if settings.get(name, 1) not in (1, [])),
        *_where_set({"warm_start": "It began from the weights of {}."}, settings),
        *_where_set(
            {"symbol_entropy": "A bonus for the entropy of symbols faded from {}."}, settings if parts else {}
        ),
        *(
            [f"Each scene was played in {repeats} episodes."]
            if (repeats := settings.get("repeats", 1)) > 1
            else []
        ),
    ]


def _transmission(run: Run) -> list[str]:
    settings, sentences = run.settings, []
    if run.population > 1:
        graph = "given" if settings.get("edges") else settings.get("graph")
        sentences.append(f"A population of {run.population} played in pairs, on the {graph} graph.")
        if graph == "islands":
            sentences.append(
                f"There were {settings.get('islands')} islands, with {percent(settings.get('contact', 0))} "
                f"of partners from the others from generation {settings.get('contact_from')}."
            )
    if (generations := len(run.generations)) == 1:
        return sentences
    if settings.get("same_agent") or settings.get("turnover") == 0:
        return [*sentences, f"Nobody was replaced in the {generations} generations."]
    who = (
        f"{len(meetings(run, None).newcomers)} of the {run.population} agents"
        if run.population > 1
        else "the agent"
    )
    part = "" if settings.get("renew", "both") == "both" else f"the {settings['renew']} of "
    teacher, steps = "neighbours" if run.population > 1 else "predecessor", settings.get("language_imitation")
    sentences += [
        f"There were {generations} generations, and each after the first replaced {part}{who}.",
        f"A newcomer imitated the language of its {teacher} for {steps} gradient steps."
        if steps
        else "Newcomers did not imitate the language.",
        f"It played {percent(alone := settings.get('self_play', 0))} of its episodes with itself"
        + (f", and the rest with its {teacher}." if alone < 1 else "."),
    ]
    options = {
        "taught_kinds": "A lesson showed {} meanings.",
        "drop_homonyms": "Homonyms were dropped from lessons.",
        "listener_updates": "In the first {} updates of each later generation, only listeners learnt.",
    }
    return sentences + _where_set(options, settings)


def _scoring(run: Run) -> list[str]:
    settings = run.settings
    sentences = [
        f"The last weights were scored greedily, on {settings.get('evaluation_episodes')} fixed episodes."
    ]
    if run.kinds.empty:
        return sentences
    is_listed = len(run.kinds) == kind_count(run)
    trained = len(run.generations["train_kinds"].iloc[-1]) if is_listed else settings.get("train_kinds")
    counted_as = "labels" if settings.get("split_by") == "label" and not is_listed else "meanings"
    withheld = len(never_seen_kinds(run))
    topsim = (
        "Topsim is the Spearman correlation of Hamming distance between meanings with edit distance between "
        "their greedy words, over the pair's mean length"
        + ("." if is_listed else f", on a sample of {len(run.kinds):,} meanings.")
    )
    return [
        f"Each generation trained on {trained or 'two thirds'} of the {counted_as}, "
        f"and we withheld {counted(withheld, 'meaning') if withheld else 'none'} from all generations.",
        *sentences,
        BASELINE,
        *[topsim] * bool(run.generations["topsim"].notna().any()),
    ]


def _software(runs: list[Run]) -> str:
    versions = pd.DataFrame([run.versions for run in runs])
    used = [f"{name} {' or '.join(versions[name].dropna().unique())}" for name in versions]
    return f"We used {_listed(used)}."


def _where_set(sentences: Mapping[str, str], settings: Mapping[str, Any]) -> list[str]:
    return [sentence.format(settings[name]) for name, sentence in sentences.items() if settings.get(name)]


def _listed(items: list[Any]) -> str:
    *others, last = map(str, items or ["no"])
    return f"{', '.join(others)} and {last}" if others else last
