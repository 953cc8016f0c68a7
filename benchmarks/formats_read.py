"""Time reading and writing a table of one million facts, beside pandas.read_csv, which only splits it into cells.

Run: python benchmarks/formats_read.py [FACTS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dsep_engine.formats import read_facts, write_facts
from dsep_engine.values.facts import Facts, weigh
from dsep_engine.values.sets import singletons


def random_facts(count: int, variables: int, size: float) -> Facts:
    """Facts whose sets have about `size` members."""
    rng = np.random.default_rng(0)
    x = rng.integers(variables, size=count)
    y = (x + rng.integers(1, variables, size=count)) % variables
    given = np.zeros(count, np.uint64)
    for place in range(variables):
        given |= (rng.random(count) < size / variables).astype(np.uint64) << np.uint64(place)
    given &= ~(singletons(x) | singletons(y))
    log_p = -rng.exponential(5, count)
    names = tuple(f"var{place}" for place in range(variables))
    return Facts(names, x, y, given, np.zeros_like(given), *weigh(log_p), {"log_p": log_p})


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main(count: int) -> None:
    dense, sparse = random_facts(count, 16, 7), random_facts(count, 60, 4)
    rng = np.random.default_rng(1)
    details = {"test": np.full(count, "gaussian"), "statistic": rng.random(count), "rows": np.full(count, 1000)}
    tables = {
        "16 variables, weights": replace(dense, details={}),
        "60 variables, weights": replace(sparse, details={}),
        "16 variables, weights, 4 details, contexts": replace(
            dense, details={**dense.details, **details}, context=("var0", "var1"), min_confidence=3.0
        ),
    }
    print("| Table | MB | `write_facts` | `read_facts` | `pandas.read_csv` |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "facts.csv")

        def report(label: str, written: str) -> None:
            ours, theirs = (seconds(partial(read, path)) for read in (read_facts, pd.read_csv))
            print(f"| {label} | {path.stat().st_size / 1e6:.0f} | {written} | {ours:.1f} s | {theirs:.1f} s |")

        for label, facts in tables.items():
            report(label, f"{seconds(partial(write_facts, facts, path)):.1f} s")
        pd.read_csv(path, usecols=["x", "y", "given"]).assign(p=np.exp(dense.details["log_p"])).to_csv(
            path, index=False
        )
        report("16 variables, p-values", "")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
