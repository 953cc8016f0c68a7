"""Data tables as people save them: any separator, decimal commas, a title above the header, blank rows."""

from __future__ import annotations

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.formats.cells import MISSING, NO_NUMBER, SODIUM, is_number, name_key, read_name
from dsep_engine.formats.numbers import UnclearNumber, bare, decimal_mark, marks_of, value_of
from dsep_engine.formats.output import FilePath, whole_file
from dsep_engine.formats.sheet import SEPARATORS, Header, Sheet, first_rows, read_sheet, rows_below
from dsep_engine.formats.source import PARQUET, Source, is_parquet, needs_files_extra, read_parquet, read_source
from dsep_engine.values.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_TOTALS = r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average)\W*"
_STRAY_ADVICE = (
    "Correct it, or write NA if the value is missing. If the column holds labels, name it with --categorical."
)
_FORMULA = r"^(?=[=+\-@\t\r])"


def every_column(_name: str) -> bool:
    return True


def read_table(path: FilePath, *, checked: Callable[[str], bool] = every_column) -> pd.DataFrame:
    """Read a data table from CSV, TSV, a workbook or Parquet.

    A word in a column of numbers is an error if that column is `checked`. Otherwise the column holds labels.
    """
    return read_parquet(path) if is_parquet(path) else parse_table(read_source(path), checked)


def write_table(frame: pd.DataFrame, path: FilePath) -> None:
    """Write .csv, .tsv or .parquet. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", *PARQUET):
        raise InputError(f"cannot write {path}: end the name in .csv, .tsv or .parquet.")
    with whole_file(path) as temporary, needs_files_extra(path):
        if suffix in PARQUET:
            frame.to_parquet(temporary, index=False)
            return
        safe = frame.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(_as_text))
        safe.rename(columns=_as_text).to_csv(temporary, index=False, sep="," if suffix == ".csv" else "\t")


def _as_text(value: Any) -> Any:
    return re.sub(_FORMULA, "'", value) if isinstance(value, str) else value


def _tidy(cell: str) -> str:
    return re.sub("^'" + _FORMULA[1:], "", cell.strip())


def data_header(source: Source) -> tuple[Header, list[list[str]]]:
    """The separator that gives most rows one width, the header below any title, and the first rows."""

    def regularity(separator: str) -> float:
        widths = Counter(len(row) for _, row in first_rows(source, separator) if len(row) > 1)
        # Blanks also stand inside cells, and commas inside numbers, so they must be clearly the best.
        return max(widths.values(), default=0) * {" ": 0.5, ",": 0.9}.get(separator, 1)

    separator = max(SEPARATORS, key=regularity)
    rows = first_rows(source, separator)
    if not regularity(separator) or len(rows) < 2:
        raise source.error("found no table with a header and at least two columns. For another tool, name --format.")
    filled = [1 + sum(map(bool, row[1:])) for _, row in rows]
    usual = Counter(filled[len(filled) // 2 :]).most_common(1)[0][0]
    wide = [place for place, count in enumerate(filled) if count > max(1, usual / 2)] or [0]
    numeric = [place for place in wide if any(map(is_number, rows[place][1])) and filled[place] >= usual]
    above = [place for place in wide if not numeric or place < numeric[0]] or numeric[:1]
    # A title is narrower than the header, or is a comment, or has a blank line below it.
    starts = [place for place in above if not rows[place][1][0].startswith("# ")] or above
    starts = [place for place in starts if filled[place] >= min(usual, max(filled[other] for other in starts))]
    place = starts[0]
    if numeric and len(starts) > 1 and rows[starts[-1]][0] - rows[starts[-2]][0] > 1:
        place = starts[-1]
    line, names = rows[place]
    below = [row for _, row in rows[place + 1 :]]
    if below and all(len(row) == len(names) + 1 and row[-1] for row in below) and _are_row_names(below):
        names = ["", *names]
    return Header([*map(_tidy, names)], line, separator), below


def named_columns(source: Source, *wanted: str) -> Sheet:
    """A small table whose column names, in lower case, must include `wanted`. Its cells are stripped."""
    sheet = read_sheet(source, data_header(source)[0])
    sheet.columns = {name.lower(): [*map(read_name, cells)] for name, cells in sheet.columns.items()}
    if missing := [name for name in wanted if name not in sheet.columns]:
        raise source.error(f"the column {missing[0]!r} is missing. The table needs: {', '.join(wanted)}.")
    return sheet


def _are_row_names(rows: list[list[str]]) -> bool:
    """R's write.table leaves the column of row numbers out of the header."""
    return [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]


def parse_table(source: Source, checked: Callable[[str], bool]) -> pd.DataFrame:
    header, sample = data_header(source)
    named = [name for name in header.names if name]
    if all(is_number(name) or name.lower() in MISSING for name in named) and named != [*map(str, range(len(named)))]:
        raise source.error("the first row holds numbers, not names. Add a header that names each column.", header.line)
    if repeated := [name for name, count in Counter(named).items() if count > 1]:
        raise source.error(f"two columns are called {repeated[0]!r}. Rename one.", header.line)
    marks = {mark for row in sample for cell in row if len(fits := marks_of(cell.lower())) == 1 for mark in fits}
    # A workbook's numbers say nothing of the decimal mark in the text that was typed beside them.
    decimal = marks.pop() if len(marks) == 1 and not source.from_workbook else None
    usual = None if source.from_workbook else {",": ".", ";": ","}.get(header.separator)
    frame = _read_cells(source, header, "," if decimal == "," != header.separator else ".")
    if decimal is None and usual != "." and (pointed := [at for at in frame if _may_be_grouped(frame[at])]):
        frame = _read_cells(source, header, ".", as_text=pointed)
    frame = _without_footer(frame, source)
    columns = {}
    for place, name in enumerate(header.names):
        column = frame[place]
        if column.dtype.kind not in "biuf":
            column = _read_column(column, source, header, decimal, usual, strict=checked(name))
        if name and name != "Unnamed: 0":
            columns[name] = column
        elif place and column.notna().any():
            raise source.error(f"column {place + 1} has values and no name. Name it in the header.", header.line)
    table = type(frame)(columns).dropna(how="all").reset_index(drop=True)
    if table.empty:
        raise source.error("the table has no rows below its header.", header.line)
    return table


def _may_be_grouped(column: pd.Series) -> bool:
    """Whether the points in what pandas took for decimals could all be thousands separators."""
    return column.dtype.kind == "f" and column.round(3).equals(column)


def _without_footer(frame: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Drop notes below the table: rows with one cell of text, which no test could use. Refuse a row of totals."""
    end = len(frame)
    for row in frame.tail(20).to_numpy(object)[::-1].tolist():
        cells = [cell for cell in row if cell == cell and str(cell).strip()]
        worded = bool(cells) and isinstance(cells[0], str) and not marks_of(cells[0].strip().lower())
        if cells and not (worded and len(cells) == 1 and cells[0] == row[0]):
            if worded and re.fullmatch(_TOTALS, cells[0]) and (frame[row.index(cells[0])] == cells[0]).sum() == 1:
                raise source.error(f"the last row, {cells[0]!r}, sums up the others and is no observation. Delete it.")
            break
        end -= 1
    return frame[:end]


def _read_cells(source: Source, header: Header, decimal: str, as_text: Collection[object] = ()) -> pd.DataFrame:
    import pandas as pd

    width = len(header.names)
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            return pd.read_csv(
                io.BytesIO(source.text.split("\n", header.line)[-1].encode(errors="replace")),
                sep=header.separator,
                names=range(width),
                index_col=False,
                decimal=decimal,
                dtype=dict.fromkeys(as_text, str),
                skipinitialspace=True,
                keep_default_na=False,
                na_values=["", "NA", "NaN", "nan", "?"],
                low_memory=False,
            )
    except (ValueError, OverflowError, pd.errors.ParserWarning):
        for line, row in rows_below(source, header):
            if len(row) > width:
                cause = f"the row has {len(row)} cells and the header {width}."
                raise source.error(f"{cause} Put double quotes round a cell that holds the separator.", line) from None
        raise source.error("the table cannot be split into cells. Check that every double quote is closed.") from None


def _read_column(
    column: pd.Series, source: Source, header: Header, decimal: str | None, usual: str | None, *, strict: bool
) -> pd.Series:
    """A column that pandas left as text: numbers in another spelling, or labels."""
    import pandas as pd

    codes, distinct = pd.factorize(column)
    cells = [_tidy(str(cell)) for cell in distinct.tolist()]
    texts = [*map(bare, cells)]
    marks = {place: marks_of(text) for place, text in enumerate(texts) if text not in NO_NUMBER}
    words = [place for place, fits in marks.items() if not fits]

    def refusal(place: int, cause: str) -> InputError:
        at = int(column.name)
        lines = (line for line, row in rows_below(source, header) if at < len(row) and _tidy(row[at]) == cells[place])
        return source.error(f"under {header.names[at]}, {cells[place]!r} {cause}", next(lines, None))

    if not words and (marks or not cells):
        try:
            mark = decimal_mark({texts[place]: fits for place, fits in marks.items()}, decimal, usual)
        except UnclearNumber as unclear:
            if strict:
                raise refusal(texts.index(unclear.text), unclear.cause) from None
        else:
            numbers = [np.nan if text in NO_NUMBER else value_of(text, mark) for text in texts]
            return pd.Series(np.array([*numbers, np.nan])[codes], column.index)
    elif strict and 5 * len(words) <= len(marks) - len(words) >= 10 and header.names[int(column.name)]:
        raise refusal(words[0], f"is not a number, unlike the rest. {_STRAY_ADVICE}")
    rarest_first = np.argsort(np.bincount(codes[codes >= 0])[::-1], stable=True)
    spellings = {_label_key(cell): cell for cell in (cells[-1 - place] for place in rarest_first.tolist())}
    words_alike = (spellings[_label_key(cell)] for cell in cells)
    labels = [None if label.lower() in MISSING and label != SODIUM else label for label in words_alike]
    return pd.Series(np.array([*labels, None], object)[codes]).infer_objects()


def _label_key(label: str) -> str:
    """Words such as male, Male, MALE and "male." are one label. Codes such as AA, Aa and aa are not."""
    word, key = label.lower(), name_key(label)
    usual = (word, word.upper(), word.title(), word.capitalize())
    return key if (len(key) > 2 or key == "no") and label in usual else label
