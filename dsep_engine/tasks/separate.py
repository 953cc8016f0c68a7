"""Which sets of features separate the target from the shift, so that a predictor built on them transfers?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING, Any

from dsep_engine.engine import Deadline
from dsep_engine.tasks import text
from dsep_engine.tasks.candidates import NEAR_TIE, Error, error_from_facts, promising_sets
from dsep_engine.tasks.explain import SOLVING_SHARE, explain_all
from dsep_engine.tasks.panel import Panel
from dsep_engine.tasks.prediction import CrossValidation
from dsep_engine.tasks.results import Answers
from dsep_engine.values.answers import Answer
from dsep_engine.values.errors import InputError
from dsep_engine.values.statements import Separated, Statement, quote

if TYPE_CHECKING:
    import pandas as pd

    from dsep_engine.citests import Dataset

MAX_EXHAUSTIVE = 8  # features; with the target and the shift, ten variables
DEFAULT_TOP = 20


@dataclass(frozen=True, repr=False)
class SetAnswer(Answer):
    """The answer for one set. From data, `error` is its cross-validated 1 - R² in the source domains."""

    given: tuple[str, ...] = ()
    error: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"given": list(self.given), "error": self.error}


@dataclass(repr=False, kw_only=True)
class SeparatingSets(Answers[SetAnswer]):
    """An answer for each set that was tried: all subsets of `features` if `exhaustive`."""

    target: str
    shift: str
    features: tuple[str, ...]
    exhaustive: bool
    all_features_error: float | None

    @property
    def proved(self) -> list[SetAnswer]:
        return [answer for answer in self.answers if answer.verdict == "proved"]

    @property
    def best(self) -> tuple[str, ...] | None:
        """The proved set that predicts best; near-ties go to the more confident, then the smaller. None if none."""
        return None if (answer := self.best_answer) is None else answer.given

    @property
    def best_answer(self) -> SetAnswer | None:
        return _best(self.proved)

    def findings(self) -> str:
        best = self.best_answer
        ranked = sorted(
            self.answers, key=lambda a: (a is not best, text.VERDICTS.index(a.verdict), a.error or 0, -a.confidence)
        )
        rows = [(text.braced(a.given), *text.answer_cells(a), _error(a.error), "best" * (a is best)) for a in ranked]
        scope = f"{text.count(len(self), 'set')}{'' if self.exhaustive else ' tried'}"
        return text.blocks(
            text.paragraph(f"{quote(self.target)} _||_ {quote(self.shift)} | S, for {scope}: {text.tally(self)}"),
            text.table(("S", *text.ANSWER_HEADER, "source error", ""), rows, f"<{text.ANSWER_ALIGN}><"),
            text.paragraph(self._no_proof() if best is None else self._recommendation(best)),
        )

    def _recommendation(self, best: SetAnswer) -> str:
        target = quote(self.target)
        meaning = (
            f"A predictor of {target} from it carries over to the target domain."
            if best.given
            else f"The distribution of {target} itself carries over to the target domain."
        )
        if best.error is None:
            rank = "the most confident of the proved sets" if self.exhaustive else "the first set that was proved"
            reason = f"It is {rank}; with data, sets would be ranked by how well they predict."
        else:
            reason = (
                f"Its source error (cross-validated 1 - R², linear) is {_error(best.error)}, "
                f"against {_error(self.all_features_error)} for all features."
            )
        return f"Best set: {text.braced(best.given)}. {meaning} {reason}"

    def _no_proof(self) -> str:
        verdicts = {answer.verdict for answer in self.answers}
        if "unknown" in verdicts:
            return "No set was proved before the search stopped. A longer --time-limit may settle the unknown ones."
        if not self.exhaustive:
            return "None of the sets tried is provable. Others may be: raise --top."
        if "open" in verdicts:
            return (
                "No set is provable from these tests. The open ones may still transfer: more rows, another source "
                "domain or background knowledge (--assume) could settle them."
            )
        return (
            f"No set is provable: these tests say that {quote(self.target)} depends on the shift whichever features "
            "are given. A refuted set may still predict well, but nothing guarantees it."
        )

    def to_dict(self) -> dict[str, Any]:
        best = None if self.best is None else list(self.best)
        setting = {"target": self.target, "shift": self.shift, "exhaustive": self.exhaustive}
        return {"best": best} | setting | super().to_dict()

    def to_pandas(self) -> pd.DataFrame:
        return super().to_pandas().assign(given=[a.given for a in self], error=[a.error for a in self])


def _error(error: float | None) -> str:
    return "" if error is None else f"{error:.3f}" if error >= 0.001 else f"{error:.1e}"


def _best(proved: Sequence[SetAnswer]) -> SetAnswer | None:
    least = min((answer.error or 0.0 for answer in proved), default=0.0)
    tied = [answer for answer in proved if (answer.error or 0.0) <= least * (1 + NEAR_TIE)]
    return min(tied, key=lambda a: (-a.confidence, len(a.given), a.error or 0.0, sorted(a.given)), default=None)


def separating_sets(panel: Panel, *, top: int | None = None, explain: bool = False) -> SeparatingSets:
    facts, target, shift = panel.facts, str(panel.target), str(panel.facts.shift)
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    # Without a known reference, a source's indicator has no fixed meaning in the target domain.
    excluded = {target, shift, *(facts.context if facts.alternatives else ())}
    features = tuple(name for name in panel.variables if name not in excluded)
    error = None
    if facts.source is not None:
        features = facts.source.candidates
        error = _source_error(facts.source, features, target)
    deadline, notes = panel.start(), []
    solving = panel.allow(deadline, SOLVING_SHARE if explain else 1.0)
    if exhaustive := top is None and len(features) <= MAX_EXHAUSTIVE:
        sets = [given for size in range(len(features) + 1) for given in combinations(features, size)]
        answers = panel.answer([Separated.pair(target, shift, given) for given in sets], solving)
    else:
        sets, answers = _search(panel, features, error, top or DEFAULT_TOP, solving)
        order = "cross-validated error" if error else "the target's dependence on them in the facts and the best graph"
        notes.append(
            f"Tried {len(sets):,} of the {2 ** len(features):,} sets, in order of {order}, stopping at the first "
            f"proved one or after {top or DEFAULT_TOP} (--top). A set that was not tried may be better."
        )
    rated = [
        SetAnswer(a.statement, a.confidence, a.bounds, a.margin, given, error(frozenset(given)) if error else None)
        for given, a in zip(sets, answers, strict=True)
    ]
    # With no proof to explain, the set that came nearest shows what is missing.
    leading = _best([a for a in rated if a.verdict == "proved"]) or max(rated, key=lambda a: a.confidence)
    return SeparatingSets(
        answers=rated,
        explanations=explain_all(panel, [leading] if explain else [], deadline),
        target=target,
        shift=shift,
        features=features,
        exhaustive=exhaustive,
        all_features_error=error(frozenset(features)) if error else None,
        basis=panel.basis(*notes),
    )


def _source_error(source: Dataset, features: Sequence[str], target: str) -> Error:
    columns = {name: source.columns[name].values for name in (target, *features)}
    return cache(CrossValidation(columns, {name for name in columns if source.columns[name].levels}, target))


def _search(
    panel: Panel, features: Sequence[str], error: Error | None, top: int, deadline: Deadline
) -> tuple[list[tuple[str, ...]], list[Answer]]:
    """Try the most predictive sets in turn, until one is proved."""
    target, shift = str(panel.target), str(panel.facts.shift)
    graph = panel.reasoners[0].best_graph(deadline=panel.allow(deadline, 0.25)).graph
    error = error or error_from_facts(panel.facts, graph, features, target, shift)
    candidates = promising_sets(panel.facts, features, error, graph, top)
    sets = [tuple(name for name in features if name in candidate) for candidate in candidates]
    statements: list[Statement] = [Separated.pair(target, shift, given) for given in sets]
    # Most of the time goes to the sets that the best graph separates: unless it is beaten, no other can be proved.
    claims = [top if graph is None or graph.holds(statement) else 1 for statement in statements]
    for tried, statement in enumerate(statements, 1):
        share = panel.allow(deadline, claims[tried - 1] / sum(claims[tried - 1 :]))
        if panel.answer([statement], share, exact=False)[0].verdict == "proved":
            break
    return sets[:tried], panel.answer(statements[:tried], deadline)
