"""A frozen encoder's states on disk, so that each source is encoded once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from radwright.core.cache import digest
from radwright.core.shaped_cache import ShapedCache

Source = tuple[int, ...]

_LENGTH_STEP = 32  # sources are padded to a multiple of this, which keeps their shapes few
_SOURCES_AT_ONCE = 32


class StateCache:
    def __init__(self, fingerprint: str) -> None:
        self._cache = ShapedCache[Source]("states", fingerprint, digest, _padded_length)

    def fill(
        self,
        sources: Iterable[Source],
        encode: Callable[[Sequence[Source]], list[Tensor]],
        width: int,
    ) -> None:
        def compute(batch: Sequence[Source]) -> NDArray[Any]:
            rows = np.zeros((len(batch), _padded_length(batch[0]), width), np.float16)
            for row, states in zip(rows, encode(batch), strict=True):
                row[: len(states)] = as_stored(states).cpu().numpy()
            return rows

        self._cache.fill(
            sources,
            compute,
            unit_bytes=width * torch.half.itemsize,
            batch_size=lambda _: _SOURCES_AT_ONCE,
            what="findings",
        )

    def get(self, source: Source) -> Tensor | None:
        rows = self._cache.rows([source])
        return torch.from_numpy(rows[0][: len(source)]) if rows else None


def as_stored(states: Tensor) -> Tensor:
    """In fp16. T5's states can pass its range, and one infinity would spoil every score."""
    most = torch.finfo(torch.half).max
    return states.half().clamp(-most, most)


def _padded_length(source: Source) -> int:
    return -(-len(source) // _LENGTH_STEP) * _LENGTH_STEP
