"""causal-learn's BOSS, GRaSP, PC and FCI on bootstrap samples, as votes for adjacencies and ancestors.

All have their default settings, but for alpha 0.01. On categories they use BDeu and G². BOSS and GRaSP get quicker
functions for the same two scores. PC and FCI get the contexts as a first tier; the other two take no knowledge, so
their edges at a context are turned away from it afterwards. On categories PC and FCI try sets of at most two, and FCI
skips its second search, of which one run on the child network took over five minutes.
"""

import contextlib
import io
import math
import random
import time
from unittest.mock import patch

import numba
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path
from scipy.special import gammaln

PEERS = ("BOSS", "GRaSP", "PC", "FCI")


@numba.njit
def _variance_left(covariance, places):
    return np.linalg.cholesky(covariance[places][:, places] + 1e-10 * np.eye(len(places)))[-1, -1] ** 2


def local_score_BIC_from_cov(data, child, parents, parameters):
    covariance, rows = data
    fit = -rows / 2 * (1 + math.log(_variance_left(covariance, np.array([*parents, child]))))
    return fit - parameters["lambda_value"] * (len(parents) + 1) * math.log(rows)


def _bdeu(rows):
    columns, levels, known = np.ascontiguousarray(rows.T, np.intp), rows.max(axis=0).astype(int) + 1, {}

    def joint(places):
        if (key := frozenset(places)) not in known:
            cells = np.zeros(len(rows), np.intp)
            for place in key:
                cells = cells * levels[place] + columns[place]
            prior = 1 / math.prod(levels[list(key)].tolist())
            counts = np.bincount(cells) if prior > 1e-5 else np.unique(cells, return_counts=True)[1]
            known[key] = (gammaln(prior + counts[counts > 0]) - gammaln(prior)).sum()
        return known[key]

    return lambda _, child, parents, __: (
        joint([*parents, child]) - joint(parents) - len(parents) * math.log(len(columns) - 2)
    )


def _marks(peer, rows, names, context, discrete):
    """[i, j] is the mark at i: -1 a tail, 1 an arrowhead, 2 a circle."""
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.search.ConstraintBased import FCI, PC
    from causallearn.search.PermutationBased import BOSS, GRaSP
    from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge

    if peer in ("BOSS", "GRaSP"):
        module, search = (BOSS, BOSS.boss) if peer == "BOSS" else (GRaSP, GRaSP.grasp)
        name = "local_score_BDeu" if discrete else "local_score_BIC_from_cov"
        with patch.object(module, name, _bdeu(rows) if discrete else local_score_BIC_from_cov):
            return search(rows, name, verbose=False).graph
    knowledge = BackgroundKnowledge() if context else None
    for name in names if context else ():
        knowledge.add_node_to_tier(GraphNode(name), int(name not in context))
    test = "gsq" if discrete else "fisherz"
    options = {"background_knowledge": knowledge, "show_progress": False, "node_names": names}
    if peer == "PC":
        return PC.pc(rows, 0.01, test, max_k=2 if discrete else None, **options).G.graph
    second_search = (lambda *_: None) if discrete else FCI.removeByPossibleDsep
    with contextlib.redirect_stdout(io.StringIO()), patch.object(FCI, "removeByPossibleDsep", second_search):
        return FCI.fci(rows, test, 0.01, depth=2 if discrete else -1, **options)[0].graph


def bootstrapped(peer, data, system, samples, seconds):
    """The share of samples with each adjacency, directed path and possibly directed path among the system variables."""
    discrete = not any(map(pd.api.types.is_numeric_dtype, data[system].dtypes))
    data = data.apply(lambda c: pd.factorize(c)[0]) if discrete else pd.get_dummies(data, drop_first=True)
    names = [*system, *(name for name in data if name not in system)]
    rows, size, rng, votes = data[names].to_numpy(float), len(system), np.random.default_rng(0), []
    random.seed(0)
    start = time.process_time()
    while len(votes) < samples and time.process_time() - start < seconds:
        drawn = rows[rng.integers(len(rows), size=len(rows))]
        marks = _marks(peer, drawn, names, names[size:], discrete)[:size, :size]
        steps = (marks == -1) & (marks.T == 1), (marks == -1) | (marks == 2)
        votes.append([marks != 0, *(np.isfinite(shortest_path(np.ascontiguousarray(s, float))) for s in steps)])
    return {"seconds": time.process_time() - start, "samples": len(votes), "votes": np.mean(votes, axis=0).tolist()}
