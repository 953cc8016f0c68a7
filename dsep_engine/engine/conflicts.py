"""Minimal sets of hard claims that no graph meets."""

import threading
from collections.abc import Sequence

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.asp import AspSolver
from dsep_engine.solvers.bounds import Job
from dsep_engine.solvers.problem import Problem
from dsep_engine.values.errors import InternalError
from dsep_engine.values.statements import And, Statement

LATTICE_UP_TO = 8


class ConflictSearch(AspSolver):
    """Grows a clashing subset from the claims that trial graphs break, then drops what it does not need.

    Earlier claims are preferred. After `work`, `finished` is set and `found` is the subset, or None if all can hold.
    """

    def __init__(self, problem: Problem, claims: Sequence[Statement], keep: Sequence[Statement]) -> None:
        super().__init__(problem, lattice=problem.acyclic and problem.n <= LATTICE_UP_TO)
        self._claims, self._keep = list(dict.fromkeys(claims)), And(tuple(keep))
        self.found: list[Statement] | None = None
        self.finished = False

    def work(self, job: Job, stop: threading.Event) -> None:
        clash = self._grow(stop)
        self.found = None if clash is None else self._shrink(clash, stop)
        self.finished = True

    def _grow(self, stop: threading.Event) -> list[Statement] | None:
        chosen: list[Statement] = []
        while isinstance(result := self._satisfy(chosen, stop), Graph):
            broken = [claim for claim in self._claims if not result.holds(claim)]
            if not broken:
                return None
            chosen += broken[: max(self.problem.n, len(chosen) // 2)]
        return result

    def _shrink(self, clash: list[Statement], stop: threading.Event) -> list[Statement]:
        for claim in [claim for claim in reversed(self._claims) if claim in clash]:
            if claim in clash:
                result = self._satisfy([other for other in clash if other != claim], stop)
                clash = clash if isinstance(result, Graph) else result
        return clash

    def _satisfy(self, claims: list[Statement], stop: threading.Event) -> Graph | list[Statement]:
        result = self.satisfy([self._keep, *claims], stop)
        if not isinstance(result, Graph):
            return [claim for claim in claims if claim in result]
        if not result.holds(And((self._keep, *claims))):
            raise InternalError(f"the solver returned a graph that breaks its conditions: {result}")
        return result
