"""One verdict from perfect, adaptively chosen tests on a sparse graph. The time includes choosing the tests.

Each seed asks one ancestor and one separation query. Even seeds ask about a true ancestor and a true separation,
so that not every query is easy to refute; odd seeds ask about random variables.
"""

import random
import time
from itertools import permutations, product
from statistics import median

from harness import Bench, seconds, table

import dsep_engine as dsep
from dsep_engine.bench.comparison import load_solver
from dsep_engine.engine import Reasoner
from dsep_engine.simulate import random_graph
from dsep_engine.values.sets import names_of
from dsep_engine.values.statements import Ancestor, Separated


def query(graph, kind, seed):
    rng, names = random.Random(seed), graph.variables
    pairs = list(permutations(range(len(names)), 2))
    for x, y in rng.sample(pairs, len(pairs)):
        given = (
            names_of(graph.parents[y] & ~(1 << x), names)
            if seed % 2 == 0
            else rng.sample(sorted(set(names) - {names[x], names[y]}), 2)
        )
        statement = Ancestor(names[x], names[y]) if kind == "ancestor" else Separated.pair(names[x], names[y], given)
        if seed % 2 or graph.holds(statement):
            return statement
    raise ValueError("the graph has no such relation")


def verdict(graph, statement, **options):
    load_solver("auto")
    dsep.perfect_facts(["A -> B"])
    start = time.perf_counter()
    facts = dsep.perfect_facts(graph, focus=statement.names())
    (answer,) = Reasoner(facts, **options).answer([statement], exact=False)
    return {"seconds": time.perf_counter() - start, "verdict": answer.verdict, "facts": len(facts)}


bench = Bench(__doc__, sizes=[30, 50], degrees=[2.0, 3.0], cases=4, time_limit=60.0)
rows = []
for size, kind, jobs in product(bench.sizes, ("ancestor", "separation"), bench.jobs):
    results = []
    for degree, seed in product(bench.degrees, bench.seeds()):
        graph = random_graph(size, density=degree, seed=seed)
        statement = query(graph, kind, seed)
        label = f"n{size}-degree{degree:g}-seed{seed}, {statement}, jobs={jobs}"
        results.append(bench.measure(label, verdict, graph, statement, jobs=jobs, time_limit=bench.time_limit))
        if results[-1]["verdict"] == ("refuted" if graph.holds(statement) else "proved"):
            bench.faults.append(f"{label}: {results[-1]['verdict']}, against the true graph")
    times = [float("inf") if result["verdict"] == "unknown" else result["seconds"] for result in results]
    verdicts = [result["verdict"] for result in results]
    rows.append(
        {"Query": kind, "Variables": size, "Cores": jobs, "Median facts": f"{median(r['facts'] for r in results):,.0f}"}
        | {
            title: seconds(pick(times)).replace("inf", "time-out")
            for title, pick in (("Median s", median), ("Worst s", max))
        }
        | {name.title(): verdicts.count(name) for name in ("proved", "refuted", "open", "unknown")}
        | {"Peak MB": round(max(result["mb"] for result in results))}
    )
table(f"One verdict from perfect tests, mean degree {' and '.join(f'{d:g}' for d in bench.degrees)}:", rows)
bench.finish()
