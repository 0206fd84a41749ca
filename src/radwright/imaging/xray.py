"""X-rays from PNG, JPEG and DICOM files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray
from PIL import Image, ImageOps

from radwright.core.errors import Problems
from radwright.imaging.faults import Fault, check_files, decoding, reading
from radwright.imaging.file_times import seconds_to_settle
from radwright.imaging.formats import is_description, is_dicom, is_nifti
from radwright.imaging.pictures import check_size, ct_as_xray, oversized, stretched
from radwright.studies.study import Study

READER_VERSION = 1
"""Part of cache keys: raise it whenever a file would give other pixels."""

_FORMATS = ("PNG", "JPEG")
_SUFFIXES = (".png", ".jpg", ".jpeg")
_CORRUPT = "Corrupt image", "Replace it with a whole PNG or JPEG file."
_NOT_AN_IMAGE = "Not a PNG, JPEG or DICOM file", "Convert it, or name an image file."

_digests: dict[int, str] = {}  # by a hash of the file's status, so that millions take little room


def read_xray(path: Path, size: int) -> NDArray[np.float32]:
    """The whole picture squashed to `size` × `size`, from 0 (black) to 1 (white)."""
    return _unit_range(open_xray(path, size).resize((size, size), Image.Resampling.BICUBIC))


def open_xray(path: Path, size: int) -> Image.Image:
    """Upright and grey, from 0 to 255, with all the detail that a view of `size` can show."""
    with reading(path):
        return _open(path, size)


def random_view(picture: Image.Image, size: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """R2Gen's training view: a random square of 7/8 the short side, mirrored half the time."""
    side = min(picture.size) * 7 / 8
    left, top = rng.random(2) * (np.array(picture.size) - side)
    box = (left, top, left + side, top + side)
    pixels = _unit_range(picture.resize((size, size), Image.Resampling.BICUBIC, box))
    return pixels[:, ::-1].copy() if rng.random() < 0.5 else pixels


def read_picture(path: Path, longer_side: int) -> Image.Image:
    """An X-ray in its own proportions, as processors expect a photograph."""
    picture = open_xray(path, longer_side)
    picture.thumbnail((longer_side, longer_side), Image.Resampling.BICUBIC)
    return picture.convert("L").convert("RGB")


def image_digest(path: Path) -> str:
    """A name for a file's content, read again only if the file may have changed."""
    with reading(path):
        return _digest(path)


def check_images(studies: Sequence[Study], problems: Problems) -> None:
    """Decode every image, so that none fails hours into training."""

    def check(path: Path) -> None:
        _open(path, 1)
        _digest(path)  # while it is in memory, which saves the caches a pass over the disk

    check_files(studies, problems, check, "Checking images")


def _digest(path: Path) -> str:
    status = path.stat()
    marks = str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    key = xxhash.xxh3_128_intdigest(repr(marks).encode())
    if known := _digests.get(key):
        return known
    is_settled = not seconds_to_settle(status)
    content = xxhash.xxh3_128_hexdigest(path.read_bytes())
    if is_settled:
        _digests[key] = content
    return content


def _open(path: Path, size: int) -> Image.Image:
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
