"""Sums over, and samples of, all DAGs on a few nodes, by dynamic programming over their orders.

A set of nodes is a bit mask, and a DAG is one mask of parents for each node (Koivisto and Sood 2004).
"""

import numpy as np

from dsep_engine.adaptation.prediction import Floats, Rows


class Dags:
    """The distribution in which a DAG's log weight adds `scores[node, parents]` over nodes, once for each order."""

    def __init__(self, scores: Floats) -> None:
        self.size = len(scores)
        # Stage b sums over the parent sets that lie inside a mask and agree with it from bit b on.
        self._stages = [scores]
        for bit in range(self.size):
            stage = self._stages[-1].copy()
            halves = stage.reshape(self.size, -1, 2, 1 << bit)
            halves[:, :, 1] = np.logaddexp(halves[:, :, 0], halves[:, :, 1])
            self._stages.append(stage)
        masks = np.arange(1 << self.size)
        self._prefixes = np.zeros(len(masks))
        for count in range(1, self.size + 1):
            layer = masks[np.bitwise_count(masks) == count]
            self._prefixes[layer] = np.logaddexp.reduce(self._with_last(layer), axis=1)

    def _with_last(self, masks: Rows) -> Floats:
        """The log weight of the orders of each mask that end in each node."""
        nodes = np.arange(self.size)
        earlier = masks[:, None] & ~(1 << nodes)
        return np.where(earlier == masks[:, None], -np.inf, self._prefixes[earlier] + self._stages[-1][nodes, earlier])

    def sample(self, count: int, rng: np.random.Generator) -> Rows:
        dags, left = np.zeros((count, self.size), np.intp), np.full(count, (1 << self.size) - 1)
        for _ in range(self.size):
            node = (self._with_last(left) + rng.gumbel(size=dags.shape)).argmax(axis=1)
            parents = left = left & ~(1 << node)
            for bit in reversed(range(self.size)):
                without = parents & ~(1 << bit)
                chance = np.exp(self._stages[bit][node, without] - self._stages[bit + 1][node, parents])
                parents = np.where(rng.random(count) < chance, without, parents)
            dags[np.arange(count), node] = parents
        return dags


def descendants(dags: Rows, node: int) -> Rows:
    """For each DAG, the mask of the nodes that this one causes."""
    reached, bits = np.full(len(dags), 1 << node), 1 << np.arange(dags.shape[1])
    for _ in bits:
        reached |= (dags & reached[:, None] != 0) @ bits
    return reached & ~(1 << node)
