"""Samples of DAGs, against a list of all orders and parent sets."""

from collections import Counter
from itertools import permutations, product

import networkx as nx
import numpy as np
import pytest

from dsep_engine.prediction.dags import Dags, descendants


def brute_force(scores):
    weights = Counter()
    for order in permutations(range(len(scores))):
        earlier = {node: sum(1 << other for other in order[: order.index(node)]) for node in order}
        choices = [[mask for mask in range(scores.shape[1]) if not mask & ~earlier[node]] for node in sorted(order)]
        for dag in product(*choices):
            weights[dag] += np.exp(scores[range(len(dag)), dag].sum())
    return weights


@pytest.mark.parametrize("size", [1, 3, 4])
def test_the_samples_match_a_full_list(size):
    rng = np.random.default_rng(size)
    scores = 1.5 * rng.normal(size=(size, 1 << size))
    weights, dags = brute_force(scores), Dags(scores)
    drawn = Counter(map(tuple, dags.sample(20_000, rng).tolist()))
    assert set(drawn) <= set(weights)
    assert max(abs(drawn[dag] / 20_000 - weight / weights.total()) for dag, weight in weights.items()) < 0.015


def test_descendants_match_networkx():
    dags = Dags(np.zeros((5, 32))).sample(50, np.random.default_rng(0))
    for dag, found in zip(dags, descendants(dags, 2), strict=True):
        graph = nx.DiGraph([(x, y) for x, y in permutations(range(5), 2) if dag[y] >> x & 1])
        graph.add_node(2)
        assert found == sum(1 << node for node in nx.descendants(graph, 2))
