"""From least losses to confidences."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dsep_engine.engine.chances import Chances
from dsep_engine.engine.conflicts import ConflictSearch
from dsep_engine.engine.margins import Margins
from dsep_engine.engine.movement import Movement
from dsep_engine.engine.verifying import solved_again
from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers import SOLVERS
from dsep_engine.solvers.base import race
from dsep_engine.solvers.bounds import ANY_GRAPH, Bounds, Job
from dsep_engine.solvers.portfolio import Portfolio
from dsep_engine.solvers.problem import INFINITE, UNITS_PER_NAT, Problem, to_nats
from dsep_engine.solvers.program import Program
from dsep_engine.values.answers import Answer
from dsep_engine.values.assumptions import JCI_LEVELS, Assumption, jci_assumptions
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import Contradiction, InputError, InternalError, require_known
from dsep_engine.values.facts import Fact, Facts
from dsep_engine.values.grammar import parse
from dsep_engine.values.options import SolveOptions
from dsep_engine.values.parallel import cores
from dsep_engine.values.statements import Statement

SOLVING_SHARE = 0.85  # of the time, before graphs are sampled
# Past so many variables, or with interventions, exact confidences get only so many seconds.
ALL_EXACT, EXACT_SECONDS = 6, 7.0
# Past so many, where tests count once, few would be reached in that time, so they get only so many conflicts too.
MOSTLY_EXACT, ROUNDS, ROUND_EFFORT, FAIR_SHARE = 8, 4, 5000, 0.1


@dataclass(frozen=True)
class Fit:
    """The best graph found, its loss, and certain bounds on the least loss. `graph` is None if none was found."""

    loss: float
    bounds: tuple[float, float]
    exact: bool
    graph: Graph | None


class Reasoner:
    """Answers questions about one set of facts. Every call builds on the graphs and bounds of earlier ones.

    `settings` are the fields of `SolveOptions`.
    """

    def __init__(
        self,
        facts: Facts,
        *,
        assume: Iterable[str | Statement | Assumption] = (),
        **settings: Any,
    ) -> None:
        options = SolveOptions(**settings)
        self.facts, self.time_limit, self.progress = facts, options.time_limit, options.progress
        self.jci, self.graph_class = require_known(options.jci or facts.jci, JCI_LEVELS, "JCI level"), options.graph
        self.assumptions = tuple(Assumption.read(item, facts.variables) for item in assume)
        self.margins = Margins(facts, options.min_confidence, self.assumptions)
        self.jci_assumptions = jci_assumptions(facts.variables, facts.context, self.jci)
        self._settings, self._all_exact, self.stalled = settings, options.all_exact, False
        self._problem_of = partial(
            Problem, assumptions=self.assumptions, jci=self.jci, graph_class=options.graph, rules=options.rules
        )
        self._problem = self._problem_of(facts)
        self._read([])
        self._bounds = Bounds(self._problem)
        self._chances = Chances(facts, self._problem_of, options.probabilities and not self._problem.rules)
        self.portfolio = Portfolio(self._problem, require_known(options.solver, SOLVERS, "solver"), cores(options.jobs))

    def __reduce__(self) -> tuple[Callable[[], Reasoner], tuple[()]]:
        """Another machine gets the problem, and starts its own solvers."""
        return partial(Reasoner, self.facts, assume=self.assumptions, **self._settings), ()

    @cached_property
    def unassuming(self) -> Reasoner:
        """The same, but with assumptions that only break ties."""
        light = [replace(each, weight=1 / UNITS_PER_NAT) for each in self.assumptions]
        return Reasoner(self.facts, assume=light, **self._settings)

    def answer(
        self,
        statements: Iterable[str | Statement],
        *,
        exact: bool = True,
        budget: Budget | None = None,
        part: float = 1,
    ) -> list[Answer]:
        """Settle every verdict, then, if `exact` and time allows, the confidences, the smallest first.

        Where several calls serve one command, this one gets a `part` of the seconds for confidences.
        """
        budget = budget or Budget(self.time_limit)
        asked = self._read(statements)
        once = bool(len(self._problem.pairs))
        verdicts = self.margins.jobs(self._bounds, self._bounds.add(asked), loose=once)
        solving = budget.share(SOLVING_SHARE if self._chances.wanted else 1)
        for job in verdicts:
            self._run(job, solving, "verdicts")
        self._chances.draw(self._bounds.witness[ANY_GRAPH], budget)
        for job in verdicts:
            self._run(job, budget, "verdicts")
        if exact:
            self._sharpen(verdicts[0].goals, budget, part * EXACT_SECONDS)
        return self.so_far(asked, budget)

    def _sharpen(self, goals: Sequence[int], budget: Budget, seconds: float) -> None:
        """Seek exact confidences: to the end, for a while, or in rounds for as long as each settles a fair share."""
        problem, effort, rounds = self._problem, math.inf, 1
        if not self._all_exact and (problem.n > ALL_EXACT or problem.do.any()):
            budget = budget.at_most(seconds)
            if problem.n > MOSTLY_EXACT and len(problem.pairs):
                effort, rounds = ROUND_EFFORT, ROUNDS
        unsettled = Job(self._bounds, goals).pending
        for _ in range(rounds):
            before = len(unsettled())
            self._run(Job(self._bounds, goals, effort=effort), budget, "exact confidences (Ctrl-C keeps the verdicts)")
            if len(unsettled()) >= before * (1 - FAIR_SHARE):
                break

    def verify(self, answers: Sequence[Answer], budget: Budget) -> list[bool]:
        """For each answer, whether clingo or PySAT reached its verdict in time. Another verdict is a fault of ours."""
        settled = [answer.statement for answer in answers if answer.verdict != "unknown"]
        bounds = solved_again(self._bounds, settled, self.margins, budget)
        reached = []
        for answer, goal in zip(answers, bounds.add(answer.statement for answer in answers), strict=True):
            again = replace(answer, bounds=_confidence_bounds(bounds, goal)).verdict
            if again != answer.verdict and "unknown" not in (again, answer.verdict):
                raise InternalError(f"'{answer.statement}' came out {answer.verdict}, and on verifying {again}")
            reached.append(again == answer.verdict != "unknown")
        return reached

    def so_far(self, statements: Sequence[Statement], budget: Budget) -> list[Answer]:
        """The bounds that are known already, with probabilities."""
        self._chances.draw(self._bounds.witness[ANY_GRAPH], budget)
        goals, chances = self._bounds.add(statements), self._chances.of(statements)
        return [self._answer(*each) for each in zip(statements, goals, chances, strict=True)]

    def best_graph(self, where: str | Statement | None = None, *, budget: Budget | None = None) -> Fit:
        """The least loss and a graph that has it, among those where a statement holds if one is given."""
        bounds = self._bounds
        goal = ANY_GRAPH if where is None else bounds.add(self._read([where]))[0]
        self._run(Job(bounds, sorted({ANY_GRAPH, goal})), budget or Budget(self.time_limit), "best graph")
        low, high, witness = to_nats(bounds.lower(goal)), to_nats(bounds.upper[goal]), bounds.witness[goal]
        return Fit(high, (low, high), low == high, witness and witness.over(self.facts.variables))

    def loss(self, graph: Graph, *, budget: Budget | None = None) -> float:
        """The weight of all that a graph contradicts: infinite if any of it is hard."""
        for name in graph.variables:
            require_known(name, self.facts.variables)
        if self._problem.rules:  # only clingo can tell whether the graph meets them
            return self.best_graph(graph.over(self.facts.variables).description(), budget=budget).loss
        return to_nats(self._problem.loss(Graph.of(graph.edges, self._problem.variables, sigma=self._problem.sigma)))

    def conflict[Part: Fact | Assumption](
        self, parts: Sequence[Part], *, keep: Iterable[Statement] = (), budget: Budget | None = None
    ) -> tuple[Part, ...] | None:
        """A minimal subset of `parts`, all taken as hard, that no graph meets together with `keep`; None if one does.

        This reasoner's own facts and assumptions play no part. Raises `TimeoutError` when the budget is spent.
        """
        bare = Problem(self.facts.select(slice(0)), graph_class=self.graph_class, rules=self._settings.get("rules", ""))
        plainest_first = sorted(parts, key=lambda part: (len(part.given) if isinstance(part, Fact) else -1, str(part)))
        by_statement = {part.statement: part for part in reversed(plainest_first)}
        search = ConflictSearch(bare, [part.statement for part in plainest_first], list(keep))
        budget = budget or Budget(self.time_limit)
        with budget.interruptible():
            race([search], Job(self._bounds, []), budget.remaining)
        if not search.finished:
            raise TimeoutError("time ran out before a minimal set was found")
        return None if search.found is None else tuple(by_statement[statement] for statement in search.found)

    def export(self, suffix: str) -> str:
        """The problem as a self-contained ASP program (".lp") or as weighted CNF (".wcnf")."""
        problem = self._problem
        if require_known(suffix, (".lp", ".wcnf"), "problem format") == ".wcnf":
            from dsep_engine.solvers.cnf import weighted_cnf

            return weighted_cnf(problem)
        return Program(problem, np.ones_like(problem.hard), lattice=problem.suits_lattice).whole() + problem.rules

    def _read(self, statements: Iterable[str | Statement]) -> list[Statement]:
        parsed = [parse(statement, self.facts.variables) for statement in statements]
        if not self._problem.acyclic and self._problem.adjusts(parsed):
            raise InputError("adjustment sets are defined here for acyclic graphs only. Use --graph admg or dag.")
        return parsed

    def _run(self, job: Job, budget: Budget, label: str) -> None:
        if job.pending() and not budget.expired:
            with budget.interruptible(), closing(Movement(job, label if self.progress else "")) as movement:
                self.portfolio.run(job, budget.remaining, partial(movement.look, budget))
                self.stalled = bool(job.pending()) and movement.has_stopped()
        if self._bounds.lower(ANY_GRAPH) == INFINITE:
            raise self._contradiction(budget)

    def _contradiction(self, budget: Budget) -> Contradiction:
        hard: list[Fact | Assumption] = [*self.jci_assumptions, *(each for each in self.assumptions if each.hard)]
        hard += self.facts.select(self.facts.weight == math.inf)
        message, conflict = f"no {self.graph_class} graph meets the hard facts and assumptions.", None
        with suppress(TimeoutError):
            conflict = self.conflict(hard, budget=budget)
        if conflict:
            described = (part.described if isinstance(part, Assumption) else str(part) for part in conflict)
            message += " These already clash, and none of them can be left out:\n  " + "\n  ".join(described)
        return Contradiction(message, conflict or ())

    def _answer(self, statement: Statement, goal: int, chance: float | None) -> Answer:
        bounds = self._bounds
        low, high = _confidence_bounds(bounds, goal)
        best_false, best_true = (min(bounds.upper[side], bounds.seen[side]) for side in (goal ^ 1, goal))
        estimate = _difference(best_false, best_true, 0.0)
        if math.isinf(estimate) and low != high:  # no graph was found on one side, which is not to say there is none
            estimate = 0.0
        if chance is not None and (low == math.inf or high == -math.inf):
            chance = float(low > 0)
        confidence = min(max(estimate, low), high)
        margins = (self.margins.to_prove(statement, truth) for truth in (True, False))
        return Answer(statement, confidence, (low, high), *margins, scope=self.facts.variables, probability=chance)


def _confidence_bounds(bounds: Bounds, goal: int) -> tuple[float, float]:
    low = _difference(bounds.lower(goal ^ 1), bounds.upper[goal], -math.inf)
    return low, _difference(bounds.upper[goal ^ 1], bounds.lower(goal), math.inf)


def _difference(false_loss: int, true_loss: int, if_both_infinite: float) -> float:
    if max(false_loss, true_loss) < INFINITE:
        return (false_loss - true_loss) / UNITS_PER_NAT
    return if_both_infinite if false_loss == true_loss else to_nats(false_loss) - to_nats(true_loss)
