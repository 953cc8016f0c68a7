"""Choose the few variables of a wide table that bear on a question.

Separations and ancestry among the variables kept are what they were, so any choice is sound, with one exception. No
edge from the shift to the target is assumed, and dropping a mediator would make one. So a variable is dropped only if
a test shows that it is no direct cause of the target, or that the variables kept screen it off from the shift.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, zip_longest

import numpy as np

from dsep_engine.citests.screening import Question
from dsep_engine.data.columns import Floats

Ask = Callable[[Sequence[Question]], Floats]

_MAX_BLANKET = 12
_MAX_POOL = 7  # neighbours whose subsets are tried as separating sets
_SMALL_SET = 3
_AMPLE_ROWS = 2000


@dataclass(frozen=True)
class Scope:
    """The system variables `kept`. Any `mediators` might carry the shift to the target, and found no room."""

    kept: tuple[str, ...]
    mediators: tuple[str, ...] = ()


@dataclass(frozen=True)
class Neighbourhood:
    """The `neighbours` that no set separated from a variable, and the `blanket` that predicts it; strongest first.

    `suspects` depend on it both alone and given the blanket. A set that holds a near copy of the variable separates
    it from almost anything, so only these two tests are trusted to show that something is no direct cause.
    """

    neighbours: list[str]
    blanket: list[str]
    suspects: list[str]


class NeighbourSearch:
    """Looks around variables with single tests, each given the contexts.

    `patchy` variables are never given, since their gaps would take the power from every test.
    """

    def __init__(
        self,
        ask: Ask,
        system: Sequence[str],
        context: Sequence[str],
        alpha: float,
        patchy: Collection[str] = (),
        rows: int = _AMPLE_ROWS,
    ) -> None:
        self.ask, self.system, self.context, self.patchy = ask, sorted(system), frozenset(context), patchy
        self.log_alpha = math.log(alpha)
        # Among many variables some look dependent by chance, and would crowd out those that are. On few rows, though,
        # a true cause looks no stronger than that, and must not be dropped.
        self.level = math.log(alpha / max(1, max(5, len(system)) * min(1, rows / _AMPLE_ROWS) ** 2))

    def around(self, asked: Sequence[str], room: int) -> Scope:
        """The variables asked about, then by turns their neighbours, their blankets and their neighbours' own."""
        near = [self._neighbourhood(name) for name in asked[:room]]
        kept = _first(room, asked, _by_turns(each.neighbours for each in near), _by_turns(e.blanket for e in near))
        if len(kept) < room:
            kept = _first(room, kept, _by_turns(self._blanket(name) for name in kept[len(asked) :]))
        return Scope(tuple(dict.fromkeys([*asked, *kept])))

    def for_transfer(
        self, target: str, shift: str, asked: Sequence[str], room: int, *, pooled: bool, unusable: Collection[str] = ()
    ) -> Scope:
        """The target's neighbours, and variables that can show which way their edges point.

        With `pooled`, the shift is tested against all sources together, as the reference domain is open.
        """
        near = self._neighbourhood(target)
        screened = self._screened(near.neighbours, shift, [()], pooled, unusable)
        shifted = [name for name in near.neighbours if name not in screened]
        steady = [name for name in near.neighbours if name in screened]
        witnesses = self._witnesses(target, shift, near.neighbours, shifted, pooled) if len(shifted) < room - 1 else []
        blanket = [name for name in near.blanket if name not in unusable]
        must = list(dict.fromkeys([target, *asked]))
        strong = [name for name in near.neighbours if name in blanket[:3] or name in shifted]
        others, room = _by_turns([steady, witnesses]), max(room, len(must))

        def scope_of(count: int, *lists: Iterable[str]) -> Scope:
            kept = _first(count, must, *lists)
            return Scope(tuple(kept), tuple(self._mediators(near.suspects, kept, target, shift, pooled, unusable)))

        # Each variable doubles the work, so the last place is filled only where a proof may need it.
        needed = len({*must, *strong, *steady, *witnesses[: len(shifted)]})
        if (scope := scope_of(min(max(needed, room - 1), room), strong, others, blanket)).mediators:
            scope = scope_of(room, strong, scope.mediators, others, blanket)
        if not scope.mediators:
            return scope
        # Nothing can be proved, and a few good predictors show as much. One mediator will stand for the rest.
        return scope_of(max(room - 2, len(must)), blanket, scope.kept)

    def _log_p(self, centre: str, names: Sequence[str], sets: Sequence[Iterable[str]], pooled: bool = False) -> Floats:
        """Names by sets. A name is left out of any set that holds it."""
        contexts = frozenset() if pooled else self.context - {centre}
        givens = [contexts.union(given) for given in sets]
        questions = [(centre, name, given - {name}) for name in names for given in givens]
        return self.ask(questions).reshape(len(names), len(givens))

    def _blanket(self, centre: str) -> list[str]:
        """Forward selection that drops a variable once it looks independent, and then gives all a second chance."""
        blanket: list[str] = []
        for _ in range(2):
            live = [name for name in self.system if name != centre and name not in (*blanket, *self.patchy)]
            while live and len(blanket) < _MAX_BLANKET:
                ranked = sorted(zip(np.nan_to_num(self._log_p(centre, live, [blanket])[:, 0]), live, strict=True))
                if ranked[0][0] >= self.level:
                    break
                blanket.append(ranked[0][1])
                live = [name for log_p, name in ranked[1:] if log_p < self.log_alpha]
        while blanket:  # one at a time, or two columns that each make the other needless would both go
            ranked = sorted(zip(np.nan_to_num(self._log_p(centre, blanket, [blanket])[:, 0]), blanket, strict=True))
            blanket = [name for _, name in ranked]
            if ranked[-1][0] < self.level:
                break
            blanket.pop()
        return blanket

    def _neighbourhood(self, centre: str) -> Neighbourhood:
        blanket = self._blanket(centre)
        weakest = dict.fromkeys((name for name in self.system if name != centre), math.nan)

        def joined_despite(sets: Sequence[Iterable[str]]) -> list[str]:
            live = [name for name, log_p in weakest.items() if not log_p > self.level]
            for name, found in zip(live, self._log_p(centre, live, sets), strict=True):
                weakest[name] = np.fmax.reduce(found, initial=weakest[name])
            live = [name for name in live if not weakest[name] > self.level]
            return sorted(live, key=lambda name: np.nan_to_num(weakest[name]))

        joined = suspects = joined_despite([(), blanket])
        for size in range(_SMALL_SET + 1):
            pool = [name for name in joined if name not in self.patchy][:_MAX_POOL]
            sizes = {size, max(len(pool) - size, 0)} if size < _SMALL_SET else {size}
            joined = joined_despite([given for each in sorted(sizes) for given in combinations(pool, each)])
        return Neighbourhood(joined, blanket, suspects)

    def _screened(
        self, names: Sequence[str], shift: str, sets: Sequence[Iterable[str]], pooled: bool, unusable: Collection[str]
    ) -> set[str]:
        """Those that one of the sets separates from the shift. Too few values in the target domain show nothing."""
        names = [name for name in names if name not in unusable]
        log_p = self._log_p(shift, names, sets, pooled)
        for context in self.context - {shift} if pooled else ():  # sources that differ can average out to the target
            log_p = np.minimum(log_p, self._log_p(context, names, sets))
        return {name for name, found in zip(names, log_p, strict=True) if (found > self.log_alpha).any()}

    def _mediators(
        self, near: Sequence[str], kept: Sequence[str], target: str, shift: str, pooled: bool, unusable: Collection[str]
    ) -> list[str]:
        dropped = [name for name in near if name not in kept]
        pool = [name for name in kept if name != target and name not in self.patchy][:_MAX_POOL]
        for size in sorted({*range(_SMALL_SET), len(pool)}):
            screened = self._screened(dropped, shift, list(combinations(pool, size)), pooled, unusable)
            dropped = [name for name in dropped if name not in screened]
        return dropped

    def _witnesses(
        self, target: str, shift: str, neighbours: Sequence[str], shifted: Sequence[str], pooled: bool
    ) -> list[str]:
        """For each shifted neighbour by turns, the variables whose tie to the target it makes or breaks.

        One that it makes shows it to be no cause. One that it breaks shows it to be an unconfounded cause, provided
        that the variable points into it, and so is not screened off from the shift by it.
        """
        near = [name for name in neighbours if name not in self.patchy][:_MAX_POOL]
        others = [name for name in self.system if name != target and name not in (*neighbours, *self.patchy)]
        found = []
        for name in (name for name in shifted if name in near):
            rest = [other for other in near if other != name]
            without, with_it = self._log_p(target, others, [rest, near]).T
            makes = np.where(without > self.level, with_it, 0)
            broken = np.flatnonzero((with_it > self.level) & (without < self.level))
            into = self._log_p(shift, [others[place] for place in broken], [[name]], pooled)[:, 0]
            makes[broken] = np.maximum(without[broken], into)
            found.append([others[place] for place in np.argsort(makes, kind="stable")[:2] if makes[place] < self.level])
        return _by_turns(found)


def _by_turns(lists: Iterable[Sequence[str]]) -> list[str]:
    return [name for turn in zip_longest(*lists) for name in turn if name is not None]


def _first(count: int, *lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(chain(*lists)))[:count]
