"""From the user's table to typed columns of numbers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.labels import refuse_slips, spelling_key
from dsep_engine.values.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Kind = Literal["continuous", "categorical", "time"]

MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "<na>", "null", "?", "."})
MAX_LEVELS = 200
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?|\d\d?[./]\d\d?[./]\d{4}( .*)?")
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(id|index|idx|row|uuid)|unnamed: \d+|)|.*[a-z](Id|ID)")


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers with NaN where missing. Those of a categorical column index `levels`; dates are seconds from `start`."""

    values: Floats
    kind: Kind = "continuous"
    levels: tuple[str, ...] = ()
    start: datetime | None = None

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


def label(value: object) -> str:
    """A level as text, so that 1, 1.0 and "1" name the same domain."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def as_frame(data: Any, domain: str | None) -> tuple[pd.DataFrame, str | None]:
    """One pandas frame with text headers, and its domain column. A mapping holds one table a domain."""
    import pandas as pd

    if isinstance(data, Mapping) and data and all(len(getattr(part, "shape", ())) == 2 for part in data.values()):
        domain = domain or "domain"
        parts = {label(name): as_frame(part, None)[0] for name, part in data.items()}
        if any(domain in part for part in parts.values()):
            raise InputError(f"the tables already have a column {domain!r}. Give their labels another --domain name.")
        _refuse_respelt_columns(parts)
        return pd.concat([part.assign(**{domain: name}) for name, part in parts.items()], ignore_index=True), domain
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = pd.DataFrame(data, columns=[f"X{place + 1}" for place in range(data.shape[1])], copy=False)
    elif type(data).__module__.startswith("polars") and hasattr(data, "get_columns"):
        data = pd.DataFrame({column.name: column.to_numpy() for column in data.get_columns()})
    elif isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"the data do not form a table: {error}.") from None
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"cannot test a {type(data).__name__}. Pass a pandas or Polars frame, a 2-D NumPy array, "
            "or a dict of them with one for each domain."
        )
    frame = data.set_axis([str(name) for name in data.columns], axis=1)
    if frame.columns.has_duplicates:
        raise InputError(f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one.")
    if frame.empty:
        raise InputError("the table has no data. It needs a column for each variable and a row for each observation.")
    return frame, domain


def _refuse_respelt_columns(parts: Mapping[str, pd.DataFrame]) -> None:
    """Dose in one table and dose in another would pass for two variables, each measured in some domains only."""
    seen: dict[str, tuple[str, str]] = {}
    for domain, part in parts.items():
        for name in part.columns:
            other, where = seen.setdefault(spelling_key(name), (name, domain))
            if other != name and not any(name in each and other in each for each in parts.values()):
                raise InputError(f"the column {other!r} of {where} is spelt {name!r} in {domain}. Write them alike.")


def labels_of(series: pd.Series) -> Column:
    """Read any column as categories, sorted by label. Only an empty cell is missing: "NA" can name a domain."""
    codes, uniques = series.factorize()
    return _coded(codes, [label(value) or None for value in uniques])


def read_column(name: str, series: pd.Series, kind: Kind | None, few: int) -> Column:
    """Type a column. Unless `kind` says otherwise, text is categorical, and so are at most `few` whole numbers."""
    import pandas as pd

    if series.dtype.kind in "mM":
        if kind is None:
            raise _holds_times(name)
        if kind == "time" and series.dtype.kind == "M":
            return _from_dates(series)
        series = (series - series.min()).dt.total_seconds()
    if isinstance(series.dtype, pd.CategoricalDtype) and kind is None:
        kind = "categorical"
    if series.dtype.kind in "biuf":
        return _from_numbers(name, series.to_numpy(np.float64, na_value=np.nan), kind, few)
    try:
        codes, uniques = series.factorize()
    except TypeError:
        raise InputError(f"column {name!r} holds lists or the like. A cell must hold one number or label.") from None
    texts = [None if (text := label(value)).casefold() in MISSING else text for value in uniques]
    numbers = pd.to_numeric(pd.Series([*texts, None], dtype=object), errors="coerce").to_numpy(np.float64)
    words = [place for place in np.flatnonzero(np.isnan(numbers[:-1])) if texts[place] is not None]
    if not words:
        return _from_numbers(name, numbers[codes], kind, few)
    if kind == "time":
        times = pd.to_datetime(pd.Series([*texts, None]), errors="coerce", format="ISO8601", utc=True)
        words = [place for place in words if pd.isna(times[place])]
        if not words:
            return _from_dates(times).at(codes)
    column, spoken = _coded(codes, texts), [str(texts[place]) for place in words]
    if kind is None and all(map(_DATE.fullmatch, spoken)):
        raise _holds_times(name)
    # Among few different numbers, "3+" is one more category, and a rare "n.a." is not.
    stray = (
        not re.search(r"\d", "".join(spoken)) and 10 * np.isin(codes, words).sum() <= np.isfinite(numbers[codes]).sum()
    )
    if kind in ("continuous", "time") or (kind is None and (stray or np.isfinite(numbers).sum() > max(10, len(words)))):
        wanted = "a number or a date written as 2024-12-31" if kind == "time" else "a number"
        raise InputError(
            f"column {name!r}, data row {np.argmax(codes == words[0]) + 1}: {spoken[0]!r} is not {wanted}. "
            "Correct it, or leave the cell empty if the value is missing."
            + " If the column holds labels, name it with --categorical."
            * (kind is None)
        )
    if kind is None and len(column.levels) > max(10, (codes >= 0).sum() / 2):
        raise _identifier(name, f"it has {len(column.levels):,} different labels in {len(codes):,} rows")
    _within_limit(name, column)
    if kind is None:
        refuse_slips(name, column.counts(), "name the column with --categorical")
    return column


def _from_dates(dates: pd.Series) -> Column:
    start = dates.min()
    return Column((dates - start).dt.total_seconds().to_numpy(np.float64, na_value=np.nan), "time", start=start)


def _from_numbers(name: str, values: Floats, kind: Kind | None, few: int) -> Column:
    if np.isinf(values).any():
        raise InputError(
            f"column {name!r}, data row {np.isinf(values).argmax() + 1}: the value is infinite. "
            "Correct it, or leave the cell empty if the value is missing."
        )
    if kind in ("continuous", "time"):
        return Column(values, kind)
    head = values[:500][~np.isnan(values[:500])]
    whole = bool((head == head.round()).all())
    if kind is None and whole and len(values) >= 20:
        counting = (np.diff(head) == 1).all() and (np.diff(values) == 1).all()
        if counting or (_IDENTIFIER.fullmatch(name) and len(np.unique(values)) > max(20, len(values) / 2)):
            raise _identifier(name, "it numbers the rows")
    if kind == "categorical" or len(np.unique(head)) <= max(few, 2):
        import pandas as pd

        found, levels = pd.factorize(values, sort=True)
        repeated = 5 * len(levels) <= len(values) and (few > 10 or (levels == levels.round()).all())
        if kind == "categorical" or len(levels) <= 2 or (len(levels) <= few and repeated):
            codes = np.where(found < 0, np.nan, found)
            return _within_limit(name, Column(codes, "categorical", tuple(map(label, levels)) or ("",)))
    return Column(values)


def _coded(codes: NDArray[np.intp], texts: list[str | None]) -> Column:
    levels = sorted({text for text in texts if text is not None})
    places = {text: float(place) for place, text in enumerate(levels)}
    lookup = np.array([np.nan if text is None else places[text] for text in [*texts, None]])
    return Column(lookup[codes], "categorical", tuple(levels))


def _within_limit(name: str, column: Column) -> Column:
    if len(column.levels) > MAX_LEVELS:
        raise InputError(
            f"column {name!r} has {len(column.levels):,} categories, past the limit of {MAX_LEVELS}. "
            "Merge some, or leave it out with --variables."
        )
    return column


def _holds_times(name: str) -> InputError:
    return InputError(f"column {name!r} holds times. Name it with --time, or leave it out with --variables.")


def _identifier(name: str, reason: str) -> InputError:
    return InputError(
        f"column {name!r} looks like an identifier: {reason}. "
        "Leave it out with --variables, or name it with --time if it orders the rows in time."
    )
