"""How delimited text splits: its separator, its header, and its rows with their line numbers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice, starmap
from typing import Any

from dsep_engine.formats.cells import is_number
from dsep_engine.formats.input_file import InputFile

SEPARATORS = ("\t", ";", ",", "|", " ")
_BATCH = 250
_FORMULA = r"^(?=[=+\-@\t\r])"


@dataclass(frozen=True)
class Header:
    """The column names of a table, the line on which they end, and what stands between cells."""

    names: list[str]
    line: int
    separator: str

    def require_distinct(self, source: InputFile) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if name and count > 1]:
            raise source.error(f"two columns are called {repeated[0]!r}. Rename one.", self.line)


def defused(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front, which `tidy` takes off."""
    return re.sub(_FORMULA, "'", value) if isinstance(value, str) else value


def tidy(cell: str) -> str:
    return re.sub("^'" + _FORMULA[1:], "", cell.strip())


def _reader(text: str, separator: str) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def first_rows(source: InputFile, separator: str, count: int = 60) -> list[tuple[int, list[str]]]:
    """The first rows that are not blank, with their line numbers."""
    reader = _reader(source.head, separator)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return list(islice(((line, row) for line, row in rows if any(row)), count))


def batches_below(source: InputFile, header: Header) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """The rows below a header with the lines on which they start, in batches that fit the processor's cache."""
    reader = _reader(source.text, header.separator)
    try:
        while reader.line_num < header.line:
            next(reader)
        start = reader.line_num + 1
        while rows := list(islice(reader, _BATCH)):
            if reader.line_num + 1 - start == len(rows):
                yield range(start, start + len(rows)), rows
            else:
                yield [*accumulate((1 + "".join(row).count("\n") for row in rows[:-1]), initial=start)], rows
            start = reader.line_num + 1
    except csv.Error:
        raise source.error("a cell above never ends. Close its double quote.", reader.line_num) from None


def rows_below(source: InputFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    return chain.from_iterable(starmap(zip, batches_below(source, header)))


def ragged(row: list[str], width: int) -> str:
    if any("\n" in cell for cell in row):
        return "a cell runs over several lines. Close its double quote."
    advice = (
        "Put double quotes round a cell that holds the separator."
        if len(row) > width
        else ("Keep the separators of empty cells, and start a comment with #.")
    )
    return f"the row has {len(row)} cell{'s' * (len(row) != 1)} and the header {width}. {advice}"


def data_header(source: InputFile) -> tuple[Header, list[list[str]]]:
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
    return Header([*map(tidy, names)], line, separator), below


def _are_row_names(rows: list[list[str]], names: list[str]) -> bool:
    """R's write.table leaves the column of row names out of the header."""
    return [row[0] for row in rows] in ([str(number + 1) for number in range(len(rows))], names[: len(rows)])


def _triangle_header(source: InputFile, separator: str) -> tuple[Header, list[list[str]]] | None:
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
