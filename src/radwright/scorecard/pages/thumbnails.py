"""Small pictures of X-rays and CTs, to embed in a page."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from radwright.core.progress import note, progress
from radwright.imaging.pictures import data_url, windowed
from radwright.imaging.threads import in_threads
from radwright.imaging.volume import AIR, Grid, is_volume, read_volume
from radwright.imaging.xray import read_picture
from radwright.scorecard.pages.cases import Thumbnail
from radwright.studies.study import Study

_VIEWS_SHOWN = 2
_SIDE = 320
_QUALITY = 70
_THREADS = 4  # each may hold a large X-ray
_TILE = _SIDE // 2
_CT_GRID = Grid(shape=(96, _TILE, _TILE), spacing=(4.0, 2.4, 2.4))  # a cube of 384 mm
_LUNG_WINDOW = (-1350, 150)
_CT_CAPTION = "Axial and coronal, lung window"


def thumbnails(studies: Sequence[Study]) -> list[list[Thumbnail]]:
    """Those of each study's first views."""
    paths = list(dict.fromkeys(path for study in studies for path in study.images[:_VIEWS_SHOWN]))
    made = {}
    with progress("Thumbnails", len(paths)) as advance:
        for path, thumbnail in zip(paths, in_threads(_thumbnail, paths, _THREADS), strict=True):
            made[path] = thumbnail
            advance(1)
    if unread := sum(thumbnail.data_url is None for thumbnail in made.values()):
        note(
            f"The page lacks {unread:,} of {len(paths):,} images, which are missing or unreadable."
        )
    return [[made[path] for path in study.images[:_VIEWS_SHOWN]] for study in studies]


def _thumbnail(path: Path) -> Thumbnail:
    with suppress(Exception):  # the scores never needed this file, so it must not cost them
        if is_volume(path):
            return Thumbnail(path.name, data_url(_slices(path), _QUALITY), _CT_CAPTION)
        if path.is_file():
            return Thumbnail(path.name, data_url(read_picture(path, _SIDE), _QUALITY))
    return Thumbnail(path.name, None)


def _slices(path: Path) -> Image.Image:
    """Seen from the feet or the front, so the patient's right is on the left."""
    volume = read_volume(path, _CT_GRID)[::-1]
    scanned = np.flatnonzero((volume != AIR).any(axis=(1, 2)))
    levels = np.quantile(scanned, [0.25, 0.5, 0.75]).round().astype(int)
    sheet = Image.new("L", (_SIDE, _SIDE))
    for place, plane in enumerate([*volume[levels], volume[:, _TILE // 2]]):
        tile = windowed(plane, _LUNG_WINDOW)
        sheet.paste(tile.resize((_TILE, _TILE)), (place % 2 * _TILE, place // 2 * _TILE))
    return sheet
