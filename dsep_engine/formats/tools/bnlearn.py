"""bnlearn: printouts of ci.test, the debug log, and tables of arc strengths."""

import re
from collections import defaultdict
from typing import Any

from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.results import RawResults, skipped
from dsep_engine.formats.sheet import named_columns
from dsep_engine.formats.tools.entries import Entry, collect, r_p_value, result_lines
from dsep_engine.formats.tools.lists import read_formula

PRINTOUT = r"(?m)^[ \t]*(?:#+>? *)?(?:data: +|\$ data\.name *:).* ~ "
LOG = r"(?m)^[ \t]*> (?:node .*\( ?p-value|testing .* with conditioning set|.* indep\. .* given ')"
STRENGTHS = r"(?im)^(?=.*\bstrength\b)(?=.*\bfrom\b)(?=.*\bto\b)(?:\W*(?:from|to|strength|direction)\b){3,4}\W*$"
_LOG_FORMS = (
    r"> node (.+?) is (?:dependent on|independent from) (.+?)(?: given (.*?))? ?\(p-value: (\S+)\)\.",
    r"> (.+?) indep\. (.+?) given '(.*)' \( p-value: (\S+) \)\.",
    r"> testing (.+?) -> (.+?) with conditioning set '(.*)'\.()",
)


def read_printout(source: InputFile) -> RawResults:
    """Each test has one line with its statement and one with its p-value; `str` prints them the other way round."""
    forms = r'(?:#+>? *)?(?:data: +(.+)|\$ data\.name *: chr "(.+)"|.*p-value ([=<] *\S+)|\$ p\.value *:.*num (\S+))'
    # R wraps a long line at any blank. The line break moves behind the value, so that later lines keep their numbers.
    wrapped = re.compile(r"p-value(?: *\n(?:#+>?)? *([=<]) *| *([=<]) *\n(?:#+>?)? *)(\S+)")
    source.text = wrapped.sub(r"p-value \1\2 \3\n", source.text)
    entries, statement, p = [], None, None
    for number, match in result_lines(source, forms, r"p.value"):
        if (statement and (match[1] or match[2])) or (p and (match[3] or match[4])):
            break
        statement, p = statement or match[1] or match[2], p or match[3] or match[4]
        if statement and p:
            entries.append(read_formula(statement, number, r_p_value(p)))
            statement = p = None
    if statement or p:
        raise source.error("a test lacks its 'data:' line or its p-value. Paste each printout whole.", number)
    return collect(source, entries, rounded=True)


def read_log(source: InputFile) -> RawResults:
    tests, setless = list[list[Any]](), []  # for each test: its line, x, y, the set and the p-value
    for number, line in source.lines():
        if match := next(filter(None, (re.fullmatch(form, line) for form in _LOG_FORMS)), None):
            tests.append([number, *match.groups("")])
        elif (match := re.fullmatch(r"> p-value is (\S+) \.", line)) and tests and not tests[-1][-1]:
            tests[-1][-1] = match[1]
        elif "p-value" in line and not re.search("is (still|not) a neighbour", line):  # Those sum up earlier lines.
            setless.append(number)
    # Blanks split a set, and may also stand inside a name.
    known = sorted({*source.options.names, *(name for test in tests for name in test[1:3])}, key=len, reverse=True)
    member = re.compile("|".join([*(rf"{re.escape(name)}(?!\S)" for name in known), r"\S+"]))
    if setless:
        source.notes.append(skipped("with a p-value but no whole statement", setless))
    return collect(source, (Entry(n, [x], [y], member.findall(given), r_p_value(p)) for n, x, y, given, p in tests))


def read_strengths(source: InputFile) -> RawResults:
    """Each arc was tested given the other parents of its head."""
    sheet = named_columns(source, "from", "to", "strength")
    if "direction" in sheet.cells:
        raise source.error("boot.strength gives frequencies, not tests. Export arc.strength with a test as criterion.")
    if any(value < 0 or value > 1 for value in sheet.numbers("strength")):
        raise source.error("these strengths are scores, not p-values. Export arc.strength with a test as criterion.")
    arcs, parents = sheet.rows("from", "to", "strength"), defaultdict(list)
    for _, parent, child, _ in arcs:
        parents[child].append(parent)
    source.notes.append("each arc is tested given the other parents in this table")
    return collect(source, (Entry(n, [x], [y], [z for z in parents[y] if z != x], r_p_value(p)) for n, x, y, p in arcs))
