"""What is known so far about the least loss on each side of each statement. All solvers write here."""

import math
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.graphs.separation import Lanes
from dsep_engine.solvers.problem import INFINITE, Problem
from dsep_engine.values.errors import InternalError
from dsep_engine.values.statements import TRUE, Separated, Statement

ANY_GRAPH = 0


class Bounds:
    """A goal is one side of a statement: goal g ^ 1 is the opposite of goal g, and `ANY_GRAPH` always holds.

    `upper[g]` is the directly checked loss of `witness[g]`. No graph that meets g has a loss below `lower(g)`.
    `seen[g]`, the least loss that a search has reported without a check, only feeds estimates.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.goals: list[Statement] = [TRUE, ~TRUE]
        self.upper, self.seen = [INFINITE, INFINITE], [INFINITE, INFINITE]
        self.witness: list[Graph | None] = [None, None]
        required, allowed = problem.envelope
        self._lower = [problem.offset if required.within(allowed) else INFINITE, INFINITE]
        self._numbers = {goal: number for number, goal in enumerate(self.goals)}
        self._losses: dict[Graph, int] = {}
        self._lane: dict[int, tuple[int, bool]] = {}  # of each goal on a separation, and whether it wants that open
        self._separations = Lanes.of_sets(problem.n, np.zeros((4, 0), np.uint64))
        self._lock = threading.RLock()

    def add(self, statements: Iterable[Statement]) -> list[int]:
        """The goal of each statement. Graphs met earlier bound the new ones at once."""
        with self._lock:
            start, numbers = len(self.goals), []
            for statement in statements:
                if statement not in self._numbers:
                    for side in (statement, ~statement):
                        self._numbers[side] = len(self.goals)
                        self.goals.append(side)
                        self.upper.append(INFINITE)
                        self.seen.append(INFINITE)
                        self._lower.append(0)
                        self.witness.append(None)
                numbers.append(self._numbers[statement])
            if start < len(self.goals):
                self._gather_separations()
            for graph in sorted(self._losses, key=self._losses.__getitem__)[:50]:
                self.offer(graph, goals=range(start, len(self.goals)))
            return numbers

    def _gather_separations(self) -> None:
        """One sweep over a graph checks all of them."""
        asked = {goal: each for goal, each in enumerate(self.goals) if isinstance(each, Separated)}
        sets = [[*map(self.problem.mask, (each.left, each.right, each.given, each.do))] for each in asked.values()]
        self._separations = Lanes.of_sets(self.problem.n, np.array(sets, np.uint64).reshape(-1, 4).T)
        self._lane = {goal ^ side: (lane, bool(side)) for lane, goal in enumerate(asked) for side in (0, 1)}

    def lower(self, goal: int) -> int:
        return max(self._lower[goal], self._lower[ANY_GRAPH])

    def offer(self, graph: Graph, claimed: int | None = None, goals: Iterable[int] | None = None) -> int:
        """Re-score a graph, and keep it for each goal that it serves best. Return its loss.

        Unless it is the best graph so far, it is tried only on `goals`, if those are given.
        """
        with self._lock:
            if graph not in self._losses:
                self._losses[graph] = self.problem.loss(graph)
            loss = self._losses[graph]
            if claimed is not None and claimed != loss:
                raise InternalError(f"a solver gave the loss {claimed} to a graph whose loss is {loss}: {graph}")
            goals = range(len(self.goals)) if goals is None or loss < self.upper[ANY_GRAPH] else goals
            gaining = [goal for goal in goals if loss < self.upper[goal]]
            connected = 0 if self._lane.keys().isdisjoint(gaining) else graph.open_lanes(self._separations)
            for goal in gaining:
                lane = self._lane.get(goal)
                if connected >> lane[0] & 1 == lane[1] if lane else graph.holds(self.goals[goal]):
                    self.upper[goal], self.witness[goal] = loss, graph
                    self._check(goal)
            return loss

    def prove(self, goals: Iterable[int], bound: int) -> None:
        """Record that no graph that meets one of the goals has a loss below `bound`."""
        with self._lock:
            for goal in goals:
                self._lower[goal] = max(self._lower[goal], bound if bound < self.problem.ceiling else INFINITE)
                self._lower[ANY_GRAPH] = max(self._lower[ANY_GRAPH], min(self._lower[goal], self._lower[goal ^ 1]))
                self._check(goal)
            self._check(ANY_GRAPH)

    def _check(self, goal: int) -> None:
        if self.lower(goal) > self.upper[goal]:
            raise InternalError(f"a lower bound for '{self.goals[goal]}' exceeds the loss of {self.witness[goal]}")


@dataclass(eq=False)
class Job:
    """Find the least loss of each goal or, given a `margin`, show that it exceeds the best loss by more than that.

    A solver that counts its `effort` gives up when that is spent. With `loose`, a goal is also finished by a graph
    that is certainly within the margin, which is all that a verdict needs.
    """

    bounds: Bounds
    goals: Sequence[int]
    margin: int = INFINITE
    effort: float = math.inf
    loose: bool = False
    attempts: Counter[int] = field(default_factory=Counter)  # by goal, of all solvers together

    def target(self, goal: int) -> int:
        """The lower bound that would finish a goal."""
        return min(self.bounds.upper[goal], self.bounds.upper[ANY_GRAPH] + self.margin + 1)

    @property
    def near(self) -> int:
        """The loss up to which a graph finishes the goals that it meets."""
        least = self.bounds.upper[ANY_GRAPH]
        return least + self.margin if self.loose and self.bounds.lower(ANY_GRAPH) == least else -1

    def pending(self, among: Sequence[int] | None = None) -> list[int]:
        bounds = self.bounds
        goals, near = () if self.effort <= 0 else self.goals if among is None else among, self.near
        upper, out_of_reach = bounds.upper, bounds.upper[ANY_GRAPH] + self.margin + 1
        return [goal for goal in goals if near < upper[goal] > bounds.lower(goal) < out_of_reach]

    def take(self, goals: Sequence[int]) -> list[int]:
        """Of the goals tried least often, those with the cheapest graph. They mostly share it, and so their proof."""
        ranks = {goal: (self.attempts[goal], self.bounds.upper[goal]) for goal in goals}
        first = min(ranks.values())
        group = [goal for goal in goals if ranks[goal] == first][: 1 if first[1] == INFINITE else None]
        self.attempts.update(group)
        return group

    def prove(self, group: Iterable[int], bound: int) -> None:
        """A search ignores graphs that reach a goal's target, so it proves no more than that."""
        for goal in group:
            self.bounds.prove([goal], min(bound, self.target(goal)))

    def confirm(self, group: Iterable[int], loss: int) -> None:
        """Check that the graph just offered, at this loss, really met a goal of the group."""
        if min(self.bounds.upper[goal] for goal in group) > loss:
            raise InternalError("a solver returned a graph that does not meet the condition it was given")
