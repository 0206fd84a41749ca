"""A private disk cache of equal-shaped arrays, keyed on all that they depend on."""

import json
import math
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
import xxhash
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from platformdirs import user_cache_path

from radwright.core.errors import UserError
from radwright.core.files import atomic
from radwright.core.progress import note, progress
from radwright.core.sequences import in_batches
from radwright.core.version import __version__

Item = TypeVar("Item")

_SHARD_BYTES = 32 * 2**20
_MOST_BLOCKS = 64
_LEAST_BLOCK_ROWS = 128


def digest(*parts: Any) -> str:
    """A short name for any JSON-like values."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())


@cache
def code_digest() -> str:
    """Defaults and the labeler's rules may change without a new version number."""
    files = sorted(Path(__file__).parents[1].rglob("*"))
    return digest([file.read_text("utf-8") for file in files if file.suffix in (".py", ".toml")])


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
        self._layouts: dict[str, dict[str, Any]] = {}
        self._find_shards()

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def rows(self, keys: Iterable[str]) -> NDArray[Any]:
        """A shard is mapped only while it is read, or memory would grow with the rows seen."""
        places = [self._places[key] for key in keys]
        by_shard = defaultdict(list)
        for number, (shard, _) in enumerate(places):
            by_shard[shard].append(number)
        found = np.empty(0)
        for shard, numbers in by_shard.items():
            stored = self._mapped(shard)
            if not len(found):
                found = np.empty((len(places), *stored.shape[1:]), stored.dtype)
            found[numbers] = stored[[places[number][1] for number in numbers]]
        return found

    def fill(
        self,
        items: Mapping[str, Item],
        compute: Callable[[Sequence[Item]], NDArray[Any]],
        *,
        batch_size: int,
        task: str,
    ) -> None:
        """Compute the rows that are missing, in the order given.

        Processes that fill one cache share the work: each takes the blocks that no other has
        locked, and then waits for the rest.
        """
        keys = list(items)
        size = batch_size * math.ceil(max(len(keys) / _MOST_BLOCKS, _LEAST_BLOCK_ROWS) / batch_size)
        blocks = {
            start // size: block
            for start in range(0, len(keys), size)
            if (block := [key for key in keys[start : start + size] if key not in self])
        }
        with progress(task, sum(map(len, blocks.values()))) as advance:
            for waits in (False, True):
                for number, block in list(blocks.items()):
                    lock = FileLock(self._folder / f"lock-{number}")
                    with suppress(Timeout), lock.acquire(blocking=waits):
                        self._find_shards()
                        missing = {key: items[key] for key in block if key not in self}
                        advance(len(block) - len(missing))
                        self._compute(missing, compute, batch_size, advance)
                        del blocks[number]

    def _compute(
        self,
        items: Mapping[str, Item],
        compute: Callable[[Sequence[Item]], NDArray[Any]],
        batch_size: int,
        advance: Callable[[int], None],
    ) -> None:
        unsaved: dict[str, NDArray[Any]] = {}
        try:
            for keys in in_batches(list(items), batch_size):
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
            if shard not in self._layouts:
                self._layouts[shard] = {}
                for row, key in enumerate(path.read_text().splitlines()):
                    self._places[key] = shard, row

    def _mapped(self, shard: str) -> NDArray[Any]:
        path, layout = self._folder / f"{shard}.npy", self._layouts[shard]
        try:
            if not layout:  # parsing the header costs more than reading a row
                rows = np.load(path, mmap_mode="r")
                layout.update(dtype=rows.dtype, shape=rows.shape, offset=rows.offset)
            with path.open("rb") as file:
                return np.memmap(file, mode="r", **layout)
        except (FileNotFoundError, EOFError, ValueError):
            raise UserError(f"The cache {self._folder} is damaged. Delete it.") from None
