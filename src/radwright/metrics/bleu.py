"""BLEU-1 to BLEU-4 over a corpus, as the COCO caption evaluation defines them."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from radwright.metrics.metric import Floats, Metric, Scale
from radwright.metrics.ngrams import ngram_totals, shared_ngrams
from radwright.metrics.reports import References, Reports

_ORDERS = 4
# COCO's only smoothing, added above and below each fraction line.
_ABOVE, _BELOW = 1e-15, 1e-9


class Bleu(Metric):
    """Counts are the matched n-grams by order, the written ones, and the reference's length."""

    scales: ClassVar[Mapping[str, Scale]] = {f"bleu{n + 1}": Scale() for n in range(_ORDERS)}

    def count(self, predictions: Reports, references: References) -> Floats:
        matched = shared_ngrams(predictions.tokens, references.tokens, _ORDERS)
        written = ngram_totals(predictions.tokens, _ORDERS)
        return np.hstack([matched, written, ngram_totals(references.tokens, orders=1)])

    def score(self, totals: Floats) -> dict[str, Floats]:
        matched, written, wanted = np.split(totals, [_ORDERS, -1], axis=-1)
        precisions = (matched + _ABOVE) / (written + _BELOW)
        shortfall = (wanted + _BELOW) / (written[..., :1] + _ABOVE)
        brevity = np.exp(np.minimum(1 - shortfall, 0))
        scores = brevity * np.cumprod(precisions, axis=-1) ** (1 / np.arange(1, _ORDERS + 1))
        return dict(zip(self.scales, np.moveaxis(scores, -1, 0), strict=True))
