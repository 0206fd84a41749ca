import stat
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

from radwright import UserError
from radwright.core import cache
from radwright.core.cache import RowCache, cache_budget

pytestmark = pytest.mark.usefixtures("empty_cache")


def fill(rows, numbers, computed):
    def compute(batch):
        computed.extend(batch)
        if 13 in batch:
            raise KeyboardInterrupt
        return np.array([[n, -n] for n in batch])

    rows.fill({f"key{n}": n for n in numbers}, compute, batch_size=2, task="Filling")


def test_only_missing_rows_are_computed_and_all_come_back_in_order(monkeypatch):
    monkeypatch.setattr(cache, "_SHARD_BYTES", 40)
    computed = []
    fill(RowCache("kind", "weights"), range(7), computed)
    reopened = RowCache("kind", "weights")
    fill(reopened, range(5, 9), computed)
    assert computed == list(range(9))
    assert reopened.rows(["key8", "key0", "key4"]).tolist() == [[8, -8], [0, 0], [4, -4]]


def test_another_dependency_shares_nothing():
    fill(RowCache("kind", {"size": 1}), [1], [])
    assert "key1" in RowCache("kind", {"size": 1})
    assert "key1" not in RowCache("kind", {"size": 2})


def test_an_interrupted_fill_keeps_its_finished_batches():
    with pytest.raises(KeyboardInterrupt):
        fill(RowCache("kind", 0), range(10, 16), [])
    assert [n for n in range(10, 16) if f"key{n}" in RowCache("kind", 0)] == [10, 11]


def test_rows_are_built_once_by_concurrent_fills():
    computed = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fill(RowCache("kind", 0), range(12), computed), range(4)))
    assert sorted(computed) == list(range(12))


def test_only_the_owner_can_look_inside(empty_cache):
    fill(RowCache("kind", 0), [1], [])
    for folder in (empty_cache, *empty_cache.iterdir()):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_the_budget_is_read_in_gigabytes(monkeypatch):
    monkeypatch.setenv("RADWRIGHT_CACHE_GB", "1.5")
    assert cache_budget() == 1.5e9
    monkeypatch.setenv("RADWRIGHT_CACHE_GB", "lots")
    with pytest.raises(UserError, match="number of gigabytes"):
        cache_budget()


def test_a_cut_shard_is_named_as_damage(empty_cache):
    fill(RowCache("kind", 0), [1], [])
    next(empty_cache.rglob("*.npy")).write_bytes(b"")
    with pytest.raises(UserError, match="damaged"):
        RowCache("kind", 0).rows(["key1"])


def test_a_second_filler_takes_the_blocks_that_the_first_has_not_reached():
    both_at_work, computed = Barrier(2, timeout=30), []

    def compute(batch):
        if batch[0] % 128 == 0:  # each block's first batch
            both_at_work.wait()
        computed.extend(batch)
        return np.array(batch)

    def fill_all(_):
        rows = RowCache("kind", 0)
        rows.fill({str(n): n for n in range(256)}, compute, batch_size=2, task="Filling")
        return rows.rows(map(str, range(256))).tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fill_all, range(2))) == [list(range(256))] * 2
    assert sorted(computed) == list(range(256))
