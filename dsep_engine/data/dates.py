"""Dates and times written as text."""

import re
import warnings
from collections.abc import Collection, Sequence

import pandas as pd

from dsep_engine.data.cells import NO_VALUE, BadCell

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?=$|[ ,T])")
_DAY = (
    rf"\d{{4}}([./-])\d\d?\1\d\d?|\d\d?[./-] ?\d\d?[./-] ?\d{{4}}|\d\d?/\d\d?/\d\d|\d\d[.-]\d\d[.-]\d\d"
    rf"|(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[ -]?{_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?),?[ -]?\d\d(?:\d\d)?"
)
_DATE = re.compile(rf"(?i)(?:{_DAY})(?:[ ,T].*)?|{_CLOCK}")
_PERIOD = re.compile(rf"(?i)\d{{4}}(?:[-/]\d\d?|-?q[1-4])|\d\d?[-/]\d{{4}}|{_MONTH}[ -]\d{{4}}")
_ADVICE = "Write dates as 2024-12-31."


def are_dates(texts: Sequence[str]) -> bool:
    """Judged by the first few hundred.

    >>> are_dates(["31/12/2024", "NA"]), are_dates(["3 May 2024 14:00"]), are_dates(["1.2.10"])
    (True, True, False)
    """
    written = [text for text in texts[:500] if text.casefold() not in NO_VALUE]
    return 10 * sum(bool(_DATE.fullmatch(text)) for text in written) >= 9 * len(written) > 0


def is_date(text: str) -> bool:
    """Also a month or a quarter, which would pass for a label unless the column is known to hold the time."""
    return bool(_DATE.fullmatch(text) or _PERIOD.fullmatch(text))


def read_dates(texts: Sequence[str], missing: Collection[str] = ()) -> pd.Series:
    """The moment that each text names. Day and month stand in the one order under which all are dates."""
    gaps = {*NO_VALUE, *missing}
    written = pd.Series([None if text.casefold() in gaps else text for text in texts], dtype=object)
    dates = pd.to_datetime(written, errors="coerce", format="ISO8601", utc=True)
    rest = written[dates.isna()].dropna()
    if rest.empty:
        return dates
    orders = [(1, 3)] if all("." in text[:3] for text in rest) else [(1, 3), (3, 1)]
    with warnings.catch_warnings(action="ignore"):  # about the names of time zones
        spelt = [rest.map(_year_first, day=day, month=month) for day, month in orders]
        readings = [dates.fillna(pd.to_datetime(each, errors="coerce", format="mixed", utc=True)) for each in spelt]
    failures = [rest.index[reading[rest.index].isna()] for reading in readings]
    if all(map(len, failures)):
        raise BadCell(min(failures, key=len)[0], f"is neither a number nor a date like the others. {_ADVICE}")
    first, *others = (reading for reading, failed in zip(readings, failures, strict=True) if failed.empty)
    for other in others:
        if len(differing := rest.index[(first != other)[rest.index]]):
            raise BadCell(differing[0], f"may have its day or its month first, and no other date says. {_ADVICE}")
    return first


def _year_first(text: str, day: int, month: int) -> str | None:
    if not (found := _DAY_AND_MONTH.match(text)):
        return text if is_date(text) else None
    year = found[4] if len(found[4]) == 4 else ("19" if found[4] >= "69" else "20") + found[4]  # as POSIX has it
    return f"{year}-{found[month]:0>2}-{found[day]:0>2}{text[found.end() :]}" if int(found[month]) <= 12 else None
