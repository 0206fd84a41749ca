"""Where a download's files are. People unpack the same archives at many depths."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import filter as matching
from functools import cached_property
from pathlib import Path

from radwright.core.errors import UserError

_DEEPEST = 4  # as in physionet.org/files/mimic-cxr-jpg/2.1.0/files
_MOST_SUBFOLDERS = 100  # more are a folder for each patient, where there is nothing to look for

_Listings = dict[Path, list[str]]


@dataclass(frozen=True)
class Layout:
    source: Path
    """The download's folder, or one of its files, in which case the rest lie beside that."""
    images: Path | None = None
    """Where to look for images instead."""
    reports_only: bool = False
    found: set[Path] = field(default_factory=set)
    """The paths that have been handed out, which no output may replace."""

    @property
    def folder(self) -> Path:
        return self.source if self.source.is_dir() else self.source.parent

    def find_all(self, *patterns: str) -> list[Path]:
        """Matches of each pattern for a name in turn, the least deep first."""
        paths = [
            folder / name
            for pattern in patterns
            for folder, names in self._listings.items()
            for name in sorted(matching(names, pattern))
        ]
        self.found.update(paths)
        return paths

    def find(self, pattern: str) -> Path | None:
        return next(iter(self.find_all(pattern)), None)

    def require_all(self, *patterns: str) -> list[Path]:
        if paths := self.find_all(*patterns):
            return paths
        raise UserError(
            f"{self.folder} holds no {' or '.join(patterns)}. "
            "Check the format and the folder, or download that file into it."
        )

    def require(self, pattern: str) -> Path:
        return self.require_all(pattern)[0]

    def main_files(self, *patterns: str) -> list[Path]:
        """The source itself under any name, or else the matches in the folder."""
        return [self.source] if self.source.is_file() else self.require_all(*patterns)

    def main_file(self, pattern: str) -> Path:
        first, *others = self.main_files(pattern)
        if others:
            listed = ", ".join(map(str, [first, *others]))
            raise UserError(f"{self.source} holds several data sets. Name one of: {listed}")
        return first

    def find_images(self, names: Collection[str]) -> tuple[Path, set[str]]:
        """The folder under which most of these relative paths exist, and those that do."""
        best: tuple[Path, set[str]] = (self.images or self.folder, set())
        if self.reports_only:
            return best
        tops = {name.partition("/")[0] for name in names}
        for folder, listed in (_list(self.images) if self.images else self._listings).items():
            if not tops.isdisjoint(listed):
                # Path objects would double the time for MIMIC's 377,000 images.
                found = {n for n in names if os.path.isfile(f"{folder}/{n}")}  # noqa: PTH113
                if len(found) > len(best[1]):
                    best = (folder, found)
        return best

    @cached_property
    def _listings(self) -> _Listings:
        return _list(self.folder)


def _list(top: Path) -> _Listings:
    """The names in each folder near the top, level by level."""
    listings: _Listings = {}
    level = [top]
    for _ in range(_DEEPEST + 1):
        below = []
        for folder in level:
            if not os.access(folder, os.R_OK | os.X_OK):
                continue
            with os.scandir(folder) as scan:
                entries = [entry for entry in scan if not entry.name.startswith(".")]
            listings[folder] = [entry.name for entry in entries]
            subfolders = sorted(entry.name for entry in entries if entry.is_dir())
            if len(subfolders) <= _MOST_SUBFOLDERS:
                below += [folder / name for name in subfolders]
        level = below
    return listings
