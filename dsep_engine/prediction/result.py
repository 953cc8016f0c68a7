"""Predictions for the target domain, with what is proved about the shift and what is estimated."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dsep_engine.adaptation.sets import SeparatingSets
from dsep_engine.data.dataset import Dataset
from dsep_engine.prediction.comparison import Comparison
from dsep_engine.prediction.findings import Finding
from dsep_engine.prediction.model import Expected, Predictor
from dsep_engine.queries.results import Result
from dsep_engine.render.shown import Reported
from dsep_engine.values.errors import InputError

_LIKELY = 0.5


@dataclass(frozen=True)
class Move:
    """A feature's mean moved by `size` standard deviations or, for a `level`, its share by that much from `before`.

    With this `chance`, the shift acts on the feature itself.
    """

    name: str
    size: float
    level: str | None
    before: float
    chance: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Prediction(Result, Reported):
    """`labels` is the number of target labels used. If every target row had one, `scored` is the error on them.

    `changes` are on each variable's mechanism and `kinds` on each kind of shift. `helps` is on whether unlabelled rows
    can tell anything of the outcome. `corrected` and `doubt` are those of the `predictor`.
    """

    target: str
    rows: int
    labels: int
    predictor: Predictor = field(compare=False)
    sets: SeparatingSets = field(compare=False)
    changes: list[Finding]
    kinds: list[Finding]
    helps: Finding
    expected: Expected
    corrected: float
    doubt: float
    scored: float | None
    comparison: Comparison | None
    warnings: tuple[str, ...]
    table: pd.DataFrame | None = field(compare=False)
    data: Dataset | None = field(compare=False)

    template = "prediction"
    JSON = (
        *("target", "rows", "labels", "grounds", "anchor", "corrected", "doubt", "expected", "scored", "warnings"),
        *("kind", "kinds", "changes", "helps", "comparison"),
    )

    @property
    def anchor(self) -> tuple[str, ...] | None:
        return self.sets.best

    @property
    def kind(self) -> str | None:
        """The likeliest kind of shift, if the rows suffice to say. No shift at all is a case of two other kinds."""
        chances = {each.name: each.estimate for each in self.kinds if each.estimate and each.verdict != "refuted"}
        return "none" if chances.pop("none", 0) > _LIKELY else next(iter(chances), None)

    @property
    def grounds(self) -> str:
        """In one line, what is estimated and what is proved."""
        return self.words("grounds")

    @property
    def changed(self) -> list[str]:
        """The variables on which the shift likely acts."""
        return [each.name for each in self.changes if (each.estimate or 0) > _LIKELY]

    @property
    def moves(self) -> list[Move]:
        """The features that the shift most likely acts on come first, and then those that moved furthest."""
        if self.data is None:
            return []
        chances, found = {each.name: each.estimate for each in self.changes}, []
        for name, coder in self.predictor.coding.coders.items():
            column = self.data.columns[name]
            sizes = coder(column.values[self.data.is_target & ~np.isnan(column.values)]).mean(axis=0)
            place = np.abs(sizes).argmax()
            level = None if coder.levels is None else column.levels[int(coder.levels[place])]
            found.append(Move(name, sizes[place], level, coder.centre[place], chances.get(name)))
        return sorted(found, key=lambda move: (-round(move.chance or 0, 1), -abs(move.size), move.name))

    def to_pandas(self) -> pd.DataFrame:
        """One row for each row of the target domain, indexed by its position in the data."""
        if self.table is None:
            raise InputError("an estimator keeps no rows. Call its predict.")
        return self.table.assign(grounds=self.grounds)

    def to_dict(self) -> dict[str, Any]:
        coding = self.predictor.coding
        measure = "rmse" if coding.classes is None else "error rate"
        return super().to_dict() | {"shift": self.sets.shift, "measure": measure, "dropped": coding.dropped}
