"""All separating-set confidences, against the ASP encoding of caus-am/jci.

--reference is that repository's jci/asd/asp folder. For each size there are the shared cases, --cases simulated tasks
and --tunnel light tunnel tasks. With --sample K the peer answers K random sets a case, and its time is extrapolated.
"""

from harness import Bench, race_table, separations
from peers import asp_confidences

from dsep_engine.values.statements import Edge

sizing = {"sizes": [6, 7], "cases": 2, "tunnel": 2, "sample": 0, "peer_limit": 120.0}
bench = Bench(__doc__, peers=["reference"], solvers=["auto", "asp"], test="gaussian", **sizing)
for size in bench.sizes:
    races, extras = {}, {}
    for name, facts in bench.wanted(bench.adaptation_cases([size])):
        sets, races[name] = separations(facts), {}
        if bench.reference:
            files = [bench.reference / file for file in ("asd_acyclic.pl", "obs_comp_tree.pl", "jci123.pl")]
            races[name]["reference"] = asp_confidences(bench, name, files, facts, sets, [Edge("C1", "Y")])
        races[name] |= bench.ours(name, facts, sets, solvers=bench.solvers, assume=["not C1 -> Y"], jci="123")
        extras[name] = {"Agree": bench.agree(name, races[name])}
    race_table(f"Seconds for all {2 ** (size - 2)} confidences at {size} variables:", races, "reference", extras)
bench.finish()
