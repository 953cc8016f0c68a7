"""Time and memory against variables and against rows: the tests, then the verdict of one ancestor query.

Variables vary at the first of --rows, and rows at --fixed-size variables. Points are medians over --cases seeds.
"""

import time
from pathlib import Path
from statistics import median

from harness import Bench, seconds, table

import dsep_engine as dsep
from dsep_engine import plots
from dsep_engine.bench.comparison import load_solver
from dsep_engine.engine import Reasoner
from dsep_engine.simulate import simulate


def run(size, rows, seed, **options):
    load_solver("auto")
    dsep.run_tests(simulate(3).data)
    data = simulate(size, rows=rows, seed=seed).data
    start = time.perf_counter()
    facts = dsep.run_tests(data, focus=["X1", "X2"])
    tests = time.perf_counter() - start
    (answer,) = Reasoner(facts, **options).answer(["X1 ~> X2"], exact=False)
    return {
        "seconds": time.perf_counter() - start,
        "tests": tests,
        "facts": len(facts),
        "done": answer.verdict != "unknown",
    }


def point(size, rows):
    options = {"jobs": bench.jobs[-1], "time_limit": bench.time_limit}
    runs = [bench.measure(f"n{size}, {rows} rows", run, size, rows, seed, **options) for seed in bench.seeds()]
    middles = {key: median(each[key] for each in runs) for key in ("seconds", "tests", "facts", "mb")}
    return middles | {"variables": size, "rows": rows, "done": sum(each["done"] for each in runs)}


def draw(series):
    from matplotlib.figure import Figure

    figure = Figure((9, 6), dpi=110, layout="constrained")
    for (along, points), (above, below) in zip(series.items(), figure.subplots(2, 2, sharex="col").T, strict=True):
        x, late = [p[along] for p in points], [p for p in points if 2 * p["done"] <= bench.cases]
        above.semilogy(x, [p["seconds"] for p in points], "o-", label="tests and verdict")
        above.semilogy(x, [p["tests"] for p in points], "s--", label="tests alone")
        if late:
            above.plot([p[along] for p in late], [p["seconds"] for p in late], "kx", markersize=12, label="time-out")
        above.set(
            ylabel="Seconds", title=f"{bench.fixed_size} variables" if along == "rows" else f"{bench.rows[0]:,} rows"
        )
        above.legend()
        below.plot(x, [p["mb"] for p in points], "o-")
        below.set(xlabel=along.title(), ylabel="Peak MB", ylim=(0, 1.1 * max(p["mb"] for p in points)))
        below.set_xscale("log" if along == "rows" else "linear")
    return figure


bench = Bench(
    __doc__,
    sizes=[5, 7, 10, 15, 20, 30, 50, 64],
    rows=[1000, 10_000, 100_000, 1_000_000],
    fixed_size=7,
    cases=3,
    jobs=[2],
    time_limit=30.0,
    plot=Path("scaling.png"),
)
series = {
    "variables": [point(size, bench.rows[0]) for size in bench.sizes],
    "rows": [point(bench.fixed_size, rows) for rows in bench.rows],
}
plots.save(draw(series), bench.plot)
rows = [
    {
        "Variables": p["variables"],
        "Rows": f"{p['rows']:,}",
        "Facts": f"{p['facts']:,.0f}",
        "Tests s": seconds(p["tests"]),
    }
    | {"Total s": seconds(p["seconds"]), "Decided": f"{p['done']} of {bench.cases}", "Peak MB": round(p["mb"])}
    for p in (*series["variables"], *series["rows"][bench.fixed_size in bench.sizes :])
]
table(f"Tests and one ancestor verdict, {bench.time_limit:g} s limit:", rows)
