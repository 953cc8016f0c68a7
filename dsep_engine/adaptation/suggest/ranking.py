"""What would settle the open sets? A sample of graphs ranks the experiments, and the engine checks every claim."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dsep_engine.adaptation.separate import SetAnswer, separating_sets
from dsep_engine.adaptation.suggest.experiments import KINDS, MAX_SYSTEM, Experiment, Menu
from dsep_engine.adaptation.suggest.rivals import ROUNDING, Flags, Pool, Reading, Row, sample_rivals
from dsep_engine.adaptation.suggest.suggestions import Outcome, Suggestion, Suggestions
from dsep_engine.engine import Reasoner
from dsep_engine.graphs.mixed import Graph
from dsep_engine.queries.panel import Panel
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
    panel: Panel, *, given: Sequence[str] | None = None, kinds: Collection[str] = KINDS, top: int = 5
) -> Suggestions:
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    kinds = [require_known(kind, KINDS, "kind of suggestion") for kind in kinds]
    budget = panel.budget
    answers, notes = _standing(panel, given, budget)
    if panel.options.solver == "sat" and "domain" in kinds and len(kinds) > 1:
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
        try:
            found += _naming_the_reference(panel, pursued, budget) if "knowledge" in kinds else []
            _Planner(panel, pursued, kinds, budget, notes).plan(found, top)
        except KeyboardInterrupt:
            budget.cancel()
    found.sort(key=lambda step: (-round(step.share, 2), KINDS.index(step.kind)))
    leaders = {step.kind: step for step in reversed(found)}
    return Suggestions(
        target=str(panel.target),
        shift=str(panel.facts.shift),
        answers=answers,
        suggestions=[step for rank, step in enumerate(found) if rank < top or step is leaders[step.kind]],
        finished=not (pursued and budget.expired),
        basis=panel.basis(*notes),
    )


def _standing(panel: Panel, given: Sequence[str] | None, budget: Budget) -> tuple[Sequence[SetAnswer], list[str]]:
    """The verdicts as they are now, in at most half of the time."""
    if given is None:
        hurried = copy(panel)
        hurried.options = replace(panel.options, exact=False)
        sets = separating_sets(hurried, budget=budget.share(0.5))
        return sets.answers, [] if sets.exhaustive else ["Only promising sets were tried. --given asks about another."]
    statement = panel.read(Separated.pair(str(panel.target), str(panel.facts.shift), given))
    [answer] = panel.answer([statement], budget.share(0.5), exact=False)
    return [SetAnswer(**vars(answer), given=tuple(given))], []


def _naming_the_reference(panel: Panel, sets: Sequence[SetAnswer], budget: Budget) -> list[Suggestion]:
    outcomes = []
    for reasoner in panel.reasoners if len(panel.choices) > 1 else ():
        answers = reasoner.answer([each.statement for each in sets], exact=False, budget=budget.share(0.1))
        proves, refutes = (
            tuple(each.given for each, answer in zip(sets, answers, strict=True) if answer.verdict == verdict)
            for verdict in ("proved", "refuted")
        )
        if proves or refutes:
            outcomes.append(Outcome((), proves, refutes, 1 / len(panel.choices), reasoner.facts.reference))
    share = sum(each.chance * len(each.proves + each.refutes) for each in outcomes) / len(sets)
    return [Suggestion("knowledge", share, tuple(outcomes))] if outcomes else []


class _Planner:
    def __init__(
        self, panel: Panel, sets: Sequence[SetAnswer], kinds: Collection[str], budget: Budget, notes: list[str]
    ) -> None:
        self.panel, self.sets, self.kinds, self.budget = panel, sets, kinds, budget
        self.margin = panel.reasoners[0].margin
        self.least = [reasoner.best_graph(budget=self._time(0.1)).loss for reasoner in panel.reasoners]
        rivals = [self._rivals(choice) for choice in range(len(panel.choices))]
        self.menu = Menu(panel, self._scope(rivals[0], notes), kinds)
        rows = [
            self._row(graph, choice, belief / len(rivals))
            for choice, beliefs in enumerate(rivals)
            for graph, belief in beliefs.items()
            if not self._time().expired
        ]
        self.pool = Pool(*map(np.array, zip(*rows, strict=True))) if rows else None

    def plan(self, found: list[Suggestion], top: int) -> None:
        """Check experiments in order of promise, for as long as one may still earn a place in `found`."""
        if self.pool is None:
            return
        tried = dict.fromkeys(self.kinds, 0)
        for promise, experiment in self._by_promise(self.pool):
            if self._time().expired:
                return
            as_good = [step.kind for step in found if round(step.share, 2) >= round(promise, 2)]
            if tried[experiment.kind] < top + _SPARE and (len(as_good) < top or experiment.kind not in as_good):
                tried[experiment.kind] += 1
                found += self._checked(self.pool, experiment)

    def _time(self, fraction: float = 1.0) -> Budget:
        return self.budget.share(fraction)

    def _rivals(self, choice: int) -> dict[Graph, float]:
        reasoner, count = self.panel.reasoners[choice], len(self.panel.choices)
        # An outcome may leave only graphs a margin above the best, and their rivals lie a margin above those.
        ceiling = self.least[choice] + 2 * self.margin + ROUNDING
        reasoner.answer([each.statement for each in self.sets], exact=False, budget=self._time(0.1))
        sides = [side for each in self.sets for side in (each.statement, ~each.statement)]
        fits = [reasoner.best_graph(side, budget=Budget(0)) for side in sides]
        starts = list(dict.fromkeys(fit.graph for fit in fits if fit.graph and fit.loss <= ceiling))
        sampled = sample_rivals(reasoner, starts[:_MAX_STARTS], ceiling, self._time(0.3 / count))
        return sampled | dict.fromkeys(starts[_MAX_STARTS:], 0.0)

    def _scope(self, graphs: Collection[Graph], notes: list[str]) -> list[str]:
        """The contexts, and the system variables that most often neighbour the target, the shift or an open set."""
        panel = self.panel
        system = sorted(set(panel.variables) - set(panel.facts.context))
        if len(system) > MAX_SYSTEM:
            core = {name for each in self.sets for name in each.statement.names()}
            links = [edge.names() for graph in graphs for edge in graph.edges if core & set(edge.names())]
            near = [name for link in links for name in link]
            system = sorted(system, key=lambda name: (name != panel.target, -near.count(name)))[:MAX_SYSTEM]
            notes.append(f"Experiments were sought among {', '.join(system)} and the contexts.")
        return [*system, *sorted(set(panel.variables) & set(panel.facts.context))]

    def _row(self, graph: Graph, choice: int, belief: float) -> Row:
        excess = self.panel.reasoners[choice].loss(graph, budget=self._time(0.1)) - self.least[choice]
        separates = [graph.holds(each.statement) for each in self.sets]
        return belief, min(excess, _UNSCORED), separates, self.menu.predictions(graph, choice)

    def _by_promise(self, pool: Pool) -> list[tuple[float, Experiment]]:
        """Each experiment that settles something in the sample, but only the first of a kind to split it one way."""
        scored, splits = [], set()
        for experiment in self.menu.experiments:
            if self._time().expired:
                break
            seen = pool.predicts[:, experiment.columns.start : experiment.columns.stop]
            if (split := (experiment.kind, (seen ^ seen[0]).tobytes())) not in splits:
                splits.add(split)
                cells = pool.cells(experiment.columns)
                shares = np.array([np.abs(pool.verdicts(cell, self.margin)).mean() for cell in cells])
                if len(cells) > 1 and shares.any():
                    scored.append((float(shares @ [pool.belief[cell].sum() for cell in cells]), experiment))
        return sorted(scored, key=lambda pair: (-round(pair[0], 2), KINDS.index(pair[1].kind)))

    def _checked(self, pool: Pool, experiment: Experiment) -> list[Suggestion]:
        """The experiment with those outcomes that the engine confirms, if there are any."""
        confirmed: list[tuple[Reading, NDArray[np.int_]]] = []
        asked: list[Reading] = []
        budget = self._time(0.4)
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
        statement = None if experiment.variable else self.menu.statement(experiment.columns[0])
        return [Suggestion(experiment.kind, share, tuple(outcomes), statement, experiment.variable)]

    def _telling(self, pool: Pool, experiment: Experiment, cell: Flags, guess: NDArray[np.int_]) -> Reading:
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

    def _confirm(self, pool: Pool, reading: Reading, guess: NDArray[np.int_], budget: Budget) -> NDArray[np.int_]:
        """The guessed verdicts that hold under every choice of reference. Graphs that defeat one join the pool."""
        verdicts = guess * bool(reading)
        for choice, reasoner in enumerate(self.panel.reasoners):
            outcome = And(self._results(reading, choice))
            claims = {
                place: each.statement if verdicts[place] > 0 else ~each.statement
                for place, each in enumerate(self.sets)
                if verdicts[place]
            }
            # Most claims fall or stand by one shared search for a good graph that has the outcome and breaks one.
            doubts = [~(outcome & ~claim) for claim in claims.values()]
            reasoner.answer(doubts, exact=False, budget=budget)
            rivals: dict[Graph, None] = {}
            for place, claim in claims.items():
                follows, rival = _follows(reasoner, outcome, claim, budget)
                verdicts[place] *= follows
                rivals.update({rival: None} if rival else {})
            for rival in rivals:
                pool.add(self._row(rival, choice, 0.0))
        return verdicts

    def _results(self, reading: Reading, choice: int = 0) -> tuple[Statement, ...]:
        statements = ((self.menu.statement(column, choice), holds) for column, holds in sorted(reading.items()))
        return tuple(statement if holds else ~statement for statement, holds in statements)

    def _outcome(self, pool: Pool, reading: Reading, verdicts: NDArray[np.int_]) -> Outcome:
        proves, refutes = (tuple(self.sets[int(i)].given for i in np.flatnonzero(verdicts == sign)) for sign in (1, -1))
        return Outcome(self._results(reading), proves, refutes, float(pool.belief[pool.matching(reading)].sum()))


def _follows(reasoner: Reasoner, outcome: Statement, claim: Statement, budget: Budget) -> tuple[bool, Graph | None]:
    """Whether assuming the outcome certainly proves the claim; if not, a graph that stands in the way, if known."""
    for for_support, for_rival in ((Budget(0), Budget(0)), (budget, Budget(0)), (budget, budget)):
        support = reasoner.best_graph(outcome & claim, budget=for_support)
        rival = reasoner.best_graph(outcome & ~claim, budget=for_rival)
        if support.graph and rival.bounds[0] - support.loss > reasoner.margin + ROUNDING:
            return True, None
        if rival.graph and rival.loss - support.bounds[0] <= reasoner.margin + ROUNDING:
            break
    return False, rival.graph
