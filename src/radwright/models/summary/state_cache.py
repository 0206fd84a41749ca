"""A frozen encoder's states on disk, so that each source is encoded once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from radwright.core.cache import RowCache, digest, fits_budget

Source = tuple[int, ...]

_LENGTH_STEP = 32  # a cache's rows have one shape, so there is one for each rounded length
_SOURCES_AT_ONCE = 32


class StateCache:
    def __init__(self, fingerprint: str) -> None:
        self._fingerprint = fingerprint
        self._caches: dict[int, RowCache] = {}

    def fill(
        self,
        sources: Iterable[Source],
        encode: Callable[[Sequence[Source]], list[Tensor]],
        width: int,
    ) -> None:
        missing: dict[int, dict[str, Source]] = defaultdict(dict)
        for source in sources:
            if digest(source) not in self._cache_for(source):
                missing[_rounded(source)][digest(source)] = source
        needed = sum(length * len(some) for length, some in missing.items()) * width * 2
        if not fits_budget(needed, "Encoded findings"):
            return

        def compute(batch: Sequence[Source]) -> NDArray[Any]:
            rows = np.zeros((len(batch), _rounded(batch[0]), width), np.float16)
            for row, states in zip(rows, encode(batch), strict=True):
                row[: len(states)] = states.half().cpu().numpy()
            return rows

        for length, some in sorted(missing.items()):
            task = f"Encoding findings of up to {length} tokens"
            self._caches[length].fill(some, compute, batch_size=_SOURCES_AT_ONCE, task=task)

    def get(self, source: Source) -> Tensor | None:
        cache, key = self._cache_for(source), digest(source)
        return torch.from_numpy(cache.rows([key])[0, : len(source)]) if key in cache else None

    def _cache_for(self, source: Source) -> RowCache:
        length = _rounded(source)
        if length not in self._caches:
            self._caches[length] = RowCache("states", [self._fingerprint, length])
        return self._caches[length]


def _rounded(source: Source) -> int:
    return -(-len(source) // _LENGTH_STEP) * _LENGTH_STEP
