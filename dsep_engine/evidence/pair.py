"""What a source of evidence is shown, and what it may conclude."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dsep_engine.citests.table import Indices, midranks, standardise
from dsep_engine.data.cells import label
from dsep_engine.data.columns import Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.data.names import listed
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Ancestor

MIN_ROWS = 50
MAX_ROWS = 5000  # past this, the tests see the regressors' small misfits and reject both directions
MAX_WEIGHT = 10.0  # the model itself may be wrong, however many rows agree with it
FITS = math.log(0.05)
_MAX_WINDOWS = 40


@dataclass(frozen=True, eq=False)
class Pair:
    """Two adjacent numeric variables, on the rows where they and their known causes all have values.

    `given` has a column for each known cause, or dummies for it. `groups` numbers the domains or windows of time
    in which either mechanism may differ, and is all 0 if both are stable. The last `times` columns of `given` are the
    numeric contexts that were cut into windows. `both_change` says that each is proved adjacent to a context.
    """

    names: tuple[str, str]
    x: Floats
    y: Floats
    given: Floats
    groups: Indices
    times: int = 0
    both_change: bool = False

    def oriented(self, weight: float, cause_weight: float | None = None) -> list[Assumption]:
        """Say that x causes y if `weight` is positive, and the reverse if it is negative.

        That the effect is no ancestor of the cause gets `abs(weight)`. That the cause is an ancestor of the effect
        also needs them not to be merely confounded, and gets no more than `cause_weight`.
        """
        cause, effect = self.names if weight > 0 else self.names[::-1]
        cause_weight = abs(weight) if cause_weight is None else min(cause_weight, abs(weight))
        claims = {~Ancestor(effect, cause): abs(weight), Ancestor(cause, effect): cause_weight}
        return [Assumption(claim, round(size, 3)) for claim, size in claims.items() if round(size, 3) > 0]

    def strata(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """x, y and `given`, standardised, in each group where both vary in enough rows: about `MAX_ROWS` in all."""
        order = np.lexsort((self.y, self.x))  # so that the order of the rows does not matter
        order, sizes = np.random.default_rng(0).permutation(order), np.bincount(self.groups)
        largest = np.argsort(-sizes, kind="stable")[: (sizes >= MIN_ROWS).sum()]
        sizes = np.minimum(sizes[largest], MAX_ROWS // np.clip(len(largest), 1, 5))
        for group, size in zip(largest, sizes[sizes.cumsum() <= MAX_ROWS], strict=False):
            rows = order[self.groups[order] == group][:size]
            table = standardised(np.column_stack([self.x[rows], self.y[rows], self.given[rows]]))
            if len(rows) >= max(MIN_ROWS, 5 * table.shape[1]) and table[:, :2].any(axis=0).all():
                yield table[:, 0], table[:, 1], table[:, 2:][:, table[:, 2:].any(axis=0)]


def standardised(table: Floats) -> Floats:
    columns = np.array(table.T, np.float64, order="C")
    for column in columns:
        standardise(column)
    return columns.T


def one_way(pair: Pair, forward: float, backward: float, *, fails: float, causal: bool = True) -> list[Assumption]:
    """From each direction's log p: speak only if one fits and the other lies below `fails`.

    A rejection can weigh much. Only the fit speaks against a confounder, so it weighs what an independence does.
    """
    if not (forward > FITS and backward < fails) and not (backward > FITS and forward < fails):
        return []
    weight = math.copysign(min(FITS - min(forward, backward), MAX_WEIGHT), forward - backward)
    return pair.oriented(weight, max(forward, backward) - FITS if causal else 0)


def pair_of(data: Dataset, x: str, y: str, causes: Sequence[str], *, both_change: bool = False) -> Pair | None:
    """The pair with these causes, contexts among them, adjusted for. None if it has categories or too few rows."""
    rows = usable_rows(data, (x, y), causes)
    if data.columns[x].levels or data.columns[y].levels or len(rows) < MIN_ROWS:
        return None
    contexts = [name for name in causes if name in data.context]
    numeric = [name for name in contexts if not data.columns[name].levels]
    given = data.matrix([*(name for name in causes if name not in contexts), *numeric])[rows]
    x_values, y_values = (data.columns[name].values[rows] for name in (x, y))
    return Pair((x, y), x_values, y_values, given, groups_of(data, contexts, rows), len(numeric), both_change)


def usable_rows(data: Dataset, effects: Sequence[str], causes: Sequence[str]) -> Indices:
    """The complete rows in which no intervention replaces the mechanism of one of `effects`."""
    if data.cases is not None:
        raise InputError("sources of evidence and drift need a row for each case, and the table only sums them up.")
    usable = np.isfinite([data.columns[name].values for name in (*effects, *causes)]).all(axis=0)
    for domain, cut in (data.options.do or {}).items():
        if set(effects) & set(listed(cut, data.variables)):
            usable &= data.domain != label(domain)
    return np.flatnonzero(usable)


def groups_of(data: Dataset, contexts: Sequence[str], rows: Indices) -> Indices:
    """Number the combinations of the contexts' levels, with numeric contexts cut into windows of equal size."""
    columns = [data.columns[name] for name in contexts]
    if data.options.do and data.domains is not None:
        columns.append(data.domains)
    levels = np.column_stack([np.zeros(len(rows)), *(column.values[rows] for column in columns if column.levels)])
    groups = np.unique(levels, axis=0, return_inverse=True)[1].ravel()
    numeric = [column.values[rows] for column in columns if not column.levels]
    for values in numeric:
        room = min(len(rows) / (MIN_ROWS * (groups.max() + 1)), _MAX_WINDOWS ** (1 / len(numeric)))
        windows = max(int(room), 1)
        groups = np.unique(groups * windows + (midranks(values) * windows).astype(np.intp), return_inverse=True)[1]
    return groups
