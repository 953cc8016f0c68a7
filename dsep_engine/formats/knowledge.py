"""Background knowledge from a file: our statements and tiers, Tetrad's knowledge, bnlearn's lists, or a whole graph."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

from dsep_engine.formats.cells import QUOTED, read_number, read_set
from dsep_engine.formats.drawings.lines import ARC_COLUMNS, arcs_of
from dsep_engine.formats.input_file import InputFile, read_source
from dsep_engine.formats.output import FilePath
from dsep_engine.formats.reading import read_graph
from dsep_engine.formats.registry import GRAPHS
from dsep_engine.graphs.marks import graph_claims
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.statements import Ancestor, And, Edge, Statement

_CODE = re.compile(rf"(?:{QUOTED}|[^#])*")
_TETRAD = r"(?im)^[ \t]*(?:/knowledge|addtemporal|forbiddirect|requiredirect)\s*$"
_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_LISTS = {"blacklist": r"black.?list|forbid", "whitelist": r"white.?list|require"}
Claims = Iterator[tuple[int | None, Assumption]]


def read_knowledge(path: FilePath, variables: Collection[str]) -> tuple[Assumption, ...]:
    """Read assumptions about `variables`. Each one's `source` names the file and the line.

    A table of arcs is a "blacklist" or a "whitelist", as the file's name says.
    """
    source = read_source(path)
    with source.placing_errors():
        if re.search(ARC_COLUMNS, source.head):
            claims = _arcs(source, variables)
        elif re.search(_TETRAD, source.head):
            claims = _tetrad(source, variables)
        elif any(found.name != "arrows" and found.fits(source) for found in GRAPHS):
            graph = read_graph(path)
            for name in graph.variables:
                require_known(name, variables)
            claims = ((None, Assumption(claim)) for claim in graph_claims(graph))
        else:
            claims = _statements(source, variables)
        return tuple(replace(claim, source=source.name + f", line {line}" * bool(line)) for line, claim in claims)


def _statements(source: InputFile, variables: Collection[str]) -> Claims:
    for number, line in source.lines():
        text = _CODE.findall(line.replace("“", '"').replace("”", '"'))[0].strip().rstrip(",;\t ")
        if re.fullmatch(QUOTED, text):  # A spreadsheet quotes a cell that holds a comma.
            text = text[1:-1].replace('""', '"')
        if text:
            tiers = re.fullmatch(r"(?i)tiers?\s*:(.*)", text)
            yield number, _tiers(tiers[1], variables) if tiers else Assumption.read(text, variables)


def _tiers(text: str, variables: Collection[str]) -> Assumption:
    """``A, B < C < D``: nothing is a cause, direct or not, of anything in an earlier tier."""
    order, weight = re.fullmatch(r'(.*?)(?:@\s*([^\s"]+))?', text).groups()  # type: ignore[union-attr]
    groups = re.findall(rf"(?:{QUOTED}|[^<])+", order)
    tiers = [[require_known(name, variables) for name in read_set(group, variables)] for group in groups]
    if len(tiers) < 2 or not all(tiers):
        raise InputError("tiers are two or more groups, earliest first, as in 'tiers: age, sex < dose < outcome'.")
    bans = (~Ancestor(late, early) for pair in combinations(tiers, 2) for early, late in product(*pair))
    return Assumption(And(tuple(bans)), read_number(weight or "inf"))


def _arcs(source: InputFile, variables: Collection[str]) -> Claims:
    kinds = [kind for kind, sign in _LISTS.items() if re.search(sign, Path(source.name).name.lower())]
    if len(kinds) != 1:
        raise source.error("these arcs may be forbidden or required. Put blacklist or whitelist in the file's name.")
    arcs = {(x, y): (line, x, y) for line, x, y, _ in arcs_of(source)}
    for line, x, y in source.following(arcs.values()):
        edge = Edge(require_known(x, variables), require_known(y, variables))
        if kinds == ["blacklist"]:
            yield line, Assumption(~edge)
        elif (y, x) not in arcs:
            yield line, Assumption(edge)
        elif x < y:  # An arc that is whitelisted both ways must be there in one of them.
            yield line, Assumption(edge | Edge(y, x))


def _tetrad(source: InputFile, variables: Collection[str]) -> Claims:
    """Tetrad's knowledge is about direct edges only. A tier that its file omits is there, and empty."""
    section, causes = "", None
    tiers: list[tuple[int, int, str, list[str]]] = []
    for number, line in source.lines():
        if line.lower() in _SECTIONS and causes is None:
            section = line.lower()
        elif not line.startswith(("/", "#")):
            words = line.split()
            if section == "addtemporal" and (tier := re.fullmatch(r"(\d{1,9})([*-]*)", words[0])):
                tiers.append((int(tier[1]), number, tier[2], _matching(words[1:], variables)))
                continue
            if section.endswith("group") and causes is None:
                causes = _matching(words, variables)
                continue
            if section.endswith("direct") and len(words) == 2:
                causes = _matching([words.pop(0)], variables)
            if causes is None:
                raise InputError(f"{line[:80]!r} does not fit its section. A tier is '1 A B' and an edge 'A B'.")
            claim = _edges(causes, _matching(words, variables), required=section.startswith("require"))
            causes = None
            yield number, Assumption(claim)
    if causes is not None:
        raise source.error("the last group has causes but no line of effects. Add it.")
    for rank, number, flags, names in tiers:
        barred = (
            members
            for other, _, _, members in tiers
            if other < rank or (other == rank and "*" in flags) or (other > rank + 1 and "-" in flags)
        )
        if (claim := _edges(names, [name for members in barred for name in members], required=False)).parts:
            yield number, Assumption(claim)


def _matching(words: Iterable[str], variables: Collection[str]) -> list[str]:
    """Tetrad writes a blank in a name as a dot, and reads * as a wildcard."""
    found = []
    for word in words:
        pattern = re.escape(re.sub(r"\*+", "*", word)).replace(r"\*", ".*").replace(r"\.", "[. ]")
        fitting = [name for name in variables if word not in variables and re.fullmatch(pattern, name)]
        found += fitting or [require_known(word, variables)]
    return found


def _edges(causes: Iterable[str], effects: Iterable[str], *, required: bool) -> And:
    edges: list[Statement] = [Edge(x, y) for x, y in product(causes, effects) if x != y]
    return And(tuple(edge if required else ~edge for edge in edges))
