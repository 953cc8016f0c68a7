import random
from itertools import combinations, permutations

import brute
import numpy as np
import pytest

from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.sets import all_statements, names_of
from dsep_engine.values.statements import Confounded, Edge

NAMES = tuple("abcde")


def random_graph(rng, cyclic, sigma=True):
    pairs = permutations(NAMES, 2) if cyclic else combinations(rng.sample(NAMES, 5), 2)
    edges = [pair for pair in pairs if rng.random() < 0.3]
    confounded = [pair for pair in combinations(NAMES, 2) if rng.random() < 0.15]
    graph = Graph.of([*(Edge(*e) for e in edges), *(Confounded(*c) for c in confounded)], NAMES, sigma=sigma)
    return graph, edges, confounded


@pytest.mark.parametrize(("cyclic", "sigma"), [(False, True), (True, True), (True, False)])
def test_separation_follows_the_definition_by_paths(cyclic, sigma):
    rng = random.Random(1)
    x, y, given = all_statements(5)
    for _ in range(40):
        graph, edges, confounded = random_graph(rng, cyclic, sigma)
        do = np.array([rng.choice([0, 0, 1, 2, 12]) for _ in x], np.uint64)
        expected = [
            not brute.separated(
                brute.with_latents(NAMES, edges, confounded, names_of(j, NAMES)),
                NAMES[a],
                NAMES[b],
                names_of(s, NAMES),
                sigma,
            )
            for a, b, s, j in zip(x, y, given, do, strict=True)
        ]
        assert graph.connects(x, y, given, do).tolist() == expected


@pytest.mark.parametrize("cyclic", [False, True])
def test_every_kind_of_statement(cyclic):
    rng = random.Random(2)
    for _ in range(100):
        graph, edges, confounded = random_graph(rng, cyclic)
        for _ in range(20):
            atom = brute.random_statement(rng, NAMES, interventions=True, adjustment=not cyclic, depth=0)
            assert graph.holds(atom) == brute.atom_holds(atom, NAMES, edges, confounded), (graph, atom)
