"""A disk cache of arrays that differ in length."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from radwright.core.cache import RowCache, fits_budget

Item = TypeVar("Item")


class ShapedCache(Generic[Item]):
    """A `RowCache`'s rows have one shape, so there is one for each `length` of an item."""

    def __init__(
        self, kind: str, fingerprint: str, key: Callable[[Item], str], length: Callable[[Item], int]
    ) -> None:
        self._kind = kind
        self._fingerprint = fingerprint
        self._key = key
        self._length = length
        self._caches: dict[int, RowCache] = {}

    def fill(
        self,
        items: Iterable[Item],
        compute: Callable[[Sequence[Item]], NDArray[Any]],
        *,
        unit_bytes: int,
        batch_size: Callable[[int], int],
        what: str,
    ) -> bool:
        """Compute the rows that are missing. False if together they are past the budget.

        A row takes `unit_bytes` for each unit of its length, and a batch holds one length.
        """
        missing: dict[int, dict[str, Item]] = defaultdict(dict)
        for item in items:
            if (key := self._key(item)) not in self._cache_for(item):
                missing[self._length(item)][key] = item
        units = sum(length * len(some) for length, some in missing.items())
        if not fits_budget(units * unit_bytes, f"Encoded {what}"):
            return False
        for number, (length, some) in enumerate(sorted(missing.items()), 1):
            task = f"Encoding {what}" + f", part {number} of {len(missing)}" * (len(missing) > 1)
            self._caches[length].fill(some, compute, batch_size=batch_size(length), task=task)
        return True

    def rows(self, items: Iterable[Item]) -> list[NDArray[Any]] | None:
        """Each item's row, if all of them are there."""
        places = [(self._cache_for(item), self._key(item)) for item in items]
        if not all(key in cache for cache, key in places):
            return None
        return [cache.rows([key])[0] for cache, key in places]

    def _cache_for(self, item: Item) -> RowCache:
        length = self._length(item)
        if length not in self._caches:
            self._caches[length] = RowCache(self._kind, [self._fingerprint, length])
        return self._caches[length]
