"""In words: the settings that a study manipulated, and the channel through which success was scored."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from analysis.report.gaps import Gaps
from analysis.report.own_parts import setting_text
from analysis.report.tables import listed
from analysis.runs.run import Run, game_rules
from analysis.runs.study import Study, definitions, first_finished, of_lineages, resolved_settings
from analysis.runs.study_settings import is_ordered

_VALUES_NAMED = 12
_NOISE = "the probability that each symbol is replaced by one drawn at random, which may be the same"
_REAL_NOISE = "the standard deviation of the Gaussian noise that is added to a real-valued message"
_UNCHANGED = "No noise was added to messages, in training or in scoring."
_OWNERS = {"env": "environment", "scenario": "game", "losses": "loss", "measures": "measure"}  # of arguments


def manipulation_sentences(study: Study, most: int | None = None) -> list[str]:
    """A sentence for each varied setting: what it is, and its values. Beyond the `most`, only names."""
    sentences = {}
    for name, values in study.varied.items():
        distinct = values.sort_values().unique() if is_ordered(values) else values.drop_duplicates()
        texts = list(map(_value_text, distinct))
        shown = (
            listed(texts)
            if len(texts) <= _VALUES_NAMED
            else f"{len(texts)} values, from {texts[0]} to {texts[-1]}"
        )
        meaning = _definition(study, name)
        if len(texts) > 1:
            sentences[name] = f"We varied {name}{f' ({meaning})' * bool(meaning)} over {shown}."
    others = list(sentences)[most:] if most else []
    return list(sentences.values())[:most] + ([f"We also varied {listed(others)}."] if others else [])


def channel_sentences(study: Study) -> list[str]:
    """Through which channel the conditions' success was scored. Empty for games that do not talk."""
    cells = first_finished(study).itertuples() if of_lineages(study) else ()
    runs = [run for cell in cells if (run := Gaps().attempt(Run, cell.path)) and not run.kinds.empty]
    if len(set(map(_channel, runs))) <= 1:
        return run_channel_sentences(runs[0]) if runs else []
    return [
        "Each condition's success was scored through its own channel, as in its training, so a difference in "
        "success includes what the channel itself loses.",
        *_what_bypasses(runs),
    ]


def run_channel_sentences(run: Run) -> list[str]:
    """Through which channel a lineage's success was scored."""
    noise, own = _channel(run)
    parts = [*[f"a noise of {noise}"] * bool(noise), *[own] * bool(own)]
    if not parts:
        return [_UNCHANGED]
    return [
        f"Success was scored through the same channel as in training, with {listed(parts)}.",
        *_what_bypasses([run]),
    ]


def alters_messages(sentences: list[str]) -> bool:
    """Whether these `channel_sentences` tell of any noise or channel."""
    return sentences not in ([], [_UNCHANGED])


def _what_bypasses(runs: list[Run]) -> list[str]:
    noises, owns = zip(*map(_channel, runs), strict=True)
    decoded = "The share decoded was scored without the noise" + ", but through the added channel" * any(owns)
    has_decoded = any(noises) and any(run.scores["decoded"].notna().any() for run in runs)
    return [
        "Topsim and the other measures of words are of the words as they were sent.",
        *[f"{decoded}."] * has_decoded,
    ]


def _channel(run: Run) -> tuple[Any, str]:
    """The run's noise, and its user's channel with its arguments."""
    settings = run.settings | (run.settings.get("scenario_args") or {}) | game_rules(run)
    return settings.get("channel_noise") or 0, setting_text(run, "channel")


def _definition(study: Study, name: str) -> str:
    table, dot, argument = name.partition(".")
    if dot:
        owner = table.removesuffix("_args").replace("_", " ")
        part, _, key = argument.rpartition(".")
        return f"the argument {key} of {part or f'the {_OWNERS.get(owner, owner)}'}"
    used: list[Mapping[str, Any]] = list(resolved_settings(study).values())
    is_ours = all(each.get("task") or each.get("landmarks") for each in used)
    if (
        name == "channel_noise"
        and is_ours
        and len(real := {bool(each.get("continuous_actions")) for each in used}) == 1
    ):
        return _REAL_NOISE if real == {True} else _NOISE
    text = definitions(study).get(name, "")
    return text if text[1:2].isupper() else text[:1].lower() + text[1:]


def _value_text(value: Any) -> str:
    if pd.isna(value):
        return "its default"
    return (
        f"{value:.10g}"
        if isinstance(value, float)
        else str(value).lower()
        if value in (True, False)
        else str(value)
    )
