"""All relations' confidences: acyclic against caus-am/jci; with cycles or interventions, against caus-am/sigmasep.

--reference is jci's jci/asd/asp folder and --sigmasep that repository. Both get the least computation tree that the
facts need. A peer answers --sample random queries a case and its time is extrapolated; 0 means all. Of the --regimes,
all but the first randomise one variable; with four, --shared adds real experiments. `--weights once` uses the default
tests and weights, which no peer reads.
"""

from itertools import chain, combinations, permutations

from harness import Bench, race_table, timing
from peers import asp_confidences, regime_tree

from dsep_engine.values.statements import Adjacent, Ancestor, Confounded, Edge

SIGMASEP = {"admg": "hej_acyclic.pl", "cyclic": "sigma_hej_cyclic.pl", "cyclic-linear": "hej_cyclic.pl"}

sizing = {"sizes": [6], "cases": 3, "sample": 10, "regimes": 1, "weights": "p", "peer_limit": 40.0}
bench = Bench(__doc__, peers=["reference", "sigmasep"], solvers=["auto"], graphs=["admg", "cyclic"], **sizing)
for graph in bench.graphs:
    peer, races, extras = "reference" if graph == "admg" and bench.regimes == 1 else "sigmasep", {}, {}
    shape = {"cyclic": graph != "admg", "interventions": bench.regimes - 1}
    generated = bench.observational_cases(bench.sizes, bench.weights, **shape)
    real = bench.experiments(bench.sizes, bench.weights) if bench.regimes == 4 else ()
    for name, facts in bench.wanted(chain(generated, real)):
        asked = [kind(*pair) for kind in (Ancestor, Edge) for pair in permutations(facts.variables, 2)]
        asked += [Confounded(*pair) for pair in combinations(facts.variables, 2)]
        races[name], facts = {}, getattr(facts, "facts", facts)
        if root := getattr(bench, peer):
            if peer == "reference":
                files = [root / "asd_acyclic.pl", root / "obs_comp_tree.pl"]
            else:
                files = [root / "ASP" / SIGMASEP[graph], regime_tree(bench, root / "ASP/partial_comp_tree.pl", facts)]
            races[name][peer] = asp_confidences(bench, name, files, facts, asked)
        else:  # all that `discover` asks
            asked += [Adjacent(*pair) for pair in combinations(facts.variables, 2)]
        races[name] |= (ours := bench.ours(name, facts, asked, solvers=bench.solvers, graph=graph))
        inexact = sum(low != high for low, high in [*ours.values()][-1]["bounds"].values())
        *_, verdicts = bench.ours(name, facts, asked, graph=graph, exact=False).values()
        extras[name] = {"Verdicts": timing(verdicts), "Queries": len(asked), "Inexact": inexact}
        extras[name]["Agree"] = bench.agree(name, races[name])
    race_table(f"Seconds for all relations, `--graph {graph}`:", races, peer, extras)
bench.finish()
