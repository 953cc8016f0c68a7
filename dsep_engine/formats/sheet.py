"""How delimited text splits: its separator, its header, and its cells by column, each row with its line number."""

from __future__ import annotations

import csv
import io
import sys
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsep_engine.formats.cells import cell_text, is_number, read_name, tidy, write_name
from dsep_engine.formats.input_file import InputFile
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import MAX_VARIABLES, check_size

if TYPE_CHECKING:
    import pandas as pd

SEPARATORS = ("\t", ";", ",", "|", " ")
_BATCH = 250  # rows that fit the processor's cache


class Header(NamedTuple):
    """The column names of a table, the line on which they end, what stands between cells, and the first rows."""

    names: list[str]
    line: int
    separator: str
    sample: list[list[str]]


@dataclass
class Sheet:
    """Cells of text by column. `lines` says where each row stands in `source`."""

    source: InputFile
    columns: dict[str, Sequence[str]]
    lines: Sequence[int]

    def error(self, cause: object, row: int | np.integer | None = None) -> InputError:
        return self.source.error(cause, None if row is None else self.lines[int(row)])

    def cells(self, column: str) -> Sequence[str]:
        """A column that the table lacks is blank."""
        return self.columns.get(column) or [""] * len(self.lines)

    def rows(self, *columns: str) -> list[tuple[Any, ...]]:
        """For each row, its line and its cells in these columns."""
        return list(zip(self.lines, *map(self.cells, columns), strict=True))

    def distinct[T](self, column: str, read: Callable[[str], T]) -> dict[str, T]:
        """Read each different cell of a column once."""
        cells, values = self.cells(column), {}
        for cell in cells[:1] if is_constant(cells) else dict.fromkeys(cells):
            try:
                values[cell] = read(cell)
            except InputError as error:
                raise self.error(f"under {column}, {error}", cells.index(cell)) from None
        return values

    def spread(self, column: str, values: dict[str, Any], dtype: Any) -> NDArray[Any]:
        """For each row, the value of its cell."""
        if len(values) == 1:
            return np.array([*values.values()], np.dtype(dtype).base).repeat(len(self.lines), axis=0)
        return np.fromiter(map(values.__getitem__, self.cells(column)), dtype, len(self.lines))

    def values(self, column: str, read: Callable[[str], Any], dtype: Any) -> NDArray[Any]:
        return self.spread(column, self.distinct(column, read), dtype)

    def select(self, keep: NDArray[np.bool_]) -> Sheet:
        if keep.all():
            return self
        rows = np.flatnonzero(keep).tolist()
        columns: dict[str, Sequence[str]] = {name: [cells[i] for i in rows] for name, cells in self.columns.items()}
        return Sheet(self.source, columns, [self.lines[row] for row in rows])


def is_constant(cells: Sequence[str]) -> bool:
    return len({*cells[:: len(cells) // 8 + 1]}) == 1 and cells.count(cells[0]) == len(cells)


def require_distinct(source: InputFile, names: Sequence[str], line: int | None = None) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise source.error(f"two columns are called {repeated[0]!r}. Rename one.", line)


def _reader(text: str, separator: str) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def first_rows(source: InputFile, separator: str, count: int = 60) -> list[tuple[int, list[str]]]:
    """The first rows that are not blank, with the lines on which they end."""
    reader = _reader(source.head, separator)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return list(islice(((line, row) for line, row in rows if any(row)), count))


def rows_below(source: InputFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows below a header, with the lines on which they start."""
    reader, passed = _reader(source.text, header.separator), 0
    try:
        for row in reader:
            if passed >= header.line:
                yield passed + 1, row
            passed = reader.line_num
    except csv.Error:
        raise source.error("a cell above never ends. Close its double quote.", reader.line_num) from None


def ragged(row: list[str], width: int) -> str:
    if any("\n" in cell for cell in row):
        return "a cell runs over several lines. Close its double quote."
    advice = (
        "Put double quotes round a cell that holds the separator."
        if len(row) > width
        else ("Keep the separators of empty cells, and start a comment with #.")
    )
    return f"the row has {len(row)} cell{'s' * (len(row) != 1)} and the header {width}. {advice}"


def data_header(source: InputFile) -> Header:
    """The separator that gives most rows one width, and the header below any title."""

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
    return Header([*map(tidy, names)], line, separator, below)


def _are_row_names(rows: list[list[str]], names: list[str]) -> bool:
    """R's write.table leaves the column of row names out of the header."""
    return [row[0] for row in rows] in ([str(number + 1) for number in range(len(rows))], names[: len(rows)])


def _triangle_header(source: InputFile, separator: str) -> Header | None:
    """The names above the lower half of a matrix, whose rows hold one number, then two, and so on."""
    rows = first_rows(source, separator)
    sizes = [sum(map(is_number, row)) for _, row in rows]
    for place, (line, cells) in enumerate(rows[:5]):
        names, below = [*filter(None, cells)], [row for _, row in rows[place + 1 :]]
        if not sizes[place] and len(below) > 1 and sizes[place + 1 :] == [*range(1, len(below) + 1)]:
            labelled = not is_number(below[0][0])
            if len(below) in (len(names), len(names) - labelled) or (len(below) > 50 and len(names) > len(below)):
                return Header([""] * (below[0][0] == names[0]) + names, line, separator, below)
    return None


def read_sheet(source: InputFile, header: Header, optional: Collection[str] = ()) -> Sheet:
    """The cells below a header. A row may end early only if all its missing columns are `optional`."""
    check_size(facts=source.text.count("\n") - header.line - 1)
    width, first = len(header.names), header.names[0]
    least = max((place + 1 for place, name in enumerate(header.names) if name not in ("", *optional)), default=1)
    columns: list[list[str]] = [[] for _ in range(width)]
    lines = array("l")

    def whole_rows() -> Iterator[list[str]]:
        """Each row at the header's width, less blank rows, comments and the header over again."""
        for line, row in rows_below(source, header):
            if len(row) != width or row[0] < "$" or row[0] == first:  # Blanks and # sort below $.
                cells = [cell.strip() for cell in row]
                filled = [*filter(None, cells)]
                comment = filled and filled[0][0] == "#" and (len(row) != width or len(filled) < 3)
                if not filled or comment or cells == header.names:
                    continue
                if len(row) < least or any(cells[width:]):
                    raise source.error(ragged(row, width), line)
                row = (row + [""] * width)[:width]
            lines.append(line)
            yield row

    rows = whole_rows()
    while batch := list(islice(rows, _BATCH)):
        for column, cells in zip(columns, zip(*batch, strict=True), strict=True):
            # Sharing the strings of a repetitive column keeps a long table small and quick to scan.
            if is_constant(cells):
                column += [sys.intern(cells[0])] * len(cells)
            else:
                column += map(sys.intern, cells) if len({*cells[:100]}) <= MAX_VARIABLES else cells
    named = [(name, columns[place]) for place, name in enumerate(header.names) if name not in header.names[:place]]
    return Sheet(source, dict(named), lines)


def named_columns(source: InputFile, *wanted: str) -> Sheet:
    """A small table whose column names, in lower case, must include `wanted`. Its cells are stripped."""
    sheet = read_sheet(source, data_header(source))
    sheet.columns = {name.lower(): [*map(read_name, cells)] for name, cells in sheet.columns.items()}
    if missing := [name for name in wanted if name not in sheet.columns]:
        raise source.error(f"the column {missing[0]!r} is missing. The table needs: {', '.join(wanted)}.")
    return sheet


def sheet_of(frame: pd.DataFrame, source: InputFile) -> Sheet:
    """The cells of a data frame. An index of text, such as R's row names, becomes a column with no name."""
    check_size(facts=len(frame))
    require_distinct(source, names := [str(name).strip() for name in frame.columns])
    columns: dict[str, Sequence[str]] = {}
    if len(frame) and isinstance(frame.index[0], str):
        columns[""] = [*map(str, frame.index)]
    for name, (_, column) in zip(names, frame.items(), strict=True):
        columns[name] = [*map(cell_text, column.astype(object).where(column.notna(), None).tolist())]
    if len(frame) and {"x", "y", "given"} <= {*frame.columns} and isinstance(frame["given"].iloc[0], tuple):
        # Sets that are not text need no quotes, so here any quote is part of a name.
        columns |= {side: [*map(cache(lambda name: name and write_name(name)), columns[side])] for side in "xy"}
    return Sheet(source, columns, range(1, len(frame) + 1))
