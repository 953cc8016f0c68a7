"""Tables of test results, known by their header: our own, hand-made ones, and those of pgmpy and dagitty."""

import re
from collections.abc import Sequence
from dataclasses import replace

from dsep_engine.data.cells import NO_NUMBER
from dsep_engine.formats.cells import SIGN, cell_text, is_number, read_name, read_set, read_truth
from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.native import PREFIX, stored_name, stored_parts
from dsep_engine.formats.results import RawResults
from dsep_engine.formats.sheet import SEPARATORS, Header, Sheet, first_rows, read_sheet, require_distinct
from dsep_engine.formats.tools.lists import NO_P_VALUES, named_statements, read_statement

NEEDED = "A fact table has the columns x, y, given and one of p, log_p or independent."
EVIDENCE = ("p", "log_p", "independent", "dependent")
_PAIRS = ("x y", "u v", "a b", "i j", "var1 var2", "variable1 variable2", "node1 node2", "v1 v2", "varx vary")
_SPELLINGS = {
    "given": "given cond conds condset condvars condition conditions conditioning conditioningset conditionedon "
    "conditioningvariables conditionalon sepset separatingset controls controllingfor adjustedfor covariates set z s",
    "do": "do",
    "log_p": "logp lnp logpvalue logpval",
    "p": "p pvalue pval pvalues pvals",
    "independent": "independent indep isindependent independence separated dseparated",
    "dependent": "dependent",
    "weight": "weight weights w",
}


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _roles_of(names: Sequence[str], rows: Sequence[Sequence[str]]) -> dict[str, str]:
    """The column that plays each role. A column of whole statements shows by the first of the `rows`."""
    keys = {_key(name): name for name in reversed(names)} | {_key(name): name for name in names if name.islower()}
    roles = next(({"x": keys[x], "y": keys[y]} for x, y in map(str.split, _PAIRS) if x in keys and y in keys), {})
    if not roles:
        first = rows[0] if rows else ()
        # R rewrites the sign as ._.._. when two row names coincide.
        stated = (name for name, cell in zip(names, first, strict=False) if re.search(rf"{SIGN}|_\.\._| ~ ", cell))
        roles = dict(zip(["statement"], stated, strict=False))
    for role, spellings in _SPELLINGS.items():
        found = [keys[key] for key in spellings.split() if key in keys and keys[key] not in roles.values()]
        if found:
            roles[role] = found[0]
    return roles


def _names_tests(roles: dict[str, str]) -> bool:
    return "x" in roles or (
        "statement" in roles and (roles["statement"] == "" or not roles.keys().isdisjoint(EVIDENCE))
    )


def _find_header(source: InputFile) -> Header | None:
    """The header of a table of tests, wherever it stands among the first lines."""
    best, most = None, 0
    for separator in SEPARATORS:
        rows = first_rows(source, separator)
        for place, (line, names) in enumerate(rows[:30]):
            below = [row for _, row in rows[place + 1 :]]
            roles = _roles_of(names, () if separator in " |" else below)
            if _names_tests(roles) and len(roles) > most and not re.search(SIGN, " ".join(names)):
                best, most = Header(names, line, separator, below), len(roles)
    return best


def holds_tests(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Tell a table of tests from data whose columns happen to have names like x, y, z and p."""
    roles = _roles_of(names, rows)
    if "x" not in roles:
        return _names_tests(roles)
    table = [dict(zip(names, row, strict=False)) for row in rows]
    pairs = [(row.get(roles["x"], ""), row.get(roles["y"], "")) for row in table]
    named = any(not is_number(cell) for pair in pairs for cell in pair if cell.lower() not in NO_NUMBER)
    has_evidence = not roles.keys().isdisjoint(EVIDENCE)
    if len(roles.get("given", "")) > 1:
        indexed = all(x.isdigit() and y.isdigit() and x != y for x, y in pairs)
        return (named and (has_evidence or _key(roles["given"]) == "given")) or (indexed and has_evidence)
    # With no telling header, the rows must look like different tests on named variables.
    tests = {(*pair, row.get(roles.get("given", ""))) for pair, row in zip(pairs, table, strict=True)}
    sets = (row.get(roles["given"], "") for row in table) if "given" in roles else ()
    plausible = all(x != y and not (is_number(x) or is_number(y)) for x, y in pairs) and not any(map(is_number, sets))
    # A table that lost its sets repeats each pair, but still has the same names under x and y.
    shared = "given" not in roles and not {x for x, _ in pairs}.isdisjoint(y for _, y in pairs)
    return has_evidence and plausible and (shared or 2 * len(tests) > len(pairs))


def is_table(source: InputFile) -> bool:
    found = _find_header(source)
    return found is not None and holds_tests(found.names, found.sample)


def read_results_table(source: InputFile) -> RawResults:
    if not (header := _find_header(source)):
        raise source.error(f"found no header of a table of tests. {NEEDED} For another tool's output, name --format.")
    roles = _roles_of(header.names, header.sample)
    require_distinct(source, header.names, header.line)
    needed = {name for role, name in roles.items() if role not in ("given", "do")}
    # pandas is quicker if it types a column itself. It may, unless a name or a p-value could lose its spelling.
    spelt = {name for role, name in roles.items() if role in ("x", "y", "given", "do", "statement", "p")}
    spelt |= {name for name in header.names if stored_name(name).startswith(PREFIX)}
    cells = [pair for row in header.sample for pair in zip(header.names, row, strict=False)]
    typed = {name for name, cell in cells if is_number(cell) and name not in spelt}
    return results_of(read_sheet(source, header, {*header.names} - needed, typed))


def results_of(sheet: Sheet) -> RawResults:
    """Give the columns of a sheet their standard names."""
    source, columns = sheet.source, {stored_name(name): column for name, column in sheet.cells.items()}
    roles = _roles_of([*columns], [[cell_text(column[0]) for column in columns.values() if len(column)]])
    if not _names_tests(roles):
        raise source.error(f"found no columns x and y. {NEEDED}")
    if roles.keys().isdisjoint(EVIDENCE):
        cause = f"no column holds a p-value or a verdict; found {', '.join(columns)}. {NEEDED}"
        raise source.error(cause if "x" in roles else NO_P_VALUES)
    others = [name for name in columns if name and name not in roles.values() and not name.startswith("Unnamed:")]
    if "x" in roles and "given" not in roles and (unclear := [name for name in others if not name.startswith(PREFIX)]):
        raise source.error(
            f"no column is called given. Rename the one with the sets ({', '.join(unclear)}?) or add one."
        )
    if source.options.format == "pgmpy-equivalence" and roles.keys() & EVIDENCE != {"p"}:
        raise source.error("a table of equivalence tests has p-values and no other verdicts.")
    if roles.get("given") == "cond_vars" and source.options.format != "pgmpy-equivalence":
        source.notes.append("a small p means dependent (after pearsonr_equivalence, pass --format pgmpy-equivalence)")
    renamed = {read_name(name): name for name in others} | roles
    sheet = Sheet(source, {new: columns[old] for new, old in renamed.items()}, sheet.lines)
    if "dependent" in roles and "independent" not in roles:
        opposite = {None: "", True: "false", False: "true"}
        sheet.cells["independent"] = sheet.values(
            "dependent", lambda cell: cell if "dep" in cell.lower() else opposite[read_truth(cell)], object
        )
        del sheet.cells["dependent"]
    if "x" not in roles:
        return _from_statements(sheet)
    main, *alternatives = stored_parts(sheet)
    return replace(main, alternatives=alternatives)


def _from_statements(sheet: Sheet) -> RawResults:
    """A table whose rows each hold a whole statement in one cell."""
    columns, entries = [name for name in sheet.cells if name not in ("statement", "x", "y", "given", "do")], []
    for line, text, given, do, *cells in sheet.source.following(sheet.rows("statement", "given", "do", *columns)):
        entry = read_statement(text, line, dict(zip(columns, cells, strict=True)))
        if not any(map(is_number, more := read_set(given))):  # A column z may be a statistic.
            entry = entry._replace(given=[*entry.given, *more])
        entries.append(entry._replace(do=read_set(do)) if "do" in sheet.cells else entry)
    return replace(named_statements(sheet.source, entries), log=False)
