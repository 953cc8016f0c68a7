"""What each source of evidence orients where its assumption holds, and what it says where it does not.

python benchmarks/evidence_sources.py [MODEL ...] [--tasks 30]
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np
from evidence_models import MODELS, draw

import dsep_engine as dsep
from dsep_engine.simulate import random_graph
from dsep_engine.solvers import warm_up
from dsep_engine.values.statements import Ancestor

FIRST_SEED = 1000  # lower seeds served to choose the thresholds
CONFOUNDED = dsep.Graph.of(["L -> X", "L -> Y"])


def engines(data, model, test=None):
    """The engine without the evidence, and with it."""
    context = {"domains": {"domain": "C"}, "time": {"time": "C"}}.get(model, {})
    test = test or {"anm": "kernel", "pnl": "kernel", "igci": "kernel"}.get(model, "auto")
    facts = dsep.run_tests(data, test=test, **context)
    return [dsep.Engine(facts, evidence=each, exact=False, jobs=1) for each in ((), "changes" if context else model)]


def marks(engine):
    """The mark at x on each drawn edge, keyed by (x, y)."""
    edges = engine.discover().pag.edges
    return {(e.x, e.y): e.at_x for e in edges} | {(e.y, e.x): e.at_y for e in edges}


def open_edges(before):
    return [(x, y) for x, y in before if x < y and "C" not in (x, y) and "circle" in (before[x, y], before[y, x])]


def one_task(model, seed, counts):
    rng, changing = np.random.default_rng(seed), model in ("domains", "time")
    rows = 2000 if changing else 1000
    # Nearly deterministic chains defeat independence tests, so IGCI gets single pairs.
    graph = dsep.Graph.of(["X -> Y"]) if model == "igci" else random_graph(4, confounding=0, seed=rng)
    before, after = map(marks, engines(draw(graph, model, rng, rows), model))
    for x, y in open_edges(before):
        new = [end for end in ((x, y), (y, x)) if before[end] == "circle" != after.get(end, "circle")]
        counts["open"] += 1
        counts["oriented"] += bool(new)
        counts["right"] += bool(new) and all((after[end] == "tail") == graph.holds(Ancestor(*end)) for end in new)
        counts["whole"] += bool(new) and "circle" not in (after[x, y], after[y, x])

    gaussian = draw(graph, model if changing else "gaussian", rng, rows, changing=())
    plain, informed = engines(gaussian, model, "auto")
    counts["gaussian edges"] += sum(x < y and "C" not in (x, y) for x, y in marks(plain))
    counts["gaussian spoke"] += len({frozenset(claim.statement.names()) for claim in informed.evidence})

    _, informed = engines(draw(CONFOUNDED, model, rng, rows).drop(columns="L"), model)
    counts["confounded spoke"] += bool(informed.evidence)
    counts["confounded false"] += any(a.verdict == "proved" for a in informed.query_all(["X ~> Y", "Y ~> X"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--tasks", type=int, default=30)
    arguments = parser.parse_args()
    warm_up()
    results = {model: Counter() for model in arguments.models}
    for model, task in product(results, range(arguments.tasks)):
        one_task(model, FIRST_SEED + task, results[model])
    print("| Model | Open | Oriented | Right | No circle left | Gaussian: spoke | Confounded: spoke | False cause |")
    for model, n in results.items():
        cells = [
            n["open"],
            f"{n['oriented']} ({n['oriented'] / max(n['open'], 1):.0%})",
            f"{n['right']} ({n['right'] / max(n['oriented'], 1):.0%})",
            n["whole"],
            f"{n['gaussian spoke']} of {n['gaussian edges']}",
            *(f"{n[key]} of {arguments.tasks}" for key in ("confounded spoke", "confounded false")),
        ]
        print(f"| {model} | " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
