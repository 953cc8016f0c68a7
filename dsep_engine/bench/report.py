"""What the solvers did, whether they agree, and the file that lets a comparison resume."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

from dsep_engine import formats
from dsep_engine.formats.output import FilePath
from dsep_engine.render import text
from dsep_engine.render.shown import Shown, record
from dsep_engine.values.deferred import Frame, frame_of
from dsep_engine.values.errors import InputError

Bounds = dict[str, tuple[float, float]]
Status = Literal["solved", "timeout", "contradiction", "failed"]
FINISHED = ("solved", "contradiction")


@dataclass(frozen=True)
class Run:
    """One solver on one case. `bounds` are on each value asked for; `key` is a hash of the facts and settings.

    `trace` has the seconds, the bounds on the least loss, and the searches left, twice a second.
    """

    case: str
    variables: int
    facts: int
    task: str
    graph: str
    solver: str
    cores: int
    time_limit: float
    status: Status
    seconds: float | None
    peak_mb: float | None
    message: str
    key: str
    bounds: Bounds
    trace: Sequence[Sequence[float]] = ()

    @property
    def outcome(self) -> str:
        return f"{self.seconds:.3f} s" if self.status == "solved" else self.status

    @property
    def milestones(self) -> list[Sequence[float]]:
        """The trace as it stood after a sixteenth of the time limit, a quarter, and at the end."""
        ends = (self.time_limit / 16, self.time_limit / 4, math.inf)
        reached = {sum(entry[0] <= end for entry in self.trace) for end in ends}
        return [self.trace[count - 1] for count in sorted(reached) if count]


def clashes(first: Bounds, second: Bounds) -> list[str]:
    """The values whose two pairs of bounds cannot both be right."""
    shared = (name for name in first if name in second)
    return [name for name in shared if max(first[name][0], second[name][0]) > min(first[name][1], second[name][1])]


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """Every run, by case and then by solver. `resumed` of them were taken from an earlier comparison."""

    runs: tuple[Run, ...]
    resumed: int = 0

    template = "bench"

    @property
    def disagreements(self) -> list[str]:
        """Where two solvers cannot both be right. The bounds that a time-out reached count too."""
        found = []
        for runs in self.grouped("case").values():
            for a, b in combinations(runs, 2):
                if {a.status, b.status} == set(FINISHED):
                    found.append(f"{a.case}: {a.solver} ends in '{a.status}' and {b.solver} in '{b.status}'")
                found += [
                    f"{a.case}, {name}: {a.solver} has {text.span(a.bounds[name])}, "
                    f"{b.solver} has {text.span(b.bounds[name])}"
                    for name in clashes(a.bounds, b.bounds)
                ]
        return found

    @property
    def agree(self) -> bool:
        return not self.disagreements

    @property
    def checked(self) -> int:
        """How many cases two or more solvers finished."""
        return sum(len(_times(runs)) > 1 for runs in self.grouped("case").values())

    @property
    def failures(self) -> list[str]:
        return [f"{run.case}, {run.solver}: {run.message}" for run in self.runs if run.status == "failed"]

    @property
    def unfinished(self) -> list[Run]:
        """The time-outs that have bounds to show."""
        return [run for run in self.runs if run.status == "timeout" and run.trace]

    def summary(self) -> list[dict[str, Any]]:
        """Totals for each solver. A case that it did not finish counts as the whole time limit."""
        return [
            {
                "solver": solver,
                "cases": len(runs),
                "finished": len(_times(runs)),
                "timeouts": sum(run.status == "timeout" for run in runs),
                "seconds": sum(_times(runs)) + sum(run.time_limit for run in runs if run.status not in FINISHED),
                "peak_mb": max((run.peak_mb for run in runs if run.peak_mb), default=None),
            }
            for solver, runs in self.grouped("solver").items()
        ]

    @property
    def times(self) -> dict[str, list[float]]:
        """For each solver, the seconds of the runs that it finished."""
        return {solver: _times(runs) for solver, runs in self.grouped("solver").items()}

    def to_pandas(self) -> Frame:
        return _frame(self.runs).drop(columns=["key", "bounds", "trace"])

    def to_dict(self) -> dict[str, Any]:
        runs = [{name: value for name, value in vars(run).items() if name != "bounds"} for run in self.runs]
        return record(self, "agree", "disagreements", "resumed", solvers=self.summary(), runs=runs)

    def grouped(self, field: str) -> dict[str, list[Run]]:
        groups: dict[str, list[Run]] = {}
        for run in self.runs:
            groups.setdefault(getattr(run, field), []).append(run)
        return groups


def _times(runs: Iterable[Run]) -> list[float]:
    return [run.seconds or 0.0 for run in runs if run.status in FINISHED]


def _frame(runs: Iterable[Run]) -> Frame:
    return frame_of(map(vars, runs), columns=[field.name for field in fields(Run)])


def write_runs(runs: Sequence[Run], path: FilePath) -> None:
    nested = {name: [json.dumps(getattr(run, name)) for run in runs] for name in ("bounds", "trace")}
    formats.write_table(_frame(runs).assign(**nested), path)


def read_runs(path: FilePath) -> list[Run]:
    """The runs that `write_runs` left at `path`, if any. Any other file is refused, so that it is not replaced."""
    import pandas as pd

    formats.suffix_of(path, "the results", ".csv")
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return []
    readers: dict[str, Any] = dict.fromkeys(("variables", "facts", "cores"), int)
    readers |= dict.fromkeys(("time_limit", "seconds", "peak_mb"), lambda cell: float(cell) if cell else None)
    readers["bounds"] = lambda cell: {name: (low, high) for name, (low, high) in json.loads(cell).items()}
    readers["trace"] = lambda cell: [*map(tuple, json.loads(cell))]
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        table = table.assign(trace=table.get("trace", "[]"))[[field.name for field in fields(Run)]]
        return [Run(**{k: readers.get(k, str)(cell) for k, cell in row.items()}) for row in table.to_dict("records")]
    except KeyError, OSError, ValueError:
        raise InputError(
            f"{path} exists, but not as `dsep bench` wrote it, so there is nothing to resume. "
            "Name another output file, or delete this one."
        ) from None
