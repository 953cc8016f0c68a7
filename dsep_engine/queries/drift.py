"""How the mechanisms that change differ across domains or time."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from dsep_engine.queries.choice import survey_for
from dsep_engine.queries.discover import discover
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.queries.results import Result
from dsep_engine.values.budget import Budget
from dsep_engine.values.deferred import Frame, frame_of
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Facts

if TYPE_CHECKING:
    from dsep_engine.citests import Study
    from dsep_engine.data.dataset import Dataset
    from dsep_engine.evidence import Mechanism

_COLUMNS = ["variable", "parameter", "place", "estimate", "error"]


@dataclass(frozen=True, repr=False, kw_only=True)
class Drift(Result):
    """A linear summary of each numeric variable that is proved adjacent to a context. These are estimates."""

    mechanisms: tuple[Mechanism, ...]

    template = "drift"

    def _records(self) -> list[tuple[Any, ...]]:
        return [
            (each.variable, parameter, place, float(each.estimates[row, column]), float(each.errors[row, column]))
            for each in self.mechanisms
            for column, parameter in enumerate(each.parameters)
            for row, place in enumerate(each.places)
        ]

    def to_dict(self) -> dict[str, Any]:
        rows = ([cell.isoformat() if isinstance(cell, datetime) else cell for cell in row] for row in self._records())
        return {"drift": [dict(zip(_COLUMNS, row, strict=True)) for row in rows]} | super().to_dict()

    def to_pandas(self) -> Frame:
        """One row for each parameter in each domain or window, with its standard error."""
        return frame_of(self._records(), columns=_COLUMNS)


def check_drift(source: Facts | Study) -> Dataset:
    if isinstance(source, Facts):
        raise InputError("--drift needs the data themselves, and these facts come without. Give the data table.")
    if not source.data.context:
        raise InputError("--drift compares domains or times. Name them with --domain, --time or --context.")
    return source.data


def drift(ensembles: Ensembles, budget: Budget) -> Drift:
    """Each variable is regressed on those neighbours that it is proved not to cause."""
    from dsep_engine.evidence import mechanism_of
    from dsep_engine.queries.evidence import Outline

    data, mechanisms = check_drift(ensembles.source), []
    if survey_for(ensembles, budget):
        found, system = discover(ensembles, budget), [name for name in data.variables if name not in data.context]
        outline, basis = Outline(data.context, system, {a.statement: a.verdict for a in found}), found.basis
    else:
        outline, basis = Outline.of(ensemble := ensembles.started(budget), budget), ensemble.basis()
    for name in filter(outline.changing, outline.system):
        neighbours = [other for other in outline.system if other != name and outline.adjacent(other, name) == "proved"]
        causes = [other for other in neighbours if outline.ancestor(name, other) == "refuted"]
        mechanisms.append(mechanism_of(data, name, causes))
    return Drift(mechanisms=tuple(filter(None, mechanisms)), basis=basis)
