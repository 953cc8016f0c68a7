"""The verdicts of all separating sets, without their exact confidences.

There are --cases simulated tasks and --tunnel light tunnel tasks, with two contexts and 1,000 rows a domain.
"""

from collections import Counter
from statistics import median

from harness import Bench, seconds, separations, table, timing

bench = Bench(__doc__, sizes=[10], cases=5, tunnel=5, test="auto")
for size in bench.sizes:
    rows, kinds = [], {}
    for name, facts in bench.wanted(bench.adaptation_cases([size])):
        results = bench.ours(name, facts, separations(facts), exact=False, assume=["not C1 -> Y"])
        kinds.setdefault("light tunnel" if "tunnel" in name else "simulated", []).append(results)
        tally = Counter(min((result["verdicts"] for result in results.values()), key=lambda v: v.count("unknown")))
        rows.append(
            {"Case": name, **{title: timing(result) for title, result in results.items()}}
            | {verdict.title(): tally[verdict] for verdict in ("proved", "refuted", "open", "unknown")}
            | {"Peak MB": round(max(result["mb"] for result in results.values())), "Agree": bench.agree(name, results)}
        )
    for kind, runs in kinds.items():
        middles = {
            who: median(run[who]["seconds"] if run[who]["done"] else float("inf") for run in runs) for who in runs[0]
        }
        rows.append(
            {"Case": f"**median, {kind}**"} | {who: seconds(s).replace("inf", "time-out") for who, s in middles.items()}
        )
    table(f"Seconds for all {2 ** (size - 2)} verdicts at {size} variables:", rows)
bench.finish()
