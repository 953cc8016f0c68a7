"""Time reading a data table and typing its columns, beside pandas.read_csv, which only parses it.

Run: python benchmarks/data_read.py [ROWS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from dsep_engine.data.prepare import prepare
from dsep_engine.formats import load_table
from dsep_engine.values.options import DataOptions


def seconds(job: Callable[[], object]) -> float:
    """The least processor time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def main(rows: int) -> None:
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 6)).cumsum(axis=1).round(3)).add_prefix("x")
    frame["site"] = np.resize(["north", "south", "coast"], rows)
    options = DataOptions(domain="site")
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "table.csv"), index=False)
        jobs = (
            lambda: pd.read_csv(path),
            lambda: load_table(path, options),
            lambda: prepare(load_table(path, options), options),
        )
        print("| Rows | MB | `pandas.read_csv` | Read | Read and typed |\n|---|---|---|---|---|")
        print(f"| {rows:,} | {path.stat().st_size / 1e6:.0f} |", *(f"{seconds(job):.2f} s |" for job in jobs))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000)
