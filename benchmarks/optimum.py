"""One proved optimum from all tests, against bcause.

--bcause is its executable. For each size there are the shared cases and --cases simulated ones.
A time-out is marked ">" and counts as the time it took.
"""

from itertools import chain

from harness import Bench, race_table
from peers import bcause

bench = Bench(__doc__, peers=["bcause"], sizes=[8, 9, 10], cases=2, solvers=["auto"])
for size in bench.sizes:
    races, extras = {}, {}
    for name, facts in bench.wanted(chain(bench.shared_cases("optimum", [size]), bench.observational_cases([size]))):
        peer = {}
        if bench.bcause:
            peer["bcause"] = bench.measure(f"{name}, bcause", bcause, bench.bcause, facts, bench.time_limit, peer=True)
        ours = bench.ours(name, facts, solvers=bench.solvers)
        races[name] = peer | ours
        lows, highs = zip(*(result["bounds"]["loss"] for result in ours.values()), strict=True)
        extras[name] = {
            "Least loss": " to ".join(f"{loss:.3f}" for loss in sorted({max(lows), min(highs)})),
            "Our peak MB": round(max(result["mb"] for result in ours.values())),
            **({"Its peak MB": round(peer["bcause"]["mb"])} if peer else {}),
            "Agree": bench.agree(name, races[name]),
        }
    race_table(f"Seconds for one proved optimum at {size} variables:", races, "bcause", extras)
bench.finish()
