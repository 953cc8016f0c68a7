"""The regressors that adjust for a given set: each member's straight part, and the curves and products that matter.

A term matters if it helps to predict some other column. That is looked up once for a table, and for a pair only when a
set holds both. Such terms come first, and the simplest curves fill what room is left.
"""

from collections.abc import Iterable
from functools import cache, partial
from itertools import combinations, zip_longest

import numpy as np
from scipy import linalg, sparse

from dsep_engine.citests.coding import Coding, Rows, coding, dummies
from dsep_engine.citests.table import Indices, Table, compact
from dsep_engine.citests.tails import log_beta
from dsep_engine.data.columns import Floats
from dsep_engine.data.thinning import evenly
from dsep_engine.values.sets import members

_SCREENED_ROWS = 5000
_SCREEN_LEVEL = np.log(0.03)  # shared among the columns that a term might predict
_HARMLESS = 0.1  # left out on both sides, a term moves a test by at most this many standard deviations
_MOST_REQUIRED, _MOST_OPTIONAL, _MOST_SPARE = 450, 80, 16
_WAVY = 0.03  # the least share of some column that a wave must explain
_ROUGH = 3.5  # standard deviations of the correlation between neighbours
_FEW_JUMPS, _MOST_JUMPS = 4, 24
_JUMP = 14  # a chi-square that the best of all thresholds seldom reaches by chance
_LEAST_STEP = 0.5  # rows that a step sets apart, beyond the other terms, at the thin ends of a staircase
_EXACT = 1e-5  # the share left of a column that is all but a function of this one
_WAVES, _FEW_CODES = 8, 16
_SPARE_ROWS = 2000  # with more, a curve that shows in no column is too slight to matter
_SHORT = 100  # rows
_PAIRED = 12  # in a larger set, products are sought among the members with the strongest effects


class Term:
    """Regressors, or the two sets of them whose products they are. `worth` is the share that each one explains."""

    def __init__(self, left: Rows, right: Rows | None = None, worth: float = 0.0) -> None:
        self.left, self.right, self.worth = left, right, worth
        self.width = len(left) * (1 if right is None else len(right))

    def at(self, rows: Indices | None) -> Rows:
        left = self.left if rows is None else self.left.take(rows, axis=1)
        if self.right is None:
            return left
        right = self.right if rows is None else self.right.take(rows, axis=1)
        return (left[:, None] * right).reshape(-1, left.shape[1])


def width_of(terms: Iterable[Term]) -> int:
    return sum(term.width for term in terms)


class Terms:
    """The terms of one table. `shapes` are curves through which a column acts with hardly any trend."""

    def __init__(self, table: Table) -> None:
        domains = table.cells(table.contexts & table.categorical)
        self.codings = [
            coding(column, bool(table.contexts >> at & 1), domains) for at, column in enumerate(table.columns)
        ]
        self.one = Term(np.ones((1, len(table)), np.float32))
        self.straight = [Term(found.straight) for found in self.codings]
        self.tamed = [[] if found.tamed is None else [Term(found.tamed)] for found in self.codings]
        self.curves: list[list[Term]] = []
        self.shapes: list[list[Term]] = []
        self._screen = _Screen(table, self.codings, domains, _SCREENED_ROWS)
        self._whole = cache(partial(_Screen, table, self.codings, domains, len(table)))
        self._products, self._optional = cache(self._paired), cache(self._ranked)
        for place, found in enumerate(self.codings):
            self._add_curves(place, found)

    def _add_curves(self, place: int, found: Coding) -> None:
        terms = [Term(tier) for tier in found.curves]
        first = [self.one, self.straight[place], *self.tamed[place]]
        is_code = found.levels is not None and self._screen.is_code(place, found.levels, [*first, *terms[:3]])
        if found.levels is not None and is_code:
            count = int(found.levels.max()) + (place not in self._screen.absent)
            terms = [*terms[:2], Term(dummies(found.levels, count))]
        self.curves.append(self._screen.weighed((place,), first, terms))
        if found.is_scale or found.ranks is None:
            self.shapes.append(self.curves[-1])
            return
        waves = np.cos(np.arange(1, _WAVES + 1, dtype=np.float32)[:, None] * np.float32(np.pi) * (found.ranks + 0.5))
        fine = self.curves[-1][-1] if is_code else Term(waves[1:])
        shapes = [(self.curves[-1][0], first), (fine, [self.one, Term(waves[:2])])]
        self.shapes.append([shape for shape, broad in shapes if self._screen.is_wavy(place, broad, shape)])
        if not is_code:
            is_long = len(found.ranks[0]) >= _SPARE_ROWS / 2  # or the fine splines would blur the steps
            smooth = first + terms[:3] + [term for term in self.curves[-1][3:] if term.worth and is_long]
            steps = self._screen.jumps(place, found.ranks[0], smooth)
            if len(steps) > _FEW_JUMPS and self._screen.size < len(found.ranks[0]):  # a sample misplaces each a little
                steps = self._whole().jumps(place, found.ranks[0], smooth)
            self.curves[-1] += steps

    def _paired(self, one: int, other: int) -> list[Term]:
        a, b = self.codings[one], self.codings[other]
        tiers = [Term(a.straight, b.straight)]
        if a.is_number or b.is_number:
            tiers.append(Term(np.vstack([a.smooth, *a.curves[:2]]), np.vstack([b.smooth, *b.curves[:2]])))
        tiers = [term for term in tiers if term.width <= min(_MOST_REQUIRED / 2, self._screen.size / 4)]
        first = [self.one]
        for place in (one, other):
            first += [self.straight[place], *self.tamed[place]]
            first += [term for rank, term in enumerate(self.curves[place]) if term.worth or rank < 2]
        return [term for term in self._screen.weighed((one, other), first, tiers) if term.worth]

    def given(self, mask: int, rows: int) -> tuple[list[Term], int] | None:
        """The terms for a set, and the width of the straight ones, which come first. None if they are too many."""
        places = list(members(mask))
        chosen = [self.one, *(self.straight[place] for place in places)]
        required = width_of(chosen)
        if required > min(_MOST_REQUIRED, rows / 2 + 1):
            return None
        chosen += [term for place in places for term in self.tamed[place]]
        for_useful = min((rows - required) / (3 if rows > _SHORT else 2), _MOST_OPTIONAL + 2 * required)
        for_spare = min(rows / 12, _MOST_SPARE) if rows < _SPARE_ROWS else 0
        straight, used = width_of(chosen), 0
        for terms, room in zip(self._optional(*places), (for_useful, for_spare), strict=True):
            for term in terms:
                if used + term.width <= room:
                    chosen.append(term)
                    used += term.width
        return chosen, straight

    def _ranked(self, *places: int) -> tuple[list[Term], list[Term]]:
        """The terms that matter, the best first, and the other curves, the simplest first."""
        strength, is_apart = self._screen.strength, self._screen.is_apart
        paired = sorted(sorted(places, key=strength.__getitem__)[-_PAIRED:])
        useful = [term for place in places for term in self.curves[place] if term.worth]
        useful += [term for pair in combinations(paired, 2) for term in self._products(*pair)]
        strongest = sorted(places, key=lambda place: -strength[place])
        curves = [self.curves[place][: 1 if is_apart[place] else 3] for place in strongest]
        spare = [term for tier in zip_longest(*curves) for term in tier if term and not term.worth]
        return sorted(useful, key=lambda term: -term.worth), spare


class _Screen:
    """Each measurement as a response: as it is, less what the others' straight parts explain, and the size of that.

    All is taken inside the domains, or a curve would be called on to stand in for a change between them.
    """

    def __init__(self, table: Table, codings: list[Coding], domains: Indices, most: int) -> None:
        self.size, self.rows = min(len(table), most), evenly(np.arange(len(table)), most)
        self.absent = {place: gaps[self.rows] for place, gaps in table.missing.items()}
        self.domains = compact(domains[self.rows] * (5 * domains.max() < self.size))
        counts = np.bincount(self.domains)
        self.means = sparse.csr_array(
            (1 / counts[self.domains], (self.domains, np.arange(self.size))), dtype=np.float32
        )
        blocks = [found.smooth.take(self.rows, axis=1) for found in codings]
        for place in members(table.contexts & table.categorical):
            blocks[place] = blocks[place][:0]
        owner = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        values = self._inside(np.vstack(blocks)).astype(np.float64)
        products = values @ values.T / self.size
        self.is_apart = np.bincount(owner, products.diagonal(), len(blocks)) < 0.5  # it varies mostly by domain
        self.strength = np.array([np.inf if len(block) == 0 else 0 for block in blocks])
        np.maximum.at(self.strength, owner, (products**2 * (owner[:, None] != owner)).sum(axis=1))
        shown = np.flatnonzero(np.arange(len(owner)) - owner.searchsorted(owner) < 4)  # a few dummies stand for all
        kinds = [values[shown]]
        if 4 * len(owner) < self.size:
            kinds.append(np.linalg.inv(products + 1e-6 * np.eye(len(owner)))[shown] @ values)
        responses, self.owner = np.vstack([*kinds, np.abs(kinds[-1])]), np.tile(owner[shown], len(kinds) + 1)
        for row, place in zip(responses, self.owner.tolist(), strict=True):
            row[self.absent.get(place, [])] = 0
        scale = np.sqrt((responses**2).mean(axis=1, keepdims=True)) + 1e-6
        self.responses = self._inside((responses / scale).clip(-5, 5).astype(np.float32))
        self.marginal = np.arange(len(self.owner)) < len(shown)
        self.squares = (self.responses**2).sum(axis=1, dtype=np.float64)
        # Among dependent rows, one regressor explains this much by chance.
        self.chance = table.dependence.reach / len(table) if table.dependence else 0
        self.harmless = _HARMLESS / np.sqrt(len(table))

    def _inside(self, values: Rows) -> Rows:
        return values - (self.means @ values.T).T.take(self.domains, axis=1)

    def _explained(self, tiers: list[list[Term]]) -> tuple[Floats, Floats]:
        """The sum of squares of each response that each tier adds, and its degrees of freedom."""
        blocks = [np.vstack([term.at(self.rows) for term in tier]) for tier in tiers]
        values = self._inside(np.vstack(blocks))
        crossed, values = values @ self.responses.T, values.astype(np.float64)
        ridge = 1e-7 * self.size
        root = np.linalg.cholesky(values @ values.T + ridge * np.eye(len(values)))
        starts = np.cumsum([0, *map(len, blocks[:-1])])
        parts = np.linalg.solve(root, crossed) ** 2
        return np.add.reduceat(parts, starts), np.add.reduceat(np.diag(root) ** 2 > 100 * ridge, starts, dtype=float)

    def _gains(self, places: tuple[int, ...], explained: Floats, dfs: Floats) -> Floats:
        """For each tier but the first and each response, the share of what is left that it explains beyond chance."""
        others = ~np.isin(self.owner, places)
        left = np.maximum(self.squares - explained.sum(axis=0), 1e-4 * self.size)
        free, df = max(self.size - self.domains.max() - 1 - dfs.sum(), 1), np.maximum(dfs[1:, None], 1)
        share = explained[1:] / (explained[1:] + left)
        real = log_beta(share, df, np.array(free)) < _SCREEN_LEVEL - np.log(max(int(others.sum()), 1))
        gains = share - df / (df + free)
        return gains * (real & others & (gains > self.harmless))

    def weighed(self, places: tuple[int, ...], first: list[Term], tiers: list[Term]) -> list[Term]:
        if not tiers:
            return []
        explained, dfs = self._explained([first, *([term] for term in tiers)])
        count = max(int(np.searchsorted(np.cumsum(dfs), self.size / 2)), 2)
        explained[count:], dfs[count:] = 0, 0  # these would leave nothing to compare with
        worths = self._gains(places, explained, dfs).max(axis=1, initial=0) / np.maximum(dfs[1:], 1)
        # A tier builds on those before it.
        return [Term(term.left, term.right, worths[at:].max()) for at, term in enumerate(tiers)]

    def jumps(self, place: int, ranks: Rows, smooth: list[Term]) -> list[Term]:
        """Steps at the thresholds where some column jumps, which no spline can follow.

        In a staircase no one step stands out. It shows in that what is left of a column is alike at close values.
        """
        seen = np.random.default_rng(0).permutation(np.flatnonzero(~self.absent.get(place, np.zeros(self.size, bool))))
        order, found = seen[np.argsort(ranks[self.rows[seen]], kind="stable")], list[Term]()
        rows, left = self.rows[order], self.responses[self.owner != place].take(order, axis=1)
        domains = self.domains[order] == np.unique(self.domains[order])[1:, None]  # their borders look like jumps
        axes = linalg.orth(np.vstack([domains, *(term.at(rows) for term in smooth)]).T.astype(np.float64), 1e-5).T
        left -= left @ axes.T.astype(np.float32) @ axes.astype(np.float32)
        sizes = np.arange(1, len(rows)) - (axes.cumsum(axis=1)[:, :-1] ** 2).sum(axis=0)
        is_threshold = np.diff(ranks[rows]) > 0
        while len(found) < _MOST_JUMPS and len(left := left[np.vecdot(left, left) > _EXACT * len(rows)]):
            least = _LEAST_STEP if len(found) >= _FEW_JUMPS else max(3, len(rows) / 200)
            squares, weights = np.vecdot(left, left), is_threshold * (sizes > least) / np.maximum(sizes, least)
            shares = left.cumsum(axis=1)[:, :-1] ** 2 / squares[:, None] * weights
            gains = -np.log1p(-shares.max(axis=1, initial=0).clip(0, 0.99)) * (len(rows) - len(axes))
            alike = (np.vecdot(left[:, 1:], left[:, :-1]) / squares * len(rows) + len(axes)) / np.sqrt(len(rows))
            is_rough = (alike > (0 if found else _ROUGH)) & (gains > _JUMP / 2) & (self.chance == 0)
            if not (wanted := is_rough | (gains > _JUMP + 2 * np.log(len(self.owner)))).any():
                break
            left, best = left[wanted], shares[wanted].max(axis=0)
            step = dummies((ranks > ranks[rows[best.argmax()]]).astype(np.intp), 2)
            axis = step[0, rows] - axes @ step[0, rows] @ axes
            axis /= np.linalg.norm(axis)
            axes, sizes = np.vstack([axes, axis]), sizes - axis.cumsum()[:-1] ** 2
            left -= np.outer(left @ axis, axis)
            found.append(Term(step, None, best.max()))
        return found

    def is_wavy(self, place: int, broad: list[Term], fine: Term) -> bool:
        """Whether some column follows the `fine` curves of this one far more than the `broad` ones."""
        explained, dfs = self._explained([broad, [fine]])
        gains = self._gains((place,), explained, dfs)[0]
        least = np.maximum(2 * explained[0] / self.size, max(_WAVY, self.chance * (dfs[1] + 15)))
        return bool(np.any((gains > least) & self.marginal))

    def is_code(self, place: int, levels: Indices, smooth: list[Term]) -> bool:
        """Whether whole numbers act on some column through more than a smooth curve with a few jumps."""
        levels = compact(levels[self.rows])
        counts = np.bincount(levels)
        means = np.array([np.bincount(levels, row) for row in self.responses]) / counts
        explained, dfs = self._explained([smooth])
        if (df := len(counts) - 1 - dfs[0]) < 1:
            return False
        between = means**2 @ counts
        found = self._gains((place,), np.vstack([explained, np.maximum(between - explained, 0)]), np.r_[dfs, df])[0]
        if len(counts) > _FEW_CODES:
            within = (self.squares - between) / max(self.size - len(counts), 1)
            steps = np.diff(means) ** 2 / (1 / counts[1:] + 1 / counts[:-1])
            found *= self.marginal & (np.median(steps, axis=1) > within)  # twice what noise alone gives
        return bool(found.any())
