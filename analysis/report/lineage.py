"""Gather what the report of one lineage shows. A part that cannot be read is None, or absent."""

from typing import Any

import pandas as pd

from analysis import figures
from analysis.core.spacing import evenly_spaced
from analysis.report import tables
from analysis.report.dialogue import dialogue_part
from analysis.report.embedding import (
    Clip,
    figure_address,
    kind_address,
    png_picture,
    read_clip,
    sheet_addresses,
)
from analysis.report.findings import cautions, opening
from analysis.report.gaps import Gaps
from analysis.report.given import given_part
from analysis.report.grammar_part import coloured_words, run_grammar
from analysis.report.own_parts import is_ours, part_text
from analysis.report.population import population_part
from analysis.report.spaces import space_part
from analysis.runs.run import (
    EPISODE_ROWS,
    Run,
    are_only_points,
    first_episodes,
    is_continuous,
    kind_count,
    kind_names,
    own_measures,
    several_words,
    variations,
)

_GENERATIONS, _KINDS = 10, 100  # the most that tables show
_SHARED_WORDS, _SHARERS = 16, 12


def lineage_page(run: Run) -> dict[str, Any]:
    gaps = Gaps()
    verdicts, overview = opening(run, gaps)
    page: dict[str, Any] = {
        "title": run.path.resolve().name,
        "run": run,
        "findings": verdicts,
        "overview": overview,
        "cautions": cautions(run),
        "gaps": gaps.messages,
        "training_figure": gaps.attempt(_training_figure, run),
        "code": [(part_text(part), part) for part in run.parts if not is_ours(part)],
        "settings": tables.setting_texts(run.settings),
    }
    finished = gaps.attempt(lambda: run.generations.index.tolist())
    if not finished:
        return page
    shown, ends = evenly_spaced(finished, _GENERATIONS), evenly_spaced(finished, 2)
    page |= {
        "finished": finished,
        "shown": shown,
        "has_scores": run.scores[["success", "return"]].notna().any(axis=None),
        "given": given_part(run, shown),
        "scores_figure": figure_address(figures.scores(run)),
        "scores": tables.scores_table(run, shown),
        "own_measures": run.generations.loc[shown, own_measures(run)].T,
        "own_figures": {
            name: figure_address(figures.compare({name: run}, name)) for name in own_measures(run)
        },
        "population": gaps.attempt(population_part, run) if run.population > 1 else None,
        "clips": _clips(run, ends, gaps),
    }
    return page if run.kinds.empty else page | _language(run, shown, ends, gaps)


def _training_figure(run: Run) -> str | None:
    is_trained = not (run.settings.get("has_links") or run.training.empty)
    return figure_address(figures.training(run)) if is_trained else None


def _language(run: Run, shown: list[int], ends: list[int], gaps: Gaps) -> dict[str, Any]:
    words = {number: table for number in shown if (table := gaps.attempt(run.words, number)) is not None}
    episodes = {
        n: table
        for n in (() if run.settings.get("has_links") else ends)
        if (table := gaps.attempt(first_episodes, run, n, EPISODE_ROWS)) is not None
    }
    has_topsim = run.generations["topsim"].notna().any()
    return {
        "continuous": is_continuous(run),
        "space": gaps.attempt(space_part, run, list(words)),
        "dialogue": gaps.attempt(dialogue_part, run),
        "dictionary": _dictionary(run, words, ends[-1] in episodes, gaps) if words else None,
        "grammar": gaps.attempt(run_grammar, run) if ends[-1] in words and not are_only_points(run) else None,
        "shared_words": _shared_words(run, words[ends[-1]], gaps) if ends[-1] in words else None,
        "variations": gaps.attempt(_variations, run),
        "structure_figure": has_topsim and figure_address(figures.structure(run, "topsim", list(words))),
        "structure": tables.structure_table(run, list(words)),
        "measures": tables.measures_table(run, shown, words, episodes),
        "cross_play": gaps.attempt(lambda: run.cross_play),
        "rasters": {number: png_picture(figures.raster_png(run, number)) for number in episodes},
        "projections": {n: address for n in ends if (address := gaps.attempt(_projection, run, n))},
    }


def _dictionary(run: Run, words: dict[int, pd.DataFrame], has_episodes: bool, gaps: Gaps) -> dict[str, Any]:
    names, places = kind_names(run), evenly_spaced(range(len(run.kinds)), _KINDS)
    entries, pictures = [table.to_dict("records") for table in words.values()], _pictures(run, places, gaps)
    for number, column in zip(words, entries, strict=True):
        for place, pieces in coloured_words(run, number, places).items():
            column[place]["pieces"] = pieces
    several = several_words(run) if has_episodes else {}
    rows = [
        {
            "name": names[place],
            "picture": pictures.get(place),
            "entries": [each[place] for each in entries],
            "several": several.get(run.kinds.index[place], []),
        }
        for place in places
    ]
    has_several = any(row["several"] for row in rows)
    return {"generations": list(words), "rows": rows, "kinds": kind_count(run), "has_several": has_several}


def _pictures(run: Run, places: list[int], gaps: Gaps) -> dict[int, Any]:
    if (sheet := run.path / "media" / "kinds.png").exists():
        return gaps.attempt(sheet_addresses, sheet, places) or {}
    # Older runs have a file for each kind.
    paths = {place: run.path / "media" / "kinds" / f"{place}.png" for place in places}
    return {place: gaps.attempt(kind_address, path) for place, path in paths.items() if path.exists()}


def _shared_words(run: Run, words: pd.DataFrame, gaps: Gaps) -> list[dict[str, Any]] | None:
    """The words that name the most images, each with some of them. None if the referents are not images."""
    if (
        not run.settings.get("referents")
        or are_only_points(run)
        or not (run.path / "media" / "kinds.png").exists()
    ):
        return None
    named = sorted(words.groupby("word").indices.items(), key=lambda group: -len(group[1]))[:_SHARED_WORDS]
    shown = {word: evenly_spaced(places.tolist(), _SHARERS) for word, places in named if len(places) > 1}
    pictures = _pictures(run, [place for places in shown.values() for place in places], gaps)
    rows, counts = words.to_dict("records"), words["word"].value_counts()
    return [
        {
            "word": word,
            "count": counts[word],
            "images": [rows[at] | {"picture": pictures[at]} for at in places],
        }
        for word, places in shown.items()
        if pictures
    ]


def _variations(run: Run) -> dict[str, Any] | None:
    if (found := variations(run)) is None:
        return None
    generation, table = found
    first, columns = table.index[0], {}
    for place, attribute in enumerate(table.index.names):
        fixed = first[:place] + first[place + 1 :]
        words = table["word"].items()
        columns[attribute] = [
            (key[place], word) for key, word in words if key[:place] + key[place + 1 :] == fixed
        ]
    return {"generation": generation, "first": " ".join(first), "columns": columns}


def _projection(run: Run, generation: int) -> str | None:
    return None if run.features(generation).empty else figure_address(figures.features(run, generation))


def _clips(run: Run, generations: list[int], gaps: Gaps) -> dict[int, Clip]:
    paths = {number: run.path / "media" / f"generation-{number:03d}.gif" for number in generations}
    return {n: clip for n, path in paths.items() if path.exists() and (clip := gaps.attempt(read_clip, path))}
