"""pcalg: the verbose log of skeleton, pc and fci."""

from dsep_engine.formats.results import Options, Results
from dsep_engine.formats.source import Source
from dsep_engine.formats.tools.entries import Entry, by_position, positions, r_p_value, result_lines

LOG = r"\bx ?= ?\d+,? +y ?= ?\d+,? +S ?="
_TEST = r"(?:\|i=.*?)?x( ?)= ?(\d+),? +y ?= ?(\d+),? +S ?=([\d\s,]*): *pval *= *(\S+)"


def read_log(source: Source, options: Options) -> Results:
    entries = []
    for number, match in result_lines(source, _TEST, f"{LOG}|pval *="):
        base = 0 if match[1] else 1  # The method stable.fast writes "x = 0" and counts from 0.
        left, right, given = (positions(match[group], base) for group in (2, 3, 4))
        entries.append(Entry(number, left, right, given, r_p_value(match[5])))
    return by_position(source, entries, options)
