import random
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from dsep_engine.formats import read_facts, read_graph, read_input, read_knowledge, write_graph
from dsep_engine.graphs.marks import MarkedEdge, MarkedGraph, graph_claims, member_of
from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Confounded, Edge

A, B, C, D, E = NAMES = ("body mass", 'é "q"; it\'s', "p(X) :- q, r. %20", "=a&amp;b\\", "dag")
DAG = Graph.of([Edge(A, B), Edge(C, B), Edge(B, D)], NAMES)
ADMG = Graph.of([*DAG.edges, Confounded(B, D), Confounded(A, C)], NAMES)
PAG_EDGES = [(A, B, "circle", "arrow"), (B, D, "tail", "arrow"), (A, E, "circle", "circle"), (B, C, "arrow", "arrow")]
PAG = MarkedGraph(NAMES, tuple(MarkedEdge(*edge) for edge in PAG_EDGES))
CPDAG = MarkedGraph(NAMES, (MarkedEdge(C, B, "tail", "arrow"), MarkedEdge(A, E, "tail", "tail")), "cpdag")
HOLDS = {
    "dagitty": [DAG, ADMG, PAG, CPDAG],
    "tetrad": [DAG, ADMG, PAG, CPDAG],
    "dot": [DAG, ADMG, PAG, CPDAG, MarkedGraph(NAMES, PAG.edges, undecided=((D, E),))],
    "causal-learn": [DAG, ADMG, PAG, CPDAG],
    "pcalg-pag": [DAG, PAG],
    "pcalg-cpdag": [DAG, CPDAG],
    "adjacency": [DAG, CPDAG],
}


def content(graph):
    return graph.variables, set(graph.edges), getattr(graph, "kind", None), getattr(graph, "undecided", None)


@pytest.mark.parametrize("format", HOLDS)
def test_each_writer_round_trips_awkward_names(tmp_path, format):
    for graph in HOLDS[format]:
        write_graph(graph, tmp_path / "graph", format=format)
        assert content(read_graph(tmp_path / "graph", format=format)) == content(graph)
        assert content(read_graph(graph.to_networkx())) == content(graph)


def test_what_a_format_cannot_hold_is_never_lost_silently(tmp_path):
    with pytest.raises(InputError, match="has no code for"):
        write_graph(ADMG, tmp_path / "m.csv", format="pcalg-pag")
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning, match="undecided"):
        write_graph(HOLDS["dot"][-1], tmp_path / "g.dagitty")


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ('dag { bb="0,0,1,1" a [exposure,pos="1,2"] a -> b -> c c <- a }', None),
        ("dag{{a b}->c;a->b}", None),
        ('// made by hand\ndigraph G { node [shape=box]; 1 [label="a"]; 1 -> b -> c [color=red]; 1 -> c }', None),
        ("Graph Nodes:\na,b,c\n\nGraph Edges:\n1. a --> b dd nl\n2. c <-- b\n3. a --> c [a --> c]:0.8;\n", None),
        ('[1] "[a][b|a][c|a:b]"', None),
        ('"","from","to"\n"1","a","b"\n"2","b","c"\n"3","a","c"\n', "edges"),
        ("[('a', 'b'), ('b', 'c'), ('a', 'c')]", "edges"),
        ("a -> b\n# a comment\nb -> c\nc <- a\n", "arrows"),
        (",a,b,c\na,0,1,1\nb,0,0,1\nc,0,0,0\n", "bnlearn"),
        (",a,b,c\na,0,0,0\nb,1,0,0\nc,1,1,0\n", "pcalg-cpdag"),
        (",a,b,c\na,0,2,2\nb,3,0,2\nc,3,3,0\n", "pcalg-pag"),
        ("My graph\n\n;a;b;c;\na;0;1;1;\nb;0;0;1;\nc;0;0;0;\n", "adjacency"),
        ("Variable i,Variable j,Time lag of i,Link type i --- j\na,b,0,-->\nb,c,0,-->\nc,a,0,<--\n", None),
        ("0 -1 -1\n1 0 -1\n1 1 0\n", "causal-learn"),
        ('[[[""],["-->"],["-->"]], [["<--"],[""],["-->"]], [["<--"],["<--"],[""]]]', None),
    ],
)
def test_notations_agree(saved, text, format):
    assert {*map(str, read_input(saved(text), format=format, names="a,b,c").edges)} == {"a -> b", "b -> c", "a -> c"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\na,0,1\nb,0,0\n", "does not reveal its convention. Settle it with `format="),
        ("from,to\na,b\n", '`format="edges"`'),
        ("dag {\na -> b\nb -> }", "line 3: expected a name"),
        ("dag { a -> a }", "itself"),
        ("dag { s [selected] a -> s }", "selection bias"),
        ("pdag { a -- b -- c -- d -- a }", "no acyclic graph has these marks"),
        ("Graph Nodes:\nage;b\n\nGraph Edges:\n1. agee --> b\n", "line 5: unknown variable 'agee'"),
        ('[[["", "-->"]]]', "lagged"),
    ],
)
def test_unclear_graphs_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_input(saved(text))


def random_dag(rng, size):
    order = rng.sample([f"v{number}" for number in range(size)], size)
    dag = nx.DiGraph(pair for pair in combinations(order, 2) if rng.random() < 0.35)
    dag.add_nodes_from(order)
    return dag


def assert_same_separations(facts, dag):
    assert len(facts) == 80
    for fact in facts:
        assert fact.independent == nx.is_d_separator(dag, fact.x, fact.y, set(fact.given))


def test_projecting_latent_nodes_keeps_the_separations():
    rng = random.Random(0)
    for _ in range(25):
        dag = random_dag(rng, 8)
        nx.set_node_attributes(dag, {"v5": True, "v6": True}, "latent")
        assert_same_separations(read_facts(dag, variables=[f"v{number}" for number in range(5)]), dag)


def test_equivalence_classes_from_causal_learn_give_the_separations_of_their_graphs():
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.search.ConstraintBased.PC import pc

    rng = random.Random(1)
    for round in range(16):
        dag = nx.relabel_nodes(random_dag(rng, 7 if round % 2 else 5), lambda name: int(name[1:]))
        oracle = {"show_progress": False, "true_dag": dag}
        data = np.zeros((9, 5))
        found = fci(data, "d_separation", **oracle)[0] if round % 2 else pc(data, 0.05, "d_separation", **oracle).G
        assert_same_separations(read_facts(found), nx.relabel_nodes(dag, lambda number: f"X{number + 1}"))
        assert all(map(member_of(read_graph(found)).holds, graph_claims(read_graph(found))))


def knowledge(path):
    read = read_knowledge(path, ["a", "b", "c d", "e#"])
    return [(str(item), item.source.rpartition(" ")[2]) for item in read]


def test_our_knowledge_file(saved):
    text = '# what we know\nnot a ~> b @ 5  # soft\n\n"c d" -> "e#"\nTiers: a < b, c d @ 2\n'
    assert knowledge(saved(text)) == [
        ("not a ~> b @ 5", "2"),
        ('"c d" -> "e#"', "4"),
        ('not b ~> a and not "c d" ~> a @ 2', "5"),
    ]
    with pytest.raises(InputError, match=r"line 2: .*unknown variable 'B'\. Did you mean 'b'"):
        knowledge(saved("a -> b\na -> B\n"))


def test_tetrad_knowledge_is_about_direct_edges(saved):
    text = "/knowledge\naddtemporal\n\n1* a b\n2 c.d\n\nforbiddirect\ne* a\n\nrequiredirect\nb e#\n"
    assert sorted(knowledge(saved(text))) == [
        ('b -> "e#"', "11"),
        ('not "c d" -> a and not "c d" -> b', "5"),
        ('not "e#" -> a', "8"),
        ("not a -> b and not b -> a", "4"),
    ]


def test_a_table_of_arcs_must_say_which_list_it_is(saved):
    text = '"","from","to"\n"1","a","b"\n"2","b","a"\n'
    assert knowledge(saved(text, "blacklist.csv")) == [("not a -> b", "2"), ("not b -> a", "3")]
    assert knowledge(saved(text, "whitelist.csv")) == [("a -> b or b -> a", "2")]
    with pytest.raises(InputError, match="forbidden or required"):
        knowledge(saved(text))


def test_a_graph_as_knowledge_claims_its_missing_edges_too(saved):
    assert [claim for claim, _ in knowledge(saved("dag { a -> b }"))] == ["a -> b", "not b -> a", "not a <-> b"]
