"""How far a confidence must go to make a verdict."""

import math
from collections.abc import Iterable, Sequence

from dsep_engine.solvers.bounds import ANY_GRAPH, Bounds, Job
from dsep_engine.solvers.problem import INFINITE, UNITS_PER_NAT
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.facts import Facts
from dsep_engine.values.statements import Ancestor, And, Edge, Junction, Not, Statement


class Margins:
    """A cause may need more than the `usual` margin: one missed dependence readily feigns one.

    That doubt is about the direction that tests give, so it spares contexts, and the pairs that a soft assumption
    speaks of. A `chosen` margin serves for every statement.
    """

    def __init__(self, facts: Facts, chosen: float | None, assumptions: Iterable[Assumption]) -> None:
        self.usual = facts.min_confidence if chosen is None else chosen
        self.cause = max(self.usual, facts.cause_margin) if chosen is None else chosen
        self._contexts = facts.context
        self._spared = [{*atom.names()} for each in assumptions if not each.hard for atom in each.statement.atoms()]

    def to_prove(self, statement: Statement, truth: bool = True) -> float:
        if isinstance(statement, Not):
            return self.to_prove(statement.part, not truth)
        if isinstance(statement, Junction):
            choose = max if isinstance(statement, And) == truth else min
            return choose([self.to_prove(part, truth) for part in statement.parts] or [self.usual])
        if truth and isinstance(statement, Edge | Ancestor) and statement.x not in self._contexts:
            return self.usual if {statement.x, statement.y} in self._spared else self.cause
        return self.usual

    def jobs(self, bounds: Bounds, goals: Sequence[int], *, loose: bool = False) -> list[Job]:
        """What settles the statements of these goals: to put a goal out of reach is to prove its opposite."""
        needs = {side: self.to_prove(bounds.goals[side ^ 1]) for goal in goals for side in (goal, goal ^ 1)}
        return [
            Job(bounds, [ANY_GRAPH, *(side for side in needs if needs[side] >= margin)], _units(margin), loose=loose)
            for margin in sorted({self.usual, *needs.values()})
        ]


def _units(margin: float) -> int:
    return min(math.floor(margin * UNITS_PER_NAT + 1e-6), INFINITE)
