"""Tables of test results: our own, hand-made ones, and those of pgmpy and dagitty."""

from dataclasses import replace

from dsep_engine.formats.cells import is_number, read_name, read_set, read_truth
from dsep_engine.formats.headers import EVIDENCE, find_header, holds_tests, names_tests, roles_of
from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.native import PREFIX, stored_name, stored_parts
from dsep_engine.formats.results import RawResults, ReadOptions
from dsep_engine.formats.sheet import Sheet, read_sheet
from dsep_engine.formats.tools.lists import NO_P_VALUES, named_statements, read_statement

NEEDED = "A fact table has the columns x, y, given and one of p, log_p or independent."


def is_table(source: InputFile) -> bool:
    found = find_header(source)
    return found is not None and holds_tests(found[0].names, found[1])


def read_results_table(source: InputFile, options: ReadOptions) -> RawResults:
    if not (found := find_header(source)):
        raise source.error(f"found no header of a table of tests. {NEEDED} For another tool's output, name --format.")
    header, sample = found
    roles = roles_of(header.names, sample[0] if sample else ())
    header.require_distinct(source)
    needed = {name for role, name in roles.items() if role not in ("given", "do")}
    return results_of(read_sheet(source, header, optional={*header.names} - needed), options)


def results_of(sheet: Sheet, options: ReadOptions) -> RawResults:
    """Give the columns of a sheet their standard names."""
    sheet.columns = {stored_name(name): cells for name, cells in sheet.columns.items()}
    roles = roles_of(list(sheet.columns), [cells[0] for cells in sheet.columns.values() if len(cells)])
    if not names_tests(roles):
        raise sheet.error(f"found no columns x and y. {NEEDED}")
    if roles.keys().isdisjoint(EVIDENCE):
        cause = f"no column holds a p-value or a verdict; found {', '.join(sheet.columns)}. {NEEDED}"
        raise sheet.error(cause if "x" in roles else NO_P_VALUES)
    others = [name for name in sheet.columns if name and name not in roles.values() and not name.startswith("Unnamed:")]
    if "x" in roles and "given" not in roles and (unclear := [name for name in others if not name.startswith(PREFIX)]):
        raise sheet.error(
            f"no column is called given. Rename the one with the sets ({', '.join(unclear)}?) or add one."
        )
    if options.format == "pgmpy-equivalence" and roles.keys() & EVIDENCE != {"p"}:
        raise sheet.error("a table of equivalence tests has p-values and no other verdicts.")
    if roles.get("given") == "cond_vars" and options.format != "pgmpy-equivalence":
        sheet.notes.append("a small p means dependent (after pearsonr_equivalence, pass --format pgmpy-equivalence)")
    columns = {read_name(name): sheet.columns[name] for name in others}
    sheet.columns = columns | {role: sheet.columns[name] for role, name in roles.items()}
    if "dependent" in roles and "independent" not in roles:
        opposite = {None: "", True: "false", False: "true"}
        claims = sheet.distinct("dependent", lambda cell: cell if "dep" in cell.lower() else opposite[read_truth(cell)])
        sheet.columns["independent"] = [claims[cell] for cell in sheet.columns.pop("dependent")]
    if "x" not in roles:
        return _from_statements(sheet, options)
    main, *alternatives = stored_parts(sheet)
    return replace(main, alternatives=alternatives)


def _from_statements(sheet: Sheet, options: ReadOptions) -> RawResults:
    """A table whose rows each hold a whole statement in one cell."""
    place, entries = InputFile(sheet.origin, "", sheet.unit), []
    statements, sets = sheet.columns.pop("statement"), sheet.columns.pop("given", None)
    columns = {name: cells for name, cells in sheet.columns.items() if name not in ("x", "y", "do")}
    for row, line in enumerate(sheet.lines):
        with place.at(line):
            entry = read_statement(statements[row], line, {name: cells[row] for name, cells in columns.items()})
        if sets and not any(map(is_number, more := read_set(sets[row]))):  # A column z may be a statistic.
            entry = entry._replace(given=[*entry.given, *more])
        entries.append(entry._replace(do=read_set(sheet.columns["do"][row])) if "do" in sheet.columns else entry)
    return replace(named_statements(place, entries, options), log=False)
