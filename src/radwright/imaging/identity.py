"""What shows that two studies are of one person, or that two files hold one image."""

import hashlib
from contextlib import suppress
from pathlib import Path

from radwright.core.cache import digest
from radwright.imaging.faults import Fault
from radwright.imaging.formats import is_dicom
from radwright.imaging.volume import volume_of
from radwright.studies.study import Study


def person_marks(study: Study) -> set[str]:
    """Studies that share a mark are of one person, whichever tables they are from."""
    patient = {study.patient} if study.has_patient else set()
    return patient | {str(volume_of(image).resolve()) for image in study.images}


def dicom_patient(path: Path) -> str:
    """Its Patient ID. Empty if it has none, or is not a whole DICOM file."""
    if is_dicom(path):
        from radwright.imaging import dicom

        with suppress(Fault), dicom.parsing():
            return str(dicom.read_header(path).get("PatientID") or "").strip()
    return ""


def content_digest(image: Path) -> str:
    """The same for a copy, whatever its files are called."""
    return digest(sorted(map(_file_digest, _files(image))))


def content_size(image: Path) -> int:
    """In bytes, and 0 if it is missing."""
    return sum(file.stat().st_size for file in _files(image))


def _files(image: Path) -> list[Path]:
    """The file itself, or the slices in a series' folder."""
    stored = volume_of(image)
    return list(filter(Path.is_file, [stored, *stored.rglob("*")]))


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
