"""What every tool's reader shares: one entry a test, positions turned into names, and entries into a sheet."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, product
from typing import Any, NamedTuple

from dsep_engine.formats.cells import read_number, read_p, read_truth, write_name
from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.results import RawResults, skipped
from dsep_engine.formats.sheet import Sheet
from dsep_engine.values.facts import weigh
from dsep_engine.values.limits import MAX_VARIABLES, check_size

HARD = {True: {"independent": "true", "weight": "inf"}, False: {"independent": "false", "weight": "inf"}}


class Entry(NamedTuple):
    """One test. Variables are names or positions from 0, and `cells` are columns of a fact table."""

    line: int
    left: Sequence[Any]
    right: Sequence[Any]
    given: Sequence[Any]
    cells: Mapping[str, str]
    do: Sequence[Any] = ()

    @property
    def variables(self) -> tuple[Any, ...]:
        return *self.left, *self.right, *self.given, *self.do

    def renamed(self, names: Sequence[str] | Mapping[Any, str]) -> Entry:
        left, right, given, do = ([names[old] for old in part] for part in (self.left, self.right, self.given, self.do))
        return Entry(self.line, left, right, given, self.cells, do)


def result_lines(source: InputFile, pattern: str, hint: str) -> Iterator[tuple[int, re.Match[str]]]:
    """The lines that match `pattern`. One that only matches `hint` holds a test in an unknown form, and is refused."""
    whole, suspicious = re.compile(pattern), re.compile(hint)
    for number, line in source.lines():
        if match := whole.fullmatch(line):
            yield number, match
        elif suspicious.search(line):
            raise source.error(f"cannot read the test in {line[:120]!r}. Mend the line or delete it.")


def positions(text: str, base: int = 0) -> list[int]:
    """The whole numbers in a text, but not the 64 of ``np.int64``."""
    return [int(number[:18]) - base for number in re.findall(r"(?<![\dt])\d+", text)]


def column_names(source: InputFile, count: int, labels: Sequence[str] = ()) -> Sequence[str]:
    """Names for a source that numbers its variables: the user's, or else its own `labels`."""
    names = source.options.names or labels
    if max(count, len(names)) > MAX_VARIABLES:
        raise source.error(f"{max(count, len(names)):,} variables exceed the limit of {MAX_VARIABLES}. Test fewer.")
    if not names:
        source.notes.append("the columns have no names here, so they count from X1 (--names gives theirs)")
        return [f"X{place + 1}" for place in range(count)]
    if len(names) < count or len(set(names)) < len(names):
        raise source.error(f"--names needs a different name for each of the {count} columns, in their order.")
    return names


def by_position(source: InputFile, entries: Iterable[Entry], *, rounded: bool = False) -> RawResults:
    """Collect entries whose variables are column positions."""
    entries, count = list(entries), 0
    for entry in entries:
        if min(used := entry.variables, default=0) < 0:
            raise source.error("a variable's number is below the first column's. Check --format.", entry.line)
        count = max(count, max(used, default=0) + 1)
    names = column_names(source, count)
    return collect(source, (entry.renamed(names) for entry in entries), names, rounded=rounded)


def collect(
    source: InputFile, entries: Iterable[Entry], names: Sequence[str] = (), *, rounded: bool = False
) -> RawResults:
    """Collect entries whose variables are names."""
    lines, joint, rows, cell = [], [], list[dict[str, str]](), cache(write_name)
    for line, left, right, given, cells, do in source.following(entries):
        if (pairs := len(left) * len(right)) != 1:
            check_size(variables=len({*left, *right}), facts=len(rows) + pairs)
            if not pairs or not (cells := _for_each_pair(cells, pairs, source.options.alpha)):
                joint.append(line)
                continue
        sets = {"given": ";".join(map(cell, given)), "do": ";".join(map(cell, do))}
        rows += [{"x": cell(x), "y": cell(y), **sets, **cells} for x, y in product(left, right)]
        lines += [line] * pairs
    if joint:
        source.notes.append(skipped("on sets of variables, with no claim about any one pair", joint))
    columns = {name: [row.get(name, "") for row in rows] for name in dict.fromkeys(chain("xy", *rows))}
    return RawResults(Sheet(source, columns, lines), names, log=True, rounded=rounded)


def _for_each_pair(cells: Mapping[str, str], pairs: int, alpha: float) -> Mapping[str, str]:
    """Two independent sets make each pair independent, and the pairs share the weight. Dependent sets name no pair."""
    if "independent" in cells and ("p" not in cells or "weight" in cells):
        weight = read_number(cells.get("weight", "inf"))
        return {**cells, "weight": str(round(weight / pairs, 3))} if read_truth(cells["independent"]) else {}
    if not (p := read_p(cells.get("p", ""))[0]) > alpha:
        return {}
    return {"independent": "true", "weight": str(round(float(weigh(math.log(p), alpha)[1]) / pairs, 3))}


def r_p_value(text: str) -> dict[str, str]:
    """bnlearn and pcalg report p = 1 for a test that could not run, so that value is no evidence."""
    return {"p": "" if text.strip("= ") == "1" else text}
