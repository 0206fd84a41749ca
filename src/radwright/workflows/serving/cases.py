"""What the server is asked about: an upload, a table's row, or pasted findings."""

import secrets
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, Protocol, Self

from radwright.core.cache import digest
from radwright.core.errors import UserError
from radwright.imaging.identity import content_digest, dicom_patient
from radwright.imaging.volume import is_volume
from radwright.models.interface import Input
from radwright.preferences.corrections import words_digest
from radwright.studies.study import Study
from radwright.workflows.generate_inputs import study_of_report
from radwright.workflows.inputs import input_of

CASE_NAME = "^[0-9a-z-]{0,100}$"
"""A name becomes part of a file's."""

_MOST_VIEWS = 8
_PASTED = "pasted-"
_FOLDER = "upload"
# A CT description is not among them: it could name any file on the server.
_SUFFIXES = (".png", ".jpg", ".jpeg", ".dcm", ".nii", ".nii.gz")


class Upload(Protocol):
    filename: str | None
    file: BinaryIO


@dataclass(frozen=True)
class Case:
    name: str
    """The same whenever the same row or files come again."""
    study: Study
    reads: Input
    uploaded: bool = False

    @property
    def origin(self) -> str:
        """The digest of its findings before any edit, which for a paste only its name keeps."""
        is_pasted = self.name.startswith(_PASTED)
        return self.name.split("-")[-1] if is_pasted else words_digest(self.study.findings)

    @classmethod
    def of_findings(cls, report: str, name: str) -> Self:
        """A new case, unless `name` is an earlier paste's: many patients have the same findings."""
        study = with_findings(report)
        if not name.startswith(_PASTED):
            name = f"{_PASTED}{secrets.token_hex(16)}-{words_digest(study.findings)}"
        return cls(name, study, "text")

    @classmethod
    def of_row(cls, study: Study, served: Collection[Input]) -> Self:
        reads = _image_kind(served, input_of([study]) == "ct") if study.image_names else None
        if not reads and not (study.findings and "text" in served):
            raise UserError(f"The table's {study.place} has nothing that the checkpoints read.")
        content = [str(path) for path in study.images] or [study.patient, study.findings]
        return cls(digest(study.id, content), study, reads or "text")


def with_findings(report: str) -> Study:
    study = study_of_report("", report)
    if not study.findings:
        raise UserError("The text has no findings to summarise. Check it and its headings.")
    return study


@contextmanager
def uploaded_case(
    uploads: Sequence[Upload], served: Collection[Input], incoming: Path
) -> Iterator[Case]:
    """Its files are called `upload/file-1` and so on, and are removed afterwards."""
    with TemporaryDirectory(dir=incoming) as scratch:
        folder = Path(scratch)
        (folder / _FOLDER).mkdir()
        names = [f"{_FOLDER}/file-{n}{_suffix(upload)}" for n, upload in enumerate(uploads, 1)]
        for name, upload in zip(names, uploads, strict=True):
            with (folder / name).open("wb") as file:
                shutil.copyfileobj(upload.file, file)
        is_ct = any(is_volume(folder / name) for name in names)
        reads = _image_kind(served, is_ct)
        if not reads:
            raise UserError("This server reads findings, not images. Send it text.")
        if is_ct and reads != "ct":
            raise UserError("This is a CT, not an X-ray. Send it to a server with a CT model.")
        if len(names) > 1 and len({dicom_patient(folder / name) for name in names} - {""}) > 1:
            raise UserError("These files have different patient IDs. Send one study at a time.")
        if reads == "ct" and len(names) > 1:
            names = [_FOLDER]
        if len(names) > _MOST_VIEWS:
            raise UserError(f"An X-ray study has at most {_MOST_VIEWS} views here. Send fewer.")
        study = Study("", image_names=tuple(names), folder=folder)
        try:
            yield Case(digest(list(map(content_digest, study.images))), study, reads, uploaded=True)
        except UserError as error:
            error.args = (without_folder(str(error), study),)
            raise


def without_folder(message: str, study: Study) -> str:
    """Where the server keeps its files is no concern of a client's."""
    return message.replace(str(study.folder / "_")[:-1], "")


def _suffix(upload: Upload) -> str:
    """All that is used of a client's name for a file."""
    return next(filter((upload.filename or "").lower().endswith, _SUFFIXES), "")


def _image_kind(served: Collection[Input], is_ct: bool) -> Input | None:
    """With no model for their kind, images go to the other, whose check says what is wrong."""
    kinds: tuple[Input, Input] = ("ct", "xray") if is_ct else ("xray", "ct")
    return next((kind for kind in kinds if kind in served), None)
