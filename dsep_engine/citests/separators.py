"""Look for a set that separates each pair of a wide table. Every test is also given the other contexts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.citests.screening import Question, Screening
from dsep_engine.values.facts import Fact
from dsep_engine.values.weighing import weighed_once

Pair = tuple[int, int]
Given = frozenset[int]
_MOST_GIVEN = 12
_SUSPECT = 0.002  # the share of sampled graphs with an edge, past which a pass of the pair alone is not enough
_DETAILS = ("log_p", "rows", "effective_rows", "unexplained")


class Separators:
    """Variables are numbered as in the data. `tried` has each pair's sets, with their tests' log p-values.

    `proposed` has, for each graph that was consulted, the sets that would separate the pair in it.
    A pair is `unfinished` if time ran out on it, and `untestable` if some set was too large or gave no result.
    """

    def __init__(self, screening: Screening) -> None:
        self._screening, self._names = screening, screening.data.variables
        self._contexts = frozenset(map(self._names.index, screening.data.context))
        self._log_alpha, most = np.log(screening.options.alpha), screening.options.max_given
        self._most = _MOST_GIVEN if most is None else most
        self.pairs = [pair for pair in combinations(range(len(self._names)), 2) if not self._contexts.issuperset(pair)]
        self.tried: dict[Pair, dict[Given, float]] = {pair: {} for pair in self.pairs}
        self.proposed: defaultdict[Pair, list[set[Given]]] = defaultdict(list)
        self.unfinished, self.untestable = set[Pair](), set[Pair]()
        self._test((pair, frozenset()) for pair in self.pairs)

    def search(self, graphs: Sequence[NDArray[np.bool_]], adjacent: NDArray[np.float64]) -> None:
        """Try the sets that the graphs propose until one graph's all pass, and then neighbours on the pairs left."""
        live = [pair for pair in self.pairs if adjacent[pair] > _SUSPECT or not self._is_parted(pair)]
        for graph in graphs:
            parents, siblings, ancestors = ([frozenset(np.flatnonzero(to).tolist()) for to in m.T] for m in graph)
            for pair in live:
                self.proposed[pair].append({s - self._contexts for s in _sets(*pair, parents, siblings, ancestors)})
            self._test((pair, given) for pair in live for given in self.proposed[pair][-1])
            live = [pair for pair in live if not self._pass(pair, self.proposed[pair][-1])]
        for alone in (True, False):  # the graphs know no curves, so the tests' own neighbours get a turn
            live, near = [pair for pair in live if not self._is_parted(pair)], defaultdict[int, list[int]](list)
            for x, y in sorted(live, key=lambda pair: np.fmax.reduce([*self.tried[pair].values()], initial=-np.inf)):
                near[x] += {y} - self._contexts
                near[y] += {x} - self._contexts
            pools = [(pair, [v for v in near[end] if v not in pair][:_MOST_GIVEN]) for pair in live for end in pair]
            self._test((pair, frozenset(s)) for pair, pool in pools for s in (zip(pool) if alone else [pool]))
        self.unfinished.update(() if graphs else live)

    def facts(self) -> dict[Pair, dict[Given, Fact]]:
        """The tests that gave a result, weighed as one table."""
        ran = [(pair, s) for pair, sets in self.tried.items() for s, log_p in sets.items() if not np.isnan(log_p)]
        found: dict[Pair, dict[Given, Fact]] = {pair: {} for pair in self.pairs}
        if ran:
            questions = [self._question(*each) for each in ran]
            results = self._screening.results[[self._screening.known[question] for question in questions]]
            details = {name: results[name] for name in _DETAILS}
            numbers = np.unique([x * len(self._names) + y for (x, y), _ in ran], return_inverse=True)[1]
            weighed = weighed_once(details["log_p"], numbers, details, self._screening.options.alpha)
            columns: Any = zip(*(column.tolist() for column in (*weighed, *details.values())), strict=True)
            for (pair, s), (x, y, given), (passes, weight, *rest) in zip(ran, questions, columns, strict=True):
                row = dict(zip(_DETAILS, rest, strict=True))
                found[pair][s] = Fact(x, y, tuple(sorted(given)), passes, weight, details=row, once=True)
        return found

    def _pass(self, pair: Pair, sets: Iterable[Given]) -> bool:
        return all(self.tried[pair].get(given, np.nan) > self._log_alpha for given in sets)

    def _is_parted(self, pair: Pair) -> bool:
        return any(log_p > self._log_alpha for log_p in self.tried[pair].values())

    def _question(self, pair: Pair, given: Given) -> Question:
        x, y = pair[::-1] if pair[1] in self._contexts else pair
        return self._names[x], self._names[y], frozenset(self._names[v] for v in given | self._contexts - {x})

    def _test(self, wanted: Iterable[tuple[Pair, Given]]) -> None:
        fresh = [(pair, given) for pair, given in wanted if given not in self.tried[pair]]
        self.untestable.update(pair for pair, given in fresh if len(given) > self._most)
        fresh = [(pair, given) for pair, given in fresh if len(given) <= self._most]
        questions = [self._question(*each) for each in fresh]
        for (pair, given), question, log_p in zip(fresh, questions, self._screening(questions).tolist(), strict=True):
            if question in self._screening.known:
                self.tried[pair][given] = log_p
                self.untestable.update([pair] * math.isnan(log_p))
            else:
                self.unfinished.add(pair)


def _sets(x: int, y: int, parents: list[Given], siblings: list[Given], ancestors: list[Given]) -> Iterable[Given]:
    """What separates the pair in an ancestral graph, or would but for their edge.

    That is the district of either among the pair's ancestors, with its parents, unless it is itself the ancestor.
    """
    inner = ancestors[x] | ancestors[y]
    for end, other in ((x, y), (y, x)):
        if end not in ancestors[other]:
            district = [end]
            for member in district:
                district += (siblings[member] & inner).difference(district, [other])
            yield frozenset(district).union(*(parents[member] for member in district)) - {x, y}
