"""Every ancestor, edge, confounder and adjacency, and the equivalence class drawn from them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, permutations

from dsep_engine.graphs.marks import Mark, MarkedEdge, MarkedGraph
from dsep_engine.queries.answers import Answers
from dsep_engine.queries.choice import survey_for
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.queries.explain import SOLVING_SHARE, Explanation, explain_all
from dsep_engine.queries.results import Basis
from dsep_engine.render import text
from dsep_engine.values.answers import Answer
from dsep_engine.values.budget import Budget
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.deferred import Network
from dsep_engine.values.errors import require_known
from dsep_engine.values.options import SolveOptions
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Or, Relation, Statement

_MARKS: dict[str, Mark] = {"proved": "tail", "refuted": "arrow", "open": "circle", "unknown": "circle"}
_LEFT_TO_RIGHT = ("tail", "circle", "arrow")
_GUESSED: dict[str, tuple[Mark, Mark]] = {"->": ("tail", "arrow"), "<->": ("arrow", "arrow"), "--": ("tail", "tail")}
_LIKELY = 0.7
_PAGE = 8  # variables


@dataclass(frozen=True, repr=False, kw_only=True)
class Discovery(Answers[Answer]):
    """`pag` is the equivalence class, a CPDAG under `dag`. Some context is proved to act on each of `changing`."""

    pag: MarkedGraph
    changing: tuple[str, ...]
    centres: frozenset[str] = frozenset()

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
        """The causes and confounders that are likely without a proof: in a neighbourhood, those of its `centres`."""
        some = (a for a in self.about("~>", "->", "<->") if not self.centres or self.centres & {*a.statement.names()})
        return [a for a in some if a.verdict in ("open", "unknown") and _is_likely(a)]

    @property
    def is_long(self) -> bool:
        """Whether tables of the answers would overrun a page."""
        return len(self.pag.variables) > _PAGE

    @property
    def guesses(self) -> list[tuple[MarkedEdge, Answer]]:
        """For each pair that proofs leave unsettled, a likely direction, confounder or adjacency; likeliest first."""
        settled = {frozenset(edge[:2]) for edge in self.pag.edges if edge.symbol in ("-->", "<->")}
        best: dict[frozenset[str], tuple[MarkedEdge, Answer]] = {}
        for symbol, marks in _GUESSED.items():
            for answer in (a for a in self.about(symbol) if a.verdict in ("open", "unknown") and _is_likely(a)):
                x, y = answer.statement.names()
                best.setdefault(frozenset((x, y)), (MarkedEdge(x, y, *marks), answer))
        return sorted((best[pair] for pair in best.keys() - settled), key=lambda each: (each[1].rank, each[0]))

    def around(self, *names: str) -> Discovery:
        """The part on these variables and on those that are proved or likely to be adjacent to one of them."""
        centres = {require_known(name, self.pag.variables) for name in names}
        links = [{*edge[:2]} for edge in (*self.pag.edges, *(edge for edge, _ in self.guesses))]
        near = centres.union(*(link for link in links if link & centres))
        edges = tuple(edge for edge in self.pag.edges if near.issuperset(edge[:2]))
        variables = tuple(name for name in self.pag.variables if name in near)
        return replace(
            self,
            answers=[answer for answer in self if near.issuperset(answer.statement.names())],
            explanations=[why for why in self.explanations if near.issuperset(why.answer.statement.names())],
            pag=MarkedGraph(variables, edges, self.pag.kind, tuple(filter(near.issuperset, self.undecided))),
            changing=tuple(name for name in self.changing if name in near),
            centres=frozenset(centres),
        )

    def about(self, *symbols: str) -> list[Answer]:
        """The answers on these relations, such as "~>", likeliest first."""
        return sorted((a for a in self if getattr(a.statement, "symbol", "") in symbols), key=lambda a: a.rank)

    def to_networkx(self) -> Network:
        return self.pag.to_networkx()


def _is_likely(answer: Answer) -> bool:
    return answer.confidence > answer.margin if answer.probability is None else answer.probability >= _LIKELY


def _behind(edge: MarkedEdge, known: Mapping[Statement, Answer]) -> tuple[Answer, Answer, Answer]:
    adjacent = known.get(Adjacent(edge.x, edge.y)) or known[Adjacent(edge.y, edge.x)]
    return adjacent, known[Ancestor(edge.x, edge.y)], known[Ancestor(edge.y, edge.x)]


def discover(ensembles: Ensembles, budget: Budget, *, explain: bool = False) -> Discovery:
    survey = survey_for(ensembles, budget.share(SOLVING_SHARE if explain else 1.0), _relations)
    if survey is None:
        return _solved_whole(ensembles.started(budget), explain)
    names, context, answers = survey.variables, survey.context, [*map(survey.answer, _relations(survey.variables))]
    causes = [a.statement for a in answers if isinstance(a.statement, Edge) and a.verdict == "proved"]
    changing = {edge.y for edge in causes if edge.x in context}
    reasons = partial(survey.explain, budget=budget) if explain else None
    return _found(names, context, answers, changing, ensembles.options, reasons, survey.basis)


def _relations(names: Sequence[str]) -> list[Relation]:
    pairs, ordered = list(combinations(names, 2)), list(permutations(names, 2))
    kinds = (Adjacent, pairs), (Ancestor, ordered), (Edge, ordered), (Confounded, pairs)
    return [kind(*pair) for kind, some in kinds for pair in some]


def _solved_whole(ensemble: Ensemble, explain: bool) -> Discovery:
    budget, names, context = ensemble.budget, ensemble.variables, ensemble.facts.context
    relations, system = _relations(names), [name for name in names if context and name not in context]
    wordings = [
        [*relations, *(Or(tuple(Edge(each, name) for each in choice.context)) for name in system)]
        for choice in ensemble.choices
    ]
    answers = ensemble.answer_each(wordings, budget.share(SOLVING_SHARE if explain else 1.0))
    answers, changes = answers[: len(relations)], answers[len(relations) :]
    changing = {name for name, answer in zip(system, changes, strict=True) if answer.verdict == "proved"}
    hidden = text.listed(name for name in ensemble.facts.variables if name not in names)
    basis = partial(
        ensemble.basis, *[f"Not drawn, since they depend on the reference domain: {hidden}."] * bool(hidden)
    )
    reasons = partial(explain_all, ensemble, budget=budget) if explain else None
    return _found(names, context, answers, changing, ensemble.options, reasons, basis)


def _found(
    names: Sequence[str],
    context: Sequence[str],
    answers: Sequence[Answer],
    changing: Collection[str],
    options: SolveOptions,
    explain: Callable[[Sequence[Answer]], list[Explanation]] | None,
    basis: Callable[..., Basis],
) -> Discovery:
    known = {answer.statement: answer for answer in answers}
    pag = equivalence_class(names, known, cpdag=not GRAPH_CLASSES[options.graph].confounders)
    drawn = [a for edge in pag.edges for a in _behind(edge, known) if a.verdict in ("proved", "refuted")]
    touched = {name for edge in pag.edges if {edge.x, edge.y} & {*context} for name in edge[:2]}
    near = text.listed(name for name in names if name in touched and name not in (*changing, *context))
    note = f"Also adjacent to a context: {near}. Each changes directly, or is confounded with a cause that changes."
    return Discovery(
        answers=answers,
        explanations=explain([*drawn, *(known[Adjacent(*pair)] for pair in pag.undecided)]) if explain else [],
        pag=pag,
        changing=tuple(name for name in names if name in changing and name not in context),
        basis=basis(*[note] * bool(near)),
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
