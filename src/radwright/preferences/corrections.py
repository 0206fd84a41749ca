"""Drafts that a person has corrected, in a private folder that several servers may share.

saved/CASE.SECTION.json    one correction, which the next of its case and section replaces
images/DIGEST/             the uploaded files of saved cases
incoming/                  uploads whose requests are still being answered
"""

import hmac
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from radwright.core.cache import digest
from radwright.core.errors import UserError
from radwright.core.files import StrPath, atomic, claim_folder, remove_drafts
from radwright.core.progress import note
from radwright.studies.study import Study

FORMAT_VERSION = 1

_SAVED, _IMAGES, _INCOMING = "saved", "images", "incoming"


class _Format(BaseModel):
    format_version: int = FORMAT_VERSION


class Stored(BaseModel, frozen=True):
    """What a reader is shown of a saved correction."""

    saved: str | None = Field(None, description="The latest correction of this case and section.")
    saved_findings: str | None = Field(None, description="The findings that it sums up.")


class Conflict(UserError):
    """A save would replace a correction that its sender has not seen."""

    def __init__(self, stored: Mapping[str, Stored]) -> None:
        super().__init__(
            "Another correction of this case has been saved since it was drafted, so this one was "
            "not. To replace it, send each draft again with the values in stored."
        )
        self.stored = stored


class Correction(_Format):
    case: str
    """A name for the table's row, for the content of an upload, or for one paste of findings."""
    section: str
    reads: str
    """What the draft was written from: xray, ct or text."""
    draft: str
    corrected: str
    study: Study
    """What the model reads. Its folder is absolute, or relative to the corrections."""
    origin: str = ""
    """The `words_digest` of the case's findings before any edit."""
    saved_at: datetime = Field(default_factory=partial(datetime.now, UTC))

    @property
    def changes_draft(self) -> bool:
        return self.corrected.split() != self.draft.split()

    @property
    def stored(self) -> Stored:
        return Stored(saved=self.corrected, saved_findings=self.study.findings or None)


class CorrectionFolder:
    def __init__(self, path: StrPath) -> None:
        self.path = claim_folder(path, overwrite=True, marker=_SAVED).resolve()
        for name in ("", _SAVED, _IMAGES, _INCOMING):
            (self.path / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(self.path / _SAVED / ".lock")
        key_file = self.path / _SAVED / ".key"
        with self._lock:
            for name in (_SAVED, _IMAGES):
                remove_drafts(self.path / name)
            if not key_file.exists():
                (self.path / ".gitignore").write_text("*\n")  # it holds patient data
                with atomic(key_file) as draft:
                    draft.write_bytes(secrets.token_bytes(32))
        self._key = key_file.read_bytes()
        _flush(self.path, self.path.parent)

    def seal(self, *parts: str) -> str:
        """Proves that a draft was written here, so that no server need remember its drafts."""
        return hmac.new(self._key, "\0".join(parts).encode(), "sha256").hexdigest()

    def stored(self, case: str, section: str) -> Stored:
        correction = _read(self._file(case, section))
        return correction.stored if correction else Stored()

    def save(
        self, corrections: Sequence[Correction], seen: Mapping[str, Stored] = {}
    ) -> list[Correction]:
        """Each may replace what was `seen` of its section, or itself, as when a save is repeated.

        Returns them as they are on the disk.
        """
        with self._lock:
            stored = {c.section: self.stored(c.case, c.section) for c in corrections}
            for correction in corrections:
                known = Stored(), seen.get(correction.section), correction.stored
                if stored[correction.section] not in known:
                    raise Conflict(stored)
            written = [self._write(correction) for correction in corrections]
            _flush(self.path / _SAVED)
        return written

    def keep_images(self, case: str, upload: Study) -> Path:
        """Copy an upload's folder, and return where to, relative to the corrections."""
        kept = self.path / _IMAGES / digest(case, upload.image_names)
        with self._lock:
            if not kept.exists():
                with atomic(kept) as draft:
                    shutil.copytree(upload.folder, draft)
            _flush(*filter(Path.is_dir, kept.iterdir()), kept, kept.parent)
        return kept.relative_to(self.path)

    @contextmanager
    def incoming(self) -> Iterator[Path]:
        """A folder for one server's uploads. Those of servers that were killed are removed."""
        for folder in filter(Path.is_dir, (self.path / _INCOMING).iterdir()):
            with suppress(Timeout), _held(folder):
                pass
        with _held(self.path / _INCOMING / secrets.token_hex(8)) as folder:
            folder.mkdir(mode=0o700)
            yield folder

    def _write(self, correction: Correction) -> Correction:
        file = self._file(correction.case, correction.section)
        earlier = _read(file)
        # A model that has learnt a correction drafts it, and saving that must not erase the pair.
        if earlier and earlier.changes_draft and earlier.stored == correction.stored:
            correction = correction.model_copy(update={"draft": earlier.draft})
        with atomic(file) as draft:
            draft.write_text(correction.model_dump_json(indent=1) + "\n", "utf-8")
        return correction

    def _file(self, case: str, section: str) -> Path:
        return self.path / _SAVED / f"{case}.{section}.json"


def holds_corrections(path: StrPath | None) -> bool:
    return path is not None and Path(path, _SAVED).is_dir()


def read_corrections(path: StrPath) -> list[Correction]:
    found = [_read(file) for file in sorted(Path(path, _SAVED).glob("*.json"))]
    if damaged := found.count(None):
        note(f"Skipping {damaged:,} files in {Path(path, _SAVED)} that are damaged.")
    return [correction for correction in found if correction]


def words_digest(findings: str) -> str:
    """The same whatever their case and spacing. Empty if there are none."""
    words = findings.lower().split()
    return digest(words) if words else ""


def _read(file: Path) -> Correction | None:
    try:
        content = file.read_bytes()
        if _Format.model_validate_json(content).format_version > FORMAT_VERSION:
            raise UserError(f"{file} was written by a newer Radwright. Upgrade this one.")
        return Correction.model_validate_json(content)
    except (FileNotFoundError, ValueError):
        return None


@contextmanager
def _held(folder: Path) -> Iterator[Path]:
    """Removes the folder afterwards. Raises `Timeout` if a running server holds it."""
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    lock.unlink(missing_ok=True)


def _flush(*folders: Path) -> None:
    """A new name survives a power cut only once its folder is written. Windows cannot do that."""
    for folder in folders if os.name == "posix" else ():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
