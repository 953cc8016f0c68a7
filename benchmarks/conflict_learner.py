"""Our conflict learner against Glucose and CaDiCaL, on whole jobs: CPU seconds on one core.

A library is tried in two ways: in the learner's place inside branch and cut, and alone on the same clauses.
Either way it bounds the loss by cores, as PySAT has no compiled constraint for a weighted sum in these solvers.
"""

import threading
import time
from contextlib import ExitStack
from copy import copy
from functools import partial
from itertools import combinations, permutations
from unittest.mock import patch

from harness import Bench, separations, table, timing, total
from pysat.solvers import Solver as PySat

from dsep_engine.engine import Reasoner
from dsep_engine.solvers import warm_up
from dsep_engine.solvers.bounds import Job
from dsep_engine.solvers.cnf import Lattice
from dsep_engine.solvers.sat import SatSolver
from dsep_engine.values.statements import Ancestor, Confounded, Edge

LIBRARIES = {"Glucose": "glucose4", "CaDiCaL": "cadical195"}
CONFLICTS = 2_000  # for each attempt


class Library(PySat):
    """CaDiCaL cannot be interrupted, so both work in stretches of conflicts, between which the clock is heard."""

    def __init__(self, library, name):
        super().__init__(library)

    def conf_budget(self, budget):
        super().conf_budget(10 * CONFLICTS if budget < 0 else budget)

    def solve_limited(self, assumptions, expect_interrupt):
        return super().solve_limited(assumptions)

    def get_core(self):
        return list(dict.fromkeys(super().get_core() or ()))

    def interrupt(self):
        pass

    clear_interrupt = interrupt


class InPlace(SatSolver):
    """Has the methods of `Refuter`. What it proves under the fixed literals stays in a copy of the bounds."""

    def __init__(self, lattice, rules):
        super().__init__(lattice.problem)
        self._shared_variables, self._given = Lattice(lattice.problem).count, []

    def restrict(self, given):
        self._given = [literal for literal in given.tolist() if abs(literal) <= self._shared_variables]

    def _solve(self, job, group, assumed, stop, **options):
        return super()._solve(job, group, [*self._given, *assumed], stop, **options)

    def attempt(self, job, goal, effort):
        bounds = copy(job.bounds)
        bounds._lower, bounds._check = list(bounds._lower), lambda goal: None
        part = Job(bounds, [goal], job.margin, CONFLICTS)
        self.minimise(part, [goal], threading.Event())
        if self._given:
            self._base = self.problem.offset, self._lattice.soft
        return bounds.lower(goal) >= job.target(goal)


class Absent:
    def __init__(self, lattice, rules):
        pass

    def restrict(self, given):
        pass

    def attempt(self, job, goal, effort):
        return False


def run(facts, statements, exact, solver="auto", learner=None, library="glucose4"):
    with ExitStack() as patches:
        patches.enter_context(patch("dsep_engine.solvers.sat.PySat", partial(Library, library)))
        for module in ("lp", "branching") if learner else ():
            patches.enter_context(patch(f"dsep_engine.solvers.{module}.Refuter", learner))
        start = time.process_time()
        reasoner = Reasoner(
            facts, solver=solver, jobs=1, probabilities=False, all_exact=True, time_limit=bench.time_limit
        )
        answers = reasoner.answer(statements, exact=exact) if statements else []
        bounds = {str(each.statement): each.bounds for each in answers} or {"loss": reasoner.best_graph().bounds}
        seconds = time.process_time() - start
    done = all(low == high for low, high in bounds.values()) if exact else all(a.verdict != "unknown" for a in answers)
    return {"seconds": seconds, "done": done, "bounds": bounds}


def relations(facts):
    directed = [kind(*pair) for kind in (Ancestor, Edge) for pair in permutations(facts.variables, 2)]
    return directed + [Confounded(*pair) for pair in combinations(facts.variables, 2)]


bench = Bench(__doc__, cases=3, tunnel=0, test="gaussian", time_limit=20.0, contenders=[""])
contenders = {"ours": {}, "no learner": {"learner": Absent}}
contenders |= {f"{name} in its place": {"learner": InPlace, "library": each} for name, each in LIBRARIES.items()}
contenders |= {f"{name} alone": {"solver": "sat", "library": each} for name, each in LIBRARIES.items()}
jobs = {
    "16 set confidences, 6 variables": (bench.adaptation_cases([6]), separations, True),
    "32 set confidences, 7 variables": (bench.adaptation_cases([7]), separations, True),
    "75 relation confidences, 6 variables": (bench.observational_cases([6]), relations, True),
    "one optimum, 8 variables": (bench.observational_cases([8]), lambda facts: None, True),
    "256 set verdicts, 10 variables": (bench.adaptation_cases([10]), separations, False),
}
warm_up()
rows = []
for job, (cases, ask, exact) in jobs.items():
    if bench.only and job.split()[0] not in bench.only:
        continue
    results = {who: [] for who in contenders if any(who.startswith(start) for start in ("ours", *bench.contenders))}
    for name, study in cases:
        facts = getattr(study, "facts", study)
        for who, found in results.items():
            found.append(run(facts, ask(facts), exact, **contenders[who]))
        bench.agree(name, {who: found[-1] for who, found in results.items()})
    totals = {who: total(found) for who, found in results.items()}
    ratios = {who: f" ({each['seconds'] / totals['ours']['seconds']:.1f}x)" for who, each in totals.items()}
    rows.append({"Job": job} | {who: timing(each) + ratios[who] * (who != "ours") for who, each in totals.items()})
table(f"CPU seconds for {bench.cases} cases of each job", rows)
bench.finish()
