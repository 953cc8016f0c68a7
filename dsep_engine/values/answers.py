"""What the engine says about one statement."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from dsep_engine.values.statements import Statement

Verdict = Literal["proved", "refuted", "open", "unknown"]


def json_number(value: float) -> float | str:
    """JSON has no infinities, so they are written as the strings "inf" and "-inf"."""
    return value if math.isfinite(value) else str(value)


@dataclass(frozen=True, repr=False)
class Answer:
    """A statement's confidence in nats: the least loss where it is false, minus the least loss where it is true.

    `bounds` are certain. Where they differ, `confidence` is an estimate between them.
    A proof must exceed `margin`, and a refutation `refuting_margin`.
    `scope` holds the variables whose tests it rests on.
    `reasons`, on a wide table, are the tests, assumptions and other verdicts that it follows from.
    `probability`, for facts from tests, estimates the chance that the statement is true. It never makes a verdict.
    `verified`, if that was asked for, says whether a library solver reached the same verdict in time.
    """

    statement: Statement
    confidence: float
    bounds: tuple[float, float]
    margin: float = 0.0
    refuting_margin: float = 0.0
    scope: tuple[str, ...] = field(default=(), kw_only=True, compare=False)
    reasons: tuple[Any, ...] = field(default=(), kw_only=True, compare=False)
    probability: float | None = field(default=None, kw_only=True, compare=False)
    verified: bool | None = field(default=None, kw_only=True, compare=False)

    @property
    def exact(self) -> bool:
        return self.bounds[0] == self.bounds[1]

    @property
    def verdict(self) -> Verdict:
        low, high = self.bounds
        if low > self.margin:
            return "proved"
        if high < -self.refuting_margin:
            return "refuted"
        return "open" if -self.refuting_margin <= low and high <= self.margin else "unknown"

    @property
    def rank(self) -> tuple[float, float]:
        """A key that sorts the likeliest first."""
        return -(self.probability or 0.0), -self.confidence

    def to_dict(self) -> dict[str, Any]:
        return {
            "statement": str(self.statement),
            "verdict": self.verdict,
            "confidence": json_number(self.confidence),
            "bounds": [json_number(bound) for bound in self.bounds],
            "exact": self.exact,
            "probability": self.probability,
            "scope": list(self.scope),
            **({"reasons": [*map(str, self.reasons)]} if self.reasons else {}),
        } | ({} if self.verified is None else {"verified": self.verified})

    def __repr__(self) -> str:
        low, high = self.bounds
        estimate = "" if self.exact else f" (an estimate; certainly between {low:.3f} and {high:.3f})"
        chance = "" if self.probability is None else f", probability {self.probability:.2f}"
        return f"{self.statement}: {self.verdict}, confidence {self.confidence:.3f}{estimate}{chance}"
