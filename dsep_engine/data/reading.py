"""From a column of the user's table to a typed column of numbers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dsep_engine.data.cells import BadCell, Cells, label
from dsep_engine.data.codes import find_codes, tallied
from dsep_engine.data.columns import IDENTIFIER, MAX_LEVELS, Column, Floats, Kind, are_whole
from dsep_engine.data.dates import are_dates, is_date, read_dates
from dsep_engine.data.labels import name_key, read_labels, refuse_slips
from dsep_engine.data.numbers import Marks, marks_of, read_numbers
from dsep_engine.values.errors import InputError

DATES, ROW_NUMBERS, LISTS = "dates or times", "row numbers or identifiers", "lists or the like"
_ADVICE = {
    DATES: "Name it with --time, or leave it out.",
    ROW_NUMBERS: "Leave it out, or name it with --time, --cluster, --categorical or --continuous.",
    LISTS: "A cell must hold one number or label.",
}


class NoVariable(InputError):
    """A column that no test can use. It is left out, unless the user asked for it."""

    def __init__(self, name: str, holds: str, advice: str = "") -> None:
        super().__init__(f"column {name!r} holds {holds}. {advice or _ADVICE[holds]}")
        self.holds = holds


def labels_of(series: pd.Series, missing: Collection[str] = (), named: Collection[str] = ()) -> Column:
    """Read any column as categories, sorted by label."""
    cells = Cells.of(series)
    return _coded(cells, read_labels(cells, missing, named))


def codes_in(column: Column, series: pd.Series) -> Floats:
    """Further rows of a categorical column, in any spelling of its labels. A label that it lacks is a gap."""
    places = {name_key(level): place for place, level in enumerate(column.levels)}
    places |= {level: place for place, level in enumerate(column.levels)}
    cells = Cells.of(series)
    return cells.spread([places.get(text, places.get(name_key(text), np.nan)) for text in cells.texts])


def read_column(
    name: str, series: pd.Series, kind: Kind | None, few: int, missing: Collection[str] = (), *, search: bool = False
) -> Column:
    """Type a column. Unless `kind` says otherwise, text is categorical, and so are at most `few` whole numbers.

    The texts in `missing` mean that there is no value. With `search`, so do numbers that look like such codes.
    """
    if series.dtype.kind == "M" and kind is None:
        raise NoVariable(name, DATES)
    if series.dtype.kind == "M" and kind == "time":
        return _from_dates(series)
    if series.dtype.kind in "mM":
        series = (series if series.dtype.kind == "m" else series - series.min()).dt.total_seconds()
    gaps: dict[str, Any] = {} if isinstance(series.dtype, np.dtype) else {"na_value": np.nan}  # costs a search
    is_text = series.dtype.kind not in "biuf"
    found = _from_text(name, series, kind, missing) if is_text else series.to_numpy(np.float64, **gaps)
    column = found if isinstance(found, Column) else _from_numbers(name, series, found, kind, few, missing, search)
    if len(column.levels) > MAX_LEVELS:
        raise NoVariable(name, f"{len(column.levels):,} categories, past the limit of {MAX_LEVELS}", "Merge some.")
    nominal = column.scale == "numeric" and (kind == "categorical" or series.dtype.kind == "b")
    return replace(column, scale="nominal") if nominal else column


def _first_row(series: pd.Series, among: NDArray[np.bool_]) -> int:
    """Counted from 1 in the user's table, of which the index holds the positions."""
    return int(series.index[among.argmax()] if series.index.dtype.kind == "i" else among.argmax()) + 1


def _from_text(name: str, series: pd.Series, kind: Kind | None, missing: Collection[str]) -> Column | Floats:
    """Categories or dates, or the numbers that the texts spell."""
    try:
        cells = Cells.of(series)
    except TypeError:
        raise NoVariable(name, LISTS) from None
    declared = hasattr(series.dtype, "categories")
    if kind is None and are_dates(cells.texts):
        raise NoVariable(name, DATES)
    if kind is None and IDENTIFIER.fullmatch(name) and len(cells.texts) > 20:
        raise NoVariable(name, ROW_NUMBERS)
    try:
        if kind == "time" and any(map(is_date, cells.texts[:500])):
            return _from_dates(read_dates(cells.texts, missing).reindex(cells.places))
        may_be_numbers = kind in ("continuous", "time") or not (kind or declared)
        if may_be_numbers and (numbers := read_numbers(cells, missing, Marks(), wanted=kind is not None)) is not None:
            return cells.spread(numbers)
    except BadCell as bad:
        row = _first_row(series, cells.places == bad.place)
        raise InputError(f"column {name!r}, data row {row}: {cells.texts[bad.place]!r} {bad.cause}") from None
    filled = int((cells.places >= 0).sum())
    if kind is None and (len(cells.texts) > max(10, filled / 2) or len(cells.texts) == filled >= 5):
        raise NoVariable(name, "identifiers or free text", "Leave it out, or name it with --categorical.")
    order = [*map(label, series.dtype.categories)] if getattr(series.dtype, "ordered", False) else ()
    column = _coded(cells, read_labels(cells, missing), order)
    if not (kind or declared) and len(column.levels) <= MAX_LEVELS:
        # Among many labels some look alike by chance, and one more does no harm.
        refuse_slips(name, column.counts(), "name the column with --categorical", 3 * (len(column.levels) <= 8))
    return column


def _from_numbers(
    name: str, series: pd.Series, values: Floats, kind: Kind | None, few: int, missing: Collection[str], search: bool
) -> Column:
    if codes := [float(code) for code in missing if "." in marks_of(code) and not re.search("[, '’]", code)]:
        with np.errstate(over="ignore"):  # a table may hold them in single precision
            codes += [near for near in np.array(codes, np.float32).tolist() if np.isfinite(near)]
        values = np.where(np.isin(values, codes), np.nan, values)
    remarks, (distinct, counts) = [], tallied(values)
    if np.isinf(distinct).any():
        raise InputError(
            f"column {name!r}, data row {_first_row(series, np.isinf(values))}: the value is infinite. "
            "Correct it, or name inf and -inf with --missing if it means that there is no value."
        )
    if kind is None and _numbers_rows(name, values, distinct):
        raise NoVariable(name, ROW_NUMBERS)
    for code in find_codes(name, values, distinct, counts) if search else ():
        count = (coded := values == code).sum()
        where = f"{count:,} rows" if count > 1 else f"data row {_first_row(series, coded)}"
        remarks.append(f"{code:.10g} as missing ({where})")
        codes.append(code)
        values, distinct = np.where(coded, np.nan, values), distinct[distinct != code]
    column = Column(values, "time" if kind == "time" else "continuous", codes=tuple(codes), remarks=tuple(remarks))
    if kind is None and name and IDENTIFIER.fullmatch(name) and are_whole(distinct):  # of a few units, such as wards
        kind, column = "categorical", replace(column, scale="nominal")
    are_few = len(distinct) <= min(few, len(values) / 5) and (few > 10 or are_whole(distinct))
    if kind == "categorical" or (kind is None and (len(distinct) <= 2 or are_few)):
        if not np.array_equal(distinct, np.arange(len(distinct))):
            values = np.where(np.isnan(values), np.nan, distinct.searchsorted(values))
        return replace(column, values=values, kind="categorical", levels=tuple(map(label, distinct)) or ("",))
    return column


def _from_dates(dates: pd.Series) -> Column:
    start = dates.min()
    return Column((dates - start).dt.total_seconds().to_numpy(np.float64, na_value=np.nan), "time", start=start)


def _numbers_rows(name: str, values: Floats, distinct: Floats) -> bool:
    """Whole numbers that count up, perhaps with gaps or afresh in a few files, or that bear an identifier's name."""
    if name == "rownames":  # R makes 1.1 of a second row 1
        return True
    if IDENTIFIER.fullmatch(name):
        return are_whole(distinct) and len(distinct) > min(20, max(len(values) - 1, 5))
    if len(distinct) < 20 or not are_whole(distinct):
        return False
    steps = np.diff(values := values[~np.isnan(values)])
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
