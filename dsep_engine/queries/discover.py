"""Every ancestor, edge, confounder and adjacency, and the equivalence class drawn from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import TYPE_CHECKING

from dsep_engine.graphs.marks import Mark, MarkedEdge, MarkedGraph
from dsep_engine.queries.answers import Answers
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.explain import SOLVING_SHARE, explain_all
from dsep_engine.render import text
from dsep_engine.values.answers import Answer
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Or, Statement, quote

if TYPE_CHECKING:
    import networkx as nx

_MARKS: dict[str, Mark] = {"proved": "tail", "refuted": "arrow", "open": "circle", "unknown": "circle"}
_LEFT_TO_RIGHT = ("tail", "circle", "arrow")
_LIKELY = 0.7


@dataclass(frozen=True, repr=False, kw_only=True)
class Discovery(Answers[Answer]):
    """`pag` is the equivalence class, a CPDAG under `dag`. Some context is proved to act on each of `changing`."""

    pag: MarkedGraph
    changing: tuple[str, ...]

    template = "discovery"
    JSON = ("pag", "undecided", "changing")

    @property
    def undecided(self) -> tuple[tuple[str, str], ...]:
        """The pairs that are proved neither adjacent nor apart."""
        return self.pag.undecided

    @property
    def drawn(self) -> list[tuple[MarkedEdge, tuple[Answer, Answer, Answer]]]:
        """Each edge, with the answers on its adjacency and on its two ancestries."""
        known = {answer.statement: answer for answer in self.answers}
        return [(edge, _behind(edge, known)) for edge in self.pag.edges]

    @property
    def likely(self) -> list[Answer]:
        """The causes and confounders that are likely without a proof."""
        return [a for a in self.about("~>", "->", "<->") if a.verdict in ("open", "unknown") and _is_likely(a)]

    def about(self, *symbols: str) -> list[Answer]:
        """The answers on these relations, such as "~>", likeliest first."""
        return sorted((a for a in self if getattr(a.statement, "symbol", "") in symbols), key=lambda a: a.rank)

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
