"""Pictures of answers and graphs. Each function returns a matplotlib Figure, which needs the extra `plot`."""

from dsep_engine.plots.canvas import check_path, png, save
from dsep_engine.plots.drift import drift
from dsep_engine.plots.figures import cactus, discovery, equivalence_class, graphs, relations, separating_sets

__all__ = [
    "cactus",
    "check_path",
    "discovery",
    "drift",
    "equivalence_class",
    "graphs",
    "png",
    "relations",
    "save",
    "separating_sets",
]
