"""Which statements to test: all of them while that is cheap, and past that a choice that follows the results.

Every choice is made from results alone, a round at a time, and ties are taken or left together. So the order and the
names of the variables do not matter.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from math import comb

import numpy as np

from dsep_engine.citests.table import Requests
from dsep_engine.data.columns import Floats
from dsep_engine.values.errors import require_known
from dsep_engine.values.limits import check_size
from dsep_engine.values.sets import all_statements, contains, members, singletons

SCHEDULES = ("auto", "all", "adaptive")
FULL_LATTICE = 10  # variables
_BOUNDED_TESTS = 100_000  # with a stated largest set, all tests are run up to this many
_SETS_PER_POOL = 64
_DEEPEST = 4
_CORE = 8

Ask = Callable[[Requests], Floats]
Pair = tuple[int, int]


def is_exhaustive(count: int, max_given: int | None, schedule: str) -> bool:
    """Whether to run every test up to `max_given`. Refuses a number past the limit."""
    require_known(schedule, SCHEDULES, "schedule")
    largest = count if max_given is None else min(max_given, count)
    tests = comb(count, 2) * sum(comb(max(count - 2, 0), size) for size in range(largest + 1))
    if schedule == "all":
        check_size(facts=tests)
    cheap = count <= FULL_LATTICE or (max_given is not None and tests <= _BOUNDED_TESTS)
    return schedule == "all" or (schedule == "auto" and cheap)


def describe(exhaustive: bool, max_given: int | None, focus: Iterable[str]) -> str:
    limit = "" if max_given is None else f" of at most {max_given}"
    if exhaustive:
        return f"Every pair was tested given every set{limit}."
    around = f", and sets around {', '.join(focus)}" if focus else ""
    return (
        f"Tests were chosen adaptively: every pair alone, then given sets{limit} of its neighbours until one separated "
        f"it, that set with a variable dropped or added{around}. Answers are relative to these tests."
    )


def follow(ask: Ask, count: int, exhaustive: bool, max_given: int | None, focus: int, contexts: int) -> None:
    """Put the statements to `ask`, which returns above 0 for independence, below for dependence, or NaN."""
    if exhaustive:
        ask(Requests(*all_statements(count, max_given)))
    else:
        _Search(ask, count, count if max_given is None else max_given).run(focus, contexts)


def within_domains(count: int, max_given: int | None, contexts: int, pooled_for: int | None) -> Requests:
    """Every statement that is given all contexts but its own sides: the others add little, and mix the domains.

    Where the reference domain is open, the shift `pooled_for` is tested against all the sources together. No
    statement then depends on that choice, so one solve serves for every one.
    """
    every = Requests(*all_statements(count, None if max_given is None else max_given + contexts.bit_count()))
    sides = singletons(every.x) | singletons(every.y)
    wanted = np.uint64(contexts) & ~sides
    if pooled_for is not None:
        wanted[contains(sides, pooled_for)] = 0
    return every[every.given & np.uint64(contexts) == wanted]


def _subsets(pool: int, size: int) -> Iterator[int]:
    return map(sum, combinations([1 << place for place in members(pool)], size))


class _Search:
    def __init__(self, ask: Ask, count: int, max_given: int) -> None:
        self.ask, self.count, self.max_given = ask, count, max_given
        self.everything = (1 << count) - 1
        self.neighbours = [self.everything & ~(1 << place) for place in range(count)]
        self.weakest = np.full((count, count), -np.inf)  # the most independent result of each pair
        self.results: dict[Pair, dict[int, float]] = {pair: {} for pair in combinations(range(count), 2)}
        self.separators: dict[Pair, list[int]] = {}

    def run(self, focus: int, contexts: int) -> None:
        self.separate(lambda x, y: [0])
        for size in (*range(1, _DEEPEST + 1), 2, 3):  # pools shrink, so sets passed over may fit later
            self.separate(lambda x, y, size=size: self.small_sets(x, y, size))  # type: ignore[misc]
        for left_out in range(3):
            self.separate(lambda x, y, size=left_out: self.large_sets(x, y, size))  # type: ignore[misc]
        for size in (2, 3):
            self.separate(lambda x, y, size=size: self.mixed_sets(x, y, size))  # type: ignore[misc]
        self.orient(focus)
        if focus:
            self.surround(focus, contexts)

    def test(self, statements: Iterable[tuple[int, int, int]]) -> None:
        ordered = ((min(x, y), max(x, y), given & ~(1 << x | 1 << y)) for x, y, given in statements)
        fresh = sorted({s for s in ordered if s[2] not in self.results[s[:2]] and s[2].bit_count() <= self.max_given})
        if fresh:
            xs, ys, sets = zip(*fresh, strict=True)
            # Rounding keeps the order of floating-point sums from breaking ties.
            margins = self.ask(Requests(np.array(xs), np.array(ys), np.array(sets, np.uint64))).round(5)
            for (x, y, given), margin in zip(fresh, margins.tolist(), strict=True):
                self.results[x, y][given] = margin
            for sides in ((xs, ys), (ys, xs)):
                np.fmax.at(self.weakest, sides, margins)

    def separate(self, sets: Callable[[int, int], Iterable[int]]) -> None:
        """One round: try sets on each pair that is still joined, then part those that some set separated."""
        joined = [pair for pair, seen in self.results.items() if pair not in self.separators]
        joined = [pair for pair in joined if not self.results[pair] or self.weakest[pair] > -np.inf]
        self.test((x, y, given) for x, y in joined for given in sets(x, y))
        for x, y in joined:
            if (best := self.weakest[x, y]) > 0:
                self.separators[x, y] = [given for given, margin in self.results[x, y].items() if margin == best]
                self.neighbours[x] &= ~(1 << y)
                self.neighbours[y] &= ~(1 << x)

    def strongest(self, pool: int, centres: Iterable[int], count: int) -> int:
        """At most `count` members of the pool: those most firmly tied to one of the centres."""
        if pool.bit_count() <= count:
            return pool
        ties = self.weakest[list(centres)].min(axis=0).tolist()
        cut = sorted(ties[place] for place in members(pool))[count]
        return sum(1 << place for place in members(pool) if ties[place] < cut)

    def affordable(self, pool: int, centres: Pair | tuple[int], size: int) -> Iterator[int]:
        count = pool.bit_count()
        while size > 1 and comb(count, size) > _SETS_PER_POOL:
            count -= 1
        return _subsets(self.strongest(pool, centres, count), size)

    def small_sets(self, x: int, y: int, size: int) -> Iterator[int]:
        for side, other in ((x, y), (y, x)):
            yield from self.affordable(self.neighbours[side] & ~(1 << other), (side,), size)

    def large_sets(self, x: int, y: int, left_out: int) -> Iterator[int]:
        """All neighbours but a few, for a variable with many causes."""
        for pool in (self.neighbours[x], self.neighbours[y], self.neighbours[x] | self.neighbours[y]):
            pool &= ~(1 << x | 1 << y)
            yield from (pool & ~dropped for dropped in self.affordable(pool, (x, y), left_out))

    def mixed_sets(self, x: int, y: int, size: int) -> Iterator[int]:
        """With latent confounders, a separating set can need neighbours of both sides."""
        return self.affordable((self.neighbours[x] | self.neighbours[y]) & ~(1 << x | 1 << y), (x, y), size)

    def orient(self, focus: int) -> None:
        """A member that a separating set needs is an ancestor, and a variable that spoils the set is none."""
        for _ in range(2):
            tried = [(pair, given) for pair, sets in self.separators.items() for given in sets[: self.spend(pair)]]
            self.test((*pair, given & ~(1 << place)) for pair, given in tried for place in members(given))
            lean = [(pair, self.needed(pair, given)) for pair, given in tried]
            self.test((*pair, given) for pair, given in lean)
            for pair in self.separators:
                found = [given for given, margin in self.results[pair].items() if margin > 0]
                best = min((given.bit_count(), -self.results[pair][given]) for given in found)
                self.separators[pair] = [s for s in found if (s.bit_count(), -self.results[pair][s]) == best]
        self.test(
            (x, y, given | 1 << place)
            for (x, y), sets in self.separators.items()
            if self.neighbours[x] & self.neighbours[y] or (1 << x | 1 << y) & focus
            for given in sets[: self.spend((x, y))]
            for place in members(self.neighbours[x] | self.neighbours[y])
        )

    def spend(self, pair: Pair) -> int:
        """How many of a pair's equally good separating sets to work on: all, or none if they are too many."""
        return self.count if len(self.separators[pair]) <= self.count else 0

    def needed(self, pair: Pair, given: int) -> int:
        return sum(1 << place for place in members(given) if not self.results[pair].get(given & ~(1 << place), 0) > 0)

    def surround(self, focus: int, contexts: int) -> None:
        """Every test among the query's variables and those closest to them, and each context against their sets."""
        centres = list(members(focus))
        self.test((x, y, focus) for x, y in combinations(centres, 2))
        if len(centres) > _CORE:
            return
        near = 0
        for centre in centres:
            near |= self.neighbours[centre]
        core = focus | self.strongest(contexts & ~focus, centres, min(2, _CORE - len(centres)))
        core |= self.strongest(near & ~core, centres, _CORE - core.bit_count())
        sets = [given for size in range(_CORE) for given in _subsets(core, size)]
        self.test((x, y, given) for x, y in combinations(members(core), 2) for given in sets)
        for centre in members(focus & ~contexts):
            pool = self.neighbours[centre] & ~contexts
            nested = {self.strongest(pool, (centre,), size) for size in range(pool.bit_count() + 1)}
            self.test((centre, other, given) for other in members(self.everything & ~(1 << centre)) for given in nested)
