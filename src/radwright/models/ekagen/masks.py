"""Aggregate attention: what lies outside the predicted findings' maps is dimmed."""

from math import isqrt

import torch
from torch import Tensor
from torch.nn import functional

from radwright.models.ekagen.settings import EKAGenSettings

DIMMED = 0.4

_MARGIN_PIXELS = 2


def pixel_brightness(heat: Tensor, size: int, settings: EKAGenSettings) -> Tensor:
    """[views, size, size]"""
    return _brightness(heat, size, _MARGIN_PIXELS, settings)


def token_brightness(heat: Tensor, token_count: int, settings: EKAGenSettings) -> Tensor:
    """[views, tokens]. A class token is left as it is."""
    patches = _brightness(heat, isqrt(token_count), 0, settings).flatten(1)
    return functional.pad(patches, (token_count - patches.size(1), 0), value=1)


def _brightness(heat: Tensor, side: int, margin: int, settings: EKAGenSettings) -> Tensor:
    resized = functional.interpolate(heat[:, None], side, mode="bilinear")
    inside = functional.max_pool2d(resized, 2 * margin + 1, 1, margin)[:, 0] > settings.map_cut
    wide_enough = inside.float().mean((1, 2), keepdim=True) > settings.min_cover
    return torch.where(wide_enough & ~inside, DIMMED, 1.0)
