"""Nearest neighbours in a large corpus, by a search that measures how wide it must be.

The corpus is clustered into cells, and a query reads each cell whose centre is within a margin of
its nearest. The margin is set on a sample of the queries, searched exactly, so that it reaches
`RECALL` of their neighbours. Where vectors do not cluster, it grows until every cell is read.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from math import ceil, inf, isqrt

import faiss
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from radwright.core.progress import progress
from radwright.retrieval.embedders import Vectors

Rows = NDArray[np.int64]

NOBODY = -1
"""An empty place among neighbours, or the owner of a vector that is open to all."""
RECALL = 0.995
EXACT_PAIRS = 10**9
"""Up to this many queries × vectors, a few seconds' work, nothing is skipped."""

_SAMPLE = 2000
_QUERIES_AT_ONCE, _VECTORS_AT_ONCE = 8192, 512
_MOST_THREADS = 16  # each holds about 60 MB
_ROUNDING = 1e-6


def nearest_of_others(vectors: Vectors, owners: Rows, rows: Rows, askers: Rows, count: int) -> Rows:
    """For each of `rows`, the `count` nearest unit vectors that its asker does not own, in order.

    Askers are numbered from 0. A row that its asker does not own is its own nearest.
    """
    found = np.full((len(rows), count), NOBODY)
    # Whoever owns the most searches only the rest, or would widen the margin for everyone.
    foremost = np.bincount(owners[owners != NOBODY], minlength=1).argmax()
    searches = [
        (askers == foremost, np.flatnonzero(owners != foremost)),
        (askers != foremost, np.arange(len(vectors))),
    ]
    with progress("Finding similar reports", len(rows)) as advance:
        for asking, members in searches:
            if pairs := int(asking.sum()) * len(members):
                size = 1 if pairs <= EXACT_PAIRS else min(2 * isqrt(len(members)), len(members))
                cells = _Cells(vectors, owners, members, size)
                found[asking] = cells.nearest(rows[asking], askers[asking], count, advance)
    return found


class _Cells:
    def __init__(self, vectors: Vectors, owners: Rows, members: Rows, size: int) -> None:
        self._vectors, self._owners = vectors, owners
        means = faiss.Kmeans(
            vectors.shape[1],
            size,
            niter=8,
            spherical=True,
            min_points_per_centroid=1,
            max_points_per_centroid=64,
        )
        means.train(vectors[members])
        self._centres = np.asarray(means.centroids, np.float32)
        self._cell_of = np.zeros(len(vectors), np.int64)
        for some in _pieces(members, _QUERIES_AT_ONCE):
            self._cell_of[some] = (vectors[some] @ self._centres.T).argmax(axis=1)
        self._blocks = [
            (cell, block, vectors[block])
            for cell in range(size)
            for block in _pieces(members[self._cell_of[members] == cell], _VECTORS_AT_ONCE)
        ]

    def nearest(self, rows: Rows, askers: Rows, count: int, advance: Callable[[int], None]) -> Rows:
        if len(self._centres) == 1:
            return self._search(rows, askers, count, inf, advance)
        # A text that fills half of a table must neither hide the others nor be lost among them.
        distinct = np.unique(rows, return_index=True)[1]
        groups = [np.arange(len(rows)), *([distinct] if len(distinct) < len(rows) else [])]
        samples = [np.random.default_rng(0).permutation(group)[:_SAMPLE] for group in groups]
        margin = max(self._margin(rows[sample], askers[sample], count) for sample in samples)
        found = self._search(rows, askers, count, margin, advance)
        short = found[:, -1] == NOBODY
        found[short] = self._search(rows[short], askers[short], count, inf)
        return found

    def _margin(self, rows: Rows, askers: Rows, count: int) -> float:
        """The least that reaches `RECALL` of these queries' exact neighbours."""
        exact = self._search(rows, askers, count, inf)
        gaps = np.take_along_axis(self._gaps(self._vectors[rows]).T, self._cell_of[exact], axis=1)
        gaps = gaps[(exact != NOBODY) & (exact != rows[:, None])]
        return float(np.quantile(gaps, RECALL, method="higher")) + _ROUNDING if gaps.size else inf

    def _gaps(self, queries: Vectors) -> Vectors:
        """How much less alike each centre is than the query's nearest, as [cells, queries]."""
        likeness = self._centres @ queries.T
        gaps: Vectors = np.subtract(likeness.max(axis=0), likeness, out=likeness)
        return gaps

    def _search(
        self,
        rows: Rows,
        askers: Rows,
        count: int,
        margin: float,
        advance: Callable[[int], None] = lambda _: None,
    ) -> Rows:
        found = np.empty((len(rows), count), np.int64)
        shares = _pieces(np.arange(len(rows)), min(_QUERIES_AT_ONCE, len(rows) // 4 + 1))
        threads = min(faiss.omp_get_max_threads(), _MOST_THREADS)
        # A thread takes whole queries. Left to themselves, NumPy's and FAISS's threads would fight.
        with (
            threadpool_limits(1, "blas"),
            ThreadPoolExecutor(
                threads, initializer=faiss.omp_set_num_threads, initargs=(1,)
            ) as pool,
        ):
            results = pool.map(lambda s: self._scan(rows[s], askers[s], count, margin), shares)
            for share, result in zip(shares, results, strict=True):
                found[share] = result
                advance(len(share))
        return found

    def _scan(self, rows: Rows, askers: Rows, count: int, margin: float) -> Rows:
        """Block by block, so that all the queries that read one share a matrix product."""
        queries = self._vectors[rows]
        reads = self._gaps(queries) <= margin
        best = faiss.ResultHeap(len(rows), count, keep_max=True)
        for cell, block, vectors in self._blocks:
            readers = np.flatnonzero(reads[cell])
            likeness = queries[readers] @ vectors.T
            asking, owners = askers[readers], self._owners[block]
            owning = np.flatnonzero(np.isin(asking, owners, kind="table"))
            likeness[owning] = np.where(asking[owning, None] == owners, -inf, likeness[owning])
            best.add_result_subset(readers, likeness, block)
        best.finalize()
        return np.asarray(best.I)


def _pieces(rows: Rows, most: int) -> list[Rows]:
    return np.array_split(rows, ceil(len(rows) / most)) if len(rows) else []
