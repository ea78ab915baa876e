"""Gather what the report of one lineage shows. A part that cannot be read is None, or absent."""

from typing import Any

import pandas as pd

from analysis import figures
from analysis.core.spacing import evenly_spaced
from analysis.report import tables
from analysis.report.embedding import Clip, figure_address, kind_address, png_picture, read_clip
from analysis.report.findings import cautions, findings
from analysis.report.gaps import Gaps
from analysis.runs.run import Run, is_continuous, kind_names

_GENERATIONS, _KINDS = 10, 100  # the most that tables show


def lineage_page(run: Run) -> dict[str, Any]:
    gaps = Gaps()
    page: dict[str, Any] = {
        "title": run.path.resolve().name,
        "run": run,
        "findings": findings(run, gaps),
        "cautions": cautions(run),
        "gaps": gaps.messages,
        "training_figure": gaps.attempt(_training_figure, run),
        "settings": tables.setting_texts(run.settings),
    }
    finished = gaps.attempt(lambda: run.generations.index.tolist())
    if not finished:
        return page
    shown, ends = evenly_spaced(finished, _GENERATIONS), evenly_spaced(finished, 2)
    page |= {
        "finished": finished,
        "shown": shown,
        "scores_figure": figure_address(figures.scores(run)),
        "scores": tables.scores_table(run, shown),
        "clips": _clips(run, ends, gaps),
    }
    return page if run.kinds.empty else page | _language(run, shown, ends, gaps)


def _training_figure(run: Run) -> str | None:
    return None if run.training.empty else figure_address(figures.training(run))


def _language(run: Run, shown: list[int], ends: list[int], gaps: Gaps) -> dict[str, Any]:
    words = {number: table for number in shown if (table := gaps.attempt(run.words, number)) is not None}
    episodes = {n: table for n in ends if (table := gaps.attempt(run.episodes, n, "all")) is not None}
    has_topsim = run.generations["topsim"].notna().any()
    return {
        "continuous": is_continuous(run),
        "dictionary": _dictionary(run, words, gaps) if words else None,
        "structure_figure": has_topsim and figure_address(figures.structure(run, "topsim", list(words))),
        "structure": tables.structure_table(run, list(words)),
        "measures": tables.measures_table(run, shown, words, episodes),
        "cross_play": gaps.attempt(lambda: run.cross_play),
        "rasters": {number: png_picture(figures.raster_png(run, number)) for number in episodes},
        "projections": {n: address for n in ends if (address := gaps.attempt(_projection, run, n))},
    }


def _dictionary(run: Run, words: dict[int, pd.DataFrame], gaps: Gaps) -> dict[str, Any]:
    names, rows = kind_names(run), []
    entries = [table.to_dict("records") for table in words.values()]
    for kind in evenly_spaced(run.kinds.index, _KINDS):
        path = run.path / "media" / "kinds" / f"{kind}.png"
        picture = gaps.attempt(kind_address, path) if path.exists() else None
        rows.append({"name": names[kind], "picture": picture, "entries": [each[kind] for each in entries]})
    return {"generations": list(words), "rows": rows}


def _projection(run: Run, generation: int) -> str | None:
    return None if run.features(generation).empty else figure_address(figures.features(run, generation))


def _clips(run: Run, generations: list[int], gaps: Gaps) -> dict[int, Clip]:
    paths = {number: run.path / "media" / f"generation-{number:03d}.gif" for number in generations}
    return {n: clip for n, path in paths.items() if path.exists() and (clip := gaps.attempt(read_clip, path))}
