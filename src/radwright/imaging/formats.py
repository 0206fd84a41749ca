"""Telling formats apart, without loading their libraries."""

from pathlib import Path

DESCRIPTION_SUFFIX = ".ct.json"


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def is_description(path: Path) -> bool:
    return path.name.lower().endswith(DESCRIPTION_SUFFIX)


def is_dicom(path: Path) -> bool:
    """By the mark after the preamble, as DICOM files often have no suffix."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
