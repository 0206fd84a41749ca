"""A private disk cache of equal-shaped arrays, keyed on all that they depend on."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
import xxhash
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

from radwright.core.errors import UserError
from radwright.core.files import atomic
from radwright.core.progress import note, progress
from radwright.core.version import __version__

Item = TypeVar("Item")

_SHARD_BYTES = 128 * 2**20


def digest(*parts: Any) -> str:
    """A short name for any JSON-like values."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())


def cache_folder() -> Path:
    """`$RADWRIGHT_CACHE`, or the user's cache folder."""
    folder = Path(os.environ.get("RADWRIGHT_CACHE") or user_cache_path("radwright"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cache_budget() -> float:
    """The bytes that one job may add: `$RADWRIGHT_CACHE_GB`, or half of the free disk."""
    limit = os.environ.get("RADWRIGHT_CACHE_GB")
    try:
        return float(limit) * 1e9 if limit else shutil.disk_usage(cache_folder()).free / 2
    except ValueError:
        raise UserError("RADWRIGHT_CACHE_GB must be a number of gigabytes, such as 50.") from None


def fits_budget(needed: float, what: str) -> bool:
    """Whether one job may add this many bytes. If not, the user is told."""
    if needed <= cache_budget():
        return True
    note(
        f"{what} would take {needed / 1e9:.1f} GB, more than the cache may use "
        "(RADWRIGHT_CACHE_GB), so they are computed each time."
    )
    return False


class RowCache:
    """Rows by key, in memory-mapped shards that are written once and never changed.

    `depends_on` holds whatever all rows depend on, such as weights and preprocessing, and a row's
    key holds the rest.
    """

    def __init__(self, kind: str, depends_on: Any) -> None:
        self._folder = cache_folder() / f"{kind}-{digest(__version__, depends_on)}"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._places: dict[str, tuple[str, int]] = {}
        self._shards: dict[str, NDArray[Any] | None] = {}
        self._find_shards()

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def rows(self, keys: Iterable[str]) -> NDArray[Any]:
        places = [self._places[key] for key in keys]
        return np.stack([self._mapped(shard)[row] for shard, row in places])

    def fill(
        self,
        items: Mapping[str, Item],
        compute: Callable[[Sequence[Item]], NDArray[Any]],
        *,
        batch_size: int,
        task: str,
    ) -> None:
        """Compute the rows that are missing, in the order given. Other processes wait for them."""
        with FileLock(self._folder / "lock"):
            self._find_shards()
            missing = [key for key in items if key not in self]
            unsaved: dict[str, NDArray[Any]] = {}
            try:
                with progress(task, len(missing)) as advance:
                    for start in range(0, len(missing), batch_size):
                        keys = missing[start : start + batch_size]
                        rows = compute([items[key] for key in keys])
                        unsaved.update(zip(keys, rows, strict=True))
                        if len(unsaved) * rows[0].nbytes >= _SHARD_BYTES:
                            self._add_shard(unsaved)
                            unsaved.clear()
                        advance(len(keys))
            finally:  # an interrupted run keeps what it has computed
                if unsaved:
                    self._add_shard(unsaved)

    def _add_shard(self, rows: Mapping[str, NDArray[Any]]) -> None:
        shard = uuid4().hex
        with atomic(self._folder / f"{shard}.npy") as draft:
            np.save(draft, np.stack(list(rows.values())))
        # A shard counts only once its keys exist, so they come last.
        with atomic(self._folder / f"{shard}.keys") as draft:
            draft.write_text("\n".join(rows))
        self._find_shards()

    def _find_shards(self) -> None:
        for path in self._folder.glob("*.keys"):
            shard = path.stem
            if shard not in self._shards:
                self._shards[shard] = None
                for row, key in enumerate(path.read_text().splitlines()):
                    self._places[key] = shard, row

    def _mapped(self, shard: str) -> NDArray[Any]:
        rows = self._shards[shard]
        if rows is None:
            try:
                rows = self._shards[shard] = np.load(self._folder / f"{shard}.npy", mmap_mode="r")
            except (FileNotFoundError, EOFError, ValueError):
                raise UserError(f"The cache {self._folder} is damaged. Delete it.") from None
        return rows
