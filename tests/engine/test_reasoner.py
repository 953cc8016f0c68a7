import math
import signal
import threading
from itertools import permutations

import brute
import numpy as np
import pytest
from backends import cache_kernels, reasoner

from dsep_engine import run_tests
from dsep_engine.engine import Reasoner
from dsep_engine.simulate import random_graph, simulate
from dsep_engine.solvers.asp import AspSolver
from dsep_engine.solvers.base import Solver, race
from dsep_engine.solvers.bounds import ANY_GRAPH, Job
from dsep_engine.solvers.evident import prove_evident
from dsep_engine.solvers.local import LocalSearch
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import Contradiction, InputError, InternalError
from dsep_engine.values.facts import Fact, Facts
from dsep_engine.values.sets import all_statements, names_of
from dsep_engine.values.statements import Adjacent, Ancestor

CHAIN = Facts.of([Fact("a", "b", (), False, 4), Fact("b", "c", (), False, 4), Fact("a", "c", ("b",), True, 2)])


def test_the_margin_decides_between_proved_and_open():
    verdicts = [Reasoner(CHAIN, min_confidence=m).answer(["not a -- c"])[0].verdict for m in (0, 1.999, 2)]
    assert verdicts == ["proved", "proved", "open"]


def test_no_time_gives_unknown():
    (answer,) = Reasoner(CHAIN).answer(["a -- c"], budget=Budget(0))
    assert (answer.verdict, answer.exact, answer.bounds) == ("unknown", False, (-math.inf, math.inf))


def test_ctrl_c_returns_what_is_known():
    class Interrupting(Solver):
        def work(self, job, stop):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            stop.wait()

    reasoner = Reasoner(CHAIN, solver="asp")
    reasoner.answer(["a -- c"])
    reasoner.portfolio.named = Interrupting(reasoner._problem)
    known, new = reasoner.answer(["a -- c", "a -> b and not a -> b"], budget=(budget := Budget(60)))
    assert budget.cancelled
    assert (known.confidence, new.verdict) == (-2, "unknown")


def test_a_wrong_loss_from_a_solver_is_an_internal_error():
    class Lying(Solver):
        def work(self, job, stop):
            job.bounds.offer(self.problem.graph([0, 0, 0], [0, 0, 0]), claimed=0)

    reasoner = Reasoner(CHAIN, solver="asp")
    reasoner.portfolio.named = Lying(reasoner._problem)
    with pytest.raises(InternalError):
        reasoner.best_graph()


def test_a_contradiction_names_a_minimal_conflict():
    with pytest.raises(Contradiction) as caught:
        Reasoner(Facts.of([Fact("a", "c")], "abcd"), assume=["a -> b", "d -> a", "b -> c"]).best_graph()
    assert set(map(str, caught.value.conflict)) == {"a -> b", "b -> c", "a _||_ c"}


@pytest.mark.parametrize("solver", ["asp", "sat", "auto"])
def test_weights_that_overflow_32_bits_together(solver):
    cache_kernels()
    names = tuple("abcde")
    rows = [Fact("a", "b", given, True, 900_000) for given in brute.subsets("cde")]
    assert Reasoner(Facts.of(rows, names), solver=solver).answer(["a -> b"])[0].bounds == (-7_200_000,) * 2


def test_extra_rules_restrict_the_graphs():
    assert Reasoner(CHAIN, rules=':- confounded(_,_). :- edge(_,"a").').answer(["b -> c"])[0].verdict == "proved"
    with pytest.raises(InputError, match="extra rules"):
        Reasoner(CHAIN, rules=":- edge(X").best_graph()


def test_the_last_of_64_variables():
    cache_kernels()
    names = [f"v{number:02}" for number in range(64)]
    facts = Facts.of([Fact("v00", "v62", ("v63",), True, 2), Fact("v00", "v62", (), False, 3)], names)
    assert Reasoner(facts).best_graph().bounds == (0, 0)


@pytest.mark.parametrize("n", [5, 6, 7, 8])
def test_bounds_on_the_path_for_many_variables_contain_the_exact_confidence(n):
    cache_kernels()
    names = tuple("abcdefgh"[:n])
    for seed in range(3):
        facts, assumptions, jci, queries = brute.random_problem(seed, names, names[:1], most_facts=30)
        soft = [Assumption(each.statement, min(each.weight, 9)) for each in assumptions]
        exact, large = (Reasoner(facts, assume=soft, jci=jci) for _ in range(2))
        expected = [answer.confidence for answer in exact.answer(queries)]
        goals = large._bounds.add(queries)
        job = Job(large._bounds, [ANY_GRAPH, *goals, *(goal ^ 1 for goal in goals)])
        prove_evident(large._bounds, job.goals)
        solvers = [LocalSearch(large._problem, seed), AspSolver(large._problem, lattice=False, lazy=True)]
        earlier = [(-math.inf, math.inf)] * len(queries)
        for seconds in (0, 0.02, 0.1):
            race(solvers, job, seconds)
            now = [answer.bounds for answer in large.answer(queries, budget=Budget(0))]
            for (low, high), (old_low, old_high), value in zip(now, earlier, expected, strict=True):
                assert old_low <= low <= value <= high <= old_high
            earlier = now


@pytest.mark.parametrize("seed", range(3))
def test_default_solver_agrees_with_clingo_on_noisy_full_tables(seed):
    cache_kernels()
    graph, rng = random_graph(5, seed=seed), np.random.default_rng(seed)
    x, y, given = all_statements(5)
    independent = graph.connects(x, y, given, 0 * given) == (rng.random(len(x)) < 0.15)
    names = graph.variables
    rows = zip(x, y, given, independent, rng.exponential(5, len(x)), strict=True)
    facts = Facts.of(Fact(names[a], names[b], names_of(s, names), i, w) for a, b, s, i, w in rows)
    queries = [Ancestor(*pair) for pair in permutations(names, 2)]
    assert Reasoner(facts, jobs=2).answer(queries) == Reasoner(facts, solver="asp").answer(queries)


@pytest.mark.parametrize("seed", range(4))
def test_sparse_lattice_agrees_with_the_full_one_on_adaptive_tests(seed):
    facts = run_tests(simulate(6 - seed % 2, contexts=seed % 2, seed=seed).data, schedule="adaptive", weights="p").facts
    queries = [kind(*pair) for kind in (Ancestor, Adjacent) for pair in permutations(facts.variables[:4], 2)]
    assert reasoner("sparse", facts).answer(queries) == reasoner("auto", facts).answer(queries)


def test_noisy_data_on_fourteen_variables_get_verdicts():
    cache_kernels()
    facts = run_tests(simulate(14, seed=0).data, weights="p").facts
    solver = Reasoner(facts, jobs=2)
    answers = solver.answer([Ancestor(*pair) for pair in permutations(facts.variables, 2)], exact=False)
    best = solver.best_graph()
    assert best.exact and best.loss == pytest.approx(facts.weight[best.graph.contradicts(facts)].sum())
    assert {answer.verdict for answer in answers} == {"refuted", "open"}
    assert not any(best.graph.holds(answer.statement) for answer in answers if answer.verdict == "refuted")
