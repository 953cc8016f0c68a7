"""Compare the solvers on your own facts or on a generated suite."""

from dsep_engine.bench.cases import suite
from dsep_engine.bench.comparison import compare
from dsep_engine.bench.report import Comparison, Run

__all__ = ["Comparison", "Run", "compare", "suite"]
