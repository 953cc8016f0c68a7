"""Independence tests and LiNGAM evidence, alone and together, on linear data in which half the noises are Gaussian.

python benchmarks/evidence_together.py [--tasks 100]
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from causallearn.search.FCMBased.lingam import DirectLiNGAM
from evidence_models import draw

import dsep_engine as dsep
from dsep_engine.simulate import random_graph
from dsep_engine.solvers import warm_up
from dsep_engine.values.statements import Adjacent, Ancestor, Edge


def one_task(graph_class, seed, counts):
    rng = np.random.default_rng(seed)
    graph = random_graph(5, density=2.5, confounding=0.2 * (graph_class == "admg"), seed=rng)
    edges = [edge for edge in graph.edges if isinstance(edge, Edge)]
    hidden = [Edge(f"L{e.x}{e.y}", end) for e in graph.edges if e not in edges for end in e.names()]
    data = draw(dsep.Graph.of(edges + hidden, graph.variables), "mixed", rng)[list(graph.variables)]
    facts = dsep.run_tests(data)
    arms = {
        "tests alone": (facts, {}),
        # With no tests, the evidence is told which pairs are truly linked.
        "lingam alone": (
            dsep.run_tests(data, test=lambda *_: None),
            {"evidence": "lingam", "assume": [Adjacent(*e.names()) for e in graph.edges]},
        ),
        "together": (facts, {"evidence": "lingam"}),
    }
    asked = [Ancestor(*ends) for edge in edges for ends in (edge.names(), edge.names()[::-1])]
    for arm, (used, options) in arms.items():
        engine = dsep.Engine(used, graph=graph_class, exact=False, probabilities=False, jobs=1, **options)
        answers = engine.query_all(asked)
        for along, against in zip(answers.answers[::2], answers.answers[1::2], strict=True):
            wrong = along.verdict == "refuted" or against.verdict == "proved"
            counts[arm].update(edges=1, right=along.verdict == "proved", wrong=wrong)
    place = {graph.variables[node]: at for at, node in enumerate(DirectLiNGAM().fit(data).causal_order_)}
    for edge in edges:
        counts["DirectLiNGAM"].update(edges=1, right=place[edge.x] < place[edge.y], wrong=place[edge.x] > place[edge.y])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=100)
    tasks = parser.parse_args().tasks
    warm_up()
    print("| Graphs | Method | True edges | Right | Wrong |")
    for graph_class in ("dag", "admg"):
        counts = defaultdict(lambda: Counter(edges=0, right=0, wrong=0))
        for seed in range(1000, 1000 + tasks):
            one_task(graph_class, seed, counts)
        for arm, n in counts.items():
            print(f"| {graph_class} | {arm} | {n['edges']} | {n['right']} | {n['wrong']} |", flush=True)


if __name__ == "__main__":
    main()
