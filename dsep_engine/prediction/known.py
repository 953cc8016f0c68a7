"""What is believed of the shift before the target's rows are weighed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from dsep_engine.prediction.task import Task
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.statements import Ancestor, And, Edge, Not, Statement

_DOUBT, _CLASS_DOUBT = 0.14, 0.25  # new class shares are a common shift
_SURE = 20.0  # nats


@dataclass(frozen=True)
class Known:
    """`doubt` is the chance that the shift acts on the outcome, and `changes` the same for features.

    `effects` are the log odds that the outcome causes a feature. `anchor` is a set that is proved to transfer.
    """

    doubt: float
    changes: Mapping[str, float]
    effects: Mapping[str, float]
    anchor: tuple[str, ...] | None = None

    @classmethod
    def of(cls, task: Task, assumptions: Sequence[Assumption] = (), shifts: Sequence[str | None] = ()) -> Self:
        """Of several assumptions on one thing, the last counts. `shifts` are the contexts that mark the new domain."""
        target, effects, changes = task.target, {}, {}
        for claim, odds in (pair for each in assumptions for pair in _log_odds(each.statement, each.weight)):
            if claim.x in shifts and (isinstance(claim, Edge) or odds < 0):
                changes[claim.y] = 1 / (1 + math.exp(-odds))
            elif claim.x == target and (isinstance(claim, Ancestor) or odds > 0):
                effects[claim.y] = odds
            elif claim.y == target and odds > 0:
                effects[claim.x] = -odds
        return cls(changes.pop(target, _CLASS_DOUBT if task.outcome.levels else _DOUBT), changes, effects)

    @property
    def openness(self) -> float:
        """How far a dense shift, which acts on the outcome too, is allowed for: less if the user doubts that less."""
        return min(1.0, self.doubt / _DOUBT)


def _log_odds(statement: Statement, weight: float) -> Iterator[tuple[Edge | Ancestor, float]]:
    claim, sign = (statement.part, -1) if isinstance(statement, Not) else (statement, 1)
    if isinstance(claim, Edge | Ancestor):
        yield claim, sign * min(weight, _SURE)
    elif isinstance(statement, And):
        for part in statement.parts:
            yield from _log_odds(part, weight)
