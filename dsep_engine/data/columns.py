"""From a column of the user's table to a typed column of numbers."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.cells import BadCell, Cells, label
from dsep_engine.data.codes import find_codes, tallied
from dsep_engine.data.dates import are_dates, read_dates
from dsep_engine.data.labels import name_key, read_labels, refuse_slips
from dsep_engine.data.numbers import Marks, marks_of, read_numbers
from dsep_engine.values.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Kind = Literal["continuous", "categorical", "time"]
Scale = Literal["numeric", "ordinal", "nominal"]

MAX_LEVELS = 200
IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|idx|row_?(names?)?|unnamed: \d+|seqn|nr|"
    r"(subj(ect)?|patient|participant|respondent|person|case|obs|record|serial|row)[\W_]?(id|no|nr|num|number)?)"
    r"|.*[a-z](Id|ID)|"
)


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers with NaN where missing. Those of a categorical column index `levels`; dates are seconds from `start`.

    Levels of the `scale` "numeric" are numbers, which may be codes or quantities; "ordinal" ones have a declared order.
    `declared` says that the user gave the kind. `codes` are the numbers taken as missing, and `remarks` tell the user
    what was changed unasked.
    """

    values: Floats
    kind: Kind = "continuous"
    levels: tuple[str, ...] = ()
    start: datetime | None = None
    scale: Scale = "numeric"
    declared: bool = False
    codes: tuple[float, ...] = ()
    remarks: tuple[str, ...] = ()

    def at(self, rows: NDArray[Any]) -> Column:
        return replace(self, values=self.values[rows])

    def counts(self) -> dict[str, int]:
        """The number of rows at each level."""
        codes = self.values[~np.isnan(self.values)].astype(np.intp)
        return dict(zip(self.levels, np.bincount(codes, minlength=len(self.levels)).tolist(), strict=True))

    def dummies(self) -> Floats:
        """One row for each level but the first, or the values themselves."""
        if not self.levels:
            return self.values[None]
        indicators = self.values == np.arange(1, max(len(self.levels), 2))[:, None]
        return np.where(np.isnan(self.values), np.nan, indicators)


class NoVariable(InputError):
    """A column that no test can use. It is left out, unless the user asked for it."""

    def __init__(self, name: str, holds: str, advice: str, *, labels: bool = True) -> None:
        super().__init__(f"column {name!r} holds {holds}. {advice}")
        self.holds, self.are_labels = holds, labels


def labels_of(series: pd.Series, missing: Collection[str] = (), named: Collection[str] = ()) -> Column:
    """Read any column as categories, sorted by label."""
    cells = Cells.of(series)
    return _coded(cells, read_labels(cells, missing, named))


def codes_in(column: Column, series: pd.Series) -> Floats:
    """Further rows of a categorical column, in any spelling of its labels. A label that it lacks is a gap."""
    places = {name_key(level): place for place, level in enumerate(column.levels)}
    places |= {level: place for place, level in enumerate(column.levels)}
    codes, texts = series.factorize()
    found = [places.get(label(text), places.get(name_key(label(text)), np.nan)) for text in texts]
    return np.array([*found, np.nan])[codes]


def read_column(
    name: str, series: pd.Series, kind: Kind | None, few: int, missing: Collection[str] = (), *, search: bool = False
) -> Column:
    """Type a column. Unless `kind` says otherwise, text is categorical, and so are at most `few` whole numbers.

    The texts in `missing` mean that there is no value. With `search`, so do numbers that look like such codes.
    """
    if series.dtype.kind == "M":
        if kind is None:
            raise _holds_dates(name)
        if kind == "time":
            return _from_dates(series)
    if series.dtype.kind in "mM":
        series = (series if series.dtype.kind == "m" else series - series.min()).dt.total_seconds()
    reading = _Reading(name, series, kind, few, missing, search)
    if series.dtype.kind in "biuf":
        gaps: dict[str, Any] = {} if isinstance(series.dtype, np.dtype) else {"na_value": np.nan}  # costs a search
        column = reading.numbers(series.to_numpy(np.float64, **gaps))
    else:
        try:
            cells = Cells.of(series)
        except TypeError:
            raise NoVariable(name, "lists or the like", "A cell must hold one number or label.", labels=False) from None
        try:
            column = reading.text(cells)
        except BadCell as bad:
            row = reading.first_row(cells.places == bad.place)
            raise InputError(f"column {name!r}, data row {row}: {cells.texts[bad.place]!r} {bad.cause}") from None
    if len(column.levels) > MAX_LEVELS:
        raise NoVariable(name, f"{len(column.levels):,} categories, past the limit of {MAX_LEVELS}", "Merge some.")
    nominal = column.scale == "numeric" and (kind == "categorical" or series.dtype.kind == "b")
    return replace(column, scale="nominal" if nominal else column.scale, declared=kind is not None)


@dataclass(frozen=True)
class _Reading:
    name: str
    series: pd.Series
    kind: Kind | None
    few: int
    missing: Collection[str]
    search: bool

    def first_row(self, among: NDArray[np.bool_]) -> int:
        """Counted from 1 in the user's table, of which the index holds the positions."""
        return int(self.series.index[among.argmax()] if self.series.index.dtype.kind == "i" else among.argmax()) + 1

    def text(self, cells: Cells) -> Column:
        name, series, kind, missing = self.name, self.series, self.kind, self.missing
        declared = hasattr(series.dtype, "categories")
        if kind is None and are_dates(cells.texts):
            raise _holds_dates(name)
        if kind is None and IDENTIFIER.fullmatch(name) and len(cells.texts) > 20:
            raise _identifies(name)
        if kind in ("continuous", "time") or not (kind or declared):
            try:
                numbers = read_numbers(cells, missing, Marks(), wanted=kind is not None)
            except BadCell:
                if kind != "time" or marks_of(cells.texts[0]):
                    raise
                return _from_dates(read_dates(cells.texts, missing).reindex(cells.places))
            if numbers is not None:
                return self.numbers(cells.spread(numbers))
        filled = int((cells.places >= 0).sum())
        if kind is None and (len(cells.texts) > max(10, filled / 2) or len(cells.texts) == filled >= 5):
            raise NoVariable(name, "identifiers or free text", "Leave it out, or name it with --categorical.")
        labels = read_labels(cells, missing)
        ordered = getattr(series.dtype, "ordered", False)
        column = _coded(cells, labels, [*map(label, series.dtype.categories)] if ordered else ())
        if not (kind or declared) and len(column.levels) <= MAX_LEVELS:
            # Among many labels some look alike by chance, and one more does no harm.
            refuse_slips(name, column.counts(), "name the column with --categorical", 3 * (len(column.levels) <= 8))
        return column

    def numbers(self, values: Floats) -> Column:
        name, kind, few = self.name, self.kind, self.few
        if codes := [float(code) for code in self.missing if "." in marks_of(code) and not re.search("[, '’]", code)]:
            with np.errstate(over="ignore"):  # a table may hold them in single precision
                codes += [near for near in np.array(codes, np.float32).tolist() if np.isfinite(near)]
            values = np.where(np.isin(values, codes), np.nan, values)
        if np.isinf(values).any():
            raise InputError(
                f"column {name!r}, data row {self.first_row(np.isinf(values))}: the value is infinite. "
                "Correct it, or name inf and -inf with --missing if it means that there is no value."
            )
        if kind is None and _numbers_rows(name, values):
            raise _identifies(name)
        remarks, (distinct, counts) = [], tallied(values)
        for code in find_codes(name, distinct, counts) if self.search else ():
            count = (coded := values == code).sum()
            where = f"{count:,} rows" if count > 1 else f"data row {self.first_row(coded)}"
            remarks.append(f"{code:.10g} as missing ({where})")
            codes.append(code)
            values, distinct = np.where(coded, np.nan, values), distinct[distinct != code]
        column = Column(values, "time" if kind == "time" else "continuous", codes=tuple(codes), remarks=tuple(remarks))
        if kind is None and name and IDENTIFIER.fullmatch(name) and _are_whole(values):  # of a few units, such as wards
            kind, column = "categorical", replace(column, scale="nominal")
        are_few = len(distinct) <= min(few, len(values) / 5) and (few > 10 or _are_whole(distinct))
        if kind == "categorical" or (kind is None and (len(distinct) <= 2 or are_few)):
            if not np.array_equal(distinct, np.arange(len(distinct))):
                values = np.where(np.isnan(values), np.nan, distinct.searchsorted(values))
            return replace(column, values=values, kind="categorical", levels=tuple(map(label, distinct)) or ("",))
        return column


def _from_dates(dates: pd.Series) -> Column:
    start = dates.min()
    return Column((dates - start).dt.total_seconds().to_numpy(np.float64, na_value=np.nan), "time", start=start)


def _are_whole(values: Floats) -> bool:
    return all(np.array_equal(part, part.round(), equal_nan=True) for part in (values[:500], values))


def _numbers_rows(name: str, values: Floats) -> bool:
    """Whole numbers that count up, perhaps with gaps or afresh in a few files, or that bear an identifier's name."""
    if name == "rownames":  # R makes 1.1 of a second row 1
        return True
    if len(values) > 5000 and not IDENTIFIER.fullmatch(name) and np.count_nonzero(np.diff(values[:200]) <= 0) >= 10:
        return False  # a long column need not be read to its end
    if not _are_whole(values):
        return False
    if IDENTIFIER.fullmatch(name):
        return len(np.unique(values)) > min(20, max(len(values) - 1, 5))
    values = values[~np.isnan(values)]
    if len(values) < 20:
        return False
    steps = np.diff(values)
    restarts = values[1:][steps <= 0]
    afresh = len(restarts) < 10 and (restarts == values[0]).all() and (values[0] in (0, 1) or not len(restarts))
    return bool(len(values) >= 20 * (1 + len(restarts)) and afresh and (steps == 1).mean() >= 0.8)


def _coded(cells: Cells, labels: list[str | None], order: Sequence[str] = ()) -> Column:
    ranks = {text: rank for rank, text in enumerate(order)}
    keys = {level: (ranks.get(text, 0), level) for text, level in zip(cells.texts, labels, strict=True) if level}
    levels = sorted(keys, key=keys.__getitem__)
    places = {level: float(place) for place, level in enumerate(levels)}
    values = cells.spread([places[level] if level else np.nan for level in labels])
    remarks = tuple(
        f"{text!r} as {repr(level) if level else 'missing'}"
        for text, level in zip(cells.texts, labels, strict=True)
        if text != level and text not in ("", "NA") and level not in ("True", "False") and not marks_of(level or "")
    )
    return Column(values, "categorical", tuple(levels), scale="ordinal" if order else "nominal", remarks=remarks)


def _holds_dates(name: str) -> NoVariable:
    return NoVariable(name, "dates or times", "Name it with --time, or leave it out.", labels=False)


def _identifies(name: str) -> NoVariable:
    advice = "Leave it out, or name it with --time, --cluster, --categorical or --continuous."
    return NoVariable(name, "row numbers or identifiers", advice)
