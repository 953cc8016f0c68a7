"""Predictions for the target domain, with what is proved about the shift and what is estimated."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from dsep_engine.adaptation.sets import SeparatingSets
from dsep_engine.data.columns import Floats
from dsep_engine.data.dataset import Dataset
from dsep_engine.prediction.comparison import Comparison
from dsep_engine.prediction.findings import Finding
from dsep_engine.prediction.model import Expected, Predictor
from dsep_engine.queries.results import Result
from dsep_engine.render.shown import Reported
from dsep_engine.values.errors import InputError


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
        return "none" if chances.pop("none", 0) > 0.5 else next(iter(chances), None)

    @property
    def grounds(self) -> str:
        """In one line, what is estimated and what is proved."""
        return self.words("grounds")

    @property
    def moves(self) -> dict[str, Floats]:
        """How far each feature's mean moved in standard deviations, or the share of each of its coded levels.

        The features that the shift most likely acts on come first, and then those that moved furthest.
        """
        chances, found = {each.name: round(each.estimate or 0, 1) for each in self.changes}, {}
        if self.data is not None:
            for name, coder in self.predictor.coding.coders.items():
                values = self.data.columns[name].values[self.data.is_target]
                found[name] = coder(values[~np.isnan(values)]).mean(axis=0)
        return dict(sorted(found.items(), key=lambda move: (-chances.get(move[0], 0), -np.abs(move[1]).max())))

    def to_pandas(self) -> pd.DataFrame:
        """One row for each row of the target domain, indexed by its position in the data."""
        if self.table is None:
            raise InputError("an estimator keeps no rows. Call its predict.")
        return self.table.assign(grounds=self.grounds)

    def to_dict(self) -> dict[str, Any]:
        coding = self.predictor.coding
        measure = "rmse" if coding.classes is None else "error rate"
        return super().to_dict() | {"shift": self.sets.shift, "measure": measure, "dropped": coding.dropped}
