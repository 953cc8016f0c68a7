"""The ASP back end: clingo in-process, grounded once for many queries."""

import threading
from collections.abc import Sequence

import clingo
import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.solvers.base import GroupSolver
from dsep_engine.solvers.bounds import Job
from dsep_engine.solvers.problem import INFINITE, SMALL, Problem
from dsep_engine.solvers.program import Program
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Or, Statement

MOST_STEPS = 400_000  # walks times the edges that each may follow: a few seconds of grounding
EAGER_ROWS = 400  # with more facts than this, walks are grounded only for those that a graph has got wrong


class AspSolver(GroupSolver):
    """Uses the lattice where it suits and walks elsewhere.

    Leaving facts out can only lower a loss, so every optimum is a lower bound. It is exact once its graph
    breaks none of the facts left out.
    """

    def __init__(self, problem: Problem, *, lattice: bool | None = None, lazy: bool = False) -> None:
        super().__init__(problem)
        self.lattice = problem.suits_lattice if lattice is None else lattice
        self._most_rows = MOST_STEPS // max(int((~problem.apart).sum()), 1)
        eager = problem.n <= SMALL or len(problem.cost) <= min(EAGER_ROWS, self._most_rows)
        self.rows = np.full(len(problem.cost), self.lattice or (eager and not lazy))
        self._control: clingo.Control | None = None
        self._searching: clingo.Control | None = None
        self._program: Program
        self._steps = 0

    def interrupt(self) -> None:
        if control := self._searching:
            control.interrupt()

    def minimise(self, job: Job, group: list[int], stop: threading.Event) -> None:
        bounds = job.bounds
        control, assumed = self._prepare([Or(tuple(bounds.goals[goal] for goal in group))])
        offset, graphs = self._program.offset, []

        def on_model(model: clingo.Model) -> None:
            graphs.append(self._graph(model))
            job.confirm(group, bounds.offer(graphs[-1]))

        def on_bound(bound: Sequence[int]) -> None:
            bounds.prove(group, offset + sum(bound))
            if not set(group) & set(job.pending()):
                control.interrupt()

        target = max(map(job.target, group))
        bounded = target < self.problem.ceiling and self.problem.n <= SMALL
        control.configuration.solve.opt_mode = f"opt,{target - 1 - offset}" if bounded else "opt"  # type: ignore[union-attr]
        result = self._solve(control, assumed, stop, on_model=on_model, on_unsat=on_bound)
        if result.interrupted or result.unknown:
            return
        if result.unsatisfiable:
            bounds.prove(group, target if bounded else INFINITE)
            return
        # The statistics hold the whole cost; a model's own is cut to 32 bits, as may be a bound, which only lowers it.
        cost = offset + round(sum(control.statistics["summary"].get("costs", ())))
        loss = bounds.offer(graphs[-1], cost if self.rows.all() else None)
        bounds.prove(group, cost)
        if cost < loss and not self._refine(graphs[-1]):
            stop.set()

    def satisfy(self, statements: Sequence[Statement], stop: threading.Event) -> Graph | list[Statement]:
        """A graph that meets all the statements or, if there is none, some of them that already clash."""
        control, assumed = self._prepare(statements)
        graphs: list[Graph] = []
        core: set[int] = set()
        while not stop.is_set():
            result = self._solve(
                control, assumed, stop, on_model=lambda model: graphs.append(self._graph(model)), on_core=core.update
            )
            if graphs:
                return graphs[-1]
            if result.unsatisfiable and not result.interrupted:
                return [statement for statement, literal in zip(statements, assumed, strict=True) if literal in core]
        raise TimeoutError

    def _solve(
        self, control: clingo.Control, assumed: list[int], stop: threading.Event, **callbacks: object
    ) -> clingo.SolveResult:
        self._searching = control
        try:
            if stop.is_set():
                control.interrupt()
            return control.solve(assumed, **callbacks)  # type: ignore[call-overload]
        finally:
            self._searching = None

    def _refine(self, graph: Graph) -> bool:
        """Take in facts that the graph breaks: the weightiest, and of those the ones with the smallest sets.

        False if there is no room for more.
        """
        problem = self.problem
        pairs, connected = problem.pairs, problem.connected_rows(graph)
        weight, worst = np.abs(problem.cost) * problem.broken_rows(connected), pairs.worst(connected)
        weight[pairs.row[worst[worst >= 0]]] += pairs.misfit[worst[worst >= 0]]
        unexplained = np.repeat(pairs.credit * (worst < 0), np.diff(pairs.start))
        weight[pairs.row] += unexplained
        missed = np.flatnonzero((weight > 0) & ~self.rows)
        missed = missed[np.lexsort((np.bitwise_count(problem.given[missed]), -weight[missed]))]
        _, first_of_pair = np.unique(problem.x[missed] * problem.n + problem.y[missed], return_index=True)
        taken = int(self.rows.sum())
        batch = min(max(2 * problem.n, taken // 4), self._most_rows - taken)
        if batch > 0:
            chosen = missed[np.sort(first_of_pair)[:batch]]
            self.rows[chosen] = True
            for rows, _, _ in pairs:  # a credit is charged only once all of the pair's tests are in
                if np.isin(rows, chosen).any() and connected[rows].all():
                    self.rows[rows[~self.rows[rows]][: max(self._most_rows - int(self.rows.sum()), 0)]] = True
            self._control = None
        return batch > 0

    def _prepare(self, statements: Sequence[Statement]) -> tuple[clingo.Control, list[int]]:
        """A grounded program, and its solver literal for each statement."""
        control = self._control
        if control:
            numbers = [self._program.literal(statement) for statement in statements]
        if not control or self._program.needs_walks:
            self._program = Program(self.problem, self.rows, lattice=self.lattice)
            control = self._ground(self._program.whole(statements))
            numbers = [self._program.literal(statement) for statement in statements]
        elif text := self._program.take().strip():
            self._steps += 1
            control.add(f"step{self._steps}", [], text)
            control.ground([(f"step{self._steps}", [])])
        self._control = control
        return control, [self._solver_literal(control, number) for number in numbers]

    def _solver_literal(self, control: clingo.Control, number: int) -> int:
        if number not in self._literals:
            atom = control.symbolic_atoms[clingo.Function("holds", [clingo.Number(abs(number))])]
            literal = atom.literal if atom else 0
            if not literal:  # the grounder found it false, so any atom without a rule stands for it
                with control.backend() as backend:
                    literal = backend.add_atom()
            self._literals[number], self._literals[-number] = (literal, -literal) if number > 0 else (-literal, literal)
        return self._literals[number]

    def _ground(self, text: str) -> clingo.Control:
        problem = self.problem
        messages: list[str] = []
        strategy = "bb" if problem.n <= SMALL else "usc,oll,disjoint,stratify"
        options = ["--warn=none", f"--opt-strategy={strategy}"]
        control = clingo.Control(options, logger=lambda _, message: messages.append(message))
        control.enable_cleanup = False
        try:
            control.add(problem.rules)
            control.add(text)
            control.ground()
        except RuntimeError:
            if not problem.rules:
                raise
            raise InputError(f"clingo cannot use the extra rules: {' '.join(messages).strip()}") from None
        self._literals: dict[int, int] = {}
        self._edges = [
            (atom.literal, kind, *(problem.index(end.string) for end in atom.symbol.arguments))
            for kind, name in enumerate(("edge", "confounded"))
            for atom in control.symbolic_atoms.by_signature(name, 2)
        ]
        return control

    def _graph(self, model: clingo.Model) -> Graph:
        masks = [[0] * self.problem.n, [0] * self.problem.n]
        for literal, kind, x, y in self._edges:
            masks[kind][y] |= model.is_true(literal) << x
        return self.problem.graph(*masks)
