"""The numeric settings that a study sweeps, and which of its conditions lie along them."""

from collections.abc import Sequence

from analysis.core.errors import InputError
from analysis.runs.study import Study
from analysis.runs.study_settings import grid_axes, grid_labels, is_ordered

_FEWEST_NAMED = 3  # values that make a sweep of named conditions


def swept_settings(study: Study) -> list[str]:
    """The numeric settings of the grid, from that with the most values.

    Without any: the setting of a trend, or the one numeric setting in which named conditions differ.
    """
    varied = study.varied
    counts = {name: values.nunique() for name, values in varied.items() if is_ordered(values)}
    if axes := [name for name in grid_axes(study.conditions, varied.columns) if counts.get(name, 0) > 1]:
        return sorted(axes, key=lambda name: -counts[name])
    trends = [claim.rises_with or claim.falls_with or "" for claim in study.stated_claims]
    alone = [name for name in counts if len(varied.columns) == 1 and counts[name] >= _FEWEST_NAMED]
    return [] if varied.duplicated().any() else [name for name in [*trends, *alone] if name in counts][:1]


def curve_setting(study: Study, measure: str) -> str | None:
    """The swept setting of a claim that the `measure` rises or falls, or else the first. None without any."""
    swept = swept_settings(study)
    claimed = [each.rises_with or each.falls_with for each in study.stated_claims if each.measure == measure]
    return next((name for name in [*claimed, *swept] if name in swept), None)


def series_along(study: Study, settings: Sequence[str], names: Sequence[str]) -> dict[str, list[str]]:
    """The conditions with these `names`, in groups that differ only in the numeric `settings`.

    Each group is in order of those settings, under a label that says what its conditions share.
    """
    varied = study.varied
    for setting in settings:
        if setting not in varied or not is_ordered(varied[setting]):
            known = ", ".join(name for name in varied if is_ordered(varied[name]))
            fix = f"Choose from: {known}." if known else "Draw it with figures.dot_plot."
            raise InputError(f"{setting!r} is not a numeric setting that this study varies. {fix}")
    axes, series = grid_axes(study.conditions, varied.columns), dict[str, list[str]]()
    for name in names:
        # A grid's conditions are best known by their own names, and others by their settings.
        shared = grid_labels(name, axes) if set(settings) <= set(axes) else varied.loc[name].dropna()
        parts = [f"{key}={value}" if key else value for key, value in shared.items() if key not in settings]
        series.setdefault(", ".join(filter(None, parts)), []).append(name)
    for group in series.values():
        if varied.loc[group, list(settings)].duplicated().any():
            raise InputError("Two of these conditions have the same settings. Leave one out of the names.")
    return {
        label: varied.loc[group].sort_values(list(settings)).index.tolist() for label, group in series.items()
    }
