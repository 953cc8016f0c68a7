"""Choose the feature sets worth asking about when there are too many to ask about all."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice

import numpy as np

from dsep_engine.graphs.mixed import Graph
from dsep_engine.values.facts import Facts
from dsep_engine.values.sets import mask_of, names_of, singletons
from dsep_engine.values.statements import Separated

Features = frozenset[str]
Error = Callable[[Features], float]

NEAR_TIE = 0.01  # errors within this share of each other count as equal
_MAX_SELECTIONS = 50  # per set wanted
_MAX_INVARIANT = 5000
_WEIGHT_CAP = 100.0  # nats; past this, one dependence is as good as another


def promising_sets(
    facts: Facts, features: Sequence[str], error: Error, graph: Graph | None, top: int
) -> list[Features]:
    """At most `top` sets, best predictors first.

    The very best predictors often share one shifted feature, so up to half of the places go to sets with some
    prospect of a proof: those that separate in the best graph, and those that are invariant in the sources.
    """
    target, shift = str(facts.target), str(facts.shift)
    nominees = [] if graph is None else _separators(features, error, graph, target, shift)
    nominees += sorted(_invariant(facts, features, target, shift), key=error)
    chosen = dict.fromkeys(islice(dict.fromkeys(nominees), top // 2))
    for candidate in _by_error(features, error, top * _MAX_SELECTIONS):
        chosen[candidate] = None
        if len(chosen) == top:
            break
    return sorted(chosen, key=lambda candidate: (error(candidate), len(candidate), sorted(candidate)))


def _invariant(facts: Facts, features: Sequence[str], target: str, shift: str) -> list[Features]:
    """The sets given which a test found the target independent of a source's context."""
    pairs = [mask_of([target, context], facts.variables) for context in facts.context if context != shift]
    found = facts.independent & np.isin(singletons(facts.x) | singletons(facts.y), np.array(pairs, np.uint64))
    sets = np.unique(facts.given[found] & np.uint64(mask_of(features, facts.variables)))
    return [frozenset(names_of(mask, facts.variables)) for mask in sets[:_MAX_INVARIANT]]


def _select(
    features: Sequence[str],
    error: Error,
    start: Features = frozenset(),
    allowed: Callable[[Features], bool] = lambda _: True,
) -> Features:
    """Forward selection: add the most useful feature until none is of use."""
    while True:
        grown = sorted((start | {name} for name in sorted(features) if name not in start), key=error)
        useful = (option for option in grown if error(option) < error(start) * (1 - NEAR_TIE) and allowed(option))
        if (better := next(useful, None)) is None:
            return start
        start = better


def _by_error(features: Sequence[str], error: Error, selections: int) -> Iterator[Features]:
    """The best set, then the best ones that do without one of its members, and so on."""
    order, nothing = count(), frozenset[str]()
    first = _select(features, error)
    queue, tried, found = [(error(first), next(order), first, nothing)], {nothing}, set()
    while queue:
        _, _, candidate, banned = heapq.heappop(queue)
        if candidate not in found:
            found.add(candidate)
            yield candidate
        for more in (banned | {name} for name in sorted(candidate)):
            if more not in tried and len(tried) < selections:
                tried.add(more)
                best = _select([name for name in features if name not in more], error)
                heapq.heappush(queue, (error(best), next(order), best, more))


def _separators(features: Sequence[str], error: Error, graph: Graph, target: str, shift: str) -> list[Features]:
    """A minimal separating set of the graph, and that set grown by the useful features that keep it separating."""

    def separates(given: Features) -> bool:
        return graph.holds(Separated.pair(target, shift, given))

    ancestors = graph.ancestors[graph.variables.index(target)] | graph.ancestors[graph.variables.index(shift)]
    core = frozenset(names_of(ancestors, graph.variables)).intersection(features)
    if not separates(core):  # if any set of the features separates, the ancestors among them do
        return []
    for name in sorted(core, key=lambda name: (-error(frozenset({name})), name)):
        if separates(core - {name}):
            core -= {name}
    return [_select(features, error, core, separates), core]


def error_from_facts(facts: Facts, graph: Graph | None, features: Sequence[str], target: str, shift: str) -> Error:
    """A stand-in for prediction error: how strongly the target depends on the features that a set leaves out.

    Only the target's Markov blanket in the best graph counts, as nothing else adds to a prediction from it.
    """
    y, worth = facts.variables.index(target), {}
    for name in features:
        rest = [other for other in (*features, shift) if other != name]
        if graph is None or not graph.holds(Separated.pair(target, name, rest)):
            x = facts.variables.index(name)
            pair = (facts.x == x) & (facts.y == y) | (facts.x == y) & (facts.y == x)
            dependence = np.minimum(facts.weight[pair], _WEIGHT_CAP) * ~facts.independent[pair]
            worth[name] = 1 + float(dependence.sum()) / max(len(dependence), 1)
    return lambda chosen: sum(value for name, value in worth.items() if name not in chosen)
