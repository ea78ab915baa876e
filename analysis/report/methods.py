"""A paper's methods, in plain text, from the settings that runs really used."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from analysis.report.agent_methods import agent_described
from analysis.report.caveats import BASELINE, agent_caveats
from analysis.report.contrasts import BOOKKEEPING
from analysis.report.findings import caveats_of, percent
from analysis.report.given import link_cautions, link_methods
from analysis.report.manipulations import channel_sentences, manipulation_sentences, run_channel_sentences
from analysis.report.own_parts import setting_text
from analysis.report.study_findings import added_sentences, claim_method
from analysis.report.tables import counted, listed, setting_texts
from analysis.runs.agent_run import AgentRun
from analysis.runs.run import (
    Run,
    attributes_of,
    game_rules,
    kind_count,
    load_run,
    meetings,
    never_seen_kinds,
    was_taught_table,
)
from analysis.runs.study import Study, first_finished, is_about_language, of_lineages, unit

_RATES = ("speaker_rate", "listener_rate", "member_rates")
_MEANINGS_NAMED = 12
INTERVAL = "It is Student's t interval, stretched and kept within bounds for a score that has them."


def run_methods(run: Run | AgentRun) -> list[str]:
    """The paragraphs of the methods of one lineage or single agent."""
    trained = f"We trained one run with seed {run.settings.get('seed')}, so its figures have no interval."
    channel = run_channel_sentences(run) if isinstance(run, Run) and not run.kinds.empty else []
    weak = link_cautions(run) if isinstance(run, Run) else []
    return [" ".join([*_described(run), *channel, *_caveats(run), *weak, trained, _software([run])])]


def study_methods(study: Study) -> list[str]:
    """Paragraphs: what was varied, the first condition in full, how the others differ, and the statistics."""
    runs = {cell.condition: load_run(cell.path) for cell in first_finished(study).itertuples()}
    (name, first), *others = runs.items()
    caveats = {condition: _caveats(run) for condition, run in runs.items()}
    paragraphs = [" ".join([f"The condition {name} was as follows.", *_described(first), *caveats[name]])]
    base = _texts(first)
    for other, run in others:
        own = dict.fromkeys(base, "null") | _texts(run)
        changed = [
            f"no {key}" if text == "null" else f"{key} = {text}"
            for key, text in own.items()
            if key not in BOOKKEEPING and text != base.get(key, "null")
        ]
        new_caveats = caveats[other] if caveats[other] != caveats[name] else []
        if new_caveats or not _name_says(other, name, changed):
            paragraphs.append(
                " ".join(
                    [f"The condition {other} had instead: {', '.join(changed) or 'no change'}.", *new_caveats]
                )
            )
    if len(paragraphs) < len(runs):
        paragraphs.append(
            f"{'The' if len(paragraphs) == 1 else 'All'} other conditions differed only as their names say."
        )
    _, not_finished, at_chance = study.counts.sum()
    baseline = "baseline" if of_lineages(study) else "random policy"
    sentences = [
        f"Each condition ran with {counted(len(study.seeds), 'seed')}: {listed(study.seeds)}.",
        *[f"We left out {counted(not_finished, 'run')} that did not finish, of {len(study.cells)}."]
        * bool(not_finished),
        *[f"We kept {counted(at_chance, 'run')} that did not clearly beat the {baseline}."] * bool(at_chance),
        f"We report each run's last {unit(study)}"
        + (f", as the mean over seeds with a 95% interval. {INTERVAL}" if len(study.seeds) > 1 else "."),
    ]
    if not study.claims.empty:
        sentences.append(f"Each claim was fixed before its conditions had all run. {claim_method(study)}")
        if any(is_about_language(study, measure) for measure in study.claims["measure"]):
            sentences.append(
                "A claim about language is not judged if over half of a condition's runs did not beat their "
                "baseline."
            )
    finished = study.cells.loc[study.cells["status"] == "finished", "path"]
    sentences += [*link_cautions(study), *added_sentences(study), _software(list(map(load_run, finished)))]
    design = " ".join([*manipulation_sentences(study), *channel_sentences(study)])
    return [*[design] * bool(design), *paragraphs, " ".join(sentences)]


def _name_says(condition: str, first: str, changed: list[str]) -> bool:
    """Whether a point of a grid differs from the `first` in just what its name says, as in "vocabulary=4"."""
    new = [part.partition("=")[0] for part in condition.split(", ") if part not in first.split(", ")]
    return (
        bool(changed)
        and sorted(new) == sorted(each.partition(" = ")[0] for each in changed)
        and "=" in condition
    )


def _caveats(run: Run | AgentRun) -> list[str]:
    return caveats_of(run) if isinstance(run, Run) else agent_caveats(run.settings)


def _texts(run: Run | AgentRun) -> dict[str, str]:
    """Each setting as text. A user's part has its own name and its arguments, and an empty list is null."""
    texts = setting_texts(run.settings)
    if isinstance(run, AgentRun):
        return texts
    texts |= {setting: "null" for setting in ("losses", "measures") if not run.settings.get(setting)}
    return texts | {part["setting"]: setting_text(run, part["setting"]) for part in run.parts}


def _described(run: Run | AgentRun) -> list[str]:
    if isinstance(run, AgentRun):
        return agent_described(run)
    if run.settings.get("has_links"):
        return [*_game(run), *link_methods(run), *_scoring(run)]
    return [*_game(run), *_training(run), *_transmission(run), *_scoring(run)]


def _game(run: Run) -> list[str]:
    settings, name = run.settings | game_rules(run), _texts(run).get("scenario")
    if name == "dialogue":
        memory = "remembered earlier rounds" if settings.get("answerer_memory") else "had no memory"
        game, length = (
            f"Task & Talk: an asker with {settings.get('question_vocabulary')} symbols had "
            f"{counted(settings.get('rounds', 0), 'round')} of a question and a reply in which to learn two "
            f"attributes from an answerer that {memory}",
            settings.get("message_length"),
        )
    elif settings.get("task") and not game_rules(run):
        answer = {
            "reconstruct": "named the target's attributes",
            "locate": "picked a referent among all, and succeeded if that earned half the full reward",
        }.get(settings["task"], f"picked the target among {settings.get('candidates')} candidates")
        game, length = (
            f"a one-shot signalling game, in which the listener {answer}",
            settings.get("message_length"),
        )
    elif settings.get("landmarks"):
        game = (
            f"the referential game {name}, in which {settings.get('agents')} agents "
            f"walk to targets among {settings['landmarks']} landmarks in {settings.get('steps')} steps"
        )
        length = settings.get("speech_window") or settings.get("steps")
    else:
        arguments = "{}" if setting_text(run, "scenario") else _texts(run).get("scenario_args", "{}")
        game, length = (
            f"the game {name}{f' with {arguments}' * (arguments != '{}')}",
            settings.get("message_length"),
        )
    sentences = [f"Agents played {game}."]
    if run.kinds.empty:
        return sentences
    attributes = attributes_of(run)
    counts = [f"{len(values):,}" for values in attributes.values()]
    had = f"whose attribute{'s' * (len(counts) > 1)} had {listed(counts)} values ({', '.join(attributes)})"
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
            f"A {'reply' if name == 'dialogue' else 'message'} had {most}{counted(length, 'symbol')} "
            f"from a vocabulary of {settings.get('vocabulary')}."
        )
    hard = 1 if settings.get("hard_share") is None else settings["hard_share"]
    noise = (
        "added noise of deviation {}"
        if settings.get("continuous_actions")
        else "replaced a symbol with probability {}"
    )
    options = {
        "hard_distractors": f"Distractors resembled the target in {percent(hard)} of scenes.",
        "show_distractors": "The speaker saw the distractors too.",
        "distinct_kinds": "Every candidate had other labels." * bool(settings.get("task")),
        "distance_decay": "The reward was exp(-{} d²), for a pick at the distance d from the target.",
        "need": "Targets followed the need {}.",
        "power_law": "Targets followed a power law with exponent {}.",
        "speech_cost": "Each symbol cost {}.",
        "channel_noise": f"The channel {noise}.",
        "continuous_actions": "Actions and messages were continuous.",
    }
    settings |= {"need": settings.get("need") and PurePath(settings["need"]).name}
    return sentences + list(filter(None, _where_set(options, settings))) + _sights(run)


def _sights(run: Run) -> list[str]:
    """What each agent saw of the target."""
    settings, sentences = run.settings, []
    if (targets := settings.get("targets") or 1) > 1:
        sentences.append(f"The speaker saw {targets} referents with the target's labels.")
    if settings.get("encoder"):
        side, changes = settings.get("image_size"), listed(settings.get("augment") or ["none"])
        sentences.append(
            f"Each role that saw images, of {side} by {side} pixels, learnt an encoder of its own "
            f"({_texts(run)['encoder']}). The augmentations in training were: {changes}."
        )
    views = {
        "augmented": "Speaker and listener saw different augmentations of one image, in scoring too.",
        "examples": "Speaker and listener saw different referents with the same labels.",
    }
    return sentences + [text for name, text in views.items() if name == settings.get("views")]


def _training(run: Run) -> list[str]:
    settings, texts = run.settings, _texts(run)
    learner = texts.get("learner")
    parts = (
        settings.get("speaker") and f"a speaker ({texts['speaker']}) and a listener ({texts.get('listener')})"
    )
    given = [texts[key] for key in ("learner_args", "speaker_args", "listener_args") if settings.get(key)]
    method = "gradient descent" if settings.get("feedback") == "gumbel" else "PPO"
    later = (
        f", and each later one {settings.get('later_updates')}" if settings.get("generations") != 1 else ""
    )
    optimiser = {"adam": "Adam", "rmsprop": "RMSProp"}.get(settings.get("optimiser", "adam"))
    # --width does not reach a user's network.
    ours = [
        role
        for role in ("speaker", "listener")
        if ":" not in str(settings.get(role) or settings.get("learner"))
    ]
    width = f", {f'the {ours[0]} ' if len(ours) == 1 else ''}of width {settings.get('width')}"
    width += f" unless its arguments say otherwise: {', '.join(given)}" * bool(given)
    return [
        f"An agent was {parts or f'the learner {learner}'}{width * bool(ours)}.",
        f"It learnt by {method}, with {optimiser} at a rate of {settings.get('learning_rate')} "
        f"({settings.get('rate_schedule', 'constant')} schedule), "
        f"and {counted(settings.get('epochs', 1), 'epoch')} on each batch of "
        f"{settings.get('worlds')} episodes.",
        f"{'The first generation' if later else 'It'} had {settings.get('first_updates')} updates{later}.",
        *(f"In play, {name} was {texts[name]}." for name in _RATES if settings.get(name, 1) not in (1, [])),
        *_where_set(
            {"retry_failures": "A share of {} of the scenes were ones that greedy play had lately failed."},
            settings,
        ),
        *[f"The entropy bonus of questions was multiplied by {settings.get('question_entropy')}."]
        * (settings.get("question_entropy", 1) != 1),
        *_where_set({"warm_start": "It began from the weights of {}."}, settings),
        *[f"Before play, it learnt the given language in {settings.get('founder_imitation')} steps."]
        * bool(settings.get("language")),
        *_where_set(
            {
                "symbol_entropy": "A bonus for the entropy of symbols faded from {}.",
                "log_barrier": "It included {} times the mean log-probability of all choices.",
            },
            settings if parts and settings.get("symbol_entropy") else {},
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
    if settings.get("hand_over") == "seeded":
        return [
            *sentences,
            f"There were {generations} generations of seeded iterated learning: an agent went back to its "
            "weights before play, and imitated what it had become for "
            f"{settings.get('language_imitation')} gradient steps.",
            _partners(run),
        ]
    if settings.get("hand_over"):  # which the sentences on the user's parts name
        return [*sentences, f"There were {generations} generations.", _partners(run)]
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
        _partners(run),
    ]
    options = {
        "taught_kinds": "A lesson showed {} meanings.",
        "drop_homonyms": "Homonyms were dropped from lessons.",
        "listener_updates": "In the first {} updates of each later generation, only listeners learnt.",
    }
    return sentences + _where_set(options, settings)


def _partners(run: Run) -> str:
    alone, others = run.settings.get("self_play", 0), "neighbours" if run.population > 1 else "predecessor"
    rest = f", and the rest with its {others}" * (alone < 1)
    return f"An agent played {percent(alone)} of its episodes with itself{rest}."


def _scoring(run: Run) -> list[str]:
    settings = run.settings
    sentences = [
        f"The last weights were scored greedily, on {settings.get('evaluation_episodes')} fixed episodes."
    ]
    if settings.get("has_links"):
        sentences = [
            "A link that could listen was asked once about each of its own words, among all meanings. Those "
            f"answers were scored on {settings.get('evaluation_episodes')} fixed episodes."
        ]
    if run.kinds.empty:
        return sentences
    is_listed = len(run.kinds) == kind_count(run)
    trained = len(run.generations["train_kinds"].iloc[-1]) if is_listed else settings.get("train_kinds")
    first = len(run.generations["train_kinds"].iloc[0]) if was_taught_table(run) else trained
    counted_as = "labels" if settings.get("split_by") == "label" and not is_listed else "meanings"
    withheld, asked = len(never_seen_kinds(run)), settings.get("never_seen")
    chosen = f", chosen by {setting_text(run, 'never_seen')}" if isinstance(asked, str) else ""
    if isinstance(asked, list) and asked:
        shown = [f"({', '.join(map(str, each))})" if isinstance(each, list) else each for each in asked]
        chosen = f": {listed(shown)}" if len(shown) <= _MEANINGS_NAMED else ", which we listed"
    topsim = (
        "Topsim is the Spearman correlation of Hamming distance between meanings with edit distance between "
        "their greedy words, over the pair's mean length"
        + ("." if is_listed else f", on a sample of {len(run.kinds):,} meanings.")
    )
    if not run.points.empty:
        topsim = (
            "Topsim is the Spearman correlation of Euclidean distance between up to 500 meanings with edit "
            "distance between their greedy words, over the pair's mean length."
        )
    if width := settings.get("blur"):
        sentences.append(
            "Complexity, accuracy and inefficiency are those of the information bottleneck (Zaslavsky et "
            f"al., 2018), from the speaker's probabilities, with a Gaussian blur of deviation {width:g}."
        )
    return [
        f"Each generation trained on {trained or 'two thirds'} of the {counted_as}, "
        f"and we withheld {counted(withheld, 'meaning')} from all generations{chosen}."
        if withheld
        else f"Each generation trained on {trained or 'two thirds'} of the {counted_as}.",
        *[f"The first trained on {first}, to include those of its language."]
        * (is_listed and first != trained),
        *sentences,
        BASELINE,
        *[topsim] * bool(run.generations["topsim"].notna().any()),
    ]


def _software(runs: list[Run | AgentRun]) -> str:
    versions = pd.DataFrame([run.versions for run in runs])
    used = [f"{name} {' or '.join(versions[name].dropna().unique())}" for name in versions]
    return f"We used {listed(used)}."


def _where_set(sentences: Mapping[str, str], settings: Mapping[str, Any]) -> list[str]:
    return [sentence.format(settings[name]) for name, sentence in sentences.items() if settings.get(name)]
