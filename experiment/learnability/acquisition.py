"""Teaching a table's languages to fresh speakers, for `experiment.learnability`."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from scipy import stats

import analysis
from analysis.core.errors import InputError
from analysis.figures.chains import curves_figure
from analysis.metrics.distances import message_distances
from analysis.metrics.intervals import estimate
from analysis.tables.language_table import LanguageTable, read_languages
from experiment.core.seeds import derive_seed
from experiment.iterated.language import part_maker
from experiment.iterated.settings import LearnerSettings
from learners.core.randomness import isolated
from learners.language.parts import Sizes
from learners.language.supervised import Pupil, Word

_CURVE_POINTS = 50


class Correlation(NamedTuple):
    """Pearson's r of topsim with speed, and its 95% interval by Fisher's z. It needs four languages."""

    languages: int
    r: float = math.nan
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Learnability:
    """How fast speakers learnt each language. docs/given-languages.md defines the columns."""

    languages: pd.DataFrame  # a row for each: its topsim, and means over its learners
    learners: pd.DataFrame  # a row for each language and learner
    curves: pd.DataFrame  # the mean likeness to the taught words, by step (rows) and language (columns)
    correlation: Correlation
    notes: list[str]  # on how the tables were read

    def figure(self) -> Figure:
        """The learning curves, coloured by each language's topsim."""
        return curves_figure(self.curves, self.languages["topsim"])


def measure_learnability(options: Any) -> Learnability:
    """All languages get networks of one size, and speaker n of each has the same first weights."""
    torch.set_num_threads(1)
    by_file = ("file",) * (len(options.files) > 1 and "file" not in options.by)
    tables = read_languages(options.files, replace(options, by=(*by_file, *options.by)))
    named = {", ".join(table.by.values()) or options.files[0].name: table for table in tables}
    encoding, rows, curves = _Encoding(tables), [], {}
    for name, table in named.items():
        taught = [_teach(table, encoding, options, learner) for learner in range(options.learners)]
        rows += [{"language": name, "learner": learner, **own} for learner, (own, _) in enumerate(taught)]
        curves[name] = pd.DataFrame([curve for _, curve in taught]).mean()
    learners = pd.DataFrame(rows)
    groups = learners.drop(columns="learner").groupby("language", sort=False)
    languages = groups.mean()
    intervals = [estimate(speeds, "speed") for _, speeds in groups["speed"]]
    languages.insert(1, "low", [each.low for each in intervals])
    languages.insert(2, "high", [each.high for each in intervals])
    languages.insert(0, "topsim", [_topsim(table, options) for table in named.values()])
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    return Learnability(languages, learners, pd.DataFrame(curves), _correlation(languages), notes)


class _Encoding:
    """Meanings as features, and words as numbers from 1, in one way for all the `tables`."""

    def __init__(self, tables: Sequence[LanguageTable]) -> None:
        first = tables[0]
        if any(table.attributes != first.attributes for table in tables):
            raise InputError("These languages have different attributes. Give them the same columns.")
        distance = first.meaning_distance
        each = "quantity" if distance in ("euclidean", "cosine") else "category"
        self._kinds = distance if isinstance(distance, list) else [each] * len(first.attributes)
        meanings = (meaning for table in tables for meaning in table.meanings)
        self._values = [sorted(set(column)) for column in zip(*meanings, strict=True)]
        symbols = sorted({symbol for table in tables for word in table.messages for symbol in word})
        self._numbers = {symbol: number for number, symbol in enumerate(symbols, 1)}
        length = max(1, *(len(word) for table in tables for word in table.messages))
        self.sizes = Sizes(self.features(first.meanings[:1]).shape[1], 1 + len(symbols), length)

    def words(self, messages: Sequence[Sequence[str]]) -> list[Word]:
        return [tuple(map(self._numbers.__getitem__, message)) for message in messages]

    def features(self, meanings: Sequence[Sequence[str]]) -> np.ndarray:
        """[rows, features]: a category is one-hot, a quantity from -1 to 1, and an angle on a circle."""
        parts = []
        for kind, values, column in zip(self._kinds, self._values, zip(*meanings, strict=True), strict=True):
            if kind == "category":
                parts.append(np.array(column)[:, None] == values)
            elif kind == "quantity":
                numbers = np.array(values, float)
                parts.append(
                    np.interp(np.array(column, float), [numbers.min(), numbers.max()], [-1, 1])[:, None]
                )
            else:
                angles = 2 * np.pi * np.array(column, float) / float(kind)
                parts.append(np.c_[np.sin(angles), np.cos(angles)])
        return np.hstack(parts).astype(np.float32)


def _teach(
    table: LanguageTable, encoding: _Encoding, options: Any, learner: int
) -> tuple[dict[str, float], dict[int, float]]:
    """One speaker's figures, and its likeness to the taught words after each of some steps."""
    words = defaultdict(list)
    for meaning, word in sorted(zip(table.meanings, encoding.words(table.messages), strict=True)):
        words[meaning].append(word)
    order = np.random.default_rng(derive_seed(options.seed, "withheld", learner)).permutation(len(words))
    count = min(round(options.withheld * len(words)), len(words) - 1)
    new, taught = ([list(words)[place] for place in part] for part in np.split(order, [count]))
    meanings, messages = zip(*((meaning, word) for meaning in taught for word in words[meaning]), strict=True)
    curve, steps = dict[int, float](), iter(range(options.steps + 1))

    def likeness(among: list[Any]) -> float:
        said = zip(pupil.speak(encoding.features(among)), among, strict=True)
        return float(
            np.mean([1 - message_distances([word], words[m], "edit-longer").min() for word, m in said])
        )

    def record() -> None:
        if (step := next(steps)) % math.ceil(options.steps / _CURVE_POINTS) == 0 or step == options.steps:
            curve[step] = likeness(taught)

    with isolated(derive_seed(options.seed, "learner", learner)):
        settings = LearnerSettings(speaker=options.speaker, width=options.width)
        pupil = Pupil(encoding.sizes, True, part_maker("speaker", settings)(encoding.sizes))
        pupil.learn(encoding.features(meanings), messages, options.steps, options.rate, record)
        record()
    figures = {
        "speed": float(np.trapezoid(list(curve.values()), list(curve))) / options.steps,
        "taught": curve[options.steps],
    }
    if new:
        extended = meanings, messages, new, pupil.speak(encoding.features(new))
        figures["withheld"] = likeness(new)
        figures["generalisation"] = analysis.generalisation_score(
            *extended, meaning_distance=table.meaning_distance
        )
    return figures, curve


def _topsim(table: LanguageTable, options: Any) -> float:
    distances = {"meaning_distance": table.meaning_distance, "message_distance": options.message_distance}
    return analysis.topsim(table.meanings, table.messages, correlation=options.correlation, **distances)


def _correlation(languages: pd.DataFrame) -> Correlation:
    both = languages[["topsim", "speed"]].dropna()
    if len(both) < 4 or both.nunique().min() == 1:
        return Correlation(len(both))
    found = stats.pearsonr(both["topsim"], both["speed"])
    return Correlation(len(both), float(found.statistic), *map(float, found.confidence_interval()))
