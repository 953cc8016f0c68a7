"""Hide the target in each source in turn, and see whether the sets proved for that source really transfer to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dsep_engine.adaptation.checks.transfer import Transfer, Trial
from dsep_engine.adaptation.prediction import Given, Rows, labelled_sources
from dsep_engine.data.dataset import Dataset, among_sources
from dsep_engine.queries.ensemble import Ensemble
from dsep_engine.queries.ensembles import Ensembles, jobs_apart
from dsep_engine.values.assumptions import Assumption
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError
from dsep_engine.values.facts import frame_of
from dsep_engine.values.options import SolveOptions, TestOptions
from dsep_engine.values.parallel import side_by_side, threads_pay, workers

MIN_SOURCE_ROWS = 10
_SCREENING_SETS = 60
_LATE, _SKIPPED = "not run: out of time", "not run"
_LEAST_SECONDS = 5.0  # for a round: some finished rounds tell more than many begun
# Returns the proved sets, and whether every verdict was settled.
Prover = Callable[[Ensemble, Budget], tuple[list[Given], bool]]


@dataclass(frozen=True)
class Round:
    """One source in the role of the target domain: how the sets `proved` for it fare there, and the `chosen` set.

    `unfinished` says why the proofs are incomplete, if they are.
    """

    source: str
    proved: tuple[Transfer, ...]
    chosen: Transfer | None
    unfinished: str | None = None

    @property
    def failed(self) -> list[Transfer]:
        return [transfer for transfer in self.proved if transfer.rejected]

    @property
    def confirmed(self) -> bool:
        return all(transfer.confirmed for transfer in self.proved)


@dataclass(frozen=True)
class Backtest:
    """The chosen set is the best one, or if none `is_proved`, the one that leads."""

    rounds: tuple[Round, ...]
    is_proved: bool = True

    @property
    def begun(self) -> list[Round]:
        return [each for each in self.rounds if each.chosen or each.unfinished not in (_LATE, _SKIPPED)]

    @property
    def failures(self) -> list[str]:
        """The sources to which a set proved for them, or the best set, did not transfer."""
        return [each.source for each in self.rounds if each.failed or (self.is_proved and each in self.chosen_failed)]

    @property
    def chosen_failed(self) -> list[Round]:
        return [each for each in self.rounds if each.chosen and each.chosen.rejected]


def sources_of(data: Dataset) -> dict[str, Rows]:
    """The labelled rows of each source that has enough. Without a domain column, categorical contexts tell them."""
    rows = labelled_sources(data)
    keys = {f"{name}=": data.columns[name] for name in data.context if name != data.shift and data.columns[name].levels}
    keys = keys if data.domains is None else {"": data.domains}
    table = frame_of({"row": rows, **{key: column.values[rows] for key, column in keys.items()}})
    return {
        " and ".join(key + keys[key].levels[int(code)] for key, code in zip(keys, codes, strict=True)): rows[part.index]
        for codes, part in (table.groupby([*keys]) if keys else [((), table)])
        if len(part) >= MIN_SOURCE_ROWS
    }


def backtest(
    ensemble: Ensemble, chosen: Given | None, is_proved: bool, prove: Prover, budget: Budget, work: float
) -> Backtest | None:
    """None with fewer than two sources. The true target domain plays no part.

    Sets are proved for as many of the largest sources as `work` seconds should cover. That goes by a count of the
    tests and not by the clock, so the result is the same on every run.
    """
    if ensemble.study is None or len(sources := sources_of(data := ensemble.study.parent.samples[0])) < 2:
        return None
    evidence = getattr(ensemble, "sources", ())  # asked afresh: what they said rests on the labels that are now hidden
    jobs = jobs_apart(ensemble.study, evidence, ensemble.options)
    jobs = jobs or (None if threads_pay(len(data.rows)) else 1)
    width = min(workers(jobs), len(sources))
    alone: dict[str, Any] = {"progress": False, "jobs": 1 if width > 1 else jobs}
    hold_out = _HoldOut(
        data,
        sources,
        replace(ensemble.study.options, focus=(), **alone),
        replace(ensemble.options, rules="", exact=False, probabilities=False, verify=False, **alone),
        [each for each in ensemble.stated if set(each.statement.names()) <= set(data.columns) - set(data.context)],
        evidence,
        prove,
        None if chosen is None or set(chosen) & set(data.context) else chosen,  # others cannot teach an indicator
    )
    count = int(min(max(work / _work_of_a_round(ensemble), is_proved), len(sources)))
    proving = sorted(sources, key=lambda name: -len(sources[name]))[:count]
    seconds = max(budget.remaining * width / max(count, 1), _LEAST_SECONDS)
    others = (hidden for hidden in sources if hidden not in proving and not budget.expired)
    rounds = {hidden: hold_out.scoring(hidden, (), _SKIPPED) for hidden in others}
    with budget.interruptible():
        tasks = [partial(hold_out.run, hidden, budget, seconds) for hidden in proving]
        rounds |= zip(proving, side_by_side(tasks, jobs), strict=True)
    return Backtest(tuple(rounds.get(hidden) or Round(hidden, (), None, _LATE) for hidden in sources), is_proved)


def _work_of_a_round(ensemble: Ensemble) -> float:
    """Rough seconds: tests cost by the given set and the row, and a solve by the statement."""
    rows = 0 if ensemble.data is None else len(ensemble.data.rows)
    sets = len(np.unique(ensemble.facts.given))
    sets += _SCREENING_SETS * (ensemble.data is not None and ensemble.data.is_local)
    return 0.05 * len(ensemble.choices) + sets * (0.004 + min(rows, 50_000) * 5e-7)


@dataclass(frozen=True)
class _HoldOut:
    """All that a round needs, in a form that can go to another machine."""

    data: Dataset
    sources: dict[str, Rows]
    testing: TestOptions
    solving: SolveOptions
    assumptions: Sequence[Assumption]
    evidence: Sequence[Any]
    prove: Prover
    chosen: Given | None

    def run(self, hidden: str, budget: Budget, seconds: float) -> Round:
        from dsep_engine.citests import Study

        if budget.expired:
            return Round(hidden, (), None, _LATE)
        budget, data, proved = budget.at_most(seconds), self.data, list[Given]()
        try:
            study = Study(among_sources(data, self.sources, hidden), self.testing)
            ensemble = Ensembles(study, self.assumptions, self.solving, self.evidence, data.target).around((), budget)
            ensemble.start(budget)
            proved, settled = self.prove(ensemble, budget)
            tested = ensemble.study is not None and ensemble.study.is_complete
            unfinished = None if settled and tested else "time ran out"
        except InputError as error:
            unfinished = f"not run: {error}"
        return self.scoring(hidden, proved, unfinished)

    def scoring(self, hidden: str, proved: Sequence[Given], unfinished: str | None) -> Round:
        """Fit each set on the other sources, and score it on this one."""
        if not proved and self.chosen is None:
            return Round(hidden, (), None, unfinished)
        others = np.concatenate([rows for name, rows in self.sources.items() if name != hidden])
        trial = Trial(self.data, others, self.sources[hidden])
        transfers = tuple(trial.transfer(given) for given in proved if set(given).isdisjoint(self.data.context))
        return Round(hidden, transfers, None if self.chosen is None else trial.transfer(self.chosen), unfinished)
