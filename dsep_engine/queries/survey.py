"""Every relation in a wide table, from each pair's own tests and from exact solves on a few variables at a time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations
from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.citests import Study
from dsep_engine.citests.design import crossed_pair
from dsep_engine.citests.linear import unit_rows
from dsep_engine.citests.local import among, with_few_contexts
from dsep_engine.citests.screening import Screening
from dsep_engine.citests.separators import Separators
from dsep_engine.citests.table import Table, midranks
from dsep_engine.queries.answers import Answers
from dsep_engine.queries.clashes import STRONG, Clash
from dsep_engine.queries.ensembles import Ensembles, jobs_apart
from dsep_engine.queries.explain import Explanation, explain_all
from dsep_engine.queries.ledger import Ground, Ledger
from dsep_engine.queries.results import Basis
from dsep_engine.solvers import compilation
from dsep_engine.values.answers import Answer
from dsep_engine.values.assumptions import Assumption, jci_assumptions
from dsep_engine.values.budget import Budget
from dsep_engine.values.classes import GRAPH_CLASSES
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Fact
from dsep_engine.values.limits import MAX_SURVEYED
from dsep_engine.values.parallel import while_time_lasts
from dsep_engine.values.spelling import count
from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge, Relation, Statement
from dsep_engine.values.weighing import MARGIN, RAISED_MARGIN

if TYPE_CHECKING:
    from dsep_engine.solvers.chains import Drawn

Scope = tuple[str, ...]
_SCOPE = 6  # variables, of which the contexts take one place
_CONSULTED = 6  # graphs, for separating sets
_LIKELY, _NEVER = 0.3, 0.002  # shares of the sampled graphs
_SECOND_LOOK = 0.15  # what a confidence adds to the log odds, since the likelihood has seen the same rows
_COPY = 0.999  # a rank correlation
_ROWS_A_CELL = 100  # with fewer for a pair of them, ordered categories are taken as numbers
_NONE_SEPARATES, _UNTESTABLE = "no other set that was tried comes nearer", "but some sets could not be tested"
_WEAK_PASS = "the pass weighs little: it has little power, or weak dependences abound in this table"
_COMPILING = "The solver was still being compiled, which happens once. Run the command again in a minute."
_SEARCHED = "Assumed, since no search can try every set: a pair is adjacent if none of the likely sets separates it."


class Survey:
    """Sampled graphs choose the tests and the scopes, give the probabilities, and can withhold a refutation."""

    def __init__(self, ensembles: Ensembles, study: Study, budget: Budget, *notes: str) -> None:
        self._ensembles, self._study, self._budget, self._notes = ensembles, study, budget, notes
        self.options, self.variables, self.context = ensembles.options, study.data.variables, study.data.context
        if len(self.variables) > MAX_SURVEYED:
            raise InputError(
                f"{len(self.variables):,} variables exceed the limit of {MAX_SURVEYED} for judging every pair. Choose "
                "fewer with --variables, or ask `query` about causes with ~>."
            )
        options, sample = self.options, study.samples[0]
        self.data = data = replace(sample, columns=dict(sorted(sample.columns.items())))  # their order must not matter
        jci = "12" if crossed_pair(data) else options.jci or study.options.jci or "123"
        self._jobs = jobs_apart(study, ensembles.evidence, options)
        chosen = options.min_confidence
        self._margins = (RAISED_MARGIN, MARGIN) if chosen is None else (chosen, chosen)
        self._assumed = jci_assumptions(data.variables, data.context, jci)
        self._ledger = Ledger(data.variables, data.context, GRAPH_CLASSES[options.graph], self._margins[1])
        self._ledger.assume([*self._assumed, *ensembles.assumptions])
        self._screening = Screening(data, study.options, budget.share(0.8))
        separators = Separators(self._screening)
        self._drawn = self._draw(budget.share(0.5))
        shares = self._drawn.shares if self._drawn else np.zeros((3, *[len(data.variables)] * 2))
        self._shares = {Edge: shares[0], Confounded: shares[1], Ancestor: shares[2]}
        self._shares[Adjacent] = shares[0] + shares[0].T + shares[1]
        self._ledger.plausible = {kind: share > _LIKELY for kind, share in self._shares.items()}
        separators.search(self._drawn.graphs[:_CONSULTED] if self._drawn else [], self._shares[Adjacent])
        self._clash = self._judge_pairs(separators)
        self._few, scopes = with_few_contexts(data, ()), list(self._scopes())
        self._solved = self._solve(dict.fromkeys(scopes, ()), budget.share(0.9))
        for scope, found in zip(scopes, self._solved, strict=False):
            self._ledger.hear_local(found, scope)
        self._ledger.close()
        self._unfinished = set(map(frozenset, separators.unfinished))
        exact = all(answer.exact for found in self._solved for answer in found)
        self.is_complete = exact and len(self._solved) == len(scopes) and not self._unfinished

    def answer(self, relation: Relation) -> Answer:
        x, y = map(self._ledger.places.__getitem__, relation.names())
        ground, chance = self._ledger.settled(type(relation), x, y), None
        if math.isinf(ground.confidence):
            chance = float(ground.confidence > 0)
        elif self._drawn is not None:
            # The likelihood is blind to curves and to further evidence, so there the verdicts lead.
            leads = self._ensembles.evidence or (
                isinstance(relation, Adjacent) and ground.confidence > self._margins[0]
            )
            share = min(max(float(self._shares[type(relation)][x, y]), _NEVER), 1 - _NEVER)
            odds = share / (1 - share) * math.exp(min(max(ground.confidence, -6), 6) * (1 if leads else _SECOND_LOOK))
            chance = round(odds / (1 + odds), 6)
        finished = frozenset((x, y)) not in self._unfinished if isinstance(relation, Adjacent) else self.is_complete
        return self._answer(relation, ground, finished, chance)

    def blanket(self, name: str, wordings: dict[str, Statement]) -> list[Answer]:
        """Whether each of the other variables is in the Markov blanket of this one."""
        grounds = self._ledger.blanket(self._ledger.places[name])
        return [self._answer(said, grounds[self._ledger.places[x]], self.is_complete) for x, said in wordings.items()]

    def _answer(self, statement: Statement, ground: Ground, finished: bool, chance: float | None = None) -> Answer:
        low = high = confidence = ground.confidence
        if not (finished or math.isinf(confidence)):
            low, high = (confidence, math.inf) if confidence > 0 else (-math.inf, confidence or math.inf)
        grounds: dict[str, Any] = {"scope": ground.scope or statement.names(), "reasons": ground.reasons}
        return Answer(
            statement, confidence, (low, high), *self._margins, probability=chance, verified=ground.verified, **grounds
        )

    def explain(self, answers: Sequence[Answer], budget: Budget) -> list[Explanation]:
        """A verdict of a local problem is explained there."""
        asked: defaultdict[Scope, list[Statement]] = defaultdict(list)
        for answer in answers:
            x, y = map(self._ledger.places.__getitem__, answer.statement.names())
            if source := self._ledger.settled(type(answer.statement), x, y).source:
                asked[source].append(answer.statement)
        local = {why.answer.statement: why for some in self._solve(asked, budget) for why in some.explanations}
        return [
            replace(
                local.get(a.statement) or Explanation(answer=a, reasons=a.reasons, complete=True, surveyed=True),
                answer=a,
            )
            for a in answers
        ]

    def basis(self, *notes: str) -> Basis:
        bases, data = [found.basis for found in self._solved], self.data
        method = (
            f"Surveyed: {len(self._screening.known):,} tests in search of each pair's separating set, and exact solves "
            f"on {count(len(bases), 'small scope')}. --schedule adaptive solves the table as one problem instead."
        )
        clashes = filter(None, [self._clash, *(basis.clash for basis in bases)])
        remarks = self._screening.table.remarks if self._screening.known else ()
        return Basis(
            variables=self.variables,
            context=data.context,
            facts=len(self._screening.known) + sum(basis.facts for basis in bases),
            graph_class=self.options.graph,
            jci=self._assumed,
            assumptions=tuple(
                dict.fromkeys([*self._ensembles.assumptions, *(a for b in bases for a in b.assumptions)])
            ),
            rules=False,
            margin=self._margins[1],
            raised_margin=self._margins[0],
            unchecked=_SEARCHED,
            notes=(*data.notes, *remarks, *self._copies(), method, *self._ledger.notes, *self._notes, *notes),
            interrupted=self._budget.cancelled,
            verdicts_only=False,
            timed_out=not self.is_complete,
            strategies=("survey", *sorted({name for basis in bases for name in basis.strategies})),
            clash=max(clashes, key=lambda clash: (bool(clash.blamed), clash.loss), default=None),
        )

    def _copies(self) -> Iterator[str]:
        """Given either of two copies, nothing depends on the other, so the edges of both stay open."""
        names, ranks = self.data.variables, np.array([midranks(c.values) for c in self.data.columns.values()])
        alike = np.abs((unit := unit_rows(np.nan_to_num(ranks, nan=0.5))) @ unit.T) > _COPY
        if pairs := [f"{names[x]} and {names[y]}" for x, y in np.argwhere(np.triu(alike, 1))[:5]]:
            yield f"All but copies, which hide each other's edges: {'; '.join(pairs)}. --exclude one of each."

    def _draw(self, budget: Budget) -> Drawn | None:
        ready, data, results = False, self.data, self._screening.results
        with budget.interruptible():
            ready = not budget.expired and compilation.wait(self._budget.share(0.7).wait_until)
        if not ready:
            self._notes += (_COMPILING,) * (not compilation.compiled())
            return None
        from dsep_engine.solvers.chains import draw, sample_of

        columns = tuple(data.columns.values())
        cases = np.ones(len(data.rows)) if data.cases is None else data.cases
        worth = results["effective_rows"][~np.isnan(results["log_p"])]
        rows = max(float(np.quantile(worth, 0.75)), 2) if len(worth) else cases.sum()
        design = Table(columns, sum(1 << data.variables.index(name) for name in data.context)).design
        gaps = np.isnan([column.values for column in columns])
        counted = [c.levels and (c.scale == "nominal" or rows >= _ROWS_A_CELL * len(c.levels) ** 2) for c in columns]
        codes = np.where((np.array([*map(bool, counted)]) & ~gaps.any(axis=1))[:, None], [c.values for c in columns], 0)
        regressors = np.where(gaps[design.owner], np.nan, design.values)
        sample = sample_of(regressors, design.owner, codes, cases * rows / cases.sum(), *self._ledger.link_odds())
        budget = self._budget.share(0.5)  # compiling may have taken the first share
        return draw(sample, budget, self.options.jobs, "Sampling graphs" * self.options.progress)

    def _judge_pairs(self, separators: Separators) -> Clash | None:
        """Adjacency, by the loss of the pair alone. Returns the strong tests that hard assumptions overrule."""
        ledger, forced, blamed = self._ledger, list[Fact](), list[Assumption]()
        luck = round(0.9 * math.log(max(len(self.variables) / 20, 1))) / 2  # the more pairs, the more reject by chance
        for (x, y), facts in separators.facts().items():
            if not facts or ((x, y) in separators.unfinished and not any(f.independent for f in facts.values())):
                continue
            best = min(facts.values(), key=lambda f: (-f.weight if f.independent else f.weight, -f.details["log_p"]))
            confidence = -best.weight if best.independent else max(best.weight - luck, 0)
            reasons, used = [best], [best] if best.independent else list(facts.values())
            # A pass that no graph could meet without a rejected separation is owed to cancelling, or to little power.
            rivals = [[facts[s] for s in sets if s in facts] for sets in separators.proposed.get((x, y), ())]
            rejected = [[fact for fact in some if not fact.independent and fact.weight >= STRONG] for some in rivals]
            if best.independent and rejected and all(rejected):
                confidence, reasons = 0.0, [best, rejected[0][0]]
            remarks = [_WEAK_PASS] * (best.weight <= MARGIN) if best.independent else [_NONE_SEPARATES]
            if not best.independent and (x, y) in separators.untestable:
                confidence, remarks = 0.0, [_UNTESTABLE]
            scope = ledger.scope(name for fact in (*used, *reasons) for name in (fact.x, fact.y, *fact.given))
            assumed = ledger.settled(Adjacent, x, y)
            if math.isinf(assumed.confidence) and assumed.confidence * confidence < 0 and abs(confidence) >= STRONG:
                forced.append(best)
                blamed += assumed.reasons
            ledger.hear(Adjacent, x, y, Ground(confidence, scope, (*reasons, *remarks)))
            alone = facts.get(frozenset())
            if confidence < 0 and alone and alone.independent and not {alone.x, alone.y} & {*self.data.context}:
                ground = Ground(-alone.weight, ledger.scope([alone.x, alone.y, *alone.given]), (alone,))
                ledger.hear(Ancestor, x, y, ground)
                ledger.hear(Ancestor, y, x, ground)
        loss, overruled = sum(fact.weight for fact in forced), tuple(sorted(forced, key=lambda fact: -fact.weight))
        return Clash(loss, True, overruled, tuple(dict.fromkeys(blamed)), overruled) if forced else None

    def _scopes(self) -> Iterator[Scope]:
        """For each variable: its likely causes, which meet in it, its other neighbours, and then their causes."""
        names, edge, adjacent = self.data.variables, self._shares[Edge], self._shares[Adjacent]
        system = np.array([name not in self.data.context for name in names])
        joined = np.maximum(self._ledger.matrix(Adjacent) > MARGIN, adjacent) * system
        into, room = joined * (0.5 + edge.T + self._shares[Confounded] / 2), _SCOPE - bool(self.data.context)
        found = []
        for centre in np.flatnonzero(system & (joined > _LIKELY).any(axis=1)):
            scope = [centre]
            for member in scope:
                scope += [v for v in np.argsort(-into[member], kind="stable")[:room] if joined[member, v] > _LIKELY]
                scope[:] = list(dict.fromkeys(scope))[:room]
            found.append(frozenset(scope))
        widest = (scope for scope in dict.fromkeys(found) if not any(scope < other for other in found))
        return (tuple(names[place] for place in sorted(scope)) for scope in widest)

    def _solve(self, asked: dict[Scope, Any], budget: Budget) -> list[Answers[Answer]]:
        options, tasks = replace(self.options, jobs=1, progress=False, exact=True, probabilities=False), []
        for scope, statements in asked.items():
            part = Study([among(self._few, scope)], replace(self._study.options, jobs=1, progress=False))
            ensembles = replace(self._ensembles, source=part, options=options)
            tasks.append(partial(_solve_one, ensembles, part, statements, budget))
        return while_time_lasts(tasks, self._jobs, budget, "Local problems" * self.options.progress)


def _solve_one(ensembles: Ensembles, part: Study, explained: Sequence[Statement], budget: Budget) -> Answers[Answer]:
    """Every relation among the part's variables, or else these, with their explanations."""
    ensemble = ensembles.local(part, budget)
    ensemble.start(budget)
    names = [name for name in ensemble.variables if name not in part.data.context]
    asked = [kind(*pair) for kind in (Adjacent, Confounded) for pair in combinations(names, 2)]
    answers = ensemble.answer(explained or [*asked, *(Ancestor(*pair) for pair in permutations(names, 2))], budget)
    if not part.is_complete:
        answers = [replace(answer, bounds=(-math.inf, math.inf)) for answer in answers]
    explanations = explain_all(ensemble, answers if explained else [], budget)
    return Answers(answers=answers, explanations=explanations, basis=ensemble.basis())
