"""All ancestor, edge and confounder confidences: acyclic against caus-am/jci, cyclic against caus-am/sigmasep.

--reference is jci's jci/asd/asp folder and --sigmasep that repository. Both get the computation tree for observational
facts, their faster one. A peer answers --sample random queries a case and its time is extrapolated; 0 means all.
"""

from itertools import chain, combinations, permutations

from harness import Bench, race_table
from peers import asp_confidences

from dsep_engine.values.statements import Ancestor, Confounded, Edge

PEERS = {"admg": ("reference", "", "asd_acyclic.pl"), "cyclic": ("sigmasep", "ASP", "sigma_hej_cyclic.pl")}

bench = Bench(
    __doc__, peers=["reference", "sigmasep"], sizes=[6], cases=3, sample=10, solvers=["auto"], graphs=list(PEERS)
)
for graph in bench.graphs:
    (peer, folder, encoding), races, extras = PEERS[graph], {}, {}
    generated = bench.observational_cases(bench.sizes, cyclic=graph == "cyclic")
    for name, facts in bench.wanted(chain(bench.shared_cases("optimum", bench.sizes), generated)):
        asked = [kind(*pair) for kind in (Ancestor, Edge) for pair in permutations(facts.variables, 2)]
        asked += [Confounded(*pair) for pair in combinations(facts.variables, 2)]
        races[name] = {}
        if root := getattr(bench, peer):
            files = [root / folder / encoding, root / folder / "obs_comp_tree.pl"]
            races[name][peer] = asp_confidences(bench, name, files, facts, asked)
        races[name] |= bench.ours(name, facts, asked, solvers=bench.solvers, graph=graph)
        extras[name] = {"Queries": len(asked), "Agree": bench.agree(name, races[name])}
    race_table(f"Seconds for all relations, `--graph {graph}`:", races, peer, extras)
bench.finish()
