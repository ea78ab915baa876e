"""A study's claims: read and checked before it runs, and fixed from then on."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from analysis.core import limits
from analysis.core.errors import InputError
from experiment.core.settings import Values

_KEYS = ("measure", "higher", "lower")


def read_claims(
    written: Any, conditions: Sequence[str], path: Path | str, pipeline: str, has_own: bool
) -> list[Values]:
    """Check and tidy the `written` [[claims]] of a study that has these `conditions`.

    If it `has_own` measures, any name may be one of those, until `check_own_measures` has seen their code.
    """
    tables = [written] if isinstance(written, dict) else written
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(
            f"Write each claim of {path} under [[claims]], with a measure, a higher and a lower."
        )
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


def check_own_measures(
    claims: Sequence[Values], measures: Mapping[str, Sequence[str]], pipeline: str
) -> None:
    """Refuses a claim about an unknown measure, or one of the user's `measures` that a condition lacks."""
    from analysis.runs.study import check_measure

    every = list(dict.fromkeys(name for names in measures.values() for name in names))
    for number, claim in enumerate(claims, 1):
        try:
            check_measure(measure := claim["measure"], pipeline, every)
            for side in claim["higher"], claim["lower"]:
                if measure in every and measure not in measures[side]:
                    raise InputError(
                        f"The condition {side!r} does not have {measure} among its measures. Add it."
                    )
        except InputError as error:
            raise InputError(f"Claim {number} cannot be judged. {error}") from None


def check_measured(claims: Sequence[Values], condition: str, needs: Callable[[str], str | None]) -> None:
    """Refuses a claim about a measure for which this `condition` `needs` something."""
    for number, claim in enumerate(claims, 1):
        if condition in (claim["higher"], claim["lower"]) and (lacking := needs(claim["measure"])):
            raise InputError(
                f"Claim {number} cannot be judged, because the condition {condition!r} will have no valid "
                f"{claim['measure']}. That needs {lacking}."
            )


def check_unchanged(claims: Sequence[Values], config: Values, path: Path | str) -> None:
    """A resumed study keeps the claims of its `config`, and may gain some only about new conditions."""
    stored, known = config.get("claims", []), [condition["name"] for condition in config["conditions"]]
    late = [
        each for each in claims if each not in stored and each["higher"] in known and each["lower"] in known
    ]
    if late or any(each not in claims for each in stored):
        raise InputError(
            f"{path} has changed its claims, which are fixed before a study runs. Restore them, or choose a "
            "new --out. analysis.load_study(...).differences compares any measure afterwards."
        )


def _read(table: Values, conditions: Sequence[str], pipeline: str, has_own: bool) -> Values:
    from analysis.runs.study import RESERVED_NAMES, check_measure

    claim = {key.lower(): value.strip() for key, value in table.items() if isinstance(value, str)}
    if len(table) != len(_KEYS) or set(claim) != set(_KEYS):
        raise InputError(f"It has {', '.join(table) or 'nothing'}. Give {', '.join(_KEYS)}, each in quotes.")
    plain = "_".join(claim["measure"].lower().replace("-", " ").split())
    if plain in RESERVED_NAMES or not has_own:
        check_measure(plain, pipeline)
        claim["measure"] = plain
    names = {name.casefold(): name for name in conditions}
    for side in "higher", "lower":
        if claim[side].casefold() not in names:
            known = "; ".join(conditions[:12])
            raise InputError(f"There is no condition {claim[side]!r}. Choose one of the study's: {known}.")
        claim[side] = names[claim[side].casefold()]
    if claim["higher"] == claim["lower"]:
        raise InputError(f"It compares {claim['higher']!r} with itself. Name two conditions.")
    return {key: claim[key] for key in _KEYS}


def _subject(claim: Values) -> tuple[str, set[str]]:
    return claim["measure"], {claim["higher"], claim["lower"]}
