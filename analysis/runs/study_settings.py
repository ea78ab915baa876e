"""The settings that a study varies, as columns of its results."""

import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

Settings = Mapping[str, Any]


def varied_settings(given: Mapping[str, Settings], used: Mapping[str, Settings]) -> pd.DataFrame:
    """A row per condition, and a column for each setting of the grid or that differs between conditions.

    `given` has each condition's settings as the study wrote them, and `used` as its cells resolved them. An
    argument has a dotted name, such as learner_args.width. What is not a number or a truth value is text.
    """
    written = {condition: dict(flat_settings(settings)) for condition, settings in given.items()}
    values = {condition: dict(flat_settings(used[condition])) | own for condition, own in written.items()}
    names = list(dict.fromkeys(name for own in written.values() for name in own))
    axes = grid_axes(list(given), names)
    columns = {}
    for name in [*axes, *(name for name in names if name not in axes)]:
        column = [_cell(own.get(name)) for own in values.values()]
        if name in axes and any(isinstance(value, str) for value in column):
            # Only a condition's name tells two lambdas apart, or shows a partial's arguments.
            column = [grid_labels(condition, axes)[name] for condition in given]
        if (name in axes or len(set(column)) > 1) and set(column) != {None}:
            columns[name] = [math.nan if value is None else value for value in column]
    return pd.DataFrame(columns, pd.Index(list(given), name="condition"))


def grid_axes(conditions: list[str], settings: Collection[str]) -> list[str]:
    """Those of the `settings` that every condition's name gives a value, as in "iterated, vocabulary=2"."""
    axes = [name for name in settings if all(f", {name}=" in f", {each}" for each in conditions)]
    return sorted(axes, key=lambda name: f", {conditions[0]}".index(f", {name}="))


def grid_labels(condition: str, axes: list[str]) -> dict[str, str]:
    """What a `condition`'s name says for each of the `axes`. Its own name, if it has one, is under ""."""
    pattern = "|".join(map(re.escape, axes))
    own, *pieces = re.split(f"(?:^|, )({pattern})=", condition) if axes else [condition]
    return {"": own, **dict(zip(pieces[::2], pieces[1::2], strict=True))}


def is_ordered(values: pd.Series) -> bool:
    """Whether a column of `varied_settings` has a number for every condition."""
    return is_numeric_dtype(values) and not is_bool_dtype(values) and bool(values.notna().all())


def flat_settings(settings: Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict) and (prefix or name.endswith("_args")):
            yield from flat_settings(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
