"""The result of `separate`: a verdict for each set, the best one, and the checks on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dsep_engine.adaptation.candidates import NEAR_TIE
from dsep_engine.adaptation.checks import coverage
from dsep_engine.adaptation.checks.backtest import Backtest
from dsep_engine.adaptation.checks.invariance import Invariance
from dsep_engine.adaptation.checks.power import Sensitivity
from dsep_engine.adaptation.checks.transfer import Transfer
from dsep_engine.adaptation.prediction import Given, LeastSquares, labelled_sources
from dsep_engine.data.dataset import Dataset
from dsep_engine.queries.answers import Answers
from dsep_engine.queries.masking import untested
from dsep_engine.render import markup, text
from dsep_engine.render.shown import Reported, plain
from dsep_engine.values.answers import Answer
from dsep_engine.values.deferred import Frame, frame_of
from dsep_engine.values.errors import InputError, require_known
from dsep_engine.values.facts import Facts

FALLBACKS = ("all", "invariant")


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
class SeparatingSets(Answers[SetAnswer], Reported):
    """An answer for each set that was tried: at most `top` subsets of the `kept` features, or else all.

    `labelled` holds each proved set's trial on labelled target rows, and `model_errors` the source errors of the
    user's own model. `sensitivity`, `gaps` and `backtest` bear on the best set, which holds no `unusable`
    feature. Any `mediators` found no room in the problem. `domain` names the target domain, if it has a name.
    """

    target: str
    shift: str
    features: tuple[str, ...]
    kept: tuple[str, ...]
    top: int | None
    all_features_error: float | None
    facts: Facts = field(compare=False)
    data: Dataset | None = field(default=None, compare=False)
    unusable: Mapping[str, str] = field(default_factory=dict)
    mediators: Given = ()
    domain: str = ""
    invariance: Invariance | None = None
    labelled: Mapping[Given, Transfer] = field(default_factory=dict)
    model_errors: Mapping[Given, float] = field(default_factory=dict)
    sensitivity: Sensitivity | None = None
    gaps: tuple[coverage.Gap, ...] = ()
    backtest: Backtest | None = None

    template = "sets"
    JSON = ("best", "target", "shift", "exhaustive", "unusable", "mediators", "all_features_error", "warnings")

    @property
    def exhaustive(self) -> bool:
        return self.top is None and self.kept == self.features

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
        return markup.sentences(self, "warnings")

    @property
    def ranked(self) -> list[SetAnswer]:
        leading = self.leading
        return sorted(self.answers, key=lambda answer: (answer.given != leading, *self._rank(answer)))

    @property
    def untested(self) -> Facts | None:
        """The statements that could have a fact and lack it. None where not all were meant to be tested."""
        return untested(self.facts) if self.exhaustive else None

    def choose(self, fallback: str | None = None) -> tuple[Given, str]:
        """The features to predict from, and on what grounds: "proved", or the `fallback` if there is no best set.

        The fallbacks are "all" features, and the best predictor that is "invariant" in the sources.
        """
        if fallback is not None:
            require_known(fallback, FALLBACKS, "fallback")
        if self.best is not None:
            return self.best, "proved"
        if fallback == "all":
            usable = tuple(name for name in self.features if name not in self.unusable)
            return usable, "fallback: all features, not proved"
        if fallback is None:
            raise Abstention(
                f"no features are proved to transfer. To predict anyway, name a fallback: {' or '.join(FALLBACKS)}."
            )
        invariant = [a for a in self.answers if self.is_invariant(a.given) and not self._rejected(a.given)]
        if not invariant:
            raise Abstention("no features are proved to transfer, and no set that was tried is invariant either.")
        chosen = min(invariant, key=lambda answer: (answer.error or 0.0, len(answer.given)))
        return chosen.given, "fallback: invariant in the sources, not proved"

    def predict(self, fallback: str | None = None) -> Frame:
        """Least-squares predictions for the target domain, indexed by the rows' positions in the data.

        `covered` says whether the sources have rows like this one. Raises `Abstention` where `choose` does.
        """
        if (data := self.data) is None:
            raise InputError("predictions need data, and these are test results. Give the data table.")
        given, grounds = self.choose(fallback)
        predicted = LeastSquares(data, labelled_sources(data), np.flatnonzero(data.is_target)).predicted(given)
        levels = data.columns[self.target].levels
        values = np.array(levels)[predicted.argmax(axis=1)] if levels else predicted[:, 0]
        table = frame_of({f"predicted {self.target}": values}, data.rows[data.is_target])
        return table.assign(covered=coverage.covered(data, given), features=text.braced(given), grounds=grounds)

    def _rank(self, answer: SetAnswer) -> tuple[float, ...]:
        lacking = not set(answer.given).isdisjoint(self.unusable)
        return lacking, text.VERDICTS.index(answer.verdict), answer.error or 0, -answer.confidence

    def is_invariant(self, given: Given) -> bool | None:
        return None if self.invariance is None else self.invariance.tested.get(given)

    def _rejected(self, given: Given) -> bool:
        lacking = not set(given).isdisjoint(self.unusable)
        return lacking or (given in self.labelled and self.labelled[given].rejected)

    def to_dict(self) -> dict[str, Any]:
        words = {name: self.words(name) for name in ("conclusion", "selection")}
        checks: dict[str, Any] = {"backtest": self.backtest and self.backtest.rounds, "icp": self.invariance}
        checks |= {"detectable": self.sensitivity, "uncovered": self.gaps, "labelled": [*self.labelled.values()]}
        return words | super().to_dict() | plain(checks)

    def to_pandas(self) -> Frame:
        given = [answer.given for answer in self]
        columns = {"error": [answer.error for answer in self], "invariant": list(map(self.is_invariant, given))}
        return super().to_pandas().assign(given=given, **columns)
