"""Ranked ways to settle open sets, as values and as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dsep_engine.adaptation.separate import SetAnswer
from dsep_engine.queries.parts import entries
from dsep_engine.queries.results import CAVEAT, Frame, Result, frame
from dsep_engine.render import text
from dsep_engine.values.spelling import spelled
from dsep_engine.values.statements import Statement, quote

Names = tuple[str, ...]
_SETS_SHOWN = 4


@dataclass(frozen=True)
class Outcome:
    """If all of `results` hold, or `reference` is the reference domain, the engine proves and refutes these sets.

    The verdicts were checked. `chance` is an estimate.
    """

    results: tuple[Statement, ...]
    proves: tuple[Names, ...]
    refutes: tuple[Names, ...]
    chance: float
    reference: str | None = None

    @property
    def condition(self) -> str:
        return f"the reference is {self.reference}" if self.reference else " and ".join(map(str, self.results))

    def to_dict(self) -> dict[str, Any]:
        return entries(self, "results", "reference", "proves", "refutes", estimated_chance=round(self.chance, 3))

    def __str__(self) -> str:
        sides = (("proves", self.proves), ("refutes", self.refutes))
        effect = "; ".join(f"{verb} {_sets(sets)}" for verb, sets in sides if sets)
        return f"If {self.condition} ({_percent(self.chance)}): {effect}."


@dataclass(frozen=True)
class Suggestion:
    """A "test" or piece of "knowledge" that decides `statement`, or a "domain" that randomises `variable`.

    With neither, the knowledge wanted is the reference domain. `share` estimates how much of what is open it settles.
    """

    kind: str
    share: float
    outcomes: tuple[Outcome, ...]
    statement: Statement | None = None
    variable: str | None = None

    @property
    def action(self) -> str:
        if self.variable is not None:
            return f"Add a source domain in which {quote(self.variable)} is randomised"
        if self.statement is None:
            return "Name the source domain that shares the target's mechanism (--reference)"
        return f"Test {self.statement}" if self.kind == "test" else f"Find out whether {self.statement}"

    def to_dict(self) -> dict[str, Any]:
        step = entries(self, "kind", "action", "statement", "variable")
        return step | entries(self, estimated_share=round(self.share, 3), outcomes=self.outcomes)


@dataclass(frozen=True, repr=False, kw_only=True)
class Suggestions(Result):
    """Suggestions, best first, for those `answers` that are open. `finished` is false if time ran out."""

    target: str
    shift: str
    answers: Sequence[SetAnswer]
    suggestions: Sequence[Suggestion]
    finished: bool

    def __iter__(self) -> Iterator[Suggestion]:
        return iter(self.suggestions)

    def __len__(self) -> int:
        return len(self.suggestions)

    def __getitem__(self, position: int) -> Suggestion:
        return self.suggestions[position]

    def _with(self, verdict: str) -> list[Names]:
        return [answer.given for answer in self.answers if answer.verdict == verdict]

    @property
    def open(self) -> list[Names]:
        return self._with("open")

    @property
    def advice(self) -> str:
        """What to do where the suggestions do not say."""
        target, lines = quote(self.target), []
        if self._with("unknown") or not self.finished:
            cause = "You interrupted the search" if self.basis.interrupted else "Time ran out"
            lines.append(f"{cause}. Before any experiment, try one set with --given. {self.basis.advice}")
        elif self.open and not self.suggestions:
            lines.append(
                "No single step of the kinds asked for was found that settles an open set. Several together may: "
                "a query with --explain shows two graphs that disagree about a set."
            )
        elif not self.open and self._with("proved"):
            lines.append(
                "None of these sets is open, so no experiment is needed. The assumption below is left to check, which "
                f"takes some rows with {target} from the target domain. To see what would make weak verdicts "
                "firmer, raise --min-confidence."
            )
        elif not self.open:
            lines.append(
                "Nothing is open: each set asked about is refuted, and only evidence against the present tests could "
                f"change that. Measure further variables that may lie between the shift and {target}, or collect "
                f"{target} in the target domain."
            )
        if self.open and any(abs(answer.confidence) > 0 and answer.verdict == "open" for answer in self.answers):
            lines.append("Some sets lean one way by less than the margin, so more rows may settle them too.")
        return " ".join(lines)

    def findings(self) -> str:
        heading = f"{quote(self.target)} _||_ {quote(self.shift)} | S, for {text.count(len(self.answers), 'set')}"
        standing = [f"{name}: {_sets(sets, 12)}" for name in text.VERDICTS[:3] if (sets := self._with(name))]
        steps = (
            text.section(
                f"{rank}. {step.action}: settles {_percent(step.share)} of what is open", map(str, step.outcomes)
            )
            for rank, step in enumerate(self, 1)
        )
        title = f"{heading}: {text.tally(self.answers)}"
        return text.blocks(text.section(title, standing) or title, *steps, text.paragraph(self.advice))

    def to_dict(self) -> dict[str, Any]:
        found = entries(self, "suggestions", "open", advice=spelled(self.advice) or None)
        return found | entries(self, "finished", "target", "shift", "answers") | super().to_dict()

    def to_pandas(self) -> Frame:
        """One row an outcome."""
        rows = [
            (rank, step.kind, step.action, step.share, each.condition, each.chance, each.proves, each.refutes)
            for rank, step in enumerate(self, 1)
            for each in step.outcomes
        ]
        columns = ["rank", "kind", "action", "estimated_share", "outcome", "estimated_chance", "proves", "refutes"]
        return frame(rows, columns)

    def __repr__(self) -> str:
        key = (
            "The engine checked what each outcome proves and refutes, taking the outcome as certain; a weak test "
            "result may not be enough. Percentages and the ranking are estimates from a sample of the graphs that "
            "fit, and outcomes can overlap. "
        )
        closing = text.paragraph(key * bool(self.suggestions) + CAVEAT)
        unchecked = text.paragraph(self.basis.unchecked)
        return text.blocks(self.basis.warning(), self.findings(), unchecked, str(self.basis), closing)


def _percent(share: float) -> str:
    return f"about {share:.0%}" if share >= 0.01 else "an estimated 1% or less"


def _sets(sets: Sequence[Names], limit: int = _SETS_SHOWN) -> str:
    rest = f" and {len(sets) - limit} more" if len(sets) > limit else ""
    return ", ".join(map(text.braced, sets[:limit])) + rest
