"""Time whole tables of tests beside causal-learn.

python benchmarks/citests_speed.py [gaussian] [rows] [g2] [kernel] [schedules] [--data FOLDER]

Times are CPU times. Ours is the best of three calls of `run_tests`, checks and weights included. Where causal-learn
would take minutes, it runs a seeded sample of the same statements and its time is scaled up.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from causallearn.utils.cit import CIT

from dsep_engine.citests import perfect_facts, run_tests
from dsep_engine.simulate import random_graph, simulate
from dsep_engine.values.sets import members


def timed(call, repeats=3):
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def linear(rows, count):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, count)) @ np.triu(rng.uniform(-0.4, 0.4, (count, count)) + np.eye(count))


def report(title, facts, seconds, peer="", ratio=""):
    print(f"| {title} | {len(facts):,} | {seconds:.3f} s | {peer} | {ratio} |", flush=True)


def beside(title, data, test, method, sample=None):
    facts, ours = timed(lambda: run_tests(data, test=test))
    chosen = facts.select(np.random.default_rng(0).permutation(len(facts))[:sample])
    rows = zip(chosen.x.tolist(), chosen.y.tolist(), chosen.given.tolist(), strict=True)
    statements, peer = [(x, y, list(members(given))) for x, y, given in rows], CIT(data, method)
    theirs = timed(lambda: [peer(*statement) for statement in statements], 1)[1] * len(facts) / len(chosen)
    report(title, facts, ours, f"{theirs:.2f} s" + (f" (from {sample})" if sample else ""), f"{theirs / ours:.0f}x")


def gaussian(_):
    beside("gaussian, 10 variables, 1,000 rows", linear(1000, 10), "gaussian", "fisherz")
    beside("auto, the same table", linear(1000, 10), "auto", "fisherz")


def rows(_):
    data = linear(1_000_000, 10)
    facts, seconds = timed(lambda: run_tests(data, test="gaussian"), 2)
    tracemalloc.start()
    run_tests(data, test="gaussian")
    peak = tracemalloc.get_traced_memory()[1] / data.nbytes
    tracemalloc.stop()
    report(f"gaussian, 10 variables, 1,000,000 rows (peak memory {peak:.1f}x the table)", facts, seconds)
    for count, size in ((8, 3000), (4, 1_000_000)):
        frame = pd.DataFrame(linear(size, count)).assign(A=np.arange(size) % 3 == 1, B=np.arange(size) % 3 == 2)
        title = f"auto, {count} variables and 2 contexts, {size:,} rows"
        report(title, *timed(lambda frame=frame: run_tests(frame, context="A,B"), 1))


def g2(_):
    beside("g2, 8 binary variables, 5,000 rows", (linear(5000, 8) > 0) * 1, "g2", "gsq")
    beside("g2, 6 ternary variables, 20,000 rows", np.digitize(linear(20_000, 6), [-0.5, 0.5]), "g2", "gsq")


def kernel(_):
    beside("kernel, 5 variables, 2,000 rows", np.tanh(linear(2000, 5)), "kernel", "kci", sample=2)


def schedules(folder):
    graph, simulation = random_graph(50, density=3), simulate(50, density=3)
    report("perfect facts, 50 variables, adaptive", *timed(lambda: perfect_facts(graph), 1))
    report("auto, 50 variables, 1,000 rows, adaptive", *timed(lambda: run_tests(simulation.data), 1))
    if folder:
        tunnel = pd.read_csv(folder / "light_tunnel" / "pooled_9env.csv")
        sachs = pd.read_csv(folder / "sachs" / "sachs-jci-noICAM.csv").drop(columns="experiment")
        report("auto, the light tunnel", *timed(lambda: run_tests(tunnel, domain="environment"), 1))
        report("auto, sachs with 6 contexts", *timed(lambda: run_tests(sachs, context=list(sachs)[11:]), 1))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (gaussian, rows, g2, kernel, schedules)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--data", type=Path, help="the folder with light_tunnel/ and sachs/")
    arguments = parser.parse_args()
    print("| Case | Facts | Ours | causal-learn | Ratio |\n|---|---|---|---|---|")
    for name in arguments.studies:
        studies[name](arguments.data)
