"""Expected answers that owe nothing to the engine: every graph is listed, and NetworkX or path listing separates."""

import math
import random
from functools import cache
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np

from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.facts import Fact, Facts
from dsep_engine.values.statements import (
    Adjacent,
    Adjusts,
    Ancestor,
    And,
    Confounded,
    Edge,
    Not,
    Or,
    Separated,
)


def subsets(items):
    items = list(items)
    return [subset for size in range(len(items) + 1) for subset in combinations(items, size)]


def with_latents(names, edges, confounded, do=()):
    """A NetworkX digraph with one extra node for each confounder, after randomising `do`."""
    graph = nx.DiGraph((a, b) for a, b in edges if b not in do)
    graph.add_nodes_from(names)
    graph.add_edges_from((pair, end) for pair in confounded if not set(pair) & set(do) for end in pair)
    return graph


def open_paths(graph, x, y, given, sigma=False):
    """Each open path, from the definition, as a list of (node, next node, whether the edge points forwards)."""
    opened = set(given).union(*(nx.ancestors(graph, node) for node in given))
    component = {node: i for i, nodes in enumerate(nx.strongly_connected_components(graph)) for node in nodes}

    def passes(first, second):
        (before, node, arrives), (_, after, leaves) = first, second
        if arrives and not leaves:
            return node in opened
        children = [before] * (not arrives) + [after] * leaves
        return node not in given or (sigma and all(component[child] == component[node] for child in children))

    for nodes in nx.all_simple_paths(graph.to_undirected(as_view=True), x, y):
        ways = [
            [(a, b, forwards) for forwards in (True, False) if graph.has_edge(*((a, b) if forwards else (b, a)))]
            for a, b in nx.utils.pairwise(nodes)
        ]
        yield from (path for path in product(*ways) if all(map(passes, path, path[1:], strict=False)))


def separated(graph, x, y, given, sigma=False):
    if nx.is_directed_acyclic_graph(graph):
        return nx.is_d_separator(graph, x, y, set(given))
    return next(open_paths(graph, x, y, given, sigma), None) is None


def atom_holds(atom, names, edges, confounded, sigma=True):
    graph = with_latents(names, edges, confounded, getattr(atom, "do", ()))
    match atom:
        case Edge(x, y):
            return (x, y) in edges
        case Confounded(x, y):
            return (x, y) in confounded or (y, x) in confounded
        case Ancestor(x, y):
            return nx.has_path(graph, x, y)
        case Adjacent(x, y) if nx.is_directed_acyclic_graph(graph):
            return not any(separated(graph, x, y, given) for given in subsets(set(names) - {x, y}))
        case Adjacent(x, y):
            above = (nx.ancestors(graph, x) | nx.ancestors(graph, y)) & set(names) - {x, y}
            return not separated(graph, x, y, above, sigma)
        case Separated(left, right, given):
            return all(separated(graph, x, y, given, sigma) for x in left for y in right)
        case Adjusts(x, y, given):
            causal = {node for path in nx.all_simple_paths(graph, x, y) for node in path[1:]}
            if set(given) & causal.union(*(nx.descendants(graph, node) for node in causal)):
                return False
            return all(forwards for path in open_paths(graph, x, y, given) for _, _, forwards in path)


class AllGraphs:
    """Every graph on a few variables, as (edges, confounded), with each statement's truth in each."""

    def __init__(self, names, graph_class="admg", context=()):
        self.names, self.sigma = tuple(names), graph_class != "cyclic-linear"
        directed = subsets(permutations(names, 2))
        if graph_class in ("admg", "dag"):
            directed = [edges for edges in directed if nx.is_directed_acyclic_graph(nx.DiGraph(edges))]
        self.graphs = list(product(directed, subsets(combinations(context if graph_class == "dag" else names, 2))))
        self._truths = {}

    def truth(self, statement):
        match statement:
            case Not(part):
                return ~self.truth(part)
            case And(parts):
                return np.all([np.ones(len(self.graphs), bool), *map(self.truth, parts)], axis=0)
            case Or(parts):
                return np.any([np.zeros(len(self.graphs), bool), *map(self.truth, parts)], axis=0)
            case Separated(left, right, given, do) if len(left + right) > 2 or left > right:
                pairs = [Separated.pair(*sorted((x, y)), given, do) for x in left for y in right]
                return self.truth(And(tuple(pairs)))
        if statement not in self._truths:
            self._truths[statement] = np.array([atom_holds(statement, self.names, *g, self.sigma) for g in self.graphs])
        return self._truths[statement]

    def losses(self, facts, assumptions=(), jci="0"):
        losses = np.zeros(len(self.graphs))
        pairs = {}
        for claim in [*facts, *assumptions]:
            if getattr(claim, "once", False):
                pairs.setdefault((frozenset((claim.x, claim.y)), claim.do), []).append(claim)
            else:
                losses[~self.truth(claim.statement)] += claim.weight
        for tests in pairs.values():
            holds = np.array([self.truth(test.statement) == test.independent for test in tests])
            misfits = np.array([[0 if test.independent else test.weight] for test in tests])
            credit = max(test.weight * test.independent for test in tests)
            losses += np.where(holds.any(axis=0), (holds * misfits).max(axis=0), credit)
        for context, other in product(facts.context, self.names):
            if other not in facts.context:
                losses[("1" in jci) & self.truth(Edge(other, context))] = math.inf
                losses[("2" in jci) & self.truth(Confounded(other, context))] = math.inf
            elif other != context and "3" in jci:
                losses[self.truth(Edge(other, context)) | ~self.truth(Confounded(other, context))] = math.inf
        return losses

    def confidence(self, losses, statement):
        truth = self.truth(statement)
        return round(float(losses[~truth].min(initial=math.inf) - losses[truth].min(initial=math.inf)), 3)


@cache
def all_graphs(names, graph_class="admg", context=()):
    return AllGraphs(names, graph_class, context)


def random_separation(rng, names, interventions=False):
    x, y = rng.sample(names, 2)
    given = [name for name in names if name not in (x, y) and rng.random() < 0.4]
    return Separated.pair(x, y, given, rng.sample(names, 1) if interventions and rng.random() < 0.3 else ())


def random_statement(rng, names, interventions=False, adjustment=False, depth=2):
    roll = rng.random()
    if depth and roll < 0.35:
        parts = tuple(random_statement(rng, names, interventions, adjustment, depth - 1) for _ in range(2))
        return rng.choice([Not(parts[0]), And(parts), Or(parts)])
    separation = random_separation(rng, names, interventions)
    if roll < 0.6:
        return separation
    if adjustment and roll < 0.7:
        return Adjusts(*separation.left, *separation.right, separation.given)
    return rng.choice([Edge, Confounded, Ancestor, Adjacent])(*rng.sample(names, 2))


def random_problem(seed, names, context=(), interventions=False, most_facts=12, once=False):
    """Contradictory facts, some hard, with assumptions, a JCI level and queries."""
    rng = random.Random(seed)

    def weight(hard):
        return math.inf if rng.random() < hard else rng.choice([1.0, round(rng.uniform(0, 9), 3)])

    rows = [random_separation(rng, names, interventions) for _ in range(rng.randint(0, most_facts))]
    facts = [Fact(*s.left, *s.right, s.given, rng.random() < 0.5, weight(1 / most_facts), s.do) for s in rows]
    if once:  # all tests, or those given the contexts, or some; and a few other facts
        needed, share = rng.choice([((), 1), (context, 1), ((), 0.5)])
        facts = facts[: rng.choice([0, 2, 4])] + [
            Fact(x, y, given, rng.random() < 0.4, rng.choice([0, 0.5, 1, 3, weight(0)]), do, once=True)
            for do in [(), names[:1]][: 1 + interventions]
            for x, y in combinations(names, 2)
            for given in subsets(name for name in names if name not in (x, y))
            for _ in range(rng.choice([1, 1, 1, 2]))
            if set(needed) <= {x, y, *given} and rng.random() < share
        ]
    assumptions = [Assumption(random_statement(rng, names), weight(0.4)) for _ in range(rng.choice([0, 0, 1, 3]))]
    queries = [random_statement(rng, names, interventions) for _ in range(6)]
    return Facts.of(facts, names, context), assumptions, rng.choice(["0", "1", "12", "123"]), queries
