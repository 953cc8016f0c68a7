"""The pictures, each made from plain values."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dsep_engine.graphs.marks import MarkedEdge, MarkedGraph, marked_edges
from dsep_engine.graphs.mixed import Graph
from dsep_engine.plots.canvas import BLUE, GREY, INK, ORANGE, PLAIN, Panel, compose, confidence_text
from dsep_engine.plots.charts import TITLES, bars, heat_map, verdict_key
from dsep_engine.plots.diagram import Diagram, Line
from dsep_engine.values.answers import Answer
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Adjacent

_MAX_BARS, _MAX_TRACES, _MAX_NODES = 40, 12, 70
_MARK_KEYS = {
    "pag": "Tail: a cause of the other end. Arrowhead: not a cause. Circle: not settled.",
    "cpdag": "Arrow: a direct cause. Plain line: the direction is not settled.",
}


def discovery(marked: MarkedGraph, answers: Sequence[Answer]) -> Figure:
    """A PAG or CPDAG with its undecided pairs, above a heat map for each kind of relation among the answers."""
    by_kind = {kind: [answer for answer in answers if isinstance(answer.statement, kind)] for kind in TITLES}
    names = list(dict.fromkeys([*marked.variables, *(name for each in answers for name in each.statement.names())]))
    maps = [heat_map(kind, some, names) for kind, some in by_kind.items() if some]
    return compose([_class_panel(marked, by_kind[Adjacent])], maps[:2], maps[2:], [verdict_key()] if maps else [])


def overview(marked: MarkedGraph, guesses: Sequence[tuple[MarkedEdge, Answer]], context: Sequence[str]) -> Figure:
    """The class alone, without the edges among contexts. What is only likely is in colour, with its probability."""
    lines = {frozenset(edge[:2]): Line(edge) for edge in marked.edges}
    for edge, answer in guesses:
        label = "" if answer.probability is None else f"{min(answer.probability, 0.99):.2f}"
        if (proved := lines.get(pair := frozenset(edge[:2]))) is None:
            lines[pair] = Line(edge, label, BLUE, "--", guessed=edge[:2])
        else:
            marks = {proved.edge.x: proved.edge.at_x, proved.edge.y: proved.edge.at_y}
            guessed = tuple(end for end, mark in zip(edge[:2], edge[2:], strict=True) if marks[end] != mark)
            lines[pair] = Line(edge, label, guessed=guessed)
    shown = [line for pair, line in lines.items() if not pair.issubset(context)]
    linked = {name for line in shown for name in line.edge[:2]} or set(marked.variables)
    if len(linked) > _MAX_NODES:
        raise InputError(f"{len(linked)} linked variables are too many to draw. Choose some with --around.")
    caption = [f"Black is proved. {_MARK_KEYS[marked.kind]}"]
    caption += ["Blue is only likely, with its probability: the end of an edge, or a dashed edge."] * bool(guesses)
    if alone := [name for name in marked.variables if name not in linked]:
        caption += textwrap.wrap(f"No edge is proved or likely at {', '.join(alone)}.", 120, max_lines=3)
    diagram = Diagram([name for name in marked.variables if name in linked], [line.edge for line in shown])
    return compose([diagram.panel(shown, f"Equivalence class ({marked.kind.upper()})", caption)])


def graphs(titled: Mapping[str, Graph]) -> Figure:
    """Graphs side by side under their titles, with the edges that they do not all share in colour."""
    edges = {title: marked_edges(graph) for title, graph in titled.items()}
    variables = list(dict.fromkeys(name for graph in titled.values() for name in graph.variables))
    if not variables:
        raise InputError("there is nothing to draw: no graph has a variable.")
    diagram = Diagram(variables, [edge for some in edges.values() for edge in some])

    def line(edge: MarkedEdge) -> Line:
        shared = all(edge in some or edge.mirrored in some for some in edges.values())
        style = "--" if edge.at_x == "arrow" else "-"
        return Line(edge, "", INK, style) if shared else Line(edge, "", ORANGE, style, 2.4)

    caption = ["Arrow: a direct cause. Dashed: a latent confounder."]
    caption += ["Thick and orange: where the graphs differ."] * (len(titled) > 1)
    return compose([diagram.panel(list(map(line, some)), title, caption) for title, some in edges.items()])


def separating_sets(answers: Iterable[Answer]) -> Figure:
    """A bar for each answer, the most confident first; past 40, the rest are only counted."""
    ranked = sorted(answers, key=lambda answer: (answer.verdict != "proved", -answer.confidence))
    if not ranked:
        raise InputError("there is nothing to draw: there are no answers.")
    title = f"{sum(answer.verdict == 'proved' for answer in ranked)} of {len(ranked)} proved"
    return compose([bars(ranked[:_MAX_BARS], title + f"; the top {_MAX_BARS} are shown" * (len(ranked) > _MAX_BARS))])


def cactus(
    seconds: Mapping[str, Sequence[float]], cases: int, traces: Mapping[str, Sequence[Sequence[float]]] | None = None
) -> Figure:
    """For each solver, how many of the cases it finished within each time. Below that, the first 12 `traces`."""

    def draw(axes: Axes) -> None:
        for (solver, times), marker in zip(seconds.items(), cycle("osD^v")):
            label = f"{solver}: {len(times)} of {cases}"
            axes.plot(range(1, len(times) + 1), sorted(times), marker=marker, markersize=4, label=label)
        axes.set(xlabel="Cases finished", ylabel="Seconds for one case", xlim=(0.5, cases + 0.5))
        if any(map(len, seconds.values())):
            axes.set_yscale("log")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        axes.grid(alpha=0.3)
        for text in axes.legend().get_texts():
            text.set(**PLAIN)

    panels = [_trace_panel(*each) for each in (traces or {}).items()]
    rows = (panels[start : start + 3] for start in range(0, _MAX_TRACES, 3))
    return compose([Panel(draw, 380, 260, left=64, below=32, above=0)], *rows)


def _trace_panel(title: str, trace: Sequence[Sequence[float]]) -> Panel:
    """The bounds on the least loss over time or, if they met at once, the searches that were left."""
    seconds, low, high, left = zip(*trace, strict=True)
    label, lines = ("Searches left", [left]) if low == high else ("Bounds on the least loss", [low, high])

    def draw(axes: Axes) -> None:
        for line in lines:
            axes.step(seconds, line, where="post", marker="." * (len(line) < 2), color=INK)
        axes.set(xlabel="Seconds", ylabel=label, xlim=0, ylim=0)
        axes.set_title(title, **PLAIN)

    return Panel(draw, 190, 120, left=56, below=32)


def _class_panel(marked: MarkedGraph, adjacencies: Iterable[Answer]) -> Panel:
    labels = {frozenset(answer.statement.names()): confidence_text(answer) for answer in adjacencies}
    undecided = [MarkedEdge(x, y, "tail", "tail") for x, y in marked.undecided]
    caption = [_MARK_KEYS[marked.kind]]
    if labels and marked.edges:
        caption.append("Number: the confidence of the adjacency in nats; * marks an estimate.")
    if len(undecided) > max(66, 2 * len(marked.variables)):
        caption.append(f"Not drawn: {len(undecided):,} pairs that may or may not be adjacent.")
        undecided = []
    elif undecided:
        caption.append("Dotted: the pair may or may not be adjacent.")
    lines = [Line(edge, colour=GREY, style=":") for edge in undecided]
    lines += [Line(edge, labels.get(frozenset(edge[:2]), "")) for edge in marked.edges]
    diagram = Diagram(marked.variables, [line.edge for line in lines])
    return diagram.panel(lines, f"Equivalence class ({marked.kind.upper()})", caption)
