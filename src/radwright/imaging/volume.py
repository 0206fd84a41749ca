"""CT volumes, from NIfTI or DICOM, in Hounsfield units on a model's grid."""

import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radwright.core.cache import digest
from radwright.core.errors import Problems
from radwright.imaging.ct.description import Description
from radwright.imaging.ct.grid import Grid
from radwright.imaging.ct.scan import AIR, Scan
from radwright.imaging.ct.units import in_hounsfield_units, units_fault
from radwright.imaging.faults import Fault, check_files, missing, reading
from radwright.imaging.file_times import seconds_to_settle
from radwright.imaging.formats import is_description, is_dicom, is_nifti
from radwright.studies.study import Study

__all__ = [
    "AIR",
    "PAPER_GRID",
    "READER_VERSION",
    "Description",
    "Grid",
    "check_volumes",
    "is_volume",
    "read_volume",
    "volume_digest",
    "volume_of",
    "write_nifti",
]

READER_VERSION = 1
"""Part of cache keys: raise it whenever a file would give other voxels."""

PAPER_GRID = Grid(shape=(240, 480, 480), spacing=(1.5, 0.75, 0.75))

_MOST_FILES = 20_000
_SHORTEST_CHEST_MM = 120


def is_volume(path: Path) -> bool:
    """Whether `path` is meant as a CT. It may still be refused as one."""
    with suppress(OSError, Fault):
        if is_nifti(path) or is_description(path) or path.is_dir():
            return True
        if is_dicom(path):
            from radwright.imaging import dicom

            with dicom.parsing():
                return bool(dicom.read_header(path).get("Modality") == "CT")
    return False


def volume_of(path: Path) -> Path:
    """What a description names. Any other path, or one that cannot be read, stands for itself."""
    with suppress(Fault):
        if is_description(path):
            return Description.read(path).volume
    return path


def read_volume(path: Path, grid: Grid) -> NDArray[np.float32]:
    """Hounsfield units as [slices, rows, columns], centred on `grid` and padded with air."""
    from radwright.imaging.ct.resampling import resample

    with reading(path):
        scan = _open(path)
        return resample(scan, in_hounsfield_units(scan.slices()), grid)


def volume_digest(path: Path) -> str:
    """A name that changes whenever the volume does.

    It comes from the files' places, sizes and times: a CT data set is too large to hash each run.
    """
    with reading(path):
        described = _described(path)
        files = _files(described.volume.resolve())
        statuses = [(str(f.resolve() if f.is_symlink() else f), f.stat()) for f in files]
    time.sleep(max((seconds_to_settle(status) for _, status in statuses), default=0))
    return digest(
        described.model_dump(exclude={"volume"}),
        [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses],
    )


def check_volumes(studies: Sequence[Study], problems: Problems) -> list[str]:
    """Check every volume's headers, length and units, so that none fails hours into training.

    Returns warnings about those that can be used all the same.
    """
    for study in studies:
        if len(study.image_names) > 1:
            remedy = "Give each volume its own row. For DICOM slices, name their folder."
            problems.add("Several volumes in one study", remedy, study.place)
    single = [study for study in studies if len(study.image_names) <= 1]
    uneven, short = [], []

    def check(path: Path) -> None:
        scan = _checked(path)
        if scan.is_uneven:
            uneven.append(path)
        if scan.height < _SHORTEST_CHEST_MM:
            short.append(path)

    check_files(single, problems, check, "Checking volumes")
    warnings = []
    if uneven:
        warnings.append(
            f"Volumes with uneven or missing slices, which are interpolated: {len(uneven):,}, "
            f"such as {min(uneven)}."
        )
    if short:
        warnings.append(
            f"Warning: volumes that cover under {_SHORTEST_CHEST_MM} mm, less than a chest: "
            f"{len(short):,}, such as {min(short)}. The model takes the rest for air, and reports "
            "on it all the same. Export the whole series."
        )
    return warnings


def write_nifti(path: Path, hounsfield: NDArray[Any], spacing: tuple[float, float, float]) -> None:
    """Save [slices, rows, columns], oriented as a `Grid` is, rounded to whole units."""
    from radwright.imaging.ct.nifti import save_nifti

    save_nifti(path, hounsfield, spacing)


def _checked(path: Path) -> Scan:
    """Most volumes pass on their first slice. Only a doubtful one is read to its end."""
    scan = _open(path)
    if not scan.looks_whole or units_fault(next(scan.slices())):
        for _ in in_hounsfield_units(scan.slices()):
            pass
    return scan


def _open(path: Path) -> Scan:
    described = _described(path)
    if is_nifti(described.volume):
        from radwright.imaging.ct.nifti import open_nifti

        return open_nifti(described)
    from radwright.imaging.ct.series import open_series

    return open_series(_files(described.volume), described.series)


def _described(path: Path) -> Description:
    described = Description.read(path) if is_description(path) else Description(volume=path)
    if not described.volume.exists():
        raise missing(f"it names {described.volume}" if is_description(path) else "")
    return described


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = list(islice(filter(Path.is_file, path.rglob("*")), _MOST_FILES + 1))
    if len(files) > _MOST_FILES:
        raise Fault(f"Over {_MOST_FILES:,} files in a folder", "Name the folder of one series.")
    return sorted(files)
