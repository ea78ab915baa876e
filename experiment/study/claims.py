"""A study's claims: read and checked before it runs, and fixed from then on."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from analysis.core import limits
from analysis.core.errors import InputError
from experiment.core.settings import Values

_TRENDS = ("rises_with", "falls_with")
_FORMS = ({"higher", "lower"}, {"rises_with"}, {"falls_with"}, {"same", "margin"})
_SYNTAX = (
    "Give measure, higher, lower; or measure and rises_with or falls_with, naming a setting; or measure, "
    'same = ["one", "other"] and a margin above 0. Names go in quotes.'
)


def read_claims(
    written: Any, conditions: Mapping[str, Values], path: Path | str, pipeline: str, has_own: bool
) -> list[Values]:
    """Check and tidy the `written` [[claims]] of a study whose `conditions` have these settings.

    If it `has_own` measures, any name may be one of those, until `check_own_measures` has seen their code.
    """
    tables = [written] if isinstance(written, dict) else written
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"Write each claim of {path} under [[claims]]. {_SYNTAX}")
    if len(tables) > limits.CLAIMS:
        raise InputError(f"{path} has over {limits.CLAIMS} claims. Split the study.")
    claims: list[Values] = []
    for number, table in enumerate(tables, 1):
        try:
            claim = _read(table, conditions, pipeline, has_own)
            if any(_subject(claim) == _subject(other) for other in claims):
                raise InputError("An earlier claim compares those conditions by that measure. Keep one.")
        except InputError as error:
            raise InputError(f"Claim {number} of {path} cannot be judged. {error}") from None
        claims.append(claim)
    return claims


def claimed_conditions(claim: Values) -> list[str]:
    """The conditions that a `claim` from `read_claims` is about."""
    if "series" in claim:
        return [name for names in claim["series"] for name in names]
    return claim.get("same") or [claim["higher"], claim["lower"]]


def check_own_measures(
    claims: Sequence[Values], measures: Mapping[str, Sequence[str]], pipeline: str
) -> None:
    """Refuses a claim about an unknown measure, or one of the user's `measures` that a condition lacks."""
    from analysis.runs.study import check_measure

    every = list(dict.fromkeys(name for names in measures.values() for name in names))
    for number, claim in enumerate(claims, 1):
        try:
            check_measure(measure := claim["measure"], pipeline, every)
            for side in claimed_conditions(claim):
                if measure in every and measure not in measures[side]:
                    raise InputError(
                        f"The condition {side!r} does not have {measure} among its measures. Add it."
                    )
        except InputError as error:
            raise InputError(f"Claim {number} cannot be judged. {error}") from None


def check_measured(claims: Sequence[Values], condition: str, needs: Callable[[str], str | None]) -> None:
    """Refuses a claim about a measure for which this `condition` `needs` something."""
    for number, claim in enumerate(claims, 1):
        if condition in claimed_conditions(claim) and (lacking := needs(claim["measure"])):
            raise InputError(
                f"Claim {number} cannot be judged, because the condition {condition!r} will have no valid "
                f"{claim['measure']}. That needs {lacking}."
            )


def check_unchanged(claims: Sequence[Values], config: Values, path: Path | str) -> None:
    """A resumed study keeps the claims of its `config`, and may gain some only about new conditions."""
    stored, known = config.get("claims", []), [condition["name"] for condition in config["conditions"]]
    late = [each for each in claims if each not in stored and set(claimed_conditions(each)) <= set(known)]
    if late or any(each not in claims for each in stored):
        raise InputError(
            f"{path} has changed its claims, or the conditions of a trend, which are fixed before a study "
            "runs. Restore them, or choose a new --out. "
            "analysis.load_study(...).differences compares any measure afterwards."
        )


def _read(table: Values, conditions: Mapping[str, Values], pipeline: str, has_own: bool) -> Values:
    from analysis.runs.study import RESERVED_NAMES, check_measure

    given = {str(key).lower(): value for key, value in table.items()}
    is_whole = len(given) == len(table) and any(given.keys() == {"measure", *form} for form in _FORMS)
    if not is_whole or not all(_is_valid(key, value) for key, value in given.items()):
        written = ", ".join(f"{key} = {value!r}" for key, value in table.items())
        raise InputError(f"It has {written or 'nothing'}. {_SYNTAX}")
    measure = given["measure"].strip()
    plain = "_".join(measure.lower().replace("-", " ").split())
    if plain in RESERVED_NAMES or not has_own:
        check_measure(measure := plain, pipeline)
    for trend in given.keys() & set(_TRENDS):
        setting, series = _series(given[trend], conditions)
        return {"measure": measure, trend: setting, "series": series}
    first, second = (
        _condition(name, conditions) for name in given.get("same") or (given["higher"], given["lower"])
    )
    if first == second:
        raise InputError(f"It compares {first!r} with itself. Name two conditions.")
    if "same" in given:
        return {"measure": measure, "same": [first, second], "margin": float(given["margin"])}
    return {"measure": measure, "higher": first, "lower": second}


def _is_valid(key: str, value: Any) -> bool:
    if key == "margin":
        return _is_number(value) and 0 < value < math.inf
    if key == "same":
        return (
            isinstance(value, list | tuple)
            and len(value) == 2
            and all(isinstance(each, str) for each in value)
        )
    return isinstance(value, str)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _condition(written: str, conditions: Mapping[str, Values]) -> str:
    for name in conditions:
        if name.casefold() == written.strip().casefold():
            return name
    known = "; ".join(list(conditions)[:12])
    raise InputError(f"There is no condition {written.strip()!r}. Choose one of the study's: {known}.")


def _series(written: str, conditions: Mapping[str, Values]) -> tuple[str, list[list[str]]]:
    """The setting of a trend, and each list of conditions that differ only in that, in its order."""
    from analysis.runs.study_settings import flat_settings

    flat = {name: dict(flat_settings(settings)) for name, settings in conditions.items()}
    spellings = {key.lower(): key for settings in flat.values() for key in settings}
    setting = spellings.get(written.strip().lower().replace("-", "_"), written)
    groups: list[tuple[Values, Values]] = []  # the settings that a series shares, and its conditions' values
    for name, others in flat.items():
        value = others.pop(setting, None)
        fitting = [values for shared, values in groups if shared == others and value not in values.values()]
        if fitting:
            fitting[0][name] = value
        else:
            groups.append((others, {name: value}))
    if not (series := [values for _, values in groups if len(values) > 1]):
        raise InputError(
            f"No conditions differ in {written!r} and in nothing else. Check the setting's name, and give "
            "its values under [grid]."
        )
    _check_doses(setting, series, [values for _, values in groups])
    return setting, [sorted(values, key=values.__getitem__) for values in series]


def _check_doses(setting: str, series: list[Values], groups: list[Values]) -> None:
    """Each of the `series` must have numbers, and together they must have every value of the `groups`."""
    doses = {name: value for values in series for name, value in values.items()}
    for name, value in doses.items():
        if value is None:
            raise InputError(f"The condition {name!r} does not set {setting}. Give its value there too.")
        if not _is_number(value):
            raise InputError(
                f"The values of {setting} have no order: that of {name!r} is no number. Name a higher and a "
                "lower condition instead."
            )
    for name, value in (each for values in groups for each in values.items()):
        if value is not None and value not in doses.values():
            raise InputError(
                f"The trend would leave out {setting} = {value}, since {name!r} differs from the others in "
                "another setting too. Let them all set the same others, even where those are defaults."
            )


def _subject(claim: Values) -> tuple[str, set[str], str | None]:
    """Trends in two settings of one grid have the same conditions. A trend over two is their difference."""
    names = set(claimed_conditions(claim))
    return (
        claim["measure"],
        names,
        claim.get("rises_with", claim.get("falls_with")) if len(names) > 2 else None,
    )
