"""How delimited text splits: its separator, its header, and its cells.

The csv module finds the layout and the line of each row. Data, and any long table, are then split by pandas.
"""

import csv
import io
import itertools
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsep_engine.formats.cells import cell_text, is_number, read_name, read_number, tidy, write_name
from dsep_engine.formats.input_file import InputFile
from dsep_engine.values.deferred import Frame
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import check_size
from dsep_engine.values.spelling import count

SEPARATORS = ("\t", ";", ",", "|", " ")
_LONG = 4_000_000  # characters; a shorter table is read before pandas would have loaded


class Header(NamedTuple):
    """The column names of a table, the line on which they end, what stands between cells, and the first rows."""

    names: list[str]
    line: int
    separator: str
    sample: list[list[str]]


class Sheet:
    """Columns of text or of plain numbers. `lines` says where each row stands in `source`. Other columns are blank."""

    def __init__(self, source: InputFile, columns: Mapping[str, Any], lines: ArrayLike) -> None:
        self.source, self.lines = source, np.asarray(lines, np.intp)
        self.cells = {name: np.asarray(cells, getattr(cells, "dtype", object)) for name, cells in columns.items()}

    def error(self, cause: object, row: int | np.integer | None = None) -> InputError:
        return self.source.error(cause, None if row is None else int(self.lines[row]))

    def rows(self, *columns: str) -> list[tuple[Any, ...]]:
        """For each row, its line and its text in these columns."""
        return list(zip(self.lines.tolist(), *(self.values(name, str, object) for name in columns), strict=True))

    def distinct[T](self, column: str, read: Callable[[str], T]) -> tuple[list[T], NDArray[np.intp]]:
        """What each different cell of a column says, and for each row the place of its own."""
        if column not in self.cells:
            return [read("")], np.zeros(len(self.lines), np.intp)
        found, values = defaultdict[Any, int](itertools.count().__next__), list[T]()
        places = np.fromiter(map(found.__getitem__, self.cells[column].tolist()), np.intp, len(self.lines))
        try:
            values.extend(read(cell if type(cell) is str else cell_text(cell)) for cell in found)
        except InputError as error:
            raise self.error(f"under {column}, {error}", (places == len(values)).argmax()) from None
        return values, places

    def values(self, column: str, read: Callable[[str], Any], dtype: Any) -> NDArray[Any]:
        values, places = self.distinct(column, read)
        return np.array(values, dtype)[places]

    def numbers(self, column: str, read: Callable[[str], float] = read_number) -> NDArray[np.float64]:
        """`read` takes the cells of a column that holds more than plain numbers."""
        try:
            return self.cells[column].astype(np.float64)
        except KeyError, ValueError:
            return self.values(column, read, np.float64)

    def select(self, keep: NDArray[np.bool_]) -> Sheet:
        kept = slice(None) if keep.all() else keep
        return Sheet(self.source, {name: cells[kept] for name, cells in self.cells.items()}, self.lines[kept])


def require_distinct(source: InputFile, names: Sequence[str], line: int | None = None) -> None:
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise source.error(f"two columns are called {repeated[0]!r}. Rename one.", line)


def _reader(text: str, separator: str) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def first_rows(source: InputFile, separator: str, most: int = 60) -> list[tuple[int, list[str]]]:
    """The first rows that are not blank, with the lines on which they end."""
    reader = _reader(source.head, separator)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return list(itertools.islice(((line, row) for line, row in rows if any(row)), most))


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


def _ragged(row: list[str], width: int) -> str:
    if any("\n" in cell for cell in row):
        return "a cell runs over several lines. Close its double quote."
    advice = "Keep the separators of empty cells, and start a comment with #."
    if len(row) > width:
        advice = "Put double quotes round a cell that holds the separator."
    return f"the row has {count(len(row), 'cell')} and the header {width}. {advice}"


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
    wide = [place for place, size in enumerate(filled) if size > max(1, usual / 2)] or [0]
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


def split(source: InputFile, header: Header, width: int, **typing: Any) -> Frame:
    """The cells below a header, in so many numbered columns. `typing` is for `pandas.read_csv`."""
    import pandas as pd

    content = io.BytesIO(source.text.encode(errors="replace"))
    # Skipping blanks slows pandas by half, so it is asked only where there are some.
    spaced = header.separator == " " or (
        " " in source.text and any(f"{start} " in source.text for start in (header.separator, "\n"))
    )
    layout = {"sep": header.separator, "names": range(width), "index_col": False, "skipinitialspace": spaced}

    def read(*, low_memory: bool) -> pd.DataFrame:
        content.seek(0)
        for _ in range(header.line):
            content.readline()
        return pd.read_csv(content, **layout, **typing, keep_default_na=False, low_memory=low_memory)

    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            warnings.simplefilter("error", pd.errors.DtypeWarning)
            try:
                return read(low_memory=True)
            except pd.errors.DtypeWarning:  # Reading in blocks is faster, but types each block on its own.
                return read(low_memory=False)
    except ValueError, OverflowError, pd.errors.ParserWarning:
        for line, row in rows_below(source, header):
            if len(row) > width:
                raise source.error(_ragged(row, width), line) from None
        raise source.error("the table cannot be split into cells. Check that every double quote is closed.") from None


def read_sheet(source: InputFile, header: Header, optional: Collection[str] = (), typed: Collection[str] = ()) -> Sheet:
    """The cells below a header, as text unless `typed`. A row may end early if its missing columns are `optional`."""
    check_size(facts=source.text.count("\n") - header.line - 1)
    lines, width = _layout(source, header, optional)
    if len(source.text) < _LONG:
        rows = [row + [""] * (width - len(row)) for _, row in rows_below(source, header)]
        columns = list(np.array(rows, object).reshape(-1, width).T)
    else:
        texts = {place: object for place, name in enumerate(header.names) if name not in typed}
        frame = split(source, header, width, dtype=texts, skip_blank_lines=False)
        columns = [column.to_numpy() for _, column in frame.items()]
    return Sheet(source, {name: columns[header.names.index(name)] for name in header.names}, lines).select(lines > 0)


def _layout(source: InputFile, header: Header, optional: Collection[str]) -> tuple[NDArray[np.intp], int]:
    """Each row's line, or 0 for a blank row, a comment or the header over again; and the most cells in a row."""
    text, width, gap = source.text, len(header.names), header.separator
    height = text.count("\n") + (not text.endswith("\n"))
    odd = rf"\n(?:[\s#{gap}]|{re.escape(header.names[0])} *[{gap}])"
    even = text.count(gap) == height * (width - 1) and all(len(row) == width for row in header.sample)
    if len(text) >= _LONG and even and header.line == 1 and '"' not in text and not re.search(odd, text):
        return np.arange(2, height + 1), width
    least = max((place + 1 for place, name in enumerate(header.names) if name not in ("", *optional)), default=1)
    lines, widest = [], width
    for line, row in rows_below(source, header):
        if len(row) != width or row[0] < "$" or row[0] == header.names[0]:  # Blanks and # sort below $.
            cells, widest = [cell.strip() for cell in row], max(widest, len(row))
            filled = [*filter(None, cells)]
            if not filled or cells == header.names or (filled[0][0] == "#" and (len(row) != width or len(filled) < 3)):
                line = 0
            elif len(row) < least or any(cells[width:]):
                raise source.error(_ragged(row, width), line)
        lines.append(line)
    return np.array(lines, np.intp), widest


def named_columns(source: InputFile, *wanted: str) -> Sheet:
    """A small table whose column names, in lower case, must include `wanted`. Its cells are stripped."""
    sheet = read_sheet(source, data_header(source))
    cells = {name.lower(): sheet.values(name, read_name, object) for name in sheet.cells}
    if missing := [name for name in wanted if name not in cells]:
        raise source.error(f"the column {missing[0]!r} is missing. The table needs: {', '.join(wanted)}.")
    return Sheet(source, cells, sheet.lines)


def sheet_of(frame: Frame, source: InputFile) -> Sheet:
    """The cells of a data frame. An index of text, such as R's row names, becomes a column with no name."""
    check_size(facts=len(frame))
    require_distinct(source, names := [str(name).strip() for name in frame.columns])
    columns = {"": [*map(str, frame.index)]} if len(frame) and isinstance(frame.index[0], str) else {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
        columns[name] = column.to_numpy() if plain else [*map(cell_text, column.to_numpy(object, na_value=None))]
    sheet = Sheet(source, columns, range(1, len(frame) + 1))
    if len(frame) and {"x", "y", "given"} <= {*frame.columns} and isinstance(frame["given"].iloc[0], tuple):
        # Sets that are not text need no quotes, so here any quote is part of a name.
        sheet.cells |= {side: sheet.values(side, lambda name: name and write_name(name), object) for side in "xy"}
    return sheet
