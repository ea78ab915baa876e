"""The 330 colour chips of the World Color Survey: where they lie in CIELAB and on the survey's grid.

Every array has a row for each chip, in order of chip number: chip 1 is row 0. chips.csv has the credit.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from analysis.core.errors import InputError
from analysis.metrics.distributions import finite_array
from analysis.metrics.efficiency import blur

CHIPS = 330
ROWS, HUES = 10, 40  # The grid also has a column 0, of greys.
BLUR_WIDTH = 8.0  # in CIELAB units, as in Zaslavsky et al. (2018)

_WHITE = np.array([0.95047, 1.0, 1.08883])  # D65, in XYZ
_XYZ_TO_RGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])


def points() -> np.ndarray:
    """The chips' L*, a* and b*: [330, 3]."""
    return _chips()[:, 3:].copy()


def grid() -> np.ndarray:
    """Each chip's row, from 0 (white) to 9 (black), and column, 0 for grey or else 1 to 40: [330, 2]."""
    return _chips()[:, 1:3].astype(int)


def beliefs() -> np.ndarray:
    """How each chip is perceived, as a distribution over the chips: [330, 330]."""
    return blur(points(), BLUR_WIDTH)


def srgb(lab: Any = None) -> np.ndarray:
    """Red, green and blue from 0 to 1, for drawing: [colours, 3].

    `lab` holds CIELAB points [colours, 3], by default the chips. A colour that no screen shows is clipped.
    """
    lightness, a, b = (points() if lab is None else finite_array(lab, "colours", ("colours", "3"))).T
    roots = ((lightness + 16) / 116)[:, None] + np.column_stack([a / 500, np.zeros_like(a), -b / 200])
    xyz = _WHITE * np.where(roots > 6 / 29, roots**3, 3 * (6 / 29) ** 2 * (roots - 4 / 29))
    linear = np.clip(xyz @ _XYZ_TO_RGB.T, 0, 1)
    return np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def turn_hues(naming: Any, columns: int) -> np.ndarray:
    """A `naming` [330, words] with every word moved round the grid by so many hue `columns`. Greys stay."""
    naming = finite_array(naming, "naming", ("chips", "words"))
    if len(naming) != CHIPS:
        raise InputError(f"The naming has {len(naming)} rows. Give one for each of the {CHIPS} chips.")
    row, hue = grid().T
    chip_at = np.zeros((ROWS, HUES + 1), int)
    chip_at[row, hue] = np.arange(CHIPS)
    return naming[chip_at[row, np.where(hue > 0, (hue - 1 - columns) % HUES + 1, 0)]]


@cache
def _chips() -> np.ndarray:
    lines = (files(__name__) / "chips.csv").read_text(encoding="utf-8").splitlines()
    return np.loadtxt([line for line in lines if line[0].isdigit()], delimiter=",")
