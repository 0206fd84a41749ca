"""CIDEr as the COCO caption evaluation computes it, which its authors call CIDEr-D."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means, ratio
from radwright.metrics.ngrams import Fingerprints, Ngrams, Tokenized, ngram_batches
from radwright.metrics.reports import References, Reports

_ORDERS = 4
_BEST = 10.0
_LENGTH_DEVIATION = 6.0


class Cider(Metric):
    """The mean over reports of a cosine of n-grams, weighted by their rarity among the references.

    So a report's score depends on the other references, and a lone pair scores 0.
    """

    scales: ClassVar[Mapping[str, Scale]] = {"cider": Scale(most=_BEST)}
    _rarity: "_Rarity | None" = None

    def count(self, predictions: Reports, references: References) -> Floats:
        # Every system, control and shuffle is scored against the same references.
        if self._rarity is None or self._rarity.references is not references.tokens:
            self._rarity = _Rarity(references.tokens)
        batches = ngram_batches(predictions.tokens, references.tokens, _ORDERS)
        scores = [_scores(batch, self._rarity.of(batch.fingerprints)) for batch in batches]
        return counts_for_means(np.concatenate(scores))


def _scores(batch: Ngrams, weights: Floats) -> Floats:
    written, wanted = batch.written * weights, batch.wanted * weights
    norms = np.sqrt(batch.total(written**2) * batch.total(wanted**2))
    cosines = ratio(batch.total(np.minimum(written, wanted) * wanted), norms)
    gap = batch.total(batch.written - batch.wanted)[:, 1]  # COCO measures length in bigrams
    penalty = np.exp(-(gap**2) / (2 * _LENGTH_DEVIATION**2))
    return np.asarray(_BEST * cosines.mean(axis=1) * penalty)


class _Rarity:
    """Inverse document frequencies, in 16 bytes for each distinct n-gram of the references."""

    def __init__(self, references: Tokenized) -> None:
        self.references = references
        # Sorted. The greatest fingerprint is there from the start, so that every search lands.
        self._known = np.array([np.iinfo(np.uint64).max], np.uint64)
        self._holders = np.zeros(1, np.intp)
        waiting: list[Fingerprints] = []
        for batch in ngram_batches([[]] * len(references), references, _ORDERS):
            # Adding copies all that is known, so it waits until there is as much to add.
            if sum(map(len, waiting)) >= len(self._known):
                self._add(np.concatenate(waiting))
                waiting.clear()
            waiting.append(batch.fingerprints)
        self._add(np.concatenate(waiting))

    def of(self, fingerprints: Fingerprints) -> Floats:
        """An n-gram that no reference holds counts as held by one."""
        places = np.searchsorted(self._known, fingerprints)
        holders = np.where(self._known[places] == fingerprints, self._holders[places], 1)
        return np.asarray(np.log(len(self.references) / holders))

    def _add(self, fingerprints: Fingerprints) -> None:
        distinct, holders = np.unique(fingerprints, return_counts=True)
        places = np.searchsorted(self._known, distinct)
        new = self._known[places] != distinct
        self._holders[places[~new]] += holders[~new]
        self._known = np.insert(self._known, places[new], distinct[new])
        self._holders = np.insert(self._holders, places[new], holders[new])
