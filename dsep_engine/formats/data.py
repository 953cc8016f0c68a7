"""Data tables as people save them: any separator, decimal commas, a title above the header, blank rows."""

from __future__ import annotations

import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.data.cells import MISSING, NO_VALUE, BadCell, Cells
from dsep_engine.data.columns import IDENTIFIER
from dsep_engine.data.labels import read_labels
from dsep_engine.data.names import is_chosen, is_named, missing_in
from dsep_engine.data.numbers import Marks, marks_of, read_numbers
from dsep_engine.formats.cells import is_number, read_name
from dsep_engine.formats.output import FilePath, whole_file
from dsep_engine.formats.sheet import SEPARATORS, Header, Sheet, first_rows, read_sheet, rows_below
from dsep_engine.formats.source import PARQUET, Source, is_parquet, needs_files_extra, read_parquet, read_source
from dsep_engine.values.errors import InputError
from dsep_engine.values.options import DataOptions

if TYPE_CHECKING:
    import pandas as pd

_TOTALS = r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average)\W*"
_GAPS = [spelt for text in NO_VALUE for spelt in {text, text.upper(), text.title()}] + ["NaN"]
_FORMULA = r"^(?=[=+\-@\t\r])"


def read_table(path: FilePath) -> pd.DataFrame:
    """Read a data table from CSV, TSV, a workbook or Parquet, with each label in one spelling."""
    import pandas as pd

    frame = load_table(path, DataOptions())
    for name in () if is_parquet(path) else frame.select_dtypes(exclude=["number", "bool"]):
        cells = Cells.of(frame[name])
        frame[name] = pd.Series(np.array([*read_labels(cells), None], object)[cells.places]).infer_objects()
    return frame


def load_table(path: FilePath, options: DataOptions) -> pd.DataFrame:
    """A file's cells, to be typed as a data frame's are. Numbers are read here: the whole file bears on them."""
    return read_parquet(path) if is_parquet(path) else parse_table(read_source(path), options)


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

    if triangle := next(filter(None, (_triangle_header(source, separator) for separator in SEPARATORS)), None):
        return triangle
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
    if below and all(len(row) == len(names) + 1 and row[-1] for row in below) and _are_row_names(below, names):
        names = ["", *names]
    return Header([*map(_tidy, names)], line, separator), below


def named_columns(source: Source, *wanted: str) -> Sheet:
    """A small table whose column names, in lower case, must include `wanted`. Its cells are stripped."""
    sheet = read_sheet(source, data_header(source)[0])
    sheet.columns = {name.lower(): [*map(read_name, cells)] for name, cells in sheet.columns.items()}
    if missing := [name for name in wanted if name not in sheet.columns]:
        raise source.error(f"the column {missing[0]!r} is missing. The table needs: {', '.join(wanted)}.")
    return sheet


def _are_row_names(rows: list[list[str]], names: list[str]) -> bool:
    """R's write.table leaves the column of row names out of the header."""
    return [row[0] for row in rows] in ([str(number + 1) for number in range(len(rows))], names[: len(rows)])


def _triangle_header(source: Source, separator: str) -> tuple[Header, list[list[str]]] | None:
    """The names above the lower half of a matrix, whose rows hold one number, then two, and so on."""
    rows = first_rows(source, separator)
    sizes = [sum(map(is_number, row)) for _, row in rows]
    for place, (line, cells) in enumerate(rows[:5]):
        names, below = [*filter(None, cells)], [row for _, row in rows[place + 1 :]]
        if not sizes[place] and len(below) > 1 and sizes[place + 1 :] == [*range(1, len(below) + 1)]:
            labelled = not is_number(below[0][0])
            if len(below) in (len(names), len(names) - labelled) or (len(below) > 50 and len(names) > len(below)):
                return Header([""] * (below[0][0] == names[0]) + names, line, separator), below
    return None


def parse_table(source: Source, options: DataOptions) -> pd.DataFrame:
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
    labelled = [
        at for at, name in enumerate(header.names) if is_named(name, options, "domain", "cluster", "categorical")
    ]
    # Whether NA or a dash is a gap among words depends on their company. Among numbers pandas can drop them, quickly.
    numeric = {at for row in sample for at, cell in enumerate(row) if is_number(cell)} - {*labelled}
    gaps = {at: _GAPS if at in numeric else [""] for at in range(len(header.names))}
    frame = _read_cells(source, header, "," if decimal == "," != header.separator else ".", gaps, labelled)
    if decimal is None and usual != "." and (pointed := [at for at in frame if _may_be_grouped(frame[at])]):
        frame = _read_cells(source, header, ".", gaps, labelled + pointed)
    frame = _without_footer(frame, source)
    columns = {}
    for place, name in enumerate(header.names):
        column = frame[place]
        if column.dtype.kind not in "biuf":
            used = name and is_chosen(name, options) and place not in labelled and not IDENTIFIER.fullmatch(name)
            column = _tidied(column)
            if used:
                column = _as_numbers(column, source, header, Marks(decimal, usual), missing_in(name, options))
        if name and name != "Unnamed: 0":
            columns[name] = column
        elif place and column.notna().any():
            raise source.error(f"column {place + 1} has values and no name. Name it in the header.", header.line)
    table = type(frame)(columns, copy=False).dropna(how="all").reset_index(drop=True)
    if table.empty:
        raise source.error("the table has no rows below its header.", header.line)
    if stated := re.search(r"(?m)^(\d+)[\s,;]*$", "\n".join(source.head.split("\n")[: header.line - 1])):
        table.attrs["rows"] = int(stated[1])  # Tetrad writes the sample size above a covariance matrix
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


def _read_cells(
    source: Source, header: Header, decimal: str, gaps: Mapping[int, list[str]], as_text: Collection[int]
) -> pd.DataFrame:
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
                na_values=gaps,
                low_memory=False,
            )
    except (ValueError, OverflowError, pd.errors.ParserWarning):
        for line, row in rows_below(source, header):
            if len(row) > width:
                cause = f"the row has {len(row)} cells and the header {width}."
                raise source.error(f"{cause} Put double quotes round a cell that holds the separator.", line) from None
        raise source.error("the table cannot be split into cells. Check that every double quote is closed.") from None


def _tidied(column: pd.Series) -> pd.Series:
    """Without the apostrophes that keep a spreadsheet from running a cell."""
    marked = [cell for cell in column.unique().tolist() if isinstance(cell, str) and cell.startswith("'")]
    return column.map(lambda cell: _tidy(cell) if isinstance(cell, str) else cell) if marked else column


def _as_numbers(column: pd.Series, source: Source, header: Header, marks: Marks, missing: Collection[str]) -> pd.Series:
    """A column that pandas left as text, as numbers if it holds them in another spelling."""
    cells, at = Cells.of(column), int(column.name)
    try:
        numbers = read_numbers(cells, missing, marks)
    except BadCell as bad:
        text = cells.texts[bad.place]
        lines = (line for line, row in rows_below(source, header) if at < len(row) and _tidy(row[at]) == text)
        raise source.error(f"under {header.names[at]}, {text!r} {bad.cause}", next(lines, None)) from None
    return column if numbers is None else type(column)(cells.spread(numbers), column.index)
