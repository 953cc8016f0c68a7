"""Invariant causal prediction (Peters, Bühlmann and Meinshausen 2016), read off the tests already run."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dsep_engine.adaptation.prediction import Given
from dsep_engine.values.facts import Facts
from dsep_engine.values.sets import mask_of, names_of, singletons


@dataclass(frozen=True)
class Invariance:
    """For each set of system variables that was `tested`, whether the target given it is alike in all sources.

    It is `complete` if every set was tested.
    """

    tested: Mapping[Given, bool]
    complete: bool

    JSON = ("sets", "intersection", "complete")

    @property
    def sets(self) -> list[Given]:
        return sorted((given for given, accepted in self.tested.items() if accepted), key=lambda s: (len(s), s))

    @property
    def intersection(self) -> Given | None:
        """ICP's estimate of the target's causes. None if no set is invariant, which rejects its model."""
        sets = self.sets
        return tuple(name for name in sets[0] if all(name in other for other in sets)) if sets else None


def invariance(facts: Facts, alpha: float | None) -> Invariance | None:
    """None if no test compares the target between sources. Without `alpha`, the facts' own decisions stand."""
    choices = (facts, *facts.alternatives)
    first, *others = (_accepted(choice, alpha, bool(facts.alternatives)) for choice in choices)
    tested = {
        given: accepted and all(other[given] for other in others)
        for given, accepted in first.items()
        if all(given in other for other in others)
    }
    return Invariance(tested, len(tested) == 2 ** (len(facts.variables) - len(facts.context) - 1)) if tested else None


def _accepted(facts: Facts, alpha: float | None, every_pair: bool) -> dict[Given, bool]:
    """A set needs the target independent of each source context given the others, with Bonferroni's correction."""
    names, y = facts.variables, facts.variables.index(str(facts.target))
    sources = np.uint64(mask_of(set(facts.context) - {str(facts.shift)}, names))
    other = singletons(facts.x + facts.y - y) * ((facts.x == y) | (facts.y == y))
    rows = np.flatnonzero((other & sources != 0) & ((facts.given | other) & sources == sources) & (facts.do == 0))
    contexts = len(np.unique(other[rows]))
    alike = facts.independent[rows]
    if alpha is not None:
        comparisons = contexts * (contexts + 1) // 2 if every_pair else contexts
        alike = facts.details["log_p"][rows] > math.log(alpha / max(comparisons, 1))
    results: defaultdict[int, dict[int, bool]] = defaultdict(dict)
    system = facts.given[rows] & ~np.uint64(mask_of(facts.context, names))
    for given, context, passed in zip(system.tolist(), other[rows].tolist(), alike.tolist(), strict=True):
        results[given][context] = passed and results[given].get(context, True)
    return {
        names_of(given, names): all(passed.values())
        for given, passed in results.items()
        if len(passed) == contexts or not all(passed.values())
    }
