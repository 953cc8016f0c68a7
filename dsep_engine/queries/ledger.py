"""What tests, assumptions and local problems say for and against each relation, and what follows along chains.

Only what survives the dropping of variables is taken from a local problem: ancestry, and the lack of an edge.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsep_engine.solvers.problem import conjuncts
from dsep_engine.values.answers import Answer
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.classes import GraphClass
from dsep_engine.values.errors import Contradiction
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Relation

Floats = NDArray[np.float64]
Premise = tuple[type, int, int]


class Ground(NamedTuple):
    """A confidence, with the variables and the `reasons` behind it. `source` is the local problem that gave it."""

    confidence: float = 0.0
    scope: tuple[str, ...] = ()
    reasons: tuple[Any, ...] = ()
    source: tuple[str, ...] | None = None
    verified: bool | None = None


_NOTHING = Ground()
_NO_CHAIN = "every chain of causes between the two has a link that is refuted"
_PLAUSIBLE = "but it holds in many of the graphs that fit all the rows"
_NO_COLLIDERS = "every path of colliders between the two has a link that is refuted"
_NO_DETOUR = "every longer chain of causes between the two has a link that is refuted"


class Ledger:
    """Keeps the strongest ground on each side. If both pass the `margin`, the relation is left open."""

    def __init__(self, names: Sequence[str], context: Sequence[str], graphs: GraphClass, margin: float) -> None:
        self._names, self._context, self._graphs, self._margin = tuple(names), context, graphs, margin
        self.places = {name: place for place, name in enumerate(names)}
        self.notes: list[str] = []
        self.plausible: dict[type, NDArray[np.bool_]] = {}  # what a few tests alone may not refute
        self._sides: dict[tuple[type, int, int, bool], Ground] = {}

    def scope(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(names), key=self.places.__getitem__))

    def hear(self, kind: type, x: int, y: int, ground: Ground) -> None:
        x, y = (x, y) if x < y or kind in (Edge, Ancestor) else (y, x)
        if -math.inf < ground.confidence < 0 and kind in self.plausible and self.plausible[kind][x, y]:
            ground = Ground(0.0, ground.scope, (*ground.reasons, _PLAUSIBLE))
        key = kind, x, y, ground.confidence > 0
        if key not in self._sides or abs(ground.confidence) > abs(self._sides[key].confidence):
            self._sides[key] = ground

    def settled(self, kind: type, x: int, y: int) -> Ground:
        x, y = (x, y) if x < y or kind in (Edge, Ancestor) else (y, x)
        pro, con = self._sides.get((kind, x, y, True), _NOTHING), self._sides.get((kind, x, y, False), _NOTHING)
        weaker, stronger = (con, pro) if pro.confidence > -con.confidence else (pro, con)
        if math.isinf(weaker.confidence):
            conflict = tuple(each for each in (*pro.reasons, *con.reasons) if isinstance(each, Assumption))
            raise Contradiction(f"the assumptions both prove and refute '{self._stated(kind, x, y)}'.", conflict)
        if abs(weaker.confidence) <= self._margin or math.isinf(stronger.confidence):
            return stronger
        return Ground(0.0, self.scope([*pro.scope, *con.scope]), (*pro.reasons, *con.reasons))

    def matrix(self, kind: type) -> Floats:
        found = np.zeros((len(self._names),) * 2)
        for x, y in {key[1:3] for key in self._sides if key[0] is kind}:
            found[x, y] = self.settled(kind, x, y).confidence
        return found if kind in (Edge, Ancestor) else found + found.T

    def assume(self, assumptions: Iterable[Assumption]) -> None:
        """Take in single relations and their denials. Other assumptions bear only on the local problems."""
        for assumption in assumptions:
            for part, truth in conjuncts([assumption.statement]):
                if isinstance(part, Relation):
                    x, y = self.places[part.x], self.places[part.y]
                    ground = Ground(assumption.weight if truth else -assumption.weight, part.names(), (assumption,))
                    implied = {Edge: (Adjacent, Ancestor), Confounded: (Adjacent,)} if truth else {}
                    for kind in (type(part), *implied.get(type(part), ())):
                        self.hear(kind, x, y, ground)
                elif not self.notes:
                    self.notes.append("An assumption on several relations at once was heeded only within local scopes.")
        for x, y in permutations(range(len(self._names)), 2):
            if not (self._graphs.confounders or {self._names[x], self._names[y]} <= {*self._context}):
                self.hear(Confounded, x, y, Ground(-math.inf, (), (self._graphs.meaning,)))

    def link_odds(self) -> tuple[Floats, Floats]:
        """What has been assumed of each edge and confounder, as log odds. Contexts are not linked to each other."""
        edge, confounded, adjacent, ancestor = map(self.matrix, (Edge, Confounded, Adjacent, Ancestor))
        among_contexts = np.outer(*[np.isin(self._names, self._context)] * 2)
        against = np.where(among_contexts, -np.inf, adjacent.clip(max=0))
        odds = (edge, np.minimum(np.minimum(against, ancestor), -ancestor.T)), (confounded, against)
        edge, confounded = (np.where(most < 0, np.minimum(own, most), own) for own, most in odds)
        return edge, confounded

    def hear_local(self, answers: Iterable[Answer], source: tuple[str, ...]) -> None:
        """Ancestry is not taken from a problem that parts a plausible pair, since it may rest on that separation."""
        scope = self.scope([*source, *self._context])
        placed = [(a, self.places[x], self.places[y]) for a in answers for x, y in [a.statement.names()]]
        parted = ((x, y) for a, x, y in placed if isinstance(a.statement, Adjacent) and a.verdict == "refuted")
        sound = not any(self.plausible[Adjacent][pair] for pair in parted)
        for answer, x, y in placed:
            (low, high), kind = answer.bounds, type(answer.statement)
            certain = min(high, 0) + (max(low, 0) if kind is Ancestor else 0)
            if kind is Ancestor and -answer.margin <= certain < 0 and self.settled(Adjacent, x, y).confidence >= 0:
                continue  # one missed dependence feigns an arrowhead, so it needs as much as a proof
            if sound if kind is Ancestor else certain:
                reasons = (f"the exact solve on {', '.join(scope)}",)
                self.hear(kind, x, y, Ground(certain, scope, reasons, source, answer.verified))

    def close(self) -> None:
        """A chain is as strong as its weakest link. An ancestor is joined to its descendant by adjacent causes."""
        self.plausible = {}
        adjacent, context = self.matrix(Adjacent), np.isin(self._names, self._context)
        for x, y in np.argwhere((adjacent > 0) & ~context).tolist():
            if context[x]:
                self._derive(Ancestor, x, y, (Adjacent, x, y))
            elif not self._graphs.confounders and self.settled(Ancestor, y, x).confidence < 0:
                self._derive(Ancestor, x, y, (Adjacent, x, y), (Ancestor, y, x))
        self._chain()
        if self._graphs.acyclic:
            for x, y in np.argwhere(self.matrix(Ancestor) > 0).tolist():
                self._derive(Ancestor, y, x, (Ancestor, x, y), sign=-1)
        for kind, premise in ((Edge, Adjacent), (Confounded, Adjacent), (Edge, Ancestor)):
            for x, y in np.argwhere(self.matrix(premise) < 0).tolist():
                self.hear(kind, x, y, self.settled(premise, x, y)._replace(source=None))
        reach = _strongest_paths(step := self.matrix(Edge).clip(max=0))
        for x, y in np.argwhere(reach < self.matrix(Ancestor).clip(max=0)).tolist():
            if self.settled(Ancestor, x, y).confidence >= -self._margin or math.isinf(reach[x, y]):
                self.hear(Ancestor, x, y, Ground(float(reach[x, y]), self._names, (_NO_CHAIN,)))
        for x, y in np.argwhere((self.matrix(Ancestor) > 0) & (adjacent > 0)).tolist():
            cause = self.settled(Ancestor, x, y)
            detour = np.delete(np.minimum(step[x], reach[:, y]), [x, y]).max(initial=-np.inf)
            if not self._graphs.confounders:
                self._derive(Edge, x, y, (Adjacent, x, y), (Ancestor, x, y))
            elif detour < 0:
                reasons = (Ancestor(self._names[x], self._names[y]), _NO_DETOUR)
                self.hear(Edge, x, y, Ground(min(cause.confidence, float(-detour)), self._names, reasons))

    def blanket(self, y: int) -> list[Ground]:
        """For each variable, whether it is connected to y given all others: adjacent, or joined through colliders."""
        edge, confounded, adjacent, ancestor = map(self.matrix, (Edge, Confounded, Adjacent, Ancestor))
        into, district = np.maximum(edge, confounded).clip(max=0), _strongest_paths(confounded.clip(max=0))
        possible = np.minimum(into, np.minimum(into[y], district).max(axis=1)).max(axis=1)
        arrow = np.minimum(adjacent, -ancestor.T)
        shared, found = np.minimum(arrow, arrow[y]), []
        for x, child in enumerate(shared.argmax(axis=1).tolist()):
            both = [(Adjacent, x, child), (Adjacent, y, child), (Ancestor, child, x), (Ancestor, child, y)]
            if max(adjacent[x, y], shared[x, child]) > 0:
                found.append(self._following(*[(Adjacent, x, y)] if adjacent[x, y] >= shared[x, child] else both))
            else:
                found.append(Ground(float(possible[x]), self._names, (_NO_COLLIDERS,) * bool(possible[x])))
        return found

    def _chain(self) -> None:
        proved = self.matrix(Ancestor).clip(0)
        for middle in range(len(proved)):
            longer = np.minimum(proved[:, [middle]], proved[middle])
            np.fill_diagonal(longer, 0)
            for x, y in np.argwhere(longer > proved).tolist():
                self._derive(Ancestor, x, y, (Ancestor, x, middle), (Ancestor, middle, y))
                proved[x, y] = max(self.settled(Ancestor, x, y).confidence, 0)

    def _derive(self, kind: type, x: int, y: int, *premises: Premise, sign: int = 1) -> None:
        ground = self._following(*premises)
        self.hear(kind, x, y, ground._replace(confidence=sign * ground.confidence))

    def _following(self, *premises: Premise) -> Ground:
        grounds, stated = [self.settled(*each) for each in premises], [self._stated(*each) for each in premises]
        reasons = tuple(s if ground.confidence > 0 else ~s for s, ground in zip(stated, grounds, strict=True))
        confidence = min(abs(ground.confidence) for ground in grounds)
        return Ground(confidence, self.scope(name for ground in grounds for name in ground.scope), reasons)

    def _stated(self, kind: type, x: int, y: int) -> Relation:
        return kind(self._names[x], self._names[y])


def _strongest_paths(links: Floats) -> Floats:
    """Between every two variables, the greatest value that the weakest link of a path has."""
    for middle in range(len(links)):
        links = np.maximum(links, np.minimum(links[:, [middle]], links[middle]))
    return links
