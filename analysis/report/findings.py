"""The plain sentences that open a report."""

import math

import pandas as pd

from analysis.core.stored import WAITING
from analysis.metrics.chance import clearly_above
from analysis.metrics.topography import hamming_topsim
from analysis.report.caveats import ONE_LINEAGE, caveats, faults
from analysis.report.gaps import Gaps
from analysis.report.given import given_caveats, given_rows, link_cautions
from analysis.report.own_parts import part_sentences
from analysis.report.tables import p_text
from analysis.runs.leaks import stored_leaks
from analysis.runs.run import Run, chance_levels, kind_count, link_names, speaks_at_once, stated_keeping

_SIGNIFICANCE = 0.05
_ONE_EPISODE = (
    "A meaning's word is what is said of it in one fixed episode, so the words and their measures "
    "leave out what is said in reply to other messages, or in other scenes."
)
_NO_TALK = 'The game has no metadata["talk"], so there are no words to show.'
_NO_LISTENER = "The last link did not listen, so it has no success."
_KINDS = {"seen": "seen", "held_out": "held-out", "never_seen": "never-seen"}
Rows = dict[str, tuple[str, str]]  # a figure, and what to compare it with, under each heading
STATUSES = {
    "running": "This run is still training, or was killed.",
    "interrupted": "This run was interrupted.",
    "failed": "This run stopped with an error.",
    WAITING: "This run waits for a person's answers.",
}


def findings(run: Run, gaps: Gaps) -> list[str]:
    """What the last finished generation achieved, with its figures, for a run among others."""
    sentences, scores = _state(run, gaps)
    if scores is None:
        return sentences
    if link_names(run) and scores["success"].isna().any():
        return [*sentences, _NO_LISTENER, *(gaps.attempt(_language, run, True) or [])]
    if run.kinds.empty or scores["success"].isna().any():
        return sentences + _returns(run, scores)
    seen, level = scores.loc["seen"], chance_levels(run)["seen"].iloc[-1]
    understood = clearly_above(seen["success"], level, seen["episodes"])
    is_leaky = gaps.attempt(stored_leaks, run) != []
    sentences += _success(run, seen, level, understood) + _withheld(scores, is_leaky) + _decoded(scores)
    return sentences + (gaps.attempt(_language, run, understood) or [])


def opening(run: Run, gaps: Gaps) -> tuple[list[str], pd.DataFrame]:
    """The verdicts on the last finished generation, and a table of the figures behind them."""
    sentences, scores = _state(run, gaps)
    if scores is None:
        return sentences, pd.DataFrame()
    understood, words = True, None
    if link_names(run) and scores["success"].isna().any():
        rows, words = Rows(), gaps.attempt(run.words)
        sentences.append(_NO_LISTENER)
    elif run.kinds.empty or scores["success"].isna().any():
        rows = _return_rows(run, scores)
        sentences += [_NO_TALK] * run.kinds.empty
    else:
        seen, level = scores.loc["seen"], chance_levels(run)["seen"].iloc[-1]
        understood = clearly_above(seen["success"], level, seen["episodes"])
        verdict = "beat its baseline, so the messages matter" if understood else _failure(seen, level)
        sentences.append(f"Generation {len(run.generations)} {verdict}.")
        rows = _success_rows(run, scores, is_leaky=gaps.attempt(stored_leaks, run) != [])
        words = gaps.attempt(run.words)
    if words is not None:
        sentences += _word_verdicts(run, words, understood)
        rows |= _word_rows(run, words) | given_rows(run)
    columns = [f"Generation {len(run.generations)}", "Compared with"]
    return sentences, pd.DataFrame(rows.values(), list(rows), columns)


def _state(run: Run, gaps: Gaps) -> tuple[list[str], pd.DataFrame | None]:
    """Sentences on how far the run has come, and its last scores by condition, if it has any."""
    if gaps.attempt(lambda: run.status) is None:
        return ["The scores of this run cannot be read."], None
    last = len(run.generations)
    sentences = [STATUSES[run.status]] if run.status in STATUSES else []
    if not last:
        return [*sentences, "No generation has finished."], None
    if sentences:
        sentences.append(f"It has finished {last} of {run.settings.get('generations')} generations.")
    if run.population > 1:
        sentences.append(
            f"Each generation has {run.population} members, scored over the edges of their graph."
        )
    return sentences, run.scores[run.scores["generation"] == last].set_index("condition")


def caveats_of(run: Run) -> list[str]:
    """The user's own parts, and how to read a game that talks."""
    if run.kinds.empty:
        return part_sentences(run)
    stated = Gaps().attempt(stated_keeping, run)
    words = [] if speaks_at_once(run) else [_ONE_EPISODE]
    return part_sentences(run) + given_caveats(run) + words + caveats(run.settings, stated) + faults(run)


def cautions(run: Run) -> list[str]:
    """The caveats of a lineage that is reported alone, without a control."""
    if run.settings.get("has_links"):
        return caveats_of(run) + (Gaps().attempt(link_cautions, run) or [])
    return (sentences := caveats_of(run)) and [*sentences, ONE_LINEAGE]


def _returns(run: Run, scores: pd.DataFrame) -> list[str]:
    last = len(run.generations)
    sentence = f"Generation {last} earned a mean return of {scores.loc['seen', 'return']:.2f}"
    if "with_teacher" in scores.index:
        sentence += f" with a copy of itself, and {scores.loc['with_teacher', 'return']:.2f} with its teacher"
    sentences = [f"{sentence}."]
    if last > 1:
        sentences.append(f"Generation 1 earned {run.scores['return'].iloc[0]:.2f}.")
    if not math.isnan(success := scores.loc["seen", "success"]):
        sentences.append(f"Generation {last} succeeded in {percent(success)} of episodes.")
    return [*sentences, _NO_TALK]


def _success(run: Run, seen: pd.Series, level: float, understood: bool) -> list[str]:
    """Sentences on whether the `seen` score beat its chance `level`."""
    who, rate = f"Generation {len(run.generations)}", percent(seen["success"])
    achieved = f"succeeded in {rate} of episodes with the kinds it trained on"
    scrambled = f"With messages from other episodes it scored {percent(seen['baseline'])}"
    if understood:
        chance = "" if run.chance is None else f", where chance is {percent(run.chance)}"
        return [f"{who} {achieved}{chance}.", f"{scrambled}, so the messages matter."]
    chance = "" if run.chance is None else f", and chance is {percent(run.chance)}"
    if run.chance is None and level > seen["baseline"]:
        chance = f", and a blind guess gets {percent(level)}"
    helps = clearly_above(seen["success"], seen["baseline"], seen["episodes"])
    sign = "" if helps else ", so there is no clear sign that the messages help"
    return [f"{who} {_failure(seen, level)}: it {achieved}{chance}.", f"{scrambled}{sign}."]


def _withheld(scores: pd.DataFrame, is_leaky: bool) -> list[str]:
    descriptions = {
        "held_out": "held out of this generation",
        "never_seen": "meant to be withheld from all" if is_leaky else "that no generation trained on",
    }
    sentences = []
    for condition, score in scores[scores.index.isin(descriptions)].iterrows():
        baseline = score["baseline"]
        beside = "" if math.isnan(baseline) else f", against {percent(baseline)} with scrambled messages"
        sentences.append(f"It scored {percent(score['success'])} on kinds {descriptions[condition]}{beside}.")
    if sentences and math.isnan(baseline):
        sentences.append("No baseline is stored for withheld kinds: glossogeny evaluate measures one.")
    return sentences


def _decoded(scores: pd.DataFrame) -> list[str]:
    parts = [
        f"{percent(share)} of {name} kinds"
        for condition, name in _KINDS.items()
        if not math.isnan(share := scores["decoded"].get(condition, math.nan))
    ]
    return [f"From the word alone, it picked out {', '.join(parts)}."] if parts else []


def _language(run: Run, understood: bool) -> list[str]:
    distinct, kinds = len(set(run.words()["symbols"])), len(run.kinds)
    listed = f"{kinds:,} {'sampled ' * (kinds < kind_count(run))}kinds"
    if distinct == 1:
        return [f"{'Member 0' if run.population > 1 else 'It'} says the same for all {listed}."]
    if distinct == kinds:
        sentences = [f"Each of the {listed} has a word of its own."]
    else:
        sentences = [f"The {listed} share {distinct:,} words."]
    topsim, first = run.structure().loc["topsim"], run.generations["topsim"].iloc[0]
    if run.population > 1:
        sentences, first = ["What follows is of member 0.", *sentences], math.nan  # the stored one is a mean
    if math.isnan(topsim["value"]):
        return [*sentences, f"{_structure(run, understood)}."]
    untrained, high, hamming = run.generations[
        ["untrained_topsim", "untrained_topsim_p95", "untrained_topsim_hamming"]
    ].iloc[-1]
    sentences.append(
        f"{_structure(run, understood)}: topsim is {topsim['value']:z.2f}, "
        f"against {topsim['shuffled_mean']:z.2f} for shuffled words (p = {p_text(topsim['p_value'])})."
    )
    if not math.isnan(untrained):
        sentences.append(
            f"Untrained networks of this kind average {untrained:z.2f}, and 1 in 20 passes {high:z.2f}."
        )
    elif not link_names(run):
        sentences.append("This run has no figure for untrained networks, which often beat shuffles too.")
    if not math.isnan(by_place := hamming_topsim(run.kinds, run.words()["symbols"])):
        beside = "" if math.isnan(hamming) else f", and theirs {hamming:z.2f}"
        sentences.append(f"By Hamming distance, topsim is {by_place:z.2f}{beside}.")
    if len(run.generations) > 1 and not math.isnan(first):
        sentences.append(f"In generation 1 topsim was {first:z.2f}.")
    return sentences


def _failure(seen: pd.Series, level: float) -> str:
    return "did not beat chance" if seen["success"] <= level else "did not clearly beat chance"


def _structure(run: Run, understood: bool) -> str:
    """The verdict on the last words' topsim, without a full stop."""
    topsim = run.structure().loc["topsim"]
    if math.isnan(topsim["value"]):
        alike = (
            "kinds have only one attribute"
            if run.kinds.shape[1] == 1 and run.points.empty
            else "the distances do not vary"
        )
        return f"Topsim is undefined, because {alike}"
    if topsim["p_value"] > _SIGNIFICANCE:
        return "The words show no clear structure"
    if topsim["value"] <= run.generations["untrained_topsim_p95"].iloc[-1]:
        return "The words are no more regular than an untrained network's can be"
    return "Similar kinds have similar words" + ("" if understood else ", understood or not")


def _word_verdicts(run: Run, words: pd.DataFrame, understood: bool) -> list[str]:
    verdict = (
        "Every kind has the same word" if len(set(words["symbols"])) == 1 else _structure(run, understood)
    )
    return [f"{verdict}.", *["The words are those of member 0."] * (run.population > 1)]


def _return_rows(run: Run, scores: pd.DataFrame) -> Rows:
    first = f"{run.scores['return'].iloc[0]:z.2f} in generation 1" * (len(run.generations) > 1)
    rows = {"Mean return": (f"{scores.loc['seen', 'return']:z.2f}", first)}
    if "with_teacher" in scores.index:
        rows["Mean return with its teacher"] = f"{scores.loc['with_teacher', 'return']:z.2f}", ""
    success = scores.loc["seen", "success"]
    return rows if math.isnan(success) else rows | {"Success": (percent(success), "")}


def _success_rows(run: Run, scores: pd.DataFrame, is_leaky: bool) -> Rows:
    names = _KINDS | ({"never_seen": "supposedly never-seen"} if is_leaky else {})
    scored, levels = [each for each in names if each in scores.index], chance_levels(run).iloc[-1]
    rows = {}
    for condition in scored:
        success, baseline = scores.loc[condition, ["success", "baseline"]]
        beside = (
            "no stored baseline" if math.isnan(baseline) else f"{percent(baseline)} with scrambled messages"
        )
        if condition == "seen" and run.chance is not None:
            beside += f"; chance is {percent(run.chance)}"
        elif levels[condition] > baseline:
            beside += f"; a blind guess gets {percent(levels[condition])}"
        rows[f"Success on {names[condition]} kinds"] = percent(success), beside
    decoded = scores.loc[scored, "decoded"].dropna()
    if "seen" in decoded:
        others = [f"{percent(share)} of {names[each]} kinds" for each, share in decoded.iloc[1:].items()]
        rows["Seen kinds decoded"] = percent(decoded["seen"]), "; ".join(others)
    return rows


def _word_rows(run: Run, words: pd.DataFrame) -> Rows:
    kinds, topsim = len(run.kinds), run.structure().loc["topsim"]
    listed = f"{kinds:,} {'sampled ' * (kinds < kind_count(run))}kinds"
    rows = {"Distinct words": (f"{len(set(words['symbols'])):,}", listed)}
    if not math.isnan(topsim["value"]):
        beside = f"{topsim['shuffled_mean']:z.2f} for shuffled words (p = {p_text(topsim['p_value'])})"
        if not math.isnan(untrained := run.generations["untrained_topsim"].iloc[-1]):
            beside += f"; {untrained:z.2f} for untrained networks"
        rows["Topsim"] = f"{topsim['value']:z.2f}", beside
    return rows


def percent(share: float) -> str:
    if 0 < share < 0.001:  # as chance is among very many kinds
        return f"1 in {1 / share:,.0f}"
    return f"{share:z.1%}".replace(".0%", "%")
