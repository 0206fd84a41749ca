"""What both kinds of phantom are drawn with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGN = {"right": -1, "left": 1}
"""The patient's right is on the viewer's left."""

Layer = NDArray[np.floating[Any]]


def step(inside: Layer, blur: float) -> Layer:
    """1 where `inside` is positive and 0 where it is negative, with a soft edge."""
    return np.asarray((1 + np.tanh(inside / blur)) / 2)
