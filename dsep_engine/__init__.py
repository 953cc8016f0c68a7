"""Prove separating sets, orientations and equivalence-class queries from conditional-independence tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dsep_engine.adaptation.sets import Abstention as Abstention
    from dsep_engine.api import (
        Engine as Engine,
        markov_equivalent as markov_equivalent,
        perfect_facts as perfect_facts,
        run_tests as run_tests,
        write_facts as write_facts,
    )
    from dsep_engine.estimators import (
        SeparatingSetClassifier as SeparatingSetClassifier,
        SeparatingSetRegressor as SeparatingSetRegressor,
        SeparatingSetSelector as SeparatingSetSelector,
    )
    from dsep_engine.estimators.transfer import (
        TransferClassifier as TransferClassifier,
        TransferRegressor as TransferRegressor,
    )
    from dsep_engine.evidence import Source as Source
    from dsep_engine.formats import read_facts as read_facts, read_graph as read_graph, write_graph as write_graph
    from dsep_engine.graphs.mixed import Graph as Graph
    from dsep_engine.values.answers import Answer as Answer
    from dsep_engine.values.errors import Contradiction as Contradiction, InputError as InputError
    from dsep_engine.values.facts import Fact as Fact, Facts as Facts

# Each name is loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "api": ("Engine", "markov_equivalent", "perfect_facts", "run_tests", "write_facts"),
    "evidence": ("Source",),
    "estimators": ("SeparatingSetClassifier", "SeparatingSetRegressor", "SeparatingSetSelector"),
    "estimators.transfer": ("TransferClassifier", "TransferRegressor"),
    "formats": ("read_facts", "read_graph", "write_graph"),
    "graphs.mixed": ("Graph",),
    "adaptation.sets": ("Abstention",),
    "values.answers": ("Answer",),
    "values.errors": ("Contradiction", "InputError"),
    "values.facts": ("Fact", "Facts"),
}
__all__ = sorted(name for names in _HOMES.values() for name in names)


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
