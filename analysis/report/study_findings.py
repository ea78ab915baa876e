"""The plain sentences that open a study's report."""

import math
from collections import defaultdict
from typing import Any

import pandas as pd

from analysis.core.stored import WAITING
from analysis.metrics.claims import POWER
from analysis.metrics.intervals import widest_difference
from analysis.report.caveats import agent_caveats
from analysis.report.contrasts import BOOKKEEPING, contrast_settings
from analysis.report.findings import caveats_of
from analysis.report.gaps import Gaps
from analysis.report.given import link_cautions
from analysis.report.own_parts import part_sentences
from analysis.report.tables import counted
from analysis.runs.agent_run import AgentRun
from analysis.runs.run import Run
from analysis.runs.study import (
    Study,
    added_later,
    changed_code,
    first_finished,
    has_no_play,
    is_about_language,
    of_lineages,
    resolved_settings,
    unit,
    without_language,
    x_axis,
)
from analysis.runs.sweeps import swept_settings

_MEASURE_NAMES = {
    "topsim": "topsim",
    "seen_success": "success on seen kinds",
    "held_out_success": "success on held-out kinds",
    "never_seen_success": "success on never-seen kinds",
    "seen_decoded": "share of seen kinds decoded",
    "never_seen_decoded": "share of never-seen kinds decoded",
    "topsim_hamming": "topsim by Hamming distance",
    "seen_return": "return",
    "seen_symbols": "symbols in a message",
    "pair_success": "success of the mean pair",
    "stranger_success": "success of pairs that never met",
}
_LISTED = 4  # With more conditions than this, a sentence gives only an example.
_PART_SENTENCES = 8
_STATUSES = {
    "running": "This study is still running, or was killed.",
    "interrupted": "This study was interrupted.",
    WAITING: "This study waits for people's answers.",
}


def measure_name(measure: str) -> str:
    return _MEASURE_NAMES.get(measure, measure.replace("_", " "))


def measure_heading(measure: str) -> str:
    name = measure_name(measure)
    return name[0].upper() + name[1:]


def cell_noun(study: Study) -> str:
    return "lineage" if of_lineages(study) else "agent"


def claim_sentences(study: Study) -> list[str]:
    """Each claim's verdict, with the figures behind it."""
    sentences = []
    for stated, claim in zip(study.stated_claims, study.claims.itertuples(), strict=True):
        found = f"No seed has it in {'every condition' if stated.series else 'both'}."
        if claim.pairs:
            ends = f"{interval_name(study)} {claim.low:+z.3f} to {claim.high:+z.3f}"
            ends = "too few seeds for an interval" if math.isnan(claim.low) else ends
            trend = f"fitted {'rise' if stated.rises_with else 'fall'} from its least value to its greatest"
            noun = trend if stated.series else "paired difference"
            found = f"Over {counted(claim.pairs, 'seed')}, the {noun} is {claim.difference:+z.3f} ({ends})."
        verdict = claim.verdict.replace("_", " ").capitalize()
        said = f"{verdict}: the claim that {stated.statement(measure_name(claim.measure))}."
        sentences.append(" ".join([said, *claim_reasons(study, claim), found, *claim_power(claim)]))
    return sentences


def interval_name(study: Study) -> str:
    """What to call the interval of a difference, such as "97.5% interval" in a study of two claims."""
    return f"{100 * study.level:.4g}% interval"


def claim_method(study: Study) -> str:
    """How a study's claims are judged, in sentences for a note or a paper."""
    method = "Each claim is judged by the interval of its differences, paired by seed."
    if (count := len(study.stated_claims)) > 1:
        method += f" Bonferroni's correction for {count} claims makes that a {interval_name(study)}."
    if any(claim.series for claim in study.stated_claims):
        method += " A trend's difference is that between the ends of a line fitted to the setting's ranks."
    if any(claim.same for claim in study.stated_claims):
        method += " A claim of no difference holds if the whole interval lies within its margin."
    return method


def claim_power(claim: Any) -> list[str]:
    """What the study could have detected, for a row of `study.claims` that is unclear."""
    if claim.verdict != "unclear" or math.isnan(claim.low):
        return []
    if math.isnan(claim.detectable):
        return ["It is the same in every seed, so what the study could have detected is unknown."]
    if claim.detectable > widest_difference(claim.measure):
        return [f"With {claim.pairs} seeds that vary so much, the study had the power for no difference."]
    chance = f"With {claim.pairs} seeds, the study had an {POWER:.0%} chance"
    if pd.isna(claim.margin):
        return [f"{chance} to detect a true difference of {claim.detectable:.3f}."]
    return [f"{chance} to show equal scores to be within {claim.detectable:.3f}."]


def claim_reasons(study: Study, claim: Any) -> list[str]:
    """Why a row of `study.claims` was not judged, or was judged though its agents need not succeed."""
    sides = list(study.stated_claims[claim.Index].weights)
    if claim.verdict == "refused":
        return ["Networks lived on, and may have trained on held-out kinds. Compare never-seen scores."]
    if not is_about_language(study, claim.measure):
        return []
    counts = study.counts
    return [
        f"In {name}, {counts.loc[name, 'at_chance']} of {counted(counts.loc[name, 'finished'], 'lineage')} "
        "did not beat their baseline."
        for name in without_language(study, claim.measure, sides)
    ] + [
        f"By design, speakers in {name} have no play to learn from, so its words count without success."
        for name in sides
        if has_no_play(study, name)
    ]


def study_findings(study: Study, measures: list[str], gaps: Gaps) -> list[list[str]]:
    """Paragraphs: what finished, how to read the first of the `measures`, and how the study was set up."""
    status = gaps.attempt(lambda: study.status)
    sentences = [_STATUSES[status]] if status in _STATUSES else []
    sentences += _finished(study)
    if not measures:
        return [sentences]
    compared = _first_pair(study, measures[0]) if study.claims.empty and not swept_settings(study) else []
    return [
        sentences,
        compared + _cautions(study, study.summary(measures)),
        study_caveats(study, gaps) + link_cautions(study) + _unasked_differences(study),
    ]


def _finished(study: Study) -> list[str]:
    finished, not_finished, at_chance = study.counts.sum()
    design = f"{counted(len(study.conditions), 'condition')} with {counted(len(study.seeds), 'seed')}"
    sentences = [f"{finished} of {counted(len(study.cells), cell_noun(study))} finished, from {design}."]
    if not_finished:
        sentences.append(f"The results leave out {not_finished} that failed or did not finish.")
    if at_chance:
        baseline = "chance on seen kinds" if of_lineages(study) else "a random policy"
        sentences.append(f"The results include {at_chance} that did not clearly beat {baseline}.")
    return sentences


def study_caveats(study: Study, gaps: Gaps) -> list[str]:
    """Each caveat once, with its conditions if it does not hold for all."""
    finished = first_finished(study)
    holders: dict[str, list[str]] = defaultdict(list)
    of_parts, own = set[str](), dict[str, None]()
    for cell in finished.itertuples():
        run: Any = gaps.attempt(Run if of_lineages(study) else AgentRun, cell.path)
        if run:
            for sentence in caveats_of(run) if of_lineages(study) else agent_caveats(run.settings):
                holders[sentence].append(cell.condition)
        if isinstance(run, Run):
            of_parts.update(part_sentences(run))
            own |= dict.fromkeys(part["name"] for part in run.parts)
    if len(of_parts) > _PART_SENTENCES:  # as when a grid sweeps an argument
        holders = {sentence: names for sentence, names in holders.items() if sentence not in of_parts}
        holders[
            f"The user's own parts, whose arguments differ between conditions, were {', '.join(own)}."
        ] = [*finished["condition"]]
    changed = [f"The code of {name} was changed after the study began." for name in changed_code(study)]
    return (
        changed
        + added_sentences(study)
        + [
            sentence
            if len(names) == len(finished)
            else f"In {_some(names)}, {sentence[0].lower()}{sentence[1:]}"
            for sentence, names in holders.items()
        ]
    )


def added_sentences(study: Study) -> list[str]:
    return [f"The measure {name} was added after the study had run." for name in added_later(study)]


def differing_settings(study: Study) -> pd.DataFrame:
    """Every setting, given or not, that differs between the finished conditions (columns)."""
    used = {
        name: {key: value for key, value in settings.items() if key not in BOOKKEEPING}
        for name, settings in resolved_settings(study).items()
    }
    return contrast_settings(used, absent="(default)")[0] if used else pd.DataFrame()


def _unasked_differences(study: Study) -> list[str]:
    """A sentence on the settings that differ between conditions, though the file does not vary them."""
    asked = contrast_settings(study.settings, absent="(default)")[0].index
    names = ", ".join(differing_settings(study).index.difference(asked))
    return [f"The conditions also differ in defaults that follow from them: {names}."] if names else []


def _some(names: list[str]) -> str:
    return " and ".join(names) if len(names) <= _LISTED else f"{len(names)} conditions, such as {names[0]}"


def _first_pair(study: Study, measure: str) -> list[str]:
    """The first two conditions, whatever they show: to pick the largest gap would flatter it."""
    differences = study.differences([measure])
    if differences.empty or math.isnan(differences["low"].iloc[0]):
        return []
    pair = differences.iloc[0]
    if lacking := without_language(study, measure, [pair["condition"], pair["other"]]):
        return [f"In {' and '.join(lacking)}, most lineages have no language to compare."]
    return [
        f"Seed for seed, {measure_name(measure)} in {pair['condition']} minus that in {pair['other']} "
        f"averages {pair['mean']:+z.2f} over {pair['pairs']} pairs, with a 95% interval of "
        f"{pair['low']:+z.2f} to {pair['high']:+z.2f}"
        + (", which includes no difference." if pair["low"] <= 0 <= pair["high"] else ".")
    ]


def _cautions(study: Study, summary: pd.DataFrame) -> list[str]:
    sentences = []
    defined = summary[summary["seeds"] > 0]
    if defined["undefined"].any():
        sentences.append("Some scores are undefined: means leave them out, and the tables count them.")
    if study.final[x_axis(study)].nunique() > 1:
        sentences.append(
            f"The {cell_noun(study)}s differ in length, and each is compared at its own last {unit(study)}."
        )
    if defined["seeds"].max() == 1:
        sentences.append("One seed gives no interval, and cannot show that a condition made a difference.")
    return sentences
