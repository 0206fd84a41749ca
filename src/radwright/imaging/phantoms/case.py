"""What is wrong with a phantom."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np


class Abnormality(NamedTuple):
    side: str
    severity: float
    """From 0, which normal variation can hide, to 1, which is plain to see. Most are mild."""


Case = dict[str, Abnormality]


def random_case(prevalences: Mapping[str, float], rng: np.random.Generator) -> Case:
    return {
        finding: Abnormality(str(rng.choice(["left", "right"])), rng.random() ** 2)
        for finding, prevalence in prevalences.items()
        if rng.random() < prevalence
    }
