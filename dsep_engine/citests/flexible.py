"""The default test: compare features of what a flexible fit on the given set leaves of the two sides.

Under independence no feature of one residual goes with any of the other. Five parts look for that: the leading
features with each other, each with the other side's remaining features, those with each other, and a relation between
the leading features that varies with a given variable. Each part's variance follows the spread of the two sides along
the given set, so the spread need not be constant. The parts share the level, and the first has most of it.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from dsep_engine.citests.coding import Rows
from dsep_engine.citests.linear import TOLERANCE
from dsep_engine.citests.residuals import Features, Fits, Model, Side
from dsep_engine.citests.table import Indices, Requests, Results, Skip, Table, blank, flagged, groups, is_constant
from dsep_engine.citests.tails import chi2_at, least_of, log_beta, log_chi2, smallest
from dsep_engine.citests.terms import Term, Terms, width_of
from dsep_engine.citests.worth import Bands
from dsep_engine.data.columns import Floats
from dsep_engine.data.thinning import evenly
from dsep_engine.values.limits import MIN_ROWS
from dsep_engine.values.sets import Masks, contains, members, singletons

# The parts are lead and lead, lead and rest, rest and lead, rest and rest, and the relation that varies.
_SHARES = np.array([0.8, 0.06, 0.06, 0.03, 0.05])
_CONTEXT_SHARES = np.array([0.32, 0.1, 0.33, 0.02, 0.35])  # y is a context: a change of mean, of spread, or of slope
_MEAN_SHARES = np.array([1.0, 0.1, 0, 0, 0])
_CONTRASTS = 0.4
_TOLD_APART = 0.005
_UNSEEN = 0.15  # of the structure that a fit found in a feature, as much again may remain
_STEADY, _SCALE_ROWS = 100, 1024  # rows
_MOST_VARYING = 1000  # products of three features in one test
_STACKED, _STACKED_CELLS = 128, 200_000  # features of the sets fitted together, and those times the rows
_MEASURES = 7  # of a part: its sum of squares, two ranks, two variances, the misfit and the inflation

type Job = tuple[Indices, list[Term], int]  # the statements with one set, its terms, and the width of the straight ones


def flexible(table: Table, requests: Requests, *, mean_only: bool = False) -> Results:
    """Test each statement on its complete rows."""
    x, y, is_turned = requests.x, requests.y, singletons(requests.x) & np.uint64(table.contexts) != 0
    requests = Requests(np.where(is_turned, y, x), np.where(is_turned, x, y), requests.given)  # a context is y
    terms, results = table.derived(Terms), blank(len(requests))
    parts, varying = np.zeros((len(requests), _MEASURES, 4)), np.zeros((len(requests), 2))
    for alike, rows in _usable_rows(table, terms, requests):
        if len(rows) < MIN_ROWS:
            continue
        results["skip"][alike], jobs = Skip.SPARSE, []
        for same in groups(requests.given[alike]):
            if chosen := terms.given(int(requests.given[alike[same[0]]]), len(rows)):
                jobs.append((alike[same], *chosen))
        for batch in _batches(jobs):
            sample = _Sample(table, rows, requests, batch)
            for places, fit, models in sample.stacks():
                parts[places], varying[places], results[places] = sample.measure(requests[places], fit, models)
    is_context = np.bitwise_count(requests.sides & np.uint64(table.contexts)) == 1
    shares = np.where(is_context[:, None], _MEAN_SHARES if mean_only else _CONTEXT_SHARES, _SHARES)
    # Curves of the sides themselves follow the given set too closely for a fit, so one side at most may bring them.
    sides, count = requests.sides, np.bitwise_count(requests.given)
    scales = np.uint64(flagged(found.is_scale for found in terms.codings))
    wavy = np.uint64(flagged(terms.shapes)) & ~scales
    shares[((sides & wavy != 0) & (count > 0)) | ((sides & scales != 0) & (count > 1)), 3] = 0
    # Few whole numbers may be codes, of which the trend is only one contrast.
    codes = scales & np.uint64(flagged(column.scale == "numeric" for column in table.columns))
    for part, side in ((1, requests.y), (2, requests.x)):
        shares[(singletons(side) & codes != 0) & (shares[:, part] > 0), part] = _CONTRASTS
    discrete = scales | np.uint64(flagged(not found.is_number for found in terms.codings))
    _judge(results, parts, varying, shares, sides & ~discrete == 0)
    return results


def _usable_rows(table: Table, terms: Terms, requests: Requests) -> Iterator[tuple[Indices, Indices]]:
    """Groups of statements, each with the rows that it can use. Choosing rows by the given set biases no test."""
    sides, given = requests.sides, requests.given
    rules = [(contains(sides | given, place), gaps) for place, gaps in table.missing.items()]
    # A wild cell says nothing of the given variable's true value.
    rules += [(contains(given, place), each.wild) for place, each in enumerate(terms.codings) if each.wild is not None]
    rules += [(contains(sides, at) & contains(given, by), held) for at, by, held in table.derived(_held_constant)]
    patterns = defaultdict(list)  # gaps that go together leave the same rows
    for alike in groups(np.zeros(len(given)), *(applies.view(np.int8) for applies, _ in rules)):
        lost = np.any([np.zeros(len(table), bool), *(rows for applies, rows in rules if applies[alike[0]])], axis=0)
        patterns[np.packbits(~lost).tobytes()].append(alike)
    for kept, found in patterns.items():
        yield np.concatenate(found), np.flatnonzero(np.unpackbits(np.frombuffer(kept, np.uint8)))


def _held_constant(table: Table) -> list[tuple[int, int, NDArray[np.bool_]]]:
    """Each number that is constant at some levels of a context, with that context and those rows."""
    found = []
    for context in members(table.contexts & table.categorical):
        strata = [rows for rows in groups(table.cells(1 << context)) if len(rows) >= MIN_ROWS]
        for place in members((1 << len(table.columns)) - 1 & ~table.categorical):
            held = [rows for rows in strata if is_constant(table.columns[place].values[rows])]
            if 0 < len(held) < len(strata):
                found.append((place, context, np.isin(np.arange(len(table)), np.concatenate(held))))
    return found


def _batches(jobs: list[Job]) -> Iterator[list[Job]]:
    """Sets that have enough terms in common to share their cross-products."""
    together = width_of({term for _, terms, _ in jobs for term in terms})
    if len(jobs) > 1 and (together > 1000 or together**2 > 2 * sum((width_of(t) + 10) ** 2 for _, t, _ in jobs)):
        yield from _batches(jobs[: len(jobs) // 2])
        yield from _batches(jobs[len(jobs) // 2 :])
    elif jobs:
        yield jobs


class _Sample:
    """The regressors and sides of some statements, on the rows that are complete for them."""

    def __init__(self, table: Table, rows: Indices, requests: Requests, jobs: list[Job]) -> None:
        self.terms, self.size, self.places = table.derived(Terms), len(rows), dict[Term, range]()
        self.asked = [places for places, _, _ in jobs]
        self.models = [Model(self._at(terms), int(requests.given[at[0]]).bit_count(), wide) for at, terms, wide in jobs]
        self.used = [int(np.bitwise_or.reduce(requests.sides[places])) for places in self.asked]
        self.sides = {place: self._side(table, place) for place in members(reduce(or_, self.used))}
        self.values = np.concatenate([term.at(None if len(rows) == len(table) else rows) for term in self.places])
        if len(rows) < len(table):  # or a constant would be told from a varying column by rounding alone
            self.values[1:] -= self.values[1:].mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
        blocks = (self.values[:, start : start + 512].astype(np.float64) for start in range(0, self.size, 512))
        self.products = np.asarray(sum(block @ block.T for block in blocks)) / self.size
        given = reduce(or_, (int(requests.given[places[0]]) for places in self.asked))
        self.modifiers, self.modified = _modifiers(self.terms, [*members(given)], rows)
        self.scale_rows = evenly(np.arange(self.size), _SCALE_ROWS)
        self.bands = Bands(table, rows, self.values) if table.dependence else None
        self.labels = np.uint64(table.dependence.labels if table.dependence else 0)
        self.balance = np.ones(len(table.columns))
        for place in self.sides.keys() & members(table.contexts & table.categorical):
            # Two equal domains count in full; a small domain counts about four times its rows.
            counts = np.bincount(table.columns[place].values[rows].astype(np.intp))
            least = counts[counts > 0].min() / self.size
            self.balance[place] = 4 * least * (1 - least) * (self.size - counts.max() >= MIN_ROWS)

    def _side(self, table: Table, place: int) -> Side:
        terms, found, is_context = self.terms, self.terms.codings[place], bool(table.contexts >> place & 1)
        lead = [terms.straight[place] if found.merged is None else Term(found.merged), *terms.tamed[place]]
        shape, curves = terms.shapes[place], terms.curves[place]
        if is_context:
            lead, shape = [lead[-1], *curves[:2]], [term for term in curves[2:] if term.worth]
        is_clipped = found.is_number and not (found.is_scale or is_context)
        return Side(self._at(lead), self._at(shape), is_clipped, found.is_spiked, is_context)

    def _at(self, terms: list[Term]) -> list[int]:
        """The places of these terms' regressors. A new term takes the next ones."""
        found: list[int] = []
        for term in terms:
            if term not in self.places:
                start = next(reversed(self.places.values()), range(0)).stop
                self.places[term] = range(start, start + term.width)
            found += self.places[term]
        return found

    def stacks(self) -> Iterator[tuple[Indices, Indices, list[Model]]]:
        """Statements, the number of each one's model, and those models.

        They are enough to spread the cost of each NumPy call, and few enough to stay in the cache.
        """
        start = width = 0
        for end, used in enumerate(self.used, 1):
            width += sum(len(self.sides[at].lead) + len(self.sides[at].shape) + 1 for at in members(used))
            if width >= min(_STACKED, _STACKED_CELLS / self.size) or end == len(self.used):
                asked = self.asked[start:end]
                yield np.concatenate(asked), np.arange(len(asked)).repeat([*map(len, asked)]), self.models[start:end]
                start, width = end, 0

    def measure(self, requests: Requests, fit: Indices, models: list[Model]) -> tuple[Floats, Floats, Results]:
        """For each statement: the measures of four parts, those of the fifth, and the rows used."""
        fits = Fits(self.values, self.products, models, self.scale_rows)
        keys, at = np.unique(np.concatenate([fit * 64 + requests.x, fit * 64 + requests.y]), return_inverse=True)
        (x, y), sides = at.reshape(2, -1), (keys % 64).tolist()
        found = fits.features([self.sides[place] for place in sides], keys // 64)
        a, b = 2 * x[:, None] + (0, 0, 1, 1), 2 * y[:, None] + (0, 1, 0, 1)

        sizes = found.groups @ np.square(found.values)
        along, ranks = fits.coordinates(sizes, found.fit), sizes.sum(axis=1)
        free = self.size - fits.ranks[fit]
        parts = np.empty((len(x), _MEASURES, 4))
        parts[:, 0] = (found.groups @ np.square(found.products) @ found.groups.T)[a, b]
        parts[:, 1], parts[:, 2] = ranks[a], ranks[b]
        parts[:, 3] = (along @ along.T)[a, b] * (self.size / np.maximum(free, 1))[:, None]
        parts[:, 4] = (sizes @ sizes.T)[a, b]
        parts[:, 5] = found.misfit[a] * found.misfit[b]
        parts[:, 6] = 1 if self.bands is None else self.bands.inflation(found, fits, keys % 64)[a, b]
        parts[requests.sides & self.labels != 0, 6] = 1  # do the units differ?

        results = blank(len(x))
        results["skip"][free > MIN_ROWS - 2] = Skip.DETERMINED
        results["rows"], results["df"] = self.size, free
        # Categories that the given set tells apart leave nothing to compare, though no curve quite fits their steps.
        told = (found.unexplained < _TOLD_APART) & [not self.terms.codings[place].is_number for place in sides]
        results["unexplained"] = np.minimum(found.unexplained[x], found.unexplained[y]) * ~(told[x] | told[y])
        results["effective_rows"] = self.size * np.minimum(self.balance[requests.x], self.balance[requests.y])
        given = requests.given[:, None] & self.modified != 0
        return parts, _varying(found, self.modifiers, given, x, y, parts, results), results


def _modifiers(terms: Terms, places: list[int], rows: Indices) -> tuple[Rows, Masks]:
    """The directions in which given variables may change a relation, and their squares; and the variable of each."""
    blocks = [terms.codings[place].directions for place in places]
    values = np.vstack([np.empty((0, len(rows)), np.float32), *(block.take(rows, axis=1) for block in blocks)])
    values -= values.mean(axis=1, keepdims=True)
    varies = np.vecdot(values, values) > 1e-8 * len(rows)
    owners = singletons(np.repeat(np.array(places, np.intp), [len(block) for block in blocks]))
    return np.array([values[varies], values[varies] ** 2]), owners[varies]


def _varying(
    found: Features, modifiers: Rows, given: NDArray[np.bool_], x: Indices, y: Indices, parts: Floats, results: Results
) -> Floats:
    """How much the leading features' relation changes along each of the modifiers that a statement is `given`.

    Returns the largest ratio of a squared change to its variance, and how many were compared.
    """
    starts, widths, size = (np.cumsum(found.widths) - found.widths)[::2], found.widths[::2], modifiers.shape[-1]
    compared = given.sum(axis=1) * (widths[x] * widths[y] * given.sum(axis=1) <= _MOST_VARYING)
    counts = widths[x] * widths[y] * (compared > 0)
    owner = np.repeat(np.arange(len(x)), counts)
    one, other = np.divmod(np.arange(len(owner)) - owner.searchsorted(owner), widths[y[owner]])
    sums, step = np.zeros((len(x), 2, given.shape[1])), _STACKED_CELLS // size + 1
    for part in (slice(start, start + step) for start in range(0, len(owner), step)):
        products = found.values.take(starts[x[owner[part]]] + one[part], axis=0)
        products *= found.values.take(starts[y[owner[part]]] + other[part], axis=0)
        changes = np.square(products @ modifiers[0].T), np.square(products, out=products) @ modifiers[1].T
        np.add.at(sums, owner[part], np.stack(changes, axis=1, dtype=np.float64))
    (squares, sandwich), means = sums.swapaxes(0, 1), modifiers[1] @ np.ones(size, np.float32) / size
    _, ranks, others, variance, _, misfit, inflation = parts[:, :, :1].swapaxes(0, 1)
    # From few rows the sandwich is unsteady, and it is too small where a rare value happens to be absent.
    rows, even = results["effective_rows"][:, None], variance * means * np.maximum(results["df"][:, None], 1) / size
    sandwich -= squares / size
    variance = np.maximum(even + (sandwich - even) * np.maximum(rows / (rows + _STEADY), 1 / 3), 0.6 * even) * inflation
    variance += _UNSEEN**2 * misfit * ranks * others * means + 1e-30
    return np.column_stack([(squares / variance * given).max(axis=1, initial=0), compared])


def _judge(results: Results, parts: Floats, varying: Floats, shares: Floats, discrete: NDArray[np.bool_]) -> None:
    """Each part is a test of canonical correlations, on as many rows as its variance is worth."""
    squares, ranks, others, variance, sandwich, misfit, inflation = parts.transpose(1, 0, 2)
    ranks, others, free = ranks.round(), others.round(), np.maximum(results["df"], 1)[:, None]
    df, least = ranks * others, np.maximum(np.minimum(ranks, others), 1)
    variance = np.maximum(variance, 0.02 * df / free)
    # Rare values that coincide have a longer tail than the normal: this is Bernstein's correction.
    variance = np.maximum(variance, sandwich / 3 + variance * np.where(discrete, 2 / 3, 0)[:, None]) * inflation
    variance[:, 1:] += (_UNSEEN**2 * misfit * df)[:, 1:]
    worth = df / np.maximum(variance, 1e-30)
    df_left = least * (worth - np.maximum(ranks, others))
    usable = (df > 0) & (df_left >= 2.5) & (df <= np.maximum(free / 2, 1))
    log_p = log_beta(np.clip(squares / least, 0, 1 - 1e-7), np.maximum(df, 1), np.maximum(df_left, 2.5))
    last = least_of(log_chi2(varying[:, 0] * df[:, 0], df[:, 0]), varying[:, 1])
    log_p = smallest(np.column_stack([np.where(usable, log_p, np.nan), last]), shares)
    determined = (results["unexplained"] <= TOLERANCE) | (df[:, 0] == 0)
    results["skip"][~determined] = np.where(df[~determined, 0] > free[~determined, 0] / 2, Skip.SPARSE, Skip.FEW_ROWS)
    results["log_p"] = np.where(usable[:, 0] & ~determined & (results["effective_rows"] > 0), log_p, np.nan)
    results["df"], results["statistic"] = df[:, 0], chi2_at(results["log_p"], df[:, 0])
    results["inflation"] = inflation[:, 0]
    results["effective_rows"] /= np.maximum(inflation[:, 0], 1)
    results["unexplained"] = results["unexplained"].clip(0, 1)
