"""One reasoner for each choice of reference domain, answering as one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from dsep_engine.engine import Reasoner
from dsep_engine.queries.clashes import clash_of
from dsep_engine.queries.results import Basis
from dsep_engine.render import text
from dsep_engine.values.answers import Answer
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import Facts
from dsep_engine.values.grammar import parse
from dsep_engine.values.options import SolveOptions
from dsep_engine.values.parallel import has_cluster, side_by_side, workers
from dsep_engine.values.statements import Edge, Statement, quote

if TYPE_CHECKING:
    from dsep_engine.citests import Study
    from dsep_engine.data.dataset import Dataset

_ANYTHING = (-math.inf, math.inf)


def nearest_to_zero(confidences: Sequence[float]) -> float:
    """The confidence nearest to zero, or zero if signs differ.

    It never falls when one argument rises, so it also turns bounds into bounds.

    >>> nearest_to_zero([3.0, 2.0]), nearest_to_zero([-3.0, -2.0]), nearest_to_zero([3.0, -2.0])
    (2.0, -2.0, 0.0)
    """
    return max(0.0, min(confidences)) + min(0.0, max(confidences))


def _tighter(earlier: Answer, later: Answer) -> Answer:
    """A solve on another machine starts afresh, and may get less far than the one before it."""
    return later if earlier.bounds[0] <= later.bounds[0] and later.bounds[1] <= earlier.bounds[1] else earlier


@dataclass(eq=False, repr=False)
class Ensemble:
    """With `target`, which must have been hidden from the facts, it assumes no edge from their shift to it.

    `study` is the data behind the facts, if at hand. `budget` is that of the call in progress.
    """

    facts: Facts
    assumptions: Sequence[Assumption]
    target: str | None
    options: SolveOptions
    study: Study | None = None

    def __post_init__(self) -> None:
        facts, stated, self.budget = self.facts, tuple(self.assumptions), Budget(0)
        self.remarks: list[str] = []
        self.choices = (facts, *facts.alternatives)
        self.variables = tuple(name for name in facts.variables if all(name in c.variables for c in self.choices))
        for assumption in stated:
            self.read(assumption.statement)
        if self.target is not None and facts.shift is not None:
            no_edge = ~Edge(facts.shift, self.target)
            others = (other for other in stated if not (other.hard and other.statement == no_edge))
            stated = (Assumption(no_edge, source="the shift does not act on the target directly"), *others)
        self.assumptions = self.stated = stated  # a subclass adds to the former what it learns from the data
        self.reasoners = [Reasoner(choice, assume=stated, **vars(self.options)) for choice in self.choices]

    @property
    def data(self) -> Dataset | None:
        return None if self.study is None else self.study.data

    def start(self, budget: Budget) -> Budget:
        """Begin a call, all of whose work this budget covers."""
        self.budget = budget
        return budget

    def read(self, statement: str | Statement) -> Statement:
        """Parse a statement that must mean the same under every choice of reference."""
        parsed = parse(statement, dict.fromkeys(name for choice in self.choices for name in choice.variables))
        for name in parsed.names():
            if name not in self.variables:
                raise InputError(f"in '{parsed}': {name!r} depends on the reference domain. Name it with --reference.")
        return parsed

    def answer(self, statements: Sequence[Statement], budget: Budget, *, exact: bool = True) -> list[Answer]:
        return self.answer_each([statements] * len(self.choices), budget, exact=exact)

    def answer_each(
        self, wordings: Sequence[Sequence[Statement]], budget: Budget, *, exact: bool = True
    ) -> list[Answer]:
        """Answer questions that each choice of reference words in its own contexts."""
        verify = exact and self.options.verify  # only final answers ask for exactness
        heard = self._heard(wordings, budget.share(0.5 if verify else 1), exact and self.options.exact)
        for choice, reasoner in enumerate(self.reasoners if verify else ()):
            reached = reasoner.verify(
                [known[choice] for known in heard], budget.share(1 / (len(self.choices) - choice))
            )
            for known, verified in zip(heard, reached, strict=True):
                known[choice] = replace(known[choice], verified=verified)
        return [known[0] if len(self.choices) == 1 else self._combined(known) for known in heard]

    def _heard(self, wordings: Sequence[Sequence[Statement]], budget: Budget, exact: bool) -> list[dict[int, Answer]]:
        """For each question, its answer under each choice."""
        if len(self.reasoners) == 1:
            return [{0: answer} for answer in self.reasoners[0].answer(wordings[0], exact=exact, budget=budget)]
        heard: list[dict[int, Answer]] = [{} for _ in wordings[0]]
        # On one machine each solve already uses every core, and one choice can spare the next its work.
        width = workers(self.options.jobs) if has_cluster() else 1
        # Each round runs twice, so that time which one choice did not need goes to the others.
        for exactly in (False, False, True, True) if exact else (False, False):
            choices = range(len(self.reasoners))
            for start in choices[::width]:
                wanted = {
                    choice: pending
                    for choice in choices[start : start + width]
                    if (pending := [row for row, known in enumerate(heard) if self._wanted(known, choice, exactly)])
                }
                share = budget.share(min(1.0, width / (len(choices) - start)))
                limits: dict[str, Any] = {"exact": exactly, "budget": share, "part": min(width / len(choices), 1) / 2}
                tasks = [
                    partial(self.reasoners[c].answer, [wordings[c][row] for row in rows], **limits)
                    for c, rows in wanted.items()
                ]
                replies = []
                with budget.interruptible():
                    replies = side_by_side(tasks, 1 if width == 1 else self.options.jobs)
                # After Ctrl-C, asking again only reports what is known.
                for (choice, rows), answers in zip(wanted.items(), replies or [task() for task in tasks], strict=True):
                    for row, answer in zip(rows, answers, strict=True):
                        heard[row][choice] = _tighter(heard[row].get(choice, answer), answer)
        for choice, reasoner in enumerate(self.reasoners):  # a choice that no verdict needed still has a probability
            if unasked := [row for row, known in enumerate(heard) if choice not in known]:
                asked = [wordings[choice][row] for row in unasked]
                for row, answer in zip(unasked, reasoner.so_far(asked, budget), strict=True):
                    heard[row][choice] = answer
        return heard

    def _wanted(self, known: dict[int, Answer], choice: int, exactly: bool) -> bool:
        """Whether this choice can still add to what is known of a statement."""
        if not known:
            return True
        standing = [self._combined(known), *([known[choice]] if choice in known else [])]
        return not any(answer.exact if exactly else answer.verdict != "unknown" for answer in standing)

    def _combined(self, known: dict[int, Answer]) -> Answer:
        bounds = [known[choice].bounds if choice in known else _ANYTHING for choice in range(len(self.choices))]
        low, high = map(nearest_to_zero, zip(*bounds, strict=True))
        estimate = nearest_to_zero([a.confidence for a in known.values() if a.bounds != _ANYTHING] or [0.0])
        chances = [answer.probability for answer in known.values() if answer.probability is not None]
        chance = round(sum(chances) / len(chances), 3) if chances else None  # each choice is as likely as another
        answer = replace(known[0], confidence=min(max(estimate, low), high), bounds=(low, high), probability=chance)
        if answer.verified is None:
            return answer
        again = [each.bounds if each.verified else _ANYTHING for each in known.values()]
        low, high = map(nearest_to_zero, zip(*again, strict=True))
        return replace(answer, verified=replace(answer, bounds=(low, high)).verdict != "unknown")

    def basis(self, *notes: str, every_choice: bool = True) -> Basis:
        first, references = self.reasoners[0], [str(choice.reference) for choice in self.choices]
        if len(references) > 1 and every_choice:
            named = ", ".join(references)
            choices = "each choice of reference domain" + f" ({named})" * (named not in " ".join(self.facts.notes))
            notes = (f"A verdict is given only if it holds under {choices}; --reference picks one.", *notes)
        elif len(references) > 1:
            notes = (f"This result takes {references[0]} as the reference domain; --reference picks another.", *notes)
        clashes = (clash_of(reasoner, self.budget) for reasoner in (self.reasoners if every_choice else [first]))
        return Basis(
            variables=self.facts.variables,
            context=self.facts.context,
            facts=len(self.facts),
            graph_class=first.graph_class,
            jci=tuple(first.jci_assumptions),
            assumptions=tuple(self.assumptions),
            rules=bool(self.options.rules),
            margin=first.margins.usual,
            raised_margin=first.margins.raised,
            unchecked=self._unchecked(),
            notes=tuple(dict.fromkeys([*self.facts.notes, *self.remarks, *notes])),
            interrupted=self.budget.cancelled,
            stalled=any(reasoner.stalled for reasoner in self.reasoners),
            verdicts_only=not self.options.exact,
            strategies=tuple(sorted({name for reasoner in self.reasoners for name in reasoner.portfolio.used})),
            timed_out=self.budget.expired,
            clash=max(filter(None, clashes), key=lambda clash: (bool(clash.blamed), clash.loss), default=None),
        )

    def _unchecked(self) -> str:
        if self.target is None or self.facts.shift is None:
            return ""
        target = quote(self.target)
        among = text.listed(self.facts.variables) if self.data is None or not self.data.is_local else "of the table"
        return (
            f"Assumed, and not checkable without {target} in the target domain: there is no direct edge "
            f"{Edge(self.facts.shift, self.target)}, relative to the variables {among}. "
            f"If the shift acts on {target} directly, or through a variable that is not among these, the proofs are "
            "void whatever their confidence."
        )
