"""From cells to facts: the one path that every source of test results takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsep_engine.data.labels import name_key
from dsep_engine.formats.cells import cell_text, is_number, read_name, read_p, read_set, read_truth, write_name
from dsep_engine.formats.sheet import Sheet
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import COUNTED, ONCE, Facts, weigh
from dsep_engine.values.limits import MAX_VARIABLES, MAX_WEIGHT, check_size
from dsep_engine.values.sets import singletons
from dsep_engine.values.spelling import count
from dsep_engine.values.weighing import counted_once

CORE = ("x", "y", "given", "do", "independent", "weight")
P_FLOOR = 1e-16
_OTHER_LEVEL = 100  # a verdict may come from a level this many times stricter than alpha
_WEIGHTS = ("auto", "once", "p")  # those that need only a p-value


@dataclass
class RawResults:
    """Test results as text, under the column names of a fact table, and what their source says about them.

    In a `log`, a repeated test counts once. `rounded` p-values have a fixed number of decimals.
    `settings` are fields of `Facts`.
    """

    sheet: Sheet
    variables: Sequence[str] = ()
    log: bool = False
    rounded: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    alternatives: Sequence[RawResults] = ()


def facts_of(results: RawResults) -> tuple[Facts, list[str]]:
    """The facts, and remarks on the rows that gave none."""
    sheet, options = results.sheet, results.sheet.source.options
    variables, x, y, given, do = _statements(sheet, results.variables, options.variables)
    independent, weight, log_p, details = _evidence(results, options.alpha)
    details |= {name: _detail(sheet, name) for name in sheet.cells if name not in (*CORE, COUNTED, *details)}
    if options.format == "pgmpy-equivalence":  # There a small p is evidence of independence, and a large one is none.
        independent, weight = ~independent, np.where(independent, np.nan, weight)
        log_p[:] = np.nan
    keep, remarks = ~np.isnan(weight), list(sheet.source.notes)
    if not keep.all():
        remarks.append(skipped("with no usable result", sheet.lines[~keep].tolist(), sheet.source.unit))
    if results.log:
        keys = np.stack([singletons(x) | singletons(y), given, do, independent, keep])
        order = np.lexsort([weight, *keys])  # Of the copies of one test, the weakest comes first and is kept.
        repeats = order[1:][(keys[:, order[1:]] == keys[:, order[:-1]]).all(axis=0)]
        if copies := int(keep[repeats].sum()):
            remarks.append(f"{count(copies, 'repeat')} counted once")
        keep[repeats] = False
    fields: dict[str, Any] = results.settings | {"once": sheet.values(COUNTED, _is_once, np.bool_)}
    facts = Facts(variables, x, y, given, do, independent, np.where(keep, weight, 0), details, **fields)
    facts, log_p = (facts, log_p) if keep.all() else (facts.select(keep), log_p[keep])
    if (unweighted := ~np.isnan(log_p)).any() and require_known(options.weights, _WEIGHTS, "kind of weights") != "p":
        facts = replace(counted_once(facts, log_p, options.alpha, unweighted), **results.settings)
    return facts, remarks


def _is_once(cell: str) -> bool:
    if (mark := cell.strip().lower()) not in ("", ONCE):
        raise InputError(f"{cell!r} comes from a later release, or is a slip: a row is counted '{ONCE}' or left blank.")
    return mark == ONCE


def skipped(why: str, lines: Sequence[int], unit: str = "line") -> str:
    places = ", ".join(map(str, lines[:5])) + ", ..." * (len(lines) > 5)
    return f"skipped {count(len(lines), 'row')} {why} ({unit} {places})"


def _statements(sheet: Sheet, declared: Sequence[str], asked: Sequence[str]) -> tuple[Any, ...]:
    """The variables, and the columns x, y, given and do as numbers."""
    paired = dict.fromkeys([*declared, *(name for side in "xy" for name in sheet.distinct(side, _variable)[0])])
    places = {name: place for place, name in enumerate(paired)}
    bits = {"": 0}
    commas_split = not any("," in name for name in places)

    def bit(name: str) -> int:
        check_size(variables=len(places) + (name not in places))
        return 1 << places.setdefault(name, len(places))

    def mask(cell: str) -> int:
        pieces = cell.replace(",", ";").split(";") if commas_split else cell.split(";")
        try:  # Nearly every cell is a plain list of names that were met before.
            return sum(set(map(bits.__getitem__, pieces)))
        except KeyError:
            names = read_set(cell, places.keys() | asked)
            if any(is_number(name) and not name.isdigit() and name not in places for name in names) and '"' not in cell:
                raise InputError(f"{cell!r} is a number, not a set. Call the column with the sets 'given'.") from None
            found = {name: bit(name) for name in names}
            bits.update({gap + name: found[name] for name in names if write_name(name) == name for gap in ("", " ")})
            return sum(found.values())

    if len(places) > MAX_VARIABLES:
        raise sheet.error(f"{len(places):,} variables exceed the limit of {MAX_VARIABLES}. Keep the rows of fewer.")
    x, y = (sheet.values(side, lambda cell: places[read_name(cell)], np.intp) for side in "xy")
    given, do = (sheet.values(role, mask, np.uint64) for role in ("given", "do"))
    pair = singletons(x) | singletons(y)
    if (twice := (x == y) | (given & pair != 0)).any():
        raise sheet.error("a variable stands twice among x, y and given. It can take only one place.", twice.argmax())
    _refuse_lookalikes(sheet, list(places), pair | given | do, {*declared, *asked})
    return tuple(places), x, y, given, do


def _variable(cell: str) -> str:
    if name := read_name(cell):
        return name
    raise InputError("a variable's name is missing. Fill it in or delete the row.")


def _refuse_lookalikes(sheet: Sheet, names: list[str], mentioned: NDArray[np.uint64], declared: set[str]) -> None:
    """Two spellings of one name would silently split a variable. Names that share a row are really two."""
    seen: dict[str, int] = {}
    for place, name in enumerate(names):
        first = seen.setdefault(name_key(name), place)
        both = np.uint64(1 << first | 1 << place)
        if first != place and not {name, names[first]} <= declared and not (mentioned & both == both).any():
            raise sheet.error(
                f"{name!r} and {names[first]!r} differ only in letter case, spacing or a full stop. "
                "Spell them alike or, if they are two variables, list all variables with --variables.",
                (mentioned & np.uint64(1 << place) != 0).argmax() if len(mentioned) else None,
            )


def _evidence(results: RawResults, alpha: float) -> tuple[Any, Any, Any, dict[str, NDArray[Any]]]:
    """For each row the claim and its weight, NaN if there is none; the ln p behind it, if any; and its numbers."""
    sheet = results.sheet
    columns = sheet.cells
    details: dict[str, NDArray[Any]] = {}
    log_p, above = np.full(len(sheet.lines), np.nan), np.zeros(len(sheet.lines), np.bool_)
    if "p" in columns:
        low, high = _p_ranges(sheet, results.rounded)
        # A range counts as its end nearest to alpha, and says nothing if alpha lies inside it.
        details["p"] = p = np.where((low < alpha) & (alpha < high), np.nan, np.clip(alpha, low, high))
        above = (low < high) & (low >= alpha)
        with np.errstate(divide="ignore"):
            log_p = np.log(p)
    if "log_p" in columns:
        details["log_p"] = stated = sheet.numbers("log_p")
        _require(sheet, ~(stated > 0), "log_p", "the natural logarithm of a p-value is at most 0")
        log_p = np.where(np.isnan(stated), log_p, stated)
    floor = np.min(log_p, where=np.isfinite(log_p), initial=math.log(P_FLOOR))
    independent, weight = weigh(log_p := np.maximum(log_p, floor), alpha)
    independent |= above & (weight == 0)
    if "independent" in columns:
        claims = sheet.values("independent", read_truth, np.float64)
        stated = sheet.numbers("weight")
        unusable = (stated < 0) | ((stated > MAX_WEIGHT) & (stated < math.inf))
        _require(sheet, ~unusable, "weight", f"a weight lies between 0 and {MAX_WEIGHT:,.0f}, or is inf")
        if "p" in columns and not results.variables:  # a table that we stored may be from another level
            clash = ((claims == 1) & (high < alpha / _OTHER_LEVEL)) | ((claims == 0) & (low > max(alpha, 0.5)))
            advice = "Correct one of them, or give the level of the verdicts with --alpha"
            _require(sheet, ~clash, "p", f"it contradicts the verdict beside it. {advice}")
        if not details:
            stated[np.isnan(stated)] = math.inf
        wins = ~np.isnan(claims) & ~np.isnan(stated)
        independent, weight = np.where(wins, claims == 1, independent), np.where(wins, stated, weight)
        log_p[wins] = np.nan
    return independent, weight, log_p, details


def _require(sheet: Sheet, valid: NDArray[np.bool_], column: str, rule: str) -> None:
    if not valid.all():
        row = int(valid.argmin())
        raise sheet.error(f"under {column}, {cell_text(sheet.cells[column][row])!r} cannot be: {rule}.", row)


def _p_ranges(sheet: Sheet, rounded: bool) -> NDArray[np.float64]:
    ranges = np.tile(np.zeros(len(sheet.lines)) if rounded else sheet.numbers("p", lambda _: 0.0), (2, 1))
    if (doubtful := (ranges[0] <= 0) | (ranges[0] > 1)).any():  # only their text tells
        ranges[:, doubtful] = sheet.select(doubtful).values("p", lambda cell: read_p(cell, rounded=rounded), float).T
    return ranges


def _detail(sheet: Sheet, column: str) -> NDArray[Any]:
    """A column that is only carried along: whole numbers, numbers or text."""
    try:
        numbers = sheet.numbers(column)
    except InputError:
        return sheet.values(column, read_name, object)
    whole = (np.abs(numbers) < 2**53).all() and (numbers == numbers.round()).all()
    return numbers.astype(np.int64) if whole else numbers
