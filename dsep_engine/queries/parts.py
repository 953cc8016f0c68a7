"""Facts, assumptions and the other parts of results, as JSON and as text."""

import math
from collections.abc import Sequence
from typing import Any

from dsep_engine.engine import Reasoner
from dsep_engine.graphs.marks import MarkedEdge
from dsep_engine.graphs.mixed import Graph
from dsep_engine.render import text
from dsep_engine.values.answers import json_number
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.facts import Fact
from dsep_engine.values.statements import Statement

Part = Fact | Assumption


def entries(owner: object, *names: str, **others: Any) -> dict[str, Any]:
    """These attributes of the owner, and further values by name, in the form that `--json` prints."""
    values = {name: getattr(owner, name) for name in names} | others
    return {name: _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Part):
        return part_to_dict(value)
    if isinstance(value, Statement | MarkedEdge):
        return str(value)
    if isinstance(value, Graph | list | tuple):
        return [_plain(each) for each in (value.edges if isinstance(value, Graph) else value)]
    if isinstance(value, float):
        return json_number(value)
    return value.to_dict() if hasattr(value, "to_dict") else value


def part_to_dict(part: Part) -> dict[str, Any]:
    common = {"statement": str(part.statement), "weight": json_number(part.weight)}
    if isinstance(part, Assumption):
        return {"kind": "assumption", **common, "source": part.source}
    log_p = text.log_p_of(part)
    test = {"p": None, "log_p": None} if log_p is None else {"p": math.exp(log_p), "log_p": json_number(log_p)}
    return {"kind": "fact", **common, **test, "rows": text.rows_of(part)}


def part_table(parts: Sequence[Part], limit: int | None) -> str:
    facts = [part for part in parts if isinstance(part, Fact)]
    assumed = [text.paragraph(f"assumed: {p.described}", "  ", "    ") for p in parts if isinstance(p, Assumption)]
    return "\n".join(filter(None, [text.fact_table(facts, limit), *assumed]))


def overruled_by(graph: Graph, reasoner: Reasoner) -> tuple[Part, ...]:
    """The facts and assumptions whose weights make up a graph's loss, heaviest first."""
    assumptions = (*reasoner.assumptions, *reasoner.jci_assumptions)
    parts: list[Part] = [*reasoner.facts.select(graph.overrules(reasoner.facts))]
    parts += [assumption for assumption in assumptions if not graph.holds(assumption.statement)]
    return tuple(sorted(parts, key=lambda part: -part.weight))
