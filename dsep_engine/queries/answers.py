"""A result that is a list of answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dsep_engine.queries.explain import Explanation
from dsep_engine.queries.results import Result
from dsep_engine.values.answers import Answer
from dsep_engine.values.deferred import Frame, frame_of


@dataclass(frozen=True, repr=False, kw_only=True)
class Answers[A: Answer](Result):
    """Answers in the order asked, with the reasons for those that were explained."""

    answers: Sequence[A]
    explanations: Sequence[Explanation] = ()

    template = "answers"

    def __iter__(self) -> Iterator[A]:
        return iter(self.answers)

    def __len__(self) -> int:
        return len(self.answers)

    def __getitem__(self, position: int) -> A:
        return self.answers[position]

    def to_dict(self) -> dict[str, Any]:
        reasons = {reason.answer.statement: reason.to_dict() for reason in self.explanations}
        answers = [
            answer.to_dict() | ({"explanation": reasons[answer.statement]} if answer.statement in reasons else {})
            for answer in self.answers
        ]
        return {"answers": answers} | super().to_dict()

    def to_pandas(self) -> Frame:
        """One row an answer. `lower` and `upper` are the certain bounds of the confidence."""
        rows = [(str(a.statement), a.verdict, a.confidence, *a.bounds, a.exact, a.probability) for a in self.answers]
        columns = ["statement", "verdict", "confidence", "lower", "upper", "exact", "probability"]
        return frame_of(rows, columns=columns).astype({"probability": float})
