"""NIfTI volumes. nibabel reads the header, and the voxels stream through a faster gzip."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip
from numpy.typing import NDArray

from radwright.imaging.ct.description import Description
from radwright.imaging.ct.scan import (
    NO_VALUE,
    Scan,
    Slice,
    Vector,
    check_shape,
    plane_directions,
    rescaled,
    unit,
)
from radwright.imaging.faults import Fault, decoding

_CORRUPT = "Corrupt volume", "Replace it with a whole NIfTI file."
_RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # the codes for metres and microns


def open_nifti(described: Description) -> Scan:
    path = described.volume
    with decoding(*_CORRUPT):
        image: Any = nibabel.load(path)
        stored = image.dataobj
        if math.prod(stored.shape[3:]) != 1 or stored.dtype.kind not in "iuf":
            raise Fault("Not one grey 3D volume", "Save one phase or channel as its own file.")
        shape = (*stored.shape, 1, 1)[2::-1]  # the first axis runs fastest in the file
        check_shape(shape)
        spacing, directions = _geometry(image.header, described)

    slope = stored.slope if described.slope is None else described.slope
    intercept = stored.inter if described.intercept is None else described.intercept
    slice_bytes = shape[1] * shape[2] * stored.dtype.itemsize

    def slices() -> Iterator[Slice]:
        opener: Any = igzip.open if _is_gzip(path) else open
        with decoding(*_CORRUPT), opener(path, "rb") as file:
            file.seek(stored.offset)
            for _ in range(shape[0]):
                values = np.frombuffer(file.read(slice_bytes), stored.dtype).reshape(shape[1:])
                hounsfield = rescaled(values, slope, intercept)
                if stored.dtype.kind == "f":  # resampling tools fill the outside with NaN
                    hounsfield[~np.isfinite(hounsfield)] = NO_VALUE
                yield hounsfield
            file.read(1)  # gzip compares its checksum only at the end

    positions = [np.arange(count) * step for count, step in zip(shape, spacing, strict=True)]
    return Scan(positions, directions, slices, _holds(path, stored.offset + shape[0] * slice_bytes))


def save_nifti(path: Path, hounsfield: NDArray[Any], spacing: tuple[float, float, float]) -> None:
    affine = np.diag([*(spacing[::-1] * _RAS_TO_LPS), 1])
    image = nibabel.Nifti1Image(np.rint(hounsfield).astype(np.int16).T, affine)
    image.header.set_xyzt_units("mm")
    content = image.to_bytes()
    path.write_bytes(igzip.compress(content, mtime=0) if _is_gzip(path) else content)


def _geometry(header: Any, described: Description) -> tuple[Vector, NDArray[np.float64]]:
    steps = header.get_best_affine()[:3, 2::-1].T * _RAS_TO_LPS
    in_mm = _MILLIMETRES.get(int(header["xyzt_units"]) % 8, 1.0)
    spacing = np.array(described.spacing or np.linalg.norm(steps, axis=1) * in_mm)
    if described.orientation:
        return spacing, plane_directions(described.orientation)
    if not header["sform_code"] and not header["qform_code"]:
        raise Fault(
            "No orientation in the NIfTI header",
            "Left and right are unknown. Convert the CT again, or give `orientation` in a "
            ".ct.json description (docs/images.md).",
        )
    return spacing, unit(steps)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _holds(path: Path, size: int) -> bool:
    if not _is_gzip(path):
        return path.stat().st_size >= size
    with path.open("rb") as file:  # gzip ends with the length of its content, modulo 2³²
        file.seek(-4, 2)
        return int.from_bytes(file.read(), "little") == size % 2**32
