"""What is computed from each image file, kept on disk while the cache's budget allows."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from radwright.core.cache import RowCache, fits_budget


class FileCache:
    """One row for each file, under a `key` that names the file's content."""

    def __init__(self, kind: str, depends_on: Any, key: Callable[[Path], str]) -> None:
        self._kind = kind
        self._cache = RowCache(kind, depends_on)
        self._key = key

    def fill(
        self,
        paths: Sequence[Path],
        compute: Callable[[Sequence[Path]], Tensor],
        *,
        row_bytes: int,
        batch_size: int,
        task: str,
    ) -> None:
        """Compute the rows that are missing, unless together they are past the budget."""
        files = {self._key(path): path for path in paths}
        needed = row_bytes * sum(key not in self._cache for key in files)
        if not fits_budget(needed, f"The {self._kind}"):
            return
        self._cache.fill(
            files, lambda batch: compute(batch).cpu().numpy(), batch_size=batch_size, task=task
        )

    def rows(self, paths: Sequence[Path]) -> Tensor | None:
        """The rows of these files, if all of them are there."""
        keys = [self._key(path) for path in paths]
        if not all(key in self._cache for key in keys):
            return None
        return torch.from_numpy(self._cache.rows(keys))
