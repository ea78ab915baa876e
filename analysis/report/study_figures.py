"""Which figures a study gets: those that fit its design, split so that each stays legible."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from matplotlib.figure import Figure

from analysis import figures
from analysis.report.embedding import figure_address
from analysis.report.study_findings import measure_heading
from analysis.runs.study import Study, has_one_stage, main_measure, unit
from analysis.runs.sweeps import curve_setting, series_along, swept_settings

Form = Literal["course", "curve", "map", "dots"]

# The lines, panels or rows of one figure. More lines would hide each other's intervals.
_MOST: dict[Form, int] = {"course": 6, "curve": 6, "map": 3, "dots": 24}
_FIGURES_PER_MEASURE, _SEED_POINTS = 4, 120_000  # These keep the page under 5 MB.


@dataclass(frozen=True)
class _View:
    """Figures of one form: one for each measure and group of conditions."""

    study: Study
    form: Form
    measures: list[str]
    ending: str = ""  # of its files' stems
    settings: Sequence[str] = ()  # along the axes of a curve or a map

    @property
    def groups(self) -> list[list[str]]:
        """The conditions, in groups of about equal size. Lines and panels without any result are left out."""
        study, finished = self.study, set(self.study.final["condition"])
        parts = [[name] for name in study.conditions]
        if self.settings:
            parts = list(series_along(study, self.settings, study.conditions).values())
        parts = [part for part in parts if self.form == "dots" or finished.intersection(part)]
        size = math.ceil(len(parts) / math.ceil(len(parts) / _MOST[self.form]))
        return [
            [name for part in parts[at : at + size] for name in part] for at in range(0, len(parts), size)
        ]

    @property
    def heading(self) -> str:
        by = " and ".join(self.settings) or (unit(self.study) if self.form == "course" else "condition")
        return f"By {by}"

    def draw(self, measure: str, names: list[str], seed_lines: bool = True) -> Figure:
        if self.form == "course":
            return figures.conditions(self.study, measure, names, seed_lines)
        if self.form == "curve":
            return figures.dose_response(self.study, measure, self.settings[0], names)
        if self.form == "map":
            return figures.heat_map(self.study, measure, self.settings, names)
        return figures.dot_plot(self.study, measure, names)


def exported_figures(study: Study, measures: list[str]) -> Iterator[tuple[str, Figure]]:
    """Every figure of these `measures`, each with its file's stem."""
    for view in _views(study, measures):
        for number, group in enumerate(view.groups, 1):
            for measure in view.measures:
                stem = measure.strip("<>") + view.ending  # a lambda's name has those brackets
                yield stem if number == 1 else f"{stem}-{number}", view.draw(measure, group)


def page_figures(study: Study, measures: list[str]) -> dict[str, Any]:
    """The `main_figure` that opens the page, and the `figure_sections` that hold the others."""
    if not (views := _views(study, measures)):
        return {}
    main = main_measure(study)
    sections = [_section(view, _FIGURES_PER_MEASURE, "only in figures/") for view in views]
    if len(views[0].groups) == 1:
        opening = sections[0]
        caption, address = opening["figures"].pop(measures.index(main))
    else:  # too many lines for one figure, where rows would fit
        form = "dots" if views[0].form == "course" else views[0].form
        opening = _section(replace(views[0], form=form, measures=[main]), 1, "below")
        [(caption, address)] = opening["figures"]
    return {
        "main_figure": opening | {"caption": caption, "address": address},
        "figure_sections": [section for section in sections if section["figures"]],
    }


def _views(study: Study, measures: list[str]) -> list[_View]:
    """The form that fits the design, for all `measures`, and then what it hides, for the chief ones."""
    if not measures:
        return []
    swept, is_flat = swept_settings(study), has_one_stage(study)
    if not swept:
        return [_View(study, "dots" if is_flat else "course", measures)]
    chief = [name for name in measures if name in (main_measure(study), *study.claims["measure"])]
    views = [_View(study, "curve" if len(swept) == 1 else "map", measures, settings=swept[:2])]
    for setting in swept if len(swept) > 1 else ():
        if along := [name for name in chief if curve_setting(study, name) == setting]:
            views.append(_View(study, "curve", along, "-curves", [setting]))
    return views if is_flat else [*views, _View(study, "course", chief, f"-by-{unit(study)}")]


def _section(view: _View, most: int, elsewhere: str) -> dict[str, Any]:
    """The view's first `most` groups. `elsewhere` says where the rest are drawn."""
    groups = view.groups
    drawn = [name for group in groups[:most] for name in group]
    seed_lines = view.study.results["condition"].isin(drawn).sum() * len(view.measures) <= _SEED_POINTS
    return {
        "heading": view.heading,
        "form": view.form,
        "figures": [
            (measure_heading(measure), figure_address(view.draw(measure, group, seed_lines)))
            for group in groups[:most]
            for measure in view.measures
        ],
        "seed_lines": seed_lines,
        "undrawn": sum(map(len, groups[most:])),
        "elsewhere": elsewhere,
    }
