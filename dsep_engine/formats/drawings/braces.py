"""dagitty's notation and DOT, from which it derives: nodes, chains of edges and attributes between braces."""

import re
from itertools import product
from typing import NoReturn

from dsep_engine.formats.drawings.drawing import Drawing, is_set
from dsep_engine.formats.input_file import InputFile
from dsep_engine.graphs.marks import SELECTION
from dsep_engine.values.limits import MAX_NESTING

_COMMENTS = r"(?:\s|#[^\n]*\n|//[^\n]*\n|/\*.*?\*/)*+"
DAGITTY = rf"(?is)\A{_COMMENTS}(?:dag|pdag|mag|pag)\s*\{{"
DOT = rf'(?is)\A{_COMMENTS}(?:strict\s+)?(?:di)?graph\s*(?:\w+|"[^"]*")?\s*\{{'
_TOKEN = re.compile(
    r"""(?s)(?P<skip>(?:\s|\#[^\n]*|//[^\n]*|/\*.*?\*/)+) | "(?P<quoted>(?:[^"\\]|\\.)*)"
    | (?P<edge><->|<-@|@->|@-@|@--|--@|->|<-|--) | (?P<word>-?[\w.]+) | (?P<sign>.)""",
    re.VERBOSE,
)
_KINDS = {"pdag": "cpdag", "cpdag": "cpdag", "pag": "pag", "mag": "pag"}
_DOT_ENDS = {"tail": "none", "arrow": "normal", "circle": "odot"}
_DOT_MARKS = {"none": "-", "odot": "o"}


def read_braces(source: InputFile) -> Drawing:
    return _Parser(source).whole()


class _Parser:
    def __init__(self, source: InputFile) -> None:
        self.source, self.dot = source, bool(re.search(DOT, source.head))
        found = [match for match in _TOKEN.finditer(source.text) if match.lastgroup != "skip"]
        self.tokens = [("end", "", len(source.text.rstrip())), *map(self.token, reversed(found))]
        self.nodes: dict[str, dict[str, str]] = {}
        self.edges: list[tuple[str, str, str, dict[str, str]]] = []
        self.settings: dict[str, str] = {}

    def token(self, match: re.Match[str]) -> tuple[str, str, int]:
        kind = str(match.lastgroup)
        text = re.sub(r'\\(["\\])', r"\1", match[kind])
        return text if kind == "sign" else kind, text.replace("&amp;", "&") if self.dot else text, match.start()

    def whole(self) -> Drawing:
        kind = self.name().lower()
        while self.tokens[-1][0] in ("word", "quoted"):
            self.name()
        self.expect("{")
        self.block({}, 0)
        self.expect("end")
        drawing = Drawing(kind=_KINDS.get(self.settings.get("class", kind), ""))
        names = {node: attributes.get("label") or node for node, attributes in self.nodes.items()}
        if not self.dot or len(set(names.values())) < len(names):
            names = {node: node for node in names}
        drawing.add(*names.values())
        for x, symbol, y, attributes in self.edges:
            if attributes.get("class") == "undecided":
                drawing.undecided.append((names[x], names[y]))
            elif attributes.get("style") != "invis":
                drawing.join(names[x], _dot_symbol(symbol, attributes) if self.dot else symbol, names[y])
        if self.flagged("selected", *["s"] * (not self.dot)):
            raise self.source.error(SELECTION)
        drawing.latent = {names[node] for node in self.flagged("latent", "unobserved", "u", *["l"] * (not self.dot))}
        return drawing

    def flagged(self, *flags: str) -> list[str]:
        return [node for node, marks in self.nodes.items() if any(is_set(marks.get(flag, False)) for flag in flags)]

    def block(self, defaults: dict[str, str], depth: int) -> list[str]:
        """The statements up to a closing brace. Returns the nodes that they mention."""
        if depth > MAX_NESTING:
            self.fail(f"at most {MAX_NESTING} nested braces")
        mentioned: list[str] = []
        while not self.take("}"):
            kind, text, _ = self.tokens[-1]
            if self.take(";") or self.take(","):
                continue
            if kind != "end" and self.tokens[-2][0] == "=":
                self.settings |= self.attribute()
            elif self.dot and kind == "word" and text.lower() in ("graph", "node", "edge"):
                self.name()
                attributes = self.attributes()
                defaults = defaults | attributes if text.lower() == "edge" else defaults
            else:
                mentioned += self.chain(defaults, depth)
        return list(dict.fromkeys(mentioned))

    def chain(self, defaults: dict[str, str], depth: int) -> list[str]:
        groups, symbols = [self.group(defaults, depth)], []
        while self.tokens[-1][0] == "edge":
            symbols.append(self.tokens.pop()[1])
            groups.append(self.group(defaults, depth))
        attributes = self.attributes()
        for left, symbol, right in zip(groups, symbols, groups[1:], strict=False):
            self.edges += [(x, symbol, y, defaults | attributes) for x, y in product(left, right)]
        for node in () if symbols else groups[0]:
            self.nodes[node] |= attributes
        return [node for group in groups for node in group]

    def group(self, defaults: dict[str, str], depth: int) -> list[str]:
        if self.dot and self.tokens[-1][:2] == ("word", "subgraph"):
            while self.tokens[-1][0] in ("word", "quoted"):
                self.name()
        if self.take("{"):
            return self.block(defaults, depth + 1)
        self.nodes.setdefault(node := self.name(), {})
        return [node]

    def attributes(self) -> dict[str, str]:
        found: dict[str, str] = {}
        while self.take("["):
            while not self.take("]"):
                if not (self.take(",") or self.take(";")):
                    found |= self.attribute()
        return found

    def attribute(self) -> dict[str, str]:
        return {self.name().lower(): self.name() if self.take("=") else ""}

    def name(self) -> str:
        return self.tokens.pop()[1] if self.tokens[-1][0] in ("word", "quoted") else self.fail("a name")

    def take(self, kind: str) -> bool:
        return self.tokens[-1][0] == kind and bool(self.tokens.pop())

    def expect(self, kind: str) -> None:
        if not self.take(kind):
            self.fail("the end" if kind == "end" else repr(kind))

    def fail(self, wanted: str) -> NoReturn:
        kind, text, offset = self.tokens[-1]
        found = "the end" if kind == "end" else repr(text)
        advice = "Check the braces, and put a name with symbols in double quotes."
        line = self.source.text.count("\n", 0, offset) + 1
        raise self.source.error(f"expected {wanted}, found {found}. {advice}", line)


def _dot_symbol(symbol: str, attributes: dict[str, str]) -> str:
    direction = attributes.get("dir", "forward" if symbol == "->" else "none" if symbol == "--" else "")
    left = _DOT_MARKS.get(attributes.get("arrowtail", ""), "<") if direction in ("both", "back") else "-"
    right = _DOT_MARKS.get(attributes.get("arrowhead", ""), ">") if direction in ("both", "forward") else "-"
    return f"{left}-{right}" if direction else symbol


def _quoted(name: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", name) + '"'


def dagitty_text(drawing: Drawing) -> str:
    names = {name: name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else _quoted(name) for name in drawing.nodes}
    symbols = {"-->": "->", "<--": "<-", "---": "--"}
    edges = (f"{names[e.x]} {symbols.get(e.symbol, e.symbol.replace('o', '@'))} {names[e.y]}" for e in drawing.edges)
    kind = {"cpdag": "pdag", "": "dag"}.get(drawing.kind, drawing.kind)
    return "\n".join([kind + " {", *names.values(), *edges, "}", ""])


def dot_text(drawing: Drawing) -> str:
    names = {name: _quoted(name.replace("&", "&amp;")) for name in drawing.nodes}  # Graphviz expands entities.
    lines = [*([f'class="{drawing.kind}"'] if drawing.kind else []), *names.values()]
    for edge in drawing.edges:
        ends = f"dir=both, arrowtail={_DOT_ENDS[edge.at_x]}, arrowhead={_DOT_ENDS[edge.at_y]}"
        style = {"-->": "", "<->": f" [{ends}, style=dashed]"}.get(edge.symbol, f" [{ends}]")
        lines.append(f"{names[edge.x]} -> {names[edge.y]}{style}")
    lines += [f"{names[x]} -> {names[y]} [dir=none, style=dotted, class=undecided]" for x, y in drawing.undecided]
    return "".join(["digraph {\n", *(f"  {line};\n" for line in lines), "}\n"])
