"""`discover` under default settings on the whole sachs and light tunnel tables, scored against their known graphs.

Only pairs of system variables count. "Estimated" adds the answers whose probability is above one half.
"""

import re
import time
from itertools import product

from harness import Bench, light_tunnel, seconds, table

import dsep_engine as dsep
from dsep_engine.bench.comparison import load_solver
from dsep_engine.formats import load_table
from dsep_engine.values.statements import Adjacent, Ancestor, Edge


def sachs(shared):
    data = load_table(shared / "data/sachs/sachs-jci-noICAM.csv").drop(columns="experiment")
    names = list(data.columns)
    arrows = re.findall(r"(\d+)->(\d+)", (shared / "data/sachs/sachs-gt.dot").read_text())
    edges = [Edge(names[int(x) - 1], names[int(y) - 1]) for x, y in arrows if int(x) <= 11]
    return data, dsep.Graph.of(edges, names[:11]), {"context": names[11:]}


def discover(data, graph, roles, **options):
    load_solver("auto")
    start = time.perf_counter()
    facts = dsep.run_tests(data, **roles)
    answers = dsep.Engine(facts, **options).discover()
    result = {"seconds": time.perf_counter() - start, "facts": len(facts)}
    for kind in (Adjacent, Ancestor, Edge):
        some = [
            a for a in answers if isinstance(a.statement, kind) and set(a.statement.names()) <= set(graph.variables)
        ]
        result[kind.__name__] = [
            (graph.holds(a.statement), a.verdict, a.verdict == "proved" or (a.probability or 0) > 0.5) for a in some
        ]
    return result


def scores(claims, true):
    """Precision and recall, from whether each claim is true."""
    return f"{sum(claims)}/{len(claims)}, {sum(claims)}/{true}"


bench = Bench(__doc__, jobs=[2])
if not bench.shared:
    raise SystemExit("This benchmark needs --shared.")
tunnel = (*light_tunnel(bench.shared), {"domain": "environment"})
costs, rows = [], []
for (name, *inputs), jobs in product(bench.wanted([("sachs", *sachs(bench.shared)), ("tunnel", *tunnel)]), bench.jobs):
    result = bench.measure(f"{name}, jobs={jobs}", discover, *inputs, jobs=jobs, time_limit=bench.time_limit)
    case = {"Data": name, "Cores": jobs}
    costs.append(
        case | {"Facts": f"{result['facts']:,}", "Seconds": seconds(result["seconds"]), "Peak MB": round(result["mb"])}
    )
    for kind in ("Adjacent", "Ancestor", "Edge"):
        true = sum(holds for holds, *_ in result[kind])
        rows.append(
            case
            | {
                "Relation": kind.lower(),
                "Certified": f"{sum(verdict != 'unknown' for _, verdict, _ in result[kind])}/{len(result[kind])}",
                "Proved: precision, recall": scores([h for h, verdict, _ in result[kind] if verdict == "proved"], true),
                "Estimated: precision, recall": scores([h for h, _, likely in result[kind] if likely], true),
            }
        )
table(f"Tests and `discover` with a time limit of {bench.time_limit:g} s:", costs)
table("Against the known graph:", rows)
