"""The result of `predict` as one self-contained HTML page: plain words first, and the logic below."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from dsep_engine.adaptation.report import histogram, write_page

if TYPE_CHECKING:
    from dsep_engine.formats.output import FilePath

_MAX_PICTURES = 12


def percent(chance: float | None) -> str:
    """An estimate is never certain.

    >>> percent(0.25), percent(1.0)
    ('25%', 'over 99%')
    """
    return "" if chance is None else "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def write_report(result: Any, comparison: Any, path: FilePath) -> None:
    """Without a target domain there is no `result`, and the page holds the comparison alone."""
    pictures = [] if result is None or result.data is None else _pictures(result)
    target = (result or comparison).target
    write_page(__package__, path, result=result, comparison=comparison, target=target, histograms=pictures)


def _pictures(result: Any) -> list[dict[str, Any]]:
    """The features that the shift most likely acts on come first, and then those that moved furthest."""
    data, chances, found = result.data, {each.name: each.estimate for each in result.changes}, []
    for name, coder in result.predictor.coding.coders.items():
        column, chance = data.columns[name], chances.get(name)
        new = column.values[data.is_target]
        moves = coder(new[~np.isnan(new)]).mean(axis=0)
        place = np.abs(moves).argmax()
        move, before = moves[place], coder.centre[place]
        words = (
            f"Mean {abs(move):.1f} SD {'higher' if move > 0 else 'lower'}"
            if abs(move) >= 0.1
            else "About the same mean"
        )
        if coder.levels is not None:
            words = f"Share of {column.levels[int(coder.levels[place])]} went from {before:.0%} to {before + move:.0%}"
        own = f" Chance that the shift acts on it: {percent(chance)}." * (chance is not None)
        found.append((-round(chance or 0, 1), -abs(move), name, f"{words}.{own}"))
    return [histogram(data, name) | {"remark": remark} for *_, name, remark in sorted(found)[:_MAX_PICTURES]]
