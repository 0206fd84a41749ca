"""X-rays from PNG, JPEG and DICOM files."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL import Image, ImageOps

from radwright.core.errors import Problems
from radwright.imaging.faults import Fault, check_files, decoding, reading
from radwright.imaging.formats import is_description, is_dicom, is_nifti
from radwright.imaging.pictures import check_size, ct_as_xray, oversized, stretched
from radwright.studies.study import Study

READER_VERSION = 1
"""Part of cache keys: raise it whenever a file would give other pixels."""

_FORMATS = ("PNG", "JPEG")
_SUFFIXES = (".png", ".jpg", ".jpeg")
_CORRUPT = "Corrupt image", "Replace it with a whole PNG or JPEG file."
_NOT_AN_IMAGE = "Not a PNG, JPEG or DICOM file", "Convert it, or name an image file."


def read_xray(path: Path, size: int) -> NDArray[np.float32]:
    """The whole picture squashed to `size` × `size`, from 0 (black) to 1 (white)."""
    with reading(path):
        picture = _open(path, size).resize((size, size), Image.Resampling.BICUBIC)
    return _unit_range(picture)


def read_augmented_xray(path: Path, size: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """R2Gen's training view: a random square of 7/8 the short side, mirrored half the time."""
    with reading(path):
        picture = _open(path, size)
    side = min(picture.size) * 7 / 8
    left, top = rng.random(2) * (np.array(picture.size) - side)
    box = (left, top, left + side, top + side)
    pixels = _unit_range(picture.resize((size, size), Image.Resampling.BICUBIC, box))
    return pixels[:, ::-1].copy() if rng.random() < 0.5 else pixels


def read_picture(path: Path, longer_side: int) -> Image.Image:
    """An X-ray in its own proportions, as processors expect a photograph."""
    with reading(path):
        picture = _open(path, longer_side)
        picture.thumbnail((longer_side, longer_side), Image.Resampling.BICUBIC)
        return picture.convert("L").convert("RGB")


def image_digest(path: Path) -> str:
    """A name for a file's content, read again only if the file has changed."""
    status = path.stat()
    return _digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def check_images(studies: Sequence[Study], problems: Problems) -> None:
    """Decode every image, so that none fails hours into training."""
    check_files(studies, problems, lambda path: _open(path, 1), "Checking images")


@cache
def _digest(path: Path, *file_status: int) -> str:
    return xxhash.xxh3_128_hexdigest(path.read_bytes())


def _open(path: Path, size: int) -> Image.Image:
    """An upright grey picture whose values run from 0 to 255."""
    if is_nifti(path) or is_description(path):
        raise ct_as_xray()
    if path.is_dir():
        raise Fault("A folder, not an X-ray", "Name its files, or give a CT series to a CT model.")
    if is_dicom(path):
        from radwright.imaging.xray_dicom import open_dicom_xray

        return open_dicom_xray(path)
    with decoding(*(_CORRUPT if path.suffix.lower() in _SUFFIXES else _NOT_AN_IMAGE)):
        try:
            return _open_png_or_jpeg(path, size)
        except Image.DecompressionBombError:
            raise oversized() from None


def _open_png_or_jpeg(path: Path, size: int) -> Image.Image:
    with Image.open(path, formats=_FORMATS) as picture:
        check_size(*picture.size)
        picture.draft("L", (2 * size, 2 * size))  # a large JPEG decodes faster at a fraction
        ImageOps.exif_transpose(picture, in_place=True)
        if not picture.mode.startswith("I"):
            return picture.convert("L")
        # 16-bit files often use only 10 or 12 of their bits, so stretch what is there.
        values = np.asarray(picture, np.float32)
        return Image.fromarray(stretched(values, values))


def _unit_range(picture: Image.Image) -> NDArray[np.float32]:
    return (np.asarray(picture, np.float32) / np.float32(255)).clip(0, 1)
