"""`discover` on whole tables under default settings, on one core. Times are CPU seconds, without imports.

known   verdicts and average precision (AP) where the graph is known, beside causal-learn's bootstrapped searches
scale   sparse linear tables of 10,000 rows and more and more variables
narrow  real tables of 8 to 12 columns, on all cores
"""

import argparse
import json
import resource
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from harness import table
from sklearn.metrics import average_precision_score
from whole_cases import REAL, SIMULATED, case, narrow_tables, sparse_table
from whole_peers import PEERS, bootstrapped

import dsep_engine as dsep
from dsep_engine.solvers import warm_up
from dsep_engine.values.statements import Adjacent, Ancestor

KINDS = {Adjacent: "adjacencies", Ancestor: "ancestors"}


def timed(data, **roles):
    start = time.process_time()
    found = dsep.Engine(dsep.run_tests(data, jobs=1, **roles), jobs=1, time_limit=3600).discover()
    return found, time.process_time() - start


def peer_votes(options, name, seed, peer, data, system):
    """At most 20 samples. None is started after 6 CPU seconds, or after 20 on a real table."""
    if not (path := options.state / f"{name}-{seed}-{peer}.json").exists():
        path.write_text(json.dumps(bootstrapped(peer, data, system, 20, 20 if name in REAL else 6)))
    return json.loads(path.read_text())


def one_case(options, name, seed, counts, figures):
    data, graph, roles = case(name, seed, options.shared)
    system = [each for each in graph.variables if each not in roles.get("context", ())]
    found, seconds = timed(data, **roles)
    answers = [a for a in found if set(a.statement.names()) <= set(system)]
    counts.update((type(a.statement), a.verdict, graph.holds(a.statement)) for a in answers)
    peers = {peer: peer_votes(options, name, seed, peer, data, system) for peer in PEERS}
    figures["seconds", "dsep"].append(seconds)
    for peer, result in peers.items():
        figures["seconds", peer].append(result["seconds"])
    for kind, title in KINDS.items():
        some = [a for a in answers if isinstance(a.statement, kind)]
        truth = [graph.holds(a.statement) for a in some]
        cells = tuple(np.array([[*map(system.index, a.statement.names())] for a in some]).T)
        figures[title, "dsep"].append(average_precision_score(truth, [a.probability for a in some]))
        for peer, result in peers.items():  # a possibly directed path counts half or not at all, whichever is better
            adjacent, directed, possible = np.array(result["votes"])
            rankings = [adjacent] if kind is Adjacent else [directed, directed + possible]
            figures[title, peer].append(max(average_precision_score(truth, votes[cells]) for votes in rankings))


def verdicts(counts):
    """Right / wrong for each kind of verdict, and the false share of them all."""
    cells = {}
    for kind, title in KINDS.items():
        for verdict, right in (("proved", True), ("refuted", False)):
            cells[f"{title} {verdict}"] = f"{counts[kind, verdict, right]:,} / {counts[kind, verdict, not right]:,}"
        cells[f"{title} open"] = f"{counts[kind, 'open', True] + counts[kind, 'open', False]:,}"
    given = [(n, holds != (v == "proved")) for (_, v, holds), n in counts.items() if v in ("proved", "refuted")]
    unknown = sum(n for (_, verdict, _), n in counts.items() if verdict == "unknown")
    return cells | {
        "false": f"{sum(n * wrong for n, wrong in given) / sum(n for n, _ in given):.1%}",
        "unknown": unknown,
    }


def known(options):
    judged, ranked = [], []
    for name in options.only or [*(REAL if options.shared else ()), *SIMULATED]:
        counts, figures = Counter(), defaultdict(list)
        for seed in [0] if name in REAL else range(options.seed, options.seed + options.cases):
            one_case(options, name, seed, counts, figures)
        judged.append({"Table": name, **verdicts(counts)})
        for title, digits in (("adjacencies", 4), ("ancestors", 3), ("seconds", 1)):
            means = {who: f"{np.mean(figures[title, who]):.{digits}f}" for who in ("dsep", *PEERS)}
            ranked.append({"Table": name, "Figure": title, **means})
    table("Verdicts, right / wrong:", judged)
    table("Mean AP, and CPU seconds:", ranked)


def scale(options):
    rows = []
    for size in options.sizes:
        data, edges = sparse_table(size, options.seed)
        found, seconds = timed(data)
        right = sum(frozenset(edge[:2]) in edges for edge in found.pag.edges)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        proved = f"{right} / {len(found.pag.edges) - right} of {len(edges)}"
        rows.append({"Variables": size, "CPU seconds": round(seconds), "Peak MB": round(peak), "Adjacencies": proved})
    table("Proved adjacencies are right / wrong:", rows)


def narrow(options):
    rows = []
    for name, data in narrow_tables(options.shared):
        start = time.process_time()
        found = dsep.Engine(dsep.run_tests(data)).discover()
        row = {"Table": name, "Columns": data.shape[1], "CPU seconds": f"{time.process_time() - start:.1f}"}
        unknown, way = sum(a.verdict == "unknown" for a in found), found.basis.strategies[0]
        rows.append(row | {"Way": way, "Proved edges": len(found.pag.edges), "Unknown": unknown})
    table("Narrow real tables:", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (known, scale, narrow)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--shared", type=Path, help="the folder with data/")
    parser.add_argument("--only", nargs="+", choices=[*REAL, *SIMULATED])
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--cases", type=int, default=10)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 100, 200])
    parser.add_argument("--state", type=Path, default=Path(".benchmark_cache"), help="where the peers' votes are kept")
    arguments = parser.parse_args()
    arguments.state.mkdir(parents=True, exist_ok=True)
    warm_up()
    parts[arguments.part](arguments)
