"""Rank the ancestral relations of the system variables from noisy data, against causal-learn's bootstrapped FCI.

Both get the pooled data, the JCI knowledge and --time-limit seconds in all. FCI (Fisher's z, alpha --fci-alpha) runs
on up to --bootstraps resamples. A pair scores 1 in a PAG with a directed path, 0 with no possibly directed path, and
otherwise one half or 0, whichever ranks better on the case.
"""

import time
from itertools import permutations, product
from statistics import mean

import numpy as np
from harness import Bench, seconds, table

import dsep_engine as dsep
from dsep_engine.bench.comparison import load_solver
from dsep_engine.engine import Reasoner
from dsep_engine.simulate import simulate
from dsep_engine.values.statements import Ancestor


def ours(data, context, pairs, time_limit, jobs):
    load_solver("auto")
    start = time.perf_counter()
    facts = dsep.run_tests(data, context=context)
    left = max(0, time_limit - (time.perf_counter() - start))
    answers = Reasoner(facts, time_limit=left, jobs=jobs).answer([Ancestor(*pair) for pair in pairs])
    return {
        "seconds": time.perf_counter() - start,
        "scores": [answer.confidence if answer.probability is None else answer.probability for answer in answers],
        "verdicts": [answer.verdict for answer in answers],
    }


def bootstrapped_fci(data, context, pairs, time_limit, bootstraps, alpha):
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.search.ConstraintBased.FCI import fci
    from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge
    from scipy.sparse.csgraph import shortest_path

    names, rng, knowledge = list(data.columns), np.random.default_rng(0), BackgroundKnowledge()
    for name in names if context else ():  # tiers are as much of JCI as causal-learn can be told
        knowledge.add_node_to_tier(GraphNode(name), int(name not in context))
    cells = tuple(np.array([[names.index(name) for name in pair] for pair in pairs]).T)
    start, votes = time.perf_counter(), []
    while len(votes) < bootstraps and time.perf_counter() - start < time_limit:
        rows = data.to_numpy(float)[rng.integers(len(data), size=len(data))]
        options = {"background_knowledge": knowledge if context else None, "show_progress": False, "node_names": names}
        marks = fci(rows, "fisherz", alpha, **options)[0].graph  # [i, j] is the mark at i: -1 tail, 1 arrow, 2 circle
        steps = (marks == -1) & (marks.T == 1), (marks == -1) | (marks == 2)
        votes.append([np.isfinite(shortest_path(np.ascontiguousarray(step, float)))[cells] for step in steps])
    certain, possible = np.mean(votes, axis=0)
    scores = [certain.tolist(), (certain + possible).tolist()]
    return {"seconds": time.perf_counter() - start, "scores": scores, "resamples": len(votes)}


def average_precision(truth, scores):
    from sklearn.metrics import average_precision_score

    return average_precision_score(truth, np.nan_to_num(scores, posinf=1e12, neginf=-1e12))


bench = Bench(__doc__, sizes=[20, 50], contexts=[0, 3], cases=2, rows=1000, bootstraps=100, fci_alpha=0.01, jobs=[2])
rows = []
for size, contexts, jobs in product(bench.sizes, bench.contexts, bench.jobs):
    measured = []
    for seed in bench.seeds():
        world, label = (
            simulate(size - contexts, contexts=contexts, rows=bench.rows, seed=seed),
            f"n{size}-c{contexts}-seed{seed}",
        )
        pairs = list(permutations(world.graph.variables[: size - contexts], 2))
        truth = [world.graph.holds(Ancestor(*pair)) for pair in pairs]
        inputs = world.data, world.context, pairs, bench.time_limit
        peer = bench.measure(f"{label}, FCI", bootstrapped_fci, *inputs, bench.bootstraps, bench.fci_alpha, peer=True)
        own = bench.measure(f"{label}, jobs={jobs}", ours, *inputs, jobs)
        measured.append(
            {
                "Our AP": average_precision(truth, own["scores"]),
                "FCI's AP": max(average_precision(truth, scores) for scores in peer["scores"]),
                "Chance AP": mean(truth),
                "Certified share": mean(verdict != "unknown" for verdict in own["verdicts"]),
                "Our s": own["seconds"],
                "FCI's s": peer["seconds"],
                "Resamples": peer["resamples"],
            }
        )
    wins = sum(each["Our AP"] > each["FCI's AP"] for each in measured)
    means = {column: seconds(mean(each[column] for each in measured)) for column in measured[0]}
    rows.append({"Variables": size, "Contexts": contexts, "Cores": jobs, **means, "Wins": f"{wins} of {len(measured)}"})
table(f"Average precision (AP) of ancestral relations, {bench.rows:,} rows a domain, mean over the seeds:", rows)
