"""A file as text. A workbook's sheet becomes CSV text, so that it takes the same path as any other table."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from compression import bz2, gzip, lzma, zlib
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dsep_engine.formats.cells import cell_text
from dsep_engine.formats.output import FilePath
from dsep_engine.values.deferred import Frame
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.options import DEFAULT_ALPHA

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_UNPACKED = 2 << 30
_PACKED = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
PARQUET = (".parquet", ".pq")


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a source.

    `names` are the columns' names, for a source that numbers or shortens them. `variables` declares variables that no
    fact mentions; if it lists two or more that facts do mention, it also leaves out the rest.
    With `complete`, every statement that a list of independences lacks is a dependence.
    `weights` says how p-values without a stated weight count: "once" for each pair, or by the published rule "p".
    """

    context: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    alpha: float = DEFAULT_ALPHA
    format: str | None = None
    complete: bool = False
    weights: str = "auto"


@dataclass
class InputFile:
    """A source while it is read: text whose lines end in a line feed, and what to call it and its places in messages.

    Readers leave `notes` for the user. `line` is the place that they have reached, which errors name.
    """

    name: str
    text: str = ""
    options: ReadOptions = field(default_factory=ReadOptions)
    unit: str = "line"
    from_workbook: bool = False
    notes: list[str] = field(default_factory=list)
    line: int | None = None

    @cached_property
    def head(self) -> str:
        """Enough of the start to recognise the format by."""
        return self.text[:100_000]

    def following[Row: tuple[Any, ...]](self, rows: Iterable[Row]) -> Iterator[Row]:
        """Rows that start with their line's number, each of which is in turn the place reached."""
        for row in rows:
            self.line = row[0]
            yield row
        self.line = None

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, stripped, each with its number."""
        stripped = enumerate(map(str.strip, self.text.split("\n")), 1)
        return self.following((number, line) for number, line in stripped if line)

    def error(self, cause: object, line: int | None = None) -> InputError:
        line = line or self.line
        return InputError(f"{self.name}{f', {self.unit} {line}' if line else ''}: {cause}")

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Add the place reached to any input error that is raised inside and names none."""
        try:
            yield
        except InputError as error:
            placed = error.args[0].startswith((f"{self.name}:", f"{self.name},"))
            raise error if placed else self.error(error) from None


def is_parquet(path: FilePath) -> bool:
    return Path(path).suffix.lower() in PARQUET


def read_source(path: FilePath) -> InputFile:
    """Read a text file or a workbook. ``book.xlsx#Sheet2`` chooses a sheet."""
    if workbook := re.fullmatch(rf"(?is)(.*(?:{'|'.join(map(re.escape, WORKBOOKS))}))(?:#(.*))?", str(path)):
        return InputFile(str(path), _sheet_as_csv(*workbook.groups()), unit="row", from_workbook=True)
    from bs4 import UnicodeDammit  # charset-normalizer garbles short UTF-8 files, and ftfy is slow on long ones

    text = UnicodeDammit(_read_bytes(path) or b" ", user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    text = unicodedata.normalize("NFC", text).removesuffix("\x1a")  # how DOS ended a file
    source = InputFile(str(path), text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text)
    if "\0" in text:
        raise source.error("this is not a text file. Save it as CSV in UTF-8, or as .xlsx or .parquet.")
    if not text or text.isspace():
        raise source.error("the file is empty.")
    return source


def read_parquet(path: FilePath) -> Frame:
    from dsep_engine.data.frames import from_arrow

    content = _read_bytes(path)
    with needs_files_extra(path):
        import pyarrow.parquet
    try:
        frame = from_arrow(pyarrow.parquet.read_table(io.BytesIO(content)))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error}). Save it again.") from None
    return frame.rename(columns=lambda name: str(name).strip())


@contextmanager
def needs_files_extra(path: FilePath) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError(f"{path}: this kind of file needs an extra. Run: pip install 'dsep-engine[files]'") from None


def _read_bytes(path: FilePath) -> bytes:
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if not (packing := _PACKED.get(Path(path).suffix.lower())):
        return content
    try:
        with packing.open(io.BytesIO(content)) as file:
            size = file.seek(MAX_UNPACKED + 1)  # finds the size, with nothing kept in memory
            file.seek(0)
            content = file.read() if size <= MAX_UNPACKED else b""
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot unpack {path} ({error}). Copy or compress it again.") from None
    if size > MAX_UNPACKED:
        raise InputError(f"{path} unpacks to more than {MAX_UNPACKED >> 30} GB. Unpack it first.")
    return content


def _workbook_cell(value: object) -> str:
    """The number 2.197 gets a fourth decimal. Only the text 2.197 could mean 2197."""
    text = cell_text(value)
    return text + "0" if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _sheet_as_csv(path: str, chosen: str | None) -> str:
    content = _read_bytes(path)
    with needs_files_extra(path):
        from python_calamine import CalamineError, CalamineWorkbook
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}). Save it again, as .xlsx or CSV.") from None
    tables = [name for name, sheet in sheets.items() if sheet.width > 1 and sheet.height > 1]
    if not tables:
        raise InputError(f"{path}: no sheet holds a table. It needs a header and at least two columns.")
    if not chosen and len(tables) > 1:
        raise InputError(
            f"{path}: several sheets hold a table: {', '.join(tables)}. Choose as in '{path}#{tables[0]}'."
        )
    rows = sheets[require_known(chosen or tables[0], tables, "sheet")].to_python(skip_empty_area=False)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_workbook_cell, row) for row in rows)
    return unicodedata.normalize("NFC", text.getvalue())
