"""Delimited text as columns of cells, each row with its line number."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dsep_engine.formats.cells import cell_text, is_number, read_name, write_name
from dsep_engine.formats.delimited import Header, batches_below, data_header, ragged
from dsep_engine.formats.input_file import InputFile
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import check_size

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


@dataclass
class Sheet:
    """Cells of text by column. `lines` says where each row stands in `origin`."""

    origin: str
    columns: dict[str, Sequence[str]]
    lines: Sequence[int]
    unit: str = "line"
    notes: list[str] = field(default_factory=list)

    def error(self, cause: object, row: int | np.integer | None = None) -> InputError:
        return InputError(f"{self.origin}{'' if row is None else f', {self.unit} {self.lines[int(row)]}'}: {cause}")

    def distinct(self, column: str, read: Callable[[str], T]) -> dict[str, T]:
        """Read each different cell of a column once."""
        cells, values = self.columns[column], {}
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
        return np.fromiter(map(values.__getitem__, self.columns[column]), dtype, len(self.lines))

    def select(self, keep: NDArray[np.bool_]) -> Sheet:
        if keep.all():
            return self
        rows = np.flatnonzero(keep).tolist()
        columns: dict[str, Sequence[str]] = {name: [cells[i] for i in rows] for name, cells in self.columns.items()}
        return Sheet(self.origin, columns, [self.lines[row] for row in rows], self.unit, self.notes)


def is_constant(cells: Sequence[str]) -> bool:
    return len({*cells[:: len(cells) // 8 + 1]}) == 1 and cells.count(cells[0]) == len(cells)


def read_sheet(source: InputFile, header: Header, optional: Collection[str] = ()) -> Sheet:
    """The cells below a header. A row may end early only if all its missing columns are `optional`."""
    with source.at():
        check_size(facts=source.text.count("\n") - header.line - 1)
    width, first = len(header.names), header.names[0]
    least = max((place + 1 for place, name in enumerate(header.names) if name not in ("", *optional)), default=1)
    columns: list[list[str]] = [[] for _ in range(width)]
    lines = array("l")

    def mended(line: int, row: list[str]) -> list[str]:
        """The row at the header's width, or nothing for a blank row, a comment or the header over again."""
        cells = [cell.strip() for cell in row]
        filled = [*filter(None, cells)]
        if not filled or (filled[0][0] == "#" and (len(row) != width or len(filled) < 3)) or cells == header.names:
            return []
        if len(row) < least or any(cells[width:]):
            raise source.error(ragged(row, width), line)
        return (row + [""] * width)[:width]

    for numbers, rows in batches_below(source, header):
        starts = {row[0] for row in rows} if {*map(len, rows)} == {width} else {""}
        if first in starts or any(not start.strip() or start.lstrip()[0] == "#" for start in starts if start < "$"):
            kept = {line: row for line, cells in zip(numbers, rows, strict=True) if (row := mended(line, cells))}
            numbers, rows = [*kept], [*kept.values()]
        lines.extend(numbers)
        for column, cells in zip(columns, zip(*rows, strict=True), strict=False):
            # Sharing the strings of a repetitive column keeps a long table small and quick to scan.
            if is_constant(cells):
                column += [sys.intern(cells[0])] * len(cells)
            else:
                column += cells if is_number(cells[0]) else map(sys.intern, cells)
    named = [(name, columns[place]) for place, name in enumerate(header.names) if name not in header.names[:place]]
    return Sheet(source.name, dict(named), lines, source.unit)


def named_columns(source: InputFile, *wanted: str) -> Sheet:
    """A small table whose column names, in lower case, must include `wanted`. Its cells are stripped."""
    sheet = read_sheet(source, data_header(source)[0])
    sheet.columns = {name.lower(): [*map(read_name, cells)] for name, cells in sheet.columns.items()}
    if missing := [name for name in wanted if name not in sheet.columns]:
        raise source.error(f"the column {missing[0]!r} is missing. The table needs: {', '.join(wanted)}.")
    return sheet


def sheet_of(frame: pd.DataFrame, origin: str) -> Sheet:
    """The cells of a data frame. An index of text, such as R's row names, becomes a column with no name."""
    check_size(facts=len(frame))
    columns: dict[str, Sequence[str]] = {}
    if len(frame) and isinstance(frame.index[0], str):
        columns[""] = [*map(str, frame.index)]
    for name, column in frame.items():
        if str(name).strip() in columns:
            raise InputError(f"{origin}: two columns are called {name!r}. Rename one.")
        columns[str(name).strip()] = [*map(cell_text, column.astype(object).where(column.notna(), None).tolist())]
    if len(frame) and {"x", "y", "given"} <= {*frame.columns} and isinstance(frame["given"].iloc[0], tuple):
        # Sets that are not text need no quotes, so here any quote is part of a name.
        columns |= {side: [*map(cache(lambda name: name and write_name(name)), columns[side])] for side in "xy"}
    return Sheet(origin, columns, range(1, len(frame) + 1), "row")
