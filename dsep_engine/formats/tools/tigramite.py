"""tigramite: the test object's ci_results, and the verbose log of a run without lags."""

import re

from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.results import RawResults
from dsep_engine.formats.tools.entries import Entry, collect, column_names, result_lines

RESULTS = r"\A\s*\{\(\(\((?:np\.int\d+\()?\d+\)?, "
LOG = r"(?m)^[ \t]*(?:Subset \d+: .*gives pval|## Step 1: PC1 algorithm)"
_EDGE = "[-o<x][-?][-o>x]"
_NODES = r"\(((?:\(\d+,-?\d+\),?)*)\)"
_RESULT = re.compile(rf"\({_NODES},{_NODES},{_NODES}\):\([^,]*,([^,()]*)(?:,[^,()]*)?\),?")


def read_results(source: InputFile) -> RawResults:
    """A variable at each lag is a variable of its own, such as ``dose(t-1)``."""
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", "".join(source.text.split()))
    if rest := _RESULT.sub("", text).removeprefix("{").removesuffix("}"):
        raise source.error(f"cannot read the test at {rest[:60]!r}. Save repr(cond_ind_test.ci_results) unchanged.")
    entries = []
    for number, (*parts, p) in enumerate(_RESULT.findall(text), 1):
        left, right, given = (re.findall(r"\((\d{1,9})\d*,-?(\d+)\)", part) for part in parts)
        entries.append(Entry(number, left, right, given, {"p": p}))
    nodes = {node for entry in entries for node in entry.variables}
    columns = column_names(source, max((int(place) + 1 for place, _ in nodes), default=0))
    names = {(place, lag): columns[int(place)] + (f"(t-{lag})" if lag != "0" else "") for place, lag in nodes}
    source.unit = "key"
    return collect(source, (entry.renamed(names) for entry in entries), columns)


def read_log(source: InputFile) -> RawResults:
    forms = (
        rf"(?:Link|Triple) \((.+?) +(-?\d+)\) (?:{_EDGE} .+ )?{_EDGE} (.+) \(\d+/\d+\):?"
        r"|Subset \d+: (.*)gives pval = (\S+) / val.*|with conds_[xy] = \[(.*)\]"
    )
    entries, pair = [], None
    for number, match in result_lines(source, forms, r"gives pval|^val = .*pval|^(?:Link|Triple) \("):
        given = re.findall(r"\((.+?) +(-?\d+)\)(?= |$)", match[4] or "")
        if any(lag != "0" for _, lag in given) or match[2] not in (None, "0") or (match[6] or "").strip():
            raise source.error("the log spreads a lagged test over lines. Save repr(cond_ind_test.ci_results).")
        if match[1]:
            pair = [match[1]], [match[3]]
        elif match[5]:
            if not pair:
                raise source.error("this test has no 'Link' line above it. Keep the log whole.")
            entries.append(Entry(number, *pair, [name for name, _ in given], {"p": match[5]}))
    return collect(source, entries, rounded=True)
