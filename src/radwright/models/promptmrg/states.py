"""The four states of a finding, as the labeler reads them in reports."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from radwright.labels import (
    ABSENT,
    PRESENT,
    UNCERTAIN,
    UNMENTIONED,
    load_label_set,
    load_labeler,
)

STATES = (UNMENTIONED, PRESENT, ABSENT, UNCERTAIN)
"""In the order of the published tokens: [BLA], [POS], [NEG], [UNC]."""
POSITIVE = STATES.index(PRESENT)
FINDINGS = tuple(load_label_set("chexpert").columns)
"""No Finding is left out: it follows from these, and a prediction of it could contradict them."""

_labeler = cache(load_labeler)


def read_states(texts: Sequence[str]) -> Tensor:
    """[texts, findings] of places in `STATES`."""
    labels = _labeler().label(texts)[:, : len(FINDINGS)]
    return torch.from_numpy(np.equal(labels[..., None], STATES).argmax(-1))
