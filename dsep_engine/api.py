"""The Python interface: get facts, then ask an `Engine` about them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dsep_engine import formats
from dsep_engine.adaptation.checked import Model, adapt
from dsep_engine.adaptation.separate import tractable
from dsep_engine.adaptation.sets import SeparatingSets
from dsep_engine.adaptation.suggest.experiments import KINDS
from dsep_engine.adaptation.suggest.ranking import suggest
from dsep_engine.adaptation.suggest.suggestions import Suggestions
from dsep_engine.formats.output import FilePath, suffix_of, write_text
from dsep_engine.graphs.marks import member_of
from dsep_engine.graphs.mixed import Graph
from dsep_engine.queries.answers import Answers
from dsep_engine.queries.discover import Discovery, discover
from dsep_engine.queries.drift import Drift, drift
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.queries.equivalence import Equivalence, compare
from dsep_engine.queries.explain import Explanation
from dsep_engine.queries.fit import BestGraph, GraphCheck, best_graph, check_graph
from dsep_engine.queries.relatives import Relatives, relatives
from dsep_engine.queries.statements import answer_all
from dsep_engine.values.answers import Answer
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Facts
from dsep_engine.values.grammar import parse
from dsep_engine.values.options import DataOptions, SolveOptions, refuse_others
from dsep_engine.values.statements import Statement

if TYPE_CHECKING:
    from dsep_engine.citests import Study
    from dsep_engine.evidence import Source
    from dsep_engine.prediction.comparison import Comparison
    from dsep_engine.prediction.result import Prediction

Claim = str | Statement | Assumption


def run_tests(data: Any, **options: Any) -> Study:
    """Test the data for conditional independences. Keywords are the options of `dsep test`.

    `data` is a pandas or Polars frame, a NumPy array or a path. For one table per domain, pass a dict from
    domain labels to those, or a list of paths.
    """
    from dsep_engine import citests

    reading = DataOptions.among(options)

    def table(part: Any) -> Any:
        return formats.load_table(part, reading) if _is_path(part) else part

    if isinstance(data, list | tuple) and data and all(map(_is_path, data)):
        data = data[0] if len(data) == 1 else dict(zip(domain_labels(data), data, strict=True))
    if isinstance(data, Mapping):
        data = {label: table(part) for label, part in data.items()}
    return citests.run_tests(table(data), **options | vars(reading))


def write_facts(facts: Facts | Study, path: FilePath) -> None:
    """Write a fact table (.csv or .tsv) that alone gives the same answers, or an .ind file for the ASP tools."""
    formats.write_facts(facts if isinstance(facts, Facts) else facts.facts, path)


def perfect_facts(graph: Any, **options: Any) -> Facts:
    """The hard facts that error-free tests would give. Keywords: `context`, `target`, `shift`, `max_given`, `focus`."""
    from dsep_engine import citests

    return citests.perfect_facts(member_of(_as_graph(graph)), **options)


def markov_equivalent(first: Any, second: Any, *, graph: str = "admg", **options: Any) -> Equivalence:
    """Whether two graphs have the same separations; if not, the result names one that tells them apart.

    Each is a `Graph`, a list of edges, a NetworkX graph or a path, read with `format` and `names`.
    Cycles are read by σ-separation, or by d-separation if `graph` is "cyclic-linear".

    >>> bool(markov_equivalent(["A -> B", "B -> C"], ["B -> A", "B <-> C"]))
    True
    """
    graphs = (member_of(_as_graph(each, **options)) for each in (first, second))
    sigma = GRAPH_CLASSES[require_known(graph, GRAPH_CLASSES, "graph class")].sigma
    return compare(*(replace(each, sigma=sigma) for each in graphs))


class Engine:
    """Answers causal questions from facts. Further keywords are the fields of `SolveOptions`.

    `time_limit` is for each call, unless a `budget` covers them all.

    With `target`, every answer assumes what `separating_sets` does. `rules` are extra ASP rules.
    `evidence` names further sources of orientations, such as "lingam", or holds a `Source` of your own.
    With `exact=False`, solving stops at the verdicts. Each call builds on the solving done by earlier ones.

    >>> from dsep_engine import Fact, Facts
    >>> collider = Facts.of([Fact("A", "B"), Fact("A", "C", independent=False), Fact("B", "C", independent=False)])
    >>> Engine(collider).query("C ~> A").verdict
    'refuted'
    """

    def __init__(
        self,
        facts: Facts | Study,
        *,
        assume: Claim | Iterable[Claim] = (),
        knowledge: FilePath | Iterable[FilePath] = (),
        evidence: str | Source | Iterable[str | Source] = (),
        target: str | None = None,
        shift: str | None = None,
        budget: Budget | None = None,
        **options: Any,
    ) -> None:
        refuse_others(options, SolveOptions)
        self.facts, self.target, self.shift = facts, target, shift
        self.options, self._budget = SolveOptions.among(options), budget
        names = _names_in(facts)
        self._assumptions = [Assumption.read(claim, names) for claim in _several(assume, Claim)]
        for path in _several(knowledge, str | PathLike):
            self._assumptions += formats.read_knowledge(path, names)
        self._sources = _several(evidence, str if isinstance(evidence, Iterable) else object) if evidence else []
        self._names = names
        self._by_target: dict[tuple[str | None, str | None], Ensembles] = {}
        ensembles = self._ensembles()
        if isinstance(ensembles.source, Facts) or (ensembles.source.is_tested and not ensembles.is_wide):
            ensembles.whole(self._begin())  # refuses bad settings at once

    @property
    def facts_used(self) -> Facts:
        """The facts that queries rest on: with `target`, only those that do without it in the target domain."""
        return self._usual().facts

    @property
    def evidence(self) -> tuple[Assumption, ...]:
        """The weighted statements that the sources of evidence gave."""
        return getattr(self._usual(started=True), "found", ())

    def query(self, statement: str | Statement) -> Answer:
        """The verdict on one statement, with its confidence and bounds."""
        return self.query_all([statement])[0]

    def query_all(self, statements: Iterable[str | Statement], *, explain: bool = False) -> Answers[Answer]:
        """Answer several statements together, which is faster. All verdicts come before any exact confidence."""
        asked = [parse(statement, self._names) for statement in _several(statements, str | Statement)]
        return answer_all(self._ensembles(), asked, self._begin(), explain=explain)

    def explain(self, statement: str | Statement) -> Explanation:
        """The facts behind a verdict, or two graphs that disagree about the statement."""
        return self.query_all([statement], explain=True).explanations[0]

    def separating_sets(
        self,
        target: str | None = None,
        shift: str | None = None,
        *,
        top: int | None = None,
        explain: bool = False,
        backtest: bool | None = None,
        labels: bool = True,
        model: Model | None = None,
    ) -> SeparatingSets:
        """Which sets S make `target` independent of `shift`, assuming no direct edge between the two?

        No verdict uses a value of the target from the target domain; with `labels`, such values may rule a set out
        as the best. Wide data are first narrowed to a local problem. With `top`, or on facts with over eight features,
        sets are tried in order of predictive value until one is proved.
        By default, data get a brief `backtest` unless only verdicts are wanted. The estimators pass `model`.
        """
        ensemble = self._for_transfer(target, shift)
        if top is None:
            ensemble = tractable(self._ensembles(ensemble.target, shift), ensemble)
        return adapt(ensemble, top=top, explain=explain, backtest=backtest, labels=labels, model=model)

    def predict(
        self,
        target: str | None = None,
        shift: str | None = None,
        *,
        model: Any = None,
        compare: bool = False,
        labels: bool = True,
        top: int | None = None,
    ) -> Prediction:
        """Predict `target` in the target domain from all features, corrected for what the shift changed.

        `model` is "linear", "boosted" or a scikit-learn estimator. With `labels`, those that some target rows have
        recalibrate it. `compare` adds the `Comparison`. `top` limits the sets that are tried as anchors.
        """
        from dsep_engine.prediction.predict import predict

        ensembles = replace(self._ensembles(self._target(target), shift), options=replace(self.options, exact=False))
        return predict(ensembles, self._begin(), model=model, labels=labels, comparing=compare, top=top)

    def compare(self, target: str | None = None, *, model: Any = None) -> Comparison:
        """Hide `target` in each labelled domain in turn: the error of `predict` beside that of plain models."""
        from dsep_engine.prediction.predict import compare_sources

        return compare_sources(self.facts, self._target(target), self._assumptions, self._begin(), model)

    def suggest(
        self,
        target: str | None = None,
        shift: str | None = None,
        *,
        given: str | Iterable[str] | None = None,
        kinds: str | Iterable[str] = KINDS,
        top: int = 5,
    ) -> Suggestions:
        """Rank the tests, knowledge and new source domains that would settle the open sets, or the one set `given`.

        It returns the `top` best, and the best of each kind that is not among them.
        """
        given = None if given is None else _several(given, str)
        ensemble = self._for_transfer(target, shift, given or ())
        return suggest(ensemble, given=given, kinds=_several(kinds, str), top=top)

    def discover(self, *, explain: bool = False, around: str | Iterable[str] = ()) -> Discovery:
        """Every ancestor, edge, confounder and adjacency, and the equivalence class drawn from them.

        With `around`, only the part on those variables and their neighbours is returned.
        """
        centres = [require_known(name, self._names) for name in _several(around, str)]
        found = discover(self._ensembles(), self._begin(), explain=explain)
        return found.around(*centres) if centres else found

    def drift(self) -> Drift:
        """How each changing mechanism differs across domains or time."""
        return drift(self._ensembles(), self._begin())

    def relatives(self, variable: str) -> Relatives:
        """The certain and the possible parents, ancestors and Markov blanket of a variable."""
        return relatives(self._ensembles(), require_known(variable, self._names), self._begin())

    def best_graph(self, *, explain: bool = False) -> BestGraph:
        """The least loss, one graph that has it, and the facts that this graph overrules."""
        budget = self._begin()
        return best_graph(self._ensembles().started(budget), budget, explain=explain)

    def check(self, graph: Any, *, explain: bool = False, **options: Any) -> GraphCheck:
        """Is this graph among the best? Of a PAG or CPDAG, the best member is judged."""
        return check_graph(self._ensembles().started(self._begin()), _as_graph(graph, **options), explain=explain)

    def export(self, path: FilePath) -> None:
        """Write the problem as an ASP program (.lp) or weighted CNF (.wcnf), or its facts alone (.csv, .ind)."""
        suffix = suffix_of(path, "the problem", ".csv", ".ind", ".lp", ".wcnf")
        if suffix != ".csv" and len(self._usual().choices) > 1:
            raise InputError(f"a {suffix} file holds one choice of reference domain. Name it with --reference.")
        if suffix in (".csv", ".ind"):
            if self._assumptions or self._sources:
                raise InputError(f"a {suffix} file holds facts only. Write .lp or .wcnf for assumptions and evidence.")
            formats.write_facts(self.facts_used, path)
        else:
            write_text(self._usual(started=True).reasoners[0].export(suffix), path)

    def _begin(self) -> Budget:
        return self._budget or Budget(self.options.time_limit)

    def _ensembles(self, target: str | None = None, shift: str | None = None) -> Ensembles:
        key = target or self.target, shift or self.shift
        if key not in self._by_target:
            self._by_target[key] = Ensembles(self.facts, self._assumptions, self.options, self._sources, *key)
        return self._by_target[key]

    def _usual(self, *, started: bool = False) -> Ensemble:
        """The ensemble whose facts are written out: with a target that for separating sets, and else the whole."""
        ensembles, budget = self._ensembles(), self._begin()
        ensemble = ensembles.around((), budget) if self.target else ensembles.whole(budget)
        if started:
            ensemble.start(budget)
        return ensemble

    def _target(self, target: str | None) -> str:
        known = self.facts.target if isinstance(self.facts, Facts) else self.facts.data.target
        if (target := target or self.target or known) is None:
            raise InputError("which variable is to be predicted? Name it with --target.")
        return target

    def _for_transfer(self, target: str | None, shift: str | None, names: Sequence[str] = ()) -> Ensemble:
        target = self._target(target)
        names = [require_known(name, self._names) for name in names]
        ensemble = self._ensembles(target, shift).around(names, budget := self._begin())
        ensemble.start(budget)
        return ensemble

    def __repr__(self) -> str:
        return f"Engine on {self.facts!r}"


def _names_in(source: Facts | Study) -> tuple[str, ...]:
    """The variables under any choice of reference domain."""
    if isinstance(source, Facts):
        return tuple(dict.fromkeys(name for choice in (source, *source.alternatives) for name in choice.variables))
    from dsep_engine.citests import Study

    if not isinstance(source, Study):
        raise InputError(f"an Engine takes facts, not a {type(source).__name__}. Call run_tests or read_facts first.")
    return tuple(dict.fromkeys(name for choice in source.choices for name in choice.variables))


def domain_labels(paths: Sequence[FilePath]) -> list[str]:
    """A domain is named after its file, or else its sheet, or else its whole path: the first that tells all apart."""
    whole = [*map(str, paths)]
    for labels in ([Path(path).stem for path in whole], [path.rpartition("#")[2] for path in whole], whole):
        if len(set(labels)) == len(labels):
            return labels
    raise InputError("one file is given twice. Give each domain's file once.")


def _is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)


def _several(items: Any, single: Any) -> list[Any]:
    return [items] if isinstance(items, single) else list(items)


def _as_graph(source: Any, **options: Any) -> Any:
    return Graph.of(source) if isinstance(source, list | tuple) else formats.read_graph(source, **options)
