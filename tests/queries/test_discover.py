import random
from collections import defaultdict
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pytest
from brute import all_graphs, random_problem, subsets

import dsep_engine as dsep
from dsep_engine import Engine, Fact, Facts, Graph
from dsep_engine.graphs.separation import Lanes
from dsep_engine.values.sets import all_statements
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Separated


def oracle(edges, variables=(), context=()):
    return dsep.perfect_facts(Graph.of(edges, variables), context=context)


def marks(pag):
    """The mark at the first variable of each ordered, adjacent pair."""
    return {(e.x, e.y): e.at_x for e in pag.edges} | {(e.y, e.x): e.at_y for e in pag.edges}


def classes(n, confounders):
    """Every acyclic graph on n variables, grouped by its separations."""
    names, (x, y, given) = tuple("ABCD"[:n]), all_statements(n)
    lanes, grouped = Lanes.of(n, x, y, given, np.zeros_like(given)), defaultdict(list)
    dags = [Graph.of([Edge(*pair) for pair in pairs], names) for pairs in subsets(permutations(names, 2))]
    arcs = subsets(combinations(names, 2)) if confounders else [()]
    siblings = [Graph.of([f"{a} <-> {b}" for a, b in pairs], names).siblings for pairs in arcs]
    for dag, confounded in product([dag for dag in dags if dag.acyclic], siblings):
        grouped[Graph(names, dag.parents, confounded, sigma=False).open_lanes(lanes)].append((dag, confounded))
    return list(grouped.values())


def marks_shared_by(members, cpdag):
    dag, confounded = members[0]
    names, first = dag.variables, Graph(dag.variables, dag.parents, confounded)
    found = {}
    for x, y in permutations(range(len(names)), 2):
        rest = set(names) - {names[x], names[y]}
        if not any(first.holds(Separated.pair(names[x], names[y], given)) for given in subsets(rest)):
            causes = {member.ancestors[y] >> x & 1 for member, _ in members}
            found[names[x], names[y]] = "tail" if causes == {1} else "arrow" if causes == {0} else "circle"
    return {pair: "tail" if cpdag and mark == "circle" else mark for pair, mark in found.items()}


@pytest.mark.parametrize(("n", "graph", "count"), [(3, "admg", 11), (3, "dag", 11), (4, "admg", 248), (4, "dag", 185)])
def test_the_class_is_what_all_equivalent_graphs_share(n, graph, count):
    everything, shapes = classes(n, confounders=graph == "admg"), set()
    assert len(everything) == count
    for members in everything:
        dag, confounded = members[0]
        names, expected = dag.variables, marks_shared_by(members, cpdag=graph == "dag")
        renamings = (dict(zip(names, order, strict=True)) for order in permutations(names))
        shape = min(tuple(sorted((new[x], new[y], mark) for (x, y), mark in expected.items())) for new in renamings)
        if shape not in shapes:  # one class of each shape is enough
            shapes.add(shape)
            found = Engine(dsep.perfect_facts(Graph(names, dag.parents, confounded)), graph=graph).discover()
            assert (marks(found.pag), found.undecided) == (expected, ())


def causal_learn_marks(dag, latents):
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.utils.DAG2CPDAG import dag2cpdag
    from causallearn.utils.DAG2PAG import dag2pag

    nodes = {name: GraphNode(name) for name in dag}
    theirs = Dag(list(nodes.values()))
    for cause, effect in dag.edges:
        theirs.add_directed_edge(nodes[cause], nodes[effect])
    drawn = dag2cpdag(theirs) if latents is None else dag2pag(theirs, [nodes[name] for name in latents])
    found = {}
    for edge in drawn.get_graph_edges():
        x, y = edge.get_node1().get_name(), edge.get_node2().get_name()
        found[x, y], found[y, x] = edge.get_endpoint1().name.lower(), edge.get_endpoint2().name.lower()
    return found


def equivalent_graphs(facts, skeleton):
    """Every way to direct or confound these pairs that meets the facts; each ancestral graph of the class is one."""
    names, lanes = facts.variables, Lanes.of(len(facts.variables), facts.x, facts.y, facts.given, facts.do)
    for edges in product(*([Edge(x, y), Edge(y, x), Confounded(x, y)] for x, y in skeleton)):
        graph = Graph.of(edges, names)
        if graph.acyclic and (lanes.unpack(graph.open_lanes(lanes)) != facts.independent).all():
            yield graph, graph.siblings


@pytest.mark.parametrize(("n", "graph", "seed"), [*product([5, 6, 7, 8], ["admg", "dag"], [0]), (5, "admg", 1)])
def test_the_class_agrees_with_causal_learn_or_else_with_brute_force(n, graph, seed):
    rng, names = random.Random(f"{n} {graph} {seed}"), [f"V{i}" for i in range(n)]
    pairs = list(combinations(rng.sample(names, n), 2))
    edges, arcs = rng.sample(pairs, n), rng.sample(pairs, 2 if graph == "admg" else 0)
    dag = nx.DiGraph()
    dag.add_nodes_from(names)
    dag.add_edges_from([*edges, *((f"L{a}{b}", end) for a, b in arcs for end in (a, b))])
    facts = oracle([*(f"{a} -> {b}" for a, b in edges), *(f"{a} <-> {b}" for a, b in arcs)], names)
    found = marks(Engine(facts, graph=graph).discover().pag)
    expected = causal_learn_marks(dag, [name for name in dag if name not in names] if graph == "admg" else None)
    if found != expected and graph == "admg":  # causal-learn gets some marks of a PAG wrong
        skeleton = [pair for pair in expected if pair[0] < pair[1]]
        expected = marks_shared_by(list(equivalent_graphs(facts, skeleton)), cpdag=False)
    assert found == expected


@pytest.mark.parametrize("seed", range(12))
def test_contradictory_facts_set_only_proved_marks(seed):
    names = ("A", "B", "C")
    facts, brute = random_problem(seed, names)[0], all_graphs(names)
    losses = brute.losses(facts)
    if np.isinf(losses.min()):
        with pytest.raises(dsep.Contradiction):
            Engine(facts).discover()
        return
    found = Engine(facts).discover()
    assert [a.confidence for a in found] == [brute.confidence(losses, a.statement) for a in found]
    sign = {a.statement: np.sign(brute.confidence(losses, a.statement)) for a in found}
    assert found.undecided == tuple(pair for pair in combinations(names, 2) if sign[Adjacent(*pair)] == 0)
    drawn = [(x, y) for x, y in permutations(names, 2) if sign[Adjacent(*sorted((x, y)))] > 0]
    assert marks(found.pag) == {pair: {1: "tail", -1: "arrow", 0: "circle"}[sign[Ancestor(*pair)]] for pair in drawn}


def test_a_randomised_context_causes_what_depends_on_it():
    facts = Facts.of([Fact("C", "X", independent=False)], context=["C"])
    found = Engine(facts).discover()
    assert (found.to_dict()["pag"], found.changing) == (["C --> X"], ("X",))
    assert Engine(facts, jci=0).query("C ~> X").verdict == "open"


def test_local_causal_discovery():
    facts = [Fact("C", "X", independent=False), Fact("X", "Y", independent=False), Fact("C", "Y", ("X",))]
    engine = Engine(Facts.of(facts, context=["C"]), jci=1)
    assert engine.query("X -> Y and not X <-> Y").verdict == "proved"
    assert engine.query("{} adjusts X ~> Y").verdict == "proved"


def test_the_y_structure():
    found = Engine(oracle(["A -> X", "B -> X", "X -> Y"])).discover()
    assert set(found.to_dict()["pag"]) == {"A o-> X", "B o-> X", "X --> Y"}
    assert found.to_networkx().edges["X", "Y"]["kind"] == "-->"
    assert len(found.to_pandas()) == 6 + 12 + 12 + 6


@pytest.mark.parametrize(("last", "expected"), [("V -> Y", "V --> Y"), ("V <-> Y", "V <-> Y")])
def test_a_discriminating_path(last, expected):
    facts = oracle(["X -> Q", "Q <-> V", "Q -> Y", last], "XQVY")
    assert expected in Engine(facts).discover().to_dict()["pag"]


def test_relatives_in_the_y_structure():
    engine = Engine(oracle(["A -> X", "B -> X", "X -> Y"], "ABXY"))
    of_y, of_a = engine.relatives("Y"), engine.relatives("A")
    assert of_y.parents == (("X",), ("X",))
    assert of_y.ancestors == (("X",), ("A", "B", "X"))
    assert of_a.blanket == (("B", "X"), ("B", "X"))
    assert of_a.parents == ((), ())
