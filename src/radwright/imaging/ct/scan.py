"""A CT as it is stored, whatever the format."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radwright.imaging.faults import Fault

AIR = -1000.0
NO_VALUE = -1200.0
"""For padding. It is below air, so that it never passes for proof of Hounsfield units."""

FEWEST_SLICES = 3
LONGEST_SIDE = 8192
MOST_VOXELS = 3_000_000_000

Slice = NDArray[np.float32]
Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Scan:
    """Axes are in stored order: slices, rows, columns. No voxel is read until `slices` is."""

    positions: Sequence[Vector]
    """For each axis, the rising places of its voxels' centres along it, in mm."""
    directions: NDArray[np.float64]
    """For each axis, a unit vector towards the patient's (left, back, head)."""
    slices: Callable[[], Iterator[Slice]]
    """Reads the slices in order, in Hounsfield units."""
    looks_whole: bool = True
    """False if only reading to the end can tell whether the file was cut short."""

    def __post_init__(self) -> None:
        steps = np.array([np.median(np.diff(along)) for along in self.positions])
        # Comparisons with NaN are false, so a header that holds one is refused too.
        if not np.all((steps >= 0.01) & (steps <= 50)):
            sizes = " × ".join(f"{step:.3g}" for step in steps)
            raise Fault(
                "Implausible voxel size",
                "Correct the header: sizes run from 0.01 to 50 mm.",
                f"{sizes} mm",
            )
        if not (np.isfinite(self.directions).all() and abs(np.linalg.det(self.directions)) > 0.5):
            raise Fault("Implausible orientation", "Correct the header, or export the CT again.")

    @property
    def height(self) -> float:
        """How much of the body it covers from foot to head, in mm."""
        return float(abs(self.directions[:, 2]) @ [np.ptp(along) for along in self.positions])

    @property
    def is_uneven(self) -> bool:
        gaps = np.diff(self.positions[0])
        return bool(gaps.max() > 1.5 * gaps.min())


def check_shape(shape: Sequence[int]) -> None:
    sides = " × ".join(map(str, shape))
    if max(shape) > LONGEST_SIDE or math.prod(shape) > MOST_VOXELS:
        remedy = f"Crop or shrink it to {MOST_VOXELS:,} voxels, and {LONGEST_SIDE:,} on a side."
        raise Fault("Oversized volume", remedy, sides)
    if min(shape) < FEWEST_SLICES:
        remedy = "Name a whole CT: a NIfTI volume, or the folder with all slices of a series."
        raise Fault("Too few slices for a volume", remedy, sides)


def plane_directions(orientation: Sequence[float]) -> NDArray[np.float64]:
    """`Scan.directions` for slices stacked squarely, from DICOM's Image Orientation (Patient)."""
    along_row, down_column = np.reshape(orientation, (2, 3))
    return unit(np.array([np.cross(along_row, down_column), down_column, along_row], float))


def unit(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12))


def rescaled(stored: NDArray[np.generic], slope: float, intercept: float) -> Slice:
    values = stored.astype(np.float32)
    values *= slope
    values += intercept
    return values
