"""What X-rays and CT slices share: DICOM headers, pixel decoders and padding."""

import logging
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.pixels import pixel_array

from radwright.imaging.faults import Fault, decoding

# Its warnings about values that break the standard quote them, and they may identify a patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").propagate = False  # it logs them too, to whatever a program has set up

OTHER_MODALITIES = ("MR", "PT", "NM", "US", "SEG", "RTDOSE")

_UNDEFINED_LENGTH = 0xFFFFFFFF

# Named, so that a file's pixels do not depend on which other decoders are installed.
_DECODERS = {
    **dict.fromkeys(uid.UncompressedTransferSyntaxes, ""),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "pillow",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.RLELossless: "pydicom",
}


def parsing(detail: str = "") -> AbstractContextManager[None]:
    """Elements are parsed when first used, so any use of a header belongs in here."""
    return decoding("Corrupt DICOM file", "Export or copy it again.", detail)


def read_header(path: Path) -> Dataset:
    """Pixels stay on disk until they are used. An image that was cut short is refused."""
    header = pydicom.dcmread(path, defer_size=1024)
    pixels: Any = header.get_item("PixelData", keep_deferred=True)
    if pixels is None:
        # pydicom gives an empty data set if the file ends within compressed pixels.
        kind = header.file_meta.get("MediaStorageSOPClassUID") or uid.UID("")
        is_whole = len(header) > 0 and "Image Storage" not in kind.name
    elif pixels.length == _UNDEFINED_LENGTH or header.file_meta.TransferSyntaxUID.is_deflated:
        is_whole = True
    else:
        is_whole = pixels.value_tell + pixels.length <= path.stat().st_size
    if not is_whole:
        raise EOFError
    return header


def rescaling(header: Dataset) -> tuple[float, float]:
    """The slope and the intercept."""
    return float(header.get("RescaleSlope") or 1), float(header.get("RescaleIntercept") or 0)


def stored_pixels(header: Dataset, frame: int = 0) -> NDArray[Any]:
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in _DECODERS or (syntax == uid.JPEGExtended12Bit and header.BitsStored > 8):
        raise Fault(
            "Unsupported DICOM compression",
            "Export it uncompressed, or convert it with `gdcmconv --raw`.",
        )
    return pixel_array(header, index=frame, decoding_plugin=_DECODERS[syntax])


def padding(header: Dataset, stored: NDArray[Any]) -> NDArray[np.bool_]:
    """Where the pixels only fill the picture out to a rectangle."""
    ends = [header.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    if ends[0] is None:
        return np.zeros(stored.shape, bool)
    # The cast mends a signed value that was written as unsigned, such as 63536 for −2000.
    values = np.array([end for end in ends if end is not None]).astype(stored.dtype)
    return np.asarray((stored >= values.min()) & (stored <= values.max()))
