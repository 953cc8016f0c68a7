"""A result that is a list of answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from dsep_engine.queries.explain import Explanation
from dsep_engine.queries.results import CAVEAT, Frame, Result, frame
from dsep_engine.render import text
from dsep_engine.values.answers import Answer

A = TypeVar("A", bound=Answer)


@dataclass(frozen=True, repr=False, kw_only=True)
class Answers(Result, Generic[A]):
    """Answers in the order asked, with the reasons for those that were explained."""

    answers: Sequence[A]
    explanations: Sequence[Explanation] = ()

    def __iter__(self) -> Iterator[A]:
        return iter(self.answers)

    def __len__(self) -> int:
        return len(self.answers)

    def __getitem__(self, position: int) -> A:
        return self.answers[position]

    def findings(self) -> str:
        return text.answer_table(self.answers, limit=None)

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
        return frame(rows, columns).astype({"probability": float})

    def _verification(self) -> str:
        checked = [answer for answer in self.answers if answer.verified is not None and answer.verdict != "unknown"]
        missed = [str(answer.statement) for answer in checked if not answer.verified]
        found = f"Verified: clingo or PySAT proved {len(checked) - len(missed):,} of {len(checked):,} verdicts again."
        late = f" Not reached in time: {'; '.join(missed[:5])}{f'; and {len(missed) - 5:,} more' * (len(missed) > 5)}."
        return (found + late * bool(missed)) * bool(checked)

    def _key(self) -> str:
        margin = self.basis.margin
        lines = ["Confidence, in nats, is how much worse the best graph that disagrees fits the tests."]
        if margin:
            raised = any(max(answer.margin, answer.refuting_margin) > margin for answer in self.answers)
            causes = f" ({self.basis.raised_margin:g} to prove a cause, or an edge against its own test)" * raised
            lines.append(f"A verdict needs more than {margin:g}{causes}.")
        if any(answer.verdict == "open" for answer in self.answers):
            lines.append("Open means that the evidence does not decide.")
        if any(answer.probability is not None for answer in self.answers):
            lines.append("Probability is an estimate, from a sample of graphs; it makes no verdict.")
        if not all(answer.exact for answer in self.answers):
            cause = "You interrupted the search" if self.basis.interrupted else "Time ran out"
            if all(answer.verdict != "unknown" for answer in self.answers):
                if self.basis.verdicts_only:
                    cause = "Only verdicts were asked for"
                elif not (self.basis.interrupted or self.basis.timed_out):
                    cause = "Confidences far past the margin are only bounded"
            lines.append(f"{cause}, so ~ marks an estimate; the verdict is unknown unless its bounds decide it.")
            if any(answer.verdict == "unknown" for answer in self.answers) and not self.basis.interrupted:
                lines.append(self.basis.advice)
        return " ".join([*lines, CAVEAT])

    def __repr__(self) -> str:
        return text.blocks(
            self.basis.warning(),
            self.findings(),
            text.paragraph(self._verification()),
            text.paragraph(self.basis.unchecked),
            *map(repr, self.explanations),
            str(self.basis),
            text.paragraph(self._key()),
        )
