"""Pictures of answers and graphs. Each function returns a matplotlib Figure, which needs the extra `plot`."""

from importlib.util import find_spec

from dsep_engine.values.errors import InputError

if find_spec("matplotlib") is None:
    raise InputError("pictures need matplotlib. Install it with: pip install 'dsep-engine[plot]'")

from dsep_engine.plots.canvas import SUFFIXES, as_bytes, save
from dsep_engine.plots.drift import drift
from dsep_engine.plots.figures import cactus, discovery, graphs, overview, separating_sets
