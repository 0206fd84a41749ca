"""The states of a frozen transformer over image patches, on disk, so that epochs share them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from radwright.core.cache import RowCache, fits_budget
from radwright.studies.study import Study

_PATCHES_AT_ONCE = 1024


class PatchCache:
    """One row for each study, under a `key` that names its images' content.

    A cache's rows have one shape, so there is one for each number of views.
    """

    def __init__(self, fingerprint: str, key: Callable[[Study], str]) -> None:
        self._fingerprint = fingerprint
        self._key = key
        self._caches: dict[int, RowCache] = {}

    def fill(
        self,
        studies: Sequence[Study],
        encode: Callable[[Sequence[Study]], NDArray[Any]],
        view_shape: tuple[int, int],
    ) -> bool:
        """Encode the studies that are missing. False if together they are past the budget."""
        missing: dict[int, dict[str, Study]] = defaultdict(dict)
        for study in studies:
            if (key := self._key(study)) not in self._cache_for(study):
                missing[len(study.image_names)][key] = study
        patches, width = view_shape
        view_count = sum(views * len(some) for views, some in missing.items())
        if not fits_budget(view_count * patches * width * torch.float.itemsize, "Encoded patches"):
            return False
        for views, some in missing.items():
            size = max(_PATCHES_AT_ONCE // (views * patches), 1)
            self._caches[views].fill(some, encode, batch_size=size, task="Encoding patches")
        return True

    def rows(self, studies: Sequence[Study]) -> list[Tensor] | None:
        """Each study's [patches, width], if all of them are there."""
        places = [(self._cache_for(study), self._key(study)) for study in studies]
        if not all(key in cache for cache, key in places):
            return None
        return [torch.from_numpy(cache.rows([key])[0]) for cache, key in places]

    def _cache_for(self, study: Study) -> RowCache:
        views = len(study.image_names)
        if views not in self._caches:
            self._caches[views] = RowCache("patches", [self._fingerprint, views])
        return self._caches[views]
