"""Ranked ways to settle open sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dsep_engine.adaptation.sets import SetAnswer
from dsep_engine.queries.results import Result
from dsep_engine.render.shown import record
from dsep_engine.values.deferred import Frame, frame_of
from dsep_engine.values.statements import Statement, quote

Names = tuple[str, ...]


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
        return record(self, "results", "reference", "proves", "refutes", estimated_chance=round(self.chance, 3))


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
        return record(self, "kind", "action", "statement", "variable", "outcomes", estimated_share=round(self.share, 3))


@dataclass(frozen=True, repr=False, kw_only=True)
class Suggestions(Result):
    """Suggestions, best first, for those `answers` that are open. `finished` is false if time ran out."""

    target: str
    shift: str
    answers: Sequence[SetAnswer]
    suggestions: Sequence[Suggestion]
    finished: bool

    template = "suggestions"
    JSON = ("suggestions", "open", "finished", "target", "shift", "answers")

    def __iter__(self) -> Iterator[Suggestion]:
        return iter(self.suggestions)

    def __len__(self) -> int:
        return len(self.suggestions)

    def __getitem__(self, position: int) -> Suggestion:
        return self.suggestions[position]

    @property
    def open(self) -> list[Names]:
        return [answer.given for answer in self.answers if answer.verdict == "open"]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"advice": self.words("advice") or None}

    def to_pandas(self) -> Frame:
        """One row an outcome."""
        rows = [
            (rank, step.kind, step.action, step.share, each.condition, each.chance, each.proves, each.refutes)
            for rank, step in enumerate(self, 1)
            for each in step.outcomes
        ]
        columns = ["rank", "kind", "action", "estimated_share", "outcome", "estimated_chance", "proves", "refutes"]
        return frame_of(rows, columns=columns)
