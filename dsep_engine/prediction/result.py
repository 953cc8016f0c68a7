"""Predictions for the target domain, with what is proved about the shift and what is estimated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dsep_engine.prediction.comparison import Comparison, shown
from dsep_engine.prediction.findings import Finding
from dsep_engine.prediction.model import Expected, Predictor
from dsep_engine.prediction.report import percent, write_report
from dsep_engine.queries.results import CAVEAT, Result
from dsep_engine.render import text
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import quote

if TYPE_CHECKING:
    import pandas as pd

    from dsep_engine.adaptation.sets import SeparatingSets
    from dsep_engine.data.dataset import Dataset
    from dsep_engine.formats.output import FilePath

_MEANINGS = {
    "none": "nothing that bears on {y} differs from the sources",
    "covariate": "the features are distributed differently, but tell {y} as before",
    "target": "{y} is distributed differently, but shows in the features as before",
    "conditional": "{y} is distributed as before, but shows differently in the features",
    "generalised target": "both the distribution of {y} and its relation to the features differ",
}
_LIKELY = 0.5


@dataclass(frozen=True, repr=False, kw_only=True)
class Prediction(Result):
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

    KEY = (
        "Verdicts come from the tests alone. Where one is open, the chance also weighs how far the features moved, in "
        "a linear model. A chance is never a proof."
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
        how = f"with weight {self.corrected:.2f} on a correction for the shift"
        labels = f", recalibrated on {text.count(self.labels, 'target label')}" if self.labels else ""
        proof = "no set is proved to transfer"
        if self.anchor is not None:
            proof = f"proved: {text.braced(self.anchor)} transfers unless the shift acts on {quote(self.target)}"
        return f"estimated: all features, {how if self.corrected >= 0.05 else 'uncorrected'}{labels}; {proof}"

    def to_pandas(self) -> pd.DataFrame:
        """One row for each row of the target domain, indexed by its position in the data."""
        if self.table is None:
            raise InputError("an estimator keeps no rows. Call its predict.")
        return self.table.assign(grounds=self.grounds)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page. It opens with the comparison, if one was asked for."""
        write_report(self, self.comparison, path)

    def summary(self) -> list[str]:
        """The result in plain words."""
        classes, y = self.predictor.coding.classes is not None, quote(self.target)
        error, low, high = (shown(each, classes) for each in vars(self.expected).values())
        measure = "share of wrong classes" if classes else "error (root mean square)"
        first = f"Predicted {y} for {text.count(self.rows, 'row')} of {self.sets.place}. "
        first += f"The expected {measure} is {error}, and probably between {low} and {high}."
        if self.scored is not None:
            first += f" On the labels there, which were not used, it is {shown(self.scored, classes)}."
        links = f"{y} causes, or is confounded with, a feature"
        return [first, self._shift_in_words(), f"Unlabelled rows can help only if {links}. {_sure(self.helps)}."]

    def _shift_in_words(self) -> str:
        if (kind := self.kind) is None:
            return "There are too few rows or features to tell what shifted."
        sure = _sure(next(each for each in self.kinds if each.name == kind))
        name = "no shift" if kind == "none" else f"{kind} shift"
        line = f"The likeliest account is {name}: {_MEANINGS[kind].format(y=quote(self.target))}. {sure}."
        moved = [each.name for each in self.changes if (each.estimate or 0) > _LIKELY]
        return line + f" The shift seems to act on {text.some(moved)}." * bool(moved)

    def tables(self) -> list[tuple[tuple[str, ...], list[tuple[str, ...]]]]:
        """The header and the rows of each table of findings."""
        return [
            ((title, "verdict", "chance"), [(each.name, each.verdict, percent(each.estimate)) for each in found])
            for title, found in (("mechanism changes", self.changes), ("kind of shift", self.kinds))
            if found
        ]

    def findings(self) -> str:
        return text.blocks(
            *map(text.paragraph, [*self.summary(), f"Grounds: {self.grounds}."]),
            text.section("Warnings", self.warnings),
            "" if self.comparison is None else repr(self.comparison),
            *(text.table(header, rows, "<<>", None) for header, rows in self.tables()),
        )

    def to_dict(self) -> dict[str, Any]:
        plain = ("target", "rows", "labels", "grounds", "corrected", "doubt", "kind", "scored")
        return {name: getattr(self, name) for name in plain} | {
            "shift": self.sets.shift,
            "anchor": None if self.anchor is None else list(self.anchor),
            "kinds": [each.to_dict() for each in self.kinds],
            "changes": [each.to_dict() for each in self.changes],
            "helps": self.helps.to_dict(),
            "measure": "rmse" if self.predictor.coding.classes is None else "error rate",
            "expected": vars(self.expected),
            "dropped": self.predictor.coding.dropped,
            "warnings": list(self.warnings),
            "comparison": self.comparison and self.comparison.to_dict(),
            **super().to_dict(),
        }

    def __repr__(self) -> str:
        return text.blocks(super().__repr__(), text.paragraph(f"{self.KEY} {CAVEAT}"))


def _sure(finding: Finding) -> str:
    if finding.estimate is None or finding.verdict in ("proved", "refuted"):
        return f"That is {finding.verdict or 'unknown'}"
    return f"The estimated chance of that is {percent(finding.estimate)}"
