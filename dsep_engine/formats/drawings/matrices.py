"""Graphs as matrices. The numbers do not reveal their convention, so the user always names it."""

import csv
import io
import json
import re
from itertools import combinations, dropwhile
from operator import not_

from dsep_engine.formats.cells import is_number, read_name, read_number, write_name
from dsep_engine.formats.drawings.drawing import Drawing
from dsep_engine.formats.drawings.lines import NO_LAGS
from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.sheet import SEPARATORS, first_rows
from dsep_engine.formats.tools.entries import column_names
from dsep_engine.values.errors import InputError
from dsep_engine.values.limits import MAX_VARIABLES

TIGRAMITE_GRAPH = r'\A\s*\[\s*\[\s*\[\s*"'
TIGRAMITE_RESULTS = r'(?s)\A\s*\{.*?"(?:graph|p_matrix)": *\['
Codes = dict[tuple[float, float], tuple[str, ...]]
_SYMBOLS = ("-->", "---", "<->", "o->", "o-o", "--o")
_CAUSAL_LEARN = {"-": -1, "<": 1, ">": 1, "o": 2}  # M[a, b] is the mark at a
_PCALG = {"o": 1, "<": 2, ">": 2, "-": 3}  # M[a, b] is the mark at b
# For each convention: (M[a, b], M[b, a]) and the edges between a and b. The mirror images follow from these.
CONVENTIONS: dict[str, Codes] = {
    "causal-learn-matrix": {
        **{(_CAUSAL_LEARN[edge[0]], _CAUSAL_LEARN[edge[-1]]): (edge,) for edge in _SYMBOLS},
        (4, 5): ("-->", "<->"),
    },
    "pcalg-pag": {(_PCALG[edge[-1]], _PCALG[edge[0]]): (edge,) for edge in _SYMBOLS},
    "pcalg-cpdag": {(0, 1): ("-->",), (1, 1): ("---",)},
    "adjacency": {(1, 0): ("-->",), (1, 1): ("---",)},
}


def _square(source: InputFile) -> tuple[list[str], list[list[str]]] | None:
    """The labels, if any, and the cells of a square matrix of numbers with a zero diagonal."""
    for separator in SEPARATORS:
        rows = [row for _, row in first_rows(source, separator, MAX_VARIABLES + 10)]
        width = len([*dropwhile(not_, reversed(rows[-1]))]) if rows else 0  # without separators at the ends of rows
        rows = [row[:width] for row in rows]
        for left in (0, 1) if rows else ():
            size = len(rows[-1]) - left
            above, cells = rows[:-size], [row[left:] for row in rows[-size:]]
            square = len(cells) == size > 1 and all(len(row) == size and all(map(is_number, row)) for row in cells)
            if not square or any(re.match(r"[^eE]*[1-9]", row[place]) for place, row in enumerate(cells)):
                continue
            if any(sum(map(is_number, row)) >= size for row in above[1:]):  # just the end of a longer table
                continue
            labels = [*map(read_name, above[-1][-size:])] if above and all(above[-1][-size:]) else []
            labels = labels if len(labels) == size else []
            if not left or [read_name(row[0]) for row in rows[-size:]] in (labels, [*map(str, range(size))]):
                return labels, cells
    return None


def is_matrix(source: InputFile) -> bool:
    return _square(source) is not None


def read_matrix(convention: str, source: InputFile) -> Drawing:
    if not (found := _square(source)):
        raise source.error(
            f"found no square matrix of up to {MAX_VARIABLES} variables with zeros on its diagonal. "
            "Save it as CSV, with no labels or the same ones on rows and columns."
        )
    labels, cells = found
    names, drawing = column_names(source, len(cells), labels), Drawing()
    drawing.add(*names)
    for a, b in combinations(range(len(cells)), 2):
        there, back = read_number(cells[a][b]), read_number(cells[b][a])
        codes: Codes = {(0, 0): (), **CONVENTIONS[convention]}
        x, y, code = (a, b, (there, back)) if (there, back) in codes else (b, a, (back, there))
        if code not in codes:
            raise InputError(
                f"{there:g} and {back:g} between {names[a]} and {names[b]} are no edge in {convention}. "
                f"Choose a --format: {', '.join(CONVENTIONS)}."
            )
        for symbol in codes[code]:
            drawing.join(names[x], symbol, names[y])
    return drawing


def matrix_text(convention: str, drawing: Drawing) -> str:
    """CSV with the names along both sides."""
    between: dict[tuple[str, str], set[str]] = {}
    for edge in drawing.edges:
        between.setdefault((edge.x, edge.y), set()).add(edge.symbol)
        between.setdefault((edge.y, edge.x), set()).add(edge.mirrored.symbol)
    codes, cells = {frozenset(symbols): code for code, symbols in CONVENTIONS[convention].items()}, {}
    for (x, y), symbols in between.items():
        if code := codes.get(frozenset(symbols)):
            cells[x, y], cells[y, x] = code
    if lost := [pair for pair in between if pair not in cells]:
        edges = " and ".join(f"{lost[0][0]} {symbol} {lost[0][1]}" for symbol in sorted(between[lost[0]]))
        raise InputError(f"a {convention} matrix has no code for {edges}. Write dagitty, tetrad or dot.")
    text = io.StringIO()
    # Other tools keep quotes as part of a name, so only what would be a formula or lose its own quotes gets them.
    names = {x: write_name(x) if x[0] in "=+-@\t\r" or read_name(x) != x else x for x in drawing.nodes}
    rows = ([names[x], *(cells.get((x, y), 0) for y in drawing.nodes)] for x in drawing.nodes)
    csv.writer(text, lineterminator="\n").writerows([["", *names.values()], *rows])
    return text.getvalue()


def read_tigramite(source: InputFile) -> Drawing:
    """The graph array as JSON, alone or under the key "graph"."""
    try:
        content = json.loads(source.text)
        array = content["graph"] if isinstance(content, dict) else content
        links = {(a, b): [*map(str, array[a][b])] for a in range(len(array)) for b in range(len(array))}
    except ValueError, LookupError, TypeError:
        raise source.error("found no graph array in JSON. Save json.dumps(results['graph'].tolist()).") from None
    names, drawing = column_names(source, len(array)), Drawing()
    drawing.add(*names)
    for (a, b), symbols in links.items():
        if any(symbols[1:]):
            raise InputError(NO_LAGS)
        if any(symbols):
            drawing.join(names[a], symbols[0], names[b])
    return drawing
