"""A stored study as pandas tables. docs/analysis.md lists their columns."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.core.errors import InputError, check_choice
from analysis.core.stored import CONDITIONS, EFFORT, LINEAGES, MEASURES, SCORES
from analysis.metrics.chance import clearly_above
from analysis.metrics.claims import corrected_level, has_enough_pairs, seeds_needed
from analysis.metrics.intervals import ESTIMATE, contrast, estimate, widest_difference
from analysis.runs import added_measures, agent_files, agent_study, study_files, word_measures
from analysis.runs.leaks import keeps_networks
from analysis.runs.run import Run, meanings_of
from analysis.runs.run_files import Generation, read_document, unchecked_config
from analysis.runs.study_settings import varied_settings
from analysis.runs.verdicts import judge_claims, paired_scores

HEADLINES = ("topsim", "seen_success", "held_out_success", "never_seen_success")
_SCORES = [f"{episodes}_{score}" for score in (*SCORES, "episodes") for episodes in CONDITIONS]
# The ends of the names of columns that say how well agents did, or how long they took, and not how they talk.
_OF_PERFORMANCE = ("success", "baseline", "return", "last_reward", *EFFORT)
_MEASURES = list(dict.fromkeys([*HEADLINES, *_SCORES, *MEASURES, *EFFORT]))
# A user's measure shares a generation's record, and a row of the results, with these.
RESERVED_NAMES = {*_MEASURES, *Generation.model_fields, "agents", "condition", "seed"}


def load_study(path: str | PathLike[str]) -> "Study":
    """Open a study folder. Nothing in it is changed, and nothing in it is executed."""
    return Study(path)


class Study:
    """Conditions x seeds. A cell is one lineage or one single agent, and only finished cells have results.

    Cells are read once, when first needed. To follow a study that is still running, load it again.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        path = Path(path)
        if not (path / "config.json").exists():
            raise InputError(f"{path} is not a study folder: it has no config.json. Check the path.")
        if not study_files.is_study(path) and (path / "metrics.jsonl").exists():
            raise InputError(f"{path} is a single run, not a study. Open it with analysis.load_run.")
        config = study_files.read_config(path / "config.json")
        self.path: Path = path
        self.name: str = config.name
        self.command: str = config.command
        self.pipeline: str = config.pipeline
        self.seeds: list[int] = config.seeds
        self.conditions: list[str] = [condition.name for condition in config.conditions]
        self.settings: dict[str, dict[str, Any]] = {each.name: each.settings for each in config.conditions}
        self.measures: list[str] = [name for name in config.measures if name not in RESERVED_NAMES]
        self._added = [
            name
            for name in added_measures.added_names(path)
            if name not in self.measures and not _is_ours(name)
        ]
        self.measures += self._added
        self._measured: dict[Callable[[Run], word_measures.Values], pd.DataFrame] = {}
        self._definitions = config.definitions
        self._unread: list[str] = []
        self.level: float = corrected_level(len(config.claims))  # of every interval of a difference
        self.stated_claims, self._code = config.claims, config.code
        self._folders = {each.name: path / "cells" / each.folder for each in config.conditions}

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @property
    def status(self) -> str:
        """The status: running, interrupted, failed or finished. A study that was killed stays running."""
        return self._summary.status

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row per condition and seed: its status and error, and whether it ended above `chance`.

        That is the measured baseline on seen kinds, or the game's known chance if that is higher.
        """
        rows = [
            (*key, cell.status, cell.error, *_against_chance(cell), self._folder(*key))
            for key, cell in self._cells.items()
        ]
        columns = ["condition", "seed", "status", "error", "chance", "beat_chance", "path"]
        return pd.DataFrame(rows, columns=columns).astype({"chance": float, "beat_chance": "boolean"})

    @cached_property
    def counts(self) -> pd.DataFrame:
        """A row per condition: its `finished` and `not_finished` cells, and the finished ones `at_chance`."""
        finished = self.cells["status"] == "finished"
        at_chance = ~self.cells["beat_chance"].fillna(True)
        flags = pd.DataFrame({"finished": finished, "not_finished": ~finished, "at_chance": at_chance})
        return flags.astype(int).groupby(self.cells["condition"], sort=False).sum()

    @cached_property
    def varied(self) -> pd.DataFrame:
        """A row per condition, and a column for each setting of the grid or that the conditions vary."""
        return varied_settings(self.settings, self._resolved)

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row per finished cell and generation or round: the `varied` settings, the scores and measures.

        A measure that no cell has is left out. A setting with the name of a measure ends in _setting.
        """
        keys, stored = self._stored.iloc[:, :3], self._stored.iloc[:, 3:]
        derived = map(self._of_words, word_measures.MEASURERS if of_lineages(self) else ())
        measured = pd.concat([stored.drop(columns=list(EFFORT)), *derived, stored[list(EFFORT)]], axis=1)
        settings = self.varied.rename(columns=lambda name: name + "_setting" * (name in self._stored))
        return keys.join(settings, on="condition").join(measured.dropna(axis=1, how="all"))

    @cached_property
    def _stored(self) -> pd.DataFrame:
        """What the cells' summaries hold, with a column for every measure that they could hold."""
        flattened: Any = partial(_flattened, self.measures) if of_lineages(self) else agent_study.flattened
        rows = [
            {"condition": condition, "seed": seed, **flattened(record)}
            for (condition, seed), cell in self._cells.items()
            for record in cell.stages
        ]
        measures = [*_MEASURES, *self.measures]
        if not of_lineages(self):
            named = [
                *(name for row in rows for name in row),
                *(claim.measure for claim in self.stated_claims),
            ]
            measures = list(
                dict.fromkeys([*agent_files.SCORES, *filter(agent_study.is_column, named), *EFFORT])
            )
        table = pd.DataFrame(rows, columns=["condition", "seed", unit(self), *measures])
        for name in self._added:
            with self._noting_damage():
                values = {row[:3]: row[3] for row in added_measures.read_added(self.path, name)}
                table[name] = [values.get((row["condition"], row["seed"], row[unit(self)])) for row in rows]
        whole = dict.fromkeys(["seed", unit(self), "step", "episodes"], "int64")
        return table.astype(dict.fromkeys(measures, float) | whole)

    @cached_property
    def final(self) -> pd.DataFrame:
        """The rows of `results` for each cell's last generation."""
        return _last(self.results)

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A row per claim: its difference in the last generation, the interval of that, and the `verdict`."""
        claimed = {
            claim.measure: final_values(self, claim.measure)[claim.measure] for claim in self.stated_claims
        }
        table = judge_claims(
            self.stated_claims, self.final[["condition", "seed"]].assign(**claimed), self.seeds
        )
        for place, claim in enumerate(self.stated_claims):
            sides = list(claim.weights)
            is_held_out = claim.measure.startswith("held_out") and claim.measure not in self.measures
            if is_held_out and any(map(self._keeps_networks, sides)):
                # A study of an earlier format could make such a claim.
                table.loc[place, ["detectable", "verdict"]] = math.nan, "refused"
            elif without_language(self, claim.measure, sides):
                table.loc[place, ["detectable", "verdict"]] = math.nan, "no_language"
        return table

    def power(
        self, measure: str, higher: str, lower: str, difference: float, claims: int | None = None
    ) -> int:
        """The seeds with which a claim is held 80% of the time, if `higher` truly leads by this `difference`.

        This study is the pilot. The next has as many `claims` as this one, unless another number is given.
        """
        for name in higher, lower:
            check_choice("condition", name, self.conditions)
        if higher == lower:
            raise InputError(f"That compares {higher!r} with itself. Name two conditions.")
        if not isinstance(difference, Real) or not 0 < difference < math.inf:
            raise InputError(f"The difference must be a number above 0, such as 0.1, not {difference!r}.")
        if measure not in self.measures and difference > (widest := widest_difference(measure)):
            raise InputError(
                f"Scores of {measure} differ by {widest:g} at most. Give a difference such as 0.1."
            )
        if claims is not None and (not isinstance(claims, int) or claims < 1):
            raise InputError(f"claims must be a whole number from 1, not {claims!r}.")
        scores = paired_scores(final_values(self, measure), measure, [higher, lower], self.seeds)
        return seeds_needed(scores, [1, -1], float(difference), measure, claims or len(self.stated_claims))

    def summary(self, measures: Sequence[str] | None = None) -> pd.DataFrame:
        """A row per measure and condition: the last generation's mean over seeds, its interval and median."""
        rows = [
            (measure, condition, *estimate(values, measure))
            for measure in self._checked(measures)
            for condition, values in self._by_seed(measure).items()
        ]
        return pd.DataFrame(rows, columns=["measure", "condition", "seeds", *ESTIMATE[1:]])

    def differences(
        self, measures: Sequence[str] | None = None, condition: str | None = None
    ) -> pd.DataFrame:
        """One `condition`, by default the first, minus each `other`: seed by seed, in the last generation."""
        first = self.conditions[0] if condition is None else condition
        check_choice("condition", first, self.conditions)
        rows = []
        for measure in self._checked(measures):
            others = self._by_seed(measure)
            own = others.pop(first)
            claimed = [claim.weights.keys() for claim in self.stated_claims if claim.measure == measure]
            for other, values in others.items():
                paired = pd.concat([own, values], axis=1, join="inner")
                found = contrast(paired, [1, -1], measure, self.level)
                if {first, other} in claimed and not has_enough_pairs(
                    found.defined, len(self.seeds) - found.defined
                ):
                    found = found._replace(low=math.nan, high=math.nan)  # as its claim has none
                rows.append((measure, first, other, self.level, *found))
        return pd.DataFrame(rows, columns=["measure", "condition", "other", "level", "pairs", *ESTIMATE[1:]])

    def add_measure(self, measure: Callable[[Any], float | None], name: str | None = None) -> None:
        """Compute `measure(generation)` from every finished cell's stored words, and keep it in the study.

        It is then a column of the results, under `name` or the function's own. Nothing is trained, so the
        `generation` has no agent. Adding a name again replaces its values.
        """
        if not of_lineages(self):
            raise InputError(f"{self.path} is a study of single agents, which have no words to measure.")
        if not callable(measure):
            raise InputError(f"{measure!r} is not a measure. Give a function that takes a generation.")
        name = name or getattr(getattr(measure, "func", measure), "__name__", "")
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"{name!r} cannot name a measure. Give a name such as name='word_count'.")
        if _is_ours(name) or (name in self.measures and name not in self._added):
            raise InputError(f"The study has a measure {name} already. Give this one another, with name=.")
        rows = [
            (*key, number, value)
            for key, cell in self._cells.items()
            if cell.stages
            for number, value in added_measures.measure_run(Run(self._folder(*key)), measure, name).items()
        ]
        if not rows:
            raise InputError(f"{name} has no value in any finished cell of {self.path}, so it was not added.")
        added_measures.write_added(self.path, name, measure, rows)
        if name not in self._added:
            self._added.append(name)
            self.measures.append(name)
        for table in ("_stored", "results", "final"):
            vars(self).pop(table, None)

    def _of_words(self, measurer: Callable[[Run], word_measures.Values]) -> pd.DataFrame:
        """What the `measurer` finds, for each row of `_stored`. A user's measure takes a name from ours."""
        if measurer not in self._measured:
            found: dict[tuple[str, int], word_measures.Values] = {}
            for key, run in self._talking_runs.items():
                with self._noting_damage():
                    found[key] = measurer(run)
            keys = self._stored.iloc[:, :3].itertuples(index=False)
            rows = [found.get((name, seed), {}).get(number, {}) for name, seed, number in keys]
            table = pd.DataFrame(rows, self._stored.index, dtype=float)
            self._measured[measurer] = table.drop(columns=self.measures, errors="ignore")
        return self._measured[measurer]

    @cached_property
    def _talking_runs(self) -> dict[tuple[str, int], Run]:
        runs = {}
        for key in (key for key, cell in self._cells.items() if cell.stages):
            with suppress(InputError):  # as for want of a config.json, which the report names
                runs[key] = Run(self._folder(*key))
        return {key: run for key, run in runs.items() if meanings_of(run)}

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        """Measures that cannot be read are undefined, and `unread_files` says why."""
        try:
            yield
        except InputError as error:
            self._unread.append(str(error))

    def _keeps_networks(self, condition: str) -> bool:
        finished = [cell for (name, _), cell in self._cells.items() if name == condition and cell.stages]
        stated = [cell.stages[-1].keeps_networks for cell in finished] or [None]
        return any(keeps_networks(self._resolved[condition], each) for each in stated)

    def _checked(self, measures: Sequence[str] | None) -> Sequence[str]:
        if measures is None:
            return [*headlines(self.pipeline), *self.measures]
        listed = [measures] if isinstance(measures, str) else measures
        for measure in listed:
            check_column(self, measure)
        return listed

    def _by_seed(self, measure: str) -> dict[str, pd.Series]:
        values = final_values(self, measure).set_index("seed")
        return {name: values.loc[values["condition"] == name, measure] for name in self.conditions}

    @cached_property
    def _resolved(self) -> dict[str, dict[str, Any]]:
        """By condition, the settings that its first finished cell used, or else those that the file gave."""
        cells = first_finished(self).itertuples()
        stored = {cell.condition: unchecked_config(cell.path).get("settings") for cell in cells}
        return self.settings | {name: used for name, used in stored.items() if isinstance(used, dict)}

    def _folder(self, condition: str, seed: int) -> Path:
        return self._folders[condition] / f"seed-{seed}"

    @cached_property
    def _summary(self) -> study_files.StudySummary:
        return read_document(self.path / "summary.json", study_files.StudySummary)

    @cached_property
    def _cells(self) -> dict[tuple[str, int], study_files.Cell]:
        try:
            errors = {(each.condition, each.seed): each.error for each in self._summary.failures}
        except InputError:
            errors = {}  # The cells speak for themselves, and `status` reports the damage.
        return {
            (name, seed): study_files.read_cell(
                self._folder(name, seed), errors.get((name, seed)), self.pipeline
            )
            for name in self.conditions
            for seed in self.seeds
        }


def measure_values(study: Study, measure: str) -> pd.DataFrame:
    """The condition, seed, generation or round, step and one `measure`, even one that no cell has."""
    check_column(study, measure)
    keys = study._stored[["condition", "seed", unit(study), "step"]]
    table = study._stored if measure in study._stored else study._of_words(word_measures.measurer_of(measure))
    return keys.assign(**{measure: table.get(measure, math.nan)})


def final_values(study: Study, measure: str) -> pd.DataFrame:
    """The rows of `measure_values` for each cell's last generation or round."""
    return _last(measure_values(study, measure))


def measure_columns(study: Study) -> list[str]:
    """The columns of the results that are scores or measures."""
    return list(study.results.columns[3 + len(study.varied.columns) :])


def definitions(study: Study) -> dict[str, str]:
    """What each setting of the conditions means, in words. An older study has none."""
    return study._definitions


def added_later(study: Study) -> list[str]:
    """The names of the user's measures that were added after the study had trained."""
    return study._added


def unread_files(study: Study) -> list[str]:
    """What was wrong with each file of words or of an added measure that has been found damaged."""
    return list(dict.fromkeys(study._unread))


def _is_ours(name: str) -> bool:
    return name in RESERVED_NAMES or word_measures.is_word_measure(name)


def _last(results: pd.DataFrame) -> pd.DataFrame:
    return results.drop_duplicates(["condition", "seed"], keep="last").reset_index(drop=True)


def first_finished(study: Study) -> pd.DataFrame:
    """The row of `study.cells` for each condition's first finished seed."""
    return study.cells[study.cells["status"] == "finished"].drop_duplicates("condition")


def resolved_settings(study: Study) -> dict[str, dict[str, Any]]:
    """Every setting that a condition used, defaults included, for each one that has a finished cell."""
    return {name: study._resolved[name] for name in first_finished(study)["condition"]}


def is_about_language(study: Study, measure: str) -> bool:
    """Whether a column of the results describes how trained agents talk, and not how well they do."""
    if measure in study.measures:
        return True
    return of_lineages(study) and not measure.endswith(_OF_PERFORMANCE) and "untrained" not in measure


def has_no_play(study: Study, condition: str) -> bool:
    """Whether its speakers by design never learn from play, after any founder's, and so need not succeed."""
    settings = study._resolved[condition]
    if settings.get("has_links"):
        return True
    only_listeners = settings.get("listener_updates", 0) >= settings.get("later_updates", 1)
    return settings.get("speaker_rate") == 0 or (only_listeners and settings.get("generations") != 1)


def without_language(study: Study, measure: str, conditions: Sequence[str]) -> list[str]:
    """The `conditions` that leave a `measure` no language to be about: most of their cells are at chance."""
    failed = 2 * study.counts["at_chance"] > study.counts["finished"]
    lacking = [name for name in conditions if failed[name] and not has_no_play(study, name)]
    return lacking if is_about_language(study, measure) else []


def mean_chance_levels(study: Study, measure: str) -> pd.DataFrame:
    """What a `measure` of success must beat, by generation (rows) and condition, as a mean over seeds."""
    episodes = measure.removesuffix("_success")
    episodes = episodes if episodes in CONDITIONS else "seen"  # on which a population's pairs are scored
    rows = [
        (name, record.generation, record.chance_level(episodes))
        for (name, _), cell in study._cells.items()
        for record in cell.stages
    ]
    levels = pd.DataFrame(rows, columns=["condition", "generation", "level"]).astype({"level": float})
    means = levels.groupby(["generation", "condition"])["level"].mean()
    return means.unstack().reindex(columns=study.conditions)


def reference_levels(study: Study, measure: str) -> tuple[str, pd.Series]:
    """What a `measure` is read against in the last generation: its name, and its level by condition."""
    if not of_lineages(study):
        return "random policy", random_scores(study, measure)
    if measure in ("topsim", "topsim_hamming"):
        return "untrained", condition_means(study, f"untrained_{measure}")
    if measure.endswith("success") and measure not in study.measures and not study._stored.empty:
        return "baseline", mean_chance_levels(study, measure).ffill().iloc[-1].dropna()
    return "", pd.Series(dtype=float)


def main_measure(study: Study) -> str:
    """The first that any cell has of: the claims' measures, topsim, success and return."""
    usual = ["topsim", "seen_success", "seen_return"] if of_lineages(study) else agent_study.HEADLINES
    wanted = [*(claim.measure for claim in study.stated_claims), *usual]
    return next((name for name in wanted if not condition_means(study, name).empty), wanted[0])


def has_one_stage(study: Study) -> bool:
    """Whether every finished cell has a single generation or round, so that there is no course to draw."""
    return bool(study._stored[unit(study)].max() == 1)


def mean_baselines(study: Study, measure: str) -> pd.Series:
    """By condition, the last generation's mean baseline for a `measure` of success. Empty if it has none."""
    column = measure.removesuffix("success") + "baseline"
    has_one = measure not in study.measures and column in study._stored
    return condition_means(study, column) if has_one else pd.Series()


def condition_means(study: Study, measure: str) -> pd.Series:
    """The last generation's mean over seeds, for each condition that has the `measure`."""
    return final_values(study, measure).groupby("condition", sort=False)[measure].mean().dropna()


def changed_code(study: Study) -> list[str]:
    """The names of the user's parts whose code was changed after the study began."""
    return [code.name for code in study._code.values() if code.earlier]


def of_lineages(study: Study) -> bool:
    return study.pipeline == LINEAGES


def unit(study: Study) -> str:
    return "generation" if of_lineages(study) else "round"


def x_axis(study: Study) -> str:
    """The column of the results along which curves are drawn."""
    return "generation" if of_lineages(study) else "step"


def headlines(pipeline: str) -> tuple[str, ...]:
    return HEADLINES if pipeline == LINEAGES else agent_study.HEADLINES


def check_measure(measure: str, pipeline: str, own: Sequence[str] = ()) -> None:
    """Whether a study of this `pipeline`, with the user's `own` measures, could have such a column."""
    if measure not in own and not (
        measure in _MEASURES or word_measures.is_word_measure(measure)
        if pipeline == LINEAGES
        else measure in EFFORT or agent_study.is_column(measure)
    ):
        raise _no_measure(measure, pipeline, own)


def check_column(study: Study, measure: str) -> None:
    check_measure(measure, study.pipeline, study.measures)
    if measure not in study._stored and not of_lineages(study):
        raise _no_measure(measure, study.pipeline, study.measures)


def _no_measure(measure: str, pipeline: str, own: Sequence[str]) -> InputError:
    examples = ", ".join([*own, *headlines(pipeline)])
    return InputError(f"There is no measure {measure!r}. Choose a column of results, such as {examples}.")


def random_scores(study: Study, measure: str) -> pd.Series:
    """By condition, a random policy's score in a study of single agents. Empty for another test set."""
    found = {
        name: cell.summary.random.model_dump(by_alias=True).get(measure)
        for (name, _), cell in study._cells.items()
        if isinstance(cell.summary, agent_files.Summary) and measure in agent_files.SCORES
    }
    return pd.Series(found, dtype=float).dropna()


def _flattened(own: list[str], record: Generation) -> dict[str, Any]:
    values = record.model_dump(by_alias=True, exclude=set(record.model_extra or ()))
    for episodes in CONDITIONS:
        values |= {f"{episodes}_{name}": value for name, value in (values.pop(episodes) or {}).items()}
    return values | {name: record.own_measure(name) for name in own}


def _against_chance(cell: study_files.Cell) -> tuple[float | None, bool | None]:
    """Chance, and whether the last generation beat it on seen kinds. An agent's is a random policy's."""
    if isinstance(cell.summary, agent_files.Summary):
        return agent_study.against_random(cell.summary)
    if cell.summary is None:
        return None, None
    last = cell.summary.generations[-1]
    seen, level = last.seen, last.chance_level("seen")
    if seen.success is None or level is None:
        return level, None
    return level, clearly_above(seen.success, level, seen.episodes)
