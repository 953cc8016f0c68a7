"""Every ancestor, edge, confounder and adjacency, and the equivalence class drawn from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import TYPE_CHECKING, Any

from dsep_engine.graphs.marks import Mark, MarkedEdge, MarkedGraph
from dsep_engine.queries.answers import Answers
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.explain import SOLVING_SHARE, explain_all
from dsep_engine.queries.parts import entries
from dsep_engine.render import text
from dsep_engine.values.answers import Answer
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Or, Statement, quote

if TYPE_CHECKING:
    import networkx as nx

_MARKS: dict[str, Mark] = {"proved": "tail", "refuted": "arrow", "open": "circle", "unknown": "circle"}
_LEFT_TO_RIGHT = ("tail", "circle", "arrow")
_KINDS = {Adjacent: "adjacencies", Ancestor: "ancestors", Edge: "direct causes", Confounded: "confounders"}
_MAX_EDGES = 60
_LIKELY = 0.7
_LEGENDS = {
    "pag": "A tail at X says that X causes the other end, an arrowhead that it does not, and a circle that neither "
    "is proved.",
    "cpdag": "X --> Y is a direct cause; for X --- Y the direction is not proved.",
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Discovery(Answers[Answer]):
    """`pag` is the equivalence class, a CPDAG under `dag`. Some context is proved to act on each of `changing`."""

    pag: MarkedGraph
    changing: tuple[str, ...]

    @property
    def undecided(self) -> tuple[tuple[str, str], ...]:
        """The pairs that are proved neither adjacent nor apart."""
        return self.pag.undecided

    def findings(self) -> str:
        known = {answer.statement: answer for answer in self.answers}
        edges = [(str(edge), *(text.confidence(answer) for answer in _behind(edge, known))) for edge in self.pag.edges]
        header = ("X ... Y", "X -- Y", "X ~> Y", "Y ~> X")
        heading = f"Equivalence class ({self.pag.kind.upper()}): {text.count(len(edges), 'proved edge')}"
        undecided = sorted((known[Adjacent(*pair)] for pair in self.undecided), key=lambda answer: answer.rank)
        changing = f"Changed directly by some context: {text.listed(self.changing) or 'none is proved'}"
        return text.blocks(
            heading + (", with the confidences behind them" if edges else ""),
            text.table(header, edges, "<>>>", _MAX_EDGES),
            text.paragraph(_LEGENDS[self.pag.kind]) if edges else "",
            f"Pairs that may or may not be adjacent:\n{text.answer_table(undecided, 10)}" if undecided else "",
            text.paragraph(changing) if self.basis.context else "",
            self._causes(),
            self._tally(),
        )

    def _causes(self) -> str:
        causal = [answer for answer in self.answers if not isinstance(answer.statement, Adjacent)]
        causal.sort(key=lambda answer: answer.rank)
        proved = [answer for answer in causal if answer.verdict == "proved"]
        likely = [answer for answer in causal if answer.verdict in ("open", "unknown") and _is_likely(answer)]
        return text.blocks(
            f"Proved causes and confounders:\n{text.answer_table(proved)}" if proved else "",
            f"Not proved, but likely:\n{text.answer_table(likely)}" if likely else "",
        )

    def _tally(self) -> str:
        groups = {name: [a for a in self if isinstance(a.statement, kind)] for kind, name in _KINDS.items()}
        lines = (f"{name + ':':15}{text.tally(group)}" for name, group in groups.items() if group)
        return text.section("All relations (each is in --json and .to_pandas()):", lines)

    def to_dict(self) -> dict[str, Any]:
        return entries(self, pag=self.pag.edges, undecided=self.undecided, changing=self.changing) | super().to_dict()

    def to_networkx(self) -> nx.DiGraph:
        return self.pag.to_networkx()


def _is_likely(answer: Answer) -> bool:
    return answer.confidence > answer.margin if answer.probability is None else answer.probability >= _LIKELY


def _behind(edge: MarkedEdge, known: Mapping[Statement, Answer]) -> tuple[Answer, Answer, Answer]:
    adjacent = known.get(Adjacent(edge.x, edge.y)) or known[Adjacent(edge.y, edge.x)]
    return adjacent, known[Ancestor(edge.x, edge.y)], known[Ancestor(edge.y, edge.x)]


def discover(ensemble: Ensemble, *, explain: bool = False) -> Discovery:
    budget, names = ensemble.budget, ensemble.variables
    pairs, ordered = list(combinations(names, 2)), list(permutations(names, 2))
    relations: list[Statement] = [Adjacent(*pair) for pair in pairs]
    relations += [kind(*pair) for kind in (Ancestor, Edge) for pair in ordered]
    relations += [Confounded(*pair) for pair in pairs]
    system = [name for name in names if name not in ensemble.facts.context] if ensemble.facts.context else []
    wordings = [
        [*relations, *(Or(tuple(Edge(context, name) for context in choice.context)) for name in system)]
        for choice in ensemble.choices
    ]
    answers = ensemble.answer_each(wordings, budget.share(SOLVING_SHARE if explain else 1.0))
    answers, changes = answers[: len(relations)], answers[len(relations) :]
    known = {answer.statement: answer for answer in answers}
    pag = equivalence_class(names, known, cpdag=not GRAPH_CLASSES[ensemble.options.graph].confounders)
    drawn = [a for edge in pag.edges for a in _behind(edge, known) if a.verdict in ("proved", "refuted")]
    undecided = [known[Adjacent(*pair)] for pair in pag.undecided]
    hidden = [quote(name) for name in ensemble.facts.variables if name not in names]
    notes = [f"Not drawn, since they depend on the reference domain: {', '.join(hidden)}."] if hidden else []
    changing = tuple(name for name, answer in zip(system, changes, strict=True) if answer.verdict == "proved")
    touched = {name for edge in pag.edges if {edge.x, edge.y} & {*ensemble.facts.context} for name in edge[:2]}
    if near := text.listed(name for name in system if name in touched and name not in changing):
        notes.append(
            f"Also adjacent to a context: {near}. Each changes directly, or is confounded with a cause that changes."
        )
    return Discovery(
        answers=answers,
        explanations=explain_all(ensemble, drawn + undecided if explain else [], budget),
        pag=pag,
        changing=changing,
        basis=ensemble.basis(*notes),
    )


def equivalence_class(names: Sequence[str], known: Mapping[Statement, Answer], *, cpdag: bool) -> MarkedGraph:
    """Draw a pair if it is proved adjacent, and set a mark only if the ancestry behind it is settled."""
    edges, undecided = [], []
    for x, y in combinations(names, 2):
        adjacency = known[Adjacent(x, y)].verdict
        if adjacency == "proved":
            at_x, at_y = _MARKS[known[Ancestor(x, y)].verdict], _MARKS[known[Ancestor(y, x)].verdict]
            if cpdag and at_x == at_y == "circle":
                at_x = at_y = "tail"
            edge = MarkedEdge(x, y, at_x, at_y)
            edges.append(edge.mirrored if _LEFT_TO_RIGHT.index(at_x) > _LEFT_TO_RIGHT.index(at_y) else edge)
        elif adjacency != "refuted":
            undecided.append((x, y))
    return MarkedGraph(tuple(names), tuple(edges), "cpdag" if cpdag else "pag", tuple(undecided))
