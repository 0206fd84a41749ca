"""A study's images as a browser can show them."""

from radwright.imaging.pictures import data_url, windowed
from radwright.imaging.volume import AIR, Grid, read_volume
from radwright.imaging.xray import read_picture
from radwright.studies.study import Study

_LONGER_SIDE = 1024
_QUALITY = 92
_CT_GRID = Grid(shape=(64, 320, 320), spacing=(6, 1.25, 1.25))
_CT_WINDOW = (AIR, 400)


def previews(study: Study, reads: str) -> list[str]:
    """Data URLs of an X-ray's views, or of a CT's slices from head to foot."""
    if reads != "ct":
        return [data_url(read_picture(path, _LONGER_SIDE), _QUALITY) for path in study.images]
    slices = (windowed(plane, _CT_WINDOW) for plane in read_volume(study.images[0], _CT_GRID)[::-1])
    return [data_url(picture, _QUALITY) for picture in slices if picture.getbbox()]
