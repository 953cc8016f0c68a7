from itertools import islice

import brute
import clingo
import numpy as np
import pytest
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

from dsep_engine.engine import Reasoner
from dsep_engine.solvers import faces
from dsep_engine.solvers.cnf import Lattice
from dsep_engine.solvers.problem import Problem
from dsep_engine.values.facts import Facts

# The numbers of Markov equivalence classes, with latent confounders and without.
CLASSES = [("admg", 3, 11), ("admg", 4, 248), ("admg", 5, 24_259), ("dag", 3, 11), ("dag", 4, 185), ("dag", 5, 8_782)]
ENUMERATE = ["0", "--project=project", "--opt-mode=ignore", "--warn=none"]


def no_facts(n):
    return Facts.of([], "abcde"[:n])


@pytest.mark.parametrize(("graph_class", "n", "count"), CLASSES)
def test_asp_lattice_has_one_model_for_each_class(graph_class, n, count):
    control = clingo.Control(ENUMERATE)
    control.add(Reasoner(no_facts(n), graph=graph_class).export(".lp") + "#project d/3.")
    control.ground()
    control.solve()
    assert control.statistics["summary"]["models"]["enumerated"] == count


# Under σ-separation, cycles bring no new class.
@pytest.mark.parametrize(("graph_class", "n", "count"), [*CLASSES, ("cyclic", 3, 11), ("cyclic", 4, 248)])
def test_sat_lattice_has_one_model_for_each_class(graph_class, n, count):
    lattice = Lattice(Problem(no_facts(n), graph_class=graph_class))
    control = clingo.Control(ENUMERATE)
    with control.backend() as backend:
        backend.add_rule([backend.add_atom() for _ in range(lattice.count)], choice=True)
        for clause in lattice.new_clauses():
            backend.add_rule([], [-literal for literal in clause])
        backend.add_project(np.unique(lattice.connected[lattice.connected > 0]).tolist())
    control.solve()
    assert control.statistics["summary"]["models"]["enumerated"] == count


def test_facets_admit_exactly_the_valid_faces():
    coefficients, bounds = faces.facets()
    points = np.arange(512)[:, None] >> np.arange(9) & 1
    admitted = np.flatnonzero((points @ coefficients.T >= bounds).all(axis=1))
    assert admitted.tolist() == faces.valid_values().tolist()
    assert len(set(admitted & 63)) == 11


def test_exported_problems_have_the_least_loss_in_other_solvers():
    names = ("a", 'b") :- x', "é c")
    graphs = brute.all_graphs(names)
    problems = (brute.random_problem(seed, names, names[:1]) for seed in range(100))
    solvable = (each for each in problems if 0 < graphs.losses(*each[:3]).min() < np.inf)
    for facts, assumptions, jci, _ in islice(solvable, 10):
        expected = round(graphs.losses(facts, assumptions, jci).min() * 1000)
        reasoner = Reasoner(facts, assume=assumptions, jci=jci)
        with RC2(WCNF(from_string=reasoner.export(".wcnf"))) as maxsat:
            maxsat.compute()
            assert maxsat.cost == expected
        control = clingo.Control(["--warn=none"])
        control.add(reasoner.export(".lp"))
        control.ground()
        control.solve()
        assert control.statistics["summary"]["costs"] == [expected]
