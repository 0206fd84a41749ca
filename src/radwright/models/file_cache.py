"""What is computed from each image file, kept on disk while the cache's budget allows."""

from collections.abc import Callable, Iterable, Sequence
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
        paths: Iterable[Path],
        compute: Callable[[Sequence[Path]], Tensor],
        *,
        row_bytes: int,
        batch_size: int,
        task: str,
    ) -> bool:
        """Compute the rows that are missing. False if together they are past the budget."""
        names = {self._key(path): str(path) for path in paths}  # a third of a Path's memory
        needed = row_bytes * sum(key not in self._cache for key in names)
        if not fits_budget(needed, f"The {self._kind}"):
            return False
        self._cache.fill(
            names,
            lambda batch: compute(list(map(Path, batch))).cpu().numpy(),
            batch_size=batch_size,
            task=task,
        )
        return True

    def rows(self, paths: Sequence[Path]) -> Tensor | None:
        """The rows of these files, if all of them are there."""
        keys = [self._key(path) for path in paths]
        if not all(key in self._cache for key in keys):
            return None
        return torch.from_numpy(self._cache.rows(keys))
