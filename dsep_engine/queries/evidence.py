"""Put the edges that the tests find to other sources of evidence, and weigh what they say with the tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product

from dsep_engine.evidence import SOURCES, Pair, Source, pair_of, read_source
from dsep_engine.evidence.changes import MIN_GROUPS
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.results import Basis
from dsep_engine.render import text
from dsep_engine.values.answers import Verdict
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Adjacent, Ancestor, Statement, quote

_SHARE = 0.6  # of the time limit; the rest is kept for the question itself
Names = tuple[str, str]
Said = dict[tuple[Source, Names], list[Assumption]]


@dataclass
class Outline:
    """The verdicts on every adjacency and ancestry. Contexts are those of the first choice of reference."""

    context: Sequence[str]
    system: Sequence[str]
    verdicts: Mapping[Statement, Verdict]

    @classmethod
    def of(cls, ensemble: Ensemble, budget: Budget) -> Outline:
        context = ensemble.facts.context
        system = [name for name in ensemble.variables if name not in context]
        shared: list[Statement] = [Adjacent(*pair) for pair in combinations(system, 2)]
        shared += [Ancestor(*pair) for pair in permutations(system, 2)]
        answers = ensemble.answer(shared, budget.share(0.7), exact=False)
        own = [Adjacent(*pair) for pair in product(context, system)]
        answers += ensemble.reasoners[0].answer(own, exact=False, budget=budget)
        return cls(context, system, {answer.statement: answer.verdict for answer in answers})

    def adjacent(self, x: str, y: str) -> Verdict:
        return self.verdicts.get(Adjacent(x, y)) or self.verdicts[Adjacent(y, x)]

    def ancestor(self, x: str, y: str) -> Verdict:
        return self.verdicts[Ancestor(x, y)]

    def changing(self, name: str) -> bool:
        return any(self.adjacent(context, name) == "proved" for context in self.context)

    def edges(self) -> list[Names]:
        return [pair for pair in combinations(sorted(self.system), 2) if self.adjacent(*pair) == "proved"]

    def is_confounded(self, pair: Names) -> bool:
        """Whether a third variable is proved to cause both."""
        return any(all(self.ancestor(v, end) == "proved" for end in pair) for v in self.system if v not in pair)

    def causes(self, pair: Names) -> tuple[str, ...]:
        """What to adjust for: proved common causes, and proved causes and contexts that may touch either variable.

        None of them is a common effect of the two, so none can join them falsely.
        """

        def touches(name: str) -> bool:
            return any(self.adjacent(name, end) != "refuted" for end in pair)

        others = sorted(name for name in self.system if name not in pair)
        caused = {name: sum(self.ancestor(name, end) == "proved" for end in pair) for name in others}
        known = [name for name in others if caused[name] == 2 or (caused[name] and touches(name))]
        return (*known, *filter(touches, self.context))


@dataclass(eq=False, repr=False)
class EvidenceEnsemble(Ensemble):
    """An ensemble that consults its sources before the first question, within that question's time limit."""

    evidence: Sequence[str | Source] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sources = tuple(dict.fromkeys(map(read_source, self.evidence)))
        if self.data is None:
            raise InputError(
                "the data themselves are needed for --evidence, and these facts lack them. Give the table."
            )
        self._data = self.data
        if SOURCES["changes"] in self.sources and not self.facts.context:
            raise InputError("--evidence changes compares domains or times. Name them with --domain or --time.")
        self.notes: list[str] = []

    def start(self, budget: Budget) -> Budget:
        if not self.notes:
            self._gather(budget.share(_SHARE))
        return super().start(budget)

    def _gather(self, budget: Budget) -> None:
        """Ask in rounds, since an edge oriented in one round may be a known cause in the next.

        Edges that the tests orient are asked about too: one missed dependence can turn them the wrong way.
        """
        asked: dict[Names, list[tuple[str, ...]]] = {}
        said: Said = {}
        found: tuple[Assumption, ...] = ()
        settled, ensemble = False, self._with(found)
        with budget.interruptible():
            while not (settled or budget.expired):
                outline = Outline.of(ensemble, budget.share(0.5))
                for names in outline.edges():
                    causes = outline.causes(names)
                    if causes not in asked.get(names, ()) and not budget.expired:
                        asked.setdefault(names, []).append(causes)
                        if outline.is_confounded(names):  # what was said before may be owed to that cause
                            said = {key: claims for key, claims in said.items() if key[1] != names}
                        said |= self._consult(names, causes, outline)
                before, found = found, tuple(claim for claims in said.values() for claim in claims)
                if not (settled := found == before):
                    ensemble = self._with(found)
            settled = settled and not budget.expired and "unknown" not in outline.verdicts.values()
        self.assumptions, self.reasoners = ensemble.assumptions, ensemble.reasoners
        self.notes = [self._tally(source, said, len(asked)) for source in self.sources]
        if not settled:
            self.notes.append(
                "The search for edges to orient was cut short (see --time-limit), so evidence may be missing."
            )

    @property
    def found(self) -> tuple[Assumption, ...]:
        return self.reasoners[0].assumptions[len(self.stated) :]

    def basis(self, *notes: str, every_choice: bool = True) -> Basis:
        basis = super().basis(*notes, every_choice=every_choice)
        return replace(basis, notes=(*basis.notes, *self.notes))

    def _with(self, found: Sequence[Assumption]) -> Ensemble:
        """A false arrowhead from one missed dependence would mislead the sources, and undo their lower error."""
        ensemble = Ensemble(self.facts, (*self.stated, *found), None, replace(self.options, exact=False))
        for reasoner in ensemble.reasoners:
            reasoner.margins.firm_arrows = True
        return ensemble

    def _consult(self, names: Names, causes: tuple[str, ...], outline: Outline) -> Said:
        pair = pair_of(self._data, *names, causes, both_change=all(map(outline.changing, names)))
        if pair is None:
            return {}
        heard = {(source, names): self._claims(source, pair, causes) for source in self.sources}
        return {key: claims for key, claims in heard.items() if claims}

    def _claims(self, source: Source, pair: Pair, causes: tuple[str, ...]) -> list[Assumption]:
        said = source.judge(pair)
        items = [] if said is None else said if isinstance(said, Iterable) and not isinstance(said, str) else [said]
        about = f"{quote(pair.names[0])} and {quote(pair.names[1])}" + f" given {text.listed(causes)}" * bool(causes)
        claims = []
        for item in items:
            claim = Assumption.read(item, self.variables) if isinstance(item, str | Assumption) else None
            if claim is None or claim.hard:
                raise InputError(
                    f"the evidence {source.name!r} returned {item!r} for {about}. It must return statements with "
                    "weights, such as pair.oriented(2.5) or ['A ~> B @ 2.5'], or None."
                )
            claims.append(replace(claim, source=f"evidence {source.name} on {about}; assumes {source.assumes}"))
        return claims

    def _tally(self, source: Source, said: Said, edges: int) -> str:
        spoke = sum(speaker == source for speaker, _ in said)
        note = f"Evidence {source.name} spoke on {spoke} of {text.count(edges, 'edge')}."
        if edges and not spoke and source == SOURCES["changes"]:
            note += f" It needs two changing neighbours and at least {MIN_GROUPS} domains or windows of time."
        return note
