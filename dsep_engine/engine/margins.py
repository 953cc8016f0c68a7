"""How far a confidence must go to make a verdict."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from dsep_engine.solvers.bounds import ANY_GRAPH, Bounds, Job
from dsep_engine.solvers.problem import INFINITE, UNITS_PER_NAT
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.facts import Facts
from dsep_engine.values.sets import names_of, singletons
from dsep_engine.values.statements import Ancestor, And, Edge, Junction, Not, Relation, Statement


class Margins:
    """What one missed dependence readily feigns needs the `raised` margin, unless a margin was `chosen`.

    That is a cause, other than a context, and an edge of any kind between a pair that passed one of its own tests.
    The doubt is about tests, so it spares the pairs that a soft assumption speaks of.
    With `firm_arrows`, the denial of a cause needs the raised margin too.
    """

    def __init__(self, facts: Facts, chosen: float | None, assumptions: Iterable[Assumption]) -> None:
        self.usual = facts.min_confidence if chosen is None else chosen
        self.raised = max(self.usual, facts.raised_margin) if chosen is None else chosen
        passed = np.unique(
            (singletons(facts.x) | singletons(facts.y))[facts.once & facts.independent & (facts.do == 0)]
        )
        self._contexts, self._passed = facts.context, {frozenset(names_of(p, facts.variables)) for p in passed.tolist()}
        self.firm_arrows = False
        self._spared = [{*atom.names()} for each in assumptions if not each.hard for atom in each.statement.atoms()]

    def to_prove(self, statement: Statement, truth: bool = True) -> float:
        if isinstance(statement, Not):
            return self.to_prove(statement.part, not truth)
        if isinstance(statement, Junction):
            choose = max if isinstance(statement, And) == truth else min
            return choose([self.to_prove(part, truth) for part in statement.parts] or [self.usual])
        if self.firm_arrows and not truth and isinstance(statement, Ancestor):
            return self.raised
        if not (truth and isinstance(statement, Relation)) or (pair := {statement.x, statement.y}) in self._spared:
            return self.usual
        is_cause = isinstance(statement, Edge | Ancestor) and statement.x not in self._contexts
        is_disputed = not isinstance(statement, Ancestor) and pair in self._passed
        return self.raised if is_cause or is_disputed else self.usual

    def jobs(self, bounds: Bounds, goals: Sequence[int], *, loose: bool = False) -> list[Job]:
        """What settles the statements of these goals: to put a goal out of reach is to prove its opposite."""
        needs = {side: self.to_prove(bounds.goals[side ^ 1]) for goal in goals for side in (goal, goal ^ 1)}
        return [
            Job(bounds, [ANY_GRAPH, *(side for side in needs if needs[side] >= margin)], _units(margin), loose=loose)
            for margin in sorted({self.usual, *needs.values()})
        ]


def _units(margin: float) -> int:
    return min(math.floor(margin * UNITS_PER_NAT + 1e-6), INFINITE)
