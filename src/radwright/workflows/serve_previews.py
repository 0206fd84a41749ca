"""A study's images as a browser can show them."""

from base64 import b64encode
from io import BytesIO

import numpy as np
from PIL import Image

from radwright.imaging.volume import AIR, Grid, read_volume
from radwright.imaging.xray import read_picture
from radwright.studies.study import Study

_LONGER_SIDE = 1024
_CT_GRID = Grid(shape=(64, 320, 320), spacing=(6, 1.25, 1.25))
_CT_WINDOW = (AIR, 400)


def previews(study: Study, reads: str) -> list[str]:
    """Data URLs of an X-ray's views, or of a CT's slices from head to foot."""
    if reads != "ct":
        return [_data_url(read_picture(path, _LONGER_SIDE)) for path in study.images]
    slices = np.interp(read_volume(study.images[0], _CT_GRID), _CT_WINDOW, (0, 255))
    greys = slices.astype(np.uint8)[::-1]
    return [_data_url(Image.fromarray(grey)) for grey in greys if grey.any()]


def _data_url(picture: Image.Image) -> str:
    content = BytesIO()
    picture.convert("L").save(content, "JPEG", quality=92)
    return f"data:image/jpeg;base64,{b64encode(content.getvalue()).decode()}"
