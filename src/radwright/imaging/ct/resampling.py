"""From a scan's own voxels to a model's grid."""

from collections.abc import Iterable
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from radwright.imaging.ct.grid import Grid
from radwright.imaging.ct.scan import AIR, Scan, Slice, Vector

_FLOOR = -1024.0  # what scanners put outside their circle must not bleed into the picture
_SQUARE = 0.002  # a turn of 0.1°, which moves the edge of a chest by less than half a voxel
_ROUNDING_MM = 0.01


def resample(scan: Scan, slices: Iterable[Slice], grid: Grid) -> NDArray[np.float32]:
    """The grid's centre is the scan's, and whatever the scan does not reach is air."""
    directions = scan.directions[:, ::-1]  # towards the head, back and left, as the grid's axes
    own_axes = range(3)
    nearest = list(max(permutations(own_axes), key=lambda to: abs(directions[own_axes, to]).sum()))
    spacing = np.array(grid.spacing)[nearest]
    volume = np.full(grid.shape, AIR, np.float32)

    if abs(directions - directions.round()).max() < _SQUARE:
        # The grid is seen in the scan's order, so that the scan itself is never turned.
        backwards = np.flatnonzero(directions[own_axes, nearest] < 0)
        _fill(np.flip(volume.transpose(nearest), tuple(backwards)), spacing, scan, slices)
        return volume

    # A tilted or oblique scan is resampled along its own axes, and then turned.
    to_own = np.linalg.inv(directions.T) * grid.spacing / spacing[:, None]
    extent = np.array([np.ptp(along) + np.diff(along).max() for along in scan.positions])
    shape = np.ceil(np.minimum(abs(to_own) @ grid.shape, extent / spacing)).astype(int) + 2
    own = np.full(shape, AIR, np.float32)
    _fill(own, spacing, scan, slices)
    offset = (shape - 1) / 2 - to_own @ (np.array(grid.shape) - 1) / 2
    ndimage.affine_transform(own, to_own, offset, output=volume, order=1, cval=AIR)
    return volume


def _fill(
    volume: NDArray[np.float32], spacing: Vector, scan: Scan, slices: Iterable[Slice]
) -> None:
    """Resample one axis at a time and one slice at a time, only where scan and grid overlap."""
    axes = zip(scan.positions, volume.shape, spacing, strict=True)
    reached, weights = zip(*(_weights(*axis) for axis in axes), strict=True)
    rows, columns = map(sparse.csr_array, weights[1:])
    region = volume[reached]
    region[:] = 0
    for values, shares in zip(slices, weights[0].T, strict=True):
        if shares.any():
            plane = np.ascontiguousarray((columns @ (rows @ np.maximum(values, _FLOOR)).T).T)
            for index in np.flatnonzero(shares):
                region[index] += shares[index] * plane


def _weights(positions: Vector, count: int, spacing: float) -> tuple[slice, NDArray[np.float32]]:
    """The grid points that the scan reaches along an axis, and each voxel's share in each."""
    points = (np.arange(count) - (count - 1) / 2) * spacing + (positions[0] + positions[-1]) / 2
    steps = np.gradient(positions)
    start, end = positions[0] - steps[0] / 2, positions[-1] + steps[-1] / 2
    reached = slice(*np.searchsorted(points, [start - _ROUNDING_MM, end + _ROUNDING_MM]))
    voxels = np.arange(len(positions))
    centres = np.interp(points[reached], positions, voxels)[:, None]
    shrinking = spacing / np.interp(points[reached], positions, steps)[:, None]
    # Plain linear interpolation skips voxels once it shrinks by more than 2, so then it widens.
    shares = np.maximum(1 - abs(voxels - centres) / np.maximum(shrinking - 1, 1), 0)
    return reached, (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
