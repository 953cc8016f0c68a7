from itertools import islice, permutations

import brute
import clingo
import numpy as np
import pytest
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF
from pysat.solvers import Solver

from dsep_engine.engine import Reasoner
from dsep_engine.simulate import random_graph
from dsep_engine.solvers import faces
from dsep_engine.solvers.asp import AspSolver
from dsep_engine.solvers.cnf import Lattice
from dsep_engine.solvers.kernels import steps
from dsep_engine.solvers.problem import Problem
from dsep_engine.values.classes import encoding
from dsep_engine.values.facts import Facts
from dsep_engine.values.sets import all_statements, names_of
from dsep_engine.values.statements import Adjacent, Adjusts, Ancestor, Confounded, Edge, Separated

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


def models_of(control, atoms):
    found = set()
    control.solve(on_model=lambda model: found.add(tuple(model.is_true(literal) for literal in atoms)))
    return found


@pytest.mark.parametrize(
    ("graph_class", "n", "lattice"),
    [
        *((*case, lattice) for case in [("admg", 3), ("dag", 4)] for lattice in (True, False)),
        ("cyclic", 3, False),
        ("cyclic-linear", 3, False),
    ],
)
def test_the_clauses_have_the_very_models_of_the_rule_files(graph_class, n, lattice):
    """Each graph, with all of its ancestry, adjacencies, separations under every intervention and adjustment sets."""
    problem = Problem(no_facts(n), graph_class=graph_class)
    names = problem.variables
    statements = [kind(*pair) for kind in (Edge, Confounded, Ancestor, Adjacent) for pair in permutations(names, 2)]
    for x, y, given in zip(*all_statements(n), strict=True):
        pair, given = (names[x], names[y]), names_of(given, names)
        statements += [Separated.pair(*pair, given, do) for do in brute.subsets(names[:3])]
        statements += [Adjusts(*ends, given) for ends in permutations(pair) if problem.acyclic]
    rules = AspSolver(problem, lattice=lattice)
    control, atoms = rules._prepare(statements)
    control.configuration.solve.models, control.configuration.solve.opt_mode = 0, "ignore"
    clauses, other = Lattice(problem), clingo.Control(ENUMERATE)
    literals = [clauses.literal(statement) for statement in statements]
    with other.backend() as backend:
        backend.add_rule([backend.add_atom() for _ in range(clauses.count)], choice=True)
        for clause in clauses.new_clauses():
            backend.add_rule([], [-literal for literal in clause])
        backend.add_project([*map(abs, literals)])
    assert models_of(control, atoms) == models_of(other, literals)


@pytest.mark.parametrize("graph_class", ["admg", "cyclic", "cyclic-linear"])
def test_the_edges_of_larger_graphs_fix_every_statement_rightly(graph_class):
    """The direct check is held to NetworkX elsewhere. Each graph must be a model, and have no other."""
    problem = Problem(Facts.of([], "abcdef"), graph_class=graph_class)
    names, lattice = problem.variables, Lattice(problem)
    statements = [kind(*pair) for kind in (Ancestor, Adjacent) for pair in permutations(names, 2)]
    for x, y, given in zip(*all_statements(6), strict=True):
        statements += [Separated.pair(names[x], names[y], names_of(given, names), do) for do in ("", "a", "bc")]
    statements += [Adjusts("a", "b", given) for given in brute.subsets("cdef") if problem.acyclic]
    literals = np.array([lattice.literal(statement) for statement in statements])
    with Solver(name="glucose4", bootstrap_with=lattice.new_clauses()) as sat:
        for seed in range(25):
            drawn = random_graph(6, density=2 + seed % 2, cyclic=not problem.acyclic, seed=seed)
            graph = problem.graph(drawn.parents, drawn.siblings)
            edges = [lattice.literal(part) for part in graph.description().parts]
            truths = np.where([graph.holds(statement) for statement in statements], literals, -literals)
            sat.add_clause([-(other := lattice.count + 1 + seed), *(-truths).tolist()])
            assert sat.solve([*edges, *truths.tolist()]) and not sat.solve([*edges, other])


def test_facets_admit_exactly_the_valid_faces():
    coefficients, bounds = faces.facets()
    points = np.arange(512)[:, None] >> np.arange(9) & 1
    admitted = np.flatnonzero((points @ coefficients.T >= bounds).all(axis=1))
    assert admitted.tolist() == sorted(faces.patterns() @ (1 << np.arange(9)))
    assert len(set(admitted & 63)) == 11


def test_an_edit_of_the_rule_file_reaches_the_faces(monkeypatch):
    before = faces.patterns()
    never_opens = lambda name: encoding(name) + ":- opens(_,_,_,_)."  # noqa: E731
    monkeypatch.setattr(faces, "encoding", never_opens)
    opens = (before[:, faces.WITH : faces.ABOVE] > before[:, : faces.WITH]).any(axis=1)
    assert opens.any() and sorted(faces.patterns.__wrapped__().tolist()) == sorted(before[~opens].tolist())


@pytest.mark.parametrize("given", [0, 1])
@pytest.mark.parametrize("by_arrowhead", [0, 1])
def test_the_kernels_table_of_steps_is_that_of_the_rule_file(by_arrowhead, given):
    arrived = f"reaches(x,s,0,v,{'head' if by_arrowhead else 'tail'})." + "in(v,s)." * given
    control = clingo.Control(["--warn=none"])
    control.add(encoding("walks") + arrived)
    control.ground()
    up, down = (any(control.symbolic_atoms.by_signature(way, 4)) for way in ("up", "down"))
    assert steps.LEAVES[by_arrowhead][given] == [[steps.NONE, steps.TAIL], [steps.HEAD, steps.ANY]][up][down]
    state = by_arrowhead, 1 - by_arrowhead, given
    assert [steps.leaves_by.py_func(mark, *state) for mark in (steps.HEAD, steps.TAIL)] == [up, down]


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
