"""What every test takes and returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.columns import Column, Floats
from dsep_engine.values.sets import Masks, contains, members, singletons

Indices = NDArray[np.intp]
Results = NDArray[np.void]


class Skip(IntEnum):
    """Why a test gave no fact."""

    NONE = 0
    FEW_ROWS = 1
    DETERMINED = 2
    SPARSE = 3
    DECLINED = 4
    LATE = 5


_MEASURES = ("log_p", "statistic", "df", "effective_rows", "unexplained", "inflation")
_RESULT = np.dtype([*((name, "f8") for name in _MEASURES), ("rows", "i8"), ("test", "i8"), ("skip", "i8")])


def blank(count: int, skip: Skip = Skip.FEW_ROWS) -> Results:
    """Results of tests not yet run. `skip` counts only while `log_p` stays NaN."""
    results = np.zeros(count, _RESULT)
    results["log_p"], results["unexplained"], results["skip"] = np.nan, 1.0, skip
    return results


def flagged(flags: Iterable[object]) -> int:
    """The bit mask of the places that are true."""
    return sum(1 << place for place, flag in enumerate(flags) if flag)


def groups(*keys: NDArray[Any]) -> Iterator[Indices]:
    """The positions that share each combination of keys."""
    order = np.lexsort(keys)
    if len(order):
        changes = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
        yield from (order[start:end] for start, end in pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), None]))


@dataclass(frozen=True)
class Requests:
    """Statements to test: `x` and `y` index the variables, and `given` is a bit mask over them."""

    x: Indices
    y: Indices
    given: Masks

    @classmethod
    def none(cls) -> Requests:
        return cls(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, np.uint64))

    @classmethod
    def joined(cls, parts: list[Requests]) -> Requests:
        return cls(*(np.concatenate([getattr(part, side) for part in parts]) for side in ("x", "y", "given")))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> Requests:
        return Requests(self.x[rows], self.y[rows], self.given[rows])

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        return zip(self.x.tolist(), self.y.tolist(), self.given.tolist(), strict=True)

    @cached_property
    def sides(self) -> Masks:
        return singletons(self.x) | singletons(self.y)

    @property
    def involved(self) -> Masks:
        return self.given | self.sides

    @property
    def well_formed(self) -> NDArray[np.bool_]:
        return self.given & self.sides == 0

    def conditioned(self, required: Mapping[int, int]) -> Requests:
        """With the contexts that each variable requires added to the given set."""
        given, involved = self.given.copy(), self.involved
        for place, mask in required.items():
            given[contains(involved, place)] |= np.uint64(mask)
        return replace(self, given=given)

    def first_copies(self) -> Indices:
        """For each statement, the position where it first stands."""
        keys = np.unique(self.given, return_inverse=True)[1] * 4096 + self.x * 64 + self.y
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        return first[places]


@dataclass(frozen=True, eq=False)
class Design:
    """Standardised regressors, one a row, with 0 for a missing value. `owner` gives each one's variable."""

    values: Floats
    owner: Indices

    def widths(self, masks: Masks) -> Indices:
        """The number of regressors in each set of variables."""
        widths = enumerate(np.bincount(self.owner).tolist())
        return sum((width * contains(masks, variable) for variable, width in widths), np.zeros(len(masks), np.intp))

    def places(self, masks: Masks) -> Indices:
        """The regressors of equally wide sets, one set a column."""
        octets = masks.astype("<u8").view(np.uint8).reshape(-1, 8)
        chosen = np.unpackbits(octets, axis=1, bitorder="little").view(np.bool_).take(self.owner, axis=1)
        return np.ascontiguousarray((np.flatnonzero(chosen) % len(self.owner)).reshape(len(masks), -1).T)


@dataclass(frozen=True, eq=False)
class Dependence:
    """How rows depend on each other: through their `units`, or as a series that keeps its memory for `span` rows.

    The variables in the mask `keys` lay the table out, and the one in `labels` names the units. A series that `jumps`
    does so in several columns at once. Keys that only lie in `stretches` may be series too.
    """

    units: Indices | None = None
    span: float = 0.0
    keys: int = 0
    labels: int = 0
    jumps: bool = False
    stretches: int = 0

    @property
    def reach(self) -> float:
        """About how many rows are worth one, at worst."""
        return max(self.span / 2, 1 if self.units is None else np.bincount(self.units)[self.units].mean())


@dataclass(frozen=True, eq=False)
class Table:
    """Columns in the order of the variables, and a bit mask of the contexts.

    A continuous context acts through a smooth curve if `curved` is set, as time always does.
    With `cases`, each row stands for that many, which only `pooled` and `g_squared` heed.
    `remarks` tell the user how the rows depend, and `kept` which of the data set's rows these are, if not all.
    """

    columns: tuple[Column, ...]
    contexts: int = 0
    curved: bool = True
    cases: Floats | None = None
    dependence: Dependence | None = None
    remarks: tuple[str, ...] = ()
    kept: Indices | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def at(self, rows: NDArray[Any]) -> Table:
        cases, found = None if self.cases is None else self.cases[rows], self.dependence
        found = replace(found, units=found.units[rows]) if found and found.units is not None else found
        columns = tuple(column.at(rows) for column in self.columns)
        part = replace(self, columns=columns, cases=cases, dependence=found, kept=self.positions[rows])
        if "design" in self.__dict__:
            part.__dict__["design"] = Design(self.design.values[:, rows], self.design.owner)
        return part

    @property
    def positions(self) -> Indices:
        return np.arange(len(self)) if self.kept is None else self.kept

    def derived[T](self, find: Callable[[Table], T]) -> T:
        """What `find` makes of this table, worked out once."""
        if find.__name__ not in self.__dict__:
            self.__dict__[find.__name__] = find(self)
        return self.__dict__[find.__name__]

    @cached_property
    def categorical(self) -> int:
        return flagged(column.levels for column in self.columns)

    @cached_property
    def missing(self) -> dict[int, NDArray[np.bool_]]:
        """For each incomplete variable, the rows that lack it."""
        gaps = ((place, np.isnan(column.values)) for place, column in enumerate(self.columns))
        return {place: gap for place, gap in gaps if gap.any()}

    @property
    def incomplete(self) -> np.uint64:
        return np.uint64(sum(1 << place for place in self.missing))

    def complete(self, mask: int) -> NDArray[np.bool_]:
        """The rows that have all these variables."""
        return ~reduce(np.logical_or, (self.missing.get(at, False) for at in members(mask)), np.zeros(len(self), bool))

    @cached_property
    def design(self) -> Design:
        blocks = [self._regressors(place) for place in range(len(self.columns))]
        values = np.vstack(blocks)
        for row in values:
            standardise(row)
        return Design(values, np.repeat(np.arange(len(blocks)), [len(block) for block in blocks]))

    def _regressors(self, place: int) -> Floats:
        column = self.columns[place]
        if column.levels or not (column.kind == "time" or (self.curved and self.contexts >> place & 1)):
            return column.dummies()
        degree = min(round(2 * len(self) ** 0.25), 20, len(self) // 10 + 1) if column.kind == "time" else 3
        low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
        return np.polynomial.legendre.legvander(2 * (column.values - low) / (high - low or 1) - 1, degree).T[1:]

    def cells(self, mask: int) -> Indices:
        """Number each row by its combination of the categorical variables in `mask`. Missing is a level."""
        if mask == self.categorical and "_cells" in self.__dict__:
            return self.__dict__["_cells"]
        codes, span = np.zeros(len(self)), 1
        for place in members(mask):
            if span > len(self):
                codes = compact(codes.astype(np.intp)).astype(np.float64)
                span = int(codes.max()) + 1
            values, levels = self.columns[place].values, len(self.columns[place].levels) + (place in self.missing)
            codes *= levels
            codes += np.fmax(values, -1) + 1 if place in self.missing else values
            span *= levels
        cells = compact(codes.astype(np.intp))
        return self.__dict__.setdefault("_cells", cells) if mask == self.categorical else cells


def examples(codes: Indices) -> Indices:
    """One row for each of these compact codes."""
    rows = np.empty(codes.max() + 1, np.intp)
    rows[codes] = np.arange(len(codes))
    return rows


def compact(codes: Indices) -> Indices:
    """Renumber codes from 0 without gaps."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def is_constant(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) == np.fmax.reduce(values))


def midranks(values: Floats) -> Floats:
    """Ranks scaled to lie between 0 and 1. Ties share one, and NaN stays."""
    seen, ranks = ~np.isnan(values), values.copy()
    _, places, counts = np.unique(values[seen], return_inverse=True, return_counts=True)
    ranks[seen] = ((np.cumsum(counts) - counts / 2) / seen.sum())[places]
    return ranks


def standardise(values: Floats) -> None:
    """In place: mean 0, variance 1 unless constant, and 0 for a missing value."""
    gaps = np.isnan(values)
    size = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))
    values /= size if size > 0 else 1  # so that squares neither overflow nor vanish
    seen = values[~gaps] if gaps.any() else values
    values -= seen.mean() if len(seen) else 0
    values[gaps] = 0
    spread = np.sqrt(values @ values / max(len(seen), 1))
    values *= 1 / spread if spread > 1e-14 else 0
