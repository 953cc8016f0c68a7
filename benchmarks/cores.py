"""The gain from a second core: `separate` with a full backtest on the light tunnel, in threads and under Dask."""

import argparse
import time
from pathlib import Path

import joblib
from distributed import Client
from harness import table

import dsep_engine as dsep
from dsep_engine.solvers import warm_up


def run(path, jobs):
    start = time.perf_counter()
    study = dsep.run_tests(path, domain="environment", target="current", target_domain="reference", jobs=jobs)
    found = dsep.Engine(study, jobs=jobs).separating_sets(backtest=True, labels=False)
    answers = [answer.verdict for answer in found], [len(each.proved) for each in found.backtest.rounds]
    return time.perf_counter() - start, answers


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True, help="the folder with data/")
    path = parser.parse_args().shared / "data/light_tunnel/pooled_9env.csv"
    warm_up()
    runs = {"one core": run(path, 1), "two threads": run(path, 2)}
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        cluster.run(warm_up)
        with joblib.parallel_config(backend="dask"):
            runs["two Dask processes"] = run(path, 2)
    alone, expected = runs["one core"]
    rows = [
        {"Workers": name, "Seconds": f"{spent:.1f}", "Gain": f"{alone / spent:.2f}x", "Same answers": found == expected}
        for name, (spent, found) in runs.items()
    ]
    table("A second core", rows)
