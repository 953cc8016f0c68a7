"""Why a verdict came out as it did."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from dsep_engine.engine import Reasoner
from dsep_engine.graphs.mixed import Graph
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.render.shown import Shown
from dsep_engine.values.answers import Answer
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.facts import Fact, Facts
from dsep_engine.values.statements import Statement

SOLVING_SHARE = 0.7  # of the time limit, where the rest is kept for explanations
Part = Fact | Assumption


@dataclass(frozen=True)
class Witness:
    """A graph, and what it overrules. `reference` is the choice of reference domain that it was fitted under."""

    graph: Graph
    loss: float
    exact: bool
    overruled: tuple[Part, ...]
    reference: str | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class Explanation(Shown):
    """The reasons for an answer.

    `holds` and `fails` are the best graphs in which the statement is true and false, where there are such.
    For a proof or a refutation, `reasons` is a minimal set of facts and assumptions that entails it when taken as
    hard, and `price` is what the nearest graph that disagrees overrules and the best one does not.
    `complete` is false if time ran out first. A `surveyed` answer has only its own reasons, and no graphs.
    """

    answer: Answer
    holds: Witness | None = None
    fails: Witness | None = None
    reasons: tuple[Part, ...] | None = None
    price: tuple[Part, ...] = ()
    complete: bool = False
    surveyed: bool = False

    template = "explanation"
    JSON = ("reasons", "holds", "fails", "price", "complete")


def overruled_by(graph: Graph, reasoner: Reasoner) -> tuple[Part, ...]:
    """The facts and assumptions whose weights make up a graph's loss, heaviest first."""
    assumptions = (*reasoner.assumptions, *reasoner.jci_assumptions)
    parts: list[Part] = [*reasoner.facts.select(graph.overrules(reasoner.facts))]
    parts += [assumption for assumption in assumptions if not graph.holds(assumption.statement)]
    return tuple(sorted(parts, key=lambda part: -part.weight))


def explain_all(ensemble: Ensemble, answers: Sequence[Answer], budget: Budget) -> list[Explanation]:
    explanations = [Explanation(answer=answer) for answer in answers]
    with budget.interruptible():
        for done, answer in enumerate(answers):
            explanations[done] = _explained(answer, ensemble, budget.share(min(1.0, 2 / (len(answers) - done))))
    return explanations


def _explained(answer: Answer, ensemble: Ensemble, budget: Budget) -> Explanation:
    for_it, against = _deciding(ensemble, answer, budget)
    holds, holds_exact = _witness(for_it, answer.statement, ensemble, budget.share(1 / 3))
    fails, fails_exact = _witness(against, ~answer.statement, ensemble, budget.share(1 / 2))
    found = Explanation(answer=answer, holds=holds, fails=fails, complete=holds_exact and fails_exact)
    if answer.verdict not in ("proved", "refuted"):
        return found
    proved = answer.verdict == "proved"
    best, rival, denial = (holds, fails, ~answer.statement) if proved else (fails, holds, answer.statement)
    if best is None:
        return replace(found, complete=False)
    conceded, reasons = set(best.overruled), None
    price = tuple(part for part in (rival.overruled if rival else ()) if part not in conceded)
    # A graph that met all that the best one meets would fit as well, so it too would agree.
    met: list[Part] = [a for a in (*for_it.jci_assumptions, *for_it.assumptions) if a not in conceded]
    with suppress(TimeoutError):
        reasons = for_it.conflict([*met, *_kept_by(best.graph, for_it.facts)], keep=[denial], budget=budget)
    return replace(found, price=price, reasons=reasons, complete=found.complete and reasons is not None)


def _kept_by(graph: Graph, facts: Facts) -> list[Fact]:
    """The facts that spare the graph some loss."""
    contradicted, pairs = graph.contradicts(facts), facts.pair_numbers()
    separated = facts.once & (contradicted != facts.independent)
    credited = np.isin(pairs, pairs[facts.once & facts.independent & (facts.weight > 0)])
    kept = facts.select(~contradicted & ((facts.weight > 0) | (separated & credited)))
    # A pair may earn its credit by a separation whose test narrowly rejects it.
    doubtful = facts.select(separated & credited & ~np.isin(pairs, pairs[separated & facts.independent]))
    return [*kept, *(replace(fact, independent=True, weight=0.0) for fact in doubtful)]


def _deciding(ensemble: Ensemble, answer: Answer, budget: Budget) -> tuple[Reasoner, Reasoner]:
    """The choices of reference in which to look for a graph for, and one against, the statement."""
    if len(ensemble.reasoners) == 1:
        return ensemble.reasoners[0], ensemble.reasoners[0]
    share = 1 / (2 * len(ensemble.reasoners))
    heard = [(r.answer([answer.statement], budget=budget.share(share))[0], r) for r in ensemble.reasoners]
    weakest, reasoner = min(heard, key=lambda pair: abs(pair[0].confidence))
    if weakest.verdict == answer.verdict:
        return reasoner, reasoner
    heard.sort(key=lambda pair: pair[0].confidence)
    return heard[-1][1], heard[0][1]


def _witness(reasoner: Reasoner, where: Statement, ensemble: Ensemble, budget: Budget) -> tuple[Witness | None, bool]:
    """The best graph in which a statement holds, and whether it is certain that none is better."""
    fit = reasoner.best_graph(where, budget=budget)
    if fit.graph is None:
        return None, fit.exact
    reference = reasoner.facts.reference if len(ensemble.choices) > 1 else None
    return Witness(fit.graph, fit.loss, fit.exact, overruled_by(fit.graph, reasoner), reference), fit.exact
