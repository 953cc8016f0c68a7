"""Hide the target in each source in turn, and see whether the sets proved for that source really transfer to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.adaptation.checks.transfer import Transfer, Trial
from dsep_engine.adaptation.prediction import Given, Rows, labelled_sources
from dsep_engine.queries.panel import Panel
from dsep_engine.render import text
from dsep_engine.values.budget import Budget
from dsep_engine.values.errors import InputError

if TYPE_CHECKING:
    from dsep_engine.citests import Study
    from dsep_engine.data.dataset import Dataset

MIN_SOURCE_ROWS = 10
# Returns the proved sets, and whether every verdict was settled.
Prover = Callable[[Panel], tuple[list[Given], bool]]


@dataclass(frozen=True)
class Round:
    """One source in the role of the target domain: how the sets `proved` for it fare there, and the `chosen` set.

    `unfinished` says why the proofs are incomplete, if they are.
    """

    source: str
    proved: tuple[Transfer, ...]
    chosen: Transfer | None
    unfinished: str = ""

    @property
    def failed(self) -> list[Transfer]:
        return [transfer for transfer in self.proved if transfer.rejected]

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "proved": [transfer.to_dict() for transfer in self.proved],
            "chosen": self.chosen and self.chosen.to_dict(),
            "unfinished": self.unfinished or None,
        }


@dataclass(frozen=True)
class Backtest:
    rounds: tuple[Round, ...]

    HEADER = ("hidden source", "sets proved for it", "that fail there", "best set's error there", "")

    @property
    def failures(self) -> list[str]:
        """The sources to which a set proved for them, or the chosen set, did not transfer."""
        return [each.source for each in self.rounds if each.failed or (each.chosen and each.chosen.rejected)]

    def rows(self) -> list[tuple[str, ...]]:
        return [
            (each.source, str(len(each.proved)), str(len(each.failed)), ratio_cell(each.chosen), each.unfinished)
            for each in self.rounds
        ]

    def conclusion(self) -> str:
        if self.failures:
            return (
                f"In the backtest, sets failed to transfer to {', '.join(self.failures)}. A shift may act on the "
                "target directly or through a variable left out, a test may have erred, or a linear predictor may "
                "extrapolate badly. The same can happen in the target domain."
            )
        if any(each.proved for each in self.rounds):
            return "Every set proved for a hidden source transferred to it."
        return "No set was proved for a hidden source, so this does not test the proofs."

    def __str__(self) -> str:
        title = "Backtest, with the target hidden in each source in turn"
        ending = "" if self.failures else text.paragraph(self.conclusion(), "  ")  # failures stand among the warnings
        return "\n".join(filter(None, [title, text.table(self.HEADER, self.rows(), "<>><<"), ending]))


def ratio_cell(transfer: Transfer | None) -> str:
    return "" if transfer is None else f"{transfer.ratio:.2f} × source{', fails' * transfer.rejected}"


def sources_of(data: Dataset) -> dict[str, Rows]:
    """The labelled rows of each source that has enough. Without a domain column, categorical contexts tell them."""
    rows = labelled_sources(data)
    keys = {f"{name}=": data.columns[name] for name in data.context if name != data.shift and data.columns[name].levels}
    keys = keys if data.domains is None else {"": data.domains}
    codes = np.column_stack([np.zeros(len(rows)), *(column.values[rows] for column in keys.values())])
    known = ~np.isnan(codes).any(axis=1)
    rows, codes, places = rows[known], codes[known].astype(np.intp), np.zeros(known.sum(), np.intp)
    for column in codes.T:
        places = np.unique(places * (column.max(initial=0) + 1) + column, return_inverse=True)[1]
    sources = {}
    for place in np.flatnonzero(np.bincount(places) >= MIN_SOURCE_ROWS):
        inside = np.flatnonzero(places == place)
        levels = (
            key + column.levels[code] for (key, column), code in zip(keys.items(), codes[inside[0], 1:], strict=True)
        )
        sources[" and ".join(levels)] = rows[inside]
    return sources


def backtest(panel: Panel, chosen: Given | None, prove: Prover, budget: Budget) -> Backtest | None:
    """None with fewer than two sources. The true target domain plays no part."""
    from dsep_engine.queries.evidence import EvidencePanel

    if (study := panel.study) is None or len(sources := sources_of(data := study.data)) < 2:
        return None
    # The sources are asked afresh: what they said before rests on the labels that are now hidden.
    make: Callable[..., Panel] = Panel
    if isinstance(panel, EvidencePanel):
        make = partial(EvidencePanel, evidence=panel.sources)
    rounds = []
    for done, (hidden, rows) in enumerate(sources.items()):
        trial = Trial(data, np.concatenate([others for name, others in sources.items() if name != hidden]), rows)
        proved: Sequence[Given] = ()
        unfinished = "not run: out of time"
        try:
            if not budget.expired:
                share = budget.share(1 / (len(sources) - done))
                again = _without_labels(study, sources, hidden)
                carried = [a for a in panel.stated if not set(a.statement.names()) & set(data.context)]
                options = replace(panel.options, progress=False, rules="", exact=False)
                inner = make(again.tested(share), carried, data.target, options, again)
                inner.start(share)
                proved, settled = prove(inner)
                unfinished = "" if settled else "time ran out"
        except InputError as error:
            unfinished = f"not run: {error}"
        except KeyboardInterrupt:
            budget.cancel()
        # A source's indicator cannot be learnt from the other sources.
        testable = chosen is not None and not set(chosen) & set(data.context)
        transfers = tuple(
            trial.transfer(given) for given in proved if set(given) <= set(data.columns) - set(data.context)
        )
        rounds.append(Round(hidden, transfers, trial.transfer(chosen or ()) if testable else None, unfinished))
    return Backtest(tuple(rounds))


def _without_labels(study: Study, sources: dict[str, Rows], hidden: str) -> Study:
    """Test the sources alone, in the user's way, with one of them as the target domain."""
    import pandas as pd

    data = study.data

    def varies_inside(name: str) -> bool:
        return any(np.ptp(data.columns[name].values[rows]) != 0 for rows in sources.values())

    names = [name for name in data.columns if name not in data.context or varies_inside(name)]
    rows, domain = np.concatenate(list(sources.values())), "source"
    while any(name.startswith(domain) for name in names):
        domain += "'"
    labels = pd.Categorical.from_codes(np.repeat(np.arange(len(sources)), list(map(len, sources.values()))), [*sources])
    frame = pd.DataFrame({name: data.columns[name].values[rows] for name in names} | {domain: labels})
    # Contexts that the user coded have their reference where all are at their first level.
    reference = (
        next(iter(sources)) if data.domains is None else data.reference if data.contexts_are_candidates else None
    )
    time = data.options.time if data.options.time in names else None
    return study.reread(
        frame,
        domain=domain,
        target=data.target,
        target_domain=hidden,
        reference=reference if reference in sources and reference != hidden else None,
        context=[name for name in names if name in data.context],
        categorical=[name for name in names if data.columns[name].levels],
        continuous=[name for name in names if data.columns[name].kind == "continuous"],
        time=time,
        shift=None,
        domains=None,
        variables=None,
        exclude=None,
        cluster=None,
    )
