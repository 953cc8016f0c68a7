"""The problems that one source of facts gives rise to: the whole of it, or a local one around a question."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.masking import hide_target, masked_study
from dsep_engine.render import text
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.facts import Facts
from dsep_engine.values.options import SolveOptions
from dsep_engine.values.statements import Adjacent, And, Confounded, Edge, Junction, Not, Statement

if TYPE_CHECKING:
    from dsep_engine.citests import Study
    from dsep_engine.evidence import Source

_TESTING_SHARE = 0.6  # of the time left; the tests that finish in it are solved in the rest


def survives_dropping(statement: Statement, true: bool = True) -> bool:
    """Whether a statement that is true of a graph stays true when other variables become latent.

    Separations and ancestry are unchanged. Edges, confounders and adjacencies can appear, and never vanish.

    >>> survives_dropping(Edge("A", "B")), survives_dropping(~Edge("A", "B"))
    (True, False)
    """
    if isinstance(statement, Not):
        return survives_dropping(statement.part, not true)
    if isinstance(statement, Junction):
        return all(survives_dropping(part, true) for part in statement.parts)
    return true or not isinstance(statement, Edge | Confounded | Adjacent)


def jobs_apart(study: Study, evidence: Sequence[object], options: SolveOptions) -> int | None:
    """The user's own tests and evidence may not be safe in threads, so sharing them out must be asked for."""
    return options.jobs or (1 if callable(study.options.test) or evidence else None)


@dataclass
class Ensembles:
    """Makes each ensemble when it is first needed, and keeps it for later calls. With `target`, that is hidden."""

    source: Facts | Study
    assumptions: Sequence[Assumption]
    options: SolveOptions
    evidence: Sequence[str | Source] = ()
    target: str | None = None
    shift: str | None = None
    _made: dict[tuple[str, ...] | None, Ensemble] = field(default_factory=dict, init=False)
    survey: Any = field(default=None, init=False)  # the latest, which `survey_for` keeps here

    def __post_init__(self) -> None:
        if self.target is not None and not isinstance(self.source, Facts):
            self.source = masked_study(self.source, self.target, self.shift)

    @property
    def is_wide(self) -> bool:
        """Whether questions are answered locally. Extra rules may speak of any variable, so they need all."""
        return not isinstance(self.source, Facts) and self.source.is_wide and not self.options.rules

    @property
    def surveyable(self) -> Study | None:
        """The study, unless an option calls for one problem on all its variables."""
        study, options = self.source, self.options
        if isinstance(study, Facts) or options.rules or GRAPH_CLASSES[options.graph].asp_only:
            return None
        data, jci = study.data, options.jci or study.options.jci
        usual = study.picks_tests and study.options.weights in ("auto", "once") and not data.target
        contexts_come_first = not data.context or jci in (None, "12", "123")
        return study if usual and contexts_come_first and not (data.indicators and len(study.choices) > 1) else None

    def whole(self, budget: Budget) -> Ensemble:
        if None not in self._made:
            study = None if isinstance(self.source, Facts) else self.source.whole()
            self._made[None] = self._ensemble(study, self.assumptions, self.options, budget)
        return self._made[None]

    def started(self, budget: Budget) -> Ensemble:
        """The whole, at the start of a call that this budget covers."""
        (ensemble := self.whole(budget)).start(budget)
        return ensemble

    def around(self, names: Iterable[str], budget: Budget) -> Ensemble:
        """An ensemble that holds these variables. With a target, that for separating sets serves wherever it can."""
        if isinstance(self.source, Facts) or not self.is_wide:
            return self.whole(budget)
        key = tuple(sorted(set(names)))
        if key and self.target and set(key) <= set((usual := self.around((), budget)).variables):
            return usual
        if key not in self._made:
            self._made[key] = self.local(self.source.around(key, budget.share(_TESTING_SHARE / 2)), budget)
        return self._made[key]

    def within(self, size: int, names: Sequence[str], budget: Budget) -> Ensemble:
        """A new ensemble on about so many variables, these among them, for a caller that cannot wait for more."""
        source = self.source
        if isinstance(source, Facts) or self.options.rules:
            return self.whole(budget)
        if len(source.data.variables) <= size and len(source.choices) <= 2:
            return self._ensemble(source, self.assumptions, self.options, budget)
        return self.local(source.around(names, budget.share(_TESTING_SHARE / 2), size), budget)

    def local(self, study: Study, budget: Budget) -> Ensemble:
        """A new ensemble on a part of the table, under the assumptions that carry over."""
        kept, notes = _carried(self.assumptions, study.data.variables)
        options = self.options
        if (marginal := GRAPH_CLASSES[options.graph].marginal) != options.graph:
            options = replace(options, graph=marginal)
            notes.append(f"The variables left out are latent, so graphs among the rest are of the class {marginal}.")
        ensemble = self._ensemble(study, kept, options, budget)
        ensemble.remarks += notes
        return ensemble

    def _ensemble(
        self, study: Study | None, assumptions: Sequence[Assumption], options: SolveOptions, budget: Budget
    ) -> Ensemble:
        facts = self.source if study is None else study.tested(budget.share(_TESTING_SHARE))
        assert isinstance(facts, Facts)
        facts = facts if self.target is None else hide_target(facts, self.target, self.shift)
        if not self.evidence:
            return Ensemble(facts, assumptions, self.target, options, study)
        from dsep_engine.queries.evidence import EvidenceEnsemble

        return EvidenceEnsemble(facts, assumptions, self.target, options, study, self.evidence)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_made": {}, "survey": None}  # solvers stay on their own machine


def _carried(assumptions: Sequence[Assumption], scope: Sequence[str]) -> tuple[list[Assumption], list[str]]:
    """The assumptions that still hold among these variables alone, and a note on the others."""
    parts = [part for assumption in assumptions for part in _parts(assumption)]
    kept = [each for each in parts if set(each.statement.names()) <= set(scope) and survives_dropping(each.statement)]
    if len(kept) == len(parts):
        return kept, []
    return kept, [
        f"Left out {text.count(len(parts) - len(kept), 'assumption')} that a local problem cannot use: those on other "
        "variables, and denials of an edge, which a variable left out can bridge. --variables keeps them all."
    ]


def _parts(assumption: Assumption) -> Iterator[Assumption]:
    if assumption.hard and isinstance(assumption.statement, And):
        for part in assumption.statement.parts:
            yield from _parts(replace(assumption, statement=part))
    else:
        yield assumption
