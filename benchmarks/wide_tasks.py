"""Default `separate` on wide simulated tables: is the best set truly separating, and as good as the true parents?

Linear Gaussian, mean degree 2, a fifth of the links confounders, two sources and a target of 1,000 rows each. The
outcome has a parent. Each context shifts a tenth of the variables ("anywhere"), or also each of the outcome's
neighbours with a chance of a half ("near"). Tasks in which the parents themselves do not separate are drawn again.
"""

import argparse
import time
from statistics import median

import networkx as nx
import numpy as np
import pandas as pd
from harness import table

import dsep_engine as dsep
from dsep_engine.adaptation.prediction import CrossValidation
from dsep_engine.bench.comparison import load_solver


def draw(count, near, rng):
    graph, names = nx.DiGraph(), [f"x{place}" for place in rng.permutation(count)]
    graph.add_nodes_from(names)
    for first, second in np.argwhere(np.triu(rng.random((count, count)) < 2 / (count - 1), 1)):
        pair = names[first], names[second]
        graph.add_edges_from([(pair, name) for name in pair] if rng.random() < 0.2 else [pair])
    outcome = str(rng.choice([name for name in names if set(graph.predecessors(name)) & set(names)]))
    for context in ("target", "other"):
        graph.add_edge("sites", context)
        for name in names:
            close = near and (graph.has_edge(name, outcome) or graph.has_edge(outcome, name))
            if name != outcome and rng.random() < (0.5 if close else 0.1):
                graph.add_edge(context, name)
    return graph, names, outcome, set(graph.predecessors(outcome)) & set(names)


def task(count, near, seed, rows=1000):
    rng = np.random.default_rng([count, near, seed])
    graph, names, outcome, parents = draw(count, near, rng)
    while not nx.is_d_separator(graph, outcome, "target", parents):
        graph, names, outcome, parents = draw(count, near, rng)
    site = np.repeat(["first", "other", "target"], rows)
    values = {"sites": 0, "target": site == "target", "other": site == "other"}
    for node in (node for node in nx.topological_sort(graph) if node not in values):
        terms = (rng.uniform(0.5, 1.5) * rng.choice([-1, 1]) * values[cause] for cause in graph.predecessors(node))
        values[node] = sum(terms) + rng.normal(size=len(site))
    data = pd.DataFrame({name: values[name] for name in sorted(names)}).assign(site=site)
    return data.assign(**{outcome: data[outcome].mask(site == "target")}), graph, outcome, parents


def judge(count, near, seed, **options):
    data, graph, outcome, parents = task(count, near, seed)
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
    for near in (False, True):
        for count in options.variables:
            seeds = range(options.seed, options.seed + options.cases)
            kinds, times = zip(*(judge(count, near, seed) for seed in seeds), strict=True)
            headings = {"Separates, within 10%": "good", "Separates, worse": "weak", "False": "false", "No set": "none"}
            shares = {heading: f"{kinds.count(kind) / len(kinds):.0%}" for heading, kind in headings.items()}
            where = "near" if near else "anywhere"
            rows.append({"Shifts": where, "Variables": count, **shares, "Median seconds": f"{median(times):.1f}"})
    table("Separating sets on wide tables", rows)
