"""The specification curve of a claim."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.core.errors import InputError
from analysis.figures.drawing import COLOURS, printable

if TYPE_CHECKING:
    from analysis.runs.robustness import Robustness

# By outcome: colour, marker, and whether the marker is filled.
_LOOKS = {
    "held": (COLOURS[0], "o", True),
    "unclear": (COLOURS[6], "o", False),
    "reversed": (COLOURS[1], "v", True),
    "nothing_learnt": ("#888888", "x", True),
    "not_judged": ("#888888", "s", False),
}
_WIDTH, _CURVE, _ROW, _LEGEND = 5.4, 2.1, 0.175, 0.95  # inches
_LABEL_LENGTH, _NUMBERED = 24, 20


def specification_curve(robustness: "Robustness", claim: int = 1) -> Figure:
    """A claim's difference in each set-up, in rising order, above the values that the set-up had.

    Set-ups that are counted apart come last. The dashed line is the difference in the study itself.
    """
    if not hasattr(robustness, "verdicts"):
        raise InputError(
            f"{robustness!r} has no set-ups to draw. Give what analysis.load_robustness returns."
        )
    if claim not in robustness.claims.index:
        raise InputError(f"There is no claim {claim!r}. Choose from 1 to {len(robustness.claims)}.")
    rows = robustness.verdicts[robustness.verdicts["claim"] == claim]
    rows = rows.assign(apart=rows["outcome"].map(list(_LOOKS).index).clip(lower=2))
    rows = rows.sort_values(["apart", "difference"]).assign(place=np.arange(len(rows)))
    vary, stated = robustness.record.vary, robustness.study.stated_claims[claim - 1]
    lines = [(name, label) for name, labels in vary.items() for label in (None, *labels)]
    height = _CURVE + _ROW * len(lines) + _LEGEND
    figure = Figure((_WIDTH, height))
    curve, values = figure.subplots(2, sharex=True, height_ratios=[_CURVE, _ROW * len(lines)])

    size, legend = float(np.clip(150 / len(rows), 1.5, 6)), []
    for outcome, (colour, marker, is_filled) in _LOOKS.items():
        if (own := rows[rows["outcome"] == outcome]).empty:
            continue
        look = {"color": colour, "marker": marker, "mfc": colour if is_filled else "white", "ls": ""}
        legend.append(Line2D([], [], **look, label=outcome.replace("_", " ")))  # type: ignore[arg-type]
        curve.vlines(own["place"], own["low"], own["high"], color=colour, lw=size / 4)
        curve.plot(own["place"], own["difference"], **look, ms=size)
        chosen = robustness.set_ups.loc[own["set_up"]]
        marks = [[lines.index((name, label)) for label in chosen[name]] for name in vary]
        values.plot(np.tile(own["place"], len(vary)), np.ravel(marks), **look, ms=size * 0.85)
    curve.axhline(0, color="#333333", lw=0.8, zorder=1)
    if stated.margin:
        legend.append(curve.axhspan(-stated.margin, stated.margin, color="#dcebf5", zorder=0, label="margin"))
    if not np.isnan(own_difference := robustness.study.claims["difference"].iloc[claim - 1]):
        legend.append(
            curve.axhline(own_difference, color=COLOURS[2], ls="--", lw=1, label="the study itself")
        )

    curve.set_ylabel("Difference")
    curve.locator_params(axis="y", nbins=5)
    curve.ticklabel_format(axis="y", style="plain", useOffset=False)
    curve.tick_params(bottom=False)
    curve.spines[["top", "right", "bottom"]].set_visible(False)
    texts = [_short(name if label is None else label) for name, label in lines]
    values.set_yticks(range(len(lines)), texts, fontsize=9, parse_math=False)
    for place, ((_, label), text) in enumerate(zip(lines, values.get_yticklabels(), strict=True)):
        if label is None:
            text.set_fontweight("bold")
        else:
            values.axhline(place, color="#e6e6e6", lw=0.8, zorder=0)
    numbered = rows if len(rows) <= _NUMBERED else rows[:0]
    values.set_xticks(numbered["place"], numbered["set_up"], fontsize=9)
    values.set(xlim=(-0.6, len(rows) - 0.4), ylim=(len(lines) - 0.4, -0.6), xlabel="Set-up")
    values.tick_params(length=0)
    values.spines[:].set_visible(False)
    left = max(0.85, 0.15 + 0.085 * max(map(len, texts))) / _WIDTH
    figure.subplots_adjust(left=left, right=0.99, bottom=_LEGEND / height, top=1 - 0.1 / height, hspace=0.03)
    figure.legend(handles=legend, loc="lower center", ncols=4, frameon=False, columnspacing=1, fontsize=9)
    return figure


def _short(label: str) -> str:
    label = printable(label)
    return label if len(label) <= _LABEL_LENGTH else f"{label[: _LABEL_LENGTH - 9]}…{label[-8:]}"
