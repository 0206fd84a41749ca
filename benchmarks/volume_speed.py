"""Preparing a 512 × 512 × 300 CT for the paper's grid, against MONAI's transforms.

The volume is synthetic, with noise so that it compresses as a CT does. Both sides load, orient,
resample, clip, and crop or pad, and their results must agree. MONAI resamples in float64 by
default, and is also run in its faster float32.

At most two rounds, of about 1.5 minutes in all on two cores.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
from monai import transforms
from numpy.typing import NDArray

from benchmarks.timing import Given, Row, race, timed
from radwright.imaging.volume import AIR, PAPER_GRID, read_volume

PACKAGES = ("monai", "nibabel", "torch")

SHAPE = (300, 512, 512)
# About 1 × 0.8 × 0.8 mm. MONAI's grid starts at the first voxel and ours is centred, and with
# these sizes the two grids have the same points. Slices are cropped, and depth is padded.
SPACING = (1.5 * 199 / 299, 0.75 * 545 / 511, 0.75 * 545 / 511)
WINDOW = (-1000, 1000)
TOLERANCE_HU = 0.5
MOST_ROUNDS = 2

Volume = NDArray[np.float32]


def write_chest(path: Path) -> None:
    """Stored in RAS, so that both sides have to turn it, and compressed by plain zlib."""
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in SHAPE), indexing="ij", sparse=True)
    volume = np.random.default_rng(0).integers(-24, 25, SHAPE, np.int16) + np.int16(AIR)
    volume += np.int16(1040) * ((x / 0.85) ** 2 + (y / 0.6) ** 2 < 1)
    for side, width in ((-0.4, 0.3), (0.4, 0.25)):
        volume -= np.int16(880) * (((x - side) / width) ** 2 + (y / 0.4) ** 2 + (z - 0.2) ** 2 < 1)
    nibabel.Nifti1Image(volume.T, np.diag([*SPACING[::-1], 1])).to_filename(path)


def with_radwright(path: Path) -> Volume:
    volume = read_volume(path, PAPER_GRID)
    return volume.clip(*WINDOW, out=volume)


def with_monai(path: Path, **resampling: type) -> Volume:
    steps = [
        transforms.LoadImage(ensure_channel_first=True),
        transforms.Orientation("LPS", labels=None),
        transforms.Spacing(PAPER_GRID.spacing[::-1], mode="bilinear", **resampling),
        transforms.ScaleIntensityRange(*WINDOW, *WINDOW, clip=True),
        transforms.ResizeWithPadOrCrop(PAPER_GRID.shape[::-1], value=AIR),
    ]
    return np.asarray(transforms.Compose(steps)(path)[0]).T


def measure(given: Given) -> Iterator[Row]:
    for name in ("chest.nii.gz", "chest.nii"):
        write_chest(path := given.scratch / name)
        ways = {
            "Radwright": partial(with_radwright, path),
            "MONAI, defaults": partial(with_monai, path),
            "MONAI, float32": partial(with_monai, path, dtype=np.float32),
        }
        contestants = {who: partial(timed, way) for who, way in ways.items()}
        timings = race(contestants, min(given.rounds, MOST_ROUNDS))
        ours = timings.pop("Radwright")
        for peer, theirs in timings.items():
            difference = abs(ours.result - theirs.result).max()
            if not difference < TOLERANCE_HU:
                raise SystemExit(f"{name}: {peer} differs by up to {difference:.1f} HU.")
            remark = f"Largest difference {difference:.2f} HU"
            yield Row(f"Prepare `{name}`", ours.seconds, peer, theirs.seconds, remark)
