"""pcalg: the verbose log of skeleton, pc and fci."""

from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.results import RawResults
from dsep_engine.formats.tools.entries import Entry, by_position, positions, r_p_value, result_lines

LOG = r"\bx ?= ?\d+,? +y ?= ?\d+,? +S ?="
_FORMS = (
    r"(?:(?:\|i=.*?)?x(?P<fast> ?)= ?(?P<x>\d+),? +y ?= ?(?P<y>\d+),?|[ac]:) +S ?=(?P<given>[\d\s,()]*)"
    r"[:-] *pval *= *(?P<p>\S+)|Triple: (?P<a>\d+) \d+ (?P<c>\d+) and .*"
)


def read_log(source: InputFile) -> RawResults:
    """The conservative rule tests the ends of each triple again, in lines that name only the set."""
    entries, ends = [], None
    for number, match in result_lines(source, _FORMS, f"{LOG}|pval *="):
        if match["a"]:
            ends = match["a"], match["c"]
            continue
        if not (pair := match.group("x", "y") if match["x"] else ends):
            raise source.error("this test has no 'Triple' line above it. Keep the log whole.")
        base = 0 if match["fast"] else 1  # The method stable.fast writes "x = 0" and counts from 0.
        left, right, given = (positions(text, base) for text in (*pair, match["given"]))
        entries.append(Entry(number, left, right, given, r_p_value(match["p"])))
    return by_position(source, entries)
