"""The search for large tables, run on small ones and compared with brute force."""

import numpy as np
import pytest

from radwright.preferences import candidates
from radwright.preferences.candidates import ReportPool
from radwright.retrieval import cells
from radwright.retrieval.cells import NOBODY
from radwright.studies.study import Study

SIZE, COUNT = 3000, 5
NUMBERS = np.arange(SIZE)
# The text and the patient of each study.
TABLES = {
    "distinct": (NUMBERS, NUMBERS // 3),
    "mostly one text": (np.where(NUMBERS < 600, NUMBERS, 0), NUMBERS // 3),
    "repeated texts": (NUMBERS % 1000, NUMBERS % 1500 // 2),
    "mostly one patient": (NUMBERS, np.where(NUMBERS % 50, 0, NUMBERS)),
    "two patients": (NUMBERS, NUMBERS % 2),
    "too few others": (NUMBERS, np.where(NUMBERS < 2, 1, 0)),
    "one patient": (NUMBERS, NUMBERS * 0),
}


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(candidates, "SMALL_POOL", 0)
    monkeypatch.setattr(cells, "EXACT_PAIRS", 0)
    monkeypatch.setattr(cells, "_SAMPLE", 1000)


def pool_of(texts, patients):
    rows = enumerate(zip(texts, patients, strict=True))
    return ReportPool(
        [Study(str(n), str(p), findings=f"Text {t}.") for n, (t, p) in rows], "findings"
    )


def unit_vectors(count, spread):
    """Neighbouring rows share a cluster, as a patient's reports do."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((count // 50 + 1, 32))
    vectors = centres[np.arange(count) // 50] + spread * rng.standard_normal((count, 32))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("spread", [0, 0.7, 100], ids=["ties", "clusters", "noise"])
@pytest.mark.parametrize("table", TABLES)
def test_the_nearest_allowed_reports_are_found(large, table, spread):
    texts, patients = TABLES[table]
    vectors = unit_vectors(texts.max() + 1, spread)
    found = pool_of(texts, patients).nearest(vectors, COUNT)

    holds = np.zeros((patients.max() + 1, len(vectors)), bool)
    holds[patients, texts] = True
    allowed = holds.sum(0) > holds[patients]
    allowed[NUMBERS, texts] = False
    likeness = np.where(allowed, vectors[texts] @ vectors.T, -2)
    real = found != NOBODY
    assert (real.sum(1) == allowed.sum(1).clip(max=COUNT)).all()
    assert (patients[found] != patients[:, None])[real].all()
    assert (texts[found] != texts[:, None])[real].all()
    ours = np.where(real, np.take_along_axis(likeness, texts[found], 1), -2)
    assert (np.diff(ours) <= 1e-5).all()
    is_right = ours >= np.partition(likeness, -COUNT)[:, [-COUNT]] - 1e-5
    assert is_right.mean() > 0.985
    assert is_right[: len(vectors)].mean() > 0.985  # with each text counted once


def test_clustered_reports_are_not_all_compared(large, monkeypatch):
    compared = []
    add = cells.faiss.ResultHeap.add_result_subset

    def counted(heap, rows, likeness, block):
        compared.append(likeness.size)
        add(heap, rows, likeness, block)

    monkeypatch.setattr(cells.faiss.ResultHeap, "add_result_subset", counted)
    pool_of(*TABLES["distinct"]).nearest(unit_vectors(SIZE, 0.3), COUNT)
    assert sum(compared) < SIZE**2 / 2  # the exact sample alone is a third


def test_threads_change_nothing(large, monkeypatch):
    pool, vectors = pool_of(*TABLES["distinct"]), unit_vectors(SIZE, 0.7)
    found = []
    for threads in (1, 3):
        monkeypatch.setattr(cells.faiss, "omp_get_max_threads", lambda threads=threads: threads)
        found.append(pool.nearest(vectors, COUNT))
    assert np.array_equal(*found)


def test_a_table_of_middling_size_is_searched_exactly(monkeypatch):
    pool, vectors = pool_of(NUMBERS[:200], NUMBERS[:200] // 20), unit_vectors(200, 0.7)
    plain = pool.nearest(vectors, COUNT)
    monkeypatch.setattr(candidates, "SMALL_POOL", 0)
    assert np.array_equal(pool.nearest(vectors, COUNT), plain)


@pytest.mark.parametrize("table", ["mostly one text", "too few others"])
def test_a_random_report_is_found_however_rare_the_allowed_ones(table):
    texts, patients = TABLES[table]
    found = pool_of(texts, patients).random(np.random.default_rng(0))[:, 0]
    assert (found != NOBODY).all()
    assert (patients[found] != patients).all()
    assert (texts[found] != texts).all()
