"""The least loss, a graph that has it, and whether a given graph does."""

import math
from dataclasses import dataclass, replace
from typing import Any

from dsep_engine.engine import Fit
from dsep_engine.graphs.marks import MarkedGraph, graph_claims
from dsep_engine.graphs.mixed import Graph
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.explain import Part, overruled_by
from dsep_engine.queries.results import Result
from dsep_engine.render import text
from dsep_engine.render.shown import record
from dsep_engine.values.budget import Budget
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.deferred import Frame, Network, frame_of
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.statements import And

_ROUNDING = 0.0005  # weights are kept to 0.001 nat


@dataclass(frozen=True, repr=False, kw_only=True)
class BestGraph(Result):
    """A graph, its loss, and the facts and assumptions that it overrules, heaviest first.

    The least loss lies within `bounds`. Unless `exact`, the graph is only the best one found in time.
    """

    graph: Graph | None
    loss: float
    bounds: tuple[float, float]
    exact: bool
    overruled: tuple[Part, ...]
    explain: bool = False

    template = "fit"
    JSON = ("loss", "bounds", "exact", "graph", "overruled")

    def require_graph(self) -> Graph:
        if self.graph is None:
            raise InputError("no graph that meets the hard input was found in time. Raise --time-limit.")
        return self.graph

    def to_networkx(self) -> Network:
        return self.require_graph().to_networkx()

    def to_pandas(self) -> Frame:
        """One row an edge."""
        return frame_of([(e.x, e.symbol, e.y) for e in self.require_graph().edges], columns=["x", "kind", "y"])


@dataclass(frozen=True, repr=False, kw_only=True)
class GraphCheck(BestGraph):
    """The user's `graph`, or the best member of their class, beside the `best` of all."""

    best: BestGraph

    template = "check"

    @property
    def among_best(self) -> bool | None:
        """None if time ran out before the bounds decided."""
        low, high = self.best.bounds
        if self.bounds[0] == math.inf or self.bounds[0] > high + _ROUNDING:
            return False
        return True if self.loss <= low + _ROUNDING else None

    @property
    def is_barred(self) -> bool:
        """Whether its loss is infinite for a cause that is not among the `overruled`."""
        return self.bounds[0] == math.inf and not any(part.weight == math.inf for part in self.overruled)

    def to_dict(self) -> dict[str, Any]:
        best = record(self.best, "loss", "bounds", "exact", "graph")
        return {"among_best": self.among_best, "best": best} | super().to_dict()


def _scored(fit: Fit, ensemble: Ensemble, *notes: str) -> dict[str, Any]:
    overruled = () if fit.graph is None else overruled_by(fit.graph, ensemble.reasoners[0])
    return vars(fit) | {"overruled": overruled, "basis": ensemble.basis(*notes, every_choice=False)}


def best_graph(ensemble: Ensemble, budget: Budget, *, explain: bool = False) -> BestGraph:
    return BestGraph(**_scored(ensemble.reasoners[0].best_graph(budget=budget), ensemble), explain=explain)


def check_graph(ensemble: Ensemble, claim: Graph | MarkedGraph, *, explain: bool = False) -> GraphCheck:
    names = ensemble.facts.variables
    for name in claim.variables:
        require_known(name, names, "variable in the graph")
    budget, reasoner = ensemble.budget, ensemble.reasoners[0]
    absent = [name for name in names if name not in claim.variables]
    notes = [f"The graph lacks {text.listed(absent)}, so it is taken to give them no edges."] if absent else []
    if isinstance(claim, Graph):
        claim = Graph.of(claim.edges, names, sigma=GRAPH_CLASSES[reasoner.graph_class].sigma)
    else:
        claim = replace(claim, variables=names)
    if isinstance(claim, Graph) and not (ensemble.options.rules or GRAPH_CLASSES[reasoner.graph_class].asp_only):
        loss = reasoner.loss(claim)
        fit = Fit(loss, (loss, loss), True, claim)
    else:
        fit = reasoner.best_graph(And(graph_claims(claim)), budget=budget.share(0.5))
    return GraphCheck(best=best_graph(ensemble, budget), explain=explain, **_scored(fit, ensemble, *notes))
