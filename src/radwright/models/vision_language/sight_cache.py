"""Each study's sight on disk. Sights differ in shape, so each has a file of its own."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from radwright.core import processes
from radwright.core.cache import cache_folder, digest, fits_budget
from radwright.core.errors import UserError
from radwright.core.files import atomic
from radwright.core.progress import progress
from radwright.core.version import __version__
from radwright.models.vision_language.architecture import Sight
from radwright.studies.study import Study

See = Callable[[Sequence[Study]], Iterator[Sight]]

_BLOCKS = 64


class SightCache:
    def __init__(self, depends_on: Any) -> None:
        self._folder = cache_folder() / f"sights-{digest(__version__, depends_on)}"
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def fill(self, studies: Mapping[str, Study], see: See) -> None:
        """Compute those that are missing, unless together they would be past the budget."""
        missing = self._missing(studies)
        views = sum(len(study.image_names) for study in missing.values())
        sights = self._unclaimed(studies, see)
        with progress("Encoding images", len(missing)) as advance, closing(sights):
            for number, (key, seen) in enumerate(sights):
                sight = {name: part.contiguous() for name, part in seen.items()}
                view_bytes = sum(part.nbytes for part in sight.values()) / len(studies[key].images)
                if not number and not fits_budget(views * view_bytes, "The features"):
                    return
                with atomic(self._path(key)) as draft:
                    save_file(sight, draft)
                advance(1)

    def get(self, key: str) -> Sight | None:
        try:
            return load_file(self._path(key))
        except FileNotFoundError:
            return None
        except SafetensorError:
            raise UserError(f"The cache {self._folder} is damaged. Delete it.") from None

    def _unclaimed(
        self, studies: Mapping[str, Study], see: See
    ) -> Generator[tuple[str, Sight], None, None]:
        """Each process starts at its own block, and finds those of the others done."""
        items, first = list(studies.items()), _BLOCKS * processes.rank() // processes.count()
        for block in (*range(first, _BLOCKS), *range(first)):
            start, end = (len(items) * n // _BLOCKS for n in (block, block + 1))
            if missing := self._missing(dict(items[start:end])):
                with FileLock(self._folder / f"lock-{block}"):
                    missing = self._missing(missing)
                    yield from zip(missing, see(list(missing.values())), strict=True)

    def _missing(self, studies: Mapping[str, Study]) -> dict[str, Study]:
        return {key: study for key, study in studies.items() if not self._path(key).exists()}

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.safetensors"
