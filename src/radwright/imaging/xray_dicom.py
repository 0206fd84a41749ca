"""A DICOM X-ray as a viewer shows it: modality LUT, then VOI LUT or window, then polarity."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset
from pydicom.pixels import apply_color_lut

from radwright.imaging import dicom
from radwright.imaging.faults import Fault
from radwright.imaging.pictures import check_size, ct_as_xray, stretched

Values = NDArray[np.floating[Any]]


def open_dicom_xray(path: Path) -> Image.Image:
    """A grey picture from 0 to 255, of the same type as a PNG of its depth would give."""
    with dicom.parsing():
        header = dicom.read_header(path)
        _check(header)
        stored = dicom.stored_pixels(header)
        if header.PhotometricInterpretation == "PALETTE COLOR":
            stored = apply_color_lut(stored, header)
        if stored.ndim == 3:
            colours = stored[..., :3] >> 8 * (stored.itemsize - 1)
            return Image.fromarray(colours.astype(np.uint8)).convert("L")
        grey = _grey(header, stored)
        return Image.fromarray(grey.round().astype(np.uint8) if header.BitsStored <= 8 else grey)


def _check(header: Dataset) -> None:
    modality = header.get("Modality")
    if modality == "CT":
        raise ct_as_xray()
    if modality in dicom.OTHER_MODALITIES:
        raise Fault("Not an X-ray", "This model reads X-rays. Name one.", f"modality {modality}")
    if "PixelData" not in header:
        remedy = "It may be a report or an index. Name the image's own file."
        raise Fault("DICOM file without pixels", remedy)
    if (frames := int(header.get("NumberOfFrames") or 1)) > 1:
        raise Fault("Several frames in one file", "Export one picture.", f"{frames} frames")
    check_size(header.Columns, header.Rows)


def _grey(header: Dataset, stored: NDArray[Any]) -> NDArray[np.float32]:
    padding = dicom.padding(header, stored)
    values = _modality_values(header, stored)
    grey = _of_interest(header, values)
    if grey is None or np.ptp(grey) == 0:  # a window that misses every pixel shows nothing
        # As with PNG, 8 bits are already fit to show, and deeper pictures are stretched.
        if header.BitsStored <= 8:
            levels = np.arange(2**header.BitsStored)
            levels -= header.PixelRepresentation * len(levels) // 2
            grey = stretched(values, _modality_values(header, levels))
        else:
            grey = stretched(values, values if padding.all() else values[~padding])
    # Both tags state the same fact, and DX files carry both, so the picture is inverted once.
    if (
        header.PhotometricInterpretation == "MONOCHROME1"
        or header.get("PresentationLUTShape") == "INVERSE"
    ):
        grey = 255 - grey
    return np.where(padding, 0, grey).astype(np.float32)


def _modality_values(header: Dataset, stored: NDArray[Any]) -> Values:
    if header.get("ModalityLUTSequence"):
        return _looked_up(header, header.ModalityLUTSequence[0], stored)[0]
    slope, intercept = dicom.rescaling(header)
    return stored.astype(np.float32) * slope + intercept


def _of_interest(header: Dataset, values: Values) -> Values | None:
    """The first VOI LUT or window of the header, if it has one (PS3.3 C.11.2)."""
    if header.get("VOILUTSequence"):
        # By the table's own range, as some declare 16 bits and use 12.
        return stretched(*_looked_up(header, header.VOILUTSequence[0], values))
    if header.get("WindowCenter") is None or header.get("WindowWidth") is None:
        return None
    centre, width = (float(np.ravel(tag)[0]) for tag in (header.WindowCenter, header.WindowWidth))
    function = header.get("VOILUTFunction")
    if function not in ("SIGMOID", "LINEAR_EXACT"):
        centre, width = centre - 0.5, width - 1
    if not (width > 0 and np.isfinite(centre)):
        return None
    from_centre = (values - centre) / width
    if function == "SIGMOID":
        return np.asarray(255 * (np.tanh(2 * from_centre) + 1) / 2)
    return np.asarray(255 * (from_centre + 0.5).clip(0, 1))


def _looked_up(header: Dataset, lut: Dataset, values: NDArray[Any]) -> tuple[Values, Values]:
    """The values through a table, and the table. pydicom's own look-up wraps in narrow types."""
    entries, first, _ = lut.LUTDescriptor
    table = lut.LUTData
    if isinstance(table, bytes):
        order = "<" if header.file_meta.TransferSyntaxUID.is_little_endian else ">"
        table = np.frombuffer(table, "u1" if len(table) == entries else f"{order}u2")
    table = np.asarray(table, np.float32)
    return table[(values.astype(np.int64) - first).clip(0, len(table) - 1)], table
