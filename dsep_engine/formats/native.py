"""The fact table as this package stores it. Every later release must open what this file writes.

One row is one fact. What belongs to the whole table stands in columns that start with ``dsep_``, repeated on every
row, so that sorting, shuffling and filtering keep it. A column is left out where its default applies. A later release
adds a column when it adds a meaning, and an earlier one refuses a ``dsep_`` column that it does not know.
Format 2 is format 1 with the column ``dsep_counted``, which marks the rows that count once for their pair.
"""

import csv
import math
from collections.abc import Callable, Iterable
from itertools import chain, cycle, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.formats.cells import cell_text, read_name, read_number, read_set, write_name, write_set
from dsep_engine.formats.output import FilePath, whole_file
from dsep_engine.formats.results import CORE, RawResults
from dsep_engine.formats.sheet import Sheet
from dsep_engine.values.assumptions import JCI_LEVELS
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import COUNTED, ONCE, Facts
from dsep_engine.values.sets import Masks, names_of, singletons

PREFIX = "dsep_"
_VARIABLES, _ALTERNATIVE = PREFIX + "variables", PREFIX + "alternative"


def _margin(cell: str) -> float:
    if not 0 <= (margin := read_number(cell)) < math.inf:
        raise InputError(f"{cell!r} cannot be a margin. Give a number of at least 0.")
    return margin


def _whole(cell: str) -> str:
    return cell.strip().removesuffix(".0")


# For each field of Facts: its default, and how to write and to read its cell.
SETTINGS: dict[str, tuple[Any, Callable[[Any], str], Callable[[str], Any]]] = {
    "context": ((), write_set, lambda cell: tuple(read_set(cell))),
    "jci": ("123", str, lambda cell: require_known(_whole(cell), JCI_LEVELS, "JCI level")),
    "min_confidence": (0.0, cell_text, _margin),
    "raised_margin": (0.0, cell_text, _margin),
    "target": (None, write_name, read_name),
    "shift": (None, write_name, read_name),
    "reference": (None, write_name, read_name),
}


def settings_as_cells(facts: Facts) -> dict[str, str]:
    values = ((name, getattr(facts, name), default, write) for name, (default, write, _) in SETTINGS.items())
    return {PREFIX + name: write(value) for name, value, default, write in values if value != default}


def write_fact_table(facts: Facts, path: FilePath, separator: str = ",") -> None:
    tables = [_columns(part) for part in (facts, *facts.alternatives)]
    if facts.alternatives:
        for number, table in enumerate(tables):
            table[_ALTERNATIVE] = repeat(str(number))
    header = sorted(dict.fromkeys(chain(*tables)), key=lambda name: name.startswith(PREFIX))
    with whole_file(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(map(write_name, header))
        for table in tables:
            writer.writerows(zip(*(table.get(name, repeat("")) for name in header), strict=False))


def _columns(facts: Facts) -> dict[str, Iterable[Any]]:
    names = np.array([*map(write_name, facts.variables)], object)
    columns: dict[str, Iterable[Any]] = {"x": names[facts.x], "y": names[facts.y], "given": _sets(facts.given, facts)}
    if facts.do.any():
        columns["do"] = _sets(facts.do, facts)
    columns["independent"] = np.array(["false", "true"], object)[facts.independent.astype(np.intp)]
    columns["weight"] = facts.weight.tolist()
    columns |= {name: _cells(column) for name, column in facts.details.items() if name not in CORE}
    if facts.once.any():
        columns[COUNTED] = np.where(facts.once, ONCE, "").tolist()
    if not len(facts):  # A row with no fact carries the settings.
        columns = {name: [""] for name in columns}
    columns |= {name: repeat(cell) for name, cell in settings_as_cells(facts).items()}
    mentioned = np.bitwise_or.reduce(singletons(facts.x) | singletons(facts.y) | facts.given | facts.do)
    # While the facts mention every variable, the list only fixes their order, and need not stand on every row.
    gap = 999 if int(mentioned).bit_count() == len(names) else 0
    columns[_VARIABLES] = cycle([write_set(facts.variables), *[""] * gap])
    return columns


def _sets(masks: Masks, facts: Facts) -> NDArray[Any]:
    distinct, places = np.unique(masks, return_inverse=True)
    names = [*map(write_name, facts.variables)]
    return np.array([";".join(names_of(mask, names)) for mask in distinct.tolist()], object)[places]


def _cells(column: NDArray[Any]) -> Iterable[Any]:
    values = column.tolist()
    if column.dtype.kind in "biuf":
        return ("" if value != value else value for value in values)
    texts = [*map(cell_text, values)]
    return map({text: text and write_name(text) for text in set(texts)}.get, texts)


def stored_name(column: str) -> str:
    """The name of one of our columns after a spreadsheet's user has restyled it, as in ``DSEP Context``."""
    plain = column.lower().replace(" ", "_")
    return plain if plain.startswith(PREFIX) or plain in ("rows", "df", "statistic") else column


def stored_parts(sheet: Sheet) -> list[RawResults]:
    """Split a table into the main facts and each alternative, and read their settings."""
    known = {_VARIABLES, _ALTERNATIVE, COUNTED, *(PREFIX + name for name in SETTINGS)}
    if unknown := [name for name in sheet.cells if name.startswith(PREFIX) and name not in known]:
        raise sheet.error(
            f"the column {unknown[0]} comes from a later release. Upgrade dsep-engine to read this table."
        )
    if _ALTERNATIVE not in sheet.cells or not len(sheet.lines):
        return [_part(sheet)]
    numbers = np.nan_to_num(sheet.numbers(_ALTERNATIVE))
    return [_part(sheet.select(numbers == number)) for number in sorted(set(numbers.tolist()))]


def _part(sheet: Sheet) -> RawResults:
    settings: dict[str, Any] = {}
    for name, (_, _, read) in SETTINGS.items():
        column = PREFIX + name
        values, places = sheet.distinct(column, lambda cell, read=read: (read(cell), cell) if cell.strip() else None)  # type: ignore[misc]
        if len(stated := dict(filter(None, values))) > 1:
            first, other, *_ = stated.items()
            cause = (
                f"{column} is {other[1]!r} here and {first[1]!r} above. Rows from different runs need the same value."
            )
            raise sheet.error(cause, (places == values.index(other)).argmax())
        settings |= dict.fromkeys([name], *stated) if stated else {}
    roles = (*settings.get("context", ()), settings.get("target"), settings.get("shift"))
    variables = [name for name in dict.fromkeys(chain(*sheet.distinct(_VARIABLES, read_set)[0], roles)) if name]
    cells = {name: each for name, each in sheet.cells.items() if name == COUNTED or not name.startswith(PREFIX)}
    sheet = Sheet(sheet.source, cells, sheet.lines)
    if "" in sheet.distinct("x", str)[0]:  # a row with no fact carries the settings
        sheet = sheet.select(np.any([sheet.values(name, bool, np.bool_) for name in (*CORE, "p", "log_p")], axis=0))
    return RawResults(sheet, variables, settings=settings)
