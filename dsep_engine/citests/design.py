"""What the layout of the data implies: contexts a test must condition on, determined variables, crossed contexts."""

from functools import reduce
from itertools import combinations
from operator import or_

import numpy as np

from dsep_engine.citests import dispatch
from dsep_engine.citests.linear import TOLERANCE, batches, correlations, gathered, sweep
from dsep_engine.citests.table import Design, Requests, Table, examples
from dsep_engine.data.dataset import Dataset, unseen_levels
from dsep_engine.values.limits import MIN_ROWS
from dsep_engine.values.sets import Masks, members, singletons

_CROSSED_LEVEL = 0.001  # dropping assumption 3 is always safe, so any doubt counts against it


def required_contexts(table: Table) -> dict[int, int]:
    """For each variable that whole domains lack, the contexts that pick out the rows which have it."""
    discrete, required = table.contexts & table.categorical, {}
    for place, gaps in table.missing.items():
        if table.contexts >> place & 1 or gaps.all():
            continue
        unexplained, mask = gaps.copy(), 0
        for context in members(discrete):
            codes = table.columns[context].values
            hidden = np.isin(codes, unseen_levels(table.columns[place], table.columns[context]))
            if hidden.sum() >= MIN_ROWS:
                unexplained &= ~hidden
                mask |= 1 << context
        lacking = np.bincount(cells := table.cells(discrete), unexplained)
        if ((lacking == np.bincount(cells)) & (lacking >= MIN_ROWS)).any():
            mask = discrete
        if mask:
            required[place] = mask
    return required


class Determinism:
    """Variables that are functions of others: linear ones, and categorical contexts that others fix.

    A test given a set is also given whatever the set determines. Recorded without those, it would be a false
    independence.
    """

    def __init__(self, table: Table) -> None:
        self.incomplete, size = table.incomplete, len(table)
        if table.categorical.bit_count() == len(table.columns) and not table.missing:
            table = table.at(examples(table.cells(table.categorical)))  # the distinct rows show every relation
        design = table.design
        whole = ~np.isin(design.owner, list(table.missing))
        self.relations = [_related(design.values if whole.all() else design.values[whole], design.owner[whole], size)]
        measured = sum(1 << place for place, gaps in table.missing.items() if not gaps.all())
        if measured and (complete := table.complete(measured)).sum() >= 3 * len(design.owner):
            self.relations.append(_related(design.values[:, complete], design.owner, int(complete.sum())))
        discrete = members(table.contexts & table.categorical)
        self.contexts = sum(1 << place for place in discrete if design.values[design.owner == place].any())
        first = examples(table.cells(self.contexts))
        self.cells = Table(tuple(column.at(first) for column in table.columns))

    def closure(self, requests: Requests) -> Masks:
        given = requests.given.copy()
        partial = requests.involved & self.incomplete != 0
        for place, related in enumerate(self.relations):
            if len(related.owner):
                # A relation seen only in the complete rows may be one that fails elsewhere.
                allowed = np.where(partial | (place == 0), ~np.uint64(0), self.incomplete)
                given |= _spanned(related, given) & allowed
        if self.contexts.bit_count() > 1:
            masks, places = np.unique(given & np.uint64(self.contexts), return_inverse=True)
            given |= np.array([self._fixed(mask) for mask in masks.tolist()], np.uint64)[places]
        return given

    def _fixed(self, mask: int) -> int:
        count = self.cells.cells(mask).max()
        others = members(self.contexts & ~mask) if count else ()
        return sum(1 << other for other in others if self.cells.cells(mask | 1 << other).max() == count)

    def involved(self) -> int:
        """The variables in some such relation."""
        linear = [1 << int(place) for related in self.relations for place in related.owner]
        return reduce(or_, linear + [self._fixed(self.contexts & ~(1 << at)) for at in members(self.contexts)], 0)


def _related(values: np.ndarray, owner: np.ndarray, rows: int) -> Design:
    """The correlations among the varying regressors of those variables that take part in a linear relation."""
    matrix = correlations(values)
    varying = np.flatnonzero(matrix.diagonal() > 0)
    involved: set[int] = set()
    if len(varying) and rows > len(varying) + 2:
        spread, axes = np.linalg.eigh(matrix[np.ix_(varying, varying)])
        # Dummies of one variable can be redundant among themselves, which relates it to nothing.
        null = axes[:, spread < TOLERANCE]
        linked = (np.abs(null @ null.T) > 1e-8) & (owner[varying][:, None] != owner[varying])
        involved = set(owner[varying][linked.any(axis=1)].tolist())
    kept = varying[np.isin(owner[varying], list(involved))]
    return Design(matrix[np.ix_(kept, kept)], owner[kept])


def _spanned(related: Design, given: Masks) -> Masks:
    """For each set, the variables that are linear functions of it."""
    variables = np.unique(related.owner)
    masks, places = np.unique(given & np.bitwise_or.reduce(singletons(variables)), return_inverse=True)
    found = np.zeros(len(masks), np.uint64)
    for variable in variables:
        for rows, (others, own) in batches(related, masks, np.full(len(masks), 1 << int(variable), np.uint64)):
            stack = gathered(related.values, np.vstack([others, own]))
            sweep(stack, len(others))
            determined = (np.einsum("ii...->i...", stack)[len(others) :] <= TOLERANCE).all(axis=0)
            found[rows[determined]] |= np.uint64(1 << int(variable))
    return found[places]


def crossed_pair(dataset: Dataset) -> tuple[str, str] | None:
    """Two contexts that vary independently of each other, alone or given other contexts, if there are such."""
    names = dataset.context
    if len(names) < 2:
        return None
    table = Table(tuple(dataset.columns[name] for name in names), (1 << len(names)) - 1)
    statements = []
    for x, y in combinations(range(len(names)), 2):
        pair = 1 << x | 1 << y
        if table.categorical & pair == pair:
            sizes = [int(table.cells(mask).max()) + 1 for mask in (pair, 1 << x, 1 << y)]
            if sizes[0] < sizes[1] + sizes[2]:  # the levels exclude or contain each other, however few the rows
                continue
        rest = table.contexts & ~pair
        statements += [(x, y, given) for given in {0, rest, *(1 << other for other in members(rest))}]
    if not statements:
        return None
    x_side, y_side, sets = zip(*statements, strict=True)
    requests = Requests(np.array(x_side), np.array(y_side), np.array(sets, np.uint64))
    is_crossed = dispatch.run(table, requests, "mixed", None, bool)["log_p"] > np.log(_CROSSED_LEVEL)
    return next(((names[x], names[y]) for x, y, _ in requests[is_crossed]), None)
