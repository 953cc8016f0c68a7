"""Recognise a table of test results by its header, under the spellings that people and tools use."""

import re
from collections.abc import Sequence

from dsep_engine.data.cells import NO_NUMBER
from dsep_engine.formats.cells import is_number
from dsep_engine.formats.delimited import SEPARATORS, Header, first_rows
from dsep_engine.formats.input_file import InputFile

SIGN = r"_\|\|_|_\|_|[⫫⊥⟂]|\\perp\b(?:\s*(?:\\!)+\s*\\perp\b)?"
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


def roles_of(names: Sequence[str], row: Sequence[str] = ()) -> dict[str, str]:
    """The column that plays each role. `row` is the first row, by which a column of whole statements shows."""
    keys = {_key(name): name for name in reversed(names)} | {_key(name): name for name in names if name.islower()}
    roles = next(({"x": keys[x], "y": keys[y]} for x, y in map(str.split, _PAIRS) if x in keys and y in keys), {})
    if not roles:
        # R rewrites the sign as ._.._. when two row names coincide.
        stated = (name for name, cell in zip(names, row, strict=False) if re.search(rf"{SIGN}|_\.\._| ~ ", cell))
        roles = dict(zip(["statement"], stated, strict=False))
    for role, spellings in _SPELLINGS.items():
        found = [keys[key] for key in spellings.split() if key in keys and keys[key] not in roles.values()]
        if found:
            roles[role] = found[0]
    return roles


def names_tests(roles: dict[str, str]) -> bool:
    return "x" in roles or (
        "statement" in roles and (roles["statement"] == "" or not roles.keys().isdisjoint(EVIDENCE))
    )


def find_header(source: InputFile) -> tuple[Header, list[list[str]]] | None:
    """The header of a table of tests, wherever it stands among the first lines, and the first rows below it."""
    best, most = None, 0
    for separator in SEPARATORS:
        rows = first_rows(source, separator)
        for place, (line, names) in enumerate(rows[:30]):
            below = [row for _, row in rows[place + 1 :]]
            roles = roles_of(names, below[0] if below and separator not in " |" else ())
            if names_tests(roles) and len(roles) > most and not re.search(SIGN, " ".join(names)):
                best, most = (Header(names, line, separator), below), len(roles)
    return best


def holds_tests(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Tell a table of tests from data whose columns happen to have names like x, y, z and p."""
    roles = roles_of(names, rows[0] if rows else ())
    if "x" not in roles:
        return names_tests(roles)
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
