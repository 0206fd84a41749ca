"""ROUGE in its two usual kinds: the COCO caption evaluation's, and the rouge-score package's."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from rapidfuzz.distance import LCSseq

from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means, ratio
from radwright.metrics.ngrams import Tokenized, ngram_totals, shared_ngrams
from radwright.metrics.reports import References, Reports
from radwright.metrics.stems import stemmed_words

_COCO_BETA = 1.2
_ORDERS = 2


class RougeL(Metric):
    """COCO's: the mean over reports of an F score of the longest common subsequence."""

    scales: ClassVar[Mapping[str, Scale]] = {"rouge_l": Scale()}

    def count(self, predictions: Reports, references: References) -> Floats:
        return counts_for_means(_subsequence_f(predictions.tokens, references.tokens, _COCO_BETA))


class StemmedRouge(Metric):
    """rouge-score's: the mean over reports of F1 on stemmed words, without punctuation."""

    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(
        ["rouge1", "rouge2", "rouge_l_stemmed"], Scale()
    )

    def count(self, predictions: Reports, references: References) -> Floats:
        ours, theirs = _stemmed(predictions.texts), _stemmed(references.texts)
        shared = shared_ngrams(ours, theirs, _ORDERS)
        by_order = _f_score(shared, ngram_totals(ours, _ORDERS), ngram_totals(theirs, _ORDERS))
        return counts_for_means(*by_order.T, _subsequence_f(ours, theirs))


def _stemmed(texts: Sequence[str]) -> Tokenized:
    of_text = {text: stemmed_words(text) for text in set(texts)}
    return [of_text[text] for text in texts]


def _f_score(shared: Floats, written: Floats, wanted: Floats, beta: float = 1.0) -> Floats:
    return ratio((1 + beta**2) * shared, written + beta**2 * wanted)


def _subsequence_f(predictions: Tokenized, references: Tokenized, beta: float = 1.0) -> Floats:
    pairs = zip(predictions, references, strict=True)
    lengths = [(LCSseq.similarity(ours, theirs), len(ours), len(theirs)) for ours, theirs in pairs]
    shared, written, wanted = np.array(lengths, np.float64).T
    return _f_score(shared, written, wanted, beta)
