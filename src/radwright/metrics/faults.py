"""How often texts have a fault that takes no reference to see."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from radwright.labels import load_labeler
from radwright.labels.faithfulness import KINDS, check_summary
from radwright.labels.revision import Sentence, read_sentences, stated_in, wording
from radwright.metrics.metric import Floats, Metric, Scale, counts_for_means
from radwright.metrics.reports import References, Reports
from radwright.studies.hindsight import mentions_communication, refers_to_prior

_RATE = Scale("lower")


class Faithfulness(Metric):
    """The share of summaries that say what their findings do not support, in all and by kind.

    Counts: any flag, each kind of flag, and whether there are findings to check against.
    """

    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(
        ["unfaithful_rate", *(f"unfaithful_{kind}_rate" for kind in KINDS)], _RATE
    )
    needs_reference_text = False
    rates_references = True

    def count(self, predictions: Reports, references: References) -> Floats:
        pairs = list(zip(references.sources, predictions.originals, strict=True))
        of_pair = {pair: _flag_counts(*pair) for pair in set(pairs)}
        return np.array([of_pair[pair] for pair in pairs], np.float64)


class Hindsight(Metric):
    """The share of reports that speak of what one study cannot show: an earlier one, or a call."""

    scales: ClassVar[Mapping[str, Scale]] = dict.fromkeys(
        ["prior_rate", "communication_rate"], _RATE
    )
    needs_reference_text = False
    rates_references = True

    def count(self, predictions: Reports, references: References) -> Floats:
        texts = predictions.originals
        of_text = {t: (refers_to_prior(t), mentions_communication(t)) for t in set(texts)}
        return counts_for_means(*np.array([of_text[text] for text in texts], np.float64).T)


class Coherence(Metric):
    """The share of reports that repeat a sentence, or both state and deny a CheXpert finding."""

    scales: ClassVar[Mapping[str, Scale]] = {"incoherent_rate": _RATE}
    needs_reference_text = False
    rates_references = True

    def count(self, predictions: Reports, references: References) -> Floats:
        reports = read_sentences(predictions.originals, load_labeler())
        return counts_for_means(np.array(list(map(_is_incoherent, reports)), np.float64))


def _is_incoherent(sentences: Sequence[Sentence]) -> bool:
    stated = stated_in(sentences)
    repeats = len({wording(sentence.text) for sentence in sentences}) < len(sentences)
    return repeats or not all(sentence.agrees_with(stated) for sentence in sentences)


def _flag_counts(findings: str, summary: str) -> list[bool]:
    kinds = {flag.kind for flag in check_summary(findings, summary)} if findings else set()
    return [bool(kinds), *(kind in kinds for kind in KINDS), bool(findings)]
