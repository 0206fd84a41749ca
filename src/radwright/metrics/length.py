"""How much a system writes."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import ClassVar

import numpy as np

from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means
from radwright.metrics.reports import References, Reports


class Length(Metric):
    scales: ClassVar[Mapping[str, Scale]] = {"mean_length": Scale(better=None, most=math.inf)}
    needs_reference_text = False

    def count(self, predictions: Reports, references: References) -> Floats:
        return counts_for_means(word_counts(predictions))


def word_counts(reports: Reports) -> Floats:
    """Each report's tokens other than punctuation."""
    counts = [sum(map(_is_word, tokens)) for tokens in reports.tokens]
    return np.array(counts, np.float64)


@lru_cache(2**16)
def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token))
