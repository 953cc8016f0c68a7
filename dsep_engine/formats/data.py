"""Data tables as people save them: any separator, decimal commas, a title above the header, blank rows."""

import re
from collections.abc import Collection
from functools import partial

from dsep_engine.data.cells import MISSING, NO_LABEL, BadCell, Cells
from dsep_engine.data.columns import IDENTIFIER
from dsep_engine.data.names import is_chosen, is_named, missing_in
from dsep_engine.data.numbers import Marks, marks_of, read_numbers
from dsep_engine.formats.cells import defused, is_number, tidy
from dsep_engine.formats.input_file import PARQUET, InputFile, needs_files_extra
from dsep_engine.formats.output import FilePath, suffix_of, whole_file
from dsep_engine.formats.sheet import Header, data_header, require_distinct, rows_below, split
from dsep_engine.values.deferred import Frame, Series, frame_of
from dsep_engine.values.options import DataOptions

_TOTALS = r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average)\W*"
_GAPS = [spelt for text in NO_LABEL for spelt in {text, text.upper(), text.title()}] + ["NaN"]


def write_table(frame: Frame, path: FilePath) -> None:
    """Write .csv, .tsv or .parquet. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    suffix = suffix_of(path, "a table", ".csv", ".tsv", *PARQUET)
    with whole_file(path) as temporary, needs_files_extra(path):
        if suffix in PARQUET:
            frame.to_parquet(temporary, index=False)
            return
        texts = [name for name in frame if frame[name].dtype.kind not in "biuf"]
        safe = frame.assign(**{name: frame[name].astype("category").map(defused, na_action="ignore") for name in texts})
        safe.rename(columns=defused).to_csv(temporary, index=False, sep="," if suffix == ".csv" else "\t")


def parse_table(source: InputFile, options: DataOptions) -> Frame:
    """A file's cells, to be typed as a data frame's are. Numbers are read here: the whole file bears on them."""
    header = data_header(source)
    named = [name for name in header.names if name]
    if all(is_number(name) or name.lower() in MISSING for name in named) and named != [*map(str, range(len(named)))]:
        raise source.error("the first row holds numbers, not names. Add a header that names each column.", header.line)
    require_distinct(source, header.names, header.line)
    marks = {mark for row in header.sample for cell in row if len(fits := marks_of(cell.lower())) == 1 for mark in fits}
    # A workbook's numbers say nothing of the decimal mark in the text that was typed beside them.
    decimal = marks.pop() if len(marks) == 1 and not source.from_workbook else None
    usual = None if source.from_workbook else {",": ".", ";": ","}.get(header.separator)
    as_labels = ("domain", "cluster", "categorical")
    labelled = [at for at, name in enumerate(header.names) if is_named(name, options, *as_labels)]
    # Whether NA is a gap among words depends on their company. Among numbers pandas can drop it, quickly.
    numeric = {at for row in header.sample for at, cell in enumerate(row) if is_number(cell)} - {*labelled}
    gaps = {at: _GAPS if at in numeric else [""] for at in range(len(header.names))}
    read = partial(split, source, header, len(header.names), na_values=gaps)
    frame = read(decimal="," if decimal == "," != header.separator else ".", dtype=dict.fromkeys(labelled, str))
    if decimal is None and usual != "." and (pointed := [at for at in frame if _may_be_grouped(frame[at])]):
        frame = read(dtype=dict.fromkeys(labelled + pointed, str))
    frame = without_footer(frame, source)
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
    table = frame_of(columns, copy=False)
    doubtful = table[table.select_dtypes("number").isna().all(axis=1)]
    if len(blank := doubtful.index[(doubtful.isna() | doubtful.isin(["NA"])).all(axis=1)]):
        table = table.drop(index=blank).reset_index(drop=True)
    if table.empty:
        raise source.error("the table has no rows below its header.", header.line)
    if stated := re.search(r"(?m)^(\d+)[\s,;]*$", "\n".join(source.head.split("\n")[: header.line - 1])):
        table.attrs["rows"] = int(stated[1])  # Tetrad writes the sample size above a covariance matrix
    return table


def _may_be_grouped(column: Series) -> bool:
    """Whether the points in what pandas took for decimals could all be thousands separators."""
    return column.dtype.kind == "f" and column.round(3).equals(column)


def without_footer(frame: Frame, source: InputFile) -> Frame:
    """Drop notes below the table: rows with one cell of text, which no test could use. Refuse a row of totals."""
    end = len(frame)
    for row in frame.tail(20).to_numpy(object, na_value="")[::-1].tolist():
        cells = [cell for cell in row if str(cell).strip()]
        worded = bool(cells) and isinstance(cells[0], str) and not marks_of(cells[0].strip().lower())
        # A label that heads other rows too is data, such as a domain whose outcome is still to be predicted.
        alone = worded and (frame.iloc[:, [*map(str, row)].index(cells[0])] == cells[0]).sum() == 1
        if cells and not (alone and len(cells) == 1 and cells[0] is row[0]):
            if alone and re.fullmatch(_TOTALS, cells[0]):
                raise source.error(f"the last row, {cells[0]!r}, sums up the others and is no observation. Delete it.")
            break
        end -= 1
    return frame[:end]


def _tidied(column: Series) -> Series:
    """Without the apostrophes that keep a spreadsheet from running a cell."""
    marked = [cell for cell in column.unique().tolist() if isinstance(cell, str) and cell.startswith("'")]
    return column.map(lambda cell: tidy(cell) if isinstance(cell, str) else cell) if marked else column


def _as_numbers(column: Series, source: InputFile, header: Header, marks: Marks, missing: Collection[str]) -> Series:
    """A column that pandas left as text, as numbers if it holds them in another spelling."""
    cells, at = Cells.of(column), int(column.name)
    try:
        numbers = read_numbers(cells, missing, marks)
    except BadCell as bad:
        text = cells.texts[bad.place]
        lines = (line for line, row in rows_below(source, header) if at < len(row) and tidy(row[at]) == text)
        raise source.error(f"under {header.names[at]}, {text!r} {bad.cause}", next(lines, None)) from None
    return column if numbers is None else type(column)(cells.spread(numbers), column.index)
