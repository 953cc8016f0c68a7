"""Names, sets, truth values and p-values as they stand in a cell. Shared by every reader and writer."""

import math
import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from dsep_engine.data.cells import NO_NUMBER, SODIUM
from dsep_engine.values.errors import InputError

_NO_SET = NO_NUMBER | {"∅", "ø", "empty", "character(0)"}
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"}
_VERDICTS = dict.fromkeys(["independent", "indep", "ind"], True) | dict.fromkeys(["dependent", "dep"], False)
_LOOKS_LIKE_A_VALUE = _NO_SET | {"true", "false", "inf", "infinity"}

SIGN = r"_\|\|_|_\|_|[⫫⊥⟂]|\\perp\b(?:\s*(?:\\!)+\s*\\perp\b)?"
QUOTED = r'"(?:[^"]|"")*"'
_ANY_QUOTED = re.compile(rf"{QUOTED}|'[^']*'|“[^”]*”|‘[^’]*’")
_PIECE = re.compile(rf"\s*({_ANY_QUOTED.pattern}|[^;,]*)\s*(?:[;,]|\Z)")
_BRACKETED = re.compile(r"(?s)(?:c|list|set|frozenset)?\((.*)\)|\[(.*)\]|\{(.*)\}")
_PLAIN = re.compile(r'[^\W\d][^;,"\s]*(?: [^;,"\s]+)*')
_SYNTAX = re.compile(r"""["'“‘(\[{]""")
_FORMULA = r"^(?=[=+\-@\t\r])"


def write_name(name: str) -> str:
    """Quote a name that a set, pandas or a spreadsheet would take for something else.

    >>> write_name("body mass"), write_name("=1+1"), write_name("a;b"), write_name("NA")
    ('body mass', '"=1+1"', '"a;b"', '"NA"')
    """
    if _PLAIN.fullmatch(name) and name.lower() not in _LOOKS_LIKE_A_VALUE and not _BRACKETED.fullmatch(name):
        return name
    return '"' + name.replace('"', '""') + '"'


def write_set(names: Iterable[str]) -> str:
    return ";".join(map(write_name, names))


def read_name(cell: str) -> str:
    cell = cell.strip()
    if not _ANY_QUOTED.fullmatch(cell):
        return cell
    return cell[1:-1].replace('""', '"') if cell[0] == '"' else cell[1:-1]


def read_set(cell: str, known: Collection[str] = ()) -> list[str]:
    """Split a set of names. Blanks and plus signs split only between `known` names.

    >>> read_set("['a', 'b c']"), read_set('a;"b;c"'), read_set("a + b", known=["a", "b"]), read_set("NA")
    (['a', 'b c'], ['a', 'b;c'], ['a', 'b'], [])
    """
    cell = cell.strip()
    if (
        cell in known
        and '"' not in cell
        and not all(part.strip() in known and part != cell for part in re.split("[;,]", cell))
    ):
        return [cell]
    if cell.lower() in _NO_SET and cell != SODIUM:
        return []
    pieces = cell.replace(",", ";").split(";")
    if _SYNTAX.search(cell):
        while (inner := _BRACKETED.fullmatch(cell)) and not any(piece.strip() in known for piece in pieces[:1]):
            cell = inner[inner.lastindex or 0].strip()
        pieces = _PIECE.findall(cell)
    names: list[str] = []
    for piece in filter(None, map(str.strip, pieces)):
        words = [piece] if piece in known else re.split(r"[\s+|&]+", piece)
        names += words if all(word in known for word in words) else [read_name(piece)]
    return names


def read_truth(cell: str) -> bool | None:
    word = cell.strip().lower()
    if word in _TRUE or word in _FALSE:
        return word in _TRUE
    if word in NO_NUMBER or word in _VERDICTS:
        return _VERDICTS.get(word)
    raise InputError(f"{cell!r} is neither true nor false. Write true or false, or leave the cell empty.")


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?", cell))


def read_number(cell: str) -> float:
    """A number with a decimal point or a decimal comma; NaN if it is missing."""
    text = cell.strip().lower()
    if text in NO_NUMBER:
        return math.nan
    try:
        return float(text.replace(",", ".").replace("−", "-").replace("∞", "inf"))
    except ValueError:
        raise InputError(f"{cell!r} is not a number. Write one such as 0.03 or 1e-8, or leave it empty.") from None


def read_p(cell: str, *, rounded: bool = False) -> tuple[float, float]:
    """The range in which a p-value lies. Zeros after the point, or any decimals if `rounded`, hide what was cut off.

    >>> read_p("0.03"), read_p("< 2.2e-16"), read_p("0.0000"), read_p("0.0")
    ((0.03, 0.03), (0.0, 2.2e-16), (0.0, 5e-05), (0.0, 0.0))
    """
    text = cell.strip().rstrip("* ").lstrip("pP= ")
    sign, text = text[:1], text.lstrip("<>≤≥= ")
    p = read_number(text[:-1]) / 100 if text.endswith("%") else read_number(text)
    if p < 0 or p > 1:
        raise InputError(f"{cell!r} is not a p-value, which lies between 0 and 1. For logarithms use a column log_p.")
    if sign in ("<", "≤", ">", "≥") and not math.isnan(p):
        return (0.0, p) if sign in "<≤" else (p, 1.0)
    if (p == 0 or rounded) and (decimals := re.fullmatch(r"[01]?[.,](\d{2,})(%?)", text)):
        slack = float(f"5e-{len(decimals[1]) + 2 * len(decimals[2]) + 1}")
        return max(p - slack, 0.0), min(p + slack, 1.0)
    return p, p


def cell_text(value: object) -> str:
    """What a value of a data frame or a workbook would look like in a CSV file."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return write_set(map(cell_text, value))
    return "" if value is None or value != value else str(value).removesuffix(".0")


def defused(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front, which `tidy` takes off."""
    return re.sub(_FORMULA, "'", value) if isinstance(value, str) else value


def tidy(cell: str) -> str:
    return re.sub("^'" + _FORMULA[1:], "", cell.strip())
