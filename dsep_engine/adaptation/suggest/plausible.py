"""A sample of the graphs that the evidence cannot tell apart. It guides a search and never decides a verdict."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from dsep_engine.engine import Reasoner
from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.budget import Budget
from dsep_engine.values.classes import GRAPH_CLASSES

Flags = NDArray[np.bool_]
Reading = dict[int, bool]  # what an experiment shows, by column of `GraphSample.predicts`
Row = tuple[float, float, list[bool], Flags]

ROUNDING = 1e-6
# The prior chance of each way to join a pair, as (forwards, backwards, confounded). Sparse graphs are likelier.
_LINKS = {(0, 0, 0): 0.5, (1, 0, 0): 0.19, (0, 1, 0): 0.19, (0, 0, 1): 0.09, (1, 0, 1): 0.015, (0, 1, 1): 0.015}
_FEEDBACK = {(1, 1, 0): 0.03, (1, 1, 1): 0.005}
_SWEEPS = 300  # proposals for each pair, over all walks
_MAX_STEPS = 12_000
_SAMPLES = 400
_WARM_UP = 0.2  # the share of each walk that is not sampled


@dataclass
class GraphSample:
    """Plausible graphs, one a row: their belief, their loss above the least, and what holds in them."""

    belief: NDArray[np.float64]
    excess: NDArray[np.float64]
    separates: Flags
    predicts: Flags

    def add(self, row: Row) -> None:
        self.belief, self.excess, self.separates, self.predicts = (
            np.concatenate([old, [new]]) for old, new in zip(vars(self).values(), row, strict=True)
        )

    def settled(self, outcomes: Sequence[tuple[Reading, NDArray[np.int_]]]) -> Flags:
        """For each graph and set, whether one of these outcomes would settle the set, were that graph the truth."""
        settled = np.zeros_like(self.separates)
        for reading, verdicts in outcomes:
            settled |= np.outer(self.matching(reading), verdicts != 0)
        return settled

    def matching(self, reading: Reading) -> Flags:
        return np.asarray((self.predicts[:, list(reading)] == list(reading.values())).all(axis=1))

    def verdicts(self, rows: Flags, margin: float) -> NDArray[np.int_]:
        """For each set, 1 or -1 if it would be proved or refuted were these the only graphs, and otherwise 0."""
        excess, separates = self.excess[rows, None], self.separates[rows]
        true, false = (np.where(side, excess, np.inf).min(axis=0) for side in (separates, ~separates))
        return np.asarray((false - true > margin + ROUNDING) * 1 - (true - false > margin + ROUNDING))

    def cells(self, columns: range) -> list[Flags]:
        """The graphs, grouped by what they predict in these columns, likeliest group first."""
        numbers: dict[bytes, int] = {}
        seen = self.predicts[:, columns.start : columns.stop]
        labels = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in seen])
        return [labels == label for label in np.argsort(-np.bincount(labels, self.belief), stable=True)]


def sample_plausible(reasoner: Reasoner, starts: Sequence[Graph], ceiling: float, budget: Budget) -> dict[Graph, float]:
    """Graphs whose loss is at most `ceiling`, each with its estimated share of belief: prior times exp(-loss).

    A Metropolis walk leaves from each start. The starts are always among the graphs, if only with no share.
    """
    rng, links = random.Random(0), _LINKS | ({} if GRAPH_CLASSES[reasoner.graph_class].acyclic else _FEEDBACK)
    names = sorted(reasoner.facts.variables)  # so that the order of the columns does not matter
    pairs = list(combinations(range(len(names)), 2))
    starts = list(dict.fromkeys(start.over(names) for start in starts))
    total = min(_SWEEPS * len(pairs), _MAX_STEPS)
    steps, stride = total // max(len(starts), 1), max(total // _SAMPLES, 1)
    losses: dict[Graph, float] = {}
    visits: Counter[Graph] = Counter()

    def loss(graph: Graph) -> float:
        if graph not in losses:
            losses[graph] = reasoner.loss(graph, budget=budget)
        return losses[graph]

    for place, graph in enumerate(starts):
        share = budget.share(1 / (len(starts) - place))
        for step, link in enumerate(rng.choices(list(links), list(links.values()), k=steps)):
            if share.expired:
                break
            # Proposals come from the prior, so only the loss enters the acceptance.
            proposal = _relinked(graph, *rng.choice(pairs), *link)
            if loss(proposal) <= ceiling and loss(proposal) - loss(graph) <= -math.log(1 - rng.random()):
                graph = proposal
            if step >= _WARM_UP * steps and step % stride == 0:
                visits[graph] += 1
        visits[graph] += 1
    return dict.fromkeys(starts, 0.0) | {graph: count / visits.total() for graph, count in visits.items()}


def _relinked(graph: Graph, x: int, y: int, forwards: int, backwards: int, confounded: int) -> Graph:
    parents, siblings = list(graph.parents), list(graph.siblings)
    for node, other, causes in ((y, x, forwards), (x, y, backwards)):
        parents[node] = parents[node] & ~(1 << other) | causes << other
        siblings[node] = siblings[node] & ~(1 << other) | confounded << other
    return replace(graph, parents=tuple(parents), siblings=tuple(siblings))
