"""Results and their parts in the form that `--json` prints."""

import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from dsep_engine.graphs.marks import MarkedEdge, MarkedGraph
from dsep_engine.graphs.mixed import Graph
from dsep_engine.render import text
from dsep_engine.values.answers import json_number
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.facts import Fact
from dsep_engine.values.statements import Statement


def record(owner: Any, *names: str, **others: Any) -> dict[str, Any]:
    """The named attributes and further values. The default is what the owner's classes list in `JSON`, or else all."""
    listed = [name for kind in type(owner).__mro__ for name in vars(kind).get("JSON", ())]
    usual = listed if hasattr(owner, "JSON") else vars(owner)
    return plain({name: getattr(owner, name) for name in names or usual} | others)


def plain(value: Any) -> Any:
    match value:
        case float():
            return json_number(value)
        case Statement() | MarkedEdge():
            return str(value)
        case Graph() | MarkedGraph():
            return plain(value.edges)
        case list() | tuple():
            return [*map(plain, value)]
        case Mapping():
            return {name: plain(each) for name, each in value.items()}
        case Assumption():
            return record(value, kind="assumption")
        case Fact():
            log_p = text.log_p_of(value)
            test = {"p": None if log_p is None else math.exp(log_p), "log_p": log_p, "rows": text.rows_of(value)}
            return record(value, "statement", "weight", kind="fact", **test)
    return value.to_dict() if hasattr(value, "to_dict") else record(value) if is_dataclass(value) else value
