"""Prove separating sets, orientations and equivalence-class queries from conditional-independence tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dsep_engine.adaptation.sets import Abstention
    from dsep_engine.api import Engine, markov_equivalent, perfect_facts, read_facts, run_tests, write_facts
    from dsep_engine.estimators import SeparatingSetClassifier, SeparatingSetRegressor, SeparatingSetSelector
    from dsep_engine.estimators.transfer import TransferClassifier, TransferRegressor
    from dsep_engine.evidence import Source
    from dsep_engine.formats import read_graph, write_graph
    from dsep_engine.graphs.mixed import Graph
    from dsep_engine.values.answers import Answer
    from dsep_engine.values.errors import Contradiction, InputError
    from dsep_engine.values.facts import Fact, Facts

# Each name is loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "api": ("Engine", "markov_equivalent", "perfect_facts", "read_facts", "run_tests", "write_facts"),
    "evidence": ("Source",),
    "estimators": ("SeparatingSetClassifier", "SeparatingSetRegressor", "SeparatingSetSelector"),
    "estimators.transfer": ("TransferClassifier", "TransferRegressor"),
    "formats": ("read_graph", "write_graph"),
    "graphs.mixed": ("Graph",),
    "adaptation.sets": ("Abstention",),
    "values.answers": ("Answer",),
    "values.errors": ("Contradiction", "InputError"),
    "values.facts": ("Fact", "Facts"),
}

__all__ = [
    "Abstention",
    "Answer",
    "Contradiction",
    "Engine",
    "Fact",
    "Facts",
    "Graph",
    "InputError",
    "SeparatingSetClassifier",
    "SeparatingSetRegressor",
    "SeparatingSetSelector",
    "Source",
    "TransferClassifier",
    "TransferRegressor",
    "markov_equivalent",
    "perfect_facts",
    "read_facts",
    "read_graph",
    "run_tests",
    "write_facts",
    "write_graph",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
