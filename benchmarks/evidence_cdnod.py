"""`discover --graph dag --evidence changes` beside causal-learn's CD-NOD, on the same tasks in one process.

python benchmarks/evidence_cdnod.py domains|time [--tasks 8] [--rows 600] [--tests kci fisherz]
"""

import argparse
import io
import time
from collections import Counter, defaultdict
from contextlib import redirect_stderr
from functools import partial

import numpy as np
from causallearn.search.ConstraintBased.CDNOD import cdnod
from evidence_models import draw

import dsep_engine as dsep
from dsep_engine.simulate import random_graph
from dsep_engine.solvers import warm_up


def ours(data, model):
    """The variables adjacent to the context, and the arrows between the others."""
    facts = dsep.run_tests(data, **{"domain" if model == "domains" else "time": "C"})
    edges = dsep.Engine(facts, graph="dag", evidence="changes", exact=False, jobs=1).discover().pag.edges
    arrows = {(edge.x, edge.y) for edge in edges if edge.symbol == "-->"}
    return {y for x, y in arrows if x == "C"}, {(x, y) for x, y in arrows if x != "C"}


def peer(data, model, test):
    names, values = list(data)[:-1], data.to_numpy(float)
    with redirect_stderr(io.StringIO()):  # it shows progress whatever it is told
        marks = cdnod(values[:, :-1], values[:, -1:], indep_test=test).G.graph
    tails = np.argwhere((marks[:-1, :-1] == -1) & (marks[:-1, :-1].T == 1))
    return {names[at] for at in np.flatnonzero(marks[-1, :-1])}, {(names[x], names[y]) for x, y in tails}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["domains", "time"])
    parser.add_argument("--tasks", type=int, default=8)
    parser.add_argument("--rows", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--tests", nargs="*", default=["kci", "fisherz"])
    arguments = parser.parse_args()
    methods = {"dsep": ours} | {f"CD-NOD, {test}": partial(peer, test=test) for test in arguments.tests}
    counts, model = defaultdict(Counter), arguments.model
    warm_up()
    for seed in range(arguments.seed, arguments.seed + arguments.tasks):
        rng = np.random.default_rng(seed)
        graph = random_graph(5, confounding=0, seed=rng)
        changing, edges = set(rng.permutation(graph.variables)[:3]), {edge.names() for edge in graph.edges}
        data = draw(graph, model, rng, arguments.rows, domains=12, changing=changing)
        if not counts:
            ours(data, model)  # imports are not timed, on either side
        for name, method in methods.items():
            start = time.process_time()
            adjacent, arrows = method(data, model)
            counts[name].update(seconds=time.process_time() - start, changing=3, edges=len(edges))
            counts[name].update(found=len(adjacent & changing), false=len(adjacent - changing))
            counts[name].update(right=len(arrows & edges), wrong=len(arrows - edges))
    print("| Context | Method | Changing: found | False | Edges: oriented right | Wrong arrows | CPU s a task |")
    for name, n in counts.items():
        found, right = f"{n['found']} of {n['changing']}", f"{n['right']} of {n['edges']}"
        seconds = n["seconds"] / arguments.tasks
        print(f"| {model} | {name} | {found} | {n['false']} | {right} | {n['wrong']} | {seconds:.3f} |")


if __name__ == "__main__":
    main()
