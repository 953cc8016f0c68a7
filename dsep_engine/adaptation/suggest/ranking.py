"""What would settle the open sets? A sample of graphs ranks the experiments, and the engine checks every claim."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from dsep_engine.adaptation.separate import SetAnswer, separating_sets
from dsep_engine.adaptation.suggest.experiments import KINDS, MAX_SYSTEM, Catalogue, Experiment
from dsep_engine.adaptation.suggest.plausible import ROUNDING, Flags, GraphSample, Reading, Row, sample_plausible
from dsep_engine.adaptation.suggest.suggestions import Outcome, Suggestion, Suggestions
from dsep_engine.engine import Reasoner
from dsep_engine.graphs.mixed import Graph
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.statements import And, Separated, Statement

MAX_SETS = 32  # open sets that are pursued
_MAX_STARTS = 8
_MAX_OUTCOMES = 6
_MAX_CHECKS = 24  # for one experiment
_SPARE = 3  # experiments of each kind that are checked beyond those asked for
_UNSCORED = 1e9  # stands for a loss that time did not suffice to find


def suggest(
    ensemble: Ensemble, *, given: Sequence[str] | None = None, kinds: Collection[str] = KINDS, top: int = 5
) -> Suggestions:
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    kinds = [require_known(kind, KINDS, "kind of suggestion") for kind in kinds]
    budget = ensemble.budget
    answers, notes = _standing(ensemble, given, budget)
    if ensemble.options.solver == "sat" and "domain" in kinds and len(kinds) > 1:
        kinds.remove("domain")
        notes.append("New domains were not considered, since --solver sat cannot reason about interventions.")
    pursued = sorted(
        (a for a in answers if a.verdict == "open"), key=lambda a: (a.error or 0, len(a.given), sorted(a.given))
    )
    if len(pursued) > MAX_SETS:
        notes.append(f"Suggestions are for {MAX_SETS} of the open sets, the best predictors or else the smallest.")
        del pursued[MAX_SETS:]
    found: list[Suggestion] = []
    if pursued:
        with budget.interruptible():
            found += _naming_the_reference(ensemble, pursued, budget) if "knowledge" in kinds else []
            _Planner(ensemble, pursued, kinds, budget, notes).plan(found, top)
    found.sort(key=lambda step: (-round(step.share, 2), KINDS.index(step.kind)))
    leaders = {step.kind: step for step in reversed(found)}
    return Suggestions(
        target=str(ensemble.target),
        shift=str(ensemble.facts.shift),
        answers=answers,
        suggestions=[step for rank, step in enumerate(found) if rank < top or step is leaders[step.kind]],
        finished=not (pursued and budget.expired),
        basis=ensemble.basis(*notes),
    )


def _standing(ensemble: Ensemble, given: Sequence[str] | None, budget: Budget) -> tuple[Sequence[SetAnswer], list[str]]:
    """The verdicts as they are now, in at most half of the time."""
    if given is None:
        sets = separating_sets(ensemble, budget=budget.share(0.5), exact=False)
        return sets.answers, [] if sets.exhaustive else ["Only promising sets were tried. --given asks about another."]
    statement = ensemble.read(Separated.pair(str(ensemble.target), str(ensemble.facts.shift), given))
    [answer] = ensemble.answer([statement], budget.share(0.5), exact=False)
    return [SetAnswer(**vars(answer), given=tuple(given))], []


def _naming_the_reference(ensemble: Ensemble, sets: Sequence[SetAnswer], budget: Budget) -> list[Suggestion]:
    outcomes = []
    for reasoner in ensemble.reasoners if len(ensemble.choices) > 1 else ():
        answers = reasoner.answer([each.statement for each in sets], exact=False, budget=budget.share(0.1))
        proves, refutes = (
            tuple(each.given for each, answer in zip(sets, answers, strict=True) if answer.verdict == verdict)
            for verdict in ("proved", "refuted")
        )
        if proves or refutes:
            outcomes.append(Outcome((), proves, refutes, 1 / len(ensemble.choices), reasoner.facts.reference))
    share = sum(each.chance * len(each.proves + each.refutes) for each in outcomes) / len(sets)
    return [Suggestion("knowledge", share, tuple(outcomes))] if outcomes else []


class _Planner:
    def __init__(
        self, ensemble: Ensemble, sets: Sequence[SetAnswer], kinds: Collection[str], budget: Budget, notes: list[str]
    ) -> None:
        self.ensemble, self.sets, self.kinds, self.budget = ensemble, sets, kinds, budget
        self.margin = ensemble.reasoners[0].margins.usual
        self.least = [reasoner.best_graph(budget=self.budget.share(0.1)).loss for reasoner in ensemble.reasoners]
        plausible = [self._plausible(choice) for choice in range(len(ensemble.choices))]
        self.catalogue = Catalogue(ensemble, self._scope(plausible[0], notes), kinds)
        rows = [
            self._row(graph, choice, belief / len(plausible))
            for choice, beliefs in enumerate(plausible)
            for graph, belief in beliefs.items()
            if not self.budget.expired
        ]
        self.pool = GraphSample(*map(np.array, zip(*rows, strict=True))) if rows else None

    def plan(self, found: list[Suggestion], top: int) -> None:
        """Check experiments in order of promise, for as long as one may still earn a place in `found`."""
        if self.pool is None:
            return
        tried = dict.fromkeys(self.kinds, 0)
        for promise, experiment in self._by_promise(self.pool):
            if self.budget.expired:
                return
            as_good = [step.kind for step in found if round(step.share, 2) >= round(promise, 2)]
            if tried[experiment.kind] < top + _SPARE and (len(as_good) < top or experiment.kind not in as_good):
                tried[experiment.kind] += 1
                found += self._checked(self.pool, experiment)

    def _plausible(self, choice: int) -> dict[Graph, float]:
        reasoner, count = self.ensemble.reasoners[choice], len(self.ensemble.choices)
        # An outcome may leave only graphs a margin above the best, and their counterexamples lie a margin above those.
        ceiling = self.least[choice] + 2 * self.margin + ROUNDING
        reasoner.answer([each.statement for each in self.sets], exact=False, budget=self.budget.share(0.1))
        sides = [side for each in self.sets for side in (each.statement, ~each.statement)]
        fits = [reasoner.best_graph(side, budget=Budget(0)) for side in sides]
        starts = list(dict.fromkeys(fit.graph for fit in fits if fit.graph and fit.loss <= ceiling))
        sampled = sample_plausible(reasoner, starts[:_MAX_STARTS], ceiling, self.budget.share(0.3 / count))
        return sampled | dict.fromkeys(starts[_MAX_STARTS:], 0.0)

    def _scope(self, graphs: Collection[Graph], notes: list[str]) -> list[str]:
        """The contexts, and the system variables that most often neighbour the target, the shift or an open set."""
        ensemble = self.ensemble
        system = sorted(set(ensemble.variables) - set(ensemble.facts.context))
        if len(system) > MAX_SYSTEM:
            core = {name for each in self.sets for name in each.statement.names()}
            links = [edge.names() for graph in graphs for edge in graph.edges if core & set(edge.names())]
            near = [name for link in links for name in link]
            system = sorted(system, key=lambda name: (name != ensemble.target, -near.count(name)))[:MAX_SYSTEM]
            notes.append(f"Experiments were sought among {', '.join(system)} and the contexts.")
        return [*system, *sorted(set(ensemble.variables) & set(ensemble.facts.context))]

    def _row(self, graph: Graph, choice: int, belief: float) -> Row:
        excess = self.ensemble.reasoners[choice].loss(graph, budget=self.budget.share(0.1)) - self.least[choice]
        separates = [graph.holds(each.statement) for each in self.sets]
        return belief, min(excess, _UNSCORED), separates, self.catalogue.predictions(graph, choice)

    def _by_promise(self, pool: GraphSample) -> list[tuple[float, Experiment]]:
        """Each experiment that settles something in the sample, but only the first of a kind to split it one way."""
        scored, splits = [], set()
        for experiment in self.catalogue.experiments:
            if self.budget.expired:
                break
            seen = pool.predicts[:, experiment.columns.start : experiment.columns.stop]
            if (split := (experiment.kind, (seen ^ seen[0]).tobytes())) not in splits:
                splits.add(split)
                cells = pool.cells(experiment.columns)
                shares = np.array([np.abs(pool.verdicts(cell, self.margin)).mean() for cell in cells])
                if len(cells) > 1 and shares.any():
                    scored.append((float(shares @ [pool.belief[cell].sum() for cell in cells]), experiment))
        return sorted(scored, key=lambda pair: (-round(pair[0], 2), KINDS.index(pair[1].kind)))

    def _checked(self, pool: GraphSample, experiment: Experiment) -> list[Suggestion]:
        """The experiment with those outcomes that the engine confirms, if there are any."""
        confirmed: list[tuple[Reading, NDArray[np.int_]]] = []
        asked: list[Reading] = []
        budget = self.budget.share(0.4)
        while len(confirmed) < _MAX_OUTCOMES and len(asked) < _MAX_CHECKS and not budget.expired:
            settled = pool.settled(confirmed)
            guesses = ((cell, pool.verdicts(cell, self.margin)) for cell in pool.cells(experiment.columns))
            news = (
                (self._telling(pool, experiment, cell, guess), guess)
                for cell, guess in guesses
                if (guess.astype(np.bool_) & ~settled[cell.argmax()]).any()
            )
            if (pick := next(((r, guess) for r, guess in news if r not in asked), None)) is None:
                break
            asked.append(pick[0])
            verdicts = self._confirm(pool, *pick, budget)
            if verdicts.any():
                confirmed.append((pick[0], verdicts))
        if not confirmed:
            return []
        share = float(pool.belief @ pool.settled(confirmed).mean(axis=1))
        outcomes = sorted((self._outcome(pool, *each) for each in confirmed), key=lambda outcome: -outcome.chance)
        statement = None if experiment.variable else self.catalogue.statement(experiment.columns[0])
        return [Suggestion(experiment.kind, share, tuple(outcomes), statement, experiment.variable)]

    def _telling(self, pool: GraphSample, experiment: Experiment, cell: Flags, guess: NDArray[np.int_]) -> Reading:
        """Few of the cell's results that rule out every sampled graph against the guessed verdicts."""
        seen = pool.predicts[:, experiment.columns.start : experiment.columns.stop]
        differs = seen != seen[cell.argmax()]
        against = (np.where(pool.separates, -1, 1) == guess).any(axis=1)
        lost = pool.belief[~against] @ differs[~against]
        against &= differs.any(axis=1)
        reading = {}
        while against.any():
            place = int((differs[against].sum(axis=0) * (2 - lost)).argmax())
            reading[experiment.columns[place]] = bool(seen[cell.argmax(), place])
            against &= ~differs[:, place]
        return reading

    def _confirm(
        self, pool: GraphSample, reading: Reading, guess: NDArray[np.int_], budget: Budget
    ) -> NDArray[np.int_]:
        """The guessed verdicts that hold under every choice of reference. Graphs that defeat one join the pool."""
        verdicts = guess * bool(reading)
        for choice, reasoner in enumerate(self.ensemble.reasoners):
            outcome = And(self._results(reading, choice))
            claims = {
                place: each.statement if verdicts[place] > 0 else ~each.statement
                for place, each in enumerate(self.sets)
                if verdicts[place]
            }
            # Most claims fall or stand by one shared search for a good graph that has the outcome and breaks one.
            doubts = [~(outcome & ~claim) for claim in claims.values()]
            reasoner.answer(doubts, exact=False, budget=budget)
            counterexamples: dict[Graph, None] = {}
            for place, claim in claims.items():
                follows, counter = _follows(reasoner, outcome, claim, budget)
                verdicts[place] *= follows
                counterexamples.update({counter: None} if counter else {})
            for counter in counterexamples:
                pool.add(self._row(counter, choice, 0.0))
        return verdicts

    def _results(self, reading: Reading, choice: int = 0) -> tuple[Statement, ...]:
        statements = ((self.catalogue.statement(column, choice), holds) for column, holds in sorted(reading.items()))
        return tuple(statement if holds else ~statement for statement, holds in statements)

    def _outcome(self, pool: GraphSample, reading: Reading, verdicts: NDArray[np.int_]) -> Outcome:
        proves, refutes = (tuple(self.sets[int(i)].given for i in np.flatnonzero(verdicts == sign)) for sign in (1, -1))
        return Outcome(self._results(reading), proves, refutes, float(pool.belief[pool.matching(reading)].sum()))


def _follows(reasoner: Reasoner, outcome: Statement, claim: Statement, budget: Budget) -> tuple[bool, Graph | None]:
    """Whether assuming the outcome certainly proves the claim; if not, a graph that stands in the way, if known."""
    for for_support, for_counter in ((Budget(0), Budget(0)), (budget, Budget(0)), (budget, budget)):
        support = reasoner.best_graph(outcome & claim, budget=for_support)
        counter = reasoner.best_graph(outcome & ~claim, budget=for_counter)
        if support.graph and counter.bounds[0] - support.loss > reasoner.margins.usual + ROUNDING:
            return True, None
        if counter.graph and counter.loss - support.bounds[0] <= reasoner.margins.usual + ROUNDING:
            break
    return False, counter.graph
