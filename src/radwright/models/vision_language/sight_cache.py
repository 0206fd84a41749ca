"""Each study's sight on disk. Sights differ in shape, so each has a file of its own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from radwright.core.cache import cache_folder, digest, fits_budget
from radwright.core.errors import UserError
from radwright.core.files import atomic
from radwright.core.progress import progress
from radwright.core.version import __version__
from radwright.models.vision_language.architecture import Sight
from radwright.studies.study import Study


class SightCache:
    def __init__(self, depends_on: Any) -> None:
        self._folder = cache_folder() / f"sights-{digest(__version__, depends_on)}"
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def fill(
        self, studies: Mapping[str, Study], see: Callable[[Sequence[Study]], Iterator[Sight]]
    ) -> None:
        """Compute those that are missing, unless together they would be past the budget."""
        with FileLock(self._folder / "lock"):
            missing = {key: s for key, s in studies.items() if not self._path(key).exists()}
            views = sum(len(study.image_names) for study in missing.values())
            sights = zip(missing.items(), see(list(missing.values())), strict=True)
            with progress("Encoding images", len(missing)) as advance:
                for number, ((key, study), seen) in enumerate(sights):
                    sight = {name: part.contiguous() for name, part in seen.items()}
                    view_bytes = sum(part.nbytes for part in sight.values()) / len(study.images)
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

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.safetensors"
