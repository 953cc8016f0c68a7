"""What could be found out next, and what each graph predicts that it would show."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations, starmap
from math import comb

import numpy as np
from numpy.typing import NDArray

from dsep_engine.graphs.mixed import Graph
from dsep_engine.graphs.separation import Lanes
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.values.sets import all_statements, contains, mask_of, names_of, singletons
from dsep_engine.values.statements import Ancestor, Confounded, Edge, Separated, Statement

KINDS = ("test", "knowledge", "domain")  # cheapest first
MAX_SYSTEM = 10  # system variables that experiments may involve
_MAX_TESTS = 25_000
_MAX_GIVEN_IN_DOMAIN = 2

Rows = NDArray[np.uint64]  # one separation a column: x, y, given, do


@dataclass(frozen=True)
class Experiment:
    """A step that reveals the truth of the catalogue's statements in `columns`. A domain randomises `variable`."""

    kind: str
    columns: range
    variable: str | None = None


class Catalogue:
    """Experiments on `scope`: system variables first, then every context that all choices of reference share."""

    def __init__(self, ensemble: Ensemble, scope: Sequence[str], kinds: Collection[str]) -> None:
        self._choices = ensemble.choices
        system = [name for name in scope if name not in ensemble.facts.context]
        parts = [_unrun_tests(ensemble, scope) if "test" in kinds else np.zeros((4, 0), np.uint64)]
        self.experiments = [Experiment("test", range(column, column + 1)) for column in range(parts[0].shape[1])]
        for name in system if "domain" in kinds else ():
            start = sum(part.shape[1] for part in parts)
            parts.append(_tests_in_domain(scope, system, name))
            self.experiments.append(Experiment("domain", range(start, start + parts[-1].shape[1]), name))
        self._rows = np.hstack(parts)
        self._relations: list[Statement] = []
        if "knowledge" in kinds:
            # Whether the shift reaches the target is the question itself, and no help in answering it.
            ordered = [pair for pair in permutations(scope, 2) if pair != (ensemble.facts.shift, ensemble.target)]
            self._relations += [*starmap(Ancestor, ordered), *starmap(Edge, ordered)]
            self._relations += starmap(Confounded, combinations(scope, 2))
        columns = range(self._rows.shape[1], self._rows.shape[1] + len(self._relations))
        self.experiments += [Experiment("knowledge", range(column, column + 1)) for column in columns]
        self._names = [tuple(dict.fromkeys([*scope, *choice.variables])) for choice in ensemble.choices]
        self._lanes = [self._lanes_under(choice) for choice in range(len(ensemble.choices))]

    def statement(self, column: int, choice: int = 0) -> Statement:
        if column >= self._rows.shape[1]:
            return self._relations[column - self._rows.shape[1]]
        x, y, given, do = self._rows[:, column].tolist()
        names = self._names[choice]
        given |= self._contexts(choice) if do else 0
        return Separated.pair(names[x], names[y], names_of(given, names), names_of(do, names))

    def predictions(self, graph: Graph, choice: int = 0) -> NDArray[np.bool_]:
        """Whether each statement holds in the graph."""
        lanes = self._lanes[choice]
        separated = ~lanes.unpack(graph.over(self._names[choice]).open_lanes(lanes))
        return np.concatenate([separated, np.array([graph.holds(each) for each in self._relations], np.bool_)])

    def _contexts(self, choice: int) -> int:
        return mask_of(self._choices[choice].context, self._names[choice])

    def _lanes_under(self, choice: int) -> Lanes:
        x, y, given, do = self._rows
        # Within one domain every context is constant, which is to say given.
        given = np.where(do != 0, given | np.uint64(self._contexts(choice)), given)
        return Lanes.of(len(self._names[choice]), x.astype(np.intp), y.astype(np.intp), given, do)


def _separations(n: int, max_given: int) -> Rows:
    """Smallest sets first, so that of equally good tests the most reliable is taken."""
    x, y, given = all_statements(n, max_given)
    return np.array([x, y, given, np.zeros_like(given)], np.uint64)[:, np.argsort(np.bitwise_count(given), stable=True)]


def _tests_in_domain(scope: Sequence[str], system: Sequence[str], randomised: str) -> Rows:
    rows = _separations(len(system), _MAX_GIVEN_IN_DOMAIN)
    rows[3] = mask_of([randomised], scope)
    return rows


def _unrun_tests(ensemble: Ensemble, scope: Sequence[str]) -> Rows:
    facts, n = ensemble.facts, len(scope)
    counts = np.cumsum([comb(n, 2) * comb(n - 2, size) for size in range(n - 1)], dtype=np.float64)
    rows = _separations(n, int((counts <= _MAX_TESTS).sum()) - 1)
    run = facts.select(facts.do == 0).over(scope)
    seen = set(zip((singletons(run.x) | singletons(run.y)).tolist(), run.given.tolist(), strict=True))
    pairs, given = singletons(rows[0]) | singletons(rows[1]), rows[2]
    wanted = np.array([key not in seen for key in zip(pairs.tolist(), given.tolist(), strict=True)], np.bool_)
    required = {str(facts.target): {str(facts.shift)}}
    if (study := ensemble.study) is not None:
        from dsep_engine.citests.schedule import is_exhaustive
        from dsep_engine.data.dataset import unseen_levels

        data, most = study.data, study.options.max_given
        if is_exhaustive(len(facts.variables), most, study.options.schedule):
            # These were tried. Where there is no fact, the data did not allow the test.
            wanted &= np.bitwise_count(given) > (n if most is None else most)
        tested = names_of(np.bitwise_or.reduce(singletons(facts.x) | singletons(facts.y)), facts.variables)
        wanted &= (pairs | given) & np.uint64(mask_of(set(scope) - set(tested), scope)) == 0
        for name in set(scope) - set(facts.context):
            lacking = {each for each in facts.context if unseen_levels(data.columns[name], data.columns[each])}
            required[name] = required.get(name, set()) | lacking
    for name, contexts in required.items():
        for context in contexts:
            held = contains(given, scope.index(context)) if context in scope else False
            wanted &= ~contains(pairs | given, scope.index(name)) | held
    return rows[:, wanted]
