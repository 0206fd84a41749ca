"""Seconds to prepare a 512 × 512 × 300 CT for the paper's grid, against MONAI's transforms.

Usage: python -m benchmarks.volume_speed [--rounds N]

Needs `pip install monai`. The volume is synthetic, with noise so that it compresses as a CT does.
Both sides load, orient, resample, clip, and crop or pad, and their results must agree.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import nibabel
import numpy as np
from monai import transforms
from numpy.typing import NDArray

from radwright.imaging.volume import AIR, PAPER_GRID, read_volume

SHAPE = (300, 512, 512)
# About 1 × 0.8 × 0.8 mm. MONAI's grid starts at the first voxel and ours is centred, and with
# these sizes the two grids have the same points. Slices are cropped, and depth is padded.
SPACING = (1.5 * 199 / 299, 0.75 * 545 / 511, 0.75 * 545 / 511)
WINDOW = (-1000, 1000)
TOLERANCE_HU = 0.5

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


def with_monai(path: Path) -> Volume:
    steps = [
        transforms.LoadImage(ensure_channel_first=True),
        transforms.Orientation("LPS", labels=None),
        # Its default is float64, which is slower.
        transforms.Spacing(PAPER_GRID.spacing[::-1], mode="bilinear", dtype=np.float32),
        transforms.ScaleIntensityRange(*WINDOW, *WINDOW, clip=True),
        transforms.ResizeWithPadOrCrop(PAPER_GRID.shape[::-1], value=AIR),
    ]
    return np.asarray(transforms.Compose(steps)(path)[0]).T


def seconds(prepare: Callable[[Path], Volume], path: Path) -> float:
    start = perf_counter()
    prepare(path)
    return perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Preparing a CT, against MONAI.")
    parser.add_argument("--rounds", type=int, default=3)
    rounds = range(parser.parse_args().rounds)
    with TemporaryDirectory() as folder:
        for name in ("chest.nii.gz", "chest.nii"):
            write_chest(path := Path(folder, name))
            difference = abs(with_radwright(path) - with_monai(path)).max()  # also the warm-up
            if not difference < TOLERANCE_HU:
                raise SystemExit(f"{name}: the results differ by up to {difference:.1f} HU.")
            ours = median(seconds(with_radwright, path) for _ in rounds)
            theirs = median(seconds(with_monai, path) for _ in rounds)
            print(
                f"{name}: Radwright {ours:.2f} s, MONAI {theirs:.2f} s, {theirs / ours:.1f}× "
                f"faster; largest difference {difference:.2f} HU"
            )


if __name__ == "__main__":
    main()
