"""Graphs with one edge or node at a time: Tetrad's text, bnlearn's model strings, tables of arcs, our statements."""

import re
from typing import Any
from urllib.parse import quote, unquote

from dsep_engine.data.labels import name_key
from dsep_engine.formats.cells import QUOTED, read_name
from dsep_engine.formats.drawings.drawing import Drawing
from dsep_engine.formats.input_file import InputFile
from dsep_engine.formats.sheet import named_columns
from dsep_engine.graphs.marks import SELECTION
from dsep_engine.values.errors import InputError, require_known

TETRAD = r"(?im)^[ \t]*Graph Nodes:"
MODEL_STRING = r'\A\s*(?:\[1\] )?"?(?:\[[^\[\]\n,"]+\]\s*)+"?\s*\Z'
_PAIRS = r"\A\s*\[\('[^']*', '[^']*'\)"
# With other columns, such a table may be data, unless it is given as knowledge.
ARC_TABLE = rf'(?im)^[" \t,;]*(?:from[" \t,;]+to|to[" \t,;]+from)(?:[" \t,;]+type)?[" \t,;]*$|{_PAIRS}'
ARC_COLUMNS = rf'(?im)^(?=.*\bfrom\b)(?=.*\bto\b)[\w" \t,;]+$|{_PAIRS}'
TIGRAMITE_TABLE = r"(?i)\bLink type i --- j\b"
_NAME = rf"({QUOTED}|[\w.]+)"
_ARROW = re.compile(rf"{_NAME}(?:\s*(<->|-->|<--|---|->|<-)\s*{_NAME}|\s+([<o-]-[>o-])\s+{_NAME})?[,;]?")
ARROWS = rf"\A(?:\s|#[^\n]*\n)*+{_NAME} *(?:<?--?>|<-| o-[>o] | --- )"
NO_LAGS = "the graph has lagged links, which a graph on one time step cannot hold. Give tigramite's ci_results."


def read_tetrad(source: InputFile) -> Drawing:
    drawing, section = Drawing(), ""
    for _, line in source.lines():
        if line.endswith(":"):
            section = line.lower()
        elif section == "graph nodes:":
            for node in filter(None, map(str.strip, line.split(";" if ";" in line else ","))):
                if node[0] + node[-1] == "[]":
                    raise InputError(SELECTION)
                latent = node[0] + node[-1] == "()"
                drawing.add(name := unquote(node[1:-1] if latent else node))
                drawing.latent |= {name} if latent else set()
        elif section == "graph edges:":
            _tetrad_edge(drawing, line)
    return drawing


def _tetrad_edge(drawing: Drawing, line: str) -> None:
    if not (edge := re.fullmatch(r"(?:\d+\. +)?(.+?) +([<o-]-[>o-]) +(.+)", line)):
        raise InputError(f"cannot read the edge {line[:80]!r}. Write it as in '1. A --> B'.")
    # Properties such as "dd nl" may follow the second name, which may itself hold blanks.
    rest = unquote(edge[3]) + " "
    second = max((name for name in drawing.nodes if rest.startswith(name + " ")), key=len, default=edge[3])
    drawing.join(require_known(unquote(edge[1]), drawing.nodes), edge[2], require_known(second, drawing.nodes))


def tetrad_text(drawing: Drawing) -> str:
    """Tetrad and causal-learn cut names at blanks and punctuation, so those are written as in a URL: ``%20``."""
    names = {name: re.sub(r"[\s;,:%()\[\]]", lambda found: quote(found[0]), name) for name in drawing.nodes}
    edges = (f"{place}. {names[e.x]} {e.symbol} {names[e.y]}" for place, e in enumerate(drawing.edges, 1))
    return "\n".join(["Graph Nodes:", ";".join(names.values()), "", "Graph Edges:", *edges, ""])


def read_model_string(source: InputFile) -> Drawing:
    drawing = Drawing()
    if not re.search(MODEL_STRING, source.text):
        raise source.error("this is not a model string such as [A][B|A][C|A:B].")
    families = re.findall(r"\[([^\[\]|]+)\|?([^\[\]]*)\]", source.text.strip().removeprefix("[1] "))
    drawing.add(*(child.strip() for child, _ in families))
    for child, parents in families:
        for parent in filter(None, map(str.strip, parents.split(":"))):
            drawing.join(require_known(parent, drawing.nodes), "-->", child.strip())
    return drawing


def arcs_of(source: InputFile) -> list[tuple[Any, ...]]:
    """(line, from, to, type) from a table with those columns, or from a Python list of pairs."""
    if source.text.lstrip().startswith("[("):
        pair = re.compile(r"""\(('[^']*'|"[^"]*"), ('[^']*'|"[^"]*")\),?\s*""")
        if rest := pair.sub("", source.text).strip().strip("[]"):
            raise source.error(f"cannot read the arc at {rest[:60]!r}. Write pairs such as ('A', 'B').")
        return [(1, read_name(x), read_name(y), "") for x, y in pair.findall(source.text)]
    return named_columns(source, "from", "to").rows("from", "to", "type")


def read_arc_table(source: InputFile) -> Drawing:
    return _from_arcs(source, arcs_of(source))


def read_tigramite_table(source: InputFile) -> Drawing:
    names = ("time lag of i", "variable i", "variable j", "link type i --- j")
    sheet = named_columns(source, *names)
    if sheet.numbers(names[0]).any():
        raise source.error(NO_LAGS)
    return _from_arcs(source, sheet.rows(*names[1:]))


def _from_arcs(source: InputFile, arcs: list[tuple[Any, ...]]) -> Drawing:
    drawing, spellings = Drawing(), dict[str, str]()
    drawing.add(*source.options.names)
    for _, x, y, symbol in source.following(arcs):
        drawing.add(x, y)
        for name in (x, y):
            if (other := spellings.setdefault(name_key(name), name)) != name and name not in source.options.names:
                raise InputError(f"{name!r} looks like {other!r}. Spell them alike, or list both with --names.")
        if symbol:
            drawing.join(x, symbol, y)
    drawing.join_arcs((x, y) for _, x, y, symbol in arcs if not symbol)
    return drawing


def read_arrows(source: InputFile) -> Drawing:
    """Edges as this package prints them, one a line. A name alone declares a node."""
    drawing = Drawing()
    drawing.add(*source.options.names)
    for _, line in source.lines():
        if match := _ARROW.fullmatch(line):
            x, *rest = filter(None, match.groups())
            drawing.add(read_name(x))
            if rest:
                drawing.join(read_name(x), rest[0], read_name(rest[1]))
        elif not line.startswith("#"):
            raise InputError(f"{line[:80]!r} is not an edge. Write one a line, such as 'A -> B' or 'A <-> B'.")
    return drawing
