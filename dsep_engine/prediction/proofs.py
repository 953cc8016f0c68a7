"""What the engine proves about the shift: which mechanisms it changes, of which kind it is, and which sets transfer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from dsep_engine.adaptation.separate import proved_sets, separating_sets
from dsep_engine.adaptation.sets import SeparatingSets
from dsep_engine.data.dataset import Dataset
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.ensembles import Ensembles
from dsep_engine.queries.results import Basis
from dsep_engine.values.answers import Answer
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.statements import Ancestor, And, Confounded, Edge, Or, Separated, Statement

SCOPE = 7  # variables, contexts included: the proofs should take no longer than the prediction
_GROUP = 4
_OF_EACH = ("none", "target")  # the kinds that one shifted feature refutes
_TESTED = 1.0  # nats for a direction that rests on tests

Claim = tuple[str, str]  # a topic and a name
HELPS = ("helps", "unlabelled rows can help")


@dataclass(frozen=True, eq=False)
class Proofs:
    """Only the `sets` assume that the shift spares the outcome. The `answers` to the `questions` leave that open.

    If `partial`, they rest on some of the features alone.
    """

    basis: Basis
    sets: SeparatingSets
    answers: dict[Claim, Answer]
    partial: bool = False

    def directions(self) -> list[Assumption]:
        """Which features the outcome is proved to cause, or not to: hard where that follows from assumptions alone."""
        found = []
        for (topic, _), answer in self.answers.items():
            if topic == "effects" and answer.verdict in ("proved", "refuted"):
                weight = math.inf if math.isinf(min(answer.bounds, key=abs)) else _TESTED
                found.append(Assumption(answer.statement if answer.verdict == "proved" else ~answer.statement, weight))
        return found


def prove(ensembles: Ensembles, data: Dataset, judged: Sequence[str], budget: Budget, top: int | None = None) -> Proofs:
    """One problem around the outcome answers most. The `judged` features that it lacks get problems of their own."""
    named = [name for assumption in ensembles.assumptions for name in assumption.statement.names()]
    # No set transfers if the shift is known to act on the outcome, so that is kept from the search for one.
    acting = Edge(str(data.shift), str(data.target))
    stated = [each for each in ensembles.assumptions if each.hard and each.statement in (acting, ~acting)]
    rest, options = [each for each in ensembles.assumptions if each not in stated], ensembles.options
    ensembles = replace(ensembles, assumptions=rest, options=replace(options, probabilities=False))  # none for sets
    unassuming = partial(_unassuming, stated, options.probabilities)
    ensemble = ensembles.within(SCOPE, list(dict.fromkeys(named))[:SCOPE], budget)
    searched, seeking, acts = ensemble, ensemble.start(budget).share(0.4), acting in (each.statement for each in stated)
    if not acts and ensemble.data is not None and ensemble.data.is_local and proved_sets(ensemble, seeking, top)[0]:
        # A proof is claimed only if it stands on all the tests that `separate` runs.
        searched = ensembles.around((), budget.share(0.6))
        seeking = searched.start(budget).share(0.5)
    sets = separating_sets(searched, top=top, budget=seeking)
    sets = replace(sets, answers=[]) if acts else sets
    target, shift, free = sets.target, sets.shift, unassuming(ensemble)
    features = [name for name in ensemble.variables if name != target and name not in ensemble.facts.context]
    if not features:
        return Proofs(free.basis(), sets, {})
    asked = [questions(target, shift, features, choice.context) for choice in free.choices]
    heard = free.answer_each([[*each.values()] for each in asked], budget.share(0.7))
    answers = dict(zip(asked[0], heard, strict=True))
    others = [name for name in judged if name not in (*ensemble.variables, *ensemble.facts.context)]
    for group in (others[start : start + _GROUP] for start in range(0, len(others), _GROUP)):
        if not budget.expired:
            further = unassuming(ensembles.within(SCOPE, group, budget.share(0.6)))
            edges = further.answer([Edge(shift, name) for name in group], further.start(budget.share(0.6)))
            answers |= {("changes", name): edge for name, edge in zip(group, edges, strict=True)}
    if {*data.columns} <= {*ensemble.variables, *sets.unusable, *data.context}:
        return Proofs(free.basis(), sets, answers)
    note = "With features left out of the proofs, they can show that a mechanism is spared, but not that it changed."
    return Proofs(free.basis(note), sets, {key: _on_the_table(key, one) for key, one in answers.items()}, partial=True)


def _unassuming(stated: Sequence[Assumption], probabilities: bool, ensemble: Ensemble) -> Ensemble:
    """The same problem, assuming of the shift's edge into the outcome only what the user `stated`."""
    options = replace(ensemble.options, probabilities=probabilities)
    free = Ensemble(ensemble.facts, [*stated, *ensemble.assumptions[1:]], None, options, ensemble.study)
    free.remarks = ensemble.remarks
    return free


def _on_the_table(claim: Claim, answer: Answer) -> Answer:
    """What a verdict on some variables says of all: an edge may run through the others, and those may shift too."""
    stands = claim[0] == "effects" or (answer.verdict == "refuted" and (claim[0] == "changes" or claim[1] in _OF_EACH))
    return answer if stands or answer.verdict == "unknown" else replace(answer, confidence=0.0, bounds=(0.0, 0.0))


def questions(target: str, shift: str, features: Sequence[str], context: Sequence[str]) -> dict[Claim, Statement]:
    """Whether each mechanism changes, each kind of shift holds, the outcome causes each feature, and rows can help."""
    others = tuple(name for name in context if name != shift)
    same_outcome = Separated.pair(target, shift, others)
    covariate = Separated.pair(target, shift, (*features, *others))
    same_given_outcome = Separated(tuple(features), (shift,), (target, *others))
    return {
        **{("changes", name): Edge(shift, name) for name in (*features, target)},
        ("kinds", "none"): And((same_outcome, same_given_outcome)),
        ("kinds", "covariate"): covariate,
        ("kinds", "target"): same_given_outcome,
        ("kinds", "conditional"): And((same_outcome, ~same_given_outcome, ~covariate)),
        ("kinds", "generalised target"): And((~same_outcome, ~same_given_outcome, ~covariate)),
        **{("effects", name): Ancestor(target, name) for name in features},
        HELPS: Or(tuple(link(target, name) for name in features for link in (Edge, Confounded))),
    }
