"""What holds for an X-ray in any format."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from radwright.imaging.faults import Fault

MOST_PIXELS = 170_000_000


def check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise oversized(f"{width} × {height}")


def oversized(detail: str = "") -> Fault:
    remedy = f"Shrink it to under {MOST_PIXELS // 10**6} million pixels."
    return Fault("Oversized image", remedy, detail)


def ct_as_xray() -> Fault:
    return Fault(
        "A CT or a volume, not an X-ray", "Name an X-ray, or give a CT model the whole volume."
    )


def stretched(values: NDArray[Any], extremes: NDArray[Any]) -> NDArray[np.float32]:
    """The least of `extremes` becomes 0, and the greatest 255."""
    return np.asarray((values - extremes.min()) * (255 / (float(np.ptp(extremes)) or 1)))


def windowed(plane: NDArray[Any], window: tuple[float, float]) -> Image.Image:
    """A CT's plane, from black at the window's lower Hounsfield value to white at its upper."""
    return Image.fromarray(np.interp(plane, window, (0, 255)).astype(np.uint8))


def data_url(picture: Image.Image, quality: int) -> str:
    """As a grey JPEG, for a browser."""
    grey, file = picture.convert("L"), BytesIO()
    grey.info.clear()  # a file's comment would be carried over, and may name the patient
    grey.save(file, "JPEG", quality=quality, optimize=True)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
