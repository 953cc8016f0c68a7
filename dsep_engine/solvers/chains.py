"""Probabilities on a table of any width: graphs drawn by the likelihood of the rows. They prove nothing."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dsep_engine.solvers.kernels.likelihood import CONFOUNDED, HARD, MOST_CELLS, Chain, Sample, tally, walk
from dsep_engine.values.budget import Budget
from dsep_engine.values.parallel import while_time_lasts

Floats = NDArray[np.float64]

_TASKS = 8  # of two chains each
_DEGREE, _CONFOUNDED = 3.0, 0.5  # expected in the prior; and the odds of a confounder against one direction
_MOVES = 50  # for each variable and epoch
_ORDERING, _WARM, _KEPT = 15, 15, 12  # epochs
_LOOKS = 5  # at the graph, in an epoch
_WORK = 20_000  # for each move at most, on average
_CANDIDATES, _WIDEST, _CACHED = 6, 256, 1 << 17


class Drawn(NamedTuple):
    """`shares` and each of the chains' last `graphs` are indexed [edge, confounder or ancestor, x, y]."""

    shares: Floats
    graphs: list[NDArray[np.bool_]]


def sample_of(regressors: Floats, owner: Any, codes: Floats, cases: Floats, edge: Floats, confounded: Floats) -> Sample:
    """`codes` has a row for each variable, all 0 unless it is to be counted in cells.

    `cases` says what each row counts for. `edge` and `confounded` are log odds beyond the prior's, and may be infinite.
    """
    count, correlations = len(codes), _correlations(_filled(regressors), cases)
    levels = codes.max(axis=1).astype(np.int64)
    usual = np.log(_DEGREE / 2 / count)
    prior = np.array([0 * np.isnan(edge), usual + edge, usual + edge.T, usual + np.log(_CONFOUNDED) + confounded])
    start, keys = owner.searchsorted(np.arange(count + 1)), np.random.default_rng(0).integers(1 << 62, size=count)
    counted = levels + (levels > 0), codes.astype(np.uint8, order="C"), cases
    return Sample(correlations, start, *counted, float(cases.sum()), keys, prior.clip(-HARD, HARD))


def _correlations(regressors: Floats, cases: Floats) -> Floats:
    covariance = np.cov(regressors, aweights=cases, ddof=0)
    spread = np.sqrt(covariance.diagonal()).clip(1e-9)
    correlations = covariance / spread / spread[:, None]
    np.fill_diagonal(correlations, 1 + 1e-9)  # so that a copy or a sum leaves something
    return correlations


def _filled(regressors: Floats) -> Floats:
    """Gaps drawn from their regression on the rest of the row. A mean in their place would feign edges."""
    gaps, values, rng = np.isnan(regressors), np.nan_to_num(regressors), np.random.default_rng(0)
    for _ in range(8 if gaps.any() else 0):
        precision = np.linalg.inv(values @ values.T / values.shape[1] + 1e-3 * np.eye(len(values)))
        for row in np.flatnonzero(gaps.any(axis=1)):
            noise = rng.normal(0, np.sqrt(precision[row, row]), gaps[row].sum())
            values[row, gaps[row]] += (noise - precision[row] @ values[:, gaps[row]]) / precision[row, row]
    return values


def draw(sample: Sample, budget: Budget, jobs: int | None, label: str = "", tasks: int = _TASKS) -> Drawn | None:
    """Run independent chains from fixed seeds. None if time ran out before any had finished."""
    candidates = _candidates(sample)
    work = [partial(_two_chains, sample, candidates, seed, budget) for seed in range(tasks)]
    runs = [run for some in while_time_lasts(work, jobs, budget, label) for run in some]
    return Drawn(np.mean([shares for shares, _ in runs], axis=0), [last for _, last in runs]) if runs else None


def _candidates(sample: Sample) -> Any:
    """For each variable the pairs most tied, alone or given all else, as places in a square."""
    precision = np.linalg.inv(sample.correlations + 0.01 * np.eye(len(sample.correlations)))
    count, starts, found = len(sample.levels), sample.start[:-1], []
    for matrix in (sample.correlations, precision):
        squares = matrix**2 / np.outer(matrix.diagonal(), matrix.diagonal())
        ties = np.add.reduceat(np.add.reduceat(squares, starts), starts, axis=1)
        found.append(np.argsort(-ties)[:, : _CANDIDATES + 1] + count * np.arange(count)[:, None])
    return np.unique(found)


def _two_chains(sample: Sample, candidates: Any, seed: int, budget: Budget) -> list[tuple[Floats, Any]]:
    """One trusts every row. The other doubts the model, and leaves out slight edges that may only mend its faults."""
    rng, count, runs = np.random.default_rng(seed), len(sample.levels), []
    cache = np.zeros(_CACHED, np.int64), np.zeros((_CACHED, 2))
    lists, seen = np.zeros((8, len(sample.correlations) + 10), np.int64), np.zeros(count, np.int64)
    cells = np.zeros(len(sample.cases), np.int32), np.zeros(MOST_CELLS)
    scratch = lists, seen, np.zeros((_WIDEST, _WIDEST)), *cells, np.zeros(2, np.int64)
    for trust in (1.0, np.clip(400 / sample.rows, 0.25, 1)):
        graph = np.zeros((count, count), np.int8), np.zeros((count, count + 1), np.int64)
        chain = Chain(*graph, np.array([trust, 1, 0]), *cache, *scratch)
        if (shares := _run(sample, chain, candidates, rng, budget)) is not None:
            tally(chain, last := np.zeros_like(shares), 1.0)
            runs.append((shares, last > 0))
    return runs


def _run(sample: Sample, chain: Chain, candidates: Any, rng: np.random.Generator, budget: Budget) -> Floats | None:
    """Anneal over DAGs. Then allow confounders, first with lenient penalties, which also ranks the weakest edges."""
    count, dags = len(sample.levels), sample.prior.copy()
    dags[CONFOUNDED] = -HARD
    ordering = [(sample._replace(prior=dags), 1.0, heat, 0.0) for heat in np.geomspace(100, 1, _ORDERING)]
    warm = [(sample, penalty, 0.0, 0.1 / _WARM) for penalty in np.linspace(0.6, 1, _WARM)]
    shares, recent, size = np.zeros((3, count, count)), np.zeros((count, count)), _MOVES * max(count, 20) // _LOOKS
    candidates = np.concatenate([candidates, np.flatnonzero((sample.prior[1:] > 0).any(axis=0))])
    for stage, chain.heat[1], chain.heat[2], weight in [*ordering, *warm, *[(sample, 1.0, 0.0, 0.9 / _KEPT)] * _KEPT]:
        if budget.expired:
            return None
        linked = sparse.csr_array(chain.link > 0)
        recent = 0.7 * recent + (chain.link > 0)
        # The pairs to change are fixed for an epoch, so a move and its reverse are equally likely.
        near = np.ravel_multi_index((linked @ linked).nonzero(), recent.shape)
        pools = [*[np.flatnonzero(recent > 0.4)] * 10, *[near] * 5, *[candidates] * 4]
        picked = [pool[rng.integers(len(pool), size=size * _LOOKS // 20)] for pool in pools if len(pool)]
        pairs = rng.permutation(np.concatenate([*picked, rng.integers(count**2, size=size * _LOOKS // 20)]))
        moves = np.column_stack([*np.divmod(pairs, count), rng.integers(1, 4, len(pairs))])
        for part in np.array_split(moves, _LOOKS if weight else 1):
            walk(stage, chain, part, rng.exponential(size=(len(part), 2)), _WORK * len(part))
            tally(chain, shares, weight / _LOOKS)
    return shares
