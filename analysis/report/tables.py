"""The report's tables. Each is a data frame whose index holds the row headings."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from analysis.core.stored import CONDITIONS
from analysis.metrics.topography import hamming_topsim
from analysis.runs import word_measures
from analysis.runs.run import Run, main_score

_WORD_MEASURES = {
    "distinct_words": "Distinct words",
    "word_length": "Word length",
    "word_entropy": "Word entropy (bits)",
    "ambiguity": "Ambiguity",
    "context_independence": "Context independence",
    "speaker_consistency": "Speaker consistency (bits)",
    "instantaneous_coordination": "Instantaneous coordination (bits)",
}
_STORED_MEASURES = {
    "word_change": "Word change",
    "causal_influence": "Causal influence (bits)",
    "causal_influence_uniform": "Causal influence, uniform (bits)",
    "ease_of_teaching": "Ease of teaching",
    "abbreviation": "Abbreviation (symbols)",
    "entropy_given_meaning": "Entropy given the meaning (bits)",
    "adjusted_mutual_information": "Adjusted mutual information",
}


def number_text(value: Any, digits: int = 2) -> str:
    """Text stays as it is, and what is undefined is a dash."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "\N{EN DASH}"
    return f"{value:z.{digits}f}" if isinstance(value, float) else str(value)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[Any]) -> str:
    *others, last = map(str, items or ["no"])
    return f"{', '.join(others)} and {last}" if others else last


def p_text(p_value: float) -> str:
    return number_text(p_value, 3)


def setting_texts(settings: Mapping[str, Any]) -> dict[str, str]:
    """Each setting as text, in order of name."""
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in sorted(settings.items())
    }


def scores_table(run: Run, generations: list[int]) -> pd.DataFrame:
    """The main score and its baseline in each condition, and then the other scores of seen episodes."""
    scores = run.scores.set_index(["condition", "generation"])
    measure = main_score(run)
    rows = {}
    for condition in (each for each in CONDITIONS if each in scores.index):
        name = condition.replace("_", " ")
        if condition != "scrambled":  # which is the baseline of seen
            rows[f"{measure.capitalize()}, {name}"] = scores.loc[condition][measure]
            rows[f"Baseline, {name}"] = scores.loc[condition]["baseline"]
    seen = scores.loc["seen"]
    for condition in ("seen", "held_out", "never_seen"):
        if condition in scores.index:
            rows[f"Decoded, {condition.replace('_', ' ')}"] = scores.loc[condition]["decoded"]
    rows |= {"Return, seen": seen["return"], "Normalised return, seen": seen["normalised_return"]}
    return pd.DataFrame(rows).loc[generations].T.dropna(how="all")


def structure_table(run: Run, generations: list[int]) -> pd.DataFrame:
    """Each structure score that is ever defined, then its baselines and p-value."""
    columns = {
        number: {
            heading: cell
            for score, test in run.structure(number).iterrows()
            for heading, cell in (
                (score.capitalize(), test["value"]),
                (f"{score.capitalize()}, shuffled", test["shuffled_mean"]),
                (
                    f"{score.capitalize()}, p",
                    None if math.isnan(test["p_value"]) else p_text(test["p_value"]),
                ),
            )
        }
        for number in generations
    }
    for number, cells in columns.items():
        stored, words = run.generations.loc[number], run.words(number)["symbols"]
        beside = {
            "Topsim, untrained": stored["untrained_topsim"],
            "Topsim by Hamming": hamming_topsim(run.kinds, words),
            "Topsim by Hamming, untrained": stored["untrained_topsim_hamming"],
        }
        columns[number] = {name: cell for name, cell in cells.items() if "Topsim" in name} | beside | cells
    return pd.DataFrame(columns).dropna(how="all")


def measures_table(
    run: Run, generations: list[int], words: Mapping[int, pd.DataFrame], episodes: Mapping[int, pd.DataFrame]
) -> pd.DataFrame:
    """The other measures, as far as `words` and `episodes` hold the generation."""
    columns = {
        number: (_of_words(run, words[number]) if number in words else {})
        | {heading: run.generations.loc[number, name] for name, heading in _STORED_MEASURES.items()}
        | (_of_episodes(episodes[number]) if number in episodes else {})
        for number in generations
    }
    return pd.DataFrame(columns, dtype=object).dropna(how="all")


def _of_words(run: Run, words: pd.DataFrame) -> dict[str, float | str]:
    found = word_measures.of_words(run, words["symbols"].tolist())
    headings = _WORD_MEASURES | {
        f"{word_measures.BITS}{number}": f"Bits on {name}, of {math.log2(run.kinds[name].nunique()):.3f}"
        for number, name in enumerate(run.kinds.columns, 1)
    }
    return {
        headings[name]: str(value) if name == "distinct_words" else value for name, value in found.items()
    }


def _of_episodes(episodes: pd.DataFrame) -> dict[str, float]:
    return {_WORD_MEASURES[name]: value for name, value in word_measures.of_moves(episodes).items()}
