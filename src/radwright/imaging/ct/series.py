"""A CT from DICOM: a folder of slices, or one enhanced file that holds them all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset

from radwright.imaging import dicom
from radwright.imaging.ct.scan import (
    FEWEST_SLICES,
    NO_VALUE,
    Scan,
    Slice,
    Vector,
    check_shape,
    plane_directions,
    rescaled,
    unit,
)
from radwright.imaging.faults import Fault
from radwright.imaging.formats import is_dicom

_SAME_PLACE_MM = 0.01
_WIDEST_GAP_MM = 10.0


@dataclass(frozen=True)
class _Frame:
    path: Path
    index: int
    series_uid: str
    series_number: int | None
    shape: tuple[int, int]
    spacing: Vector
    orientation: tuple[float, ...]
    position: Vector
    slope: float
    intercept: float

    @property
    def stack(self) -> tuple[object, ...]:
        """What the slices of one volume share. A series may also hold a picture of its plan."""
        geometry = np.round([*self.spacing, *self.orientation], 2)
        return self.series_uid, self.series_number, self.shape, *geometry


def open_series(files: Sequence[Path], series_number: int | None) -> Scan:
    frames = _one_stack(_ct_frames(files), series_number)
    first = frames[0]
    check_shape((len(frames), *first.shape))
    directions = plane_directions(first.orientation)
    frames = _in_order(frames, normal=directions[0])
    check_shape((len(frames), *first.shape))

    # With a tilted gantry the slices follow the table, which is not square to them.
    offsets = np.array([frame.position for frame in frames]) - frames[0].position
    directions[0] = unit(offsets[-1])
    along = offsets @ directions[0]
    _check_stacking(along, strays=offsets - along[:, None] * directions[0])
    in_plane = [np.arange(n) * step for n, step in zip(first.shape, first.spacing, strict=True)]
    return Scan([along, *in_plane], directions, lambda: _slices(frames))


def _ct_frames(files: Sequence[Path]) -> list[_Frame]:
    """The CT slices, without localisers, dose reports, indexes and files of other kinds."""
    frames: list[_Frame] = []
    modalities = []
    for path in filter(is_dicom, files):
        with dicom.parsing(path.name):
            header = dicom.read_header(path)
            modalities.append(header.get("Modality"))
            if modalities[-1] == "CT":
                frames.extend(_frames(path, header))
    if frames:
        return frames
    if others := [name for name in (*dicom.OTHER_MODALITIES, "CR", "DX") if name in modalities]:
        remedy = "This model reads CT. Name a CT, or use a model for these images."
        raise Fault("Not a CT", remedy, f"modality {', '.join(others)}")
    raise Fault(
        "No CT slices",
        "This model reads CT: name a .nii or .nii.gz file, or an unzipped folder of DICOM slices "
        "that have their positions.",
    )


def _frames(path: Path, header: Dataset) -> Iterator[_Frame]:
    if "LOCALIZER" in (header.get("ImageType") or ()) or "PixelData" not in header:
        return
    per_frame = header.get("PerFrameFunctionalGroupsSequence") or [Dataset()]
    shared = header.get("SharedFunctionalGroupsSequence") or []
    for index, own in enumerate(per_frame):
        place, plane, measures, rescale = (
            # An enhanced file keeps these for each frame or for all, a classic one at the top.
            next((groups[name][0] for groups in (own, *shared) if groups.get(name)), header)
            for name in (
                "PlanePositionSequence",
                "PlaneOrientationSequence",
                "PixelMeasuresSequence",
                "PixelValueTransformationSequence",
            )
        )
        if place.get("ImagePositionPatient") and plane.get("ImageOrientationPatient"):
            yield _Frame(
                path,
                index,
                str(header.get("SeriesInstanceUID")),
                None if header.get("SeriesNumber") is None else int(header.SeriesNumber),
                (int(header.Rows), int(header.Columns)),
                _numbers(measures.PixelSpacing, 2),
                tuple(_numbers(plane.ImageOrientationPatient, 6)),
                _numbers(place.ImagePositionPatient, 3),
                *dicom.rescaling(rescale),
            )


def _numbers(values: Any, count: int) -> Vector:
    return np.asarray_chkfinite(values, float).reshape(count)


def _one_stack(frames: Sequence[_Frame], series_number: int | None) -> list[_Frame]:
    stacks = defaultdict(list)
    for frame in frames:
        stacks[frame.stack].append(frame)
    volumes = [stack for stack in stacks.values() if len(stack) >= FEWEST_SLICES]
    volumes = volumes or [max(stacks.values(), key=len)]
    chosen = [stack for stack in volumes if series_number in (None, stack[0].series_number)]
    if len(chosen) == 1:
        return chosen[0]
    raise Fault(
        "Several series in one folder" if chosen else "No series with that number",
        "Name a folder that holds one series, or choose by number in a .ct.json description: "
        '{"volume": "FOLDER", "series": 2}.',
        "; ".join(map(_described, volumes[:10])),
    )


def _described(stack: Sequence[_Frame]) -> str:
    number = stack[0].series_number
    return f"series {'with no number' if number is None else number}: {len(stack)} slices"


def _in_order(frames: Sequence[_Frame], normal: Vector) -> list[_Frame]:
    """By position, as names and instance numbers may run any way. Copies are left out."""
    ordered: list[_Frame] = []
    for frame in sorted(frames, key=lambda frame: float(frame.position @ normal)):
        if not ordered or (frame.position - ordered[-1].position) @ normal > _SAME_PLACE_MM:
            ordered.append(frame)
        elif not _same_pixels(ordered[-1], frame):
            raise Fault(
                "Different slices at one position",
                "The series holds several phases or scans. Put one in a folder of its own.",
                f"{ordered[-1].path.name} and {frame.path.name}",
            )
    return ordered


def _check_stacking(along: Vector, strays: Vector) -> None:
    if abs(strays).max() > 1:
        raise Fault("Slices that do not line up", "Export one reconstruction of one scan.")
    gaps = np.diff(along)
    if gaps.max() > max(_WIDEST_GAP_MM, 2.5 * np.median(gaps)):
        detail = f"a gap of {gaps.max():.3g} mm, where most are {np.median(gaps):.3g} mm"
        raise Fault("Missing slices", "Export or copy the whole series again.", detail)


def _slices(frames: Sequence[_Frame]) -> Iterator[Slice]:
    for path, in_file in groupby(frames, lambda frame: frame.path):
        with dicom.parsing(path.name):
            header = dicom.read_header(path)
            for frame in in_file:
                stored = dicom.stored_pixels(header, frame.index).reshape(frame.shape)
                values = rescaled(stored, frame.slope, frame.intercept)
                values[dicom.padding(header, stored)] = NO_VALUE
                yield values


def _same_pixels(first: _Frame, second: _Frame) -> bool:
    ours, theirs = _slices([first, second])
    return np.array_equal(ours, theirs)
