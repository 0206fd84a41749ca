"""Shuffled batches of samples of like length."""

from collections.abc import Sequence

import numpy as np

# Few enough that a batch still mixes normal and abnormal reports, which differ in length.
_BATCHES_SORTED_TOGETHER = 4


def batches_by_length(
    lengths: Sequence[int], batch_size: int, rng: np.random.Generator
) -> list[list[int]]:
    order: list[int] = rng.permutation(len(lengths)).tolist()
    span = batch_size * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(order), span):
        order[start : start + span] = sorted(order[start : start + span], key=lengths.__getitem__)
    starts = rng.permutation(range(0, len(order), batch_size))
    return [order[start : start + batch_size] for start in starts]
