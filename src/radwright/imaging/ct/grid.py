"""The voxels that a model sees."""

import math
from dataclasses import dataclass

from radwright.core.errors import UserError
from radwright.imaging.ct.scan import MOST_VOXELS


@dataclass(frozen=True)
class Grid:
    """Slices run from foot to head, rows from front to back, columns from right to left."""

    shape: tuple[int, int, int]
    spacing: tuple[float, float, float]
    """In mm."""

    def __post_init__(self) -> None:
        if min(*self.shape, *self.spacing) <= 0 or math.prod(self.shape) > MOST_VOXELS:
            raise UserError(
                f"{self} cannot be used. Give sizes above 0, and at most {MOST_VOXELS:,} voxels."
            )
