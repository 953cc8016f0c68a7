"""Independences written as statements: lists from dagitty, pgmpy and Tetrad, Tetrad's log, and printed tables."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

from dsep_engine.formats.cells import SIGN, read_set
from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.results import RawResults
from dsep_engine.formats.tools.entries import HARD, Entry, collect, result_lines
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.grammar import parse_weighted
from dsep_engine.values.limits import check_size
from dsep_engine.values.statements import Separated

TETRAD_LOG = r"(?m)^[ \t]*(?:Independence accepted|Dependent): "
DAGITTY_PRINTOUT = rf"(?m)^ {{2,}}(?:estimate|rmsea) .*\n.*(?:{SIGN})"
PGMPY_PRINTOUT = r"(?m)^ +u +v +cond_vars +p-value *$"
PGMPY_SEPSETS = r"\A\s*\{frozenset\(\{"
NO_P_VALUES = "the table has no p-values, as with localTests(type='cis.loess'). Run a test that gives them."
_SHORT, _EXPORT = 4, "Export again with abbreviate.names=FALSE"
_STATEMENT = re.compile(rf"(.+?)(?:{SIGN})(.+?)(?:(?:\||\\mid\b|\bgiven\b)(.*))?")
_NOT_A_NAME = re.compile(rf"{SIGN}|[|=\t]|[-~]>|<-|--|(?:^|[\s:])\d*\.\d|(?i:\s(?:and|or)\s|^not\s)")
_SEVERAL_COLUMNS = re.compile(r'\b(?:c|cbind|data\.frame|subset)\(|\w\[(?:, *(?!\d+\]|"[^"]*"\])|-?\d+:)')
_P_VALUE = re.compile(r"(?i)[\s,;:]+p(?:.?val(?:ue)?)? *([=<>] *\S+)$")


def read_statement(text: str, line: int, cells: Mapping[str, str]) -> Entry:
    """``A _||_ B | C, D``, where names need no quotes."""
    text = text.strip()
    if "_.._" in text:
        raise InputError(
            "two shortened statements coincide, so R rewrote the row names and they cannot be read back. "
            "Export again with localTests(..., abbreviate.names=FALSE)."
        )
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    if '"' in text or "do(" in text:
        statement, weight = parse_weighted(text)
        if isinstance(statement, Separated) and weight is None:
            return Entry(line, statement.left, statement.right, statement.given, cells, statement.do)
    elif match := _STATEMENT.fullmatch(text):
        left, right = ([*filter(None, map(str.strip, side.strip(" {}").split(",")))] for side in match.group(1, 2))
        entry = Entry(line, left, right, read_set(match[3] or ""), cells)
        if left and right and not any(map(_NOT_A_NAME.search, entry.variables)):
            return entry
    elif " ~ " in text:
        return read_formula(text, line, cells)
    raise InputError(f"cannot read {text[:120]!r}. Write one independence, such as 'A _||_ B | C, D'.")


def read_formula(text: str, line: int, cells: Mapping[str, str]) -> Entry:
    """bnlearn's ``A ~ B | C + D``."""
    if not (match := re.fullmatch(r"(.+?) ~ (.+?)(?: \| (.+))?", text.strip())):
        raise InputError(f"cannot read {text[:120]!r}. Call ci.test with names and data, so that it prints A ~ B | C.")
    if _SEVERAL_COLUMNS.search(match[3] or ""):
        raise InputError(
            f"R printed the expression {match[3][:80]!r} in place of the given variables. "
            "Call ci.test with their names, and the table as data."
        )
    return Entry(line, [match[1]], [match[2]], match[3].split(" + ") if match[3] else [], cells)


def read_list(source: InputFile) -> RawResults:
    """Hard independences, unless a line starts with ``not`` or ends in ``@ weight`` or ``p = 0.3``."""
    entries = []
    for number, line in source.lines():
        if line.startswith("#"):
            continue
        if line.startswith("[(") and line.endswith(")]"):
            entries += [read_statement(item, number, HARD[True]) for item in line[2:-2].split("), (")]
        elif source.options.format == "tetrad" and not re.search(SIGN, line) and len(line.split()) > 1:
            x, y, *given = [*filter(None, re.split(r"[\s,;|]+", line)), "", ""]
            entries.append(Entry(number, [x], [y], given[:-2], HARD[True]))
        else:
            entries.append(_listed(line.rstrip(",;\t "), number))
    results = named_statements(source, entries)
    if not source.options.complete:
        source.notes.append("what is not listed stays unknown (--complete makes it dependent)")
    return results


def _listed(line: str, number: int) -> Entry:
    if p := _P_VALUE.search(line):
        return read_statement(line[: p.start()], number, {"p": p[1]})
    denied, text, weight = re.fullmatch(r'(?is)(not\b\s*)?(.*?)(?:@\s*([^\s"]+))?', line).groups("")  # type: ignore[union-attr]
    return read_statement(text, number, {**HARD[not denied], "weight": weight or "inf"})


def named_statements(source: InputFile, entries: Sequence[Entry], *, rounded: bool = False) -> RawResults:
    """Collect statements whose names dagitty may have shortened."""
    return collect(source, _with_full_names(source, entries), source.options.names, rounded=rounded)


def read_tetrad_log(source: InputFile) -> RawResults:
    entries = []
    for number, match in result_lines(source, rf"{TETRAD_LOG}(.+?)\s+p = (\S+)", rf"{TETRAD_LOG}|\sp = "):
        verdict = "false" if match[0].startswith("Dependent") else "true"
        entries.append(read_statement(match[1], number, {"p": match[2], "independent": verdict}))
    advice = "it lists no dependence, so it cannot prove an edge: for those, give the data or Tetrad's graph as text"
    source.notes += [advice] * all(entry.cells["independent"] == "true" for entry in entries)
    return collect(source, entries, rounded=True)


def read_dagitty_printout(source: InputFile) -> RawResults:
    """R prints a wide table in blocks, each under its own header."""
    entries, header = [], list[str]()
    for number, line in source.lines():
        if not re.search(SIGN, line):
            header = re.sub(r"rmsea (?=\S+%)", "", line).split()
        elif "p.value" in header:
            statement, *numbers = line.rsplit(maxsplit=len(header))
            if len(numbers) < len(header):
                raise source.error("the row has fewer numbers than its header. Keep the printout whole.")
            entries.append(read_statement(statement, number, {"p": numbers[header.index("p.value")]}))
    if not entries:
        raise source.error(NO_P_VALUES)
    return named_statements(source, entries, rounded=True)


def read_pgmpy_printout(source: InputFile) -> RawResults:
    lines = result_lines(source, r"\d+ +(\S.*?)  +(\S.*?) +\[((?:(?!\.\.\.).)*)\] +(\S+)", r"^(?:\d+|\.\.+) ")
    entries = (Entry(n, [m[1]], [m[2]], read_set(m[3]), {"p": m[4]}) for n, m in lines)
    return collect(source, entries, rounded=True)


def read_pgmpy_sepsets(source: InputFile) -> RawResults:
    item = re.compile(r"frozenset\((\{[^{}]*\})\):\s*(\((?:[^()']|'[^']*')*\)),?\s*")
    if rest := item.sub("", source.text).strip().removeprefix("{").removesuffix("}"):
        raise source.error(f"cannot read the separating set at {rest[:60]!r}. Save repr(separating_sets_) unchanged.")
    found = ((read_set(pair), read_set(given)) for pair, given in item.findall(source.text))
    entries = (Entry(key, pair[:1], pair[1:], given, HARD[True]) for key, (pair, given) in enumerate(found, 1))
    source.unit = "key"
    return collect(source, entries)


def _with_full_names(source: InputFile, entries: Sequence[Entry]) -> Sequence[Entry]:
    """Spell names out by --names. Without those, refuse short forms that evidently collide.

    dagitty shortens names to about four characters, anew for each line, so a short form may stand for two variables.
    """
    first_lines = {name: entry.line for entry in reversed(entries) for name in entry.variables}
    if names := source.options.names:
        full = {}
        for _, short in source.following((line, short) for short, line in first_lines.items()):
            fits = [short] if short in names else [name for name in names if _shortens(short, name)]
            if len(fits) > 1:
                raise source.error(f"the shortened name {short!r} may be {' or '.join(fits)}. {_EXPORT}.")
            full[short] = fits[0] if fits else require_known(short, names)
        return [entry.renamed(full) for entry in entries]
    check_size(variables=len(first_lines))
    shortest = [name for name in first_lines if len(name) == _SHORT]
    rows = {frozenset(entry.variables) for entry in entries} if shortest else set()
    for short in shortest:
        longer = [name for name in first_lines if len(name) > _SHORT and _shortens(short, name)]
        # Short forms grow only in lines where they would coincide, and there the shortest one cannot stand.
        for pair in combinations(longer, 2):
            if any(row.issuperset(pair) for row in rows) and not any(short in row and row & {*pair} for row in rows):
                raise source.error(
                    f"the shortened name {short!r} may be {pair[0]!r} or {pair[1]!r}. {_EXPORT} or, if these are "
                    "three variables, list all variables with --names.",
                    first_lines[short],
                )
    if shortest and max(map(len, first_lines)) == _SHORT:
        source.notes.append("if dagitty shortened these names, --names restores and checks them")
    return entries


def _shortens(short: str, name: str) -> bool:
    """R's abbreviate keeps the first character and drops some of the others."""
    rest = iter(name[1:])
    return len(short) >= _SHORT and short[0] == name[0] and all(character in rest for character in short[1:])
