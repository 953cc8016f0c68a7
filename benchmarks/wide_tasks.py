"""Default `separate` on wide simulated tables: is the best set truly separating, and as good as the true parents?

Linear Gaussian, mean degree 2, a fifth of the links confounders, two sources and a target of 1,000 rows each. The
outcome has a parent. Each context shifts two variables on average, about as `dsep_engine.simulate` does ("few"); or a
tenth of them ("many"); or also each of the outcome's neighbours with a chance of a half ("near"). Tasks in which the
parents themselves do not separate are drawn again; those that no test could prove are not.
"""

import argparse
import sys
import time
from statistics import median

import networkx as nx
import numpy as np
import pandas as pd
from harness import table

import dsep_engine as dsep
from dsep_engine.adaptation.prediction import CrossValidation
from dsep_engine.bench.comparison import load_solver

SHIFTS = ("many", "near", "few")


def draw(count, kind, rng):
    graph, names = nx.DiGraph(), [f"x{place}" for place in rng.permutation(count)]
    graph.add_nodes_from(names)
    for first, second in np.argwhere(np.triu(rng.random((count, count)) < 2 / (count - 1), 1)):
        pair = names[first], names[second]
        graph.add_edges_from([(pair, name) for name in pair] if rng.random() < 0.2 else [pair])
    outcome = str(rng.choice([name for name in names if set(graph.predecessors(name)) & set(names)]))
    for context in ("target", "other"):
        graph.add_edge("sites", context)
        for name in names:
            close = SHIFTS[kind] == "near" and (graph.has_edge(name, outcome) or graph.has_edge(outcome, name))
            if name != outcome and rng.random() < (0.5 if close else 2 / count if SHIFTS[kind] == "few" else 0.1):
                graph.add_edge(context, name)
    return graph, names, outcome, set(graph.predecessors(outcome)) & set(names)


def task(count, kind, seed, rows=1000):
    rng = np.random.default_rng([count, kind, seed])
    graph, names, outcome, parents = draw(count, kind, rng)
    while not nx.is_d_separator(graph, outcome, "target", parents):
        graph, names, outcome, parents = draw(count, kind, rng)
    site = np.repeat(["first", "other", "target"], rows)
    values = {"sites": 0, "target": site == "target", "other": site == "other"}
    for node in (node for node in nx.topological_sort(graph) if node not in values):
        terms = (rng.uniform(0.5, 1.5) * rng.choice([-1, 1]) * values[cause] for cause in graph.predecessors(node))
        values[node] = sum(terms) + rng.normal(size=len(site))
    data = pd.DataFrame({name: values[name] for name in sorted(names)}).assign(site=site)
    return data.assign(**{outcome: data[outcome].mask(site == "target")}), graph, outcome, parents


def judge(count, kind, seed, **options):
    data, graph, outcome, parents = task(count, kind, seed)
    start = time.perf_counter()
    study = dsep.run_tests(data, domain="site", target=outcome)
    found = dsep.Engine(study, **options).separating_sets(backtest=False)
    spent, best = time.perf_counter() - start, found.best_answer
    if best is None:
        return "none", spent
    if not nx.is_d_separator(graph, outcome, "target", set(best.given)):
        return "false", spent
    bar = CrossValidation({name: data[name].to_numpy() for name in (outcome, *parents)}, (), outcome)(parents)
    return "good" if best.error <= 1.1 * bar else "weak", spent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, nargs="+", default=[25, 50, 150])
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--cases", type=int, default=40)
    options = parser.parse_args()
    load_solver("auto")
    rows = []
    for kind in (2, 0, 1):
        for count in options.variables:
            seeds = range(options.seed, options.seed + options.cases)
            results, times = zip(
                *(judge(count, kind, seed, exact=False, probabilities=False) for seed in seeds), strict=True
            )
            headings = {"Separates, within 10%": "good", "Separates, worse": "weak", "False": "false", "No set": "none"}
            shares = {heading: f"{results.count(key) / len(results):.0%}" for heading, key in headings.items()}
            rows.append(
                {"Shifts": SHIFTS[kind], "Variables": count, **shares, "Median seconds": f"{median(times):.1f}"}
            )
            print(rows[-1], file=sys.stderr)
    table("Separating sets on wide tables", rows)
