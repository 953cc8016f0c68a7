"""What all results share: the grounds that they rest on."""

from dataclasses import dataclass, field
from typing import Any

from dsep_engine.queries.clashes import Clash
from dsep_engine.render.shown import Shown, record
from dsep_engine.render.text import CAVEAT
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.spelling import spelled


@dataclass(frozen=True)
class Basis:
    """What a result rests on. `unchecked` states the assumption about the target domain, if one was made."""

    variables: tuple[str, ...]
    context: tuple[str, ...]
    facts: int
    graph_class: str
    jci: tuple[Assumption, ...]
    assumptions: tuple[Assumption, ...]
    rules: bool
    margin: float
    raised_margin: float
    unchecked: str
    notes: tuple[str, ...]
    interrupted: bool
    verdicts_only: bool
    stalled: bool = False
    timed_out: bool = False
    clash: Clash | None = None
    strategies: tuple[str, ...] = field(default=(), compare=False)

    JSON = ("variables", "context", "facts", "raised_margin", "notes", "interrupted", "clash", "strategies")

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", tuple(map(spelled, self.notes)))

    @property
    def assumed(self) -> list[str]:
        lines = [f"{GRAPH_CLASSES[self.graph_class].meaning} ({self.graph_class})", *(each.source for each in self.jci)]
        return [*lines, *(each.described for each in self.assumptions), *["the extra ASP rules"] * self.rules]


@dataclass(frozen=True, repr=False, kw_only=True)
class Result(Shown):
    basis: Basis

    def to_dict(self) -> dict[str, Any]:
        basis = self.basis
        grounds = {"assumptions": basis.assumed, "unchecked": basis.unchecked or None, "min_confidence": basis.margin}
        return super().to_dict() | record(basis, **grounds, caveat=CAVEAT)
