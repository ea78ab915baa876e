"""Figures of a run or a study, sized to be read on a phone. They need neither pyplot nor a display.

Lines differ in marker and dashes as well as in colour.
"""

from analysis.figures.agents import learning, logged, probes
from analysis.figures.chains import sources
from analysis.figures.lineages import compare, conditions, drift, features, scores, structure, training
from analysis.figures.populations import dialects, pairs
from analysis.figures.raster import raster_png
from analysis.figures.robustness import specification_curve
from analysis.figures.spaces import colour_map, efficiency_plane, regions
from analysis.figures.studies import dose_response, dot_plot, heat_map

__all__ = [
    "colour_map",
    "compare",
    "conditions",
    "dialects",
    "dose_response",
    "dot_plot",
    "drift",
    "efficiency_plane",
    "features",
    "heat_map",
    "learning",
    "logged",
    "pairs",
    "probes",
    "raster_png",
    "regions",
    "scores",
    "sources",
    "specification_curve",
    "structure",
    "training",
]
