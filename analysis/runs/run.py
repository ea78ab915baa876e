"""A stored run as pandas tables. docs/analysis.md lists their columns."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from hashlib import sha256
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.core.errors import InputError, check_choice
from analysis.core.spacing import evenly_spaced
from analysis.core.spelling import spell, spell_all
from analysis.core.stored import (
    CONDITIONS,
    EFFORT,
    MEASURES,
    READY_MADE,
    SCORES,
    read_arrays,
    reading,
    require,
    stored_namings,
)
from analysis.metrics.baselines import STRUCTURE_SCORES, structure
from analysis.metrics.dialects import dialects, synchrony
from analysis.metrics.grammars import Grammar, grammar
from analysis.metrics.morphemes import Morphemes, morphemes
from analysis.metrics.segmentation import segments
from analysis.metrics.topography import spread_points
from analysis.metrics.words import unpadded
from analysis.runs import run_files
from analysis.runs.agent_files import is_agent_run
from analysis.runs.agent_run import AgentRun
from analysis.runs.dialogues import Dialogue
from analysis.runs.study_files import is_study

EPISODE_ROWS = 20_000  # of a transcript, behind a measure
_DIALECT_KINDS = 100
_USUAL = 0.1  # the least share of a kind's episodes that a usual word has


def load_run(path: str | PathLike[str]) -> "Run | AgentRun":
    """Open the run folder of a lineage or a single agent. Nothing in it is changed or executed.

    Code that needs one of the two can call `Run(path)` or `AgentRun(path)`, each of which refuses the other.
    """
    return AgentRun(path) if is_agent_run(Path(path)) else Run(path)


class Run:
    """A lineage's settings and results. Each file is read when first needed.

    A file that is damaged raises an InputError naming it, and leaves the other tables usable. Methods take
    a finished generation, by default the last. To follow a run that is still training, load it again.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        path = Path(path)
        if not (path / "config.json").exists():
            raise InputError(f"{path} is not a run folder: it has no config.json. Check the path.")
        if is_study(path):
            raise InputError(
                f"{path} is a study, not a run. Give it alone to python -m analysis.report, "
                "or open it with analysis.load_study."
            )
        if is_agent_run(path):
            raise _not_a_lineage(path)
        config = run_files.read_lineage_config(path / "config.json")
        self.path: Path = path
        self.settings: dict[str, Any] = config.settings
        self.command: str = config.command
        self.versions: dict[str, str] = config.versions
        # The user's own code, as text: each part's setting, name, arguments and source.
        self.parts: list[dict[str, Any]] = [part.model_dump() for part in config.parts]
        self.silence: int | None = config.game.silence if config.game else None
        self._game, self._links = config.game, config.links
        self._structures: dict[int, pd.DataFrame] = {}
        self._grammars: dict[tuple[int, int], Grammar] = {}

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def status(self) -> str:
        """The status: running, waiting, interrupted, failed or finished. A killed run stays running."""
        return self._summary.status

    @property
    def chance(self) -> float | None:
        """The best success that a deaf listener can expect on the last generation's seen kinds.

        None if that is not known. The `baseline` of each of the `scores` is measured, in any game.
        """
        names_labels = self.settings.get("task") == "reconstruct" and self._game and self._game.has_vectors
        if is_before_format_3(self) and (self.settings.get("hard_distractors") or names_labels):
            return None  # a deaf listener can beat what these runs state
        records = self._summary.generations
        return records[-1].chance if records else self._summary.chance

    @cached_property
    def kinds(self) -> pd.DataFrame:
        """A row per kind and a column per attribute. Empty if the game does not talk.

        Of very many kinds, these are a sample. The index has their numbers.
        """
        attributes = self._game.attributes if self._game else []
        if self._game and (listed := self._game.kinds):
            index, columns = pd.Index(listed.numbers, name="kind"), [each.name for each in attributes]
            return pd.DataFrame(list(map(self._game.value_names, listed.values)), index, columns)
        rows = list(product(*(attribute.values for attribute in attributes))) if attributes else []
        return pd.DataFrame(rows, columns=[attribute.name for attribute in attributes]).rename_axis("kind")

    @cached_property
    def points(self) -> pd.DataFrame:
        """A row per kind and a column per axis, if meanings are points in a space. Otherwise empty."""
        if self._game is None or self._game.axes is None:
            return pd.DataFrame()
        with reading(path := self.path / "referents.npz"):
            vectors = read_arrays(path, "vectors")["vectors"]
            require(vectors.ndim == 2 and len(vectors) == self._game.count and np.isfinite(vectors).all())
            return pd.DataFrame(vectors[self.kinds.index], self.kinds.index, self._game.axes or None)

    @cached_property
    def generations(self) -> pd.DataFrame:
        """A row per finished generation: its kinds, its training effort and the measures of its language."""
        columns = ["generation", "train_kinds", "held_out_kinds", *EFFORT, *MEASURES]
        rows = [[getattr(record, name) for name in columns] for record in self._summary.generations]
        table = pd.DataFrame(rows, columns=columns).set_index("generation")
        for name in own_measures(self):
            table[name] = [record.own_measure(name) for record in self._summary.generations]
        return table.astype(dict.fromkeys([*MEASURES, *own_measures(self)], float))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each generation and each condition that it was scored in."""
        rows = [
            {"generation": record.generation, "condition": condition, **score.model_dump(by_alias=True)}
            for record in self._summary.generations
            for condition in CONDITIONS
            if (score := getattr(record, condition))
        ]
        table = pd.DataFrame(rows, columns=["generation", "condition", *SCORES, "episodes"])
        return table.astype(dict.fromkeys(SCORES, float))

    @cached_property
    def training(self) -> pd.DataFrame:
        """Everything logged: a row per update, and a row of scores at the end of each generation."""
        return run_files.read_training(self.path / "metrics.jsonl", "generation")

    @cached_property
    def cross_play(self) -> pd.DataFrame:
        """Success with one generation speaking (rows) and another listening (columns), if it is stored."""
        path = self.path / "transcripts" / "cross-play.json"
        return run_files.read_cross_play(path) if path.exists() else pd.DataFrame()

    @property
    def population(self) -> int:
        """The number of agents in each generation."""
        size = self.settings.get("population")
        return size if isinstance(size, int) else 1

    def pairs(self, generation: int | None = None) -> pd.DataFrame:
        """A row for each `speaker` and `listener` of a population: their success and their synchrony.

        `weight` is the pair's share of the generation's play between members. Empty for a lineage of one.
        """
        if self.population == 1:
            return pd.DataFrame()
        stored, size = meetings(self, generation), self.population
        index = pd.MultiIndex.from_product([range(size)] * 2, names=["speaker", "listener"])
        columns = {
            "success": np.array(stored.success, dtype=float),
            "synchrony": synchrony(self._languages(generation), self.silence) if self._game else np.nan,
            "weight": np.divide(stored.weights, np.sum(stored.weights) or 1),
            "have_met": stored.have_met,
        }
        return pd.DataFrame(
            {name: np.broadcast_to(each, (size, size)).ravel() for name, each in columns.items()}, index
        )

    def dialects(self, generations: Iterable[int] | None = None) -> pd.DataFrame:
        """Each member's dialect (rows) in each of the `generations` (columns), by default in all.

        Dialects are numbered from 1, and 0 is a language that no other member shares.
        """
        if self.population == 1:
            return pd.DataFrame()
        numbers = list(self.generations.index if generations is None else generations)
        places = evenly_spaced(range(len(self.kinds)), _DIALECT_KINDS)
        samples = ([[words[place] for place in places] for words in self._languages(n)] for n in numbers)
        table = pd.DataFrame(dict(zip(numbers, dialects(samples, self.silence), strict=True)))
        return table.rename_axis(index="member", columns="generation")

    def words(self, generation: int | None = None, member: int = 0) -> pd.DataFrame:
        """A row per kind: its `name`, its `word` as text, the same as `symbols`, and its `status`."""
        record = self._record(generation)
        if member not in range(self.population):
            raise InputError(f"{self.path} has no member {member!r}. Choose from 0 to {self.population - 1}.")
        words = self._languages(generation)[int(member)]
        statuses = dict.fromkeys(record.train_kinds or (), "seen")
        statuses |= dict.fromkeys(self._summary.never_seen_kinds, "never seen")
        columns = {
            "name": kind_names(self),
            "word": [self._spell(word) for word in words],
            "symbols": words,
            "status": [statuses.get(kind, "held out") for kind in self.kinds.index],
        }
        return pd.DataFrame(columns, self.kinds.index)

    def episodes(self, generation: int | None = None, condition: str | None = None) -> pd.DataFrame:
        """A row per scored speaker, in one `condition` or in all of them."""
        if condition is not None:
            check_choice("condition", condition, CONDITIONS)
        if (record := self._record(generation)).link and record.seen.success is None:
            return pd.DataFrame()  # a link that does not listen plays none
        path = self._transcript(generation, "episodes.csv.gz")
        return run_files.read_episodes(path, kind_count(self), condition)

    def utterances(self, generation: int | None = None) -> pd.DataFrame:
        """A row for each usual `word` of each `kind`, with its `share` of that kind's scored episodes.

        A kind has several if what is said of it depends on the scene, or on what was heard.
        """
        episodes = first_episodes(self, generation, EPISODE_ROWS)
        if "guide_member" in episodes:
            episodes = episodes[episodes["guide_member"] == 0]
        words = [unpadded(word, self.silence) for word in episodes["symbols"]]
        counts = (
            pd.DataFrame({"kind": episodes["target"], "symbols": words}).value_counts().rename("episodes")
        )
        table = counts.reset_index().assign(
            share=(counts / counts.groupby("kind").transform("sum")).to_numpy()
        )
        table = table[(table["episodes"] > 1) & (table["share"] >= _USUAL)]
        table.insert(1, "word", list(map(self._spell, table["symbols"])))
        return table.sort_values("kind", kind="stable", ignore_index=True)

    def dialogue(self, generation: int | None = None) -> Dialogue:
        """A generation's dialogues: every turn, what each is worth, and what questions and replies mean."""
        if self._game is None or not self._game.turns:
            raise InputError(f"{self.path} is not of a dialogue. Its messages are in episodes and words.")
        number = self._record(generation).generation
        path, episodes = partial(self._transcript, number), partial(self.episodes, number)
        return Dialogue(self._game, self.kinds, path, self._spell, episodes)

    def features(self, generation: int | None = None) -> pd.DataFrame:
        """A row per listener: its `target` and its features at the end. Empty if not stored."""
        path = self._transcript(generation, "features.csv.gz")
        return run_files.read_features(path, self.kinds.index) if path.exists() else pd.DataFrame()

    def structure(self, generation: int | None = None) -> pd.DataFrame:
        """A row each for topsim, posdis and bosdis of the words, beside their shuffled baselines."""
        number = self._record(generation).generation
        if number not in self._structures:
            # Values are numbered as in training, so that renaming one draws the same shuffles.
            meanings = self.kinds.apply(lambda values: values.factorize()[0])
            words = self.words(number)["symbols"].tolist()
            found = structure(meanings, words, self.silence, max_rows=None)
            if not self.points.empty:
                by_distance = structure(
                    *spread_points(self.points.to_numpy(), words), meaning_distance="euclidean"
                )
                found = replace(found, topsim=by_distance.topsim)
            rows = [asdict(getattr(found, name)) for name in STRUCTURE_SCORES]
            self._structures[number] = pd.DataFrame(rows, pd.Index(STRUCTURE_SCORES, name="score"))
        return self._structures[number].copy()

    def grammar(self, generation: int | None = None, member: int = 0) -> Grammar:
        """The grammar of an agent's words for all listed kinds, withheld ones included."""
        if (key := (self._record(generation).generation, member)) not in self._grammars:
            self._grammars[key] = grammar(self.kinds, self.words(*key)["symbols"])
        return self._grammars[key]

    def morphemes(self, generation: int | None = None, member: int = 0) -> Morphemes:
        """The parts of an agent's words that go with attribute values, in any order."""
        return morphemes(self.kinds, self.words(generation, member)["symbols"], self.silence)

    def segments(self, generation: int | None = None, member: int = 0) -> list[tuple[Any, ...]]:
        """An agent's word for each listed kind, cut into segments by Harris's scheme."""
        return segments(self.words(generation, member)["symbols"], self.silence)

    @cached_property
    def _summary(self) -> run_files.Summary:
        return run_files.read_document(self.path / "summary.json", run_files.Summary)

    @cached_property
    def _meanings(self) -> list[tuple[int, ...]]:
        if self._game is None:
            return []
        if listed := self._game.kinds:
            return list(map(tuple, listed.values))
        return list(product(*(range(len(each.values)) for each in self._game.attributes)))

    def _record(self, generation: int | None) -> run_files.Generation:
        records = self._summary.generations
        if not records:
            raise InputError(f"{self.path} has no finished generation yet. Continue it with --resume.")
        if generation is None:
            return records[-1]
        if generation not in range(1, len(records) + 1):
            raise InputError(
                f"{self.path} has no generation {generation!r}. Choose from 1 to {len(records)}."
            )
        return records[int(generation) - 1]

    def _languages(self, generation: int | None) -> list[list[tuple[int, ...]]]:
        path, alphabet = (
            self._transcript(generation, "words.json"),
            self._game.alphabet if self._game else None,
        )
        return run_files.read_words(path, len(self.kinds), self.population, alphabet)

    def _transcript(self, generation: int | None, ending: str) -> Path:
        if self._game is None:
            raise InputError(
                f"{self.path} is of a game that does not talk, so it has no transcripts. Use scores."
            )
        return self.path / "transcripts" / f"generation-{self._record(generation).generation:03d}.{ending}"

    def _spell(self, word: tuple[int, ...]) -> str:
        assert self._game is not None
        return spell(word, self._game.vocabulary, self.silence, self._game.alphabet)


def compare_words(runs: "Mapping[str, Run | tuple[Run, int]]") -> pd.DataFrame:
    """Dictionaries side by side: a row per kind, and a column of words for each label.

    A label's value is a run, for its last generation, or a run and a generation.
    """
    pairs = {label: each if isinstance(each, tuple) else (each, None) for label, each in runs.items()}
    check_lineage(*(run for run, _ in pairs.values()))
    if not have_same_kinds(run for run, _ in pairs.values()):
        raise InputError(
            "Dictionaries can stand side by side only if they have the same kinds. Give runs of one game."
        )
    tables = {label: run.words(number) for label, (run, number) in pairs.items()}
    words = pd.DataFrame({label: table["word"] for label, table in tables.items()}).dropna()
    return words.set_index(next(iter(tables.values()))["name"][words.index])


def check_lineage(*runs: object) -> None:
    for run in runs:
        if isinstance(run, AgentRun):
            raise _not_a_lineage(run.path)
        if not isinstance(run, Run):
            raise InputError(f"{run!r} is not a lineage's run. Give one from analysis.load_run.")


def own_measures(run: Run) -> list[str]:
    """The names of the user's measures, which are the last columns of `run.generations`."""
    return [part["name"] for part in run.parts if part["setting"] == "measures"]


def add_generation(run: Run, record: str) -> None:
    """Let `run.words` and the transcripts reach a generation that has just finished. `record` is its JSON.

    Loading the run again would read the records of all the earlier generations too.
    """
    generation, known = run_files.Generation.model_validate_json(record), run._summary.generations
    if generation.generation == len(known) + 1:
        known.append(generation)


def stated_keeping(run: Run) -> bool | None:
    """Whether a user's hand-over gave the last generation older weights. None if its record does not say."""
    return run._summary.generations[-1].keeps_networks if run._summary.generations else None


def was_taught_table(run: Run) -> bool:
    """Whether its first generation was taught a user's table, and not a ready-made language or none."""
    return run.settings.get("language") not in (None, *READY_MADE)


def taught_counts(run: Run) -> tuple[int, int] | None:
    """How many meanings the first generation was taught, and how many the given language has, if any."""
    return run._game.taught if run._game else None


def link_arguments(run: Run) -> dict[str, dict[str, Any]]:
    """The arguments of each of our links in a chain, by its name."""
    return run._links


def link_names(run: Run) -> dict[int, str]:
    """Each finished generation's link. Empty unless the run is a chain of links."""
    return {record.generation: record.link for record in run._summary.generations if record.link}


def main_score(run: Run) -> str:
    """Success, or return where the scenario has no success."""
    return "return" if run.scores["success"].isna().all() else "success"


def is_before_format_3(run: Run) -> bool:
    """Whether the run has the splits and scenes of an earlier format, even if it was resumed since."""
    return run.settings.get("defaults", 1) in (1, 2)


def chance_levels(run: Run) -> pd.DataFrame:
    """What each success must beat, by generation (rows) and condition. NaN where no baseline is stored."""
    levels = {
        record.generation: {name: record.chance_level(name) for name in CONDITIONS}
        for record in run._summary.generations
    }
    return pd.DataFrame.from_dict(levels, orient="index", dtype=float, columns=list(CONDITIONS))


def never_seen_kinds(run: Run) -> list[int]:
    """The numbers of all never-seen kinds, including any that `run.kinds` does not list."""
    return run._summary.never_seen_kinds


def attributes_of(run: Run) -> dict[str, list[str]]:
    """The names of each attribute's values, listed or not."""
    return {each.name: each.values for each in run._game.attributes} if run._game else {}


def game_rules(run: Run) -> dict[str, Any]:
    """The rules of a user's batched game, such as its vocabulary. Those of our games are settings."""
    return dict(run._game.rules) if run._game else {}


def dialogue_answers(run: Run) -> list[list[str]] | None:
    """For each part of a dialogue's answer, any names of its choices. None if the game is no dialogue."""
    return run._game.answers if run._game and run._game.turns else None


def several_words(run: Run, generation: int | None = None) -> dict[int, list[str]]:
    """The usual words of each kind that has more than one, each with its share."""
    usual = run.utterances(generation)
    several = usual[usual["kind"].duplicated(keep=False)].groupby("kind")
    return {kind: list(map("{} ({:.0%})".format, own["word"], own["share"])) for kind, own in several}


def speaks_at_once(run: Run) -> bool:
    """False for a dialogue, or a batched game in which what is said of a meaning may depend on the scene."""
    return run._game is None or (run._game.speaks_at_once and not run._game.turns)


def shows_withheld(run: Run) -> bool | None:
    """Whether an outside game may have shown withheld kinds in training. None if that was not checked."""
    return run._game.shows_withheld if run._game else None


def referent_arrays(run: Run) -> dict[str, np.ndarray]:
    """The `values` of its referents, and any `vectors` and `pictures`. Empty if it has no referents."""
    if not run.settings.get("referents"):
        return {}
    with reading(path := run.path / "referents.npz"):
        arrays = read_arrays(path, "values")
        found: dict[str, np.ndarray] = {
            name: arrays[name] for name in ("values", "vectors", "pictures") if name in arrays
        }
        require({len(each) for each in found.values()} == {kind_count(run)})
    return found


def are_only_points(run: Run) -> bool:
    """Whether the meanings are points in a space, and have no attributes."""
    return bool(run._game and run._game.axes is not None) and list(run.kinds) == ["referent"]


def need_and_namings(run: Run) -> tuple[np.ndarray | None, list[np.ndarray]]:
    """The need of a run's referents, unless it was even, and any people's namings that it was given."""
    with reading(path := run.path / "referents.npz"):
        arrays = read_arrays(path, "values")
        return arrays.get("need"), stored_namings(arrays)


def have_same_kinds(runs: Iterable[Run]) -> bool:
    """Whether a kind's name stands for the same thing in all of them."""
    return len(set(map(_which_kinds, runs))) == 1


def _not_a_lineage(path: Path) -> InputError:
    return InputError(
        f"{path} is a single agent's run, not a lineage, so it has no generations or words. "
        "Open it with analysis.load_run, and draw it with figures.learning or figures.logged."
    )


def is_continuous(run: Run) -> bool:
    """Whether the run's words stand for real numbers."""
    return bool(run._game and run._game.continuous)


def meanings_of(run: Run) -> list[tuple[int, ...]]:
    """Each row of `run.kinds` as the tuple of value numbers that a user's measure is given."""
    return run._meanings


def languages(run: Run, generation: int | None) -> list[list[tuple[int, ...]]]:
    """Each member's word for each row of `run.kinds`."""
    return run._languages(generation)


def kind_names(run: Run) -> list[str]:
    """The name of each row of `run.kinds`."""
    if run._game and run._game.kinds and run._game.kinds.names:
        return run._game.kinds.names
    return [" ".join(values) for values in run.kinds.to_numpy().tolist()]


def names_of(run: Run, kinds: Iterable[int]) -> list[str]:
    """The names of these `kinds`, including any that `run.kinds` does not list."""
    game, listed = run._game, dict(zip(run.kinds.index, kind_names(run), strict=True))
    assert game is not None
    counts = [len(attribute.values) for attribute in game.attributes]

    def unlisted(kind: int) -> str:
        if run.settings.get("referents") or math.prod(counts) != game.count:
            return f"referent {kind}"
        return " ".join(game.value_names(map(int, np.unravel_index(kind, counts))))

    return [listed.get(kind) or unlisted(kind) for kind in kinds]


def meetings(run: Run, generation: int | None) -> run_files.Meetings:
    path = run.path / "transcripts" / f"generation-{run._record(generation).generation:03d}.population.json"
    with reading(path):
        stored = run_files.read_document(path, run_files.Meetings)
        require(len(stored.success) == run.population)
    return stored


def letters(run: Run, symbols: Sequence[Hashable]) -> str:
    """A part of a word, as the dictionary spells it."""
    assert run._game is not None
    return spell_all(symbols, run._game.vocabulary, run.silence, run._game.alphabet)


def kind_count(run: Run) -> int:
    """The number of kinds in the game, which may be more than `run.kinds` lists."""
    return run._game.count if run._game else 0


def variations(run: Run) -> tuple[int, pd.DataFrame] | None:
    """A generation, and its `word` for a first meaning and for its variations in one attribute."""
    path, game = run.path / "transcripts" / "variations.json", run._game
    if game is None or not path.exists():
        return None
    with reading(path):
        stored = run_files.read_document(path, run_files.Variations)
        require(all(map(game.has_values, stored.values)))
        index = pd.MultiIndex.from_tuples([tuple(game.value_names(each)) for each in stored.values])
        words = [run._spell(tuple(word)) for word in stored.words]
        return stored.generation, pd.DataFrame({"word": words}, index.set_names(list(run.kinds.columns)))


def _which_kinds(run: Run) -> tuple:
    """What identifies a game's kinds, even where two runs list different samples of them."""
    counts = [len(values) for values in attributes_of(run).values()]
    if run.settings.get("task") and run.settings.get("attributes") == counts and not was_taught_table(run):
        return tuple(counts)  # whose names are the defaults, which older runs spell differently
    arrays = referent_arrays(run)
    vectors = None if "pictures" in arrays else arrays.get("vectors")
    # A vector is named by its row, whatever it holds.
    content = None if vectors is None else sha256(vectors.astype(float).tobytes()).digest()
    if run._game and kind_count(run) > len(run.kinds):
        return content, kind_count(run), *(attribute.name for attribute in run._game.attributes)
    return content, *kind_names(run)


def first_episodes(run: Run, generation: int | None, most: int) -> pd.DataFrame:
    """The first `most` rows of `run.episodes(generation, "all")`, without the cost of reading the rest."""
    return run_files.read_episodes(
        run._transcript(generation, "episodes.csv.gz"), kind_count(run), "all", most
    )
