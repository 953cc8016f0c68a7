"""Predictions for the target domain, with what is proved about the shift and what is estimated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dsep_engine.prediction.comparison import Comparison
from dsep_engine.prediction.model import Expected, Predictor
from dsep_engine.prediction.proofs import Proofs
from dsep_engine.prediction.wording import percent, shown
from dsep_engine.queries.results import CAVEAT, Result
from dsep_engine.render import text
from dsep_engine.values.answers import Answer
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import quote

if TYPE_CHECKING:
    import pandas as pd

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


@dataclass(frozen=True)
class Finding:
    """A claim about the shift: the engine's `answer` from the tests, and the predictor's `estimate` of its chance."""

    name: str
    answer: Answer | None
    estimate: float | None

    def cells(self) -> tuple[str, ...]:
        tested = ("", "") if self.answer is None else (self.answer.verdict, text.probability(self.answer))
        return self.name, *tested, "" if self.estimate is None else f"{self.estimate:.2f}"

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, **({} if self.answer is None else self.answer.to_dict()), "estimate": self.estimate}


def _findings(answers: Mapping[str, Answer], estimates: Mapping[str, float]) -> list[Finding]:
    found = [Finding(name, answers.get(name), estimates.get(name)) for name in {**answers, **estimates}]
    return sorted(found, key=lambda each: -round(each.estimate or 0.0, 2))


@dataclass(frozen=True, repr=False, kw_only=True)
class Prediction(Result):
    """`labels` is the number of target labels used. If every target row had one, `scored` is the error on them."""

    target: str
    place: str
    rows: int
    labels: int
    predictor: Predictor = field(compare=False)
    proofs: Proofs = field(compare=False)
    anchor: tuple[str, ...] | None = None
    scored: float | None = None
    comparison: Comparison | None = None
    warnings: tuple[str, ...] = ()
    table: pd.DataFrame | None = field(default=None, compare=False)
    data: Dataset | None = field(default=None, compare=False)

    HEADER = ("verdict", "probability", "estimate")

    @property
    def changes(self) -> list[Finding]:
        """Whether the shift changes each variable's mechanism, likeliest first."""
        estimates = self.predictor.estimates.changes
        return _findings(self.proofs.changes, estimates and estimates | {self.target: self.predictor.doubt})

    @property
    def kinds(self) -> list[Finding]:
        return _findings(self.proofs.kinds, self.predictor.estimates.kinds)

    @property
    def kind(self) -> str | None:
        """The likeliest kind of shift that the tests do not refute, if the rows suffice to say."""
        standing = (each for each in self.kinds if self.proofs.partial or not _is(each.answer, "refuted"))
        return next((each.name for each in standing if each.estimate), None)

    @property
    def helps(self) -> Finding:
        """Whether unlabelled rows can tell anything of the outcome: it causes, or is confounded with, a feature."""
        return Finding("unlabelled rows can help", self.proofs.helps, self.predictor.estimates.effects)

    @property
    def expected(self) -> Expected:
        """The root mean squared error that is expected in the target domain, or the share of wrong classes."""
        expected, coding = self.predictor.expected, self.predictor.coding
        if self.classes:
            return expected
        return Expected(*(coding.unit[1] * error**0.5 for error in (expected.error, expected.low, expected.high)))

    @property
    def corrected(self) -> float:
        return self.predictor.corrected

    @property
    def doubt(self) -> float:
        return self.predictor.doubt

    @property
    def classes(self) -> bool:
        return self.predictor.coding.classes is not None

    @property
    def grounds(self) -> str:
        """In one line, what is estimated and what is proved."""
        share = self.predictor.corrected
        how = "uncorrected" if share < 0.05 else f"with weight {share:.2f} on a correction for the shift"
        labels = f", recalibrated on {text.count(self.labels, 'target label')}" if self.labels else ""
        proof = "no set is proved to transfer"
        if self.anchor is not None:
            proof = f"proved: {text.braced(self.anchor)} transfers unless the shift acts on {quote(self.target)}"
        return f"estimated: all features, {how}{labels}; {proof}"

    def to_pandas(self) -> pd.DataFrame:
        """One row for each row of the target domain, indexed by its position in the data."""
        if self.table is None:
            raise InputError("an estimator keeps no rows. Call its predict.")
        return self.table.assign(grounds=self.grounds)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page. It opens with the comparison, if one was asked for."""
        from dsep_engine.prediction.report import write_report

        write_report(self, self.comparison, path)

    def summary(self) -> list[str]:
        """The result in plain words."""
        expected = [shown(error, self.classes) for error in vars(self.expected).values()]
        measure = "share of wrong classes" if self.classes else "error (root mean square)"
        lines = [
            f"Predicted {quote(self.target)} for {text.count(self.rows, 'row')} of {self.place}. "
            f"The expected {measure} is {expected[0]}, and probably between {expected[1]} and {expected[2]}."
        ]
        if self.scored is not None:
            lines[0] += f" On the labels there, which were not used, it is {shown(self.scored, self.classes)}."
        return [*lines, self._shift_in_words(), self._help_in_words()]

    def _shift_in_words(self) -> str:
        if (kind := self.kind) is None:
            return "There are too few rows or features to tell what shifted."
        y, finding = quote(self.target), next(each for each in self.kinds if each.name == kind)
        sure = f"estimated chance: {percent(finding.estimate or 0)}"
        if _is(finding.answer, "proved") and not self.proofs.partial:
            sure = "proved"
        name = "no shift" if kind == "none" else f"{kind} shift"
        line = f"The likeliest account is {name} ({sure}): {_MEANINGS[kind].format(y=y)}."
        moved = [each.name for each in self.changes if (each.estimate or 0) > _LIKELY and each.name != self.target]
        if moved:
            line += f" The shift seems to act on {text.some(moved)}."
        return f"{line} The prediction gives {percent(self.predictor.doubt)} to the chance that it acts on {y} itself."

    def _help_in_words(self) -> str:
        helps, y = self.helps, quote(self.target)
        if _is(helps.answer, "proved") and not self.proofs.partial:
            return f"Unlabelled rows can help: {y} is proved to cause, or be confounded with, a feature."
        if _is(helps.answer, "refuted") and not self.proofs.partial:
            return f"Unlabelled rows cannot help: {y} is proved to cause, and be confounded with, no feature."
        chance = (
            "" if helps.estimate is None else f"; the estimated chance that it causes one is {percent(helps.estimate)}"
        )
        return (
            f"Unlabelled rows help only if {y} causes, or is confounded with, a feature. That is not settled{chance}."
        )

    def key(self) -> str:
        local = (
            f" The kinds are judged on {text.listed(self.proofs.effects)} alone. With features left out, a change can "
            "be refuted but not proved, and its probability counts changes that run through those."
        )
        return (
            f"Verdicts and probabilities come from the tests alone.{local * self.proofs.partial} "
            "Estimates also weigh how far the "
            "features moved, in a linear model without confounders; they are never proofs."
        )

    def findings(self) -> str:
        tables = [
            text.table((title, *self.HEADER), [each.cells() for each in found], "<<>>")
            for title, found in (("mechanism changes", self.changes), ("kind of shift", self.kinds))
            if found
        ]
        return text.blocks(
            *map(text.paragraph, self.summary()),
            text.paragraph(f"Grounds: {self.grounds}."),
            text.section("Warnings", self.warnings),
            "" if self.comparison is None else repr(self.comparison),
            *tables,
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "shift": self.proofs.sets.shift,
            "rows": self.rows,
            "labels": self.labels,
            "grounds": self.grounds,
            "anchor": None if self.anchor is None else list(self.anchor),
            "corrected": self.corrected,
            "doubt": self.doubt,
            "kind": self.kind,
            "kinds": [each.to_dict() for each in self.kinds],
            "changes": [each.to_dict() for each in self.changes],
            "helps": self.helps.to_dict(),
            "measure": "error rate" if self.classes else "rmse",
            "expected": vars(self.expected),
            "scored": self.scored,
            "dropped": self.predictor.coding.dropped,
            "warnings": list(self.warnings),
            "comparison": self.comparison and self.comparison.to_dict(),
        } | super().to_dict()

    def __repr__(self) -> str:
        return text.blocks(super().__repr__(), text.paragraph(f"{self.key()} {CAVEAT}"))


def _is(answer: Answer | None, verdict: str) -> bool:
    return answer is not None and answer.verdict == verdict
