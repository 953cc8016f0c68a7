"""The result of `separate`: a verdict for each set, the best one, and the checks on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dsep_engine.adaptation.candidates import NEAR_TIE
from dsep_engine.adaptation.checks import coverage
from dsep_engine.adaptation.checks.backtest import Backtest, ratio_cell
from dsep_engine.adaptation.checks.invariance import Invariance
from dsep_engine.adaptation.checks.power import Sensitivity
from dsep_engine.adaptation.checks.transfer import Transfer
from dsep_engine.adaptation.prediction import Given, target_predictions
from dsep_engine.queries.answers import Answers
from dsep_engine.render import text
from dsep_engine.values.answers import Answer
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Facts
from dsep_engine.values.statements import quote

if TYPE_CHECKING:
    import pandas as pd

    from dsep_engine.data.dataset import Dataset
    from dsep_engine.formats.output import FilePath

FALLBACKS = ("all", "invariant")
_SHOWN = 10  # rows


class Abstention(InputError):
    """No set of features is known to transfer, so nothing is predicted."""


@dataclass(frozen=True, repr=False)
class SetAnswer(Answer):
    """The answer for one set. From data, `error` is its cross-validated 1 - R² in the source domains."""

    given: tuple[str, ...] = ()
    error: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"given": list(self.given), "error": self.error}


@dataclass(frozen=True, repr=False, kw_only=True)
class SeparatingSets(Answers[SetAnswer]):
    """An answer for each set that was tried: all subsets of `features` if `exhaustive`.

    `labelled` holds each proved set's trial on labelled target rows, and `model_errors` the source errors of the
    user's own model. `sensitivity`, `gaps` and `backtest` bear on the best set, which holds no `unusable`
    feature. `choice` says how the sets were chosen, and any `mediators` found no room in the problem.
    """

    target: str
    shift: str
    features: tuple[str, ...]
    exhaustive: bool
    all_features_error: float | None
    facts: Facts = field(compare=False)
    data: Dataset | None = field(default=None, compare=False)
    choice: str = ""
    unusable: Mapping[str, str] = field(default_factory=dict)
    mediators: Given = ()
    stopped_early: bool = False
    place: str = "the target domain"
    cause: str = "the shift"
    invariance: Invariance | None = None
    labelled: Mapping[Given, Transfer] = field(default_factory=dict)
    model_errors: Mapping[Given, float] = field(default_factory=dict)
    sensitivity: Sensitivity | None = None
    gaps: tuple[coverage.Gap, ...] = ()
    backtest: Backtest | None = None

    HEADER = ("S", *text.ANSWER_HEADER, "source error", "model error", "invariant", "on target labels", "")

    @property
    def proved(self) -> list[SetAnswer]:
        return [answer for answer in self.answers if answer.verdict == "proved"]

    @property
    def best(self) -> Given | None:
        """The proved set that predicts best and that no label rejects, or None.

        Near-ties go to the more confident, then the smaller.
        """
        return None if (answer := self.best_answer) is None else answer.given

    @property
    def best_answer(self) -> SetAnswer | None:
        errors = self.model_errors or {answer.given: answer.error or 0.0 for answer in self.proved}
        standing = [a for a in self.proved if a.given in errors and not self._rejected(a.given)]
        least = min((errors[answer.given] for answer in standing), default=0.0)
        tied = [answer for answer in standing if errors[answer.given] <= least * (1 + NEAR_TIE)]
        return min(tied, key=lambda a: (-a.confidence, len(a.given), errors[a.given], sorted(a.given)), default=None)

    @property
    def leading(self) -> Given | None:
        """The best set, or else the usable one nearest to it: by verdict, then error.

        Near-ties go to the more probable, then the smaller.
        """
        if (best := self.best) is not None:
            return best
        usable = [answer for answer in self.answers if not self._rejected(answer.given)]
        if (first := min(usable, key=self._rank, default=None)) is None:
            return None
        bar = (first.error or 0.0) * (1 + NEAR_TIE)
        tied = (a for a in sorted(usable, key=self._rank) if a.verdict == first.verdict and (a.error or 0.0) <= bar)
        return min(tied, key=lambda a: (-round(a.probability or 0.0, 1), len(a.given))).given

    @property
    def warnings(self) -> list[str]:
        """What speaks against relying on the proofs."""
        found = [coverage.warning(self.gaps)] if self.gaps else []
        if rejected := sum(transfer.rejected for transfer in self.labelled.values()):
            found.append(
                f"The labelled target rows reject {text.count(rejected, 'proved set')}. A test erred, the predictor "
                f"extrapolates badly, or the shift acts on {quote(self.target)} after all."
            )
        return found + ([self.backtest.conclusion()] if self.backtest and self.backtest.failures else [])

    def choose(self, fallback: str | None = None) -> tuple[Given, str]:
        """The features to predict from, and on what grounds: "proved", or the `fallback` if there is no best set.

        The fallbacks are "all" features, and the best predictor that is "invariant" in the sources.
        """
        if fallback is not None:
            require_known(fallback, FALLBACKS, "fallback")
        if self.best is not None:
            return self.best, "proved"
        if fallback == "all":
            return tuple(
                name for name in self.features if name not in self.unusable
            ), "fallback: all features, not proved"
        if fallback is None:
            raise Abstention(
                f"no features are proved to transfer. To predict anyway, name a fallback: {' or '.join(FALLBACKS)}."
            )
        invariant = [a for a in self.answers if self._invariant(a.given) and not self._rejected(a.given)]
        if not invariant:
            raise Abstention("no features are proved to transfer, and no set that was tried is invariant either.")
        chosen = min(invariant, key=lambda answer: (answer.error or 0.0, len(answer.given)))
        return chosen.given, "fallback: invariant in the sources, not proved"

    def predict(self, fallback: str | None = None) -> pd.DataFrame:
        """Least-squares predictions for the target domain, indexed by the rows' positions in the data.

        `covered` says whether the sources have rows like this one. Raises `Abstention` where `choose` does.
        """
        if (data := self.data) is None:
            raise InputError("predictions need data, and these are test results. Give the data table.")
        given, grounds = self.choose(fallback)
        table = target_predictions(data, given).to_frame(f"predicted {self.target}")
        return table.assign(covered=coverage.covered(data, given), features=text.braced(given), grounds=grounds)

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML page. It gives reasons if the sets were found with `explain=True`."""
        from dsep_engine.adaptation.report import write_report

        write_report(self, path, self.facts if self.exhaustive else None, self.data, self.best or self.features)

    def headline(self) -> str:
        scope = f"{text.count(len(self), 'set')}{'' if self.exhaustive else ' tried'}"
        return f"{quote(self.target)} _||_ {quote(self.shift)} | S, for {scope}: {text.tally(self)}"

    def rows(self) -> list[tuple[str, ...]]:
        """The cells under `HEADER`, best first."""
        best, leading = self.best_answer, self.leading
        ranked = sorted(self.answers, key=lambda answer: (answer.given != leading, *self._rank(answer)))
        return [
            (
                text.braced(a.given),
                *text.answer_cells(a),
                _error(a.error),
                _error(self.model_errors.get(a.given)),
                {True: "yes", False: "no", None: ""}[self._invariant(a.given)],
                ratio_cell(self.labelled.get(a.given)),
                "best" * (a is best),
            )
            for a in ranked
        ]

    def conclusion(self) -> str:
        """The finding and its condition, in plain words."""
        return self._no_proof() if (best := self.best_answer) is None else self._recommendation(best)

    def selection(self) -> str:
        """How the sets were chosen, and which features can never be in the best."""
        by_fault: dict[str, list[str]] = {}
        for name, fault in self.unusable.items():
            by_fault.setdefault(fault, []).append(name)
        faults = "; ".join(f"{text.some(names)} ({fault})" for fault, names in by_fault.items())
        return f"{self.choice} {f'Never recommended: {faults}.' * bool(faults)}".strip()

    def findings(self) -> str:
        return text.blocks(
            text.paragraph(self.conclusion()),
            *(text.paragraph(f"Warning: {warning}") for warning in self.warnings),
            text.paragraph(self.headline()),
            text.table(self.HEADER, self.rows(), f"<{text.ANSWER_ALIGN}>><<<", _SHOWN),
            text.paragraph(self.selection()),
            text.paragraph(str(self.sensitivity or "")),
            text.paragraph(str(self.invariance or "")),
            str(self.backtest or ""),
        )

    def _rank(self, answer: SetAnswer) -> tuple[float, ...]:
        lacking = not set(answer.given).isdisjoint(self.unusable)
        return lacking, text.VERDICTS.index(answer.verdict), answer.error or 0, -answer.confidence

    def _invariant(self, given: Given) -> bool | None:
        return None if self.invariance is None else self.invariance.tested.get(given)

    def _rejected(self, given: Given) -> bool:
        lacking = not set(given).isdisjoint(self.unusable)
        return lacking or (given in self.labelled and self.labelled[given].rejected)

    def _recommendation(self, best: SetAnswer) -> str:
        target = quote(self.target)
        what = (
            f"a predictor of {target} from {text.joined(best.given)}" if best.given else f"the distribution of {target}"
        )
        meaning = f"If {self.cause} does not change {target} directly, then {what} carries over to {self.place}."
        if best.error is None:
            rank = "the most confident of the proved sets" if self.exhaustive else "the first set that was proved"
            reason = f"It is {rank}; with data, sets would be ranked by how well they predict."
        else:
            reason = (
                f"Its source error (cross-validated 1 - R², linear) is {_error(best.error)}, "
                f"against {_error(self.all_features_error)} for all features."
            )
        return f"{meaning} Best set: {text.braced(best.given)}. {reason}"

    def _no_proof(self) -> str:
        target = quote(self.target)
        if self.proved:
            causes = {"fails on the labelled target rows": self.labelled, "holds an unusable feature": self.unusable}
            cause = " or ".join(cause for cause, applies in causes.items() if applies)
            return f"No features can be recommended for {self.place}. Every proved set {cause}."
        finding = (
            f"No features are proved to carry over to {self.place}, even if {self.cause} does not change {target} "
            "directly."
        )
        verdicts = {answer.verdict for answer in self.answers}
        if "unknown" in verdicts:
            reason = "The search stopped before every set was settled."
        elif self.mediators:
            reason = (
                f"More of the possible causes of {target} differ there than one proof can take; "
                f"{text.some(self.mediators)} found no room. --exclude leaves out those that you know to be no "
                "cause."
            )
        elif self.stopped_early:
            reason = "None of the sets tried is provable. Others may be: raise --top."
        elif "open" in verdicts:
            reason = (
                "No set is provable from these tests. The open ones may still transfer: more rows, another source "
                "domain or background knowledge (--assume) could settle them."
            )
        else:
            reason = (
                f"No set is provable: these tests say that {target} depends on the shift whichever features are "
                "given. A refuted set may still predict well, but nothing guarantees it."
            )
        tried = self.backtest.on_top_set() if self.backtest else ""
        way_on = "The predict command needs no proof." * (self.data is not None)
        return " ".join(filter(None, [finding, reason, tried, way_on]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "conclusion": self.conclusion(),
            "best": None if self.best is None else list(self.best),
            "target": self.target,
            "shift": self.shift,
            "exhaustive": self.exhaustive,
            "selection": self.selection(),
            "unusable": dict(self.unusable),
            "mediators": list(self.mediators),
            "all_features_error": self.all_features_error,
            "detectable": self.sensitivity and self.sensitivity.to_dict(),
            "uncovered": [gap.to_dict() for gap in self.gaps],
            "labelled": [transfer.to_dict() for transfer in self.labelled.values()],
            "backtest": self.backtest and [each.to_dict() for each in self.backtest.rounds],
            "icp": self.invariance and self.invariance.to_dict(),
            "warnings": self.warnings,
        } | super().to_dict()

    def to_pandas(self) -> pd.DataFrame:
        given = [answer.given for answer in self]
        columns = {"error": [answer.error for answer in self], "invariant": list(map(self._invariant, given))}
        return super().to_pandas().assign(given=given, **columns)


def _error(error: float | None) -> str:
    return "" if error is None else f"{error:.3f}" if error >= 0.001 else f"{error:.1e}"
